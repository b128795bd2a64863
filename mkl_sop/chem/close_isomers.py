"""Isomers that are so alike that a spectrum seldom tells them apart."""

from collections.abc import Sequence

import numpy as np

from mkl_sop.chem.fingerprints import Fingerprint
from mkl_sop.chem.structures import Structure
from mkl_sop.support.arrays import Floats

LEAST_TANIMOTO = 0.6


def are_close(one: Structure, others: Sequence[Structure]) -> np.ndarray:
    """Whether each of the others is the same compound, or an isomer with a similar fingerprint."""
    is_close = np.zeros(len(others), bool)
    if isomers := [place for place, other in enumerate(others) if other.formula == one.formula]:
        similarity = count_tanimoto(one.fingerprint, [others[place].fingerprint for place in isomers])
        is_close[isomers] = similarity >= LEAST_TANIMOTO
        is_close[isomers] |= [others[place].is_same_compound(one) for place in isomers]
    return is_close


def count_tanimoto(one: Fingerprint, others: Sequence[Fingerprint]) -> Floats:
    """Σ min / Σ max of the substructures' counts."""
    owners = np.repeat(np.arange(len(others)), [len(other.bits) for other in others])
    bits = np.concatenate([other.bits for other in others])
    counts = np.concatenate([other.counts for other in others])
    places = np.searchsorted(one.bits, bits).clip(max=len(one.bits) - 1)
    shared = np.bincount(owners, np.minimum(counts, one.counts[places]) * (one.bits[places] == bits))
    return np.asarray(shared / (int(one.counts.sum()) + np.bincount(owners, counts) - shared))
