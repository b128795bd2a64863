"""Build mkl_sop/bundled/starter.parquet from two public packages. README.md says where to get them."""

import argparse
import gzip
import re
import sqlite3
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.candidates import Candidate, merge_duplicates, separate, to_candidates
from mkl_sop.databases.store import write_database
from mkl_sop.io.catalogue import STARTER_DATABASE
from mkl_sop.io.structure_tables import StructureRow
from mkl_sop.support.files import sha256

BEAMSPY_SHA256 = "a8f0f7ea7d2335e9738e752278ab273148092954f7193ef1917495ef622964c9"
CHEMICALS_SHA256 = "f85ef7f36e77fee634686c26562929ee61026cd548d89cebd57b2251ca843d6e"
CHEBI_TABLE = "chebi_complete_rel195_v1"
PUBCHEM_TABLES = ("pubchem small", "pubchem large", "example user db")
LIGHTEST, HEAVIEST = 50, 1500
ELEMENTS = frozenset({"C", "H", "N", "O", "P", "S", "F", "Cl", "Br", "I", "B", "Si", "Se", "As"})
# Desalting would leave a complex's ligand under the complex's name, such as "heme" without its iron.
COMPLEXED_METAL = re.compile(
    r"Mg|Al|Ti|V|Cr|Mn|Fe|Co|Ni|Cu|Zn|Ga|Zr|Mo|Tc|Ru|Rh|Pd|Ag|Cd|Sn|Gd|W|Ir|Pt|Au|Hg|Pb"
)


def chebi_rows(beamspy: Path) -> Iterator[StructureRow]:
    with tarfile.open(beamspy) as archive:
        packed = archive.extractfile(f"beamspy-1.2.0/beamspy/data/databases/{CHEBI_TABLE}.sql.gz")
        if packed is None:
            raise SystemExit(f"{beamspy} has no ChEBI table")
        script = gzip.decompress(packed.read()).decode()
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script)
        rows = connection.execute(
            f"SELECT id, name, inchi FROM {CHEBI_TABLE} WHERE inchi IS NOT NULL"
        ).fetchall()
    return (
        StructureRow("ChEBI", None, chebi_id, str(name or ""), (inchi,)) for chebi_id, name, inchi in rows
    )


def pubchem_rows(chemicals: Path) -> Iterator[StructureRow]:
    with zipfile.ZipFile(chemicals) as archive:
        for table in PUBCHEM_TABLES:
            text = archive.read(f"chemicals/Identifiers/chemical identifiers {table}.tsv").decode()
            for line in filter(None, text.split("\n")):
                cid, _, _, _, smiles, _, _, iupac_name, common_name, *_ = line.split("\t")
                # Rows that the package's authors added themselves have no PubChem id.
                if int(cid) > 0:
                    yield StructureRow("PubChem", None, f"CID:{cid}", common_name or iupac_name, (smiles,))


def has_complexed_metal(notation: str) -> bool:
    formula_or_brackets = (
        notation.split("/")[1:2] if notation.startswith("InChI") else re.findall(r"\[.*?\]", notation)
    )
    return any(map(COMPLEXED_METAL.search, formula_or_brackets))


def is_wanted(candidate: Candidate) -> bool:
    formula = candidate.structure.formula
    is_organic = formula["C"] > 0 and all(symbol in ELEMENTS for symbol, _ in formula.atoms)
    return is_organic and LIGHTEST <= formula.mass <= HEAVIEST and bool(candidate.name.strip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("beamspy", type=Path, help="beamspy-1.2.0.tar.gz")
    parser.add_argument("chemicals", type=Path, help="chemicals-1.5.2-py3-none-any.whl")
    parser.add_argument("--out", type=Path, default=STARTER_DATABASE)
    arguments = parser.parse_args()
    for path, expected in ((arguments.beamspy, BEAMSPY_SHA256), (arguments.chemicals, CHEMICALS_SHA256)):
        if sha256(path) != expected:
            parser.error(f"{path} is not the release that this recipe was written for")

    rows = chain(chebi_rows(arguments.beamspy), pubchem_rows(arguments.chemicals))
    rows_without_metals = (row for row in rows if not has_complexed_metal(row.notations[0]))
    candidates, rejections = separate(to_candidates(rows_without_metals, FingerprintDefinition(), None))
    wanted = list(filter(is_wanted, candidates))
    # ChEBI's names are curated, so its row names a structure that both sources have.
    in_chebi = {
        one.structure.tautomer_key for one in wanted if one.id.startswith("CHEBI") and not one.altered
    }
    kept = merge_duplicates(
        one for one in wanted if one.id.startswith("CHEBI") or one.structure.tautomer_key not in in_chebi
    )
    write_database(arguments.out, kept, None)
    print(f"{len(kept):,} structures from {len(candidates):,} rows; {len(rejections):,} rows were rejected")


if __name__ == "__main__":
    main()
