"""Spectrum files of any format, told apart by content."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from mkl_sop.io.sources import Source, read_each
from mkl_sop.io.spectra import (
    json_spectra,
    mgf,
    msdial_tables,
    msp,
    mzml,
    mzspeclib,
    mzxml,
    peak_list,
    sdf_spectra,
    sirius,
    spectrum_tables,
)
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

Reader = Callable[[Source, Monitor], Iterator[Block]]

# From the most distinctive to the least.
_FORMATS: list[tuple[Callable[[str], bool], Reader]] = [
    (module.recognises, module.read)
    for module in (
        mzml,
        mzxml,
        json_spectra,
        mzspeclib,
        sdf_spectra,
        mgf,
        msdial_tables,
        sirius,
        spectrum_tables,
        msp,
        peak_list,
    )
]
_FILE_FORMATS: dict[Reader, str] = {mzml.read: "mzML", mzxml.read: "mzXML", mgf.read: "MGF", msp.read: "MSP"}
_KNOWN = (
    "MGF, MSP, mzSpecLib, SDF with peaks, .ms, MassBank record, GNPS or MoNA JSON, "
    "MassSpecGym or MS-DIAL table, mzML, mzXML or a peak list"
)


def spectrum_reader(source: Source) -> Reader | None:
    """Return the reader of the first format that recognises the file's start, or `None` if none does."""
    head = "" if source.is_workbook else source.head()
    return next((read for recognises, read in _FORMATS if recognises(head)), None)


def read_blocks(path: Path, monitor: Monitor) -> Iterator[Block]:
    """Return the spectra of a file, folder or archive, in any known format, as a stream of blocks."""

    def read(source: Source) -> Iterator[Block]:
        reader = spectrum_reader(source)
        if reader is None:
            raise InputError(str(source), f"is not a spectrum file ({_KNOWN})")
        return (replace(block, file_format=_FILE_FORMATS.get(reader)) for block in reader(source, monitor))

    return read_each(path, read, "MS/MS spectra", monitor)
