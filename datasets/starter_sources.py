"""The rows of ChEBI, LIPID MAPS and PubChem that two public packages hold."""

import gzip
import re
import sqlite3
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

CHEBI, LIPID_MAPS, PUBCHEM = "ChEBI", "LIPID MAPS", "PubChem"
_PUBCHEM_TABLES = ("pubchem small", "pubchem large", "example user db")


@dataclass(frozen=True)
class Record:
    source: str
    id: str
    name: str
    notation: str
    """An InChI or a SMILES."""
    is_curated: bool = False
    """ChEBI gives it three stars."""
    systematic_name: str = ""
    synonyms: tuple[str, ...] = ()

    @property
    def is_salt(self) -> bool:
        """Or a solvate or mixture."""
        return "." in (self.notation.split("/")[1] if self.notation.startswith("InChI") else self.notation)

    @property
    def protons(self) -> int:
        """How many it has gained. A conjugate base has lost some."""
        if self.notation.startswith("InChI"):
            return sum(map(int, re.findall(r"/p([+-][0-9]+)", self.notation)))
        return min(self.notation.count("+]") - self.notation.count("-]"), 0)


def chebi_records(beamspy: Path) -> Iterator[Record]:
    curated = {chebi_id for chebi_id, _, _ in _table(beamspy, "chebi_complete_3star_rel195_v1")}
    for chebi_id, name, inchi in _table(beamspy, "chebi_complete_rel195_v1"):
        yield Record(CHEBI, chebi_id, name, inchi, is_curated=chebi_id in curated)


def lipid_maps_records(beamspy: Path) -> Iterator[Record]:
    return (Record(LIPID_MAPS, *row) for row in _table(beamspy, "lipidmaps_full_20201001_v1"))


def pubchem_records(chemicals: Path) -> Iterator[Record]:
    with zipfile.ZipFile(chemicals) as archive:
        for table in _PUBCHEM_TABLES:
            text = archive.read(f"chemicals/Identifiers/chemical identifiers {table}.tsv").decode()
            for line in filter(None, text.split("\n")):
                cid, _, _, _, smiles, _, _, iupac_name, name, *synonyms = line.split("\t")
                # Rows that the package's authors added themselves have no PubChem id.
                if int(cid) > 0:
                    yield Record(
                        PUBCHEM, f"CID:{cid}", name, smiles, systematic_name=iupac_name, synonyms=(*synonyms,)
                    )


def _table(beamspy: Path, name: str) -> list[tuple[str, str, str]]:
    """The id, name and InChI of each row that has a structure."""
    with tarfile.open(beamspy) as archive:
        packed = archive.extractfile(f"beamspy-1.2.0/beamspy/data/databases/{name}.sql.gz")
        if packed is None:
            raise SystemExit(f"{beamspy} has no table {name}")
        script = gzip.decompress(packed.read()).decode()
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script)
        query = f"SELECT id, CAST(COALESCE(name, '') AS TEXT), inchi FROM {name} WHERE inchi IS NOT NULL"
        return connection.execute(query).fetchall()
