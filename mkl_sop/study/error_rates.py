"""How many of a run's names are expected to be wrong. A close isomer of the answer counts as right."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from mkl_sop.ranking.distribution import DECIMALS
from mkl_sop.support.text import counted


def q_values(confidences: Iterable[float]) -> dict[float, float]:
    """Return the q-value for each distinct `confidence_close` of a run's named compounds.

    That is the expected share of wrong names among those at least as confident: their mean of 1 − confidence.
    A compound counts once, however many ions it has.
    """
    q_of, wrong, names = {}, 0.0, 0
    for confidence, count in sorted(Counter(confidences).items(), reverse=True):
        wrong, names = wrong + count * (1 - confidence), names + count
        q_of[confidence] = round(wrong / names, DECIMALS)
    return q_of


@dataclass
class NameCount:
    """Collects the compounds of a run that the model could rate."""

    compounds: int = 0
    listed: float = 0.0
    """How many of them the databases are expected to hold."""
    confidences: Counter[float] = field(default_factory=Counter)
    """The `confidence_close` of those that have a name."""

    def add(self, listed_probability: float, confidence_of_name: float | None) -> None:
        """Count a compound, with the probability that the databases hold it and any name's confidence."""
        self.compounds, self.listed = self.compounds + 1, self.listed + listed_probability
        if confidence_of_name is not None:
            self.confidences[confidence_of_name] += 1

    def described(self, assumed_share: float | None) -> dict[str, Any]:
        """Return the `error_rate` of run.json.

        `assumed_share` is the prior's value for the databases' share, or `None` if the share was estimated.
        """
        wrong = sum(count * (1 - confidence) for confidence, count in sorted(self.confidences.items()))
        return {
            "compounds": self.compounds,
            "names": self.confidences.total(),
            "expected_wrong": round(wrong, 2),
            "database_share": assumed_share or round(self.listed / self.compounds, DECIMALS),
            "share_is_estimated": assumed_share is None,
        }


def describe_error_rate(run: dict[str, Any]) -> list[str]:
    """Return two sentences on the `error_rate` of a run.json, or none if its model could not give one."""
    if not (rate := run.get("error_rate")):
        return []
    names, wrong, share = rate["names"], rate["expected_wrong"], rate["database_share"]
    of_names = "No structure was credible enough to be named."
    if names:
        about = f"{wrong:,.0f}" if wrong >= 10 else f"{wrong:.1f}"
        of_names = (
            f"Of the {counted(names, 'name')} with a confidence, about {about} ({wrong / names:.0%}) are "
            "expected to be wrong, where a close isomer counts as right."
        )
    if rate["share_is_estimated"]:
        compounds = f"{counted(rate['compounds'], 'compound')} with a spectrum"
        return [of_names, f"The databases were estimated to hold {share:.0%} of the {compounds}."]
    return [
        of_names,
        f"The databases were assumed to hold {share:.0%} of the compounds that have candidates.",
    ]
