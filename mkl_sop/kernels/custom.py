"""Kernels that users write.

A model stores the names of its kernels, but no code. In Python, pass the kernel object again to `load_model`.
For the command line, a package declares the class as an entry point in the group `mkl_sop.kernels`, under the
kernel's name. A model is refused if the kernel's features for a probe spectrum have changed.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Protocol, runtime_checkable

import numpy as np

from mkl_sop.kernels.vectors import SparseVector, key_of, summed
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats
from mkl_sop.support.errors import MklSopError, first_line

ENTRY_POINT_GROUP = "mkl_sop.kernels"


@dataclass(frozen=True, eq=False)
class KernelInput:
    """A spectrum, read in the light of one molecular formula. The constructor is private.

    A `SpectralKernel` gets one. This kernel compares the fragments' numbers of nitrogen atoms:

    >>> class NitrogenCounts:
    ...     name = "NC"
    ...
    ...     def features(self, spectrum: mkl_sop.KernelInput) -> dict[str, float]:
    ...         return {f"N{counts.get('N', 0)}": 1.0 for counts, intensity in spectrum.fragments}
    >>> isinstance(NitrogenCounts(), mkl_sop.SpectralKernel)
    True
    """

    mz: Floats
    """The fragment peaks' m/z, ascending. Where spectra were merged, a peak may be there several times."""
    intensity: Floats
    """Each peak's intensity, relative to the base peak."""
    precursor: dict[str, int]
    """The element counts of [M+H]+ or [M-H]-."""
    fragments: list[tuple[dict[str, int], float]]
    """The element counts and intensity of each distinct fragment that has a formula."""


@runtime_checkable
class SpectralKernel(Protocol):
    """A kernel of your own: the cosine between the features that it gives two spectra.

    >>> class NominalMasses:
    ...     name = "NOM"
    ...
    ...     def features(self, spectrum):
    ...         return {f"{mz:.0f}": height**0.5 for mz, height in zip(spectrum.mz, spectrum.intensity)}
    >>> model = mkl_sop.train("library.mgf", kernels=["NB", NominalMasses()])
    >>> list(model.kernel_weights["positive"])
    ['NB', 'NOM']
    """

    name: str

    def features(self, spectrum: KernelInput) -> Mapping[str, float]:
        """Return the value of each named feature of the spectrum."""


def installed_kernel(name: str) -> SpectralKernel | None:
    """Return the kernel that an installed package declares under this name, or `None`.

    A model names its kernels but holds no code, so only what the user installed can be run.
    """
    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            kernel: SpectralKernel = entry.load()()
        except Exception as error:
            raise MklSopError(f"the installed kernel {name} cannot be loaded: {first_line(error)}") from error
        if not isinstance(kernel, SpectralKernel) or kernel.name != name:
            raise MklSopError(f"the installed kernel {name} needs a method `features`, and that `name`")
        return kernel
    return None


def custom_features(kernel: SpectralKernel, fragments: Fragments) -> SparseVector:
    """Return the features that a user's kernel gives a spectrum, keyed by the hashes of their names.

    Raises `MklSopError` unless the kernel returns a mapping from text to finite numbers.
    """

    def named(counts: list[int]) -> dict[str, int]:
        return {symbol: count for symbol, count in zip(fragments.elements, counts, strict=True) if count}

    mz, _, intensity = fragments.peaks[np.lexsort(fragments.peaks.T[::-1])].T
    parts = list(zip(map(named, fragments.counts.tolist()), fragments.intensity.tolist(), strict=True))
    features = kernel.features(KernelInput(mz, intensity, named(fragments.precursor.tolist()), parts))
    try:
        keys = np.array([key_of(name) for name in features], np.int64)
        values = np.array([float(value) for value in features.values()])
    except (AttributeError, TypeError, ValueError) as error:
        raise MklSopError(f"the kernel {kernel.name} must return a mapping from text to numbers") from error
    if not np.isfinite(values).all():
        raise MklSopError(f"the kernel {kernel.name} returned NaN or infinity")
    return summed(keys, values)
