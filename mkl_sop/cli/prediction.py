"""The command that predicts spectra. It imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mkl_sop.cli import options
from mkl_sop.cli.console import say, terminal_monitor
from mkl_sop.support import defaults


def predict(
    table: Annotated[Path, Argument(parser=options.path, help="Structures: a table, SDF or list of SMILES.")],
    out: Annotated[Path, Option(parser=options.path, metavar="FILE", help="The MSP library to write.")],
    adduct: Annotated[
        list[str] | None,
        Option(
            metavar="ION", help="The ion to predict. May be repeated.", show_default=defaults.PREDICTED_ADDUCT
        ),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            "--model",
            parser=options.path,
            metavar="MODEL",
            help="A model from `train`.",
            show_default="the bundled one",
        ),
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Predict the MS/MS spectra of structures."""
    from mkl_sop.api.prediction import check_library_path, predict_spectra
    from mkl_sop.databases.candidates import Rejection
    from mkl_sop.io.spectra.predicted_msp import write_predicted
    from mkl_sop.io.structures.formats import read_structures
    from mkl_sop.model.model import BUNDLED_MODEL, read_model
    from mkl_sop.results.columns import REJECTED_STRUCTURES
    from mkl_sop.results.files import check_not_inputs, check_side_table
    from mkl_sop.results.tsv import write_items

    rejected, rejections = out.with_name(f"{out.name}.rejected.tsv"), list[Rejection]()
    check_not_inputs([out, rejected], [table])
    check_library_path(out)
    check_side_table(rejected, REJECTED_STRUCTURES)
    with terminal_monitor() as monitor:
        rows, adducts = read_structures(table, monitor), adduct or defaults.PREDICTED_ADDUCT
        spectra = predict_spectra(
            rows, table, adducts, read_model(model or BUNDLED_MODEL), monitor, jobs, rejections
        )
        count = write_predicted(spectra, out)
    say(f"Library: {out}, with {count:,} predicted {'spectrum' if count == 1 else 'spectra'}")
    if rejections:
        write_items(REJECTED_STRUCTURES, rejections, rejected)
        say(f"Rejected rows, with reasons: {rejected}")
    else:
        rejected.unlink(missing_ok=True)
