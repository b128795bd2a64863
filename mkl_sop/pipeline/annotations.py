"""Structures for a library that has only names or ids, joined from a table."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.build import report_rejections
from mkl_sop.databases.candidates import Rejection, to_candidate
from mkl_sop.io.fields import ADDUCT_ENDING
from mkl_sop.io.structures import read_structures
from mkl_sop.spectra.spectrum import Block, Spectrum
from mkl_sop.support.errors import InputError, place, quoted
from mkl_sop.support.monitor import Monitor


class Annotations:
    def __init__(self, path: Path, definition: FingerprintDefinition, monitor: Monitor) -> None:
        self._path, self._monitor = path, monitor
        self._smiles: dict[str, str | None] = {}
        compounds: dict[str, str] = {}
        rejections = []
        for row in read_structures(path, monitor):
            outcome = to_candidate(row, definition)
            if isinstance(outcome, Rejection):
                rejections.append(outcome)
                continue
            for label in filter(None, (row.id, row.name)):
                key, compound = _plain(label), outcome.structure.tautomer_key
                self._smiles.setdefault(key, outcome.structure.smiles)
                if compounds.setdefault(key, compound) != compound:
                    self._smiles[key] = None
                    text = f"{quoted(label)} names two different structures, so neither is used"
                    monitor.notice(f"{place(row.source, row.line)}: {text}.", kind="annotations")
        report_rejections(rejections, monitor)
        if not self._smiles:
            raise InputError(path, "needs a column of SMILES or InChI, and one named name or id")

    def join(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """A structure that a spectrum states itself is kept."""
        for block in blocks:
            spectrum = block.spectrum
            if spectrum.structure is None and block.ms_level == 2:
                found = (self._smiles[key] for key in map(_plain, _labels(spectrum)) if key in self._smiles)
                spectrum.structure = next(found, None)
                if spectrum.structure is None:
                    label = quoted(spectrum.name or spectrum.id or spectrum.feature_id or "")
                    self._monitor.notice(f"{self._path} has no structure for {label}.", kind="annotations")
            yield block


def _plain(label: str) -> str:
    return " ".join(label.split()).casefold()


def _labels(spectrum: Spectrum) -> Iterator[str]:
    """Names come before ids, since two tables' running numbers can agree by chance."""
    names = list(filter(None, (spectrum.name, spectrum.metadata.get("title"))))
    yield from names
    for name in names:
        # "Caffeine; LC-ESI-QTOF; 20 eV" and "Caffeine M+H" are both caffeine.
        yield re.split(r"\s*[;|]", ADDUCT_ENDING.sub("", name))[0]
    yield from filter(None, (spectrum.feature_id, spectrum.id))
