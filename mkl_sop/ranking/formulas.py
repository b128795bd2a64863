"""A feature's formulas in order: its candidates', and those that only its mass suggests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.hypotheses import HypothesisTable, Kind
from mkl_sop.ranking.scoring import Hit
from mkl_sop.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class RankedFormula:
    """A formula and ion of one query, with its score in natural-log odds and its probability."""

    formula_ion: FormulaIon
    structures: int
    """How many of the hits have it."""
    score: float
    probability: float

    def is_of(self, hit: Hit) -> bool:
        """Return whether the hit has this formula and ion."""
        return self.formula_ion.key == hit.formula_ion.key


def formula_of(hit: Hit, formulas: Sequence[RankedFormula]) -> RankedFormula:
    """Return the ranked formula that has the hit's formula and ion."""
    return next(formula for formula in formulas if formula.is_of(hit))


def ranked_formulas(table: HypothesisTable, scores: Floats, probabilities: Floats) -> list[RankedFormula]:
    """Return the table's formulas with these scores and probabilities, best first."""
    sizes = np.bincount(table.formula_of[table.rows_of(Kind.CANDIDATE)], minlength=len(table.formula_ions))
    formulas = map(RankedFormula, table.formula_ions, sizes.tolist(), scores.tolist(), probabilities.tolist())
    return sorted(
        formulas,
        key=lambda own: (-own.score, str(own.formula_ion.formula), str(own.formula_ion.ion.adduct)),
    )
