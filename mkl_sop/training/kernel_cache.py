"""The kernel matrices of one training set and polarity, computed once for all methods that use them."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.fingerprints import FingerprintDefinition, tanimoto
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.neighbours import CandidateRule
from mkl_sop.kernels.inputs import InputMap, learn_input
from mkl_sop.kernels.outputs import learn_output
from mkl_sop.kernels.spectral import Kernel
from mkl_sop.kernels.vectors import products
from mkl_sop.learn.contrasts import Contrasts
from mkl_sop.learn.features import Centred, Centring
from mkl_sop.learn.leave_one_out import GAMMA_GRID, Eigenbasis, leave_one_out_errors
from mkl_sop.libraries.library import Example
from mkl_sop.network.network import Network
from mkl_sop.network.simulation import simulate
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, SparseMatrix
from mkl_sop.training.candidate_sets import TrainingCandidates


def min_occurrences(examples: int) -> int:
    """Return in how many compounds a feature must occur to be kept.

    Only a library of fewer than 100 compounds has to use the features of single compounds.
    """
    return 3 if examples >= 1000 else 2 if examples >= 100 else 1


@dataclass(frozen=True, eq=False)
class Inputs:
    """One spectral kernel on the training examples."""

    map: InputMap
    features: Centred

    @property
    def centring(self) -> Centring:
        """The centring on the training examples, to be applied to their kernel with queries."""
        return self._centred[0]

    @property
    def kernel(self) -> Floats:
        """The centred kernel matrix, ℓ × ℓ."""
        return self._centred[1]

    @cached_property
    def _centred(self) -> tuple[Centring, Floats]:
        raw = self.features.raw
        gram = products(raw, raw) if self.map.kernel.is_explicit else raw
        centring = Centring.of(gram)
        return centring, centring(gram)


class Outputs:
    """The fingerprint kernel on the training examples and their candidate sets."""

    def __init__(
        self,
        structures: list[Structure],
        definition: FingerprintDefinition,
        kernel: str,
        candidates: TrainingCandidates,
    ) -> None:
        self._structures, self._candidates = structures, candidates
        fingerprints = candidates.fingerprints(definition, structures)
        self.map = learn_output(definition, kernel, fingerprints, min_occurrences(len(structures)))
        self.encoded = self.map.encode(fingerprints)
        self.features = Centred(self.map.features(self.encoded).astype(np.float32))
        self._contrasts: dict[CandidateRule, Contrasts] = {}
        self._reverse_errors: dict[Inputs, Floats] = {}

    @cached_property
    def kernel(self) -> Floats:
        """The centred fingerprint kernel matrix K_Y, ℓ × ℓ."""
        gram = self.map.gram(self.features.raw)
        return Centring.of(gram)(gram)

    @cached_property
    def basis(self) -> Eigenbasis:
        """The eigendecomposition of K_Y, which the reverse regression and SOSC use."""
        return Eigenbasis.of(self.kernel)

    def reverse_errors(self, inputs: Sequence[Inputs]) -> Floats:
        """Return the reverse regression's leave-one-out errors, as `GAMMA_GRID` × kernels."""
        if missing := [side for side in inputs if side not in self._reverse_errors]:
            errors = leave_one_out_errors(self.basis, [side.kernel for side in missing], GAMMA_GRID)
            self._reverse_errors |= zip(missing, errors.T, strict=True)
        return np.column_stack([self._reverse_errors[side] for side in inputs])

    def contrasts(self, rule: CandidateRule) -> Contrasts:
        """Return MP-IOKR's contrasts with this rule's candidates. Only the latest rule's are kept."""
        if rule not in self._contrasts:
            self._contrasts.clear()
            self._contrasts[rule] = Contrasts.of(self.features.raw, *self.candidates(rule))
        return self._contrasts[rule]

    def candidates(self, rule: CandidateRule) -> tuple[SparseMatrix, SparseMatrix]:
        """Return the features and the sets of `candidate_sets`, without the structures."""
        return self.candidate_sets(rule)[1:]

    def candidate_sets(self, rule: CandidateRule) -> tuple[list[Structure], SparseMatrix, SparseMatrix]:
        """Return the n distinct training candidates, their features (n × d), and the sets (ℓ × n).

        The sets have a one where a candidate is in an example's set.
        """
        sets = self._candidates.sets(rule, self._structures)
        distinct = {member.smiles: member for members in sets for member in members}
        column_of = {smiles: column for column, smiles in enumerate(distinct)}
        columns = np.array([column_of[member.smiles] for members in sets for member in members], np.int64)
        entries = np.ones(len(columns)), columns, np.cumsum([0, *map(len, sets)])
        structures = list(distinct.values())
        encoded = self.map.encode(self._candidates.fingerprints(self.map.definition, structures))
        return structures, self.map.features(encoded), sparse.csr_array(entries, (len(sets), len(distinct)))

    def describe_candidates(self, rule: CandidateRule) -> dict[str, float | None]:
        """Return the median size of the sets, and their mean Tanimoto similarity to their examples."""
        sets = self._candidates.sets(rule, self._structures)
        likeness = [
            tanimoto(structure.fingerprint, [member.fingerprint for member in members]).mean()
            for structure, members in zip(self._structures, sets, strict=True)
            if members
        ]
        return {
            "median_training_candidates": statistics.median(map(len, sets)),
            "training_candidates_tanimoto": round(float(np.mean(likeness)), 3) if likeness else None,
        }


class KernelCache:
    """Computes the input and output kernels of a training set on first use."""

    def __init__(self, examples: Sequence[Example], candidates: TrainingCandidates, network: Network) -> None:
        self.examples, self.candidates, self._network = examples, candidates, network
        self._simulated: dict[str, Fragments] = {}
        self._inputs: dict[str, Inputs] = {}
        self._outputs: dict[tuple[FingerprintDefinition, str], Outputs] = {}
        self._queries: Sequence[Fragments] = ()
        self._cross_kernels: dict[Inputs, Floats] = {}

    def inputs(self, kernel: Kernel) -> Inputs:
        """Return a spectral kernel's feature map, learned from the examples, and their features."""
        if kernel.name not in self._inputs:
            spectra = [example.fragments for example in self.examples]
            learnt, features = learn_input(kernel, spectra, min_occurrences(len(spectra)))
            self._inputs[kernel.name] = Inputs(learnt, Centred(features))
        return self._inputs[kernel.name]

    def outputs(self, definition: FingerprintDefinition, kernel: str) -> Outputs:
        """Return the outputs under this fingerprint and kernel. As they are large, only the latest stay."""
        if (definition, kernel) not in self._outputs:
            self._outputs.clear()
            structures = [example.structure for example in self.examples]
            self._outputs[definition, kernel] = Outputs(structures, definition, kernel, self.candidates)
        return self._outputs[definition, kernel]

    def simulated(self, structures: Sequence[Structure]) -> list[Fragments]:
        """Return the structures' simulated spectra, as [M+H]+ or [M-H]- by the examples' polarity."""
        adduct = protonated(self.examples[0].sign)
        for structure in structures:
            if structure.smiles not in self._simulated:
                self._simulated[structure.smiles] = simulate(self._network, structure, adduct)
        return [self._simulated[structure.smiles] for structure in structures]

    def cross_kernel(self, inputs: Inputs, queries: Sequence[Fragments]) -> Floats:
        """Return the centred ℓ × n kernel between the examples and n queries.

        The kernels of the latest list of queries are kept.
        """
        if queries is not self._queries:
            self._queries, self._cross_kernels = queries, {}
        if inputs not in self._cross_kernels:
            self._cross_kernels[inputs] = inputs.centring(
                inputs.map.kernel_with(inputs.features.raw, queries)
            )
        return self._cross_kernels[inputs]
