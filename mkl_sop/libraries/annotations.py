"""Structures for a library that has only names or ids, joined from a table."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.build import report_rejections
from mkl_sop.databases.candidates import Candidate, Rejection, to_candidate
from mkl_sop.io.spectra.titles import compound_in
from mkl_sop.io.structures.formats import read_structures
from mkl_sop.spectra.spectrum import Block, Spectrum
from mkl_sop.support.errors import InputError, place, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.text import plain_label


class Annotations:
    """A table of structures by name and id, for the spectra of a library that state none.

    A name or id that the table gives to two different structures is not used.
    """

    def __init__(self, path: Path, definition: FingerprintDefinition, monitor: Monitor) -> None:
        self._path, self._monitor = path, monitor
        self._by_label: dict[str, Candidate | None] = {}
        rejections = []
        for row in read_structures(path, monitor):
            outcome = to_candidate(row, definition)
            if isinstance(outcome, Rejection):
                rejections.append(outcome)
                continue
            for label in filter(None, (row.feature_id or row.id, row.name)):
                known = self._by_label.setdefault(plain_label(label), outcome)
                if known and not known.structure.is_same_compound(outcome.structure):
                    self._by_label[plain_label(label)] = None
                    text = f"{quoted(label)} names two different structures, so neither is used"
                    monitor.notice(f"{place(row.source, row.line)}: {text}.", kind="annotations")
        report_rejections(rejections, monitor)
        if not self._by_label:
            raise InputError(path, "needs a column of SMILES or InChI, and one named name or id")

    def join(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Yield the blocks, after giving each MS2 spectrum without a structure the one from the table.

        Its name is looked up first, and then its id. A structure that a spectrum states itself is kept.
        """
        for block in blocks:
            spectrum = block.spectrum
            if spectrum.structure is None and block.ms_level == 2:
                if found := self._by_name(spectrum) or self._by_id(spectrum):
                    spectrum.structure = found.structure.smiles
                    spectrum.name = spectrum.name or found.name or None
                else:
                    label = quoted(spectrum.name or spectrum.id or spectrum.feature_id or "")
                    self._monitor.notice(f"{self._path} has no structure for {label}.", kind="annotations")
            yield block

    def _by_name(self, spectrum: Spectrum) -> Candidate | None:
        names = list(filter(None, (spectrum.name, spectrum.metadata.get("title"))))
        return self._first([*names, *map(compound_in, names)])

    def _by_id(self, spectrum: Spectrum) -> Candidate | None:
        """Return the candidate with the spectrum's id, unless the two have different names.

        The running numbers of two files can agree by chance, so an id does not overrule a name.
        """
        found = self._first(filter(None, (spectrum.feature_id, spectrum.id)))
        if (
            found
            and found.name
            and spectrum.name
            and plain_label(compound_in(spectrum.name)) != plain_label(found.name)
        ):
            return None
        return found

    def _first(self, labels: Iterable[str]) -> Candidate | None:
        return next((self._by_label[key] for key in map(plain_label, labels) if key in self._by_label), None)
