"""Build mkl_sop/bundled/classes.npz from NPClassifier's training set. README.md describes the inputs."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mkl_sop.chem.structures import Structure, skeleton
from mkl_sop.databases.candidates import Candidate, to_candidates
from mkl_sop.io.class_tables import Leaf, read_classes
from mkl_sop.io.structure_tables import StructureRow
from mkl_sop.io.structures import read_structures
from mkl_sop.libraries.exclusion import skeletons_to_exclude
from mkl_sop.predictors.classes import BUNDLED_CLASSES, MORGAN, ClassModel
from mkl_sop.support.hashing import stable_hash
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import batches
from mkl_sop.training.classes import NO_LEAF, train_classes

GENERAL_SOURCES = {"PubChem_chemicals", "Wikipedia"}
NATURAL_SOURCES = {"NPClassifier", "LIPIDMAPS", "ModelSEED"}
# So few that the first model cannot learn its wrong labels by heart.
SCREENING_EPOCHS = 2
Labelled = list[tuple[Structure, Leaf]]


def repaired(name: str) -> str:
    """The Greek letters of the carotenoids' classes were once read as Korean text, which lost the π."""
    return name.encode("cp949").decode().replace("?", "π")


def labelled_rows(classes: Path, structures: Path, monitor: Monitor) -> list[tuple[StructureRow, Leaf]]:
    """The natural products, and as synthetic the compounds that only general collections list."""
    rows = [(row, (*leaf[:2], repaired(leaf[2]))) for row, leaf in read_classes(classes, monitor)]
    for row in read_structures(structures, monitor, with_fields=True):
        sources = set(row.fields["source"].split(";"))
        if sources & GENERAL_SOURCES and not sources & NATURAL_SOURCES:
            rows.append((replace(row, fields={}), NO_LEAF))
    return rows


def standardised(rows: Sequence[tuple[StructureRow, Leaf]], excluded: set[str]) -> Labelled:
    """Each structure once, with its first label."""
    labelled: dict[str, tuple[Structure, Leaf]] = {}
    for outcome, (_, leaf) in zip(to_candidates((row for row, _ in rows), MORGAN, None), rows, strict=True):
        if isinstance(outcome, Candidate) and skeleton(outcome.structure) not in excluded:
            labelled.setdefault(outcome.structure.tautomer_key, (outcome.structure, leaf))
    return list(labelled.values())


def trained(labelled: Labelled, monitor: Monitor) -> ClassModel:
    """General collections hold natural products too. Those that a first model recognises are left out."""
    structures, leaves = zip(*labelled, strict=True)
    first = train_classes(structures, leaves, monitor, SCREENING_EPOCHS)
    synthetic = np.concatenate(
        [first.of_structures(some, MORGAN)[:, 0] for some in batches(structures, 5000)]
    )
    kept = [
        pair for pair, share in zip(labelled, synthetic, strict=True) if pair[1] != NO_LEAF or share > 0.5
    ]
    structures, leaves = zip(*kept, strict=True)
    print(f"{len(leaves) - leaves.count(NO_LEAF):,} natural products, {leaves.count(NO_LEAF):,} synthetic")
    return train_classes(structures, leaves, monitor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classes", type=Path)
    parser.add_argument("structures", type=Path)
    parser.add_argument("exclude", type=Path, nargs="*", help="the solutions of benchmarks")
    arguments, monitor = parser.parse_args(), Monitor()
    excluded = set().union(*(skeletons_to_exclude(path, monitor) for path in arguments.exclude))
    labelled = standardised(labelled_rows(arguments.classes, arguments.structures, monitor), excluded)
    hashes = np.array(sorted(map(stable_hash, excluded)), np.uint64)
    replace(trained(labelled, monitor), excluded=hashes).write(BUNDLED_CLASSES)


if __name__ == "__main__":
    main()
