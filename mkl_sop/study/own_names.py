"""Whether a feature's own answer outweighs the join that would give it another compound's."""

import math
from collections.abc import Sequence

from mkl_sop.chem.formula import Formula
from mkl_sop.ranking.levels import FORMULA, MASS, level_of_hit
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.study.grouping import Join, Relation
from mkl_sop.study.links import LEAST_LOG_ODDS

# So often, an ion that another compound gives is also the ion of a listed one, as adenine is of adenosine.
_ALSO_LISTED = 0.05


def outweighs(alone: Ranking, join: Join, answers: Sequence[tuple[Formula, int]]) -> bool:
    """`alone` is the feature's own ranking, and `answers` has its group's best formula and charge, if any."""
    if not (alone.hits and alone.distribution):
        return False
    first = alone.hits[0].formula_ion
    if level_of_hit(alone, 0) in (FORMULA, MASS) or (first.formula, first.ion.own_charge) in answers:
        return False
    doubt = 1 - alone.distribution.close(0)
    return join.log_odds + math.log(_ALSO_LISTED + (1 - _ALSO_LISTED) * doubt) < LEAST_LOG_ODDS


def possible_parent(declined: Join) -> FeatureWarning:
    article = "" if declined.relation == Relation.ADDUCT else "an "
    text = (
        f"possible parent {declined.partner}: it may instead be {article}{declined.relation} of that compound"
    )
    return FeatureWarning(WarningKind.POSSIBLE_PARENT, text)
