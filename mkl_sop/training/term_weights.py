"""Fitting the weights of the score's terms, for the whole score and for each ablation."""

from collections.abc import Collection, Sequence

import numpy as np

from mkl_sop.learn.listwise import fit_listwise
from mkl_sop.ranking.evidence import Evidence
from mkl_sop.ranking.scoring import TermTable, compute_tables
from mkl_sop.ranking.terms import Weights, default_weights, terms_of


def fit_term_weights(
    tables: Sequence[TermTable], counts: Sequence[float] | None = None, left_out: Collection[str] = ()
) -> tuple[Weights, float]:
    """Return the weights that make each table's first candidate likeliest, and the loss that remains.

    The weights stay at or above zero, and a prior holds them near the defaults. Without any table, they are
    the defaults. `left_out` names terms that get no weight.
    """
    terms = [term for term in terms_of(default_weights()) if term.name not in left_out]
    weights, loss = np.array([term.default_weight for term in terms]), 0.0
    if tables:
        lists = [np.column_stack([table.columns[term.name] for term in terms]) for table in tables]
        spreads = weights * [term.is_fitted for term in terms]
        weights, loss = fit_listwise(lists, [0] * len(lists), weights, spreads, counts=counts, lowest=0)
    return {term.name: round(weight, 3) for term, weight in zip(terms, weights.tolist(), strict=True)}, loss


def fit_ablations(lists: Sequence[Evidence], counts: Sequence[float] | None = None) -> dict[str, Weights]:
    """Return the score's refitted weights for each ablation, by its label, such as "kernel score alone".

    An ablation's shortlist is also chosen by the terms that it keeps.
    """
    terms = terms_of(default_weights())
    left_out = {f"without {term.short_name}": [term.name] for term in terms if term.is_fitted}
    left_out["kernel score alone"] = [term.name for term in terms if term.name not in ("kernel", "ion")]
    ablations = {}
    for label, names in left_out.items():
        kept = {name: weight for name, weight in default_weights().items() if name not in names}
        ablations[label], _ = fit_term_weights(compute_tables([(own, kept) for own in lists]), counts, names)
    return ablations
