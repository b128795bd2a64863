"""The pairs of features that may be one compound: isotopologues, other adducts, in-source fragments."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.valence import ADDUCT_METALS
from mkl_sop.spectra.annotation import tolerances_at
from mkl_sop.spectra.isotopes import CARBON_STEP, HALOGEN_STEP, most_carbon_13
from mkl_sop.spectra.isotopologues import STEPS_OF_TWO
from mkl_sop.spectra.subformulas import SIGMAS_IN_TOLERANCE
from mkl_sop.study.evidence_weights import STARTING_WEIGHTS, JoinEvidence, learn_weights
from mkl_sop.study.observations import PEAKS
from mkl_sop.study.pair_evidence import PairEvidence
from mkl_sop.support.arrays import Floats, Integers

# A pair is joined above these natural-log odds of being one compound, which are about 4.5 to 1.
LEAST_LOG_ODDS = 1.5
# Shared fragments cannot lift a pair from below this to `LEAST_LOG_ODDS`, so its spectra are not compared.
_HOPELESS = LEAST_LOG_ODDS - 2.0
# Pairs that elute so many seconds apart are chance pairs. A peak's tail seldom reaches so far, yet the same
# kinds of compound elute there.
_CHANCE_SHIFTS = (-30.0, 30.0)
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
        (CARBON_STEP / 3, 3, 0.003),
        (-1.995327, 1, 0.003),  # 54Fe
    ]
)
# The largest area of an isotopologue against its monoisotopic ion's, for up to four bromine atoms and for one
# of iron, with room for error.
_MOST_HALOGEN_RATIO, _MOST_IRON_RATIO = 6.0, 0.2
_ADDUCTS_PER_COMPOUND = 1.5
# How often a fragment that takes all of a spectrum's weight is also formed in the source.
_FRAGMENT_RATE = 0.15
_LEAST_FRAGMENT_SHARE, _LEAST_HEAVIER_SHARE = 0.3, 0.05
# Over so long a stretch, related compounds elute around each other.
_SECONDS_AMONG_RELATIVES = 30.0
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
    """Pairs of features that may be one compound, as arrays with one entry for each pair.

    The feature in `rows` may be an isotopologue, another adduct or a fragment of the one in `parents`.
    """

    rows: Integers
    parents: Integers
    terms: Floats
    """The unweighted evidence, as links × `JoinEvidence`."""
    shares: Floats
    """The weighted share of fragments that the two spectra have in common."""
    kinds: Integers
    """The place in `ISOTOPE_STEPS` or, for adducts, the feature's ion among those of the `Run`."""
    parent_kinds: Integers
    log_odds: Floats

    @classmethod
    def possible(cls, parts: Iterable[tuple[np.ndarray, ...]]) -> "Links":
        """Return the links whose terms are all finite, with their log odds under the starting weights.

        Each of the `parts` is a batch of links, as a tuple of this class's arrays before `log_odds`.
        """
        none = np.zeros(0, int)
        kept = [(none, none, np.zeros((0, len(JoinEvidence))), np.zeros(0), none, none)]
        kept += (tuple(values[np.isfinite(part[2]).all(axis=1)] for values in part) for part in parts)
        rows, parents, terms, shares, kinds, parent_kinds = map(np.concatenate, zip(*kept, strict=True))
        return cls(rows, parents, terms, shares, kinds, parent_kinds, terms @ STARTING_WEIGHTS)

    def select(self, which: np.ndarray) -> "Links":
        """Return the links that a mask or an array of indices selects."""
        return Links(*(values[which] for values in vars(self).values()))


def likely_links(
    find: Callable[[PairEvidence], Links], evidence: PairEvidence, of_parent_kinds: Floats | None = None
) -> Links:
    """Return the links from `find` that exceed `LEAST_LOG_ODDS`, under weights learned from this run.

    `find` is also called with shifted times, which gives the chance pairs to learn against. If its odds are
    conditional on the parent's ion, `of_parent_kinds` has the log probability of each of the run's ions.
    """
    shifted = [evidence.shifted(seconds) for seconds in (0.0, *_CHANCE_SHIFTS)]
    links, *_ = every = list(map(find, shifted))
    # Where no features elute half a minute apart, the odds become so high that nothing is learned.
    together, *apart = (own.pairs_by_gap() for own in shifted)
    crowding = np.log((together + 1) / (sum(apart) + 1e-6))
    parts = []
    for at, own in zip(shifted, every, strict=True):
        offsets = np.zeros(len(own.rows)) if of_parent_kinds is None else of_parent_kinds[own.parent_kinds]
        best = _best_of_each_pair(own, own.log_odds + offsets)
        gaps = at.gaps(own.rows[best], own.parents[best])
        parts.append((own.terms[best], offsets[best], np.full(len(best), own is links), crowding[gaps]))
    weights = learn_weights(*map(np.concatenate, zip(*parts, strict=True)))
    links = replace(links, log_odds=links.terms @ weights)
    return links.select(links.log_odds > LEAST_LOG_ODDS)


def _best_of_each_pair(links: Links, log_odds: Floats) -> Integers:
    """Return the index of the best link for each pair of features.

    Two features that differ by water are one observation, whichever ions they are.
    """
    order = np.argsort(-log_odds, kind="stable")
    _, firsts = np.unique(np.column_stack([links.rows, links.parents])[order], axis=0, return_index=True)
    return order[firsts]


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
    """Return the co-eluting pairs that lie one of `ISOTOPE_STEPS` apart, and whose areas allow that."""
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
        terms = evidence.without_spectra(rows, parents, errors, sigmas)
        terms[:, JoinEvidence.FRAGMENTS] = evidence.of_fragments(rows, parents, shares)
        most = np.select(
            [shifts < 0, shifts < 1.5],
            [_MOST_IRON_RATIO, 2 * most_carbon_13(run.mz[rows] * charges)],
            _MOST_HALOGEN_RATIO,
        )
        has_areas = np.minimum(totals[rows], totals[parents]) > 0
        # Without areas, 54Fe cannot be told from 34S the other way round.
        is_possible = np.where(has_areas, totals[rows] <= most * totals[parents], shifts > 0)
        terms[:, JoinEvidence.RATE] = np.where(is_possible & ~run.is_standard[rows], np.log(rates), -np.inf)
        return rows, parents, terms, shares, steps, steps

    pairs = evidence.matching(of_row, light, every_row, run.isolated_mz, evidence.reach_ppm)
    return Links.possible(scored(*some) for some in pairs)


def adduct_links(evidence: PairEvidence) -> Links:
    """Return the co-eluting pairs of different adducts that give one neutral mass.

    The log odds are those of the feature's ion, given that of its parent.
    """
    run = evidence.run
    keeps_metal = np.array([has_metal(adduct) for adduct in run.adducts])[run.ion_adducts]

    def scored(ions: Integers, others: Integers, errors: Floats, sigmas: Floats) -> tuple[np.ndarray, ...]:
        terms = evidence.without_spectra(run.ion_rows[ions], run.ion_rows[others], errors, sigmas)
        terms[:, JoinEvidence.RATE] = math.log(_ADDUCTS_PER_COMPOUND) + run.ion_log_probabilities[ions]
        kept = terms @ STARTING_WEIGHTS > _HOPELESS
        ions, others, terms = ions[kept], others[kept], terms[kept]
        rows, parents = run.ion_rows[ions], run.ion_rows[others]
        shares = np.maximum(evidence.shares(rows, parents), evidence.shares(parents, rows))
        of_fragments = evidence.of_fragments(rows, parents, shares)
        # A metal steers fragmentation, so such an ion need not share any peak.
        with_metal = keeps_metal[ions] | keeps_metal[others]
        terms[:, JoinEvidence.FRAGMENTS] = np.where(with_metal, of_fragments.clip(min=0), of_fragments)
        return rows, parents, terms, shares, ions, others

    return Links.possible(scored(*some) for some in _of_equal_mass(evidence, np.arange(len(run.ion_rows))))


def fragment_links(evidence: PairEvidence, is_free: np.ndarray) -> Links:
    """Return the possible in-source fragments, among the features that the mask `is_free` selects.

    Such a feature's precursor is a peak in a co-eluting parent's spectrum, and it fragments as the parent
    does. If it has no fragments, its areas must correlate with the parent's instead.
    """
    run = evidence.run
    peaks = np.flatnonzero((run.peak_weights > 0) & is_free[:, None])
    peak_mz, children = run.peak_mz.ravel()[peaks].astype(float), np.flatnonzero(is_free & ~run.is_standard)

    def scored(places: Integers, child_places: Integers) -> tuple[np.ndarray, ...]:
        rows, parents, mz = children[child_places], peaks[places] // PEAKS, peak_mz[places]
        sigmas = np.hypot(
            evidence.sigmas(rows), tolerances_at(mz, evidence.fragment_ppm / SIGMAS_IN_TOLERANCE)
        )
        shares = evidence.shares(rows, parents)
        terms = evidence.without_spectra(rows, parents, run.mz[rows] - mz, sigmas)
        terms[:, JoinEvidence.RATE] = np.log(_FRAGMENT_RATE * run.peak_weights.ravel()[peaks[places]])
        terms[:, JoinEvidence.FRAGMENTS] = evidence.of_fragments(rows, parents, shares)
        terms[:, JoinEvidence.EXPORTER] += evidence.of_marked_fragments(rows, parents)
        is_alike = np.where(
            run.peak_weights[rows].any(axis=1),
            shares >= _LEAST_FRAGMENT_SHARE,
            evidence.correlations(rows, parents) > 0.9,
        )
        # An unknown cluster also falls apart to its compound's own ion, but gives nothing heavier.
        heavier = (run.peak_weights[parents] * (run.peak_mz[parents] > mz[:, None] + 4)).sum(axis=1)
        losses = run.mz[parents] - run.mz[rows]
        is_covalent = (np.abs(losses[:, None] - _COVALENT_LOSSES) < 3 * sigmas[:, None]).any(axis=1)
        is_no_cluster = is_covalent | (heavier >= _LEAST_HEAVIER_SHARE) | run.is_confident[parents]
        terms[~(is_alike & (losses > 0) & is_no_cluster)] = -np.inf
        return rows, parents, terms, shares, rows, parents

    pairs = evidence.matching(peaks // PEAKS, peak_mz, children, run.mz[children], evidence.fragment_ppm)
    return Links.possible(scored(*some) for some in pairs)


def against_a_part(evidence: PairEvidence, fragments: Links) -> Floats:
    """Return the log odds that each feature is an in-source fragment, and no compound of that structure.

    Glutamate is a peak in the spectra of its derivatives, and fragments as they do, whether it was formed in
    the source or in the sample. So only the times, the areas and the exporter can tell the two apart.
    """
    of_time = np.log(evidence.time_density(fragments.rows, fragments.parents) * _SECONDS_AMONG_RELATIVES)
    return np.asarray(of_time + fragments.terms[:, [JoinEvidence.AREAS, JoinEvidence.EXPORTER]].sum(axis=1))


def has_metal(adduct: Adduct) -> bool:
    """Return whether the adduct contains a metal, as [M+Na]+ does."""
    return any(adduct.change[symbol] for symbol in ADDUCT_METALS) if adduct.change else False


def _of_equal_mass(
    evidence: PairEvidence, ions: Integers
) -> Iterator[tuple[Integers, Integers, Floats, Floats]]:
    """Yield batches of pairs of different adducts of one neutral mass, with the error and its σ in Da."""
    run = evidence.run
    rows, adducts = run.ion_rows[ions], run.ion_adducts[ions]
    slopes = np.array([abs(adduct.charge) / adduct.molecules for adduct in run.adducts])[adducts]
    masses = slopes * run.mz[rows] + np.array([adduct.molecule_mass(0) for adduct in run.adducts])[adducts]
    sigmas = slopes * evidence.sigmas(rows)
    for one, other in evidence.matching(rows, masses, rows, masses, evidence.reach_ppm):
        one, other = np.array([one, other])[:, (adducts[one] != adducts[other]) & (masses[one] > 0)]
        yield ions[one], ions[other], masses[one] - masses[other], np.hypot(sigmas[one], sigmas[other])
