"""The command that measures accuracy. It imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mkl_sop.cli import options
from mkl_sop.cli.console import terminal_monitor
from mkl_sop.support import defaults
from mkl_sop.support.errors import MklSopError


def benchmark(
    out: Annotated[
        Path, Option(parser=options.path, metavar="DIR", help="The folder for the tables and the report.")
    ],
    folders: Annotated[
        list[Path] | None,
        Argument(
            parser=options.path,
            help="Each holds spectra.mgf and solutions.tsv. Without any, the library is split.",
        ),
    ] = None,
    library: Annotated[
        list[Path] | None,
        Option(parser=options.path, metavar="PATH", help="Spectra to train on. May be repeated."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            parser=options.path,
            metavar="FILE",
            help="The benchmark.model of an earlier call, in place of --library.",
        ),
    ] = None,
    known_adduct: Annotated[
        bool, Option("--known-adduct", help="Give each query the adduct of its solution.")
    ] = False,
    split: Annotated[
        str | None,
        Option(
            metavar="structure|contributor|given", help="How the library is split.", show_default="structure"
        ),
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="N", help="Into how many folds.", show_default=str(defaults.FOLDS))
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
    references: Annotated[
        list[Path] | None,
        Option(
            parser=options.path,
            metavar="PATH",
            help="Also rank with this spectral library, less each query's own contributor. May be repeated.",
            show_default="--library, with --split contributor",
        ),
    ] = None,
    classes: Annotated[
        Path | None,
        Option(parser=options.path, metavar="TABLE", help="Also judge the classes, by this table's labels."),
    ] = None,
    remove_answers: Annotated[
        str,
        Option(
            metavar="SHARES",
            help="Measure error rates without these shares of the answers, and without their formulas too.",
        ),
    ] = defaults.REMOVED_ANSWERS,
    with_prior: Annotated[
        bool,
        Option("--with-prior", help="Let each benchmark learn a prior from its queries, as a study does."),
    ] = False,
    db: options.Databases = None,
    method: options.Method = defaults.METHOD,
    mkl: options.Mkl = defaults.MKL,
    kernels: options.Kernels = defaults.KERNELS,
    fingerprint: options.Fingerprint = None,
    fingerprint_kernel: options.FingerprintKernel = defaults.FINGERPRINT_KERNEL,
    training_candidates: options.TrainingCandidates = defaults.TRAINING_CANDIDATES,
    instrument: options.Instrument = None,
    ppm: options.Ppm = None,
    fragment_ppm: options.FragmentPpm = None,
    force: options.Force = False,
    memory: options.Memory = f"{defaults.MEMORY_GB}GB",
    jobs: options.Jobs = None,
) -> None:
    """Measure accuracy on structures that training has not seen."""
    from mkl_sop.api.benchmarks import Benchmark
    from mkl_sop.cli.summaries import show_benchmark
    from mkl_sop.evaluation.error_rates import parse_shares
    from mkl_sop.evaluation.folds import SplitSettings
    from mkl_sop.evaluation.plans import read_plan
    from mkl_sop.results.files import BENCHMARK_FILES, check_result_folder, files_within
    from mkl_sop.search.settings import SearchSettings
    from mkl_sop.training.settings import TrainingSettings

    search = SearchSettings.from_options(
        instrument=instrument,
        ppm=ppm,
        fragment_ppm=fragment_ppm,
        top_k=0,
        ignore_formula=True,
        learn_prior=with_prior,
    )
    training = TrainingSettings(
        method, defaults.FRAGMENT_PPM if fragment_ppm is None else fragment_ppm, mkl
    ).with_options(
        kernels=kernels,
        fingerprint=fingerprint,
        fingerprint_kernel=fingerprint_kernel,
        training_candidates=training_candidates,
        memory=memory,
    )
    given: dict[str, Any] = {"split": split, "folds": folds, "match": match}
    given = {name: value for name, value in given.items() if value is not None}
    chooses_method = training != TrainingSettings(fragment_ppm=training.fragment_ppm)
    for is_wrong, cause in (
        (
            bool(library) == bool(model),
            "give either --library to train on, or the --model of an earlier benchmark",
        ),
        (folders and (given or lists), "--split, --folds, --match and --lists do not go with a folder"),
        (not folders and (model or known_adduct), "--model and --known-adduct need a folder"),
        (
            model and (compare or chooses_method),
            "--compare and the options of training do not go with --model",
        ),
        (split == "given" and folds is not None, "--folds does not go with --split given"),
    ):
        if is_wrong:
            raise MklSopError(cause)
    splitting, variants = SplitSettings(**given), read_plan(compare, training) if compare else []
    references = references or (library if split == "contributor" else None) or []
    inputs = [*(library or []), *references, *files_within(db or []), *([classes] if classes else [])]
    shares = parse_shares(remove_answers)
    check_result_folder(out, force, BENCHMARK_FILES, inputs)
    with terminal_monitor() as monitor:
        job = Benchmark(
            library or [], db or [], training, search, variants, monitor, jobs, references, classes, shares
        )
        results = (
            job.on_folders(folders, model, known_adduct=known_adduct)
            if folders
            else job.cross_validate(splitting, lists)
        )
        results.save(out)
    show_benchmark(results, out)
