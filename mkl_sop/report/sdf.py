"""The hits as an SD file: a 2D structure for each row of identifications.tsv, with its columns as fields."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
from rdkit import Chem, rdBase

from mkl_sop.results.tables import ResultTables, records
from mkl_sop.support.files import writing
from mkl_sop.support.text import one_line

_TITLE_CHARACTERS = 80
_MARKUP_START = re.compile(r"^(?=\$|>|M  )")


class SdfExport:
    """Writes results.sdf, with a record for each kept candidate of each feature."""

    def __init__(self, path: Path, _: ExitStack) -> None:
        self._path = path

    def add(self, part: ResultTables, new_compounds: pd.DataFrame) -> None:
        """Append a record for each of the part's hits, with its feature's precursor m/z and time."""
        features = part.features[["feature_id", "precursor_mz", "retention_time"]]
        with (
            writing(self._path),
            self._path.open("a", encoding="utf-8", newline="\n") as file,
            rdBase.BlockLogs(),
        ):
            for hit in records(part.identifications.merge(features, on="feature_id", how="left")):
                mol = Chem.MolFromSmiles(hit["smiles"]) or Chem.Mol()
                # The geometry of a drawn double bond would claim a stereoisomer, which spectra do not show.
                Chem.FindPotentialStereoBonds(mol)
                mol.SetProp("_Name", _text(hit["name"] or hit["inchikey"])[:_TITLE_CHARACTERS])
                file.write(Chem.MolToMolBlock(mol))
                file.writelines(
                    f">  <{name}>\n{_text(cell)}\n\n" for name, cell in hit.items() if _text(cell)
                )
                file.write("$$$$\n")

    def finish(self, run: dict[str, Any], suspects: pd.DataFrame, notices: list[str]) -> None:
        """Do nothing, as an SD file has nothing after its last record."""


def _text(cell: object) -> str:
    """Return the cell as one line that no reader can take for the end of a record or the start of a field."""
    return "" if cell is None else _MARKUP_START.sub("'", one_line(str(cell)))
