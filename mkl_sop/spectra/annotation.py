"""The annotation of a spectrum's peaks with subformulas of one molecular formula.

Each fragment peak gets its most plausible subformula within the tolerance. Fragments of any adduct are then
expressed as those of [M+H]+ or [M-H]-, so that one model serves all adducts of a polarity. An adduct's metal
counts as the protons that it replaces.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.formula import ELECTRON_MASS, Formula
from mkl_sop.chem.valence import ADDUCT_METALS, ALKALI_METALS, atom_masses, twice_unsaturation, valences
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.subformulas import SIGMAS_IN_TOLERANCE, best_subformulas
from mkl_sop.support import limits
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled

# Below this m/z the tolerance stops shrinking: a TOF's error is about constant there.
TOLERANCE_FLOOR_MZ = 200.0
_FIT_INTENSITY_POWER = 0.3


@dataclass(frozen=True, eq=False)
class Fragments:
    """Distinct fragment formulas, as if they came from [M+H]+ or [M-H]-, whatever the adduct was."""

    elements: tuple[str, ...]
    """C, H, then the molecule's other elements."""
    precursor: Integers
    """The atom counts of [M+H]+ or [M-H]-, of shape (elements,)."""
    counts: Integers
    """The fragments' atom counts, of shape (fragments, elements)."""
    intensity: Floats
    errors: Floats
    """Each fragment's measured minus calculated mass, in Da."""
    ppm: float
    peaks: Floats
    """The m/z, neutral loss and intensity of each fragment peak, with a formula or not. Shape (peaks, 3)."""

    @property
    def unsaturation(self) -> int:
        """The precursor ion's number of rings plus double bonds, rounded down."""
        return int(twice_unsaturation(self.precursor, self.elements)) // 2


@dataclass(frozen=True, eq=False)
class Annotation:
    """The subformula of each peak under one molecular formula and adduct, and how well they fit."""

    fragments: Fragments
    fit: float
    """From 0 to 1: how much of the spectrum has a subformula, and how accurately."""
    explained_intensity: float
    """The share of the fragment peaks' total intensity that has a subformula."""
    peak_elements: tuple[str, ...]
    peak_counts: Integers
    """The atom counts of each peak's ion, with the adduct's atoms, of shape (peaks, peak_elements)."""
    peak_errors: Floats
    """Each peak's measured minus calculated mass in Da, or NaN if it has no formula."""
    peak_parts: Integers
    """Each peak's atom counts as in `fragments.counts`, or zeros if it is no such fragment."""


def annotate(peaks: Peaks, formula: Formula, charge: int, adduct: Adduct, ppm: float) -> Annotation:
    """Explain fragment peaks as singly charged parts of a molecule with this formula and own charge."""
    ion = _layout(formula, charge, adduct)
    masses, tolerances, measured = _measured(peaks, adduct.sign, ppm)
    found = search_subformulas(masses, tolerances, ion.envelope, ion.searched, 1)
    peak_counts, errors = found[0].reshape(len(masses), len(ion.searched)), found[1].ravel()
    width = len(ion.elements)
    parts, keys = _as_parts(peak_counts, errors, ion.precursor, ion.protons, width)
    kept = _strongest_of_each(keys, keys.argsort(kind="stable"), errors, peaks.intensity)
    measured = measured.copy()
    measured[:, 1] += ion.mz
    fragments = Fragments(
        ion.elements,
        ion.precursor[:width],
        parts.take(kept, 0),
        peaks.intensity[kept],
        errors[kept],
        ppm,
        measured,
    )
    return Annotation(
        fragments, *_explained(errors, tolerances, peaks.intensity), ion.searched, peak_counts, errors, parts
    )


# One spectrum is annotated under many formulas in turn.
@lru_cache(maxsize=2)
def _measured(peaks: Peaks, sign: int, ppm: float) -> tuple[Floats, Floats, Floats]:
    """Return the masses of the peaks' atoms, their tolerances, and `Fragments.peaks` for a precursor at 0."""
    rows = np.array([peaks.mz, -peaks.mz, peaks.intensity]).T
    return peaks.mz + sign * ELECTRON_MASS, tolerances_at(peaks.mz, ppm), rows


def calibrated_fits(peak_errors: Floats, peaks: Peaks, offset_ppm: float, sigma_ppm: float) -> list[float]:
    """Return `Annotation.fit` for each row of errors, given the instrument's mass offset and spread.

    `peak_errors` is in Da, of shape (annotations, peaks).
    """
    centred = peak_errors - tolerances_at(peaks.mz, offset_ppm)
    tolerances = tolerances_at(peaks.mz, SIGMAS_IN_TOLERANCE * sigma_ppm)
    return [_explained(errors, tolerances, peaks.intensity)[0] for errors in centred]


@dataclass(frozen=True, eq=False)
class _Layout:
    """The elements and atom counts that the search for subformulas needs, for one formula and adduct."""

    elements: tuple[str, ...]
    searched: tuple[str, ...]
    """`elements`, then those that only the adduct has. The arrays are over these."""
    precursor: Integers
    envelope: Integers
    """The most atoms that a peak may have."""
    protons: Integers
    """For an adduct's metal, how many protons one atom stands in for. Otherwise 0."""
    mz: float


@lru_cache(maxsize=16_384)
def _layout(formula: Formula, charge: int, adduct: Adduct) -> _Layout:
    core = dict(formula.atoms)
    core["H"] = core.get("H", 0) + adduct.sign - charge
    whole = adduct.ion_formula(formula)
    ion = dict((whole if adduct.molecules == 1 else whole - formula).atoms)
    elements = ("C", "H", *sorted(core.keys() - {"C", "H"}))
    searched = (*elements, *sorted(ion.keys() - elements))
    precursor = np.array([max(core.get(symbol, 0), 0) for symbol in searched])
    envelope = np.maximum(precursor, [ion.get(symbol, 0) for symbol in searched])
    metals = {
        symbol: count for symbol, count in ion.items() if symbol in ADDUCT_METALS and symbol not in elements
    }
    # The iron of [M+Fe-2H]+ has the charge 3, and the calcium of [M+Ca]2+ has 2.
    charge_each = max(
        round((adduct.charge - (adduct.change or Formula())["H"]) / max(sum(metals.values()), 1)), 1
    )
    protons = [
        0 if symbol not in metals else 1 if symbol in ALKALI_METALS else charge_each for symbol in searched
    ]
    return _Layout(elements, searched, precursor, envelope, np.array(protons), adduct.mz(formula.mass))


@compiled
def _as_parts(
    counts: Integers, errors: Floats, precursor: Integers, protons: Integers, width: int
) -> tuple[Integers, Integers]:
    """Return each peak's atom counts as a fragment of [M+H]+ or [M-H]-, and an integer key for them.

    A peak that is no proper part of the precursor gets zeros and the key −1.
    """
    parts, part = np.zeros((len(counts), width), np.int64), np.empty(len(precursor), np.int64)
    keys = np.full(len(counts), -1)
    for peak in range(len(counts)):
        for element in range(len(part)):
            part[element] = 0 if protons[element] else counts[peak, element]
            part[1] += protons[element] * counts[peak, element]
        fits, is_whole, has_heavy_atoms, key = not math.isnan(errors[peak]), True, False, 0
        for element in range(len(part) - 1, -1, -1):
            has_heavy_atoms |= element != 1 and part[element] > 0
            fits &= part[element] <= precursor[element]
            is_whole &= part[element] == precursor[element]
            key = key * (precursor[element] + 1) + part[element] if fits else 0
        if fits and has_heavy_atoms and not is_whole:
            keys[peak] = key
            for element in range(width):
                parts[peak, element] = part[element]
    return parts, keys


@compiled
def _strongest_of_each(keys: Integers, order: Integers, errors: Floats, intensity: Floats) -> Integers:
    """Return the index of each formula's strongest peak, as `merge` chooses it. `order` sorts the keys."""
    kept, count = np.empty(len(keys), np.int64), 0
    for peak in order:
        if keys[peak] < 0:
            continue
        last = kept[count - 1] if count else peak
        if not count or keys[peak] != keys[last]:
            kept[count] = peak
            count += 1
        elif intensity[peak] > intensity[last] or (
            intensity[peak] == intensity[last] and errors[peak] < errors[last]
        ):
            kept[count - 1] = peak
    return kept[:count]


@compiled
def _explained(errors: Floats, tolerances: Floats, intensity: Floats) -> tuple[float, float]:
    """Return the fit, and the share of the intensity that has a subformula."""
    fit, weights, explained, total = 0.0, 0.0, 0.0, 0.0
    for peak in range(len(errors)):
        weight = intensity[peak] ** _FIT_INTENSITY_POWER
        weights, total = weights + weight, total + intensity[peak]
        if not math.isnan(errors[peak]):
            fit += weight * math.exp(-((SIGMAS_IN_TOLERANCE * errors[peak] / tolerances[peak]) ** 2) / 2)
            explained += intensity[peak]
    return (fit / weights, explained / total) if weights else (0.0, 0.0)


def merge(parts: Sequence[Fragments]) -> Fragments:
    """Join spectra of one molecule and polarity. A formula keeps its highest relative intensity."""
    counts, intensity, errors, peaks = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("counts", "intensity", "errors", "peaks")
    )
    order = np.lexsort((errors, -intensity, *counts.T))
    is_first = np.ones(len(counts), bool)
    is_first[1:] = (counts[order[1:]] != counts[order[:-1]]).any(axis=1)
    kept = order[is_first]
    return replace(parts[0], counts=counts[kept], intensity=intensity[kept], errors=errors[kept], peaks=peaks)


def tolerances_at(mz: Floats, ppm: float) -> Floats:
    """Return the mass tolerance in Da at each m/z. It is constant below `TOLERANCE_FLOOR_MZ`."""
    return np.asarray(ppm * 1e-6 * np.maximum(mz, TOLERANCE_FLOOR_MZ))


def search_subformulas(
    masses: Floats, tolerances: Floats, parent: Integers, elements: tuple[str, ...], most: int
) -> tuple[Integers, Floats, Floats]:
    """Return the atom counts, mass errors and costs of each mass's `most` best subformulas of `parent`.

    The arrays are those of `best_subformulas`. A parent with too many heteroatom combinations explains no
    mass.
    """
    if math.prod([count + 1 for count in parent[2:].tolist()]) > limits.HETEROATOM_COMBINATIONS:
        # So many subformulas would match any mass: they are no evidence, and would take minutes.
        parent = np.zeros_like(parent)
    return best_subformulas(masses, tolerances, parent, atom_masses(elements), valences(elements), most)
