"""A feature's outcome as rows of the result tables."""

from dataclasses import astuple, dataclass
from itertools import groupby
from typing import Any

from mkl_sop.databases.candidates import Rejection
from mkl_sop.ranking.formulas import RankedFormula
from mkl_sop.ranking.scoring import SCORE_DECIMALS, Hit
from mkl_sop.search.query import first_known, precursor_of
from mkl_sop.search.retrieval import Outcome

_FORMULAS_KEPT = 5


@dataclass(frozen=True)
class Rows:
    """What a worker sends back about one feature."""

    feature: dict[str, Any]
    hits: list[dict[str, Any]]
    formulas: list[dict[str, Any]]
    evidence: str | None
    """As JSON."""
    rejections: list[Rejection]
    notices: list[tuple[str, str]]

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"rejections": list(map(astuple, self.rejections))}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Rows":
        fields["rejections"] = [Rejection(*row) for row in fields["rejections"]]
        return cls(**fields)


def rows_of(outcome: Outcome, top_k: int, evidence: str | None) -> Rows:
    feature = outcome.feature
    spectra = [block.spectrum for block in feature.blocks]
    described = {
        "feature_id": feature.id,
        "precursor_mz": outcome.query.precursor_mz if outcome.query else precursor_of(feature),
        "retention_time": first_known(spectrum.retention_time for spectrum in spectra),
        "n_peaks": sum(len(spectrum.mz) for spectrum in feature.spectra),
        "n_candidates": len(outcome.ranking.hits),
        "status": outcome.status,
        "reason": outcome.explanation,
        "polarity": first_known(spectrum.polarity for spectrum in spectra) or "",
        "n_spectra": len(feature.spectra),
        "scans": ",".join(dict.fromkeys(block.scan for block in feature.blocks if block.scan)),
        "title": first_known(spectrum.metadata.get("title") or spectrum.name for spectrum in spectra) or "",
        "source": spectra[0].source or "",
        "indices": ",".join(str(block.index) for block in feature.blocks if not block.is_raw_scan),
    }
    hits: list[dict[str, Any]] = []
    for _, group in groupby(outcome.ranking.hits, key=lambda scored: scored.score):
        if top_k and len(hits) >= top_k:
            break
        tied, place = list(group), len(hits) + 1
        kept = tied[: top_k - len(hits)] if top_k else tied
        hits += [{"feature_id": feature.id, "rank": place, **_hit(one), "n_tied": len(tied)} for one in kept]
    for hit, confidence in zip(hits, outcome.ranking.confidences, strict=False):
        hit["confidence"] = confidence
        if not outcome.ranking.breaks_bonds:
            hit["fragment_score"] = None
    formulas = [
        {"feature_id": feature.id, "rank": place, **_formula(one)}
        for place, one in enumerate(outcome.ranking.formulas, 1)
        if place <= _FORMULAS_KEPT
        or (hits and (one.text, str(one.ion.adduct)) == (hits[0]["formula"], hits[0]["adduct"]))
    ]
    return Rows(described, hits, formulas, evidence, outcome.rejections, outcome.notices)


def _hit(scored: Hit) -> dict[str, Any]:
    candidate = scored.match.candidate
    return {
        "score": scored.score,
        "kernel_score": round(scored.kernel_score, SCORE_DECIMALS),
        "name": candidate.name,
        "formula": candidate.structure.formula_text,
        "adduct": str(scored.match.ion.adduct),
        "ppm_error": round(scored.match.ppm_error, 2),
        "smiles": candidate.structure.smiles,
        "inchikey": candidate.structure.inchikey,
        "database_id": candidate.id,
        "formula_fit": round(scored.annotation.fit, 3),
        "fragment_score": round(scored.fragment_score, 3),
    }


def _formula(ranked: RankedFormula) -> dict[str, Any]:
    option = ranked.option
    return {
        "formula": ranked.text,
        "adduct": str(ranked.ion.adduct),
        "score": round(ranked.score, 3),
        "probability": round(ranked.probability, 4),
        "ppm_error": round(option.ppm_error, 2),
        "formula_fit": round(option.terms["formula_fit"], 3),
        "isotope_fit": None if option.isotope_fit is None else round(option.isotope_fit, 2) + 0.0,
        "n_candidates": ranked.candidates,
    }
