"""Which terms each unlisted kind of hypothesis has, and their default weights.

The defaults are the prior of the fit, and the weights for a library that is too small to fit them. They are
rounded from a fit on the bundled model's libraries.
"""

from mkl_sop.ranking.hypotheses import Kind
from mkl_sop.ranking.terms import default_weights

# Training leaves these terms' weights alone. They are log odds already, and weights that were fitted to a
# library would not carry over to a study.
FIXED_TERMS = ("ion", "isotopes")

DEFAULT_UNLISTED_WEIGHTS = {
    Kind.CLOSE_ISOMER: default_weights() | {"constant": -2.7, "mz": 0.8, "crowd": 0.7},
    Kind.UNKNOWN_STRUCTURE: {
        "constant": 1.0,
        "ion": 1.0,
        "isotopes": 1.0,
        "ion_evidence": 1.0,
        "formula_fit": 5.5,
        "explained_intensity": 1.0,
        "precursor": 2.0,
        "composition": 0.1,
        "relatives": 1.9,
        "subformulas": -0.5,
        "common_ions": 0.9,
        "common_losses": 0.7,
        "highest_common_ions": -0.8,
        "has_rivals": -1.5,
        "rival_support": 0.3,
        "has_candidates": -0.8,
        "best_fragments": 0.65,
        "best_kernel": 5.0,
        "mean_support": 0.2,
        "listed_relatives": -1.0,
        "listed_subformulas": 0.3,
        "listed_common_ions": -0.2,
        "listed_common_losses": -0.3,
    },
    Kind.UNTRIED_FORMULA: {
        "constant": 3.2,
        "isotopes": 1.0,
        "peaks": 0.8,
        "highest_common_ions": -0.75,
        "has_rivals": 2.7,
        "rival_support": 0.2,
    },
}
