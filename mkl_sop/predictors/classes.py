"""Classes of natural products from a structure's fingerprint, in the ontology of NPClassifier."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
from rdkit import Chem

from mkl_sop.chem.fingerprints import Fingerprint, FingerprintDefinition
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.structures import Structure, fingerprinted_form
from mkl_sop.chem.valence import HALOGENS
from mkl_sop.kernels.outputs import ExplicitOutput
from mkl_sop.kernels.vectors import look_up
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix, logistic, softmax
from mkl_sop.support.files import BUNDLED

BUNDLED_CLASSES = BUNDLED / "classes.npz"
NO_CLASS = "none"
"""For synthetic compounds."""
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
# A predicted fingerprint is a blur of many structures, which looks synthetic to a model of real ones. So it
# is cut to the size of a real one, and trusted less. The values suit held-out library compounds.
_PREDICTED_BITS, _PREDICTED_SHARPNESS, _PREDICTED_NONE = 60, 0.6, -2.0


@dataclass(frozen=True, eq=False)
class ClassModel:
    """A perceptron with one hidden layer. Its outputs are leaves: a pathway, a superclass and a class."""

    leaves: np.ndarray
    """Leaves × 3 names. The first leaf is `NO_CLASS`."""
    bits: Integers
    scales: Floats
    inputs: Floats
    """A row for each of the `bits`, then for each feature of the formula, then the bias."""
    outputs: Floats
    """A column for each leaf. The last row is the bias."""
    natural_formulas: Floats
    """By feature of a formula, the log odds that it adds for a natural product. The last is the bias."""
    excluded: Integers
    """The hashes of the skeletons that training left out, on which a benchmark may judge it."""

    @classmethod
    def read(cls, path: Path) -> "ClassModel":
        with np.load(path) as stored:
            arrays = (stored[column.name] for column in fields(cls))
            return cls(
                *(array.astype(np.float32) if array.dtype == np.float16 else array for array in arrays)
            )

    def write(self, path: Path) -> None:
        arrays = {column.name: getattr(self, column.name) for column in fields(self)}
        halved = {name: array.astype(np.float16) for name, array in arrays.items() if array.dtype.kind == "f"}
        np.savez_compressed(path, **arrays | halved)

    @cached_property
    def levels(self) -> list[tuple[np.ndarray, Integers]]:
        """For pathway, superclass and class: the names, and each leaf's place among them."""
        return [np.unique(names, return_inverse=True) for names in self.leaves.T]

    @cached_property
    def _output(self) -> ExplicitOutput:
        return ExplicitOutput(MORGAN, "linear", self.bits, self.scales)

    def encode(self, fingerprints: Sequence[Fingerprint]) -> SparseMatrix:
        return self._output.encode(fingerprints).astype(np.float32)

    def of_structures(self, structures: Sequence[Structure], definition: FingerprintDefinition) -> Floats:
        """Structures × leaves: probabilities. `definition` is that of the structures' own fingerprints."""
        encoded = self.encode([_morgan(structure, definition) for structure in structures])
        logits = self._logits(
            encoded @ self.inputs[: len(self.bits)], [structure.formula for structure in structures]
        )
        return softmax(logits)

    def of_prediction(self, predicted: Floats, output: ExplicitOutput, formula: Formula) -> Floats:
        """The leaves' probabilities for a predicted Morgan fingerprint, which is in the units of `output`."""
        places, columns, scales = _shared_bits(self, output)
        counts = predicted[columns] / scales
        strongest = np.argpartition(-counts, min(_PREDICTED_BITS, len(counts) - 1))[:_PREDICTED_BITS]
        encoded = (counts[strongest].clip(min=0) * self.scales[places[strongest]]).astype(np.float32)
        hidden = encoded / (np.linalg.norm(encoded) + 1e-9) @ self.inputs[places[strongest]]
        logits = _PREDICTED_SHARPNESS * self._logits(hidden[None], [formula])[0]
        logits[0] += _PREDICTED_NONE
        return softmax(logits)

    def formula_prior(self, formulas: Sequence[Formula]) -> Floats:
        """The log odds that each formula loses for being unlike a natural product's."""
        return np.asarray(
            np.log(_FLOOR + (1 - _FLOOR) * logistic(formula_features(formulas) @ self.natural_formulas))
        )

    def structure_prior(self, structures: Sequence[Structure], definition: FingerprintDefinition) -> Floats:
        """Likewise for each structure, with the part of its formula."""
        natural = 1 - self.of_structures(structures, definition)[:, 0].astype(float)
        of_formula = self.formula_prior([structure.formula for structure in structures])
        # Rounded, as a product's last digits depend on the other rows.
        return np.asarray(np.round(of_formula + np.log(_FLOOR + (1 - _FLOOR) * natural), 3))

    def _logits(self, of_fingerprints: Floats, formulas: Sequence[Formula]) -> Floats:
        """From the fingerprints' part in the hidden layer."""
        hidden = of_fingerprints + formula_features(formulas) @ self.inputs[len(self.bits) :]
        return np.asarray(hidden.clip(min=0) @ self.outputs[:-1] + self.outputs[-1])


@cache
def bundled_classes() -> ClassModel:
    return ClassModel.read(BUNDLED_CLASSES)


def formula_features(formulas: Sequence[Formula]) -> Floats:
    """A row for each formula, which ends in a constant."""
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


@lru_cache(maxsize=4)
def _shared_bits(model: ClassModel, output: ExplicitOutput) -> tuple[Integers, Integers, Floats]:
    """Of the substructures that both know: the model's places, and the output's places and scales."""
    places, is_shared = look_up(model.bits, output.vocabulary)
    return places[is_shared], np.flatnonzero(is_shared), output.scales[:-1][is_shared]


def _morgan(structure: Structure, definition: FingerprintDefinition) -> Fingerprint:
    if definition == MORGAN:
        return structure.fingerprint
    return MORGAN.compute(fingerprinted_form(Chem.MolFromSmiles(structure.smiles)))
