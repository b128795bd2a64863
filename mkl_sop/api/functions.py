"""The functions that `mkl_sop` exports. Their signatures are a promise to users."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mkl_sop.api.given_structures import as_table, holds_structures
from mkl_sop.api.identification import identify_in_memory, identify_into_folder
from mkl_sop.api.lab_knowledge import LabKnowledge
from mkl_sop.api.reports import open_results
from mkl_sop.api.results import Results
from mkl_sop.api.run_options import RunOptions
from mkl_sop.api.study_tables import StudyTables
from mkl_sop.io.spectra.inputs import MetadataDefaults, read_features, spectra_of
from mkl_sop.io.structures.formats import read_structures
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.kernels.custom import KernelInput as KernelInput
from mkl_sop.kernels.custom import SpectralKernel
from mkl_sop.model.model import BUNDLED_MODEL, Model, read_model
from mkl_sop.report.exports import choose_exports
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.spectrum import Spectrum
from mkl_sop.support import defaults
from mkl_sop.support.errors import MklSopError
from mkl_sop.support.files import path_from
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.options import check_ranges
from mkl_sop.training.settings import TrainingSettings

FilePath: TypeAlias = str | PathLike[str]
Structures: TypeAlias = FilePath | pd.DataFrame | Iterable[Any]
Spectra: TypeAlias = FilePath | Spectrum | Iterable[Any]


def read_spectra(
    paths: FilePath | Iterable[FilePath],
    *,
    adduct: str | None = None,
    ion_mode: str | None = None,
    precursor_mz: float | None = None,
    rt_tolerance: float = defaults.RT_TOLERANCE,
) -> list[Spectrum]:
    """Return the files' MS2 spectra that have peaks. Those of one feature share a `feature_id`.

    `adduct`, `ion_mode` and `precursor_mz` fill in what the files leave out.
    `mkl-sop example` writes the file that is read here:

    >>> first = mkl_sop.read_spectra("example.mgf")[0]
    >>> first.feature_id, first.precursor_mz, first.adduct
    ('example-1', 195.0877, '[M+H]+')
    """
    check_ranges(rt_tolerance=rt_tolerance)
    metadata = MetadataDefaults.from_options(adduct, ion_mode, precursor_mz).with_one_adduct()
    _, features = read_features(paths, metadata, rt_tolerance, Monitor())
    return list(spectra_of(features))


def load_model(path: FilePath | None = None, *, kernels: Iterable[SpectralKernel] = ()) -> Model:
    """Return a model that `train` saved or, without a path, the bundled one.

    `kernels` are any of your own that it was trained with.

    >>> mkl_sop.load_model().polarities
    ('positive', 'negative')
    """
    own = list(kernels) if isinstance(kernels, Iterable) else [kernels]
    return read_model(BUNDLED_MODEL if path is None else _path(path), own)


def load_results(folder: FilePath) -> Results:
    """Return the results in a folder that `identify` wrote, in this release or an earlier one.

    >>> _ = mkl_sop.identify("example.mgf", out="results", tables_only=True)
    >>> len(mkl_sop.load_results("results").annotated)
    6
    """
    return open_results(_path(folder))


def identify(
    spectra: Spectra,
    *,
    out: FilePath | None = None,
    model: Model | FilePath | None = None,
    db: Structures | None = None,
    candidates: FilePath | None = None,
    ppm: float | None = None,
    fragment_ppm: float | None = None,
    top_k: int = defaults.TOP_K,
    adduct: str | Iterable[str] | None = None,
    ion_mode: str | None = None,
    precursor_mz: float | None = None,
    rt_tolerance: float = defaults.RT_TOLERANCE,
    ignore_formula: bool = False,
    export: str | Iterable[str] = (),
    force: bool = False,
    jobs: int | None = None,
    fast: bool = False,
    tables_only: bool = False,
    resume: bool = False,
    scheduler: str | None = None,
    instrument: str | None = None,
    elements: str | Iterable[str] | None = None,
    ignore_adduct: bool = False,
    library: FilePath | Iterable[FilePath] | None = None,
    standards: FilePath | Iterable[FilePath] | None = None,
    annotations: FilePath | None = None,
    suspects: Structures | None = None,
    rt_window: float = defaults.RT_WINDOW,
    preset: str | None = None,
    prior: str | None = None,
    quant: FilePath | Iterable[FilePath] | None = None,
    metadata: FilePath | Iterable[FilePath] | None = None,
    study: bool = True,
    learn_prior: bool = True,
) -> Results:
    """Annotate each feature and return the `Results`, as `mkl-sop identify` does with the same options.

    `spectra` are paths, `Spectrum` objects or matchms spectra.
    `db` and `suspects` also take a DataFrame, or a list of SMILES.
    With `out`, the results are also saved in that folder.
    `study=False` is `--no-study`, and `learn_prior=False` is `--no-prior`.

    >>> results = mkl_sop.identify("example.mgf")
    >>> results.annotated.loc[0, ["name", "formula", "adduct"]].tolist()
    ['caffeine', 'C8H10N4O2', '[M+H]+']
    """
    filled_in = MetadataDefaults.from_options(adduct, ion_mode, precursor_mz)
    settings = SearchSettings.from_options(
        instrument=instrument,
        ppm=ppm,
        fragment_ppm=fragment_ppm,
        elements=elements,
        top_k=top_k,
        rt_tolerance=rt_tolerance,
        ignore_formula=bool(ignore_formula),
        ignore_adduct=bool(ignore_adduct),
        fast=bool(fast),
        tables_only=bool(tables_only),
        rt_window=rt_window,
        study=bool(study),
        learn_prior=bool(learn_prior),
    )
    if len(listed := _tables(suspects)) > 1:
        raise MklSopError("give the suspects as one table")
    knowledge = LabKnowledge(
        _paths(library),
        _paths(standards),
        _optional_path(annotations),
        next(iter(listed), None),
        preset,
        prior,
    )
    exports, databases = choose_exports(export), _tables(db)
    if exports and out is None:
        raise MklSopError("exports are written to the folder `out`, which is not given")
    if resume and out is None:
        raise MklSopError("a run is resumed from the folder `out`, which is not given")
    chosen = model if isinstance(model, Model) else _optional_path(model)
    options = RunOptions(
        spectra,
        chosen,
        databases,
        _optional_path(candidates),
        filled_in,
        settings,
        jobs,
        scheduler,
        knowledge,
        StudyTables(_paths(quant), _paths(metadata)),
    )
    if out is None:
        return identify_in_memory(options, Monitor())
    _, results = identify_into_folder(
        options, Monitor(), _path(out), exports, force=bool(force), resume=bool(resume), keeps_results=True
    )
    assert results is not None
    return results


def predict(
    structures: FilePath | Iterable[str],
    *,
    adduct: str | Iterable[str] = defaults.PREDICTED_ADDUCT,
    out: FilePath | None = None,
    model: Model | FilePath | None = None,
    jobs: int | None = None,
) -> list[Spectrum]:
    """Return a predicted spectrum for each structure and adduct, as `mkl-sop predict` writes them.

    `structures` is the path of a table, or a list of SMILES or InChI.
    With `out`, the spectra are also saved as an MSP library.

    >>> (caffeine,) = mkl_sop.predict(["Cn1cnc2c1c(=O)n(C)c(=O)n2C"])
    >>> print(caffeine.mz[caffeine.intensity.argmax()].round(3))
    138.066
    """
    from mkl_sop.api.prediction import check_library_path, predict_spectra
    from mkl_sop.io.spectra.predicted_msp import write_predicted

    monitor = Monitor()
    if (
        isinstance(structures, Iterable)
        and not isinstance(structures, str)
        and not hasattr(structures, "columns")
    ):
        source = Path("the given structures")
        rows: Iterable[StructureRow] = (
            StructureRow(str(source), number, "", "", (str(text),))
            for number, text in enumerate(structures, 1)
        )
    else:
        source = _path(structures)
        rows = read_structures(source, monitor)
    if out is not None:
        check_library_path(_path(out))
    chosen = model if isinstance(model, Model) else load_model(model)
    spectra = list(predict_spectra(rows, source, adduct, chosen, monitor, jobs, []))
    if out is not None:
        write_predicted(spectra, _path(out))
    return spectra


def train(
    library: Spectra,
    *,
    out: FilePath | None = None,
    db: Structures | None = None,
    exclude: FilePath | None = None,
    annotations: FilePath | None = None,
    method: str = defaults.METHOD,
    mkl: str = defaults.MKL,
    kernels: str | Iterable[str | SpectralKernel] = defaults.KERNELS,
    fingerprint: FilePath | None = None,
    fingerprint_kernel: str = defaults.FINGERPRINT_KERNEL,
    training_candidates: str = defaults.TRAINING_CANDIDATES,
    fragment_ppm: float = defaults.FRAGMENT_PPM,
    adduct: str | None = None,
    ion_mode: str | None = None,
    jobs: int | None = None,
    memory: float | str = defaults.MEMORY_GB,
    from_scratch: bool = False,
) -> Model:
    """Return a model trained on spectra with known structures, as by `mkl-sop train` with these options.

    With `out`, the model is also saved to that file, with its report and the dropped spectra beside it.

    >>> model = mkl_sop.train("library.mgf", method="iokr", out="lab.model")
    >>> model.info["method"]
    'iokr'
    """
    from mkl_sop.api.training import check_training_files, run_train, save_training

    metadata = MetadataDefaults.from_options(adduct, ion_mode).with_one_adduct()
    settings = TrainingSettings(method, fragment_ppm, mkl).with_options(
        kernels=kernels,
        fingerprint=_optional_path(fingerprint),
        fingerprint_kernel=fingerprint_kernel,
        training_candidates=training_candidates,
        memory=memory,
    )
    databases, tables = _tables(db), (_optional_path(exclude), _optional_path(annotations))
    if out is not None:
        check_training_files(_path(out), [*databases, *filter(None, tables)])
    training = run_train(
        library, databases, *tables, metadata, settings, Monitor(), jobs, from_scratch=bool(from_scratch)
    )
    if out is not None:
        save_training(training, _path(out))
    return training.model


def _path(path: object) -> Path:
    if not isinstance(path, str | PathLike):
        raise MklSopError(f"a path is needed, not a {type(path).__name__}")
    return path_from(path)


def _optional_path(path: FilePath | None) -> Path | None:
    return None if path is None else _path(path)


def _tables(given: Structures | None) -> list[Path]:
    """Return a path for each database. A DataFrame or a list of SMILES is first written to the cache."""
    is_one = isinstance(given, str | PathLike | pd.DataFrame) or not isinstance(given, Iterable)
    items: list[Any] = [] if given is None else [given] if is_one else list(given)  # type: ignore[arg-type]
    if not is_one and holds_structures(items):
        items = [items]
    return [as_table(item) if holds_structures(item) else _path(item) for item in items]


def _paths(paths: FilePath | Iterable[FilePath] | None) -> list[Path]:
    # A DataFrame would pass for the list of its columns' names.
    if isinstance(paths, str | PathLike) or hasattr(paths, "columns"):
        return [_path(paths)]
    return [] if paths is None else [_path(path) for path in paths]
