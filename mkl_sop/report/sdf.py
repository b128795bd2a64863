"""The hits as an SD file: a 2D structure for each row of identifications.tsv, with its columns as fields."""

import re
from pathlib import Path

from rdkit import Chem, rdBase

from mkl_sop.results.tables import ResultTables, records
from mkl_sop.support.files import atomic_path
from mkl_sop.support.text import one_line

_TITLE_CHARACTERS = 80
_MARKUP_START = re.compile(r"^(?=\$|>|M  )")


def write_sdf(results: ResultTables, path: Path) -> None:
    features = results.features[["feature_id", "precursor_mz", "retention_time"]]
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8", newline="\n") as file,
        rdBase.BlockLogs(),
    ):
        for hit in records(results.identifications.merge(features, on="feature_id", how="left")):
            mol = Chem.MolFromSmiles(hit["smiles"]) or Chem.Mol()
            # The geometry of a drawn double bond would claim a stereoisomer, which spectra do not show.
            Chem.FindPotentialStereoBonds(mol)
            mol.SetProp("_Name", _text(hit["name"] or hit["inchikey"])[:_TITLE_CHARACTERS])
            file.write(Chem.MolToMolBlock(mol))
            file.writelines(f">  <{name}>\n{_text(cell)}\n\n" for name, cell in hit.items() if _text(cell))
            file.write("$$$$\n")


def _text(cell: object) -> str:
    """One line, which no reader can take for the end of a record or the start of a field."""
    return "" if cell is None else _MARKUP_START.sub("'", one_line(str(cell)))
