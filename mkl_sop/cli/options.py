"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Databases = Annotated[
    list[Path] | None,
    Option(
        "--db",
        metavar="PATH",
        help="A structure table, a built database, starter, a fetched name or pubchem. May be repeated.",
        show_default="the starter database",
    ),
]
Method = Annotated[str, Option(help="The predictor to train.")]
Ppm = Annotated[float, Option(help="Precursor mass tolerance.")]
FragmentPpm = Annotated[
    float, Option(help="Fragment mass tolerance. Below m/z 200 it stays as wide as there.")
]
Adduct = Annotated[str | None, Option(help="The adduct of spectra that state none, such as '[M+H]+'.")]
IonMode = Annotated[str | None, Option(metavar="positive|negative", help="For spectra that state none.")]
PrecursorMz = Annotated[float | None, Option(help="The precursor of spectra that state none.")]
RtTolerance = Annotated[
    float, Option(help="Seconds within which raw scans of one precursor are one feature.")
]
Jobs = Annotated[int | None, Option(help="Worker processes.", show_default="all cores")]
Force = Annotated[bool, Option("--force", help="Replace earlier results in the folder.")]
