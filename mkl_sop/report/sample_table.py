"""compound_areas.csv: a row for each sample and a column for each compound, for MetaboAnalyst and R."""

import csv
import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mkl_sop.results.columns import SAMPLE_TABLE_HEADER
from mkl_sop.results.tables import ResultTables, group_of, records
from mkl_sop.results.tsv import inert
from mkl_sop.support.arrays import Floats
from mkl_sop.support.files import writing

_LONGEST_NAME = 40


class SampleTable:
    """Writes compound_areas.csv. It holds all areas in memory, as each row needs every compound."""

    def __init__(self, path: Path) -> None:
        self._path, self._labels = path, dict[str, None]()
        self._areas: list[Floats] = []

    def add(self, part: ResultTables, new_compounds: pd.DataFrame) -> None:
        """Keep the new compounds' areas, each under a unique label. One without any area is left out.

        The label of a compound that the blanks explain starts with blank_, as the table has no other place
        for a flag.
        """
        areas = new_compounds[[sample["name"] for sample in part._run["samples"]]].to_numpy(float)
        is_measured = ~np.isnan(areas).all(axis=1)
        self._areas.append(areas[is_measured])
        for compound in records(new_compounds[is_measured]):
            name = _plain(compound["name"] or compound["formula"])[:_LONGEST_NAME].rstrip("_") or "unknown"
            label = (
                f"{'blank_' * (compound.get('in_blanks') == 'yes')}{name}_{_plain(compound['compound_id'])}"
            )
            label = label if label[0].isalpha() else f"X{label}"
            while label in self._labels:
                label += "_"
            self._labels[label] = None

    def finish(self, run: dict[str, Any], suspects: pd.DataFrame, notices: list[str]) -> None:
        """Write a row for each sample: its name, its group and the areas, with NA for a missing one."""
        with (
            writing(self._path),
            self._path.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([*SAMPLE_TABLE_HEADER, *self._labels])
            for sample, areas in zip(run["samples"], np.vstack(self._areas).T, strict=True):
                cells = ("NA" if np.isnan(area) else area for area in areas.tolist())
                writer.writerow([inert(sample["name"]), inert(group_of(sample) or "sample"), *cells])


def _plain(text: str) -> str:
    """Return the text in ASCII letters, digits and underscores, with small Greek letters spelled out.

    MetaboAnalyst refuses letters beyond ASCII in a compound's name, and R would change the punctuation.
    """
    spelled = re.sub("[α-ω]", lambda letter: unicodedata.name(letter[0]).split()[-1].lower(), text)
    return re.sub(
        "[^A-Za-z0-9]+", "_", unicodedata.normalize("NFKD", spelled).encode("ascii", "ignore").decode()
    ).strip("_")
