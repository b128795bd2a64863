"""Ranks a benchmark's queries as `identify` does, and only then looks at their answers.

Each query is also ranked by the no-peaks control, and under each ablation. An ablation leaves out one fitted
term of the score, and uses the other weights as training fitted them again on its validation set.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from mkl_sop.chem.structures import Structure
from mkl_sop.evaluation.outcomes import Outcome, Removed, as_one_run, rank_of
from mkl_sop.evaluation.queries import BenchmarkQuery
from mkl_sop.model.model import Model
from mkl_sop.predictors.formula_prior import formula_keys
from mkl_sop.ranking.evidence import CandidateList, Evidence
from mkl_sop.ranking.ranker import Rankers, rankers_for
from mkl_sop.ranking.ranking import Ranking, rank, score_candidates
from mkl_sop.ranking.scoring import Hit, TermTable, compute_tables, gather_evidence, in_order
from mkl_sop.ranking.tabulation import tabulate, without_candidates
from mkl_sop.ranking.terms import Weights, fast_weights, terms_of
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.spectrum import polarity_of
from mkl_sop.support.arrays import stable_hash
from mkl_sop.training.queries import LabelledQuery

ABLATION = "Ablation"
_WITHOUT_PRIOR = "without the learned prior"
ExtraColumns: TypeAlias = Callable[[LabelledQuery, Ranking, Rankers], dict[str, Any]]
"""A function that returns further columns of ranks.tsv, from a query and its ranking."""


@dataclass(frozen=True, eq=False)
class Evaluated:
    """What a worker finds out about one query."""

    ranks: dict[str, Any]
    """The first columns of its row of ranks.tsv."""
    ablations: dict[str, int | None]
    last_columns: dict[str, Any]
    formula_is_known: bool
    outcomes: dict[Removed, Outcome]


@dataclass(frozen=True)
class Evaluator:
    """Ranks a batch of queries with the model, its control and its ablations. It runs in a worker."""

    rankers: Rankers
    control: Rankers
    ablations: dict[str, dict[int, Weights]]
    """The score weights of each ablation, by its label and the sign of the ion's charge."""
    settings: SearchSettings
    extras: Sequence[ExtraColumns] = ()

    def __call__(self, batch: list[BenchmarkQuery]) -> list[Evaluated]:
        return list(map(self._evaluate, batch))

    def _evaluate(self, benchmarked: BenchmarkQuery) -> Evaluated:
        labelled, reason = benchmarked.labelled, benchmarked.reason
        answer, candidates = labelled.answer, labelled.candidates
        query = replace(
            labelled.query, ions=[ion for ion in labelled.query.ions if ion.adduct.sign in self.rankers]
        )
        if labelled.query.ions and not query.ions:
            reason = f"the model was not trained on {benchmarked.polarity} ions"
        ranking, control = (
            rank(query, candidates, self.rankers, self.settings),
            rankers_for(query, self.control),
        )
        no_peaks = score_candidates(query.without_peaks(), candidates, control, self.settings.fragment_ppm)
        ranks = {
            "feature_id": benchmarked.id,
            "polarity": benchmarked.polarity,
            "inchikey": answer.inchikey,
            "n_candidates": len(ranking.hits),
            # `rows_of_run` fills this in, as a prior that is learned from all queries may change it.
            "rank": None,
            "rank_no_peaks": rank_of(answer, no_peaks),
            "reason": reason,
            "adduct": benchmarked.adduct,
        }
        evidence = _evidence_of(ranking.hits, ranking.rankers)
        ablations = {
            _column(label): _rank_under(weights, evidence, answer)
            for label, weights in self.ablations.items()
        }
        if self.settings.learn_prior:
            ablations[_column(_WITHOUT_PRIOR)] = rank_of(answer, ranking.hits)
        own = (hit for hit in ranking.hits if hit.structure.is_same_compound(answer))
        last_columns = {"shortlisted": next((int(hit.is_shortlisted) for hit in own), None)}
        for extra in self.extras:
            last_columns |= extra(replace(labelled, query=query), ranking, self.rankers)
        prior = next(iter(self.rankers.values())).predictors.formula_prior
        return Evaluated(
            ranks,
            ablations,
            last_columns,
            bool(prior.knows(formula_keys([answer.formula]))[0]),
            {
                removed: Outcome.of(
                    self._without(removed, answer, ranking), answer, for_prior=self.settings.learn_prior
                )
                for removed in Removed
            },
        )

    def _without(self, removed: Removed, answer: Structure, ranking: Ranking) -> Ranking:
        table, rankers = ranking.table, ranking.rankers
        if removed == Removed.NOTHING or table is None:
            return ranking
        if removed == Removed.ANSWER:
            table = without_candidates(table, answer.is_same_compound, rankers)
        else:
            # So many candidates may go that others reach the shortlist.
            others = [hit for hit in ranking.hits if hit.structure.formula != answer.formula]
            weights = {sign: ranker.score_weights for sign, ranker in rankers.items()}
            table = tabulate(
                table.query,
                _scored(_evidence_of(others, rankers), weights),
                rankers,
                self.settings.fragment_ppm,
            )
        return Ranking.of(table, rankers)


def rows_of_run(queries: Sequence[BenchmarkQuery], evaluated: Sequence[Evaluated]) -> list[dict[str, Any]]:
    """Return the rows of ranks.tsv for one benchmark or fold, whose queries are judged as one run.

    The confidences are judged twice: with the lists as given, and with the answer removed from about a third
    of them.
    """
    answers = [query.labelled.answer for query in queries]
    cases = (
        Removed.NOTHING if stable_hash(f"removed {own.block}") % 3 else Removed.ANSWER for own in answers
    )
    as_given = as_one_run([own.outcomes[Removed.NOTHING] for own in evaluated])
    third_removed = as_one_run([own.outcomes[case] for own, case in zip(evaluated, cases, strict=True)])
    return list(map(_row, queries, evaluated, as_given, third_removed))


def _row(
    query: BenchmarkQuery, evaluated: Evaluated, as_given: Outcome, third_removed: Outcome
) -> dict[str, Any]:
    """Return a query's row of ranks.tsv. The columns keep the order that earlier releases gave them."""
    of_formula, of_ion = {}, {}
    if not query.labelled.query.formula:
        of_formula = {
            "rank_of_formula": _place(
                query.labelled.answer.formula, [formula for formula, _ in as_given.formulas]
            ),
            "formula_is_known": int(evaluated.formula_is_known),
        }
        formula, adduct = as_given.first_ion or (None, None)
        of_ion = {
            "rank_of_ion": _place(query.adduct, [adduct for _, adduct in as_given.formulas]),
            "right_formula": int(formula == query.labelled.answer.formula),
            "right_ion": int(adduct == query.adduct),
        }
    exact, close = dict[str, Any](), dict[str, Any]()
    for ending, own in (("", as_given), ("_third_removed", third_removed)):
        exact |= _first_hit(ending, own.confidence, own.is_right)
        close |= _first_hit(f"_close{ending}", own.confidence_close, own.is_close)
    benchmark = {"benchmark": query.benchmark} if query.benchmark else {}
    return (
        evaluated.ranks
        | {"rank": as_given.rank}
        | of_formula
        | exact
        | evaluated.ablations
        | benchmark
        | of_ion
        | close
        | evaluated.last_columns
    )


def _first_hit(ending: str, confidence: float | None, is_right: bool | None) -> dict[str, Any]:
    return {
        f"confidence{ending}": np.nan if confidence is None else confidence,
        f"right{ending}": None if is_right is None else int(is_right),
    }


def _place(wanted: object, ranked: Sequence[object]) -> int | None:
    """Return the rank of `wanted` among the distinct values, from 1, or `None` if it is not there."""
    distinct = list(dict.fromkeys(ranked))
    return distinct.index(wanted) + 1 if wanted in distinct else None


def ablations_of(model: Model) -> dict[str, dict[int, Weights]]:
    """Return the score weights refitted for each ablation, and those of `--fast`, by label and sign."""
    ablations: dict[str, dict[int, Weights]] = {}
    for sign, ranker in model._rankers.items():
        refitted = model.info["polarities"][polarity_of(sign)]["ablation_weights"]
        for label, weights in (refitted | {"as with --fast": fast_weights(ranker.score_weights)}).items():
            ablations.setdefault(label, {})[sign] = weights
    return ablations


def describe_ablations(model: Model, settings: SearchSettings) -> list[dict[str, str]]:
    """Return the ablations as variants for run.json. A run with a learned prior ablates only that prior."""
    labels = [_WITHOUT_PRIOR] if settings.learn_prior else ablations_of(model)
    columns = {"whole score": "rank"} | {label: _column(label) for label in labels}
    return [{"comparison": ABLATION, "label": label, "column": column} for label, column in columns.items()]


def _column(label: str) -> str:
    return f"rank {label}"


def _evidence_of(hits: Sequence[Hit], rankers: Rankers) -> dict[int, Evidence]:
    """Return the hits' candidates by sign, ready to be scored again. Costly terms that they have are kept."""
    evidence = {}
    for sign, ranker in rankers.items():
        if own := [hit for hit in hits if hit.formula_ion.ion.adduct.sign == sign]:
            first = own[0].formula_ion
            listed = CandidateList(
                first.query, [hit.candidate_ion for hit in own], ranker.predictors, first.fragment_ppm
            )
            for name in (term.name for term in terms_of(ranker.score_weights) if term.shortlist):
                listed.costly_values[name] = np.array(
                    [hit.terms[name] if hit.is_shortlisted else np.nan for hit in own]
                )
            evidence[sign] = gather_evidence(listed, ranker.fingerprint)
    return evidence


def _scored(evidence: Mapping[int, Evidence], weights: Mapping[int, Weights]) -> list[TermTable]:
    return compute_tables([(own, weights[sign]) for sign, own in evidence.items()], only_contenders=True)


def _rank_under(
    weights: Mapping[int, Weights], evidence: Mapping[int, Evidence], answer: Structure
) -> int | None:
    """Return the answer's rank if these weights also choose the shortlist, so an ablated term has no say."""
    return rank_of(
        answer, in_order(hit for own in _scored(evidence, weights) for hit in own.hits(weights[own.sign]))
    )
