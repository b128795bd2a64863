"""The structures that training must leave out."""

from pathlib import Path

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import skeleton
from mkl_sop.databases.build import no_usable_structure
from mkl_sop.databases.candidates import separate, to_candidates
from mkl_sop.io.structures.formats import read_structures
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor


def skeletons_to_exclude(path: Path, monitor: Monitor) -> set[str]:
    """Return the `skeleton` of each structure in a table. Any unusable row raises `InputError`."""
    outcomes = to_candidates(read_structures(path, monitor), FingerprintDefinition(), 1, drop_isotopes=True)
    candidates, rejections = separate(outcomes)
    # Going on would train on a structure that the user believes to be left out.
    if rejections:
        first = rejections[0]
        raise InputError(first.source, f"{first.reason}, so it cannot be excluded", first.line)
    if not candidates:
        raise no_usable_structure(path, rejections)
    return {skeleton(candidate.structure) for candidate in candidates}
