"""The command that ranks candidates. It imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mkl_sop.cli import options
from mkl_sop.cli.console import say, terminal_monitor
from mkl_sop.support import defaults

_COMPILING = "Compiling loops for this machine. They are kept, so later runs start sooner."


def identify(
    spectra: Annotated[
        list[Path], Argument(parser=options.path, metavar="SPECTRA", help="Spectrum files or folders.")
    ],
    out: Annotated[
        Path, Option(parser=options.path, metavar="DIR", help="The folder for the tables and the report.")
    ],
    quant: Annotated[
        list[Path] | None,
        Option(
            parser=options.path, metavar="TABLE", help="A quantification table. Repeat it for each export."
        ),
    ] = None,
    metadata: Annotated[
        list[Path] | None,
        Option(parser=options.path, metavar="TABLE", help="The samples' groups, and which are blanks."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            parser=options.path, metavar="FILE", help="A model from `train`.", show_default="the bundled one"
        ),
    ] = None,
    db: options.Databases = None,
    candidates: Annotated[
        Path | None,
        Option(
            parser=options.path,
            metavar="DIR",
            help="A folder with one <feature_id>.csv[.gz] for each feature.",
        ),
    ] = None,
    library: Annotated[
        list[Path] | None,
        Option(
            parser=options.path, metavar="PATH", help="Reference spectra, or a fetched name. May be repeated."
        ),
    ] = None,
    standards: Annotated[
        list[Path] | None,
        Option(
            parser=options.path, metavar="PATH", help="A library from your own method, whose times count."
        ),
    ] = None,
    annotations: Annotated[
        Path | None,
        Option(parser=options.path, metavar="TABLE", help="Structures for references that have only names."),
    ] = None,
    suspects: Annotated[
        Path | None,
        Option(parser=options.path, metavar="TABLE", help="Structures, formulas or masses to look for."),
    ] = None,
    rt_window: Annotated[
        float,
        Option(
            metavar="SECONDS", help="For standards and suspects: how far a feature may be from their time."
        ),
    ] = defaults.RT_WINDOW,
    preset: Annotated[
        str | None,
        Option(metavar="biological", help="Favour natural products, even in a run too small to learn that."),
    ] = None,
    prior: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Favour high counts in this column of --db, such as PubMed_Count."),
    ] = None,
    no_prior: Annotated[
        bool, Option("--no-prior", help="Do not learn from the run which kinds of candidate it holds.")
    ] = False,
    instrument: options.Instrument = None,
    ppm: options.Ppm = None,
    fragment_ppm: options.FragmentPpm = None,
    elements: options.Elements = None,
    top_k: Annotated[
        int, Option(metavar="N", help="Candidates to keep for each feature; 0 keeps all.")
    ] = defaults.TOP_K,
    adduct: options.Adducts = None,
    ion_mode: options.IonMode = None,
    precursor_mz: options.PrecursorMz = None,
    rt_tolerance: options.RtTolerance = defaults.RT_TOLERANCE,
    ignore_formula: Annotated[
        bool, Option("--ignore-formula", help="Do not limit candidates to a formula that a spectrum states.")
    ] = False,
    ignore_adduct: Annotated[
        bool, Option("--ignore-adduct", help="Take the adduct that a spectrum states as a mere hint.")
    ] = False,
    no_study: Annotated[
        bool,
        Option(
            "--no-study",
            help="Rank each feature alone: join no related ions, and learn nothing from the run.",
        ),
    ] = False,
    fast: Annotated[
        bool, Option("--fast", help="Rank isomers by the kernel score alone: less accurate, no confidence.")
    ] = False,
    tables_only: Annotated[
        bool, Option("--tables-only", help="Write no report, no peaks.tsv and no evidence.")
    ] = False,
    export: options.Exports = None,
    force: options.Force = False,
    resume: options.Resume = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Annotate spectra or a whole study: formulas, structures, classes and confidences."""
    from mkl_sop.api.identification import identify_into_folder
    from mkl_sop.api.lab_knowledge import LabKnowledge
    from mkl_sop.api.run_options import RunOptions
    from mkl_sop.api.study_tables import StudyTables
    from mkl_sop.cli.summaries import show_results
    from mkl_sop.io.spectra.inputs import MetadataDefaults
    from mkl_sop.report.exports import choose_exports
    from mkl_sop.search.settings import SearchSettings
    from mkl_sop.support.compiled import on_compiling

    filled_in = MetadataDefaults.from_options(adduct, ion_mode, precursor_mz)
    settings = SearchSettings.from_options(
        instrument=instrument,
        ppm=ppm,
        fragment_ppm=fragment_ppm,
        elements=elements,
        top_k=top_k,
        rt_tolerance=rt_tolerance,
        ignore_formula=ignore_formula,
        ignore_adduct=ignore_adduct,
        fast=fast,
        tables_only=tables_only,
        rt_window=rt_window,
        study=not no_study,
        learn_prior=not no_prior,
    )
    knowledge = LabKnowledge(library or [], standards or [], annotations, suspects, preset, prior)
    exports = choose_exports(export or [])
    study = StudyTables(quant or [], metadata or [])
    run = RunOptions(
        spectra, model, db or [], candidates, filled_in, settings, jobs, scheduler, knowledge, study
    )
    with terminal_monitor() as monitor, on_compiling(lambda: say(_COMPILING, stderr=True)):
        tally, _ = identify_into_folder(run, monitor, out, exports, force=force, resume=resume)
    show_results(tally, out)
