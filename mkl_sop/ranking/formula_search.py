"""The formulas that a precursor's mass suggests, of which the most plausible are compared with the peaks.

The precursor is decomposed as each possible ion. A formula's plausibility is the sum of its log odds under
the model's formula prior, the ion's log odds, the precursor fit and the isotope fit. The prior is stored in
the model, so formulas are judged alike whichever database is searched.
"""

from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import islice, repeat

import numpy as np

from mkl_sop.chem.decomposition import ELEMENTS, decompose
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.valence import atom_masses
from mkl_sop.predictors.formula_prior import FormulaPrior
from mkl_sop.predictors.isotopes import expected_heights
from mkl_sop.predictors.shared import Predictors
from mkl_sop.ranking.evidence import precursor_fits
from mkl_sop.search.ions import Ion
from mkl_sop.search.query import Query
from mkl_sop.support.arrays import Floats, Integers

ANNOTATED_FORMULAS = 40
_MOST_FOR_EACH_ION = 200
_WIDEST_PPM = 50.0
# In natural-log odds.
_PRECURSOR_WEIGHT = 3.0
_PERMANENT_ION_COST = 3.0


def plausible_formulas(
    query: Query, predictors: Mapping[int, Predictors], fragment_ppm: float
) -> list[tuple[Formula, Ion]]:
    """Return the most plausible formulas and ions of the precursor's mass, best first.

    If the query states a formula, only that is returned, as each ion that fits the precursor. `predictors`
    are keyed by the sign of the charge.
    """
    if query.formula:
        ions = (ion for ion in query.ions if ion.reaches(query.formula, query.precursor_mz, query.ppm))
        return [(query.formula, ion) for ion in ions]
    found: list[tuple[float, list[int], Ion]] = []
    for ion in (ion for ion in query.ions if not ion.only_inner_salts):
        own = predictors[ion.adduct.sign]
        low, high = ion.mass_range(query.precursor_mz, min(query.ppm, _WIDEST_PPM))
        if high > own.formula_prior.heaviest:
            continue
        counts, odds = _decompositions(low, high, ion.own_charge, query.elements, own.formula_prior)
        odds = odds + ion_log_odds(ion, query)
        if own.formula_prior.goes_with_measurements:
            odds += _measured_odds(counts, ion, query, own, fragment_ppm)
        leading = np.argsort(-odds, kind="stable")[: 2 * ANNOTATED_FORMULAS]
        found += zip(odds[leading].tolist(), counts[leading].tolist(), repeat(ion))
    found.sort(key=lambda decomposition: -decomposition[0])
    keys = ((Formula.from_row(ELEMENTS, row), ion) for _, row, ion in found)
    possible = (key for key in keys if key[1].adduct.ion_formula(key[0]).is_physical)
    return list(islice(possible, ANNOTATED_FORMULAS))


def ion_log_odds(ion: Ion, query: Query) -> float:
    """Return the ion's prior log odds for a formula, with a penalty for a permanent ion that is not stated.

    A database holds few permanent ions, but a decomposition has as many of those as of molecules.
    """
    is_unstated = ion.own_charge and len(query.ions) > 1 and not query.ions[0].own_charge
    return ion.log_odds - (_PERMANENT_ION_COST if is_unstated else 0.0)


# A compound's spectra at several energies, or in several runs, often state the very same precursor.
@lru_cache(maxsize=256)
def _decompositions(
    low: float, high: float, charge: int, elements: Collection[str] | None, prior: FormulaPrior
) -> tuple[Integers, Floats]:
    counts = decompose(low, high, charge)
    if elements:
        counts = counts[~counts[:, [symbol not in elements for symbol in ELEMENTS]].any(axis=1)]
    return prior.most_plausible(counts, _MOST_FOR_EACH_ION)


def _measured_odds(
    counts: Integers, ion: Ion, query: Query, predictors: Predictors, fragment_ppm: float
) -> Floats:
    """Return the log odds that the precursor's error and isotope pattern give each row of element counts."""
    adduct = ion.adduct
    mz = adduct.mz(0) + counts @ atom_masses(ELEMENTS) * adduct.molecules / abs(adduct.charge)
    odds = _PRECURSOR_WEIGHT * precursor_fits(mz, query.measured_mz, query, fragment_ppm)
    if len(query.isotopes) > 1:
        added = dict((adduct.change or Formula()).atoms)
        of_ions = np.hstack([adduct.molecules * counts, np.tile(list(added.values()), (len(counts), 1))])
        odds += predictors.isotopes.fits(query.isotopes, expected_heights(of_ions, (*ELEMENTS, *added)))
    return odds
