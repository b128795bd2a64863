"""Under the biological preset, a halogenated structure needs evidence to come first.

A prior only reorders a list. For a compound that the database lacks, all structures of its mass may be
halogenated, and one of them would still lead.
"""

from collections.abc import Iterable
from dataclasses import replace

from mkl_sop.chem.structures import Structure
from mkl_sop.chem.valence import HALOGENS
from mkl_sop.ranking.formulas import formula_of
from mkl_sop.ranking.hypotheses import HypothesisTable
from mkl_sop.ranking.levels import LIBRARY_MATCH, STANDARD, is_supported, level_of_hit
from mkl_sop.ranking.ranker import Rankers
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.suspect_hits import SuspectHit
from mkl_sop.ranking.tabulation import without_candidates
from mkl_sop.search.sources import Found
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind

_LIKELY_FORMULA = 0.5


def has_unfounded_halogen(ranking: Ranking, suspects: Iterable[SuspectHit]) -> bool:
    """Whether the preset is on, and neither the spectrum nor the user speaks for a halogenated first hit."""
    # `--fast` ranks no formulas, so it has nothing to judge by.
    if not (ranking.hits and ranking.formulas and ranking.query):
        return False
    first = ranking.hits[0]
    if "biological" not in first.terms or not _is_halogenated(first.structure):
        return False
    suspected = (ranking.hits[place].structure for suspect in suspects for place in suspect.places)
    if ranking.query.formula or any(map(_is_halogenated, suspected)):
        return False
    formula = formula_of(first, ranking.formulas)
    is_evident = formula.probability >= _LIKELY_FORMULA and is_supported(formula)
    return not is_evident and level_of_hit(ranking, 0) not in (STANDARD, LIBRARY_MATCH)


def without_halogens(found: Found, ranking: Ranking) -> Found:
    """The other candidates, with a warning that names the best of those set aside."""
    best = ranking.hits[0]
    text = (
        "the preset set halogenated candidates aside for want of evidence; the best was "
        f"{best.structure.formula} as {best.formula_ion.ion.adduct} ({best.structure.inchikey})"
    )
    return replace(
        found,
        candidates=[ion for ion in found.candidates if not _is_halogenated(ion.candidate.structure)],
        why_empty="only halogenated structures have this mass",
        warnings=[*found.warnings, FeatureWarning(WarningKind.HALOGENS_SET_ASIDE, text)],
    )


def table_without_halogens(table: HypothesisTable, rankers: Rankers) -> HypothesisTable:
    return without_candidates(table, _is_halogenated, rankers)


def _is_halogenated(structure: Structure) -> bool:
    return any(structure.formula[symbol] for symbol in HALOGENS)
