"""Figures by matplotlib, in one style, without touching pyplot's state."""

import base64
import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mkl_sop.support.errors import InputError
from mkl_sop.support.files import atomic_path, check_replaceable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
GREY = "#7b8694"
_CREATOR = "mkl-sop figure"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mkl-sop",
    # A user's "$" is text.
    "text.parse_math": False,
}
# Without a date, so that equal figures are equal files.
_METADATA: dict[str, dict[str, str | None]] = {
    "svg": {"Date": None, "Creator": _CREATOR},
    "pdf": {"CreationDate": None, "Creator": _CREATOR},
    "png": {"Software": _CREATOR},
}


def figure_style() -> AbstractContextManager[None]:
    """Return a context in which matplotlib uses mkl-sop's style."""
    return matplotlib.rc_context(_STYLE)


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """Yield an empty figure of this size in inches. The style applies until the block ends."""
    with figure_style():
        yield Figure((width, height), layout="constrained")


def figure_bytes(figure: Figure, kind: str) -> bytes:
    """Return the content of the figure's file. `kind` is "svg", "pdf" or "png"."""
    stream = io.BytesIO()
    with figure_style():
        figure.savefig(stream, format=kind, dpi=150, metadata=_METADATA[kind])
    return stream.getvalue()


def data_url(figure: Figure) -> str:
    """Return the figure as an SVG data URL, to embed in a page."""
    return f"data:image/svg+xml;base64,{base64.b64encode(figure_bytes(figure, 'svg')).decode()}"


def save_figure(figure: Figure, path: Path) -> None:
    """Write the figure in the format of the path's ending. Only a figure that mkl-sop drew is replaced."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise InputError(path, "a figure's name must end in .svg, .png or .pdf")
    check_replaceable(path, lambda file: _CREATOR.encode() in file.read_bytes(), "a figure that mkl-sop drew")
    with atomic_path(path) as partial:
        partial.write_bytes(figure_bytes(figure, kind))
