"""Ranking a feature's molecular formulas: its candidates', and those that only its mass suggests."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, repeat
from typing import TypeAlias

import numpy as np

from mkl_sop.chem.decomposition import ELEMENTS, decompose
from mkl_sop.chem.formula import Formula
from mkl_sop.predictors.formula_prior import FormulaPrior, as_counts, count_keys, formula_keys
from mkl_sop.predictors.fragmentation import peak_scale
from mkl_sop.predictors.shared import Predictors
from mkl_sop.ranking.evidence import Hypothesis
from mkl_sop.ranking.formula_terms import FORMULA_TERMS, FormulaCandidate
from mkl_sop.ranking.ion_evidence import ion_evidence
from mkl_sop.ranking.ranker import Rankers, rankers_for
from mkl_sop.ranking.scoring import Hit
from mkl_sop.ranking.terms import Weights, terms_of
from mkl_sop.search.ions import Ion
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.support.arrays import softmax

LEADING_FORMULAS = 5
# Of the decompositions, only the most plausible are compared with the peaks.
_ANNOTATED_FORMULAS = 40
_WIDEST_PPM = 50.0
# Heavier molecules exceed the decomposition's bounds on C, N and O, and would get absurd formulas.
_HEAVIEST = 1200.0
# In natural-log odds.
_KNOWN_FORMULA_BONUS = 4.0
_PERMANENT_ION_COST = 3.0

ScoredFormula: TypeAlias = tuple[Hypothesis, int, dict[str, float], float]
"""A `RankedFormula` without its probability."""


@dataclass(frozen=True, eq=False)
class RankedFormula:
    hypothesis: Hypothesis
    structures: int
    """How many of the hits have it."""
    terms: dict[str, float]
    score: float
    probability: float

    def is_of(self, hit: Hit) -> bool:
        return self.hypothesis.key == hit.hypothesis.key


def formula_of(hit: Hit, formulas: Sequence[RankedFormula]) -> RankedFormula:
    """The hit's own among a query's ranked formulas."""
    return next(formula for formula in formulas if formula.is_of(hit))


def formula_candidates(
    query: Query, hits: Sequence[Hit], predictors: Mapping[int, Predictors], fragment_ppm: float
) -> list[FormulaCandidate]:
    """The hits' formulas and the plausible decompositions of the precursor. `predictors` are by sign."""
    prior = next(iter(predictors.values())).formula_prior
    suggested = plausible_formulas(query, prior)
    hit_of = {hit.hypothesis.key: hit for hit in hits}
    hypotheses = [hit.hypothesis for hit in hit_of.values()]
    hypotheses += [Hypothesis(query, *key, fragment_ppm) for key in suggested if key not in hit_of]
    candidates = []
    for candidate in describe_formulas(hypotheses, predictors):
        hit = hit_of.get(key := candidate.hypothesis.key)
        if hit:
            log_odds = candidate.log_odds + hit.mass_penalty
            candidates.append(replace(candidate, is_decomposition=key in suggested, log_odds=log_odds))
        else:
            candidates.append(candidate)
    return candidates


def describe_formulas(
    hypotheses: Sequence[Hypothesis], predictors: Mapping[int, Predictors]
) -> list[FormulaCandidate]:
    """What the formula score needs to know about each hypothesis of one query."""
    if not hypotheses:
        return []
    prior, query = next(iter(predictors.values())).formula_prior, hypotheses[0].query
    formulas = [hypothesis.formula for hypothesis in hypotheses]
    compositions, known = prior.log_odds(as_counts(formulas)), prior.knows(formula_keys(formulas))
    scale, candidates = peak_scale(query.peaks, hypotheses[0].fragment_ppm), []
    for hypothesis, composition, is_known in zip(
        hypotheses, compositions.tolist(), known.tolist(), strict=True
    ):
        own, fragments = predictors[hypothesis.ion.adduct.sign], hypothesis.annotation.fragments
        ions, losses = own.fragmentation.commonness(fragments, scale) if own.fragmentation else (0.0, 0.0)
        log_odds = _ion_log_odds(hypothesis.ion, query) + (hypothesis.isotope_fit or 0.0)
        of_ion = ion_evidence(hypothesis, own.ions)
        candidates.append(
            FormulaCandidate(hypothesis, True, log_odds, composition, is_known, ions, losses, of_ion)
        )
    return candidates


def rank_formulas(
    candidates: Sequence[FormulaCandidate], hits: Sequence[Hit], rankers: Rankers
) -> list[RankedFormula]:
    """Score the formulas, best first.

    `hits` are in order, so that each is supported by its best structure.
    """
    sizes = Counter(hit.hypothesis.key for hit in hits)
    best = {hit.hypothesis.key: hit for hit in reversed(hits)}
    rows = []
    for candidate in candidates:
        hypothesis = candidate.hypothesis
        hit, ranker = best.get(hypothesis.key), rankers[hypothesis.ion.adduct.sign]
        if hit or candidate.is_decomposition:
            support, weights = _support(hit, ranker.score_weights) if hit else None, ranker.formula_weights
            terms = {
                term.name: term.compute(candidate, support) for term in FORMULA_TERMS if term.name in weights
            }
            score = candidate.log_odds + sum(weights[name] * value for name, value in terms.items())
            rows.append((hypothesis, sizes[hypothesis.key], terms, score))
    return with_probabilities(rows)


def with_probabilities(scored: Iterable[ScoredFormula]) -> list[RankedFormula]:
    """The formulas in order, each with its softmax probability."""
    rows = sorted(scored, key=lambda row: (-row[3], str(row[0].formula), str(row[0].ion.adduct)))
    probabilities = softmax([row[3] for row in rows]).tolist() if rows else []
    return [RankedFormula(*row, probability) for row, probability in zip(rows, probabilities, strict=True)]


def likeliest_formulas(rankers: Rankers, query: Query, settings: SearchSettings) -> list[str]:
    """The best few formulas without any candidates, for a service that can only be asked by formula."""
    predictors = {sign: ranker.predictors for sign, ranker in rankers.items()}
    ranked = rank_formulas(
        formula_candidates(query, [], predictors, settings.fragment_ppm), [], rankers_for(query, rankers)
    )
    return list(dict.fromkeys(formula.hypothesis.formula_text for formula in ranked))[:LEADING_FORMULAS]


def _support(hit: Hit, weights: Weights) -> float:
    """The part of a hit's score that speaks for its formula, beyond the formula's own terms."""
    return sum(
        weights[term.name] * hit.terms[term.name] for term in terms_of(weights) if term.supports_formula
    )


def _ion_log_odds(ion: Ion, query: Query) -> float:
    """A database holds few permanent ions, but a decomposition has as many of those as of molecules."""
    is_unstated = ion.own_charge and len(query.ions) > 1 and not query.ions[0].own_charge
    return ion.log_odds - (_PERMANENT_ION_COST if is_unstated else 0.0)


def plausible_formulas(query: Query, prior: FormulaPrior) -> dict[tuple[Formula, Ion], None]:
    """The stated formula or, without one, the most plausible formulas of the precursor's mass."""
    if query.formula:
        ions = (ion for ion in query.ions if ion.reaches(query.formula, query.precursor_mz, query.ppm))
        return {(query.formula, ion): None for ion in ions}
    with_odds = tuple((ion, _ion_log_odds(ion, query)) for ion in query.ions if not ion.only_inner_salts)
    return _decompositions(with_odds, query.precursor_mz, min(query.ppm, _WIDEST_PPM), query.elements, prior)


# A compound's spectra at several energies, or in several runs, often state the very same precursor.
@lru_cache(maxsize=64)
def _decompositions(
    ions: tuple[tuple[Ion, float], ...],
    precursor_mz: float,
    ppm: float,
    elements: Collection[str] | None,
    prior: FormulaPrior,
) -> dict[tuple[Formula, Ion], None]:
    """Each ion comes with its log odds."""
    found: list[tuple[float, list[int], Ion]] = []
    for ion, log_odds in ions:
        low, high = ion.mass_range(precursor_mz, ppm)
        if high > _HEAVIEST:
            continue
        counts = decompose(low, high, ion.own_charge)
        if elements:
            counts = counts[~counts[:, [symbol not in elements for symbol in ELEMENTS]].any(axis=1)]
        odds = prior.log_odds(counts) + _KNOWN_FORMULA_BONUS * prior.knows(count_keys(counts)) + log_odds
        leading = np.argsort(-odds, kind="stable")[: 2 * _ANNOTATED_FORMULAS]
        found += zip(odds[leading].tolist(), counts[leading].tolist(), repeat(ion))
    found.sort(key=lambda decomposition: -decomposition[0])
    keys = ((Formula.from_row(ELEMENTS, row), ion) for _, row, ion in found)
    possible = (key for key in keys if key[1].adduct.ion_formula(key[0]).is_physical)
    return dict.fromkeys(islice(possible, _ANNOTATED_FORMULAS))
