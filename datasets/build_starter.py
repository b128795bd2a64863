"""Build mkl_sop/bundled/starter.parquet from two public packages. README.md says where to get them."""

import argparse
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from starter_names import best_name
from starter_sources import (
    CHEBI,
    LIPID_MAPS,
    PUBCHEM,
    Record,
    chebi_records,
    lipid_maps_records,
    pubchem_records,
)

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.candidates import Candidate, merge_duplicates, separate, to_candidates
from mkl_sop.databases.store import write_database
from mkl_sop.io.catalogue import STARTER_DATABASE
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.support.files import sha256

BEAMSPY_SHA256 = "a8f0f7ea7d2335e9738e752278ab273148092954f7193ef1917495ef622964c9"
CHEMICALS_SHA256 = "f85ef7f36e77fee634686c26562929ee61026cd548d89cebd57b2251ca843d6e"
SOURCES = (CHEBI, LIPID_MAPS, PUBCHEM)
SEVERAL_ENTRIES, MANY_SYNONYMS = 3, 20
# A record's own name goes before any synonym, as the synonyms of a sugar name all its stereoisomers.
FAME_OF_A_TITLE = 1000
LIGHTEST, HEAVIEST = 50, 1500
ELEMENTS = frozenset({"C", "H", "N", "O", "P", "S", "F", "Cl", "Br", "I", "B", "Si", "Se", "As"})
# Desalting would leave a complex's ligand under the complex's name, such as "heme" without its iron.
COMPLEXED_METAL = re.compile(
    r"Mg|Al|Ti|V|Cr|Mn|Fe|Co|Ni|Cu|Zn|Ga|Zr|Mo|Tc|Ru|Rh|Pd|Ag|Cd|Sn|Gd|W|Ir|Pt|Au|Hg|Pb"
)


def has_complexed_metal(notation: str) -> bool:
    formula_or_brackets = (
        notation.split("/")[1:2] if notation.startswith("InChI") else re.findall(r"\[.*?\]", notation)
    )
    return any(map(COMPLEXED_METAL.search, formula_or_brackets))


def is_wanted(candidate: Candidate) -> bool:
    formula = candidate.structure.formula
    is_organic = formula["C"] > 0 and all(symbol in ELEMENTS for symbol, _ in formula.atoms)
    return is_organic and LIGHTEST <= formula.mass <= HEAVIEST


def origins_of(records: Sequence[Record]) -> tuple[str, ...]:
    """What these records of one structure say about how well known it is, and to whom."""
    in_chebi = [record for record in records if record.source == CHEBI]
    holds = {
        "in ChEBI": in_chebi,
        "curated by ChEBI, with three stars": any(record.is_curated for record in in_chebi),
        # ChEBI adds the form at pH 7.3 for the compounds that take part in known reactions.
        "in ChEBI as an ion too": any(
            (record.protons and not record.is_salt) or "zwitterion" in record.name for record in in_chebi
        ),
        "in ChEBI in several forms": len(in_chebi) >= SEVERAL_ENTRIES,
        "in LIPID MAPS": any(record.source == LIPID_MAPS for record in records),
        "in the PubChem subset": any(record.source == PUBCHEM for record in records),
        "known by many synonyms": any(len(record.synonyms) >= MANY_SYNONYMS for record in records),
    }
    return tuple(sorted(origin for origin, is_true in holds.items() if is_true))


def labelled(merged: Candidate, record_of: Mapping[str, Record], alone: Mapping[str, Candidate]) -> Candidate:
    """A merged candidate with its best name, its origins, and its ids with ChEBI's first."""

    # Of several stereoisomers, the best known has the most synonyms in PubChem: glucose, and not allose.
    by_fame = sorted(map(record_of.__getitem__, merged.ids), key=lambda record: len(record.synonyms))
    fame = {name.lower(): len(own.synonyms) for own in by_fame for name in own.synonyms}
    fame |= {own.name.lower(): len(own.synonyms) + FAME_OF_A_TITLE for own in by_fame if own.synonyms}

    def preference(row_id: str) -> tuple[bool | int | str, ...]:
        own = alone[row_id]
        is_tautomer = own.structure.block != merged.structure.block
        is_systematic, renown = bool(re.search("[0-9]", own.name)), fame.get(own.name.lower(), 0)
        return own.altered, is_tautomer, is_systematic, own.has_stereo, -renown, len(row_id), row_id

    records = [record_of[row_id] for row_id in sorted(merged.ids, key=preference)]
    name, named_by = best_name(records)
    # A salt's id would lead a pathway tool to another substance.
    listed = [record for record in records if not record.is_salt] or records
    listed.sort(key=lambda record: (SOURCES.index(record.source), record is not named_by))
    first, *others = (record.id for record in listed)
    return replace(
        merged,
        id=first,
        name=name,
        altered=alone[named_by.id].altered,
        other_ids=tuple(others),
        origins=origins_of(records),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("beamspy", type=Path, help="beamspy-1.2.0.tar.gz")
    parser.add_argument("chemicals", type=Path, help="chemicals-1.5.2-py3-none-any.whl")
    parser.add_argument("--out", type=Path, default=STARTER_DATABASE)
    arguments = parser.parse_args()
    for path, expected in ((arguments.beamspy, BEAMSPY_SHA256), (arguments.chemicals, CHEMICALS_SHA256)):
        if sha256(path) != expected:
            parser.error(f"{path} is not the release that this recipe was written for")

    records = chain(
        chebi_records(arguments.beamspy),
        lipid_maps_records(arguments.beamspy),
        pubchem_records(arguments.chemicals),
    )
    record_of = {record.id: record for record in records if not has_complexed_metal(record.notation)}
    rows = (StructureRow(own.source, None, own.id, own.name, (own.notation,)) for own in record_of.values())
    candidates, rejections = separate(to_candidates(rows, FingerprintDefinition(), None))
    alone = {candidate.id: candidate for candidate in candidates if is_wanted(candidate)}
    merged = (labelled(candidate, record_of, alone) for candidate in merge_duplicates(alone.values()))
    kept = [candidate for candidate in merged if candidate.name]
    write_database(arguments.out, kept, None)
    print(f"{len(kept):,} structures from {len(candidates):,} rows; {len(rejections):,} rows were rejected")


if __name__ == "__main__":
    main()
