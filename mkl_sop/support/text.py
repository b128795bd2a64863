"""Users' text as it stands in a table."""

import re
import unicodedata
from collections.abc import Sequence

_BREAKS = re.compile(r"[\x00-\x1f\x85\u2028\u2029]+")


def one_line(text: str) -> str:
    if text.isprintable():
        return text.strip()
    return _BREAKS.sub(" ", text.encode(errors="replace").decode()).strip()


def composed(text: str) -> str:
    """With each accented letter as one character. macOS and some exports write the accent apart."""
    return unicodedata.normalize("NFC", text)


def plain_label(label: str) -> str:
    """A name as it is compared: without regard to spacing, case, or the code points that spell a letter."""
    return unicodedata.normalize("NFKC", " ".join(label.split())).casefold()


def some_of(names: Sequence[str], most: int = 6) -> str:
    """Such as "a, b and 12 more"."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
