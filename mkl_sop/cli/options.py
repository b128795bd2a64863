"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from mkl_sop.support import defaults
from mkl_sop.support.errors import MklSopError
from mkl_sop.support.files import path_from


def path(text: str) -> Path:
    """Return an option's text as a path, or raise an error that names the option.

    Typer's help shows this function's name as the type of a path.
    """
    try:
        return path_from(text)
    except MklSopError as error:
        raise BadParameter(str(error)) from error


Databases = Annotated[
    list[Path] | None,
    Option(
        "--db",
        parser=path,
        metavar="PATH",
        help="A structure table, a built database, starter, a fetched name or pubchem. May be repeated.",
        show_default="the starter database",
    ),
]
Method = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The predictor: mp-iokr, mp-iokr-joint, mp-iokr-simulated, iokr, iokr-simulated or sosc.",
    ),
]
Mkl = Annotated[str, Option(metavar="uniform|align|alignf", help="How the kernels are weighted.")]
Kernels = Annotated[
    str, Option(metavar="NAMES", help="Spectral kernels or groups, such as default,PPK,trees,NI:gaussian.")
]
Fingerprint = Annotated[
    Path | None,
    Option(
        parser=path,
        metavar="FILE|KIND",
        help="A definition in TOML, or morgan, feature-morgan, paths, atom-pairs or maccs.",
        show_default="morgan",
    ),
]
FingerprintKernel = Annotated[
    str, Option(metavar="linear|cosine|tanimoto|minmax|gaussian", help="How fingerprints are compared.")
]
TrainingCandidates = Annotated[
    str,
    Option(
        metavar="isomers[:N]|all|none|random:N|similar:N", help="The candidate sets that MP-IOKR trains on."
    ),
]
Instrument = Annotated[
    str | None, Option(metavar="orbitrap|tof", help="Sets both mass tolerances, and the error to expect.")
]
Ppm = Annotated[
    float | None,
    Option(
        metavar="PPM",
        help="Precursor mass tolerance.",
        show_default=f"{defaults.PPM:g}, but at least {defaults.LEAST_MDA:g} mDa",
    ),
]
_FRAGMENT_PPM_HELP = "Fragment mass tolerance. Below m/z 200 it stays as wide as there."
FragmentPpm = Annotated[
    float | None, Option(metavar="PPM", help=_FRAGMENT_PPM_HELP, show_default=f"{defaults.FRAGMENT_PPM:g}")
]
TrainingFragmentPpm = Annotated[float, Option(metavar="PPM", help=_FRAGMENT_PPM_HELP)]
Elements = Annotated[
    str | None,
    Option(metavar="SYMBOLS", help="Only candidates and formulas of these elements, such as CHNOPS."),
]
Adduct = Annotated[
    list[str] | None, Option(metavar="ION", help="The adduct of spectra that state none, such as '[M+H]+'.")
]
Adducts = Annotated[
    list[str] | None,
    Option(
        metavar="ION",
        help="The adduct of spectra that state none, such as '[M+H]+'. Repeat it to name the ions to try.",
    ),
]
IonMode = Annotated[
    str | None, Option(metavar="positive|negative", help="The polarity of spectra that state none.")
]
PrecursorMz = Annotated[float | None, Option(metavar="MZ", help="The precursor of spectra that state none.")]
RtTolerance = Annotated[
    float,
    Option(metavar="SECONDS", help="For raw scans: those of one precursor within this time are one feature."),
]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes.", show_default="all cores")]
Force = Annotated[bool, Option("--force", help="Replace earlier results in the folder.")]
Exports = Annotated[
    list[str] | None, Option(metavar="xlsx|sdf|mztab|all", help="Also write the results in these formats.")
]
Memory = Annotated[
    str, Option(metavar="SIZE", help="A library whose exact fit would need more is fitted on landmarks.")
]
Resume = Annotated[bool, Option("--resume", help="Continue the same command where it was stopped.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Do the work on a Dask cluster, such as tcp://node1:8786.")
]
