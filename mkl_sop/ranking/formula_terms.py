"""The terms of a molecular formula's score. A model stores their weights by name."""

from collections.abc import Callable
from dataclasses import dataclass

from mkl_sop.predictors.classes import bundled_classes
from mkl_sop.ranking.evidence import Hypothesis


@dataclass(frozen=True, eq=False)
class FormulaCandidate:
    """A hypothesis, with what is known about it before any structure is considered."""

    hypothesis: Hypothesis
    is_decomposition: bool
    """Whether the precursor's mass suggests it, even without a candidate structure."""
    log_odds: float
    """What enters the score without a weight: the odds of the ion, and the isotope fit."""
    composition_log_odds: float
    is_known: bool
    common_ions: float
    common_losses: float
    ion_evidence: float


@dataclass(frozen=True)
class FormulaTerm:
    name: str
    compute: Callable[[FormulaCandidate, float | None], float]
    """From the formula, and the support of its best structure if it has one."""
    default_weight: float
    is_optional: bool = False
    """It counts only together with the score's term of the same name."""


def _natural_product_prior(formula: FormulaCandidate, _: float | None) -> float:
    return float(bundled_classes().formula_prior([formula.hypothesis.formula])[0])


FORMULA_TERMS = [
    FormulaTerm("formula_fit", lambda formula, _: formula.hypothesis.fit, 7.0),
    FormulaTerm("precursor", lambda formula, _: formula.hypothesis.precursor_fit, 2.0),
    FormulaTerm("composition", lambda formula, _: formula.composition_log_odds, 0.5),
    FormulaTerm("known", lambda formula, _: float(formula.is_known), 2.0),
    FormulaTerm("common_ions", lambda formula, _: formula.common_ions, 0.5),
    FormulaTerm("common_losses", lambda formula, _: formula.common_losses, 0.5),
    FormulaTerm("has_candidates", lambda _, support: float(support is not None), -1.0),
    FormulaTerm("structure", lambda _, support: support or 0.0, 0.3),
    FormulaTerm("ion_evidence", lambda formula, _: formula.ion_evidence, 1.0),
    FormulaTerm("biological", _natural_product_prior, 1.0, is_optional=True),
]


def default_formula_weights() -> dict[str, float]:
    return {term.name: term.default_weight for term in FORMULA_TERMS if not term.is_optional}
