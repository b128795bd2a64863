"""The term `lipid`: what a head group's and the chains' fragments add to the hypotheses of a lipid species.

The fragments favour the species' candidates and their unlisted isomers alike. An unknown structure of the
same formula gains too, as it may be one of that species, so no database need list the lipid.

The term is log(1 + odds), with the odds that `match_lipid` gives the species against any other structure of
its formula.
"""

import math

from mkl_sop.chem.formula import Formula
from mkl_sop.chem.lipids import Species, sought_species, species_between, species_of
from mkl_sop.chem.structures import Structure
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.search.ions import Ion
from mkl_sop.search.query import Query
from mkl_sop.spectra.lipid_fragments import LipidMatch, is_contradicted, match_lipid

# The log odds of a species if the spectrum shows a common isomer. For a sphingoid base that is a
# diethanolamine, a contaminant of the same formula.
_CONTRADICTED = -5.0


def lipid_formulas(query: Query, fragment_ppm: float) -> list[tuple[Formula, Ion]]:
    """Return the formulas and ions of the lipid species that fit the precursor and show their fragments."""
    return [
        (species.formula, ion)
        for ion in query.ions
        if not ion.own_charge and not ion.only_inner_salts and not query.formula
        for species in species_between(*ion.mass_range(query.precursor_mz, query.ppm))
        if query.allows_elements(species.formula)
        and match_lipid(query.peaks, species, ion.adduct, fragment_ppm)
    ]


def match_of(species: Species, formula_ion: FormulaIon) -> LipidMatch | None:
    """Return the spectrum's evidence for the lipid species as this ion, or `None` if it has none."""
    return match_lipid(formula_ion.query.peaks, species, formula_ion.ion.adduct, formula_ion.fragment_ppm)


def matches_of(formula_ion: FormulaIon) -> list[LipidMatch]:
    """Return the matches with the lipid species that an unknown structure of this formula may be."""
    return list(filter(None, (match_of(own, formula_ion) for own in sought_species(formula_ion.formula))))


def evidence_for_unknown(formula_ion: FormulaIon) -> float:
    """Return the term `lipid` for an unknown structure of this formula, in natural-log odds."""
    return math.log1p(sum(match.odds for match in matches_of(formula_ion)))


def evidence_for_structure(structure: Structure, formula_ion: FormulaIon) -> float:
    """Return the term `lipid` for a candidate, in natural-log odds. It is 0 for one of no known species."""
    if (species := species_of(structure)) is None:
        return 0.0
    if is_contradicted(formula_ion.query.peaks, species, formula_ion.ion.adduct, formula_ion.fragment_ppm):
        return _CONTRADICTED
    return math.log1p(match.odds) if (match := match_of(species, formula_ion)) else 0.0
