"""One rule for the numbers of a table, whatever the locale that wrote them.

Most numbers show by themselves whether the point or the comma is the decimal sign. A number such as 1,234
does not, so the table's other numbers decide.
"""

import re

from mkl_sop.io.values import parse_number
from mkl_sop.support.errors import ParseError, quoted

_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_GROUPED = re.compile(
    r"[1-9][0-9]{0,2}(?P<sign>[.,' \xa0\u202f’])[0-9]{3}(?:(?P=sign)[0-9]{3})*(?P<rest>[.,][0-9]*)?"
)


class DecimalSigns:
    """The decimal signs that a table uses. Pass all its numbers to `observe` before calling `read`."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def observe(self, text: str, *, is_mz: bool = False) -> None:
        """Note the decimal sign of a number, unless it is ambiguous.

        An m/z is never ambiguous, because it is never written with a thousands separator.
        """
        if is_mz or not _AMBIGUOUS.fullmatch(text):
            self._seen.update(sign for sign in ".," if sign in _ungrouped(text))

    def read(self, text: str, what: str) -> float:
        """Return the number in the text, reading an ambiguous one with the table's decimal sign.

        That sign is the point if no number has shown one. If the table has both signs, an ambiguous number
        raises a `ParseError`, in which `what` names the quantity.
        """
        if not (match := _AMBIGUOUS.fullmatch(text)):
            return parse_number(_ungrouped(text), what)
        if len(self._seen) > 1:
            cause = "is ambiguous, as the table has both decimal points and decimal commas"
            raise ParseError(f"the {what} {quoted(text)} {cause}")
        is_decimal = match[1] in (self._seen or ".")
        return parse_number(text if is_decimal else text.replace(match[1], ""), what)


def is_number(text: str) -> bool:
    """Return whether the text is a number, with a decimal point or comma and any thousands separators."""
    try:
        float(_ungrouped(text).replace(",", "."))
    except ValueError:
        return False
    return True


def _ungrouped(text: str) -> str:
    """Return the number without its thousands separators, unless one could be a decimal sign."""
    match = _GROUPED.fullmatch(text)
    if not match or _AMBIGUOUS.fullmatch(text) or (match["rest"] or "").startswith(match["sign"]):
        return text
    return text.replace(match["sign"], "")
