"""Classes of natural products from a structure's fingerprint, in the ontology of NPClassifier.

NPClassifier (Kim et al., J. Nat. Prod. 84, 2021) has pathways, superclasses and classes. A leaf is one
combination of the three. The weights are bundled, and serve every model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np
from rdkit import Chem
from scipy import sparse

from mkl_sop.chem.fingerprints import Fingerprint, FingerprintDefinition
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.structures import Structure, fingerprinted_form
from mkl_sop.chem.valence import HALOGENS
from mkl_sop.io.structures.class_labels import Leaf
from mkl_sop.kernels.outputs import ExplicitOutput
from mkl_sop.predictors.perceptron import Perceptron
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix, logistic, softmax
from mkl_sop.support.files import BUNDLED

BUNDLED_CLASSES = BUNDLED / "classes.npz"
NO_CLASS = "none"
"""The class of synthetic compounds."""
MORGAN = FingerprintDefinition()
# A formula is described by how far each of these reaches up a ladder of thresholds.
_LADDERS = {
    "C": np.arange(2, 62, 2),
    "N": np.arange(1, 9),
    "O": np.arange(1, 21),
    "S": np.arange(1, 3),
    "P": np.arange(1, 3),
    "F": np.arange(1, 2),
    "Cl": np.arange(1, 3),
    "Br": np.arange(1, 2),
    "I": np.arange(1, 2),
    "other": np.arange(1, 2),
    "unsaturation": np.arange(1, 21),
    "H/C": np.arange(0.6, 2.2, 0.1),
    "O/C": np.arange(0.1, 1.1, 0.1),
}
FORMULA_FEATURES = sum(map(len, _LADDERS.values()))
_FORMULA_SCALE = 0.2
# Biological samples hold drugs and contaminants too, so clear evidence must be able to outweigh the prior.
_FLOOR = 0.03


@dataclass(frozen=True, eq=False)
class ClassModel(Perceptron):
    """A perceptron from a structure's Morgan substructures (`bits`) and formula to the `leaves`."""

    leaves: np.ndarray
    """Leaves × 3 names: a pathway, a superclass and a class. The first leaf is `NO_CLASS`."""
    bits: Integers
    scales: Floats
    natural_formulas: Floats
    """By feature of a formula, the log odds that it adds for a natural product. The last is the bias."""
    excluded: Integers
    """The hashes of the skeletons that training left out, on which a benchmark may judge it."""

    @cached_property
    def levels(self) -> list[tuple[np.ndarray, Integers]]:
        """For pathway, superclass and class: the names, and each leaf's place among them."""
        return [np.unique(names, return_inverse=True) for names in self.leaves.T]

    @cached_property
    def _output(self) -> ExplicitOutput:
        return ExplicitOutput(MORGAN, "linear", self.bits, self.scales)

    @cached_property
    def _certain(self) -> dict[Leaf, Floats]:
        return dict(
            zip(map(tuple, self.leaves.tolist()), np.eye(len(self.leaves), dtype=np.float32), strict=True)
        )

    def certainly(self, leaf: Leaf) -> Floats:
        """Return the leaves' probabilities for a compound known to be of `leaf`: 1 there and 0 elsewhere."""
        return self._certain[leaf]

    def encode(self, structures: Sequence[Structure], definition: FingerprintDefinition) -> SparseMatrix:
        """Return a sparse row of inputs for each structure: its substructures, then its formula features.

        `definition` is that of the structures' own fingerprints. Unless it is `MORGAN`, that is computed too.
        """
        of_fingerprints = self._output.encode([_morgan(structure, definition) for structure in structures])
        of_formulas = sparse.csr_array(formula_features([structure.formula for structure in structures]))
        return sparse.hstack([of_fingerprints, of_formulas], "csr", np.float32)

    def of_structures(self, structures: Sequence[Structure], definition: FingerprintDefinition) -> Floats:
        """Return class probabilities as structures × `leaves`."""
        return softmax(self.logits(self.encode(structures, definition)))

    def formula_prior(self, formulas: Sequence[Formula]) -> Floats:
        """Return the log odds, at most 0, that each formula gets for being unlike a natural product's.

        They are log(0.03 + 0.97 p), where p is the probability of a natural product. `--preset biological`
        adds them to the score.
        """
        return np.asarray(
            np.log(_FLOOR + (1 - _FLOOR) * logistic(formula_features(formulas) @ self.natural_formulas))
        )

    def structure_prior(self, structures: Sequence[Structure], definition: FingerprintDefinition) -> Floats:
        """Return each structure's `formula_prior`, plus the same term with p judged by the structure."""
        natural = 1 - self.of_structures(structures, definition)[:, 0].astype(float)
        of_formula = self.formula_prior([structure.formula for structure in structures])
        # Rounded, as a product's last digits depend on the other rows.
        return np.asarray(np.round(of_formula + np.log(_FLOOR + (1 - _FLOOR) * natural), 3))


@cache
def bundled_classes() -> ClassModel:
    """Return the class model of structures that comes with the package. It is read only once."""
    return ClassModel.read(BUNDLED_CLASSES)


def formula_features(formulas: Sequence[Formula]) -> Floats:
    """Return formulas × (`FORMULA_FEATURES` + 1): which thresholds each reaches, and then a constant.

    The thresholds are on element counts, the unsaturation, H/C and O/C.
    """
    return np.array(list(map(_formula_features, formulas)))


@lru_cache(maxsize=4096)
def _formula_features(formula: Formula) -> Floats:
    counts, carbon = dict(formula.atoms), max(formula["C"], 1)
    monovalent = sum(counts.get(symbol, 0) for symbol in ("H", *HALOGENS))
    values = counts | {
        "other": len(counts.keys() - {"H", *_LADDERS}),
        "unsaturation": 1 + formula["C"] + (formula["N"] + formula["P"] - monovalent) / 2,
        "H/C": formula["H"] / carbon,
        "O/C": formula["O"] / carbon,
    }
    steps = [_FORMULA_SCALE * (values.get(name, 0) >= ladder) for name, ladder in _LADDERS.items()]
    return np.concatenate([*steps, [1.0]], dtype=np.float32)


def _morgan(structure: Structure, definition: FingerprintDefinition) -> Fingerprint:
    if definition == MORGAN:
        return structure.fingerprint
    return MORGAN.compute(fingerprinted_form(Chem.MolFromSmiles(structure.smiles)))
