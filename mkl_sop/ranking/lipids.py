"""A compound's lipid species, with a confidence that is summed over all the hypotheses of that species.

Those are the species' candidates, their unlisted close isomers, and its share of the unknown structure of its
formula. A spectrum seldom shows which chain sits where, or where a double bond is. So a lipid is named in the
shorthand of Liebisch et al. (J. Lipid Res. 61, 2020), and only as far as its fragments show it: `PC 34:2` for
the species, or `PC 16:0_18:2` with its chains.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mkl_sop.chem.lipids import Species, species_of
from mkl_sop.ranking.distribution import DECIMALS
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.hypotheses import NONE, HypothesisTable, Kind
from mkl_sop.ranking.levels import CREDIBLE, is_tentative
from mkl_sop.ranking.lipid_evidence import match_of, matches_of
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.spectra.lipid_fragments import LipidMatch
from mkl_sop.support.arrays import Floats

_LEAST_PROBABILITY = 1e-4
# Isomers of other chains often co-elute. The chains are named only where they are most of what is seen.
_LEAST_CHAINS_SHARE = 0.7


@dataclass(frozen=True)
class Lipid:
    """A compound's lipid species and its shorthand name, each with a confidence."""

    species: Species
    confidence: float
    formula_ion: FormulaIon
    """The main ion as this species."""
    name: str
    """The shorthand with the chains, if fragments show those, or else that of the species."""
    name_confidence: float


def lipid_of(rankings: Sequence[Ranking]) -> Lipid | None:
    """Return a compound's lipid species, or `None` if none is credible or the ranking has no distribution.

    `rankings` has one ranking for each of the compound's adducts, with the main ion's first.
    """
    main = rankings[0]
    if not (main.distribution and main.table and "lipid" in main.table.terms):
        return None
    totals: defaultdict[Species, float] = defaultdict(float)
    ion_of: dict[Species, FormulaIon] = {}
    for species, formula_ion, probability in _shares(main.table, main.distribution.probabilities, rankings):
        totals[species] += probability
        ion_of.setdefault(species, formula_ion)
    if not totals:
        return None
    best = max(totals, key=totals.__getitem__)
    confidence = round(totals[best], DECIMALS)
    matches = [match for own in _ions_like(ion_of[best], rankings) if (match := match_of(best, own))]
    if not (confidence >= CREDIBLE if matches else is_tentative(ion_of[best].best_fit, confidence)):
        return None
    shown = max((match for match in matches if match.chains), key=lambda match: match.odds, default=None)
    if shown and shown.chains_share >= _LEAST_CHAINS_SHARE and confidence * shown.chains_share >= CREDIBLE:
        of_chains = round(confidence * shown.chains_share, DECIMALS)
        return Lipid(best, confidence, ion_of[best], best.with_chains(shown.chains), of_chains)
    return Lipid(best, confidence, ion_of[best], str(best), confidence)


def _shares(
    table: HypothesisTable, probabilities: Floats, rankings: Sequence[Ranking]
) -> Iterator[tuple[Species, FormulaIon, float]]:
    """Yield each species that a row may be, with its formula and probability, the likeliest row first."""
    rows = np.flatnonzero((probabilities >= _LEAST_PROBABILITY) & (table.formula_of != NONE))
    for row in rows[np.argsort(-probabilities[rows], kind="stable")].tolist():
        formula_ion, probability = table.formula_ions[table.formula_of[row]], float(probabilities[row])
        if table.kinds[row] == Kind.UNKNOWN_STRUCTURE:
            matches = _best_matches(formula_ion, rankings)
            total = 1 + sum(match.odds for match in matches)
            yield from ((match.species, formula_ion, probability * match.odds / total) for match in matches)
        elif species := species_of(table.candidates[table.candidate_of[row]].candidate.structure):
            yield species, formula_ion, probability


def _best_matches(formula_ion: FormulaIon, rankings: Sequence[Ranking]) -> list[LipidMatch]:
    """Return a match for each species of the formula, from the adduct whose spectrum shows it best."""
    matches = (match for own in _ions_like(formula_ion, rankings) for match in matches_of(own))
    return list({match.species: match for match in sorted(matches, key=lambda match: match.odds)}.values())


def _ions_like(of_main: FormulaIon, rankings: Sequence[Ranking]) -> list[FormulaIon]:
    """Return the main ion and the compound's other adducts, each annotated with the main ion's formula."""
    others = (own for ranking in rankings[1:] for own in ranking.formula_ions)
    return [of_main, *(own for own in others if own.formula == of_main.formula)]
