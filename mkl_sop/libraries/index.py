"""References in order of precursor m/z, and their peaks in order of m/z and of loss.

Both are Arrow tables. Their files are mapped into memory, so a search reads only what it looks at.
"""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mkl_sop.libraries.references import Reference
from mkl_sop.libraries.similarity import TOLERANCE_DA, entropy_similarity, entropy_weights, pair_similarity
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled
from mkl_sop.support.files import atomic_path

_FIELDS = [column.name for column in fields(Reference)]


class ReferenceIndex:
    """A library's references, searchable by precursor m/z, by fragment m/z and by neutral loss."""

    def __init__(self, references: Any, peaks: Any, files: Sequence[Path] = ()) -> None:
        self._references, self._peaks, self._files = references, peaks, files
        self.precursors, self.signs = (references[name].to_numpy() for name in ("precursor_mz", "sign"))
        self._starts = references["mz"].offsets.to_numpy()
        self._mz, self._intensity, self._weights = (
            references[name].values.to_numpy() for name in ("mz", "intensity", "weights")
        )
        self._texts = references.select(_FIELDS)
        self._by_fragment, self._by_loss = (
            tuple(peaks[f"{kind}_{name}"].to_numpy() for name in ("mz", "row", "weight"))
            for kind in ("fragment", "loss")
        )

    @classmethod
    def of(cls, spectra: Sequence[tuple[Reference, Peaks]]) -> "ReferenceIndex":
        """Return the index of at least one reference with its `thinned` peaks. Their order is free."""
        ordered = sorted(spectra, key=lambda pair: (pair[0].precursor_mz, pair[0].id))
        columns = {name: [getattr(reference, name) for reference, _ in ordered] for name in _FIELDS}
        sizes = [len(peaks) for _, peaks in ordered]
        starts, rows = np.cumsum([0, *sizes]), np.repeat(np.arange(len(ordered), dtype=np.int32), sizes)
        mz = np.concatenate([peaks.mz for _, peaks in ordered], dtype=np.float32)
        intensity = np.concatenate([peaks.intensity for _, peaks in ordered], dtype=np.float32)
        weights = np.concatenate([entropy_weights(peaks.intensity) for _, peaks in ordered], dtype=np.float32)
        lists = {
            name: pa.LargeListArray.from_arrays(starts, values)
            for name, values in (("mz", mz), ("intensity", intensity), ("weights", weights))
        }
        postings: dict[str, np.ndarray] = {}
        losses = np.array(columns["precursor_mz"], np.float32)[rows] - mz
        for kind, values in (("fragment", mz), ("loss", losses)):
            order = np.argsort(values, kind="stable")
            postings |= {
                f"{kind}_mz": values[order],
                f"{kind}_row": rows[order],
                f"{kind}_weight": weights[order],
            }
        return cls(pa.record_batch(columns | lists), pa.record_batch(postings))

    @classmethod
    def read(cls, files: Sequence[Path]) -> "ReferenceIndex":
        """Return the index in the two files that `write` made, by mapping them into memory."""
        references, peaks = (
            pa.ipc.open_file(pa.memory_map(os.fsencode(file))).get_batch(0) for file in files
        )
        return cls(references, peaks, files)

    def write(self, files: Sequence[Path]) -> None:
        """Write the table of references and the table of peaks to two Arrow files, in that order."""
        for file, table in zip(files, (self._references, self._peaks), strict=True):
            with (
                atomic_path(file) as partial,
                partial.open("wb") as stream,
                pa.ipc.new_file(stream, table.schema) as writer,
            ):
                writer.write_batch(table)

    def __reduce__(self) -> tuple[Any, ...]:
        return (self.read, (self._files,)) if self._files else (type(self), (self._references, self._peaks))

    def __len__(self) -> int:
        return len(self.precursors)

    def timed_ions(self) -> Floats:
        """Return a row for each reference with a retention time: its precursor m/z and time in seconds."""
        times = self._references["retention_time"].cast(pa.float64()).to_numpy(zero_copy_only=False)
        return np.column_stack([self.precursors, times]).compress(~np.isnan(times), axis=0)

    def window(self, low: float, high: float) -> Integers:
        """Return the rows whose precursor m/z lies from `low` to `high`."""
        return np.arange(self.precursors.searchsorted(low), self.precursors.searchsorted(high, "right"))

    def references(self, rows: Integers) -> list[Reference]:
        """Return the `Reference` of each row, which has all that is known of it but the peaks."""
        return [Reference(**row) for row in self._texts.take(rows).to_pylist()] if len(rows) else []

    def spectrum(self, row: int) -> Peaks:
        """Return the `thinned` peaks of one row, with their intensities and not their entropy weights."""
        own = slice(self._starts[row], self._starts[row + 1])
        return Peaks(self._mz[own], self._intensity[own])

    def compare(self, peaks: Peaks, row: int, shift: float = 0.0) -> tuple[float, int]:
        """Return the entropy similarity of `weighted` peaks to one row, and how many of them match.

        A peak may also match one of the reference's that lies `shift` lower in m/z.
        """
        own = slice(self._starts[row], self._starts[row + 1])
        return entropy_similarity(peaks.mz, peaks.intensity, self._mz[own], self._weights[own], shift)

    def shifted_bounds(self, peaks: Peaks, precursor_mz: float) -> Floats:
        """Return for each row an upper bound on `compare`, with the precursors' difference as the shift."""
        return _bounds(peaks.mz, peaks.intensity, precursor_mz, self._by_fragment, self._by_loss, len(self))


@compiled
def _bounds(
    mz: Floats,
    weights: Floats,
    precursor_mz: float,
    by_fragment: tuple[Floats, Integers, Floats],
    by_loss: tuple[Floats, Integers, Floats],
    count: int,
) -> Floats:
    """Add up every pair of peaks that share their m/z or their loss, even if a peak is in two pairs."""
    bounds = np.zeros(count)
    for peak in range(len(mz)):
        for wanted, (values, rows, other_weights) in (
            (mz[peak], by_fragment),
            (precursor_mz - mz[peak], by_loss),
        ):
            first = np.searchsorted(values, wanted - TOLERANCE_DA)
            for posting in range(first, np.searchsorted(values, wanted + TOLERANCE_DA)):
                bounds[rows[posting]] += pair_similarity(weights[peak], other_weights[posting])
    return bounds
