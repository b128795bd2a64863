"""A run's features on disk, and the order in which they are ranked."""

from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from mkl_sop.search.precursors import stated_precursor
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.support.scratch import Shelf


class RunFeatures:
    """The features by their position in the input. They stay in a temporary file until `close`."""

    def __init__(self, features: Iterable[Feature]) -> None:
        self._shelf, keys, timed = Shelf[int, Feature](), array("d"), 0
        for position, feature in enumerate(features):
            self._shelf[position] = feature
            keys.extend(_sort_key(feature))
            timed += feature.retention_time is not None
        self.by_mass: list[int] = np.lexsort(np.array(keys).reshape(-1, 3).T[::-1]).tolist()
        """The positions in order of mass, so that the features of one task share their candidates."""
        self.has_times = timed > 1
        """Whether two features have a retention time, so that they could be ions of one compound."""

    def __len__(self) -> int:
        return len(self.by_mass)

    def __getitem__(self, position: int) -> Feature:
        return self._shelf[position]

    def __iter__(self) -> Iterator[Feature]:
        return iter(self._shelf)

    def close(self) -> None:
        """Remove the temporary file."""
        self._shelf.close()


def _sort_key(feature: Feature) -> tuple[float, float, float]:
    """Return the precursor m/z, the retention time and a sum over the peaks.

    Ties are broken by content, so the tasks and their rounding do not depend on the files' order.
    """
    peaks = sum(spectrum.mz.sum() + spectrum.intensity.sum() for spectrum in feature.spectra)
    return stated_precursor(feature) or 0.0, feature.retention_time or 0.0, peaks
