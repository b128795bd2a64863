"""One rule for the numbers of a table, whatever the locale that wrote them.

Most numbers show by themselves which sign is their decimal one. 1,234 does not, so the table's others decide.
"""

import re

from mkl_sop.io.values import parse_number
from mkl_sop.support.errors import ParseError, quoted

_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_GROUPED = re.compile(
    r"[1-9][0-9]{0,2}(?P<sign>[.,' \xa0\u202f’])[0-9]{3}(?:(?P=sign)[0-9]{3})*(?P<rest>[.,][0-9]*)?"
)


class DecimalSigns:
    """Give it all of a table's numbers with `observe`, before it reads any."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def observe(self, text: str, *, is_mz: bool = False) -> None:
        """An m/z never has its digits grouped."""
        if is_mz or not _AMBIGUOUS.fullmatch(text):
            self._seen.update(sign for sign in ".," if sign in _ungrouped(text))

    def read(self, text: str, what: str) -> float:
        if not (match := _AMBIGUOUS.fullmatch(text)):
            return parse_number(_ungrouped(text), what)
        if len(self._seen) > 1:
            cause = "is ambiguous, as the table has both decimal points and decimal commas"
            raise ParseError(f"the {what} {quoted(text)} {cause}")
        is_decimal = match[1] in (self._seen or ".")
        return parse_number(text if is_decimal else text.replace(match[1], ""), what)


def is_number(text: str) -> bool:
    try:
        float(_ungrouped(text).replace(",", "."))
    except ValueError:
        return False
    return True


def _ungrouped(text: str) -> str:
    """Without the signs that can only group its digits."""
    match = _GROUPED.fullmatch(text)
    if not match or _AMBIGUOUS.fullmatch(text) or (match["rest"] or "").startswith(match["sign"]):
        return text
    return text.replace(match["sign"], "")
