"""What a model has learned beside the kernel method."""

from dataclasses import dataclass, field

from mkl_sop.predictors.formula_prior import FormulaPrior
from mkl_sop.predictors.fragmentation import FragmentationModel
from mkl_sop.predictors.ions import IonModel
from mkl_sop.predictors.isotopes import IsotopeModel


@dataclass(frozen=True, eq=False)
class Predictors:
    """They do not depend on the kernel method, so all methods that are compared share them."""

    formula_prior: FormulaPrior
    ions: IonModel
    fragmentation: FragmentationModel | None = None
    isotopes: IsotopeModel = field(default_factory=IsotopeModel)
