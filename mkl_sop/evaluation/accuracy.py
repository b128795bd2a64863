"""From the answers' ranks to accuracies, with intervals from a bootstrap over structures.

`ranks` is the table of ranks.tsv, with a row for each query. An answer that is not in its candidate list has
no rank, and counts as a miss. Two controls show what the lists alone give away. The no-peaks control is the
same predictor trained on element counts alone, with the terms that need no peaks. The random control is the
exact expectation of a shuffle of each list.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mkl_sop.support.arrays import Floats

TOP_KS = (1, 5, 10, 20)
BOOTSTRAP_SAMPLES = 2000
NO_PEAKS_CONTROL, RANDOM_CONTROL = "no peaks", "random"
FORMULA, ION = "formula", "ion"
LONG_LIST = 5
LONG_LISTS, CONTESTED = f"{LONG_LIST}+ candidates", f"answer listed, {LONG_LIST}+ candidates"
_ACCURACY_COLUMNS = ["k", "queries", "hits", "accuracy", "ci_low", "ci_high"]


def subsets(ranks: pd.DataFrame, *, in_detail: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the name and the rows of each group of queries for which results are given.

    The groups are all queries, each benchmark and its adducts, and each polarity. `in_detail` adds those of a
    cross-validation, such as the queries whose answer is listed.
    """
    yield "all", ranks
    if "benchmark" in ranks:
        has_several = ranks["benchmark"].nunique() > 1
        for name, queries in by_benchmark(ranks):
            yield from [(name, queries)] * has_several
            yield from (
                (f"{name}: {adduct}" if has_several else adduct, own) for adduct, own in _by_adduct(queries)
            )
    yield from ((str(polarity), queries) for polarity, queries in ranks.groupby("polarity"))
    if in_detail:
        is_listed, is_long = ranks["rank"].notna(), ranks["n_candidates"] >= LONG_LIST
        chosen = {"answer listed": is_listed, LONG_LISTS: is_long, CONTESTED: is_listed & is_long}
        if "formula_is_known" in ranks:
            chosen["formula not in the starter database"] = ranks["formula_is_known"] == 0
        chosen |= {str(adduct): ranks["adduct"] == adduct for adduct in ranks["adduct"].value_counts().index}
        yield from ((name, ranks[rows]) for name, rows in chosen.items() if rows.any())


def by_benchmark(ranks: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each benchmark folder's name and queries. A cross-validation and older formats have none."""
    if "benchmark" in ranks:
        yield from ((str(name), queries) for name, queries in ranks.groupby("benchmark", sort=False))


def _by_adduct(queries: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each true adduct with its queries, the commonest adduct first."""
    for adduct in (
        queries["adduct"].value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    ):
        yield str(adduct), queries[queries["adduct"] == adduct]


def describe_adducts(ranks: pd.DataFrame) -> pd.DataFrame:
    """Return adducts.tsv: by benchmark and true adduct, how often structure, formula and ion are right."""
    counted = {
        "top_1": ("rank", 1),
        "top_10": ("rank", 10),
        "top_1_no_peaks": ("rank_no_peaks", 1),
        "top_10_no_peaks": ("rank_no_peaks", 10),
        "formula": ("rank_of_formula", 1),
        "ion": ("rank_of_ion", 1),
    }
    rows = []
    for name, queries in list(by_benchmark(ranks)) or [("folds", ranks)] if "rank_of_ion" in ranks else ():
        for adduct, own in [("all", queries), *_by_adduct(queries)]:
            hits = (int(hits_at(own, column, k).sum()) for column, k in counted.values())
            rows.append(
                (name, adduct, len(own), *hits, int(own["right_formula"].sum()), int(own["right_ion"].sum()))
            )
    return pd.DataFrame(
        rows, columns=["benchmark", "adduct", "queries", *counted, "first_hit_formula", "first_hit_ion"]
    )


def hits_at(queries: pd.DataFrame, column: str, k: int) -> Floats:
    """Return 1 for each query whose rank in `column` is at most k, and 0 for the others.

    For the random control, return the exact probability of that after a shuffle.
    """
    if column == RANDOM_CONTROL:
        return np.asarray(queries["rank"].notna() * np.minimum(1, k / queries["n_candidates"].clip(lower=1)))
    return (queries[column].to_numpy(float, na_value=np.inf) <= k).astype(float)


def method_columns(method: str) -> dict[str, str]:
    """Return the `column` that `hits_at` takes for the method and for each control, by their labels."""
    return {method: "rank", NO_PEAKS_CONTROL: "rank_no_peaks", RANDOM_CONTROL: RANDOM_CONTROL}


def summarise(ranks: pd.DataFrame, method: str, *, in_detail: bool = False) -> pd.DataFrame:
    """Return summary.tsv: for each subset, method and k, the Top-k accuracy with its 95% interval."""
    rows = []
    for subset, queries in subsets(ranks, in_detail=in_detail):
        resamples = _Resamples(queries)
        formulas = {FORMULA: "rank_of_formula"} if "rank_of_formula" in ranks else {}
        formulas |= {ION: "rank_of_ion"} if "rank_of_ion" in ranks else {}
        for name, column in (method_columns(method) | formulas).items():
            rows += [(subset, name, k, *resamples.describe(hits_at(queries, column, k))) for k in TOP_KS]
    return pd.DataFrame(rows, columns=["subset", "method", *_ACCURACY_COLUMNS]).round(4)


def describe_lists(ranks: pd.DataFrame, *, in_detail: bool) -> pd.DataFrame:
    """Return lists.tsv: for each subset, how many candidate lists hold the answer, and their sizes."""
    rows = []
    for subset, queries in subsets(ranks, in_detail=in_detail):
        listed, sizes = queries["rank"].notna(), queries["n_candidates"].quantile([0.25, 0.5, 0.75, 1])
        lost = (queries["shortlisted"] == 0).sum() if "shortlisted" in queries else None
        rows.append((subset, len(queries), listed.sum(), round(listed.mean(), 4), *sizes, lost))
    sizes_columns = ["candidates_q1", "candidates_median", "candidates_q3", "candidates_max"]
    return pd.DataFrame(
        rows, columns=["subset", "queries", "answer_listed", "coverage", *sizes_columns, "beyond_shortlist"]
    )


def compare(ranks: pd.DataFrame, variants: Sequence[dict[str, str]], *, in_detail: bool) -> pd.DataFrame:
    """Return comparison.tsv: each variant's accuracy, and its paired difference from the first variant."""
    rows = []
    for subset, queries in subsets(ranks, in_detail=in_detail):
        if subset in ("all", CONTESTED, *dict(by_benchmark(ranks))):
            resamples, references = _Resamples(queries), dict[str, str]()
            for variant in variants:
                reference = references.setdefault(variant["comparison"], variant["column"])
                for k in TOP_KS:
                    hits = hits_at(queries, variant["column"], k)
                    paired = resamples.describe(hits - hits_at(queries, reference, k))[2:]
                    rows.append(
                        (
                            subset,
                            variant["comparison"],
                            variant["label"],
                            k,
                            *resamples.describe(hits),
                            *paired,
                        )
                    )
    paired_columns = ["difference", "difference_low", "difference_high"]
    return pd.DataFrame(
        rows, columns=["subset", "comparison", "variant", *_ACCURACY_COLUMNS, *paired_columns]
    ).round(4)


class _Resamples:
    """Bootstrap samples of the queries, in which the spectra of one structure are drawn together."""

    def __init__(self, queries: pd.DataFrame) -> None:
        distinct, structure_of = np.unique(queries["inchikey"].str[:14].to_numpy(), return_inverse=True)
        evenly = np.full(len(distinct), 1 / len(distinct))
        drawn = np.random.default_rng(0).multinomial(len(distinct), evenly, size=BOOTSTRAP_SAMPLES)
        self._weights = drawn[:, structure_of].astype(float)
        self._totals = self._weights.sum(axis=1)

    def describe(self, hits: Floats) -> tuple[int, float, float, float, float]:
        """Return the number of queries, the number of hits, their mean, and the ends of its 95% interval."""
        low, high = np.quantile(self._weights @ hits / self._totals, [0.025, 0.975])
        return len(hits), round(float(hits.sum()), 1), float(hits.mean()), low, high
