"""Rank candidate molecules for MS/MS spectra.

The names in `__all__` here and in `mkl_sop.learn` are the whole public interface. The rest may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mkl_sop.support.errors import MklSopError

if TYPE_CHECKING:
    from mkl_sop.api.functions import identify, load_model, load_results, predict, read_spectra, train
    from mkl_sop.api.results import Results
    from mkl_sop.kernels.custom import KernelInput, SpectralKernel
    from mkl_sop.model.model import Model
    from mkl_sop.spectra.spectrum import Spectrum

__all__ = [
    "KernelInput",
    "MklSopError",
    "Model",
    "Results",
    "SpectralKernel",
    "Spectrum",
    "identify",
    "load_model",
    "load_results",
    "predict",
    "read_spectra",
    "train",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `mkl-sop --help` does not wait for RDKit and pandas.
    if name == "__version__":
        return import_module("importlib.metadata").version("mkl-sop")
    if name == "learn":
        return import_module("mkl_sop.learn")
    if name in __all__:
        return getattr(import_module("mkl_sop.api.functions"), name)
    raise AttributeError(f"module 'mkl_sop' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
