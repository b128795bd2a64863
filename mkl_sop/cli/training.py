"""The commands that make and describe models. Each imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mkl_sop.cli import options
from mkl_sop.cli.console import say, terminal_monitor
from mkl_sop.support import defaults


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
    fragment_ppm: options.TrainingFragmentPpm = defaults.FRAGMENT_PPM,
    adduct: options.Adduct = None,
    ion_mode: options.IonMode = None,
    memory: options.Memory = f"{defaults.MEMORY_GB}GB",
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Train the network from nothing, not from the bundled one.")
    ] = False,
    jobs: options.Jobs = None,
) -> None:
    """Train a model on a spectral library."""
    from mkl_sop.api.training import check_training_files, run_train, save_training
    from mkl_sop.cli.summaries import show_training
    from mkl_sop.io.spectra.inputs import MetadataDefaults
    from mkl_sop.training.settings import TrainingSettings

    metadata = MetadataDefaults.from_options(adduct, ion_mode).with_one_adduct()
    settings = TrainingSettings(method, fragment_ppm, mkl).with_options(
        kernels=kernels,
        fingerprint=fingerprint,
        fingerprint_kernel=fingerprint_kernel,
        training_candidates=training_candidates,
        memory=memory,
    )
    check_training_files(out, [*library, *(db or []), *filter(None, [exclude, annotations])])
    with terminal_monitor() as monitor:
        training = run_train(
            library,
            db or [],
            exclude,
            annotations,
            metadata,
            settings,
            monitor,
            jobs,
            from_scratch=from_scratch,
        )
    report, dropped = save_training(training, out)
    show_training(training.model.info)
    say(f"Model: {out}")
    say(f"Report: {report}")
    if training.dropped:
        say(f"Dropped spectra, with reasons: {dropped}")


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
