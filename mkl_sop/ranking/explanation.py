"""The evidence behind a feature's leading hits, as JSON types. docs/files.md describes it."""

from typing import Any

import numpy as np

from mkl_sop.chem.formula import ELECTRON_MASS, Formula
from mkl_sop.chem.valence import atom_masses
from mkl_sop.libraries.matches import LibraryMatch
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.fragment_evidence import fragment_evidence, strongest_peaks
from mkl_sop.ranking.levels import deciding_match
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
_DECIMALS = 4
# As on the page.
_MIRROR_TOLERANCE = 0.01
_MATCHES_SHOWN, _REFERENCE_PEAKS = 3, 100


def explain(feature: Feature, query: Query, ranking: Ranking, settings: SearchSettings) -> dict[str, Any]:
    """The peaks as each formula and ion explains them, and what each leading hit's score is made of."""
    peaks, hits = query.peaks, ranking.hits[: min(settings.top_k or MOST_EXPLAINED, MOST_EXPLAINED)]
    shown, precursor_peak = np.arange(len(peaks)), query.spectrum.precursor_peak
    if len(feature.spectra) > 1:
        shown = distinct(peaks, tolerances_at(peaks.mz, settings.fragment_ppm))
    described, explained = [], dict[str, dict[str, Any]]()
    baseline = next((hit.terms["kernel"] / 2 for hit in hits if "kernel" in hit.terms), 0.0)
    matches = _shown_matches(query, hits)
    read = list(dict.fromkeys(hit.formula_ion for hit in hits))
    for reading, formula_ion in enumerate(read):
        ranker = ranking.rankers[formula_ion.ion.adduct.sign]
        isomers = [hit for hit in hits if hit.formula_ion is formula_ion]
        by_kernel = ranker.fingerprint.predict_by_kernel(formula_ion.annotation.fragments)
        described.append(_peak_formulas_and_tree(formula_ion, shown))
        fragmented = fragment_evidence(isomers, ranker, shown, hits[0])
        for hit, of_fragments in zip(isomers, fragmented, strict=True):
            match = deciding_match(hit)
            explained[hit.structure.smiles] = (
                {"reading": reading, "match": matches.index(match) if match else None}
                | _score_parts(hit, by_kernel, ranker, baseline)
                | of_fragments
            )
    likeliest = next((formula.formula_ion for formula in ranking.formulas), None)
    if likeliest and likeliest not in read:
        read.append(likeliest)
        described.append(_peak_formulas_and_tree(likeliest, shown))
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
        "hits": explained,
        "matches": references,
        "left_out": _left_out(feature, peaks.mz[shown], [mz for mirror in mirrors for mz, _ in mirror]),
    }


def _left_out(feature: Feature, shown: Floats, mirrored: list[float]) -> list[float]:
    """The `mirrored` m/z values at which the file has a peak, but none is shown."""
    wanted = np.unique(mirrored)

    def is_among(mz: Floats) -> np.ndarray:
        first, end = np.sort(mz).searchsorted([wanted - _MIRROR_TOLERANCE, wanted + _MIRROR_TOLERANCE])
        return np.asarray(end > first)

    measured = np.concatenate([spectrum.mz[spectrum.intensity > 0] for spectrum in feature.spectra])
    return list(wanted[is_among(measured) & ~is_among(shown)].tolist())


def _shown_matches(query: Query, hits: list[Hit]) -> list[LibraryMatch]:
    """The hits' own, and the best of any compound."""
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


def _peak_formulas_and_tree(formula_ion: FormulaIon, shown: Integers) -> dict[str, Any]:
    """Each shown peak's formula, mass error and loss, and the fragmentation tree."""
    annotation, adduct, peaks = formula_ion.annotation, formula_ion.ion.adduct, formula_ion.query.peaks
    ion = adduct.ion_formula(formula_ion.formula)
    sign = "+" if adduct.sign > 0 else "-"
    formulas: list[list[Any] | None] = []
    for peak in shown.tolist():
        if np.isnan(error := annotation.peak_errors[peak]):
            formulas.append(None)
        else:
            part = Formula.from_row(annotation.peak_elements, annotation.peak_counts[peak])
            formulas.append([f"{part}{sign}", round(1e6 * error / peaks.mz[peak], 1), _change(ion - part)])
    tree = tree_of(annotation.fragments)
    mz = tree.counts @ atom_masses(tree.elements) - adduct.sign * ELECTRON_MASS
    losses = ["", *(str(Formula.from_row(tree.elements, row)) for row in tree.losses)]
    nodes = zip(
        tree.counts, mz.round(4).tolist(), tree.intensity.tolist(), tree.parents.tolist(), losses, strict=True
    )
    return {
        "formulas": formulas,
        "tree": [
            [f"{Formula.from_row(tree.elements, counts)}{sign}", at, round(100 * height, 1), parent, loss]
            for counts, at, height, parent, loss in nodes
        ],
    }


def _change(loss: Formula) -> str:
    """A fragment of [M+Na]+ may have lost Na and gained H, which is written Na-H."""
    lost, gained = ({symbol: side * n for symbol, n in loss.atoms if side * n > 0} for side in (1, -1))
    return str(Formula.of(lost)) + (f"-{Formula.of(gained)}" if gained else "")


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
