"""How often a name is wrong, and whether the stated error rate holds, when some answers are removed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mkl_sop.chem.structures import Structure
from mkl_sop.evaluation.calibration import calibration_error
from mkl_sop.evaluation.outcomes import Outcome, Removed, as_one_run
from mkl_sop.study.error_rates import q_values
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.errors import MklSopError, quoted

Q_VALUE = 0.1
# One choice of the removed answers is noisy, so the results are means over several. With five draws and 80%
# removed, each answer is kept in one draw.
DRAWS = 5


@dataclass(frozen=True, eq=False)
class JudgedQuery:
    """A query's answer, with its outcome for each way of removing candidates."""

    run: str
    """Its benchmark or fold. Each estimates for itself what share of its answers the candidates hold."""
    answer: Structure
    outcomes: Mapping[Removed, Outcome]


def parse_shares(text: str) -> list[float]:
    """Return the sorted shares that the text of `--remove-answers` lists, such as "0.5,0.8"."""
    try:
        shares = sorted({float(part) for part in text.split(",")})
    except ValueError:
        shares = []
    if not shares or not all(0 <= share <= 1 for share in shares):
        raise MklSopError(f"--remove-answers takes shares from 0 to 1, such as 0.5,0.8, not {quoted(text)}")
    return shares


def describe_error_rates(queries: Sequence[JudgedQuery], shares: Sequence[float]) -> list[dict[str, Any]]:
    """Return the rows of error_rates.tsv, as means over the draws. Only a calibrated model gives any.

    For each of the `shares`, that share of the answers is taken out of the candidates: once alone, and once
    with all structures of the same formula.
    """
    runs: dict[str, list[JudgedQuery]] = {}
    for query in queries:
        runs.setdefault(query.run, []).append(query)
    cases = [(0.0, Removed.NOTHING)]
    cases += [(share, removed) for removed in (Removed.ANSWER, Removed.FORMULA) for share in shares if share]
    rows = []
    for share, removed in cases:
        for draw in range(DRAWS if 0 < share < 1 else 1):
            judged = pd.concat(_judged(name, own, share, removed, draw) for name, own in runs.items())
            if judged["listed_probability"].isna().all():
                return []
            subsets = [("all", judged), *(judged.groupby("run", sort=False) if len(runs) > 1 else [])]
            case = {"removed": removed.value, "share_removed": share}
            rows += [{"subset": name, **case, **_figures(own)} for name, own in subsets]
    means = pd.DataFrame(rows).groupby(["subset", "removed", "share_removed"], sort=False).mean().round(3)
    by_subset = means.reset_index().sort_values("subset", key=lambda names: names != "all", kind="stable")
    return [
        {str(name): None if pd.isna(cell) else cell for name, cell in row.items()}
        for row in by_subset.to_dict("records")
    ]


def _is_removed(queries: Sequence[JudgedQuery], share: float, draw: int) -> Iterator[bool]:
    """Yield whether each query's answer is removed in this draw.

    The structures are ordered by a hash, and `share` of them are taken. Each draw starts at another place in
    that order.
    """
    blocks = sorted(
        {query.answer.block for query in queries}, key=lambda block: stable_hash(f"removed {block}")
    )
    chosen = set(np.roll(blocks, draw * len(blocks) // DRAWS)[: round(share * len(blocks))].tolist())
    return (query.answer.block in chosen for query in queries)


def _judged(
    name: str, queries: Sequence[JudgedQuery], share: float, removed: Removed, draw: int
) -> pd.DataFrame:
    """Return a row for each query of one run, with its outcome and q-value once this share is removed."""
    cases = (removed if is_removed else Removed.NOTHING for is_removed in _is_removed(queries, share, draw))
    outcomes = as_one_run([query.outcomes[case] for query, case in zip(queries, cases, strict=True)])
    of_names = [own.confidence_close if own.is_named else None for own in outcomes]
    q_of = q_values(confidence for confidence in of_names if confidence is not None)
    columns = "is_listed", "is_right", "is_close", "confidence", "confidence_close", "listed_probability"
    return pd.DataFrame(
        {column: np.array([getattr(own, column) for own in outcomes], float) for column in columns}
        | {
            "q_value": [np.nan if confidence is None else q_of[confidence] for confidence in of_names],
            "has_formula": [
                any(formula == query.answer.formula for formula, _ in own.formulas[:1])
                for query, own in zip(queries, outcomes, strict=True)
            ],
        }
    ).assign(run=name)


def _figures(judged: pd.DataFrame) -> dict[str, float]:
    rated, named = judged.dropna(subset="confidence"), judged.dropna(subset="q_value")
    accepted = named[named["q_value"] <= Q_VALUE]
    errors = {
        f"calibration_error{ending}": calibration_error(
            rated[f"confidence{ending}"].to_numpy(), rated[truth].to_numpy()
        )
        if len(rated)
        else np.nan
        for ending, truth in (("", "is_right"), ("_close", "is_close"))
    }
    return {
        "queries": len(judged),
        "share_listed": judged["is_listed"].mean(),
        "share_estimated": judged["listed_probability"].mean(),
        "first_hit_right": judged["is_right"].sum(),
        "first_formula_right": judged["has_formula"].sum(),
        "names": len(named),
        "names_wrong": (1 - named["is_close"]).sum(),
        "names_expected_wrong": (1 - named["confidence_close"]).sum(),
        "names_at_q": len(accepted),
        "wrong_at_q": (1 - accepted["is_close"]).sum(),
        **errors,
    }
