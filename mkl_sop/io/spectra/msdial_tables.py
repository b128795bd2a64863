"""MS-DIAL's peak lists and alignment tables, which hold each feature's spectra in two cells."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import Record
from mkl_sop.io.spectra.peaks import report_skipped
from mkl_sop.io.tables.ion_identities import IDENTITY_KEYS
from mkl_sop.io.tables.quantities import ADDUCT_KEYS
from mkl_sop.io.tables.rows import find_table
from mkl_sop.io.tables.sample_columns import MSDIAL_LAYOUTS
from mkl_sop.io.values import is_blank, plain_key
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

_HEADER = re.compile(r'^"?(?:PeakID|Peak ID|Alignment ID)\b.*\bMS/?MS spectrum', re.I | re.M)
_SPECTRUM_KEYS = {1: ("ms1isotopes", "ms1isotopicspectrum"), 2: ("msmsspectrum",)}


def recognises(head: str) -> bool:
    return _HEADER.search(head) is not None


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Its formulas and structures are guesses, so they are not read, and its adducts are only hints."""
    table = find_table(source, lambda keys: any(layout.fits(keys) for layout in MSDIAL_LAYOUTS))
    if table is None:
        raise InputError(str(source), "is a table of MS-DIAL without its columns of m/z values and times")
    layout = next(layout for layout in MSDIAL_LAYOUTS if layout.fits(list(map(plain_key, table.header))))
    keys_by_field = {
        "feature_id": layout.ids,
        "precursor_mz": layout.mz,
        "rt_min": layout.times,
        "adduct": ADDUCT_KEYS,
        "name": ("title", "metabolitename", "name"),
        **{key: [key] for key in sorted(IDENTITY_KEYS)},
    }
    columns = {field: table.column(keys) for field, keys in keys_by_field.items()}
    spectrum_columns = {level: table.column(keys) for level, keys in _SPECTRUM_KEYS.items()}
    for row in table.rows:
        if row.problem:
            report_skipped(monitor, str(source), row.line, f"{row.problem}; this row's peaks are skipped")
        for level, column in spectrum_columns.items():
            peaks = "" if row.problem or is_blank(row.cell(column)) else row.cell(column)
            if peaks or level == 1:
                record = Record(str(source), row.line, monitor)
                for field, own in columns.items():
                    record.set(field, row.cell(own))
                record.set("ms_level", str(level))
                for peak in peaks.replace(";", " ").split():
                    record.peaks.add_cells(row.line, peak.split(":"))
                yield replace(record.to_block(), group=row.line, adduct_is_a_hint=True)
