"""What a model has learned beside the kernel method."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mkl_sop.chem.adducts import Adduct
from mkl_sop.predictors.formula_prior import FormulaPrior
from mkl_sop.predictors.fragmentation import FragmentationModel
from mkl_sop.predictors.isotopes import IsotopeModel


@dataclass(frozen=True, eq=False)
class IonModel:
    """Which ions a model tries where the adduct is unknown, and how it judges them by the spectrum."""

    odds: Mapping[Adduct, float]
    """The prior odds of each ion against [M+H]+ or [M-H]-."""
    weights: Mapping[Adduct, Mapping[str, float]] = field(default_factory=dict)
    """For each of the other ions, the weights of its signals by name."""

    def evidence(self, adduct: Adduct, signals: Mapping[str, float]) -> float:
        """Return the log odds that a spectrum's signals add to the ion's prior: their weighted sum."""
        return sum(weight * signals[name] for name, weight in self.weights.get(adduct, {}).items())


@dataclass(frozen=True, eq=False)
class Predictors:
    """A model's predictors other than the kernel method. All methods that are compared share them."""

    formula_prior: FormulaPrior
    ions: IonModel
    fragmentation: FragmentationModel | None = None
    isotopes: IsotopeModel = field(default_factory=IsotopeModel)
