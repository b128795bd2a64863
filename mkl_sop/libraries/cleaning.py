"""Cleaning a spectral library into records whose structure, ion and peaks agree."""

from collections.abc import Iterable
from dataclasses import replace

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.ions import bare, common_adducts, protonated
from mkl_sop.chem.structures import Structure, skeleton, standardise
from mkl_sop.libraries.library import DroppedSpectrum, Library, Measurement, Record
from mkl_sop.libraries.predicted import PREDICTED_KEY
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.cleaning import clean_spectrum
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Block, Spectrum, sign_of
from mkl_sop.support.errors import ParseError

# A precursor within half a dalton is the right ion, written down badly.
_SAME_ION_DA = 0.5
_ACCURATE_DA = 0.01
_LEAST_EXPLAINED_INTENSITY = 0.2


class _Unusable(Exception):
    def __init__(self, reason: str, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


def clean_library(
    blocks: Iterable[Block], excluded_skeletons: set[str], definition: FingerprintDefinition, ppm: float
) -> Library:
    """Settle each spectrum's structure and ion and annotate its peaks, or drop it with a reason."""
    library = Library()
    structures = _StructureCache(definition)
    for block in blocks:
        if block.ms_level != 2:
            continue
        spectrum = block.spectrum
        library.spectra_read += 1
        library.spectra_predicted += spectrum.metadata.get(PREDICTED_KEY, "").lower() == "true"
        try:
            structure, altered, its_skeleton = structures.look_up(spectrum.structure)
            if its_skeleton in excluded_skeletons:
                raise _Unusable("excluded structure")
            if problem := block.problem or block.adduct_problem:
                raise _Unusable("unusable record", problem)
            if block.heavy_isotopes:
                raise _Unusable("unusable record", "the precursor is not the monoisotopic ion")
            adduct, repair = _resolve_ion(spectrum, structure, altered)
            library.records.append(record := _record(spectrum, structure, its_skeleton, adduct))
            library.removed_peaks += record.measurement.spectrum.removed
            library.records[-1], flaw = _annotated(record, ppm)
            if flaw:
                raise flaw
        except _Unusable as why:
            dropped = DroppedSpectrum(spectrum.source, spectrum.line, spectrum.id, why.reason, why.detail)
            library.dropped.append(dropped)
            continue
        library.repairs.update(filter(None, [repair, "salt, charge or label removed" if altered else None]))
    return library


class _StructureCache:
    def __init__(self, definition: FingerprintDefinition) -> None:
        self._definition = definition
        self._known: dict[str, tuple[Structure, bool, str] | str] = {}

    def look_up(self, text: str | None) -> tuple[Structure, bool, str]:
        if not text:
            raise _Unusable("no structure")
        if text not in self._known:
            try:
                structure, altered = standardise(text, self._definition)
                self._known[text] = structure, altered, skeleton(structure)
            except ParseError as error:
                self._known[text] = str(error)
        found = self._known[text]
        if isinstance(found, str):
            raise _Unusable("unusable structure", found)
        return found


def _resolve_ion(spectrum: Spectrum, structure: Structure, altered: bool) -> tuple[Adduct, str | None]:
    """The ion that the structure and the precursor agree on, and what had to be repaired."""
    sign = sign_of(spectrum.polarity)
    written = parse_adduct(spectrum.adduct, sign) if spectrum.adduct else None
    stated = written if written and written.change is not None else None
    if structure.charge and (sign or structure.charge) * structure.charge > 0:
        options = [bare(structure.charge), *([stated] if stated and not stated.is_bare else [])]
    elif stated and stated.is_bare and altered:
        # The record's cation has become a neutral molecule here, which takes a proton to be that ion.
        options = [protonated(stated.charge), stated]
    else:
        options = [stated] if stated else []
    mass, precursor = structure.formula.mass, spectrum.precursor_mz
    if precursor is None:
        if not options:
            raise _Unusable("neither precursor nor adduct")
        return options[0], "missing precursor computed from the structure"
    for adduct in options:
        if (error := abs(adduct.mz(mass) - precursor)) <= _SAME_ION_DA:
            if stated and adduct != stated:
                return adduct, "adduct corrected from the precursor"
            return adduct, "inaccurate precursor recomputed" if error > _ACCURATE_DA else None
    others = [] if structure.charge else [*common_adducts(sign), *([bare(sign)] if sign else [])]
    nearest = min(others, key=lambda adduct: abs(adduct.mz(mass) - precursor), default=None)
    if nearest and abs(nearest.mz(mass) - precursor) <= (2 * _ACCURATE_DA if stated else _SAME_ION_DA):
        return nearest, f"adduct {'corrected' if stated else 'inferred'} from the precursor"
    detail = f"m/z {precursor:.4f} is not {stated or 'a usual ion'} of {structure.formula_text}"
    raise _Unusable("precursor does not match the structure", detail)


def _record(spectrum: Spectrum, structure: Structure, its_skeleton: str, adduct: Adduct) -> Record:
    if not adduct.ion_formula(structure.formula).is_physical:
        raise _Unusable("precursor does not match the structure", f"{structure.formula} cannot form {adduct}")
    measured = Peaks(spectrum.mz, spectrum.intensity)
    precursor = adduct.mz(structure.formula.mass)
    clean = clean_spectrum(measured, precursor, adduct.charge)
    fields = spectrum.metadata
    return Record(
        structure,
        its_skeleton,
        Measurement(clean, adduct),
        fragments=None,
        fits_formula=False,
        id=spectrum.id or fields.get("title") or f"line {spectrum.line}",
        contributor=fields.get("contributor", ""),
        fold=fields.get("fold", ""),
        source=spectrum.source or "the given spectra",
        line=spectrum.line,
    )


def _annotated(record: Record, ppm: float) -> tuple[Record, _Unusable | None]:
    """The record with its fragments, or with the reason why it is unfit to learn from."""
    structure, measurement = record.structure, record.measurement
    if not len(measurement.peaks):
        return record, _Unusable("no fragment peaks")
    annotation = annotate(measurement.peaks, structure.formula, structure.charge, measurement.adduct, ppm)
    if annotation.explained_intensity < _LEAST_EXPLAINED_INTENSITY:
        detail = f"{annotation.explained_intensity:.0%} of the fragment intensity has a subformula"
        return record, _Unusable("peaks do not fit the formula", detail)
    if not len(annotation.fragments.counts):
        return replace(record, fits_formula=True), _Unusable("no fragment peaks", "only the intact molecule")
    return replace(record, fragments=annotation.fragments, fits_formula=True), None
