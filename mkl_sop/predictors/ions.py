"""Which ions a model tries where the adduct is unknown, and how it judges them by the spectrum."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mkl_sop.chem.adducts import Adduct


@dataclass(frozen=True, eq=False)
class IonModel:
    odds: Mapping[Adduct, float]
    """The prior odds of each ion against [M+H]+ or [M-H]-."""
    weights: Mapping[Adduct, Mapping[str, float]] = field(default_factory=dict)
    """For each of the other ions, the weights of its signals by name."""

    def evidence(self, adduct: Adduct, signals: Mapping[str, float]) -> float:
        """The log odds that the signals add to the ion's prior."""
        return sum(weight * signals[name] for name, weight in self.weights.get(adduct, {}).items())
