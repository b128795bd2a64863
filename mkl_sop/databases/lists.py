"""A folder with one candidate list for each feature."""

from pathlib import Path
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.candidates import Candidate, Rejection, listed_candidates
from mkl_sop.io.structures.formats import read_structures
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.text import composed

_ENDINGS = (".csv", ".tsv", ".psv", ".txt", ".smi", ".sdf", ".xlsx")


class CandidateLists:
    """A folder of candidate lists, each named after its feature, as in <feature_id>.csv.

    Files are looked up in the folder's listing, so a feature's id never becomes a path.
    """

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(folder, "is not a folder of <feature_id>.csv files; for one table, use --db")
        self.folder = folder
        self._files: dict[str, list[Path]] = {}
        for path in sorted(folder.iterdir()):
            name = path.name.removesuffix(".gz")
            if name.lower().endswith(_ENDINGS) and path.is_file():
                self._files.setdefault(composed(name.rsplit(".", 1)[0]), []).append(path)
        if not self._files:
            raise InputError(folder, "holds no <feature_id>.csv or .csv.gz files")
        self._sizes = {path.name: path.stat().st_size for paths in self._files.values() for path in paths}

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.folder, self._sizes)

    def __contains__(self, feature_id: str) -> bool:
        return composed(feature_id) in self._files

    def read(
        self, feature_id: str, definition: FingerprintDefinition, monitor: Monitor
    ) -> tuple[list[Candidate], list[Rejection]]:
        """Return the merged candidates and the rejected rows of all files that are named after a feature."""
        rows = (row for path in self._files[composed(feature_id)] for row in read_structures(path, monitor))
        return listed_candidates(rows, definition)


def _reopened(folder: Path, sizes: dict[str, int]) -> CandidateLists:
    """Open the folder again in a worker process.

    A worker that sees no lists, or other lists, must fail instead of skipping features.
    """
    lists = CandidateLists(folder)
    if lists._sizes != sizes:
        raise InputError(folder, "does not hold the lists that the run began with")
    return lists
