"""Which kind of fit serves a method."""

from mkl_sop.support.arrays import Floats
from mkl_sop.training.fitting import ExactFit, Fit
from mkl_sop.training.kernel_cache import KernelCache
from mkl_sop.training.landmark_fit import LandmarkFit
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.simulated_fit import SimulatedFit


def fit_method(
    cache: KernelCache, settings: TrainingSettings, gammas: Floats | None = None, threads: int = 1
) -> Fit:
    kind = SimulatedFit if settings.simulates else LandmarkFit if settings.landmark_share else ExactFit
    return kind(cache, settings, gammas, threads)
