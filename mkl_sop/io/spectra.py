"""Spectrum files of any format, told apart by content."""

from collections.abc import Iterator
from pathlib import Path

from mkl_sop.io import mgf
from mkl_sop.io.sources import find_sources
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor


def read_blocks(path: Path, monitor: Monitor) -> Iterator[Block]:
    for source in find_sources(path):
        if not mgf.recognises(source.head()):
            raise InputError(str(source), "is not an MGF file: it has no BEGIN IONS")
        yield from mgf.read(source, monitor)
