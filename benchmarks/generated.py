"""Inputs for the benchmarks of speed and growth. None of them says anything about accuracy."""

import csv
import gzip
import random
import re
from collections.abc import Iterator
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

import mkl_sop
from mkl_sop.chem.cleavage import cleave
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import ATOM_MASS, ATOMIC_NUMBER, ELECTRON_MASS
from mkl_sop.databases.store import Database

_GROUPS = ("F", "Cl", "Br", "O", "N", "S", "CO", "CN", "CS", "N#C", "O=C", "OC", "NC", "FC", "C=C", "C#C")
_TELLS_THE_ANSWER = re.compile(r"^(?:SMILES|INCHI\w*|FORMULA|NAME|TITLE)=.*\n", re.M)
_MASS_OF = {number: ATOM_MASS[symbol] for symbol, number in ATOMIC_NUMBER.items()}
_PEAKS = 25


def write_queries(library: Path, count: int, path: Path) -> None:
    """Spectra of a gzipped MGF in random order, without structure or formula. Past its end they repeat."""
    blocks = re.findall(r"BEGIN IONS\n(.*?END IONS\n)", gzip.decompress(library.read_bytes()).decode(), re.S)
    random.Random(0).shuffle(blocks)
    with path.open("w") as file:
        for number, block in enumerate(islice(cycle(blocks), count)):
            file.write(f"BEGIN IONS\nFEATURE_ID={number}\n{_TELLS_THE_ANSWER.sub('', block)}")


def write_study(folder: Path, count: int, spectra: Path, quant: Path) -> None:
    """Copies of an MZmine 2 study, each shifted in m/z and in time, in one run of 20 minutes.

    Every fifth copy keeps its spectra.
    """
    with (folder / "quant.csv").open(newline="") as lines:
        header, *rows = csv.reader(lines)
    areas = [place for place, name in enumerate(header) if name.endswith("Peak area")]
    peaks_of = {
        own.feature_id: (own.mz, own.intensity) for own in mkl_sop.read_spectra(folder / "spectra.mgf.gz")
    }
    rng = np.random.default_rng(0)
    with spectra.open("w") as mgf, quant.open("w", newline="") as table:
        writer = csv.writer(table)
        writer.writerow([*header[:3], *(header[place] for place in areas)])
        for number in range(count):
            copy, row = number // len(rows), rows[number % len(rows)]
            if number % len(rows) == 0:
                shift, delay, order = copy and rng.uniform(0, 100), rng.uniform(0, 20), rng.permutation(areas)
            mz, minutes = float(row[1]) + shift, (float(row[2]) + delay) % 20
            writer.writerow([number, mz, minutes, *(row[place] for place in order)])
            if copy % 5 == 0 and row[0] in peaks_of:
                mgf.write(f"BEGIN IONS\nFEATURE_ID={number}\nPEPMASS={mz}\n")
                mgf.write(f"RTINSECONDS={60 * minutes}\nIONMODE=positive\n")
                mgf.writelines(
                    f"{at + shift:.5f} {height}\n" for at, height in zip(*peaks_of[row[0]], strict=True)
                )
                mgf.write("END IONS\n")


def write_structures(table: Path, count: int, path: Path) -> None:
    """The table's structures that start with a methyl group, with each of several groups put on that."""
    with gzip.open(table, "rt", newline="") as lines:
        every = (row["smiles"] for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
        parents = [smiles for smiles in every if re.match(r"C[CNOc\[]", smiles)]
    random.Random(0).shuffle(parents)
    groups = [group + chain for chain in ("", "CC") for group in _GROUPS]
    with path.open("w") as file:
        file.write("id\tsmiles\n")
        for number, (parent, group) in enumerate(islice(product(parents, groups), count)):
            file.write(f"G{number}\t{group}{parent}\n")


def write_library(database: Path, structures: int, spectra_each: int, path: Path) -> None:
    """[M+H]+ spectra of a database's structures, whose peaks are pieces drawn at random."""
    with path.open("w") as file:
        for number, (smiles, precursor, pieces) in enumerate(islice(_broken(database), structures)):
            rng = np.random.default_rng(number)
            for _ in range(spectra_each):
                file.write(f"BEGIN IONS\nPEPMASS={precursor:.5f}\nADDUCT=[M+H]+\nSMILES={smiles}\n")
                drawn = np.unique(rng.choice(pieces, _PEAKS))
                for mz in drawn * rng.normal(1, 2e-6, len(drawn)):
                    file.write(f"{mz:.5f} {rng.lognormal(5, 1.5):.1f}\n")
                file.write("END IONS\n")


def _broken(path: Path) -> Iterator[tuple[str, float, np.ndarray]]:
    database = Database(path, FingerprintDefinition())
    for row in np.random.default_rng(0).permutation(len(database)).tolist():
        structure = database.take([row])[0].structure
        if structure.charge or not 120 < structure.formula.mass < 900 or not structure.formula["C"]:
            continue
        cleavage = cleave(structure.smiles)
        masses = [_MASS_OF[number] + hydrogens * _MASS_OF[1] for number, hydrogens, _ in cleavage.atoms]
        # Pieces of at most two cuts. The second takes a hydrogen along, which keeps the electrons paired.
        sides = cleavage.structures[cleavage.structures[:, 2] < 0, :2]
        lost = np.append(cleavage.lost_atoms @ masses, 0)[sides].sum(axis=1)
        pieces = (structure.formula.mass - lost - (sides[:, 1] >= 0) * _MASS_OF[1] - ELECTRON_MASS).round(6)
        if len(pieces := pieces[pieces > 40]) >= 5:
            yield structure.smiles, protonated(1).mz(structure.formula.mass), pieces
