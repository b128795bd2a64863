"""The pairs of a study's spectra that are alike, where a peak may carry the shift between their precursors.

Comparing all pairs would take quadratic time. An index lists the spectra under their strongest fragments and
losses, and a spectrum is compared only with those that are nearest in mass in each of its lists.

This misses about 2% of the links that comparing all pairs would give. The similarity is the entropy
similarity of the analogue search.
"""

from array import array
from typing import NamedTuple

import numpy as np

from mkl_sop.libraries.analogues import LEAST_PEAKS, LEAST_SIMILARITY, MOST_SHIFT
from mkl_sop.libraries.similarity import TOLERANCE_DA, entropy_similarity, weighted
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled

# A link needs this similarity or, with this many matching peaks, that of an analogue.
LINKING_SIMILARITY, MANY_PEAKS = 0.6, 8
MOST_LINKS = 10
_COMPARED_PEAKS, _INDEXED_PEAKS, _COMPARED_IN_A_LIST = 50, 10, 40
_BIN_DA, _SAME_MASS_DA = 0.05, 0.01


class Link(NamedTuple):
    """Two similar spectra, numbered in the order of adding, with their similarity and matching peaks."""

    first: int
    second: int
    similarity: float
    peaks: int


def comparable(fragments: Peaks) -> tuple[list[float], list[float]]:
    """Return the m/z values and weights of the strongest fragments, as `LinkedSpectra.add` takes them."""
    peaks = weighted(fragments.strongest(_COMPARED_PEAKS))
    return peaks.mz.round(4).tolist(), peaks.intensity.round(5).tolist()


class LinkedSpectra:
    """Collects spectra, at a few hundred bytes each, and finds the links between them."""

    def __init__(self) -> None:
        self._precursors, self._signs, self._starts = array("d"), array("b"), array("q", [0])
        self._mz, self._weights = array("f"), array("f")

    def add(self, precursor_mz: float, sign: int, mz: list[float], weights: list[float]) -> None:
        """Add a spectrum, with the sign of its charge and its peaks as `comparable` gives them."""
        self._precursors.append(precursor_mz)
        self._signs.append(sign)
        self._mz.extend(mz)
        self._weights.extend(weights)
        self._starts.append(len(self._mz))

    def links(self) -> list[Link]:
        """Return the pairs of one polarity in which each is among the other's best matches, best first.

        A tailing peak gives many features of one mass, which would crowd out all others. So a spectrum has
        `MOST_LINKS` matches of its own mass, and as many of other masses, each of which counts once.
        """
        if len(self._precursors) < 2:
            return []
        spectra = tuple(map(np.asarray, (self._precursors, self._starts, self._mz, self._weights)))
        masses = (spectra[0] / _SAME_MASS_DA).round().astype(np.int64)
        shape = len(masses), 2 * MOST_LINKS
        others, similarities, peaks = (
            np.full(shape, -1),
            np.zeros(shape, np.float32),
            np.zeros(shape, np.int16),
        )
        _compare(spectra, masses, *self._index(), others, similarities, peaks)
        found = {}
        for own, (row, mass) in enumerate(zip(others.tolist(), masses.tolist(), strict=True)):
            for slot, other in enumerate(row):
                if other < 0:
                    continue
                of_other = others[other][others[other] >= 0]
                if own in of_other if slot < MOST_LINKS else mass in masses[of_other]:
                    pair = min(own, other), max(own, other)
                    found[pair] = Link(*pair, round(float(similarities[own, slot]), 4), int(peaks[own, slot]))
        return sorted(found.values(), key=lambda link: (-link.similarity, link[:2]))

    def _index(self) -> tuple[Integers, Integers, Integers]:
        """Return the index entries' keys and spectra, by key and precursor, and their order by spectrum."""
        starts, precursors = np.asarray(self._starts), np.asarray(self._precursors)
        owners = np.repeat(np.arange(len(precursors)), np.diff(starts))
        by_weight = np.lexsort((-np.asarray(self._weights), owners))
        is_strong = np.arange(len(owners)) - starts[owners] < _INDEXED_PEAKS
        indexed = by_weight[is_strong & (np.diff(starts) >= LEAST_PEAKS)[owners]]
        owners, mz = owners[indexed], np.asarray(self._mz)[indexed]
        is_positive, keys, spectra = np.asarray(self._signs)[owners] > 0, [], []
        for is_loss, values in enumerate((mz, precursors[owners] - mz)):
            # A value near a bin's edge is in both bins, so two within the tolerance always share one.
            low, high = (((values + side * TOLERANCE_DA / 2) // _BIN_DA).astype(int) for side in (-1, 1))
            of_kind = 2 * is_loss + is_positive
            keys += [4 * low + of_kind, (4 * high + of_kind)[high > low]]
            spectra += [owners, owners[high > low]]
        all_keys, all_spectra = np.concatenate(keys), np.concatenate(spectra)
        order = np.lexsort((all_spectra, precursors[all_spectra], all_keys))
        return all_keys[order], all_spectra[order], np.argsort(all_spectra[order], kind="stable")


@compiled
def _compare(
    spectra: tuple[Floats, ...],
    masses: Integers,
    keys: Integers,
    owners: Integers,
    by_spectrum: Integers,
    others: Integers,
    similarities: Floats,
    peaks: Integers,
) -> None:
    """Fill in each spectrum's best matches, which are the rows of the last three arrays."""
    precursors, starts, mz, weights = spectra
    last_compared_with = np.full(len(precursors), -1)
    for place in by_spectrum:
        light = owners[place]
        for later in range(place + 1, min(place + 1 + _COMPARED_IN_A_LIST, len(keys))):
            heavy = owners[later]
            shift = precursors[heavy] - precursors[light]
            if keys[later] != keys[place] or shift > MOST_SHIFT:
                break
            if heavy == light or last_compared_with[heavy] == light:
                continue
            last_compared_with[heavy] = light
            first, second = slice(starts[heavy], starts[heavy + 1]), slice(starts[light], starts[light + 1])
            similarity, count = entropy_similarity(
                mz[first], weights[first], mz[second], weights[second], shift
            )
            least = LEAST_SIMILARITY if count >= MANY_PEAKS else LINKING_SIMILARITY
            if similarity >= least and count >= LEAST_PEAKS:
                for own, other in ((light, heavy), (heavy, light)):
                    slot = _slot_for(masses[other], masses[own], masses, others[own], similarities[own])
                    if similarity > similarities[own, slot]:
                        others[own, slot], similarities[own, slot], peaks[own, slot] = (
                            other,
                            similarity,
                            count,
                        )


@compiled
def _slot_for(mass: int, own_mass: int, masses: Integers, others: Integers, similarities: Floats) -> int:
    """Return the slot of the match that a new match of this mass must beat.

    The first half of the slots is for the spectrum's own mass, and the second for other masses, one each. So
    this is the slot that already has that other mass, or else the worst of its half.
    """
    worst = first = 0 if mass == own_mass else MOST_LINKS
    for slot in range(first, first + MOST_LINKS):
        if mass != own_mass and others[slot] >= 0 and masses[others[slot]] == mass:
            return slot
        if similarities[slot] < similarities[worst]:
            worst = slot
    return worst
