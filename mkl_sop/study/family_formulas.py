"""The term `family`: a formula gains if it differs little from that of a compound with a like spectrum."""

import math
from collections.abc import Sequence

from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.mass_shifts import cost_of_change
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.hypotheses import HypothesisTable

TERM = "family"
# In natural-log odds: the gain, and what each unit of the change's cost takes off it. Rounded from a fit to
# linked library spectra. A difference of water gives 16 times the odds, and one of a hexose 2 times.
_GAIN, _PER_COST = 3.0, 0.25


def with_family(table: HypothesisTable, relatives: Sequence[tuple[str, str]]) -> HypothesisTable:
    """Return the table with the term `family`, from the formulas and adducts of the compound's `relatives`.

    A formula gains by the relative of the same adduct from which it differs least.
    """

    def gain(own: FormulaIon) -> float:
        # Spectra are alike only as the same ion.
        alike = (parse_formula(formula) for formula, adduct in relatives if adduct == str(own.ion.adduct))
        cost = min((cost_of_change(own.formula - formula) for formula in alike), default=math.inf)
        return math.log1p(math.exp(_GAIN - _PER_COST * cost))

    return table.with_terms({TERM: table.by_formula(list(map(gain, table.formula_ions)))})
