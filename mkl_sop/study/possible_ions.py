"""The ions that a feature may turn out to be, once its neighbours are known."""

import math
from collections.abc import Sequence

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.search.ions import Ion
from mkl_sop.search.query import Query

# These ions are too rare to try for every spectrum, but are evident beside a compound's other ions. Their
# odds are set by judgement.
_RARER_IONS = [
    Ion(parse_adduct(text), 0, math.log(odds))
    for text, odds in {
        "[M+2H]2+": 0.02,
        "[M+2Na-H]+": 0.02,
        "[M+H+CH3CN]+": 0.01,
        "[M+Fe-2H]+": 0.01,
        "[M+H-3H2O]+": 0.005,
        "[M+NH4-H2O]+": 0.005,
        "[M+3H]3+": 0.005,
        "[M+Ca-H]+": 0.003,
        "[2M+H-H2O]+": 0.003,
        "[M-2H]2-": 0.02,
        "[M+Na-2H]-": 0.02,
        "[M+NO3]-": 0.01,
        "[M+CF3COO]-": 0.005,
        "[2M+Cl]-": 0.005,
        "[M-3H]3-": 0.003,
    }.items()
]


def possible_ions(query: Query, named_adducts: Sequence[Adduct]) -> list[Ion]:
    """Return the query's own ions and, unless the file or the user has limited those, some rarer ones."""
    if query.adduct_is_known or named_adducts:
        return query.ions
    tried = {ion.adduct for ion in query.ions}
    signs = {adduct.sign for adduct in tried}
    return [
        *query.ions,
        *(ion for ion in _RARER_IONS if ion.adduct.sign in signs and ion.adduct not in tried),
    ]
