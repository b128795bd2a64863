"""The terms that judge a formula and ion without any structure. A model stores their weights by name."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from mkl_sop.predictors.formula_prior import as_counts, formula_keys
from mkl_sop.predictors.fragmentation import peak_scale
from mkl_sop.predictors.shared import Predictors
from mkl_sop.predictors.structure_classes import bundled_classes
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.formula_search import ion_log_odds
from mkl_sop.ranking.ion_evidence import ion_evidence
from mkl_sop.ranking.lipid_evidence import evidence_for_unknown
from mkl_sop.support.arrays import Floats


class _Formulas:
    """One query's formulas and ions, with what several terms share. `predictors` are by sign."""

    def __init__(self, formula_ions: Sequence[FormulaIon], predictors: Mapping[int, Predictors]) -> None:
        self._formula_ions, self._predictors = formula_ions, predictors
        self.formulas = [own.formula for own in formula_ions]
        self.prior = next(iter(predictors.values())).formula_prior
        self.scale = peak_scale(formula_ions[0].query.peaks, formula_ions[0].fragment_ppm)

    def each(self, value: Callable[[FormulaIon], float]) -> Floats:
        return np.array(list(map(value, self._formula_ions)), float)

    def predictors_of(self, formula_ion: FormulaIon) -> Predictors:
        return self._predictors[formula_ion.ion.adduct.sign]

    @cached_property
    def keys(self) -> np.ndarray:
        return formula_keys(self.formulas)

    @cached_property
    def commonness(self) -> Floats:
        """How often the library has seen each formula's fragments, and their losses, as 2 × formulas."""
        models = [self.predictors_of(own).fragmentation for own in self._formula_ions]
        pairs = [
            model.commonness(own.annotation.fragments, self.scale) if model else (0.0, 0.0)
            for own, model in zip(self._formula_ions, models, strict=True)
        ]
        return np.array(pairs).T


def _log_subformulas(formula_ion: FormulaIon) -> float:
    """Return the log of the number of subformulas, C and H aside. With many, peaks match by chance."""
    return sum(math.log1p(count) for symbol, count in formula_ion.formula.atoms if symbol not in ("C", "H"))


FORMULA_TERMS: dict[str, Callable[[_Formulas], Floats]] = {
    "ion": lambda of: of.each(lambda own: ion_log_odds(own.ion, own.query)),
    "isotopes": lambda of: of.each(lambda own: own.isotope_fit(of.predictors_of(own).isotopes) or 0.0),
    "ion_evidence": lambda of: of.each(lambda own: ion_evidence(own, of.predictors_of(own).ions)),
    "formula_fit": lambda of: of.each(lambda own: own.fit),
    "precursor": lambda of: of.each(lambda own: own.precursor_fit),
    "composition": lambda of: of.prior.composition(as_counts(of.formulas)),
    "relatives": lambda of: of.prior.relatives(of.keys),
    "common_ions": lambda of: of.commonness[0],
    "common_losses": lambda of: of.commonness[1],
    "explained_intensity": lambda of: of.each(lambda own: own.annotation.explained_intensity),
    "subformulas": lambda of: of.each(_log_subformulas),
    "biological": lambda of: bundled_classes().formula_prior(of.formulas),
    "lipid": lambda of: of.each(evidence_for_unknown),
    # Only models before format 4 have it. A fit would take it for "has candidates".
    "known": lambda of: of.prior.knows(of.keys).astype(float),
}


def compute_formula_terms(
    formula_ions: Sequence[FormulaIon], predictors: Mapping[int, Predictors], names: Collection[str]
) -> dict[str, Floats]:
    """Compute those of `FORMULA_TERMS` that are in `names`, with a value for each of a query's formulas."""
    if not formula_ions:
        return {}
    formulas = _Formulas(formula_ions, predictors)
    return {name: compute(formulas) for name, compute in FORMULA_TERMS.items() if name in names}
