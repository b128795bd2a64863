"""Where the training of the network starts, unless it starts from nothing."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mkl_sop.model.arrays import pack_network, unpack_network
from mkl_sop.model.model import BUNDLED_MODEL, read_network
from mkl_sop.network.network import Network
from mkl_sop.support.files import BUNDLED

BUNDLED_VALIDATION_NETWORK = BUNDLED / "validation_network.npz"
_SEEN = "seen"


@dataclass(frozen=True, eq=False)
class ValidationNetwork:
    """A network that has not seen a library's held-out compounds, on which weights can be fitted fairly."""

    network: Network
    seen: frozenset[int]
    """The hashes of the skeletons that it has learned from."""

    @classmethod
    def read(cls, path: Path) -> "ValidationNetwork":
        """Read the .npz file that `write` made."""
        with np.load(path) as arrays:
            return cls(unpack_network(arrays.__getitem__), frozenset(arrays[_SEEN].tolist()))

    def write(self, path: Path) -> None:
        """Write the network and the hashes of the skeletons that it has seen, as a compressed .npz file."""
        arrays = pack_network(self.network) | {_SEEN: np.array(sorted(self.seen), np.uint64)}
        np.savez_compressed(path, allow_pickle=False, **arrays)


@dataclass(frozen=True, eq=False)
class Start:
    """The two trained networks that training continues from: for the final model, and for validation."""

    final: Network
    for_validation: ValidationNetwork


def bundled_start() -> Start | None:
    """Return the bundled model's network and the one that its validation used, or `None` if it has none."""
    network = read_network(BUNDLED_MODEL)
    return Start(network, ValidationNetwork.read(BUNDLED_VALIDATION_NETWORK)) if network else None
