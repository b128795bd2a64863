"""Fits in which training candidates have spectra of their own, which the network simulates."""

import numpy as np
from scipy import sparse

from mkl_sop.learn.mp_iokr import modified_examples
from mkl_sop.learn.nystrom import ModifiedSystem, PrimalSystem
from mkl_sop.training.landmark_fit import LandmarkFit, draw_landmarks, group_means

# In IOKR, a simulated spectrum counts this much beside a measured one.
_SIMULATED_WEIGHT = 0.25


class SimulatedFit(LandmarkFit):
    """MP-IOKR by Theorem 2, or IOKR with the candidates as further examples of a quarter of the weight.

    Both are solved on landmarks, which go to the measured spectra first. Where there is one for every
    spectrum, the fit is exact.
    """

    def _build(self, drawn: np.ndarray) -> PrimalSystem:
        count, own = len(self.cache.examples), self.outputs.features.raw
        structures, candidates, sets = self.outputs.candidate_sets(self.settings.candidate_rule)
        outputs, averaging = sparse.vstack([own, candidates], "csr", np.float32), [group_means(own, drawn)]
        if structures:
            simulated = self._transformed(self.cache.simulated(structures))
            self._by_kernel = [
                sparse.vstack(pair, "csr") for pair in zip(self._by_kernel, simulated, strict=True)
            ]
            further = draw_landmarks(structures, (self.landmarks or 0) - len(drawn))
            averaging.append(
                group_means(outputs[count:], further)
                if len(further)
                else sparse.csr_array((0, len(structures)))
            )
        features, means = self._joined(self._by_kernel), sparse.block_diag(averaging, "csr", np.float32)
        self.landmarks = means.shape[0]
        self._place_landmarks(features, means)
        if self.settings.method.startswith("mp-"):
            modified = modified_examples(sparse.hstack([sparse.csr_array((count, count)), sets], "csr"))
        else:
            modified = sparse.diags_array(np.repeat([1, _SIMULATED_WEIGHT**0.5], [count, len(structures)]))
        return ModifiedSystem(self._coordinates(features), outputs, modified, count, self.threads)
