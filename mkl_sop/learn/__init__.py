"""The IOKR family on kernel matrices, for any task with structured outputs. It knows no chemistry.

The estimators take kernel matrices, centre them, and predict by choosing among candidate outputs. The other
public functions compute risks and a PAC-Bayes bound. The names in `__all__` are public. The modules are
private and may change.

All modules share this notation. There are ℓ training pairs (x_i, y_i) and K input kernels K_k, which are
combined as K_X = Σ μ_k K_k. Ψ holds the d output features ψ(y_i) as columns, and K_Y = ΨᵀΨ. Both sides are
centred on the training examples, so a predictor h estimates the centred ψ(y). A candidate y scores
⟨h(x) + mean ψ, ψ(y)⟩. Where all ψ(y) are equally long, that ranks the candidates by their distance to the
prediction.

The numbers of theorems, propositions, sections and equations are those in the supplements of two papers:

- Brouard, Bach, Böcker and Rousu (ACML 2017, PMLR 77), for MP-IOKR.
- Giguère, Laviolette, Marchand and Sylla (ICML 2013, PMLR 28), for SOSC and the risks.
"""

from mkl_sop.learn.estimators import IOKR, MPIOKR, SOSC, ExactMPIOKR
from mkl_sop.learn.risk import expected_closeness, expected_squared_residual, loss_bound, pac_bayes_bound

__all__ = [
    "IOKR",
    "MPIOKR",
    "SOSC",
    "ExactMPIOKR",
    "expected_closeness",
    "expected_squared_residual",
    "loss_bound",
    "pac_bayes_bound",
]
