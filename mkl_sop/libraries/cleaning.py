"""Cleaning a spectral library into records whose structure, ion and peaks agree."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import Structure
from mkl_sop.libraries.compounds import StructureCache, Unusable, contributor_of, resolve_ion
from mkl_sop.libraries.library import DroppedSpectrum, Library, LibraryRecord, Measurement
from mkl_sop.libraries.predicted import PREDICTED_KEY
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.cleaning import clean_spectrum
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Block, Spectrum
from mkl_sop.support.parallel import batches, map_tasks

_LEAST_EXPLAINED_INTENSITY = 0.2
_SPECTRA_PER_TASK = 500


def clean_library(
    blocks: Iterable[Block],
    excluded_skeletons: set[str],
    definition: FingerprintDefinition,
    ppm: float,
    jobs: int | None = 1,
) -> Library:
    """Settle each spectrum's structure and ion and annotate its peaks, or drop it with a reason."""
    library, shared = Library(), dict[str, Structure]()
    tasks = batches((block for block in blocks if block.ms_level == 2), _SPECTRA_PER_TASK)
    for part in map_tasks(partial(_clean, excluded_skeletons, StructureCache(definition), ppm), tasks, jobs):
        # Each part brings copies of its structures.
        library.records += [
            replace(record, structure=shared.setdefault(record.structure.smiles, record.structure))
            for record in part.records
        ]
        library.dropped += part.dropped
        library.repairs += part.repairs
        library.removed_peaks += part.removed_peaks
        library.spectra_read += part.spectra_read
        library.spectra_predicted += part.spectra_predicted
    return library


def _clean(
    excluded_skeletons: set[str], structures: StructureCache, ppm: float, blocks: list[Block]
) -> Library:
    library = Library()
    for block in blocks:
        spectrum = block.spectrum
        library.spectra_read += 1
        library.spectra_predicted += spectrum.metadata.get(PREDICTED_KEY, "").lower() == "true"
        try:
            structure, altered, its_skeleton = structures.look_up(spectrum.structure)
            if its_skeleton in excluded_skeletons:
                raise Unusable("excluded structure")
            if problem := block.problem or block.adduct_problem:
                raise Unusable("unusable record", problem)
            if block.heavy_isotopes:
                raise Unusable("unusable record", "the precursor is not the monoisotopic ion")
            adduct, repair = resolve_ion(spectrum, structure, altered)
            library.records.append(record := _record(spectrum, structure, its_skeleton, adduct))
            library.removed_peaks += record.measurement.spectrum.removed
            library.records[-1], flaw = _annotated(record, ppm)
            if flaw:
                raise flaw
        except Unusable as why:
            dropped = DroppedSpectrum(spectrum.source, spectrum.line, spectrum.id, why.reason, why.detail)
            library.dropped.append(dropped)
            continue
        library.repairs.update(filter(None, [repair, "salt, charge or label removed" if altered else None]))
    return library


def _record(spectrum: Spectrum, structure: Structure, its_skeleton: str, adduct: Adduct) -> LibraryRecord:
    if not adduct.ion_formula(structure.formula).is_physical:
        raise Unusable("precursor does not match the structure", f"{structure.formula} cannot form {adduct}")
    measured = Peaks(spectrum.mz, spectrum.intensity)
    precursor = adduct.mz(structure.formula.mass)
    clean = clean_spectrum(measured, precursor, adduct.charge)
    fields = spectrum.metadata
    return LibraryRecord(
        structure,
        its_skeleton,
        Measurement(clean, adduct, contributor_of(spectrum)),
        fragments=None,
        fits_formula=False,
        id=spectrum.id or fields.get("title") or f"line {spectrum.line}",
        fold=fields.get("fold", ""),
        source=spectrum.source or "the given spectra",
        line=spectrum.line,
    )


def _annotated(record: LibraryRecord, ppm: float) -> tuple[LibraryRecord, Unusable | None]:
    """The record with its fragments, or with the reason why it is unfit to learn from."""
    structure, measurement = record.structure, record.measurement
    if not len(measurement.peaks):
        return record, Unusable("no fragment peaks")
    annotation = annotate(measurement.peaks, structure.formula, structure.charge, measurement.adduct, ppm)
    if annotation.explained_intensity < _LEAST_EXPLAINED_INTENSITY:
        detail = f"{annotation.explained_intensity:.0%} of the fragment intensity has a subformula"
        return record, Unusable("peaks do not fit the formula", detail)
    if not len(annotation.fragments.counts):
        return replace(record, fits_formula=True), Unusable("no fragment peaks", "only the intact molecule")
    return replace(record, fragments=annotation.fragments, fits_formula=True), None
