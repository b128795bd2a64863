"""Confidence levels after Schymanski et al. (Environ. Sci. Technol. 48, 2014), by stated rules."""

from collections.abc import Collection, Sequence

from mkl_sop.libraries.matches import LibraryMatch, elutes_in_time, matches_of
from mkl_sop.ranking.distribution import DECIMALS
from mkl_sop.ranking.formulas import RankedFormula
from mkl_sop.ranking.ranking import POOR_FIT, Ranking
from mkl_sop.ranking.scoring import Hit
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.support.text import plain_label

STANDARD, LIBRARY_MATCH, TENTATIVE, FORMULA, MASS = "1", "2a", "3", "4", "5"
# The least similarity and matching peaks. Where a standard's time agrees, the spectrum has less to prove.
_GOOD_MATCH, _GOOD_MATCH_IN_TIME = (0.8, 4), (0.7, 2)
# Another compound's reference that comes this near counts as equal.
_MARGIN = 0.1
SURE_FORMULA, _SURE_CLASS = 0.9, 0.8
CREDIBLE = 0.5
# A spectrum that is mixed with another ion's fits poorly, however clear its own peaks are.
SURE_DESPITE_POOR_FIT = 0.9


def own_matches(hit: Hit) -> list[LibraryMatch]:
    """Those with the hit's structure and ion, best first."""
    return matches_of(hit.structure, hit.formula_ion.ion.adduct, hit.formula_ion.query.matches)


def level_of_hit(ranking: Ranking, place: int) -> str:
    ranking = ranking.main_ion or ranking
    hit = ranking.hits[place]
    is_sole_first = place == 0 and all(other.score < hit.score for other in ranking.hits[1:2])
    names = [hit.candidate_ion.candidate.name]
    if is_sole_first and (level := _level_of_match(own_matches(hit), hit.formula_ion.query.matches, names)):
        return level
    confidence_close = ranking.confidence_close(place) if ranking.distribution else None
    if is_tentative(hit.formula_ion.best_fit, confidence_close):
        return TENTATIVE
    is_sure = _formula_probability(ranking) >= SURE_FORMULA and ranking.formulas[0].is_of(hit)
    return FORMULA if is_sure else MASS


def is_tentative(formula_fit: float, confidence_close: float | None) -> bool:
    """Whether a hit earns level 3. Its mass alone cannot give it that."""
    if confidence_close is None:
        return formula_fit >= POOR_FIT
    return formula_fit > 0 and confidence_close >= (
        CREDIBLE if formula_fit >= POOR_FIT else SURE_DESPITE_POOR_FIT
    )


def level_of_feature(ranking: Ranking, class_probability: float) -> str:
    """The first hit's level or, if that is not credible, that of the likeliest formula.

    Without hits, a reference or the class may give it. Beside a doubtful hit, the level 3 of a sure class
    would be read as that hit's.
    """
    ranking = ranking.main_ion or ranking
    if ranking.hits:
        level_of_first = level_of_hit(ranking, 0)
        if level_of_first not in (FORMULA, MASS) or not ranking.distribution:
            return level_of_first
        return level_without_structure(0.0, _formula_probability(ranking))
    if ranking.query and (match := reported_match(ranking)):
        matches = ranking.query.matches
        own = [other for other in matches if _is_measured(other, match.reference.compound)]
        if level := _level_of_match(own, matches, []):
            return level
    return level_without_structure(class_probability, _formula_probability(ranking))


def level_without_structure(class_probability: float, formula_probability: float) -> str:
    if class_probability >= _SURE_CLASS:
        return TENTATIVE
    return FORMULA if formula_probability >= SURE_FORMULA else MASS


def reported_match(ranking: Ranking) -> LibraryMatch | None:
    """The first hit's best match, unless a reference without a structure matches better."""
    own = [match for hit in ranking.hits[:1] for match in _best_first(own_matches(hit))[:1]]
    named = [
        match for match in (ranking.query.matches if ranking.query else ()) if not match.reference.smiles
    ]
    matching = [match for match in (*own, *named) if match.peaks]
    return max(matching, key=lambda match: match.similarity, default=None)


def deciding_match(hit: Hit) -> LibraryMatch | None:
    return next(iter(_best_first(own_matches(hit))), None)


def doubts_about_matches(ranking: Ranking) -> list[FeatureWarning]:
    """A warning for the best good match that is not the first hit's, and for standards at another time."""
    matches = ranking.query.matches if ranking.query else ()
    good = [match for match in matches if _is_good(match) and not match.reference.is_predicted]
    late = [
        match
        for match in good
        if match.is_in_time is False
        and _is_ruled_out(match, matches)
        and not any(other.is_in_time for other in good)
    ]
    warnings = [
        FeatureWarning(
            WarningKind.STANDARD_TIME,
            f"the spectrum matches the standard {match.reference.label}, which elutes "
            f"{abs(error := match.rt_error or 0):.0f} s {'earlier' if error > 0 else 'later'}",
        )
        for match in late[:1]
    ]
    for hit in ranking.hits[:1]:
        own, names = own_matches(hit), [hit.candidate_ion.candidate.name]
        least = max((match.similarity - _MARGIN for match in own), default=0)
        rivals = [
            match for match in _rivals(own, matches, names) if _is_good(match) and match.similarity >= least
        ]
        warnings += [
            FeatureWarning(
                WarningKind.OTHER_MATCH,
                f"the spectrum matches another reference, {match.reference.label} ({match.similarity:.2f})",
            )
            for match in rivals[:1]
        ]
    return warnings


def _best_first(own: Sequence[LibraryMatch]) -> list[LibraryMatch]:
    """A standard that agrees in spectrum and time goes before any other reference."""
    return sorted(own, key=lambda match: not (match.is_in_time and _is_good(match)))


def _level_of_match(
    own: Sequence[LibraryMatch], matches: Sequence[LibraryMatch], names: Collection[str]
) -> str | None:
    """Level 1 or 2a, if one compound's `own` matches earn it among all the `matches`."""
    good = [match for match in own if _is_good(match)]
    if not good or elutes_in_time(own) is False:
        return None
    if any(rival.similarity >= good[0].similarity - _MARGIN for rival in _rivals(own, matches, names)):
        return None
    return STANDARD if any(match.is_in_time for match in good) else LIBRARY_MATCH


def _rivals(
    own: Sequence[LibraryMatch], matches: Sequence[LibraryMatch], names: Collection[str]
) -> list[LibraryMatch]:
    """The measured references of other compounds, but for those that a standard's time rules out."""
    own_names = {plain_label(name) for name in (*names, *(match.reference.name for match in own))}
    same = {match.reference.compound for match in own} | own_names
    return [
        match
        for match in matches
        if match.reference.compound not in same
        and not match.reference.is_predicted
        and not _is_ruled_out(match, matches)
    ]


def _is_ruled_out(match: LibraryMatch, matches: Sequence[LibraryMatch]) -> bool:
    return (
        elutes_in_time(other for other in matches if _is_measured(other, match.reference.compound)) is False
    )


def _is_measured(match: LibraryMatch, compound: str) -> bool:
    return match.reference.compound == compound and not match.reference.is_predicted


def _is_good(match: LibraryMatch) -> bool:
    similarity, peaks = _GOOD_MATCH_IN_TIME if match.is_in_time else _GOOD_MATCH
    return match.similarity >= similarity and match.peaks >= peaks


def _formula_probability(ranking: Ranking) -> float:
    """Of the likeliest formula, as it is written.

    Only a distribution allows for noise and untried formulas. Without one, the mass alone counts for nothing.
    """
    counted = (own for own in ranking.formulas[:1] if ranking.distribution or is_supported(own))
    return next((round(formula.probability, DECIMALS) for formula in counted), 0.0)


def is_supported(formula: RankedFormula) -> bool:
    """Whether fragments or isotopes speak for it, and not the mass alone."""
    return formula.formula_ion.fit >= POOR_FIT or len(formula.formula_ion.query.isotopes) > 1
