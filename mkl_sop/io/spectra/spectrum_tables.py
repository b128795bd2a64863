"""A table with one spectrum a row, as in MassSpecGym."""

import re
from collections.abc import Iterator

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.spectra.peaks import report_skipped
from mkl_sop.io.tables.rows import find_table
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

_PEAK_KEYS = ("mzs", "intensities")


def recognises(head: str) -> bool:
    """Return whether one of the file's first lines names both `mzs` and `intensities`."""
    return any(
        all(re.search(rf"\b{key}\b", line) for key in _PEAK_KEYS) for line in head.lower().splitlines()[:40]
    )


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Yield a block for each row. A damaged row gets a notice, and its block has no peaks."""
    table = find_table(source, lambda keys: all(key in keys for key in _PEAK_KEYS))
    if table is None:
        raise InputError(str(source), "has no columns named mzs and intensities")
    peak_columns = table.columns(_PEAK_KEYS)
    for row in table.rows:
        record = SpectrumRecord(str(source), row.line, monitor)
        for column, (key, value) in enumerate(zip(table.header, row.cells, strict=False)):
            if column not in peak_columns:
                record.set(key, value)
        mz, intensity = (re.findall(r"[^\s,;\[\]]+", row.cell(column)) for column in peak_columns)
        problem = row.problem
        if len(mz) != len(intensity):
            problem = problem or f"{len(mz)} m/z values but {len(intensity)} intensities"
        if problem:
            report_skipped(monitor, str(source), row.line, f"{problem}; this row's peaks are skipped")
        else:
            for cells in zip(mz, intensity, strict=True):
                record.peaks.add_cells(row.line, list(cells))
        yield record.to_block()
