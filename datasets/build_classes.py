"""Build the two bundled class models from NPClassifier's training set. README.md describes the inputs."""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mkl_sop.chem.structures import Structure, skeleton
from mkl_sop.databases.candidates import Candidate, to_candidates
from mkl_sop.io.spectra.inputs import MetadataDefaults, blocks_from, centroided
from mkl_sop.io.structures.class_labels import Leaf, read_classes
from mkl_sop.io.structures.formats import read_structures
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.libraries.cleaning import clean_library
from mkl_sop.libraries.exclusion import skeletons_to_exclude
from mkl_sop.model.model import read_network
from mkl_sop.predictors.spectrum_classes import BUNDLED_SPECTRUM_CLASSES
from mkl_sop.predictors.structure_classes import BUNDLED_CLASSES, MORGAN
from mkl_sop.support import defaults
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import batches
from mkl_sop.training.spectrum_classes import measured_sources, simulated_sources, train_spectrum_classes
from mkl_sop.training.structure_classes import NO_LEAF, train_classes

GENERAL_SOURCES = {"PubChem_chemicals", "Wikipedia"}
NATURAL_SOURCES = {"NPClassifier", "LIPIDMAPS", "ModelSEED"}
# So few that the first model cannot learn its wrong labels by heart.
SCREENING_EPOCHS = 2
LIGHTEST, HEAVIEST, MOST_OF_A_CLASS, MOST_SYNTHETIC = 80, 1200, 400, 7000
Labelled = list[tuple[Structure, Leaf]]


def labelled_rows(classes: Path, structures: Path, monitor: Monitor) -> list[tuple[StructureRow, Leaf]]:
    """The natural products, and as synthetic the compounds that only general collections list."""
    rows = list(read_classes(classes, monitor))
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


def screened(labelled: Labelled, monitor: Monitor) -> Labelled:
    """General collections hold natural products too. Those that a first model recognises are left out."""
    structures, leaves = zip(*labelled, strict=True)
    first = train_classes(structures, leaves, monitor, SCREENING_EPOCHS)
    synthetic = np.concatenate(
        [first.of_structures(some, MORGAN)[:, 0] for some in batches(structures, 5000)]
    )
    pairs = zip(labelled, synthetic, strict=True)
    return [pair for pair, share in pairs if pair[1] != NO_LEAF or share > 0.5]


def to_simulate(labelled: Labelled) -> Labelled:
    """A sample of those that electrospray would ionise, with no more of one class than its quota."""
    usable = [
        (structure, leaf)
        for structure, leaf in labelled
        if not structure.charge
        and LIGHTEST < structure.formula.mass < HEAVIEST
        and (leaf != NO_LEAF or structure.formula["N"] + structure.formula["O"] > 1)
    ]
    sizes, rng = Counter(leaf for _, leaf in usable), np.random.default_rng(0)
    quotas = dict.fromkeys(sizes, MOST_OF_A_CLASS) | {NO_LEAF: MOST_SYNTHETIC}
    return [pair for pair in usable if rng.random() < quotas[pair[1]] / sizes[pair[1]]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classes", type=Path)
    parser.add_argument("structures", type=Path)
    parser.add_argument("exclude", type=Path, nargs="*", help="the solutions of benchmarks")
    parser.add_argument("--library", type=Path, action="append", required=True)
    parser.add_argument("--model", type=Path, required=True, help="one that has not seen those solutions")
    arguments, monitor = parser.parse_args(), Monitor()
    if (network := read_network(arguments.model)) is None:
        parser.error("the model has no network")
    excluded = set().union(*(skeletons_to_exclude(path, monitor) for path in arguments.exclude))
    rows = labelled_rows(arguments.classes, arguments.structures, monitor)
    labelled = screened(standardised(rows, excluded), monitor)
    structures, leaves = zip(*labelled, strict=True)
    print(f"{len(leaves) - leaves.count(NO_LEAF):,} natural products, {leaves.count(NO_LEAF):,} synthetic")
    classes = train_classes(structures, leaves, monitor)

    blocks = centroided(blocks_from(arguments.library, MetadataDefaults(), monitor))
    records = clean_library(blocks, excluded, MORGAN, defaults.FRAGMENT_PPM).records
    labels = {structure.tautomer_key: leaf for structure, leaf in labelled if leaf != NO_LEAF}
    simulated = to_simulate(labelled)
    print(f"{len(simulated):,} structures are simulated, and {len(records):,} spectra are measured")
    sources = [
        *simulated_sources(simulated, network, classes, monitor),
        *measured_sources(records, labels, classes),
    ]
    train_spectrum_classes(sources, monitor).write(BUNDLED_SPECTRUM_CLASSES)
    replace(classes, excluded=np.array(sorted(map(stable_hash, excluded)), np.uint64)).write(BUNDLED_CLASSES)


if __name__ == "__main__":
    main()
