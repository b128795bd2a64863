"""Whether a feature's own answer outweighs the join that would give it another compound's.

A metabolite is often a fragment of another, so a join must outweigh a credible name that the feature has
alone. The join's odds are multiplied by 0.05 + 0.95 (1 − `confidence_close`), and must still reach the
threshold for joining. Against a name, an in-source fragment counts only on times, areas and the exporter. So
without a quantification table a confident name nearly always stays, even that of a true fragment.
"""

import math
from collections.abc import Sequence

from mkl_sop.chem.formula import Formula
from mkl_sop.ranking.levels import FORMULA, MASS, level_of_hit
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.study.grouping import Join, Relation
from mkl_sop.study.links import LEAST_LOG_ODDS

# The probability that an ion which another compound gives is also the ion of a listed compound, as
# adenosine's fragment is that of adenine.
_ALSO_LISTED = 0.05


def outweighs(alone: Ranking, join: Join, answers: Sequence[tuple[Formula, int]]) -> bool:
    """Return whether the feature keeps its own name, and so declines the join.

    `alone` is the feature's own ranking, and `answers` has its group's best formula and charge, if any.
    """
    if not (alone.hits and alone.distribution):
        return False
    first = alone.hits[0].formula_ion
    if level_of_hit(alone, 0) in (FORMULA, MASS) or (first.formula, first.ion.own_charge) in answers:
        return False
    doubt = 1 - alone.distribution.close(0)
    return join.log_odds + math.log(_ALSO_LISTED + (1 - _ALSO_LISTED) * doubt) < LEAST_LOG_ODDS


def possible_parent(declined: Join) -> FeatureWarning:
    """Return the warning for a feature that kept its own name, which names the partner that it declined."""
    article = "" if declined.relation == Relation.ADDUCT else "an "
    text = (
        f"possible parent {declined.partner}: it may instead be {article}{declined.relation} of that compound"
    )
    return FeatureWarning(WarningKind.POSSIBLE_PARENT, text)
