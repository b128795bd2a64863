"""Fragmenting the candidates that only the run's prior or calibration has brought forward."""

import numpy as np

from mkl_sop.predictors.fragmentation import peak_scale
from mkl_sop.ranking.coverage import Shares
from mkl_sop.ranking.hypotheses import Kind
from mkl_sop.ranking.list_terms import with_list_terms
from mkl_sop.ranking.ranking import Ranking

_LEAST_PROBABILITY = 0.005


def with_late_contenders(ranking: Ranking, shares: Shares) -> Ranking:
    """Return the ranking after fragmenting each probable candidate whose fragment score was an estimate."""
    table, distribution = ranking.table, ranking.distribution
    if not (table and distribution and table.candidates):
        return ranking
    is_late = (table.kinds == Kind.CANDIDATE) & (table.terms["shortlisted"] == 0)
    if not (is_late := is_late & (distribution.probabilities >= _LEAST_PROBABILITY)).any():
        return ranking
    fragments, shortlisted = table.terms["fragments"].copy(), table.terms["shortlisted"].copy()
    for formula in np.unique(table.formula_of[is_late]).tolist():
        formula_ion, places = (
            table.formula_ions[formula],
            table.candidate_of[is_late & (table.formula_of == formula)],
        )
        model = ranking.rankers[formula_ion.ion.adduct.sign].predictors.fragmentation
        if model and (ion := formula_ion.fragmented_ion):
            isomers = [table.candidates[place].candidate.structure.smiles for place in places.tolist()]
            scale = peak_scale(table.query.peaks, formula_ion.fragment_ppm)
            for place, score in zip(places, model.fragment_scores([(isomers, ion)])[0], strict=True):
                # Its unlisted close isomers have its terms.
                rows = table.candidate_of == place
                fragments[rows], shortlisted[rows] = score / scale, 1
    table = table.with_terms({"fragments": fragments, "shortlisted": shortlisted})
    return Ranking.of(with_list_terms(table, ranking.rankers), ranking.rankers, shares)
