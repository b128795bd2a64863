"""network.graphml: the compounds and their families' links, for Cytoscape.

It is written as the results come, since a graph of all compounds with their areas would fill the memory.
"""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import pandas as pd

from mkl_sop.results.tables import ResultTables, records
from mkl_sop.support.files import writing

_HEAD = '<?xml version="1.0" encoding="utf-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
_TYPE_BY_KIND = {"f": "double", "i": "long"}
# XML has no way to write these.
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]+")


class NetworkFile:
    """Writes a node for each compound with a spectrum, with its columns of compounds.tsv as attributes."""

    def __init__(self, path: Path) -> None:
        # Cytoscape needs all nodes before the edges.
        self._path, self._edges = path, path.with_name(".edges")

    def add(self, part: ResultTables, new_compounds: pd.DataFrame) -> None:
        """Append a node for each compound whose main feature is in this part, and set its edges aside."""
        nodes = _nodes(part)
        # Each link has a row for both ends. Keep the heavier end's or, between isomers, that of the first id.
        links = part.family_links.query("mass_shift > 0 or (mass_shift == 0 and feature_id < relative_id)")
        ends, edges = links[["feature_id", "relative_id"]], links.drop(columns=["feature_id", "relative_id"])
        if not self._path.exists():
            keys = [*_keys("node", nodes), *_keys("edge", edges)]
            _append(self._path, [_HEAD, *keys, '<graph id="mkl-sop" edgedefault="undirected">\n'])
        _append(self._path, (_element("node", {"id": row["compound_id"]}, row) for row in records(nodes)))
        pairs = zip(records(ends.set_axis(["source", "target"], axis=1)), records(edges), strict=True)
        _append(self._edges, (_element("edge", *pair) for pair in pairs))

    def finish(self, run: dict[str, Any], suspects: pd.DataFrame, notices: list[str]) -> None:
        """Append the edges after the last node, and close the graph."""
        with writing(self._path), self._path.open("ab") as file, self._edges.open("rb") as edges:
            shutil.copyfileobj(edges, file)
            file.write(b"</graph>\n</graphml>\n")
        self._edges.unlink()


def _nodes(part: ResultTables) -> pd.DataFrame:
    main = part.features[part.features["n_spectra"] > 0].set_index("feature_id")["precursor_mz"]
    nodes = part.compounds.set_index("compound_id", drop=False)
    nodes = nodes.loc[[name for name in main.index if name in nodes.index]]
    label = nodes["compound_id"]
    for name in ("formula", "relative", "name"):
        label = nodes[name].where(nodes[name] != "", label)
    # Cytoscape takes a column called `name` for its own.
    return nodes.assign(label=label, precursor_mz=main).rename(columns={"name": "compound_name"})


def _keys(tag: str, table: pd.DataFrame) -> Iterator[str]:
    for place, (name, dtype) in enumerate(table.dtypes.items()):
        named, kind = quoteattr(_text(name)), _TYPE_BY_KIND.get(dtype.kind, "string")
        yield f'<key id="{tag[0]}{place}" for="{tag}" attr.name={named} attr.type="{kind}"/>\n'


def _element(tag: str, ids: Mapping[str, Any], row: Mapping[str, Any]) -> str:
    """Return the XML of one node or edge, without the values that are missing."""
    attributes = "".join(f" {name}={quoteattr(_text(value))}" for name, value in ids.items())
    values = "".join(
        f'<data key="{tag[0]}{place}">{escape(_text(value))}</data>'
        for place, value in enumerate(row.values())
        if value not in (None, "")
    )
    return f"<{tag}{attributes}>{values}</{tag}>\n"


def _text(value: object) -> str:
    return _NOT_IN_XML.sub(" ", str(value))


def _append(path: Path, lines: Iterable[str]) -> None:
    with writing(path), path.open("a", encoding="utf-8", newline="") as file:
        file.writelines(lines)
