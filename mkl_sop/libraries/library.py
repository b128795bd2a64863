"""A cleaned spectral library, and its training examples: one for each compound and polarity."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.structures import Structure
from mkl_sop.spectra.annotation import Fragments, merge
from mkl_sop.spectra.cleaning import CleanSpectrum
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support.arrays import stable_hash

_SAMPLES = 2


@dataclass(frozen=True, eq=False)
class Measurement:
    """One cleaned spectrum, its ion and its laboratory."""

    spectrum: CleanSpectrum
    adduct: Adduct
    contributor: str = ""

    @property
    def peaks(self) -> Peaks:
        """The cleaned fragment peaks, without the precursor."""
        return self.spectrum.fragments


@dataclass(frozen=True, eq=False)
class LibraryRecord:
    """One spectrum whose structure and ion are known."""

    structure: Structure
    skeleton: str
    measurement: Measurement
    fragments: Fragments | None
    """The peaks' formulas, or `None` if they are unfit to learn from. The spectrum can still be a query."""
    fits_formula: bool
    """Whether its peaks are accurate, even if they are no fragments, such as a dimer's monomer."""
    id: str
    fold: str
    source: str
    line: int | None

    @property
    def contributor(self) -> str:
        """The laboratory that measured it, or empty if that is unknown."""
        return self.measurement.contributor


@dataclass(frozen=True, eq=False)
class Example:
    """One compound in one polarity, with the fragments of all its spectra merged."""

    structure: Structure
    skeleton: str
    sign: int
    fragments: Fragments
    spectra: int
    samples: list[Measurement]
    """A few unmerged spectra, in case the compound is held out. They need not be fit to learn from."""
    by_ion: list[Measurement]
    """One unmerged spectrum of each of its adducts, among those whose peaks fit its formula."""


@dataclass(frozen=True)
class DroppedSpectrum:
    """A library spectrum that training does not learn from, with its place in the file and the reason."""

    source: str | None
    line: int | None
    id: str | None
    reason: str
    detail: str


@dataclass
class Library:
    """The records of a cleaned library, with counts of what cleaning repaired, removed and dropped.

    A spectrum whose structure and ion are known, but whose peaks are unfit to learn from, is in both
    `records` and `dropped`.
    """

    records: list[LibraryRecord] = field(default_factory=list)
    dropped: list[DroppedSpectrum] = field(default_factory=list)
    repairs: Counter[str] = field(default_factory=Counter)
    removed_peaks: Counter[str] = field(default_factory=Counter)
    spectra_read: int = 0
    spectra_predicted: int = 0

    @cached_property
    def examples(self) -> list[Example]:
        """One training example for each compound and polarity that has a spectrum fit to learn from."""
        groups: dict[tuple[str, str, int], list[LibraryRecord]] = {}
        for record in self.records:
            key = record.structure.tautomer_key, record.structure.formula_text, record.measurement.adduct.sign
            groups.setdefault(key, []).append(record)
        examples = []
        for key, every in sorted(groups.items()):
            if records := [record for record in every if record.fragments]:
                first = min(records, key=lambda record: record.structure.smiles)
                fragments = merge([record.fragments for record in records if record.fragments])
                drawn = in_drawn_order(every)
                samples = [record.measurement for record in drawn[:_SAMPLES]]
                by_ion = {
                    record.measurement.adduct: record.measurement for record in drawn if record.fits_formula
                }
                examples.append(
                    Example(
                        first.structure,
                        first.skeleton,
                        key[2],
                        fragments,
                        len(records),
                        samples,
                        list(by_ion.values()),
                    )
                )
        return examples


def in_drawn_order(records: Iterable[LibraryRecord]) -> list[LibraryRecord]:
    """Return the records in a pseudo-random order that depends on their content, not on the file's order."""
    return sorted(records, key=_content_hash)


def drawn_spectrum(records: Iterable[LibraryRecord]) -> LibraryRecord:
    """Return one record, chosen pseudo-randomly by its content and not by its place in the file."""
    return min(records, key=_content_hash)


def _content_hash(record: LibraryRecord) -> int:
    """A hash of its fragment peaks or, where it has none, of its id."""
    return stable_hash(record.measurement.peaks.mz.data if len(record.measurement.peaks) else record.id)
