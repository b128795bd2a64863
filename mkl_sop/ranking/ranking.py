"""All that a model says about one query: its structures, its formulas, and how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mkl_sop.ranking.confidence import USUAL_MASS_ERROR, Confidences
from mkl_sop.ranking.evidence import CandidateList, Hypothesis
from mkl_sop.ranking.formulas import RankedFormula, formula_candidates, rank_formulas
from mkl_sop.ranking.ranker import Rankers, rankers_for
from mkl_sop.ranking.scoring import Hit, compute_tables, gather_evidence, in_order
from mkl_sop.search.ions import CandidateIon
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind

# Of 1,000 MassBank spectra 11% fall below this, and 97% do once each m/z is blurred by σ = 0.15.
POOR_FIT = 0.4
_LIKELY = 0.5


@dataclass(frozen=True, eq=False)
class Ranking:
    hits: list[Hit] = field(default_factory=list)
    formulas: list[RankedFormula] = field(default_factory=list)
    confidences: Confidences | None = None
    rankers: Rankers = field(default_factory=dict)
    """With the weights that were applied."""
    query: Query | None = None
    """As it was ranked."""
    main_ion: "Ranking | None" = None
    """Of a grouped feature: the same hits for the ion that gives the compound its level and classes."""

    @classmethod
    def rated(
        cls, hits: list[Hit], formulas: list[RankedFormula], rankers: Rankers, query: Query | None
    ) -> "Ranking":
        """With the confidences, where there are formulas and the model is calibrated."""
        calibration = rankers[hits[0].hypothesis.ion.adduct.sign].calibration if hits and formulas else None
        confidences = Confidences(hits, formulas, calibration) if calibration else None
        return cls(hits, formulas, confidences, rankers, query)

    @property
    def hypotheses(self) -> list[Hypothesis]:
        """Those of the hits and then the others, each once."""
        owners: list[Hit | RankedFormula] = [*self.hits, *self.formulas]
        return list(dict.fromkeys(owner.hypothesis for owner in owners))

    def confidence(self, place: int) -> float | None:
        return self.confidences.exact(place) if self.confidences else None

    def confidence_close(self, place: int) -> float | None:
        return self.confidences.close(place) if self.confidences else None


def score_candidates(
    query: Query, candidates: Sequence[CandidateIon], rankers: Rankers, fragment_ppm: float
) -> list[Hit]:
    """Score each candidate with the ranker of its polarity, and return the hits, best first."""
    return _score_each([(query, candidates, rankers)], fragment_ppm)[0]


def rank(
    query: Query, candidates: Sequence[CandidateIon], rankers: Rankers, settings: SearchSettings
) -> Ranking:
    """Rank the candidates and, unless `settings.fast`, the formulas, and give each hit a confidence."""
    return rank_each([(query, candidates)], rankers, settings)[0]


def rank_each(
    searches: Sequence[tuple[Query, Sequence[CandidateIon]]], rankers: Rankers, settings: SearchSettings
) -> list[Ranking]:
    """As `rank` for each query. Candidates that they share are fragmented only once."""
    asked = []
    for query, candidates in searches:
        asked.append((query, candidates))
        if query.singly_charged:
            asked.append(
                (query.singly_charged, [ion for ion in candidates if abs(ion.ion.adduct.charge) == 1])
            )
    lists = [
        (query, candidates, rankers_for(query, rankers, fast=settings.fast)) for query, candidates in asked
    ]
    rankings = (
        _with_formulas(query, hits, own, settings)
        for (query, _, own), hits in zip(lists, _score_each(lists, settings.fragment_ppm), strict=True)
    )
    return [
        _better_charge(next(rankings), next(rankings)) if query.singly_charged else next(rankings)
        for query, _ in searches
    ]


def _better_charge(ranking: Ranking, single: Ranking) -> Ranking:
    """A doubtful charge counts only if it gives the better first hit. Otherwise it changes nothing."""
    first = next((ranked.hypothesis for ranked in ranking.hits[:1] or ranking.formulas[:1]), None)
    is_less_sure = single.hits and (ranking.confidence(0) or 0) < (single.confidence(0) or 0)
    return single if first is None or abs(first.ion.adduct.charge) == 1 or is_less_sure else ranking


def _score_each(
    lists: Sequence[tuple[Query, Sequence[CandidateIon], Rankers]], fragment_ppm: float
) -> list[list[Hit]]:
    places, gathered = [], []
    for place, (query, candidates, rankers) in enumerate(lists):
        for sign, ranker in rankers.items():
            if own := [candidate for candidate in candidates if candidate.ion.adduct.sign == sign]:
                listed = CandidateList(query, own, ranker.predictors, fragment_ppm)
                gathered.append((gather_evidence(listed, ranker.fingerprint), ranker.score_weights))
                places.append(place)
    hits: list[list[Hit]] = [[] for _ in lists]
    for place, table, (_, weights) in zip(places, compute_tables(gathered), gathered, strict=True):
        hits[place] += table.hits(weights)
    return list(map(in_order, hits))


def _with_formulas(query: Query, hits: list[Hit], rankers: Rankers, settings: SearchSettings) -> Ranking:
    if settings.fast:
        return Ranking(hits, [], None, rankers, query)
    predictors = {sign: ranker.predictors for sign, ranker in rankers.items()}
    formulas = rank_formulas(
        formula_candidates(query, hits, predictors, settings.fragment_ppm), hits, rankers
    )
    return Ranking.rated(hits, formulas, rankers, query)


def doubts_about(ranking: Ranking) -> list[FeatureWarning]:
    """The warnings that the best hit deserves."""
    if not ranking.hits:
        return []
    best, warnings = ranking.hits[0].hypothesis, []
    for formula in ranking.formulas[:1]:
        fits = formula.hypothesis.fit >= POOR_FIT
        if fits and not formula.structures and formula.probability > _LIKELY:
            text = "the likeliest formula has no candidate, so the compound may be missing"
            warnings.append(FeatureWarning(WarningKind.MISSING_COMPOUND, text))
    if len(best.query.peaks) and best.fit < POOR_FIT:
        causes = "low resolution, noise, or the compound is not a candidate"
        text = f"the best formula explains little of the spectrum ({causes})"
        warnings.append(FeatureWarning(WarningKind.POOR_FIT, text))
    if abs(best.ppm_error) > best.query.ppm:
        text = f"the best candidate misses the precursor by {best.ppm_error:.0f} ppm"
        warnings.append(FeatureWarning(WarningKind.MASS_ERROR, text))
    elif ranking.hits[0].terms.get("mass_error", 0.0) < 2 * USUAL_MASS_ERROR:
        text = f"the best candidate's error of {best.ppm_error:+.1f} ppm is unusual for this run"
        warnings.append(FeatureWarning(WarningKind.UNUSUAL_MASS_ERROR, text))
    return warnings
