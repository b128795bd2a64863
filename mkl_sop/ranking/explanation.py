"""The evidence behind a feature's leading hits, as JSON types: one line of evidence.jsonl.gz.

The report draws a feature's details from it. A reading is the spectrum as one formula and ion explains it.
"""

import math
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np

from mkl_sop.chem.formula import ELECTRON_MASS, Formula
from mkl_sop.chem.valence import atom_masses
from mkl_sop.libraries.matches import LibraryMatch
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.fragment_evidence import fragment_evidence, strongest_peaks
from mkl_sop.ranking.levels import CREDIBLE, deciding_match
from mkl_sop.ranking.ranker import Ranker
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.scoring import Hit
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.annotation import tolerances_at
from mkl_sop.spectra.peaks import distinct
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.trees import tree_of
from mkl_sop.support.arrays import Floats, Integers

MOST_EXPLAINED = 20
_REAL_PROBABILITY = 0.03
_DECIMALS = 4
# In Da. The report's mirror plots match peaks with the same tolerance.
_MIRROR_TOLERANCE = 0.01
_MATCHES_SHOWN, _REFERENCE_PEAKS = 3, 100


def explain(
    feature: Feature, query: Query, ranking: Ranking, settings: SearchSettings, wanted: Collection[int]
) -> dict[str, Any]:
    """Return the peaks as each formula and ion explains them, and the parts of each leading hit's score.

    A hit that is far behind gets only its terms, unless its place is `wanted`.
    """
    peaks, hits = query.peaks, ranking.hits[: min(settings.top_k or MOST_EXPLAINED, MOST_EXPLAINED)]
    shown, precursor_peak = np.arange(len(peaks)), query.spectrum.precursor_peak
    if len(feature.spectra) > 1:
        shown = distinct(peaks, tolerances_at(peaks.mz, settings.fragment_ppm))
    matches = _shown_matches(query, hits)
    in_full = [hit for place, hit in enumerate(hits) if place in wanted or _is_of_interest(ranking, place)]
    explained = {hit: _plain_parts(hit, ranking) for hit in hits if hit not in in_full}
    explained |= _full_parts(in_full, ranking, shown, matches)
    likeliest = next((formula.formula_ion for formula in ranking.formulas), None)
    of_hits = [hit.formula_ion for hit in (*hits[:1], *in_full)]
    read = list(dict.fromkeys([*of_hits, *filter(None, [likeliest])]))
    # The page shows the tree of the chosen hit or, without any, that of the likeliest formula.
    described = [_peak_formulas(own, shown) | _tree(own, own in of_hits or not hits) for own in read]
    for hit, own in explained.items():
        own |= {"reading": read.index(hit.formula_ion)} if hit.formula_ion in read else {}
        own |= {} if hit.is_shortlisted else {"is_estimated": True}
    references = list(map(_described, matches))
    mirrors = [
        *(own["peaks"] for own in references),
        *(own.get("predicted", ()) for own in explained.values()),
    ]
    return {
        "feature_id": feature.id,
        "mz": peaks.mz[shown].round(5).tolist(),
        "intensity": (100 * peaks.intensity[shown]).round(3).tolist(),
        "precursor_intensity": round(100 * precursor_peak[1], 3) if precursor_peak else 0,
        "isotopes": [
            [round(mz, 5), round(100 * height, 3), round(light, 5)]
            for mz, height, light in query.spectrum.isotope_peaks
        ],
        "readings": described,
        "likeliest_reading": read.index(likeliest) if likeliest else None,
        "hits": {hit.structure.smiles: explained[hit] for hit in hits},
        "matches": references,
        "left_out": _left_out(feature, peaks.mz[shown], [mz for mirror in mirrors for mz, _ in mirror]),
    }


def _plain_parts(hit: Hit, ranking: Ranking) -> dict[str, Any]:
    weights = ranking.rankers[hit.formula_ion.ion.adduct.sign].score_weights
    return {"terms": _rounded(hit.weighted_terms(weights)), "is_plain": True}


def _full_parts(
    hits: list[Hit], ranking: Ranking, shown: Integers, matches: list[LibraryMatch]
) -> dict[Hit, dict[str, Any]]:
    """Each hit's terms with the kernel score taken apart, its fragments, and the place of its reference."""
    baseline = next((hit.terms["kernel"] / 2 for hit in ranking.hits if "kernel" in hit.terms), 0.0)
    parts = {}
    for formula_ion in dict.fromkeys(hit.formula_ion for hit in hits):
        ranker = ranking.rankers[formula_ion.ion.adduct.sign]
        isomers = [hit for hit in hits if hit.formula_ion is formula_ion]
        by_kernel = ranker.fingerprint.predict_by_kernel(formula_ion.annotation.fragments)
        fragmented = fragment_evidence(isomers, ranker, shown, ranking.hits[0])
        for hit, of_fragments in zip(isomers, fragmented, strict=True):
            place = matches.index(match) if (match := deciding_match(hit)) else None
            parts[hit] = {"match": place} | _score_parts(hit, by_kernel, ranker, baseline) | of_fragments
    return parts


def _is_of_interest(ranking: Ranking, place: int) -> bool:
    """Return whether a hit is probable, has a reference, or is a credible first hit or its runner-up."""
    hits = ranking.hits
    if deciding_match(hits[place]):
        return True
    if (confidence := ranking.confidence(place)) is None:
        return math.exp(hits[place].score - hits[0].score) >= _REAL_PROBABILITY
    return confidence >= _REAL_PROBABILITY or (place <= 1 and (ranking.confidence_close(0) or 0) >= CREDIBLE)


def _left_out(feature: Feature, shown: Floats, mirrored: list[float]) -> list[float]:
    """The `mirrored` m/z values at which the file has a peak, but none is shown."""
    wanted = np.unique(mirrored)

    def is_among(mz: Floats) -> np.ndarray:
        first, end = np.sort(mz).searchsorted([wanted - _MIRROR_TOLERANCE, wanted + _MIRROR_TOLERANCE])
        return np.asarray(end > first)

    measured = np.concatenate([spectrum.mz[spectrum.intensity > 0] for spectrum in feature.spectra])
    return list(wanted[is_among(measured) & ~is_among(shown)].tolist())


def _shown_matches(query: Query, hits: list[Hit]) -> list[LibraryMatch]:
    """Return the best library matches of any compound, and then each hit's own deciding match."""
    best = [match for match in query.matches if match.peaks][:_MATCHES_SHOWN]
    return list(dict.fromkeys([*best, *filter(None, map(deciding_match, hits))]))


def _described(match: LibraryMatch) -> dict[str, Any]:
    reference = match.reference
    return {
        "name": reference.label,
        "id": reference.id,
        "adduct": reference.adduct,
        "is_predicted": reference.is_predicted,
        "similarity": match.similarity,
        "peaks": strongest_peaks(match.spectrum, _REFERENCE_PEAKS),
    }


def _peak_formulas(formula_ion: FormulaIon, shown: Integers) -> dict[str, Any]:
    """Each shown peak's formula, mass error and loss."""
    annotation, adduct, peaks = formula_ion.annotation, formula_ion.ion.adduct, formula_ion.query.peaks
    ion, sign = adduct.ion_formula(formula_ion.formula), "+" if adduct.sign > 0 else "-"
    elements, parts = annotation.peak_elements, annotation.peak_counts[shown]
    losses = np.array([ion[symbol] for symbol in elements]) - parts
    errors = (1e6 * annotation.peak_errors / peaks.mz)[shown].round(1)
    formulas = [
        None if math.isnan(error) else [_text(elements, *part) + sign, error, _text(elements, *loss)]
        for part, error, loss in zip(parts.tolist(), errors.tolist(), losses.tolist(), strict=True)
    ]
    return {"formulas": formulas}


def _tree(formula_ion: FormulaIon, is_wanted: bool) -> dict[str, Any]:
    """Each node's formula, m/z, height, parent and loss."""
    if not is_wanted:
        return {"tree": []}
    tree, adduct = tree_of(formula_ion.annotation.fragments), formula_ion.ion.adduct
    sign = "+" if adduct.sign > 0 else "-"
    mz = tree.counts @ atom_masses(tree.elements) - adduct.sign * ELECTRON_MASS
    ions = (_text(tree.elements, *row) + sign for row in tree.counts.tolist())
    losses = ["", *(_text(tree.elements, *row) for row in tree.losses.tolist())]
    heights = (100 * tree.intensity).round(1).tolist()
    return {
        "tree": list(zip(ions, mz.round(4).tolist(), heights, tree.parents.tolist(), losses, strict=True))
    }


# The same small formulas occur in most spectra.
@lru_cache(maxsize=2**15)
def _text(elements: tuple[str, ...], *counts: int) -> str:
    """A formula or a loss. A fragment of [M+Na]+ may have lost Na and gained H, which is written Na-H."""
    lost = Formula.from_row(elements, [max(count, 0) for count in counts])
    if min(counts) >= 0:
        return str(lost)
    return f"{lost}-{Formula.from_row(elements, [max(-count, 0) for count in counts])}"


def _score_parts(hit: Hit, by_kernel: Floats, ranker: Ranker, baseline: float) -> dict[str, Any]:
    """The weighted terms, with the kernel score split by kernel and by substructure."""
    terms = hit.weighted_terms(ranker.score_weights)
    # A candidate of the compound's other ions has no kernel score of its own to take apart.
    if terms.pop("kernel", None) is None:
        return {"terms": _rounded(terms)}
    fingerprint, predictor = hit.structure.fingerprint, ranker.fingerprint
    output, weight = predictor.output, ranker.score_weights["kernel"]
    parts = np.vstack([by_kernel, predictor.output_mean])
    *of_kernels, prior = weight * (output.features(output.encode([fingerprint])) @ parts.T)[0]
    kernels = zip(predictor.inputs, of_kernels, strict=True)
    effects = weight * output.effects(fingerprint, parts.sum(axis=0), baseline)
    return {
        "kernels": _rounded({input_map.kernel.name: value for input_map, value in kernels}),
        "terms": _rounded({"prior": prior} | terms),
        "codes": fingerprint.bits.tolist(),
        "effects": effects.round(_DECIMALS).tolist(),
    }


def _rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(float(value), _DECIMALS) for name, value in values.items()}
