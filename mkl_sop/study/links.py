"""The pairs of features that may be one compound: isotopologues, other adducts, in-source fragments."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.valence import ADDUCT_METALS
from mkl_sop.spectra.annotation import tolerances_at
from mkl_sop.spectra.isotopes import CARBON_STEP, HALOGEN_STEP, most_carbon_13
from mkl_sop.spectra.isotopologues import STEPS_OF_TWO
from mkl_sop.spectra.subformulas import SIGMAS_IN_TOLERANCE
from mkl_sop.study.observations import PEAKS
from mkl_sop.study.pair_evidence import PairEvidence
from mkl_sop.support.arrays import Floats, Integers

LEAST_LOG_ODDS = 1.5
# More than shared fragments can add, so that pairs below it need not be compared.
_HOPELESS = LEAST_LOG_ODDS - 2.0
# The shift of m/z, the charge, and how often a feature has that isotopologue beside it.
ISOTOPE_STEPS = np.array(
    [
        (CARBON_STEP, 1, 0.15),
        (2 * CARBON_STEP, 1, 0.02),
        (3 * CARBON_STEP, 1, 0.003),
        (STEPS_OF_TWO["S"], 1, 0.01),
        (HALOGEN_STEP, 1, 0.02),
        (STEPS_OF_TWO["S"] + CARBON_STEP, 1, 0.003),
        (HALOGEN_STEP + CARBON_STEP, 1, 0.003),
        (CARBON_STEP / 2, 2, 0.01),
        (-1.995327, 1, 0.003),  # 54Fe
    ]
)
# Against the monoisotopic ion, for up to four bromine atoms and for one of iron, with room for error.
_MOST_HALOGEN_RATIO, _MOST_IRON_RATIO = 6.0, 0.2
_ADDUCTS_PER_COMPOUND = 1.5
# How often a fragment that takes all of a spectrum's weight is also formed in the source.
_FRAGMENT_RATE = 0.15
_LEAST_FRAGMENT_SHARE, _LEAST_HEAVIER_SHARE = 0.3, 0.05
# Sugars, glucuronic acid, sulfate, phosphate and small stable molecules.
_COVALENT_LOSSES = np.array(
    [
        parse_formula(text).mass
        for text in (
            "C6H10O5",
            "C6H10O4",
            "C5H8O4",
            "C6H8O6",
            "SO3",
            "HPO3",
            "H3PO4",
            "CO2",
            "CO",
            "C2H2O",
            "C4H8",
        )
    ]
)


@dataclass(frozen=True, eq=False)
class Links:
    """Each feature of `rows` may be derived from, or stand beside, the one of `parents`."""

    rows: Integers
    parents: Integers
    log_odds: Floats
    shares: Floats
    """Of shared fragments."""
    kinds: Integers
    """The place in `ISOTOPE_STEPS` or, for adducts, the feature's ion among those of the `Run`."""
    parent_kinds: Integers

    @classmethod
    def likely(cls, parts: Iterable[tuple[np.ndarray, ...]]) -> "Links":
        """From some links at a time, as the arrays of this class."""
        empty = tuple(np.zeros(0, kind) for kind in (int, int, float, float, int, int))
        kept = [empty, *(tuple(values[part[2] > LEAST_LOG_ODDS] for values in part) for part in parts)]
        return cls(*map(np.concatenate, zip(*kept, strict=True)))

    def select(self, which: np.ndarray) -> "Links":
        return Links(*(values[which] for values in vars(self).values()))


def learn_time_scale(evidence: PairEvidence) -> None:
    """Measure co-elution on the pairs that masses and likely ions alone make probable."""
    run = evidence.run
    likely = np.flatnonzero(run.ion_log_probabilities > math.log(0.05))
    pairs = [np.zeros((2, 0), int)]
    for ions, others, errors, sigmas in _of_equal_mass(evidence, likely):
        are_equal = (np.abs(errors) < 2 * sigmas) & (ions < others)
        pairs.append(run.ion_rows[np.array([ions, others])[:, are_equal]])
    rows = np.arange(len(run.ids))
    ppm = 2 * evidence.sigma_ppm
    pairs += map(np.array, evidence.matching(rows, run.isolated_mz - CARBON_STEP, rows, run.isolated_mz, ppm))
    evidence.learn_time_scale(*np.hstack(pairs))


def isotope_links(evidence: PairEvidence) -> Links:
    run = evidence.run
    every_row = np.arange(len(run.ids))
    of_row, of_step = np.divmod(np.arange(len(run.ids) * len(ISOTOPE_STEPS)), len(ISOTOPE_STEPS))
    light = run.isolated_mz[of_row] - ISOTOPE_STEPS[of_step, 0]
    totals = run.areas.sum(axis=1, dtype=float)

    def scored(places: Integers, parents: Integers) -> tuple[np.ndarray, ...]:
        rows, steps = of_row[places], of_step[places]
        shifts, charges, rates = ISOTOPE_STEPS[steps].T
        errors, sigmas = light[places] - run.isolated_mz[parents], math.sqrt(2) * evidence.sigmas(rows)
        shares = evidence.shares(rows, parents, shifts * charges)
        log_odds = np.log(rates) + evidence.without_spectra(rows, parents, errors, sigmas)
        log_odds += evidence.of_fragments(rows, parents, shares)
        most = np.select(
            [shifts < 0, shifts < 1.5],
            [_MOST_IRON_RATIO, 2 * most_carbon_13(run.mz[rows] * charges)],
            _MOST_HALOGEN_RATIO,
        )
        has_areas = np.minimum(totals[rows], totals[parents]) > 0
        # Without areas, 54Fe cannot be told from 34S the other way round.
        is_possible = np.where(has_areas, totals[rows] <= most * totals[parents], shifts > 0)
        log_odds[~is_possible | run.is_standard[rows]] = -np.inf
        return rows, parents, log_odds, shares, steps, steps

    pairs = evidence.matching(of_row, light, every_row, run.isolated_mz, evidence.reach_ppm)
    return Links.likely(scored(*some) for some in pairs)


def adduct_links(evidence: PairEvidence) -> Links:
    """The log odds are those of the feature's ion, given that of its parent."""
    run = evidence.run
    keeps_metal = np.array([has_metal(adduct) for adduct in run.adducts])[run.ion_adducts]

    def scored(ions: Integers, others: Integers, errors: Floats, sigmas: Floats) -> tuple[np.ndarray, ...]:
        log_odds = math.log(_ADDUCTS_PER_COMPOUND) + run.ion_log_probabilities[ions]
        log_odds = log_odds + evidence.without_spectra(
            run.ion_rows[ions], run.ion_rows[others], errors, sigmas
        )
        kept = log_odds > _HOPELESS
        ions, others, log_odds = ions[kept], others[kept], log_odds[kept]
        rows, parents = run.ion_rows[ions], run.ion_rows[others]
        shares = np.maximum(evidence.shares(rows, parents), evidence.shares(parents, rows))
        of_fragments = evidence.of_fragments(rows, parents, shares)
        # A metal steers fragmentation, so such an ion need not share any peak.
        log_odds += np.where(keeps_metal[ions] | keeps_metal[others], of_fragments.clip(min=0), of_fragments)
        return rows, parents, log_odds, shares, ions, others

    return Links.likely(scored(*some) for some in _of_equal_mass(evidence, np.arange(len(run.ion_rows))))


def fragment_links(evidence: PairEvidence, is_free: np.ndarray) -> Links:
    """Among the free rows: those that are a peak in a parent's spectrum, and fragment as that does."""
    run = evidence.run
    peaks = np.flatnonzero((run.peak_weights > 0) & is_free[:, None])
    peak_mz, children = run.peak_mz.ravel()[peaks].astype(float), np.flatnonzero(is_free & ~run.is_standard)

    def scored(places: Integers, child_places: Integers) -> tuple[np.ndarray, ...]:
        rows, parents, mz = children[child_places], peaks[places] // PEAKS, peak_mz[places]
        sigmas = np.hypot(
            evidence.sigmas(rows), tolerances_at(mz, evidence.fragment_ppm / SIGMAS_IN_TOLERANCE)
        )
        shares = evidence.shares(rows, parents)
        log_odds = np.log(_FRAGMENT_RATE * run.peak_weights.ravel()[peaks[places]], dtype=float)
        log_odds += evidence.without_spectra(rows, parents, run.mz[rows] - mz, sigmas)
        log_odds += evidence.of_fragments(rows, parents, shares)
        is_alike = np.where(
            run.peak_weights[rows].any(axis=1),
            shares >= _LEAST_FRAGMENT_SHARE,
            evidence.correlations(rows, parents) > 0.9,
        )
        # An unknown cluster also falls apart to its compound's own ion, but gives nothing heavier.
        heavier = (run.peak_weights[parents] * (run.peak_mz[parents] > mz[:, None] + 4)).sum(axis=1)
        losses = run.mz[parents] - run.mz[rows]
        is_covalent = (np.abs(losses[:, None] - _COVALENT_LOSSES) < 3 * sigmas[:, None]).any(axis=1)
        log_odds[~(is_alike & (losses > 0) & (is_covalent | (heavier >= _LEAST_HEAVIER_SHARE)))] = -np.inf
        return rows, parents, log_odds, shares, rows, parents

    pairs = evidence.matching(peaks // PEAKS, peak_mz, children, run.mz[children], evidence.fragment_ppm)
    return Links.likely(scored(*some) for some in pairs)


def has_metal(adduct: Adduct) -> bool:
    return any(adduct.change[symbol] for symbol in ADDUCT_METALS) if adduct.change else False


def _of_equal_mass(
    evidence: PairEvidence, ions: Integers
) -> Iterator[tuple[Integers, Integers, Floats, Floats]]:
    """Pairs of different adducts that give one neutral mass, with the disagreement and its σ."""
    run = evidence.run
    rows, adducts = run.ion_rows[ions], run.ion_adducts[ions]
    slopes = np.array([abs(adduct.charge) / adduct.molecules for adduct in run.adducts])[adducts]
    masses = slopes * run.mz[rows] + np.array([adduct.molecule_mass(0) for adduct in run.adducts])[adducts]
    sigmas = slopes * evidence.sigmas(rows)
    for one, other in evidence.matching(rows, masses, rows, masses, evidence.reach_ppm):
        one, other = np.array([one, other])[:, (adducts[one] != adducts[other]) & (masses[one] > 0)]
        yield ions[one], ions[other], masses[one] - masses[other], np.hypot(sigmas[one], sigmas[other])
