"""Users' text as it stands in a table."""

import re
import unicodedata
from collections.abc import Sequence

_BREAKS = re.compile(r"[\x00-\x1f\x85\u2028\u2029]+")


def one_line(text: str) -> str:
    """Return the text stripped, with a space for each run of line breaks, tabs and other control codes."""
    if text.isprintable():
        return text.strip()
    return _BREAKS.sub(" ", text.encode(errors="replace").decode()).strip()


def composed(text: str) -> str:
    """Return the text with each accented letter as one character. macOS and some exports write two."""
    return unicodedata.normalize("NFC", text)


def plain_label(label: str) -> str:
    """Return a name in a form for comparing, which ignores spacing, case and Unicode spelling."""
    return unicodedata.normalize("NFKC", " ".join(label.split())).casefold()


def some_of(names: Sequence[str], most: int = 6) -> str:
    """Return the first `most` names and a count of the rest, such as "a, b and 12 more"."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, noun: str) -> str:
    """Return the count with its noun in the singular or plural, such as "1 sample" or "1,200 samples"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
