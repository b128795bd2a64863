"""Kernel scores of candidate lists from fits that are not pruned. Those are quick only in large batches."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from mkl_sop.kernels.outputs import OutputMap
from mkl_sop.predictors.fingerprint import CandidateFingerprints
from mkl_sop.ranking.evidence import CandidateList, Evidence
from mkl_sop.training.fitting import Fit

# A kernel against 4,000 compounds then takes 200 MB.
_SPECTRA_PER_BATCH = 12_000


class BatchedLists:
    """Candidate lists, prepared once for the evidence of any number of fits."""

    def __init__(self, lists: Sequence[CandidateList]) -> None:
        self.lists = lists
        self._batches = list(map(_Batch, _in_batches(lists)))

    def evidence(self, fit: Fit, ridges: Sequence[float]) -> list[list[Evidence]]:
        """Return for each ridge the `Evidence` of each list, with the fit's kernel scores at that ridge."""
        by_ridge: list[list[Evidence]] = [[] for _ in ridges]
        for batch in self._batches:
            for gathered, more in zip(by_ridge, batch.evidence(fit, ridges), strict=True):
                gathered += more
        return by_ridge


class _Batch:
    def __init__(self, lists: Sequence[CandidateList]) -> None:
        self._lists = lists
        self._spectra = [spectrum for listed in lists for spectrum in listed.spectra]
        firsts = accumulate((len(listed.spectra) for listed in lists[:-1]), initial=0)
        pairs = zip(firsts, lists, strict=True)
        self._spectrum_of = np.concatenate([first + listed.formula_of for first, listed in pairs])
        self._rows = [slice(*ends) for ends in pairwise(accumulate(map(len, lists), initial=0))]
        self._latest: dict[OutputMap, CandidateFingerprints] = {}

    def evidence(self, fit: Fit, ridges: Sequence[float]) -> Iterator[list[Evidence]]:
        output = fit.outputs.map
        if output not in self._latest:
            structures = [structure for listed in self._lists for structure in listed.structures]
            fingerprints = fit.cache.candidates.fingerprints(output.definition, structures)
            self._latest = {output: CandidateFingerprints(output, fingerprints)}
        for predicted in fit.predict(self._spectra, ridges):
            scores = self._latest[output].compare(predicted, self._spectrum_of)
            yield [
                Evidence(listed, scores[rows], fit.cache.candidates.definition)
                for listed, rows in zip(self._lists, self._rows, strict=True)
            ]


def _in_batches(lists: Sequence[CandidateList]) -> Iterator[Sequence[CandidateList]]:
    first, spectra = 0, 0
    for end, listed in enumerate(lists, 1):
        spectra += len(listed.spectra)
        if spectra >= _SPECTRA_PER_BATCH or end == len(lists):
            yield lists[first:end]
            first, spectra = end, 0
