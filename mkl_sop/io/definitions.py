"""Fingerprint definitions. fingerprints/README.md describes the format."""

from pathlib import Path

from mkl_sop.chem.fingerprints import KINDS, MOST_PARTS, FingerprintDefinition, Part, smarts_query
from mkl_sop.io.toml_files import small_text, toml_tables
from mkl_sop.support.errors import InputError, ParseError

_KINDS_BY_NAME = [kind for kind in KINDS if kind != "smarts"]


def read_definition(path: Path | None, folder: Path = Path()) -> FingerprintDefinition:
    """Return the fingerprint definition in a TOML file, or the default definition if `path` is `None`.

    `path` is relative to `folder`. It may also be the name of one kind of fingerprint, which then gets its
    default settings.
    """
    if path is None:
        return FingerprintDefinition()
    if not (folder / path).is_file():
        if str(path).lower() in _KINDS_BY_NAME:
            return FingerprintDefinition.from_description({"kind": str(path).lower()})
        raise InputError(folder / path, f"is neither a file nor one of {', '.join(_KINDS_BY_NAME)}")
    path, parts = folder / path, []
    for line, table in toml_tables(path, "part"):
        if table.get("kind") == "smarts" and "patterns" not in table and "file" in table:
            table["patterns"] = _read_patterns(path.parent / str(table.pop("file")))
        try:
            parts.append(Part.from_description(table))
        except ParseError as error:
            raise InputError(path, str(error), line) from error
    if len(parts) > MOST_PARTS:
        raise InputError(path, f"has {len(parts)} parts, but a mixture may have {MOST_PARTS}")
    return FingerprintDefinition(tuple(parts))


def _read_patterns(path: Path) -> list[str]:
    """Return the SMARTS patterns of a file that has one on each line.

    What follows a space is the pattern's name, and a line that starts with # is a comment.
    """
    patterns = []
    for number, line in enumerate(small_text(path).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            patterns.append(line.split()[0])
            try:
                smarts_query(patterns[-1])
            except ParseError as error:
                raise InputError(path, str(error), number) from error
    return patterns
