"""SD files whose records hold spectra, as NIST's and MoNA's libraries do."""

import re
from collections.abc import Iterator

from rdkit import Chem, rdBase

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.structures import sdf
from mkl_sop.io.values import plain_key
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.monitor import Monitor


def recognises(head: str) -> bool:
    """Return whether the start of a file has the data item MASS SPECTRAL PEAKS."""
    return re.search(r"^>.*<MASS[ _]SPECTRAL[ _]PEAKS>", head, re.I | re.M) is not None


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Yield a block for each record. If the record states no SMILES, one is computed from its molfile."""
    for first, lines in sdf.records(source):
        record, key = SpectrumRecord(str(source), first, monitor, several_a_line=True), None
        for number, line in enumerate(lines, first):
            if tag := sdf.TAG.match(line):
                key = tag[1]
            elif key and line.strip() and plain_key(key) == "massspectralpeaks":
                record.peaks.add(number, line.strip())
            elif key and plain_key(key) == "comment" and "=" in line:
                # MoNA has a line for each further field.
                field, _, value = line.partition("=")
                record.set(field, value, number)
            elif key:
                record.set(key, line, number)
        row = sdf.row_of(str(source), first, lines)
        record.set("name", row.name)
        with rdBase.BlockLogs():
            if mol := next((Chem.MolFromMolBlock(text) for text in row.notations if "\n" in text), None):
                record.set("computed smiles", Chem.MolToSmiles(mol))
        yield record.to_block()
