"""The ions that a feature may turn out to be, once its neighbours are known."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.search.ion_choice import choose_ions
from mkl_sop.search.ions import Ion, IonOdds
from mkl_sop.search.precursors import stated_precursor
from mkl_sop.search.query import Query, Unrankable
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.cleaning import CleanSpectrum
from mkl_sop.spectra.spectrum import Feature

# Too rare to try for every spectrum, but plain beside a compound's other ions. Odds by judgement.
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


def query_without_peaks(
    feature: Feature, ion_odds: IonOdds, named_adducts: Sequence[Adduct], settings: SearchSettings
) -> Query:
    """For a feature that cannot be ranked, but may still be an ion of one that can."""
    mz = stated_precursor(feature) or 1.0
    query = Query(mz, settings.ppm_at(mz), CleanSpectrum(), [])
    with suppress(Unrankable):
        as_spectra = replace(feature, blocks=[replace(block, ms_level=2) for block in feature.blocks])
        choice = choose_ions(as_spectra, ion_odds, named_adducts, settings)
        query = replace(query, ions=choice.ions, adduct_is_known=choice.is_known)
    return query


def possible_ions(query: Query, named_adducts: Sequence[Adduct]) -> list[Ion]:
    """The query's own ions and, unless the file or the user has limited those, some rarer ones."""
    if query.adduct_is_known or named_adducts:
        return query.ions
    tried = {ion.adduct for ion in query.ions}
    signs = {adduct.sign for adduct in tried}
    return [
        *query.ions,
        *(ion for ion in _RARER_IONS if ion.adduct.sign in signs and ion.adduct not in tried),
    ]
