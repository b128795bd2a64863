"""Warnings about a ranking: a compound that the databases may lack, a poor fit or a large mass error."""

from mkl_sop.ranking.hypotheses import Kind
from mkl_sop.ranking.ranking import POOR_FIT, Ranking
from mkl_sop.ranking.terms import USUAL_MASS_ERROR
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind

_LIKELY = 0.5


def doubts_about(ranking: Ranking) -> list[FeatureWarning]:
    """Return warnings if the databases seem to lack the compound, or if the first hit fits poorly."""
    warnings = []
    if _is_missing(ranking):
        cause = (
            "no candidate fits as well as the compound itself should"
            if ranking.formulas[0].structures
            else "the likeliest formula has no candidate"
        )
        warnings.append(
            FeatureWarning(WarningKind.MISSING_COMPOUND, f"{cause}, so the compound may be missing")
        )
    if not ranking.hits:
        return warnings
    best = ranking.hits[0].formula_ion
    if len(best.query.peaks) and best.best_fit < POOR_FIT:
        causes = "low resolution, noise, or the compound is not a candidate"
        text = f"the first hit's formula explains little of the spectrum ({causes})"
        warnings.append(FeatureWarning(WarningKind.POOR_FIT, text))
    if abs(best.ppm_error) > best.query.ppm:
        text = f"the best candidate misses the precursor by {best.ppm_error:.0f} ppm"
        warnings.append(FeatureWarning(WarningKind.MASS_ERROR, text))
    elif ranking.hits[0].terms.get("mass_error", 0.0) < 2 * USUAL_MASS_ERROR:
        text = f"the best candidate's error of {best.ppm_error:+.1f} ppm is unusual for this run"
        warnings.append(FeatureWarning(WarningKind.UNUSUAL_MASS_ERROR, text))
    return warnings


def _is_missing(ranking: Ranking) -> bool:
    if not ranking.formulas:
        return False
    if distribution := ranking.distribution:
        # Where no formula explains the spectrum, it may be noise, and there may be no compound to miss.
        has_formula = distribution.of_kind(Kind.UNKNOWN_STRUCTURE) > distribution.of_kind(
            Kind.UNTRIED_FORMULA
        )
        return has_formula and distribution.of_list < _LIKELY
    first = ranking.formulas[0]
    is_likely = first.formula_ion.fit >= POOR_FIT and first.probability > _LIKELY
    return bool(ranking.hits) and is_likely and not first.structures
