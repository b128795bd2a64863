"""MS-DIAL's peak lists and alignment tables, which hold each feature's spectra in two cells."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.spectra.peaks import report_skipped
from mkl_sop.io.tables.headers import ADDUCT_KEYS, ID_KEYS, MINUTE, mz_columns, time_columns
from mkl_sop.io.tables.ion_identities import IDENTITY_KEYS
from mkl_sop.io.tables.quantities import has_masses_and_times
from mkl_sop.io.tables.rows import find_table
from mkl_sop.io.values import is_blank
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

_HEADER = re.compile(r'^"?(?:PeakID|Peak ID|Alignment ID)\b.*\bMS/?MS spectrum', re.I | re.M)
_SPECTRUM_KEYS = {1: ("ms1isotopes", "ms1isotopicspectrum"), 2: ("msmsspectrum",)}


def recognises(head: str) -> bool:
    """Return whether the start of a file has MS-DIAL's header, with a column of MS/MS spectra."""
    return _HEADER.search(head) is not None


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Yield an MS1 block for each row, and an MS2 block if the row has MS2 peaks.

    MS-DIAL's formulas and structures are guesses, so they are not read, and its adducts are only hints.
    """
    if (table := find_table(source, has_masses_and_times)) is None or not mz_columns(table.keys):
        raise InputError(str(source), "is a table of MS-DIAL without its columns of m/z values and times")
    times = time_columns(table.keys)[0]
    columns = {
        "feature_id": table.column(ID_KEYS),
        "precursor_mz": mz_columns(table.keys)[0],
        "rt_min" if times.unit == MINUTE else "rt_sec": times.column,
        "adduct": table.column(ADDUCT_KEYS),
        "name": table.column(("title", "metabolitename", "name")),
        **{key: table.column([key]) for key in sorted(IDENTITY_KEYS)},
    }
    spectrum_columns = {level: table.column(keys) for level, keys in _SPECTRUM_KEYS.items()}
    for row in table.rows:
        if row.problem:
            report_skipped(monitor, str(source), row.line, f"{row.problem}; this row's peaks are skipped")
        for level, column in spectrum_columns.items():
            peaks = "" if row.problem or is_blank(row.cell(column)) else row.cell(column)
            if peaks or level == 1:
                record = SpectrumRecord(str(source), row.line, monitor)
                for field, own in columns.items():
                    record.set(field, row.cell(own))
                record.set("ms_level", str(level))
                for peak in peaks.replace(";", " ").split():
                    record.peaks.add_cells(row.line, peak.split(":"))
                yield replace(record.to_block(), group=row.line, adduct_is_a_hint=True)
