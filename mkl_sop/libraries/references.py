"""The spectra of a library as references to compare with."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import Candidate
from mkl_sop.io.spectra.titles import compound_in
from mkl_sop.libraries.compounds import StructureCache, Unusable, contributor_of, resolve_ion
from mkl_sop.libraries.library import LibraryRecord
from mkl_sop.libraries.predicted import PREDICTED_KEY
from mkl_sop.libraries.similarity import thinned
from mkl_sop.spectra.cleaning import clean_spectrum
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Block, Spectrum, sign_of
from mkl_sop.support.errors import place
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.text import one_line, plain_label

_IN_SILICO = re.compile(r"\bin.?silico\b|lipidblast|cfm-id", re.I)


@dataclass(frozen=True)
class Reference:
    """What is known of a library spectrum besides its peaks.

    Without a structure, `formula`, `smiles`, `inchikey` and `tautomer_key` are empty. Such a reference is
    matched by its precursor and reported by its name.
    """

    precursor_mz: float
    """The m/z calculated from the structure or, without a structure, the stated one."""
    sign: int
    """The polarity: 1, −1, or 0 if it is unknown."""
    adduct: str
    id: str
    name: str = ""
    contributor: str = ""
    retention_time: float | None = None
    is_predicted: bool = False
    formula: str = ""
    smiles: str = ""
    inchikey: str = ""
    tautomer_key: str = ""

    @property
    def compound(self) -> str:
        """A key that the references of one compound share: the tautomer key, or else the simplified label."""
        return self.tautomer_key or plain_label(self.label)

    @property
    def label(self) -> str:
        """The text to show for it: its name or, without one, its id."""
        return self.name or self.id

    def is_of(self, structure: Structure) -> bool:
        """Return whether it is a spectrum of this structure, or of a tautomer of it."""
        return self.tautomer_key == structure.tautomer_key or self.inchikey[:14] == structure.block

    def with_structure(self, structure: Structure) -> "Reference":
        """Return a copy with this structure's formula, SMILES, InChIKey and tautomer key."""
        return replace(
            self,
            formula=structure.formula_text,
            smiles=structure.smiles,
            inchikey=structure.inchikey,
            tautomer_key=structure.tautomer_key,
        )


@dataclass
class References:
    """The usable spectra of a library file, and the structures that it states."""

    spectra: list[tuple[Reference, Peaks]] = field(default_factory=list)
    """Each reference with its `thinned` peaks."""
    candidates: dict[tuple[str, str], Candidate] = field(default_factory=dict)
    """The structures, by SMILES and name."""


def of_record(record: LibraryRecord) -> tuple[Reference, Peaks]:
    """Return a cleaned training record as a reference with its `thinned` peaks."""
    structure, adduct = record.structure, record.measurement.adduct
    reference = Reference(
        adduct.mz(structure.formula.mass), adduct.sign, str(adduct), record.id, contributor=record.contributor
    )
    return reference.with_structure(structure), thinned(record.measurement.peaks)


def read_references(
    blocks: Iterable[Block], definition: FingerprintDefinition, monitor: Monitor
) -> References:
    """Return the cleaned MS2 spectra of a library as references, with their structures.

    A spectrum whose structure cannot be used is kept under its name alone. Notices count such spectra and
    those that are left out, by cause, with the file and line of the first.
    """
    references, structures = References(), StructureCache(definition)
    counts, first_places = Counter[str](), dict[str, str]()

    def count(what: str, spectrum: Spectrum, detail: str) -> None:
        counts[what] += 1
        where = place(spectrum.source or "", spectrum.line)
        first_places.setdefault(what, f"{where}: {detail}" if detail else where)

    for block in (block for block in blocks if block.ms_level == 2):
        spectrum, structure, adduct = block.spectrum, None, None
        if block.polarity_is_a_guess and not spectrum.adduct:
            spectrum.polarity = None
        if spectrum.structure:
            try:
                found, altered, _ = structures.look_up(spectrum.structure)
                name = _name_of(spectrum)
                references.candidates[found.smiles, name] = Candidate(found, "", name, altered)
                structure, adduct = found, resolve_ion(spectrum, found, altered)[0]
            except Unusable as why:
                count(f"count by name only ({why.reason})", spectrum, why.detail)
        else:
            count("state no structure, so they raise no score (--annotations gives them one)", spectrum, "")
        try:
            references.spectra.append(_reference(block, structure, adduct))
        except Unusable as why:
            count(f"are left out ({why.reason})", spectrum, why.detail)
    for what, number in counts.items():
        monitor.notice(f"Of the library's spectra, {number:,} {what}. The first: {first_places[what]}.")
    if predicted := sum(reference.is_predicted for reference, _ in references.spectra):
        monitor.notice(
            f"Of the library's spectra, {predicted:,} are predicted, so they raise no score or level."
        )
    return references


def _reference(block: Block, structure: Structure | None, adduct: Adduct | None) -> tuple[Reference, Peaks]:
    spectrum = block.spectrum
    if block.problem or block.heavy_isotopes:
        raise Unusable("unusable record", block.problem or "the precursor is not the monoisotopic ion")
    if adduct is None and spectrum.adduct:
        stated = parse_adduct(spectrum.adduct)
        adduct = stated if stated.change is not None else None
    precursor = adduct.mz(structure.formula.mass) if structure and adduct else spectrum.precursor_mz
    if precursor is None:
        raise Unusable("no precursor")
    clean = clean_spectrum(Peaks(spectrum.mz, spectrum.intensity), precursor, adduct.charge if adduct else 1)
    if not len(clean.fragments):
        raise Unusable("no fragment peaks")
    reference = Reference(
        precursor,
        adduct.sign if adduct else sign_of(spectrum.polarity) or 0,
        str(adduct or ""),
        one_line(spectrum.id or spectrum.feature_id or f"spectrum {(block.index or 0) + 1}"),
        _name_of(spectrum),
        one_line(contributor_of(spectrum)),
        # Programs write 0 for a time that they do not know.
        spectrum.retention_time or None,
        _is_predicted(spectrum),
    )
    return reference.with_structure(structure) if structure else reference, thinned(clean.fragments)


def _name_of(spectrum: Spectrum) -> str:
    return one_line(compound_in(spectrum.name or ""))


def _is_predicted(spectrum: Spectrum) -> bool:
    fields = spectrum.metadata
    return fields.get(PREDICTED_KEY, "").lower() == "true" or any(map(_IN_SILICO.search, fields.values()))
