"""Ranking a feature's molecular formulas: its candidates', and those that only its mass suggests."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mkl_sop.chem.decomposition import ELEMENTS, decompose
from mkl_sop.chem.formula import Formula
from mkl_sop.predictors.formula_prior import as_counts, count_keys, formula_keys, usual_formulas
from mkl_sop.predictors.fragmentation import peak_scale
from mkl_sop.ranking.ranker import USUAL_FORMULA_WEIGHTS, Ranker
from mkl_sop.ranking.scoring import Hit, precursor_fit
from mkl_sop.search.ions import Ion
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.annotation import Annotation, annotate
from mkl_sop.spectra.isotopes import isotope_fit
from mkl_sop.support.arrays import Floats, softmax

LEADING_FORMULAS = 5
# Of the decompositions, only the most usual are compared with the peaks.
_ANNOTATED_FORMULAS = 40
_WIDEST_PPM = 50.0
# Heavier molecules exceed the decomposition's bounds on C, N and O, and would get absurd formulas.
_HEAVIEST = 1200.0
# In natural-log odds.
_KNOWN_FORMULA_BONUS = 4.0
_PERMANENT_ION_COST = 3.0
Key = tuple[Formula, Ion]


@dataclass(frozen=True, eq=False)
class Option:
    formula: Formula
    ion: Ion
    annotation: Annotation
    is_decomposition: bool
    ppm_error: float
    isotope_fit: float | None
    log_odds: float
    terms: dict[str, float]
    """Those that need no structure."""


@dataclass(frozen=True, eq=False)
class RankedFormula:
    option: Option
    candidates: int
    terms: Floats
    """In the order of the formula weights."""
    score: float
    probability: float

    @property
    def ion(self) -> Ion:
        return self.option.ion

    @property
    def text(self) -> str:
        return self.option.formula.with_charge(self.ion.own_charge)

    def is_of(self, hit: Hit) -> bool:
        return (self.option.formula, self.ion) == _key(hit)


def formula_options(
    query: Query, hits: Sequence[Hit], rankers: dict[int, Ranker], settings: SearchSettings
) -> list[Option]:
    suggested, ppm = _suggested(query, settings.ppm), settings.fragment_ppm
    annotations: dict[Key, Annotation] = {_key(hit): hit.annotation for hit in hits}
    penalties = {_key(hit): hit.match.log_odds - hit.match.ion.log_odds for hit in hits}
    for formula, ion in suggested:
        if (formula, ion) not in annotations:
            annotations[formula, ion] = annotate(query.peaks, formula, ion.own_charge, ion.adduct, ppm)
    formulas, prior = [formula for formula, _ in annotations], usual_formulas()
    scale, options = peak_scale(query.peaks, ppm), []
    described = zip(
        annotations.items(),
        prior.usualness(as_counts(formulas)).tolist(),
        prior.knows(formula_keys(formulas)).tolist(),
        strict=True,
    )
    for ((formula, ion), annotation), usualness, is_known in described:
        breaking = rankers[ion.adduct.sign].breaking
        ions, losses = breaking.usualness(annotation.fragments, scale) if breaking else (0.0, 0.0)
        terms = {
            "formula_fit": annotation.fit,
            "precursor": precursor_fit(query, ion, formula, ppm),
            "composition": usualness,
            "known": float(is_known),
            "usual_ions": ions,
            "usual_losses": losses,
        }
        isotopes = (
            isotope_fit(query.isotopes, ion.adduct.ion_formula(formula)) if query.isotopes[1:] else None
        )
        log_odds = _log_odds(ion, query) + (isotopes or 0.0) + penalties.get((formula, ion), 0.0)
        error = ion.ppm_error(formula, query.precursor_mz)
        options.append(
            Option(formula, ion, annotation, (formula, ion) in suggested, error, isotopes, log_odds, terms)
        )
    return options


def rank_formulas(
    options: Sequence[Option], hits: Sequence[Hit], rankers: dict[int, Ranker]
) -> list[RankedFormula]:
    """`hits` are in order, so that each formula is backed by its best structure."""
    sizes, best = Counter(map(_key, hits)), {_key(hit): hit for hit in reversed(hits)}
    rows = []
    for option in options:
        hit, ranker = best.get((option.formula, option.ion)), rankers[option.ion.adduct.sign]
        if hit or option.is_decomposition:
            weights = ranker.score_weights
            backing = (
                weights.kernel * hit.kernel_score + weights.fragments * hit.fragment_score if hit else 0.0
            )
            named = option.terms | {"has_candidates": float(hit is not None), "structure": backing}
            terms = np.array([named[name] for name in USUAL_FORMULA_WEIGHTS])
            score = option.log_odds + sum(
                weight * named[name] for name, weight in ranker.formula_weights.items()
            )
            rows.append((option, sizes[option.formula, option.ion], terms, score))
    rows.sort(key=lambda row: (-row[3], str(row[0].formula), str(row[0].ion.adduct)))
    chances = softmax([row[3] for row in rows]).tolist() if rows else []
    return [RankedFormula(*row, chance) for row, chance in zip(rows, chances, strict=True)]


def leading_formulas(query: Query, rankers: dict[int, Ranker], settings: SearchSettings) -> list[str]:
    """For a service that can only be asked by formula."""
    ranked = rank_formulas(formula_options(query, [], rankers, settings), [], rankers)
    return list(dict.fromkeys(one.text for one in ranked))[:LEADING_FORMULAS]


def _key(hit: Hit) -> Key:
    return hit.match.candidate.structure.formula, hit.match.ion


def _log_odds(ion: Ion, query: Query) -> float:
    """A database holds few permanent ions, but a decomposition has as many of those as of molecules."""
    is_unasked = ion.own_charge and len(query.ions) > 1 and not query.ions[0].own_charge
    return ion.log_odds - (_PERMANENT_ION_COST if is_unasked else 0.0)


def _suggested(query: Query, ppm: float) -> dict[Key, None]:
    """The stated formula or, without one, the most usual formulas of the precursor's mass."""
    if query.formula:
        return {
            (query.formula, ion): None
            for ion in query.ions
            if ion.reaches(query.formula, query.precursor_mz, ppm)
        }
    prior, found = usual_formulas(), []
    for ion in (ion for ion in query.ions if not ion.only_inner_salts):
        low, high = ion.mass_range(query.precursor_mz, min(ppm, _WIDEST_PPM))
        if high > _HEAVIEST:
            continue
        counts = decompose(low, high, ion.own_charge)
        odds = (
            prior.usualness(counts)
            + _KNOWN_FORMULA_BONUS * prior.knows(count_keys(counts))
            + _log_odds(ion, query)
        )
        leading = np.argsort(-odds, kind="stable")[: 2 * _ANNOTATED_FORMULAS]
        found += [(odds[row], counts[row], ion) for row in leading]
    found.sort(key=lambda option: -option[0])
    keys = ((Formula.from_row(ELEMENTS, row), ion) for _, row, ion in found)
    possible = (key for key in keys if key[1].adduct.ion_formula(key[0]).is_physical)
    return dict.fromkeys(islice(possible, _ANNOTATED_FORMULAS))
