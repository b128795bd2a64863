"""From a query's scored candidates to its table of hypotheses, and from that to one with fewer candidates."""

from collections.abc import Callable, Sequence

import numpy as np

from mkl_sop.chem.structures import Structure
from mkl_sop.predictors.isotopes import WRONG_ISOTOPES
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.formula_search import plausible_formulas
from mkl_sop.ranking.formula_terms import compute_formula_terms
from mkl_sop.ranking.hypotheses import HypothesisTable, Kind, blank_table
from mkl_sop.ranking.lipid_evidence import lipid_formulas
from mkl_sop.ranking.list_terms import with_list_terms
from mkl_sop.ranking.ranker import Rankers, weighted_names
from mkl_sop.ranking.scoring import TermTable, best_first
from mkl_sop.search.query import Query
from mkl_sop.support.arrays import Floats, log_mean

# Training never sees these terms vary, so an untried formula fares as the tried ones do on average, and no
# worse than this. Otherwise an isotope pattern could not speak against all the tried formulas at once.
_LEAST_FOR_UNTRIED = {"isotopes": WRONG_ISOTOPES, "biological": -np.inf}


def tabulate(
    query: Query, scored: Sequence[TermTable], rankers: Rankers, fragment_ppm: float
) -> HypothesisTable:
    """Return the table of hypotheses for a query. `scored` has its candidates' terms for each polarity.

    The table has the kinds of hypothesis that the rankers have weights for. Each structure is in it once, as
    its best ion, and the best comes first.
    """
    candidates = [candidate for own in scored for candidate in own.evidence.listed.candidates]
    their_ions = [formula_ion for own in scored for formula_ion in own.formula_ions]
    scores = np.concatenate([[], *(own.scores(rankers[own.sign].score_weights) for own in scored)])
    order = best_first(scores.tolist(), [candidate.candidate.structure for candidate in candidates])
    candidates, their_ions = [candidates[place] for place in order], [their_ions[place] for place in order]

    # The formulas and ions are the candidates' own, and the most plausible others.
    kinds = [Kind.CANDIDATE, *next(iter(rankers.values())).unlisted_weights]
    predictors = {sign: ranker.predictors for sign, ranker in rankers.items()}
    suggested = plausible_formulas(query, predictors, fragment_ppm) if Kind.UNKNOWN_STRUCTURE in kinds else []
    if "lipid" in weighted_names(rankers):
        suggested += lipid_formulas(query, fragment_ppm)
    by_key = {formula_ion.key: formula_ion for formula_ion in dict.fromkeys(their_ions)}
    by_key |= {key: FormulaIon(query, *key, fragment_ppm) for key in suggested if key not in by_key}
    place_of = {formula_ion: place for place, formula_ion in enumerate(by_key.values())}
    table = blank_table(query, candidates, list(place_of), [place_of[own] for own in their_ions], kinds)

    # A close isomer has its candidate's terms. Rows without a candidate get the NaN at the end.
    terms = {
        name: np.append(values[order], np.nan)[table.candidate_of] for name, values in _joined(scored).items()
    }
    if Kind.UNKNOWN_STRUCTURE not in kinds:
        return table.with_terms(terms)
    # The unlisted hypotheses get their formula's terms. A candidate keeps its own value of a term.
    of_formulas = compute_formula_terms(table.formula_ions, predictors, weighted_names(rankers))
    if of_formulas:
        of_formulas["suggested"] = np.array([key in suggested for key in by_key], float)
        for formula_ion, candidate in dict(zip(their_ions, candidates, strict=True)).items():
            of_formulas["ion"][place_of[formula_ion]] += candidate.mass_log_odds
    for name, values in of_formulas.items():
        least = _LEAST_FOR_UNTRIED.get(name)
        of_untried = np.nan if least is None else max(log_mean(values), least)
        column = table.by_formula(values, of_untried)
        terms[name] = np.where(np.isnan(own := terms.get(name, column)), column, own)
    return with_list_terms(table.with_terms(terms), rankers)


def without_candidates(
    table: HypothesisTable, is_removed: Callable[[Structure], bool], rankers: Rankers
) -> HypothesisTable:
    """Return the table as if the databases lacked these structures. The other candidates keep their terms."""
    is_kept = np.array([not is_removed(own.candidate.structure) for own in table.candidates], bool)
    is_tried = np.zeros(len(table.formula_ions), bool)
    is_tried[table.formula_of[table.rows_of(Kind.CANDIDATE)][is_kept]] = True
    if "suggested" in table.terms:
        is_tried |= table.terms["suggested"][table.rows_of(Kind.UNKNOWN_STRUCTURE)] > 0
    return with_list_terms(table.only(is_kept, is_tried), rankers)


def _joined(scored: Sequence[TermTable]) -> dict[str, Floats]:
    """The columns of the polarities' tables together."""
    parts = [
        own.columns | {"cosine": own.evidence.fingerprints.cosines, "shortlisted": own.is_shortlisted}
        for own in scored
    ]
    return {
        name: np.concatenate(
            [part.get(name, np.full(len(part["cosine"]), np.nan)) for part in parts], dtype=float
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }
