"""Keys, numbers and blanks, as different programs and locales write them."""

import math
import re
from functools import lru_cache

from mkl_sop.support.errors import ParseError, quoted

_BLANKS = frozenset({"", "n/a", "na", "nan", "null", "none", "-", "?", "unknown", "[unknown]", "#n/a"})
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+\.[0-9]*|(?:,[0-9]{3}){2,})")
_CONTINENTAL_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+,[0-9]+")


@lru_cache(maxsize=4096)
def plain_key(key: str) -> str:
    """Return the key in lower case, with only ASCII letters and digits left.

    Field names and column headers are compared as such "plain keys", so that `Precursor_m/z` and
    `PRECURSORMZ` are one key.
    """
    return re.sub(r"[^a-z0-9]", "", key.lower())


def first_word(text: str) -> tuple[str, str]:
    """Return the first word of the text, and the rest. Either may be empty."""
    parts = [*text.split(None, 1), "", ""]
    return parts[0], parts[1]


def is_blank(value: str) -> bool:
    """Return whether the text is empty or a placeholder for a missing value, such as "N/A" or "-"."""
    return value.strip().lower() in _BLANKS


def parse_number(text: str, what: str) -> float:
    """Return the finite, non-negative number in the text, which may have a decimal point or comma.

    Anything else raises a `ParseError`, in which `what` names the quantity.
    """
    plain = text.strip().replace("−", "-")
    if "," in plain:
        if _THOUSANDS.fullmatch(plain):
            plain = plain.replace(",", "")
        elif _CONTINENTAL_THOUSANDS.fullmatch(plain):
            plain = plain.replace(".", "")
        plain = plain.replace(",", ".")
    try:
        # float() also takes underscores and the digits of other scripts.
        value = float(plain if plain.isascii() and "_" not in plain else "")
    except ValueError:
        raise ParseError(f"the {what} {quoted(text)} is not a number") from None
    return checked_number(value, what)


def checked_number(value: float, what: str) -> float:
    """Return the value, or raise a `ParseError` that names `what` if it is NaN, infinite or negative."""
    if math.isnan(value):
        raise ParseError(f"the {what} is NaN")
    if math.isinf(value):
        raise ParseError(f"the {what} is infinite")
    if value < 0:
        raise ParseError(f"the {what} is negative ({value:g})")
    return value
