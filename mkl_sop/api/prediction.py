"""The work of `predict`, from structures to spectra."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.build import no_usable_structure, report_rejections
from mkl_sop.databases.candidates import Candidate, Rejection, to_candidate
from mkl_sop.io.spectra.inputs import MetadataDefaults
from mkl_sop.io.spectra.predicted_msp import is_predicted_library
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.libraries.predicted import predicted_spectra
from mkl_sop.model.model import Model
from mkl_sop.network.network import Network
from mkl_sop.search.ions import stated_ions
from mkl_sop.spectra.spectrum import Spectrum, polarity_of
from mkl_sop.support.errors import InputError, MklSopError, place, quoted
from mkl_sop.support.files import check_replaceable
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.options import check_ranges
from mkl_sop.support.parallel import batches, map_tasks

_ROWS_PER_TASK = 100


def check_library_path(out: Path) -> None:
    """Fail if `out` does not end in .msp, or would replace a file other than a predicted library."""
    if out.suffix.lower() != ".msp":
        raise InputError(out, "must end in .msp, as predicted spectra are written in that format")
    check_replaceable(out, is_predicted_library, "a library that mkl-sop predicted")


def predict_spectra(
    rows: Iterable[StructureRow],
    source: Path,
    adduct: str | Iterable[str],
    model: Model,
    monitor: Monitor,
    jobs: int | None,
    rejections: list[Rejection],
) -> Iterator[Spectrum]:
    """Yield a predicted spectrum for each row and adduct. What gives none is added to `rejections`."""
    check_ranges(jobs=jobs)
    adducts = MetadataDefaults.from_options(adduct, None).parsed_adducts
    if not adducts or any(parsed.change is None for parsed in adducts):
        raise MklSopError("a spectrum can only be predicted for a whole adduct, such as [M+H]+")
    if model._network is None:
        raise MklSopError("this model is from an earlier release, and cannot predict spectra; train it again")
    for parsed in adducts:
        if polarity_of(parsed.sign) not in model.polarities:
            raise MklSopError(
                f"the model was not trained on {polarity_of(parsed.sign)} ions such as {parsed}"
            )
    done = map_tasks(partial(_predict, model._network, adducts), batches(rows, _ROWS_PER_TASK), jobs)
    has_spectra = False
    for outcome in monitor.track((outcome for some in done for outcome in some), "Predicting spectra"):
        if isinstance(outcome, str):
            monitor.notice(outcome, "salts and complexes")
        elif isinstance(outcome, Rejection):
            rejections.append(outcome)
        else:
            has_spectra = True
            yield outcome
    if not has_spectra:
        raise no_usable_structure(source, rejections)
    report_rejections(rejections, monitor)


def _predict(
    network: Network, adducts: Sequence[Adduct], rows: list[StructureRow]
) -> list[Spectrum | Rejection | str]:
    """Return a spectrum or a rejection for each row and adduct, and as text the notices about salts."""
    outcomes: list[Spectrum | Rejection | str] = []
    asked: list[tuple[Candidate, Adduct]] = []
    places: list[int] = []
    for row in rows:
        candidate = to_candidate(row, FingerprintDefinition())
        if isinstance(candidate, Rejection):
            outcomes.append(candidate)
            continue
        structure = candidate.structure
        if candidate.altered:
            listed, instead = (
                quoted(row.name or row.id or "the row"),
                f"{structure.formula_text} ({structure.smiles})",
            )
            where = place(row.source, row.line)
            outcomes.append(f"{where}: {listed} is a salt, complex or ion, so {instead} is predicted.")
        for adduct in adducts:
            if ion := next((ion for ion in stated_ions(adduct) if ion.fits(structure)), None):
                asked.append((candidate, ion.adduct))
                places.append(len(outcomes))
            # This rejection is replaced below if the predicted spectrum has peaks.
            reason = f"{structure.formula_text} {'gives no fragments as' if ion else 'cannot form'} {adduct}"
            outcomes.append(Rejection(row.source, row.line, row.id, structure.smiles, reason))
    for own, spectrum in zip(places, predicted_spectra(network, asked), strict=True):
        if len(spectrum.mz):
            outcomes[own] = spectrum
    return outcomes
