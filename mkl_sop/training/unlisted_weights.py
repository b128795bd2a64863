"""Fitting how the unlisted hypotheses compete with the candidates, on lists with and without their answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from mkl_sop.chem.close_isomers import are_close
from mkl_sop.chem.structures import Structure
from mkl_sop.learn.listwise import fit_softmax
from mkl_sop.ranking.coverage import Coverage, Shares, coverage_of, log_odds_at
from mkl_sop.ranking.hypotheses import HypothesisTable, Kind, KindWeights
from mkl_sop.ranking.ranker import Rankers, weights_of
from mkl_sop.ranking.tabulation import without_candidates
from mkl_sop.ranking.unlisted_weights import DEFAULT_UNLISTED_WEIGHTS, FIXED_TERMS
from mkl_sop.support.arrays import Floats

# The standard deviation of the weights' prior, which is centred on the defaults.
_SPREAD = 3.0


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """One spectrum's hypotheses, with those that are true marked."""

    table: HypothesisTable
    is_true: np.ndarray
    """Whether each row is true. Several are if the answer is a close isomer of several candidates."""
    count: float
    """How much it counts in the fit."""


def with_and_without_answer(
    table: HypothesisTable, answer: Structure, count: float, rankers: Rankers
) -> Iterator[LabelledTable]:
    """Yield the whole table, the table without the answer, and that without any candidate of its formula.

    They get a half, a quarter and a quarter of `count`.
    """
    for is_removed, share in (
        (lambda _: False, 0.5),
        (answer.is_same_compound, 0.25),
        (lambda structure: structure.formula == answer.formula, 0.25),
    ):
        own = without_candidates(table, is_removed, rankers)
        yield LabelledTable(own, true_rows(own, answer), share * count)


def true_rows(table: HypothesisTable, answer: Structure | None) -> np.ndarray:
    """Return a mask of the true hypotheses, of the most specific kind that fits the answer.

    For noise, whose `answer` is `None`, the untried formula is true.
    """
    if answer is not None:
        structures = [own.candidate.structure for own in table.candidates]
        is_same = [structure.is_same_compound(answer) for structure in structures]
        has_formula = [own.formula == answer.formula for own in table.formula_ions]
        for kind, is_true, place_of in (
            (Kind.CANDIDATE, is_same, table.candidate_of),
            (Kind.CLOSE_ISOMER, are_close(answer, structures), table.candidate_of),
            (Kind.UNKNOWN_STRUCTURE, has_formula, table.formula_of),
        ):
            if any(is_true):
                return np.asarray((table.kinds == kind) & np.array(is_true)[place_of])
    return np.asarray(table.kinds == Kind.UNTRIED_FORMULA)


def fit_unlisted_weights(labelled: Sequence[LabelledTable], rankers: Rankers) -> KindWeights:
    """Return the unlisted hypotheses' weights under which the true rows are likeliest.

    The candidates keep their scores. The weights hold for databases that cover a run as `PRIOR_SHARES` says,
    whatever shares these lists have.
    """
    defaults, shares = DEFAULT_UNLISTED_WEIGHTS, _shares_among(labelled)
    kinds = np.concatenate([own.table.kinds for own in labelled])
    scores = np.concatenate([own.table.scores(weights_of(rankers)) for own in labelled])
    coverage = np.concatenate([coverage_of(own.table) for own in labelled])
    names = [(kind, name) for kind, weights in defaults.items() for name in weights]
    columns = chain(
        [log_odds_at(shares, scores * (kinds == Kind.CANDIDATE), coverage)],
        (_term(labelled, name) * (kinds == kind) for kind, name in names),
    )
    fitted, _ = fit_softmax(
        sparse.hstack([sparse.csc_array(column[:, None]) for column in columns], "csr"),
        [len(own.is_true) for own in labelled],
        np.concatenate([own.is_true for own in labelled]),
        np.array([1.0, *(defaults[kind][name] for kind, name in names)]),
        np.array([0.0, *(0.0 if name in FIXED_TERMS else _SPREAD for _, name in names)]),
        np.array([own.count for own in labelled]),
    )
    weight_of = dict(zip(names, fitted[1:].round(3).tolist(), strict=True))
    return {kind: {name: weight_of[kind, name] for name in weights} for kind, weights in defaults.items()}


def _shares_among(labelled: Sequence[LabelledTable]) -> Shares:
    counts = np.ones(len(Coverage))
    for own in labelled:
        if own.table.candidates:
            counts[coverage_of(own.table)[own.is_true][0]] += own.count
    return tuple(counts / counts.sum())


def _term(labelled: Sequence[LabelledTable], name: str) -> Floats:
    parts = [own.table.terms.get(name, np.zeros(len(own.is_true))) for own in labelled]
    return np.asarray(np.nan_to_num(np.concatenate(parts)))
