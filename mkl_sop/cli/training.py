"""The commands that make and judge models. Each imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mkl_sop.cli import options
from mkl_sop.cli.console import say, terminal_monitor
from mkl_sop.support import defaults
from mkl_sop.support.errors import MklSopError


def train(
    library: Annotated[
        list[Path], Argument(parser=options.path, help="Spectra with known structures: files or folders.")
    ],
    out: Annotated[Path, Option(parser=options.path, metavar="MODEL", help="The model file to write.")],
    db: options.Databases = None,
    exclude: Annotated[
        Path | None,
        Option(parser=options.path, metavar="TABLE", help="Structures to leave out, with their tautomers."),
    ] = None,
    annotations: Annotated[
        Path | None,
        Option(
            parser=options.path,
            metavar="TABLE",
            help="Structures by name or id, for spectra that state none.",
        ),
    ] = None,
    method: options.Method = defaults.METHOD,
    mkl: options.Mkl = defaults.MKL,
    kernels: options.Kernels = defaults.KERNELS,
    fingerprint: options.Fingerprint = None,
    fingerprint_kernel: options.FingerprintKernel = defaults.FINGERPRINT_KERNEL,
    training_candidates: options.TrainingCandidates = defaults.TRAINING_CANDIDATES,
    fragment_ppm: options.FragmentPpm = defaults.FRAGMENT_PPM,
    adduct: options.Adduct = None,
    ion_mode: options.IonMode = None,
    memory: options.Memory = f"{defaults.MEMORY_GB}GB",
    jobs: options.Jobs = None,
) -> None:
    """Train a model on a spectral library."""
    from mkl_sop.api.training import check_training_files, run_train, save_training
    from mkl_sop.cli.summaries import show_training
    from mkl_sop.io.inputs import MetadataDefaults
    from mkl_sop.training.settings import TrainingSettings

    metadata = MetadataDefaults(adduct, ion_mode)
    settings = TrainingSettings(method, fragment_ppm, mkl).with_options(
        kernels=kernels,
        fingerprint=fingerprint,
        fingerprint_kernel=fingerprint_kernel,
        training_candidates=training_candidates,
        memory=memory,
    )
    check_training_files(out, [*library, *(db or []), *filter(None, [exclude, annotations])])
    with terminal_monitor() as monitor:
        training = run_train(library, db or [], exclude, annotations, metadata, settings, monitor, jobs)
    report, dropped = save_training(training, out)
    show_training(training.model.info)
    say(f"Model: {out}")
    say(f"Report: {report}")
    if training.dropped:
        say(f"Dropped spectra, with reasons: {dropped}")


def benchmark(
    library: Annotated[list[Path], Option(parser=options.path, help="Spectra to train on. May be repeated.")],
    out: Annotated[
        Path, Option(parser=options.path, metavar="DIR", help="The folder for the tables and the report.")
    ],
    folder: Annotated[
        Path | None,
        Argument(
            parser=options.path,
            help="Holds spectra.mgf, solutions.tsv and candidates/. Without it, the library is split.",
        ),
    ] = None,
    split: Annotated[
        str | None,
        Option(
            metavar="structure|contributor|given", help="How the library is split.", show_default="structure"
        ),
    ] = None,
    folds: Annotated[
        int | None, Option(help="Into how many folds.", show_default=str(defaults.FOLDS))
    ] = None,
    match: Annotated[
        str | None,
        Option(metavar="mass|formula", help="What a query's candidates share.", show_default="mass"),
    ] = None,
    lists: Annotated[
        Path | None,
        Option(
            parser=options.path,
            metavar="JSON",
            help="MassSpecGym's candidate lists, in place of a search of --db.",
        ),
    ] = None,
    compare: Annotated[
        Path | None, Option(parser=options.path, metavar="PLAN", help="Further methods to compare, in TOML.")
    ] = None,
    db: options.Databases = None,
    method: options.Method = defaults.METHOD,
    mkl: options.Mkl = defaults.MKL,
    kernels: options.Kernels = defaults.KERNELS,
    fingerprint: options.Fingerprint = None,
    fingerprint_kernel: options.FingerprintKernel = defaults.FINGERPRINT_KERNEL,
    training_candidates: options.TrainingCandidates = defaults.TRAINING_CANDIDATES,
    ppm: options.Ppm = defaults.PPM,
    fragment_ppm: options.FragmentPpm = defaults.FRAGMENT_PPM,
    force: options.Force = False,
    memory: options.Memory = f"{defaults.MEMORY_GB}GB",
    jobs: options.Jobs = None,
) -> None:
    """Measure accuracy on structures that training has not seen."""
    from mkl_sop.api.benchmarks import Benchmark
    from mkl_sop.cli.summaries import show_benchmark
    from mkl_sop.evaluation.folds import SplitSettings
    from mkl_sop.evaluation.plans import read_plan
    from mkl_sop.results.files import BENCHMARK_FILES, check_result_folder, files_within
    from mkl_sop.search.settings import SearchSettings
    from mkl_sop.training.settings import TrainingSettings

    training = TrainingSettings(method, fragment_ppm, mkl).with_options(
        kernels=kernels,
        fingerprint=fingerprint,
        fingerprint_kernel=fingerprint_kernel,
        training_candidates=training_candidates,
        memory=memory,
    )
    search = SearchSettings(ppm, fragment_ppm, top_k=0, ignore_formula=True)
    given: dict[str, Any] = {"split": split, "folds": folds, "match": match}
    given = {name: value for name, value in given.items() if value is not None}
    if folder and (given or lists):
        raise MklSopError(
            "--split, --folds, --match and --lists split a library, so they do not go with a folder"
        )
    if split == "given" and folds is not None:
        raise MklSopError("--folds does not go with --split given")
    splitting, variants = SplitSettings(**given), read_plan(compare, training) if compare else []
    check_result_folder(out, force, BENCHMARK_FILES, [*library, *files_within(db or [])])
    with terminal_monitor() as monitor:
        job = Benchmark(library, db or [], training, search, variants, monitor, jobs)
        results = job.on_folder(folder) if folder else job.cross_validate(splitting, lists)
        results.save(out)
    show_benchmark(results, out)


def model_info(
    model: Annotated[
        Path | None,
        Argument(parser=options.path, help="A model from `train`.", show_default="the bundled one"),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print all that the model records, as JSON.")] = False,
    figure: Annotated[
        Path | None,
        Option(
            parser=options.path,
            metavar="FILE",
            help="Draw μ_k and the kernels' alignments: .svg, .png or .pdf.",
        ),
    ] = None,
) -> None:
    """Show a model's data, settings, kernel weights and risks."""
    from mkl_sop.cli.summaries import show_model
    from mkl_sop.model.model import BUNDLED_MODEL, read_info

    described = read_info(model or BUNDLED_MODEL)
    if figure:
        from mkl_sop.report.figures import save_figure
        from mkl_sop.report.training import weights_figure

        save_figure(weights_figure(described), figure)
    show_model(described, as_json)
