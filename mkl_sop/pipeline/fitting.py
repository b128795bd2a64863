"""MP-IOKR on the examples of one polarity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mkl_sop.chem.structures import Structure
from mkl_sop.kernels.maps import InputMap, OutputMap
from mkl_sop.learn.features import Centred
from mkl_sop.learn.mp_iokr import ReducedSystem, ranking_targets
from mkl_sop.learn.pruning import pruned_weights
from mkl_sop.learn.reverse import Eigenbasis, select_gammas
from mkl_sop.learn.weights import alignf
from mkl_sop.pipeline.library import Example
from mkl_sop.pipeline.ranker import Ranker, ScoreWeights
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, SparseMatrix

# Weights are rounded to this many significant bits, an error under 1%, so that the file packs well.
_WEIGHT_BITS = 7


def least_count(examples: int) -> int:
    """In how many compounds a feature must occur. Only a small library has to use those of one."""
    return 3 if examples >= 1000 else 2 if examples >= 100 else 1


class Outputs:
    """The structures and their candidate sets, prepared once for any choice of input kernels."""

    def __init__(self, examples: Sequence[Example], candidate_sets: Sequence[Sequence[Structure]]) -> None:
        self.examples = examples
        fingerprints = [example.structure.fingerprint for example in examples]
        self.map = OutputMap.learn(fingerprints, least_count(len(examples)))
        self.features = Centred(self.map.transform(fingerprints))
        self.kernel = self.features.gram()
        candidates, sets = self._membership(candidate_sets)
        self.ranking = ranking_targets(self.features, Eigenbasis.of(self.kernel), candidates, sets)

    def _membership(self, candidate_sets: Sequence[Sequence[Structure]]) -> tuple[SparseMatrix, SparseMatrix]:
        members = [structure for candidates in candidate_sets for structure in candidates]
        distinct = {structure.smiles: structure.fingerprint for structure in members}
        column_of = {smiles: column for column, smiles in enumerate(distinct)}
        columns = np.array([column_of[structure.smiles] for structure in members], np.int64)
        row_starts = np.cumsum([0, *map(len, candidate_sets)])
        sets = sparse.csr_array(
            (np.ones(len(members)), columns, row_starts), (len(self.examples), len(distinct))
        )
        if not distinct:
            return sparse.csr_array((0, len(self.map.vocabulary))), sets
        return self.map.transform(list(distinct.values())), sets


@dataclass(frozen=True, eq=False)
class Fit:
    outputs: Outputs
    maps: list[InputMap]
    features: list[Centred]
    gammas: Floats
    system: ReducedSystem

    @classmethod
    def of(cls, outputs: Outputs, kernels: Sequence[str], gammas: Floats | None = None) -> "Fit":
        """Learn μ_k, select the γ_k unless they are given, and build the system."""
        spectra = [example.fragments for example in outputs.examples]
        learnt = [InputMap.learn(kernel, spectra, least_count(len(spectra))) for kernel in kernels]
        features = [Centred(matrix) for _, matrix in learnt]
        matrices = [one.gram() for one in features]
        if gammas is None:
            gammas = select_gammas(matrices, outputs.ranking.basis)
        system = ReducedSystem(outputs.ranking, matrices, alignf(matrices, outputs.kernel), gammas)
        return cls(outputs, [one for one, _ in learnt], features, gammas, system)

    def cross_kernels(self, spectra: Sequence[Fragments]) -> list[Floats]:
        pairs = zip(self.features, self.maps, strict=True)
        return [features.kernel_with(one.transform(spectra)) for features, one in pairs]

    def ranker(self, ridge: float, most_weights: int, score_weights: ScoreWeights) -> Ranker:
        weights = pruned_weights(self.features, self.system.coefficients(ridge, np.float32), most_weights)
        mantissa, exponent = np.frexp(weights.data)
        rounded = np.ldexp(np.round(mantissa * 2**_WEIGHT_BITS), exponent - _WEIGHT_BITS)
        # The file stores half precision; rounding here makes the saved model score as the fitted one.
        weights.data = rounded.astype(np.float16).astype(np.float32)
        starts = np.cumsum([0, *(len(one.vocabulary) for one in self.maps)])
        biases = [-one.mean @ weights[starts[k] : starts[k + 1]] for k, one in enumerate(self.features)]
        mean = self.outputs.features.mean.astype(np.float32)
        return Ranker(
            tuple(self.maps), self.outputs.map, weights, np.array(biases, np.float32), mean, score_weights
        )
