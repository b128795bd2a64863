"""Settings files in TOML."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkl_sop.io.sources import Source
from mkl_sop.support.errors import InputError, quoted
from mkl_sop.support.files import check_readable

_MOST_CHARACTERS = 2**20


def small_text(path: Path) -> str:
    """Return the whole text of a settings file. Raise `InputError` if it is too long to be one."""
    check_readable(path)
    with Source(path).text() as stream:
        text = stream.read(_MOST_CHARACTERS + 1)
    if len(text) > _MOST_CHARACTERS:
        raise InputError(path, "is too long for a file of settings")
    return text.lstrip("\ufeff")


def toml_tables(path: Path, name: str) -> Iterator[tuple[int | None, dict[str, Any]]]:
    """Return the line and content of each [[name]] table. The file must hold nothing else."""
    text = small_text(path)
    try:
        content = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(path, f"is not valid TOML: {error}") from error
    tables = content.pop(name, None)
    if not tables or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(path, f"needs at least one [[{name}]] table")
    if content:
        raise InputError(path, f"has {quoted(min(content))} outside the [[{name}]] tables")
    lines = (n for n, line in enumerate(text.splitlines(), 1) if re.match(rf"\s*\[\[\s*{name}\s*]]", line))
    return ((next(lines, None), table) for table in tables)
