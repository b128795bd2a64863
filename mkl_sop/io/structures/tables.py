"""Structures in tables and SMILES lists.

A table needs one column of SMILES or InChI, and ids and names are optional. The known headers cover MetFrag,
PubChemLite, COCONUT, LOTUS, ChEBI, HMDB and CompTox. Without a header, the first two columns besides the
structure are taken as id and name.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mkl_sop.chem.structures import is_structure
from mkl_sop.io.sources import Source
from mkl_sop.io.tables.rows import (
    InputTable,
    Row,
    find_table,
    first_rows,
    layouts,
    report_other_sheets,
    table_from,
)
from mkl_sop.io.values import is_blank, plain_key
from mkl_sop.support.errors import place
from mkl_sop.support.monitor import Monitor

# In order of preference. CompTox's other SMILES column holds the salt, not the compound that is measured.
STRUCTURE_KEYS = (
    *("smiles", "msreadysmiles", "smilesindividualcomponent", "canonicalsmiles", "isomericsmiles"),
    *("structuresmiles", "structuresmiles2d", "connectivitysmiles", "moldbsmiles", "qsarreadysmiles"),
    *("inchi", "standardinchi", "stdinchi", "structureinchi", "inchistring", "inchistringdtxcid"),
    "moldbinchi",
)
FEATURE_ID_KEYS = ("featureid", "spectrumid", "rowid")
ID_KEYS = (
    *("identifier", "coconutid", "id", "databaseid", "compoundid", "chebiid", "hmdbid", "lotusid", "lmid"),
    *("accession", "mappeddtxsid", "dtxsid", "dsstoxsubstanceid", "structurewikidata"),
    *("cid", "pubchemcid", "compoundcid", "pubchemcompoundcid", "chemblid", "drugbankid", "npaid", "dtxcid"),
    *(*FEATURE_ID_KEYS, "cas", "casrn"),
)
NAME_KEYS = (
    *("name", "compoundname", "preferredname", "preferrednamedtxsid", "chebiname", "genericname"),
    *("commonname", "structurenametraditional", "traditionalname", "cmpdname", "title", "compound"),
    *("metabolite", "metabolitename", "moleculename", "iupacname", "pubchemiupacname", "structurenameiupac"),
)
_STRUCTURE_LIKE_KEY = re.compile(r".*(smiles|inchi(?!key|aux)).*")


@dataclass(frozen=True)
class StructureRow:
    """A structure as its file has it. `notations` are tried in turn: a SMILES, then an InChI."""

    source: str
    line: int | None
    id: str
    name: str
    notations: tuple[str, ...]
    problem: str | None = None
    feature_id: str = ""
    """In a table of annotations, the id of the feature that the row annotates."""
    fields: dict[str, str] = field(default_factory=dict)
    """All its cells by their headers, if the reader was asked for them."""
    count: float = 0.0
    other_ids: tuple[str, ...] = ()
    """Further ids of the same compound. Only a row of a built database has any."""
    origins: tuple[str, ...] = ()


def structure_columns(table: InputTable) -> list[int]:
    """Return the indices of the columns of SMILES or InChI, in order of preference."""
    keys = [plain_key(name) for name in table.header]
    return table.columns(STRUCTURE_KEYS) or table.columns(filter(_STRUCTURE_LIKE_KEY.fullmatch, keys))


def names_a_structure_column(keys: Sequence[str]) -> bool:
    """Return whether any of the plain keys is a known header for SMILES or InChI."""
    return any(key in STRUCTURE_KEYS for key in keys)


def opens_with_header(head: str) -> bool:
    """Return whether the text's first line is a header of several columns, with one of structures."""
    cells = re.split(r"[\t,;|]", head.lstrip().partition("\n")[0])
    return len(cells) > 1 and names_a_structure_column([plain_key(cell) for cell in cells])


def find_structure_table(source: Source) -> InputTable | None:
    """Return the table of structures, found by its header or else by its content, or `None`."""
    return find_table(source, names_a_structure_column) or _table_by_content(source)


def read_structure_table(
    source: Source, table: InputTable, monitor: Monitor, with_fields: bool = False
) -> Iterator[StructureRow]:
    """Yield a `StructureRow` for each row but comments. `with_fields` keeps all its cells too."""
    report_other_sheets(source, table, monitor)
    headers = table.distinct_header
    structures = structure_columns(table)
    labels = [table.columns(keys) for keys in (ID_KEYS, NAME_KEYS, FEATURE_ID_KEYS)]
    for row in table.rows:
        if row.cells[0].startswith("# "):
            continue
        if len(row.cells) < len(table.header) and len(row.cells) - 1 in structures:
            text = (
                f"{len(row.cells)} fields for {len(table.header)} columns; check that the structure is whole"
            )
            monitor.notice(f"{place(str(source), row.line)}: {text}.", kind="short rows")
        notations = tuple(filled_cells(row, structures))
        row_id, name, feature_id = (next(filled_cells(row, columns), "") for columns in labels)
        fields = {name: row.cell(column) for column, name in enumerate(headers)} if with_fields else {}
        yield StructureRow(str(source), row.line, row_id, name, notations, row.problem, feature_id, fields)


def filled_cells(row: Row, columns: Sequence[int]) -> Iterator[str]:
    """Return the row's cells in these columns, leaving out the blank ones."""
    return (cell for cell in map(row.cell, columns) if not is_blank(cell))


def _table_by_content(source: Source) -> InputTable | None:
    """Return a table that has no known header, taking the column that parses as molecules as its SMILES."""
    best: tuple[tuple[int, int], str, list[Row], int] | None = None
    for layout in layouts(source):
        sample = first_rows(source, layout)
        for column in range(min(max((len(row.cells) for row in sample), default=0), 100)):
            readable = [row.cell(column) for row in sample if is_structure(row.cell(column))]
            # Length tells real structures from ids and flags such as "C1" or "N".
            merit = (len(readable), sum(map(len, readable)))
            if 2 * len(readable) >= len(sample) and readable and (best is None or merit > best[0]):
                best = merit, layout, sample, column
    if best is None:
        return None
    _, layout, sample, column = best
    first = next(index for index, row in enumerate(sample) if is_structure(row.cell(column)))
    width = max(len(row.cells) for row in sample[first:])
    above = sample[first - 1] if first else None
    if above and any(_is_known_key(plain_key(cell)) for cell in above.cells):
        header, start = above.cells + [""] * (width - len(above.cells)), above.line + 1
    else:
        # Unreadable rows at the top may be a title or damaged structures, so they are reported as rows.
        header, start = _assumed_header(2 if layout == " " and column == 0 else width, column), 1
    header[column] = "smiles"
    return table_from(source, layout, header, start)


def _is_known_key(key: str) -> bool:
    return key in (*ID_KEYS, *NAME_KEYS, "structure", "molecule") or (
        _STRUCTURE_LIKE_KEY.fullmatch(key) is not None and not key.startswith("inchi1")
    )


def _assumed_header(width: int, structure_column: int) -> list[str]:
    others = ["id", "name", *[""] * width]
    return [*others[:structure_column], "smiles", *others[structure_column:]][:width]
