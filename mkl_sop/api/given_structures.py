"""Structures that a caller holds in a DataFrame or a list, as a table that the readers take."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.chem.structures import is_structure
from mkl_sop.io.catalogue import DATA_SETS, PUBCHEM
from mkl_sop.support.cache import cache_path
from mkl_sop.support.files import write_text


def holds_structures(given: Any) -> bool:
    """Return whether the argument is a DataFrame, or a list of SMILES or InChI and not of paths."""
    if isinstance(given, pd.DataFrame):
        return True
    if not isinstance(given, list | tuple) or not all(isinstance(item, str) for item in given):
        return False
    return any(map(is_structure, given)) and not any(map(_names_a_file, given))


def _names_a_file(text: str) -> bool:
    # Path.exists raises an error for a SMILES that is too long for a file's name.
    return text.lower() in ("starter", PUBCHEM, *DATA_SETS) or os.path.exists(text)  # noqa: PTH110


def as_table(given: Any) -> Path:
    """Write the structures as CSV to the cache, where workers and a resumed run find them.

    Return the path.
    """
    frame = given if isinstance(given, pd.DataFrame) else pd.DataFrame({"smiles": given})
    has_labels_in_index = any(name is not None for name in frame.index.names)
    text = frame.to_csv(index=has_labels_in_index, lineterminator="\n")
    write_text(path := cache_path("tables", text) / "the given table", text)
    return path
