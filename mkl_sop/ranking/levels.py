"""Confidence levels after Schymanski et al. (Environ. Sci. Technol. 48, 2014).

- 1: as 2a, with a good match to a standard that elutes within the retention time window.
- 2a: the sole first hit has a good library match. No other compound's reference comes within 0.1 of its
  similarity, unless a standard's time rules that compound out. An isomer that the library lacks remains
  possible.
- 3: a credible hit that explains a fragment peak or, where no structure is reported, a sure superclass.
- 4: a sure formula.
- 5: only the mass.

A feature without candidates can reach level 1 or 2a by a reference that has only a name.
"""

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
# The least probability of a formula for level 4, and of a superclass for level 3.
SURE_FORMULA, _SURE_CLASS = 0.9, 0.8
# The least `confidence_close` of a hit for level 3.
CREDIBLE = 0.5
# The same for a hit with a poor formula fit. A spectrum that is mixed with another ion's fits poorly, however
# clear its own peaks are.
SURE_DESPITE_POOR_FIT = 0.9


def own_matches(hit: Hit) -> list[LibraryMatch]:
    """Return the library matches whose reference has the hit's structure and adduct, best first."""
    return matches_of(hit.structure, hit.formula_ion.ion.adduct, hit.formula_ion.query.matches)


def level_of_hit(ranking: Ranking, place: int) -> str:
    """Return the level of the hit at this place. A grouped feature is judged by its compound's main ion."""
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
    """Return whether a hit earns level 3. It must explain a fragment peak, as its mass alone is not enough.

    Without a `confidence_close`, the formula fit alone decides.
    """
    if confidence_close is None:
        return formula_fit >= POOR_FIT
    return formula_fit > 0 and confidence_close >= (
        CREDIBLE if formula_fit >= POOR_FIT else SURE_DESPITE_POOR_FIT
    )


def level_of_feature(ranking: Ranking, class_probability: float) -> str:
    """Return the first hit's level or, if that hit is not credible, the level of the likeliest formula.

    Without hits, a reference or the superclass may give the level. Beside a doubtful hit the superclass does
    not count, as its level 3 would be read as that hit's.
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
    """Return level 3 for a sure superclass, or else 4 for a sure formula, or else 5."""
    if class_probability >= _SURE_CLASS:
        return TENTATIVE
    return FORMULA if formula_probability >= SURE_FORMULA else MASS


def reported_match(ranking: Ranking) -> LibraryMatch | None:
    """Return the first hit's deciding match, unless a reference without a structure matches better."""
    own = [match for hit in ranking.hits[:1] for match in _best_first(own_matches(hit))[:1]]
    named = [
        match for match in (ranking.query.matches if ranking.query else ()) if not match.reference.smiles
    ]
    matching = [match for match in (*own, *named) if match.peaks]
    return max(matching, key=lambda match: match.similarity, default=None)


def deciding_match(hit: Hit) -> LibraryMatch | None:
    """Return the hit's good match to a co-eluting standard, or else its best library match, or `None`."""
    return next(iter(_best_first(own_matches(hit))), None)


def doubts_about_matches(ranking: Ranking) -> list[FeatureWarning]:
    """Return warnings if the spectrum matches a standard of another time, or a rival of the first hit."""
    matches = ranking.query.matches if ranking.query else ()
    good = [match for match in matches if _is_good(match) and not match.reference.is_predicted]
    late = [
        match
        for match in good
        if match.is_in_time is False
        and _is_ruled_out(match, matches)
        and not any(other.is_in_time for other in good)
    ]
    warnings = [_other_time("the spectrum matches the standard", match) for match in late[:1]]
    for hit in ranking.hits[:1]:
        own, names = own_matches(hit), [hit.candidate_ion.candidate.name]
        # The time speaks against the hit even where the spectra have too few peaks for a good match.
        if not late and elutes_in_time(own) is False:
            standard = next(match for match in own if match.is_in_time is False)
            warnings.append(_other_time("the first hit is the standard", standard))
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


def _other_time(subject: str, match: LibraryMatch) -> FeatureWarning:
    error = match.rt_error or 0
    offset = f"{abs(error):.0f} s {'earlier' if error > 0 else 'later'}"
    return FeatureWarning(
        WarningKind.STANDARD_TIME, f"{subject} {match.reference.label}, which elutes {offset}"
    )


def _best_first(own: Sequence[LibraryMatch]) -> list[LibraryMatch]:
    """Return the matches with the standards that agree in spectrum and time before all other references."""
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
    """Return the matches with other compounds' measured references that no standard's time rules out."""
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
    """Return the probability of the likeliest formula, rounded as in the result tables.

    Only a distribution allows for noise and untried formulas. Without one, a formula that only the mass
    supports gets 0.
    """
    counted = (own for own in ranking.formulas[:1] if ranking.distribution or is_supported(own))
    return next((round(formula.probability, DECIMALS) for formula in counted), 0.0)


def is_supported(formula: RankedFormula) -> bool:
    """Return whether the fragments fit the formula, or the query has an isotope pattern to judge it by."""
    return formula.formula_ion.fit >= POOR_FIT or len(formula.formula_ion.query.isotopes) > 1
