"""matchms spectra, recognised by their attributes so that matchms need not be installed."""

from typing import Any

import numpy as np

from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.monitor import Monitor


def is_matchms_spectrum(item: Any) -> bool:
    """Return whether the object has `peaks.intensities` and `metadata`, as a matchms spectrum does."""
    return hasattr(getattr(item, "peaks", None), "intensities") and hasattr(item, "metadata")


def to_block(item: Any, monitor: Monitor) -> Block:
    """Return a matchms spectrum as a block. Its metadata is interpreted like the fields of a file."""
    record = SpectrumRecord("matchms spectra", None, monitor)
    for key, value in item.metadata.items():
        first = value[0] if isinstance(value, tuple | list) and len(value) else value
        record.set(key, f"{first:+d}" if key == "charge" and isinstance(first, int) else str(first))
    arrays = np.asarray(item.peaks.mz, float), np.asarray(item.peaks.intensities, float)
    peaks = record.peaks.valid_part(None, Peaks(*arrays))
    return record.to_block(peaks.mz, peaks.intensity)
