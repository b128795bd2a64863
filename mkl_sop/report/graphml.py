"""network.graphml: the compounds and their families' links, for Cytoscape."""

import re
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from mkl_sop.results.tables import ResultTables, records
from mkl_sop.support.files import writing

# XML has no way to write these.
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]+")


class NetworkFile:
    """A node for each compound with a spectrum. Its attributes are its columns of compounds.tsv."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._graph: nx.Graph[str] = nx.Graph(id="mkl-sop")

    def add(self, part: ResultTables, new_compounds: pd.DataFrame) -> None:
        """As for an export."""
        compounds = {row["compound_id"]: row for row in records(part.compounds)}
        for feature in records(part.features[part.features["n_spectra"] > 0]):
            if compound := compounds.get(feature["feature_id"]):
                label = (
                    compound["name"] or compound["relative"] or compound["formula"] or compound["compound_id"]
                )
                described = compound | {"label": label, "precursor_mz": feature["precursor_mz"]}
                self._graph.add_node(_text(feature["feature_id"]), **_attributes(described))
        for link in records(part.family_links):
            heavier, lighter = _text(link.pop("feature_id")), _text(link.pop("relative_id"))
            # Each link has a row for both ends. The heavier one's has the shift that is not negative.
            if link["mass_shift"] >= 0:
                self._graph.add_edge(heavier, lighter, **_attributes(link))

    def finish(self, run: dict[str, Any], suspects: pd.DataFrame, notices: list[str]) -> None:
        with writing(self._path):
            nx.write_graphml(self._graph, self._path, named_key_ids=True)


def _text(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)


def _attributes(row: dict[str, Any]) -> dict[str, Any]:
    """Without what is missing. Cytoscape takes a column called `name` for its own, so that has a prefix."""
    return {
        {"name": "compound_name"}.get(name, name): _text(value) if isinstance(value, str) else value
        for name, value in row.items()
        if value not in (None, "")
    }
