"""The evidence behind a feature's leading hits, as JSON types. docs/files.md describes it."""

from typing import Any

import numpy as np
from rdkit import Chem

from mkl_sop.chem.formula import ELECTRON_MASS, Formula
from mkl_sop.chem.substructures import form_and_atoms
from mkl_sop.chem.valence import atom_masses
from mkl_sop.ranking.evidence import Hypothesis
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


def explain(feature: Feature, query: Query, ranking: Ranking, settings: SearchSettings) -> dict[str, Any]:
    """The peaks, their formulas under each hypothesis, and what each leading hit's score is made of."""
    peaks, hits = query.peaks, ranking.hits[: min(settings.top_k or MOST_EXPLAINED, MOST_EXPLAINED)]
    shown, precursor_peak = np.arange(len(peaks)), query.spectrum.precursor_peak
    if len(feature.spectra) > 1:
        shown = distinct(peaks, tolerances_at(peaks.mz, settings.fragment_ppm))
    predictions: dict[Hypothesis, tuple[int, Floats]] = {}
    described, explained = [], {}
    baseline = next((hit.terms["kernel"] / 2 for hit in hits if "kernel" in hit.terms), 0.0)
    for hit in hits:
        hypothesis = hit.hypothesis
        ranker = ranking.rankers[hypothesis.ion.adduct.sign]
        if hypothesis not in predictions:
            by_kernel = ranker.fingerprint.predict_by_kernel(hypothesis.annotation.fragments)
            predictions[hypothesis] = len(predictions), by_kernel
            described.append(_peak_formulas_and_tree(hypothesis, shown))
        # A candidate of the compound's other ions has no score of its own to take apart.
        parts: dict[str, Any] = {"reading": predictions[hypothesis][0]}
        if "kernel" in hit.terms:
            parts = _score_parts(hit, *predictions[hypothesis], ranker, baseline)
        explained[hit.structure.smiles] = parts | _fragment_structures(
            hit, ranker, shown, with_smiles=hit is hits[0]
        )
    if ranking.formulas and not hits:
        described.append(_peak_formulas_and_tree(ranking.formulas[0].hypothesis, shown))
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
        "hits": explained,
    }


def _peak_formulas_and_tree(hypothesis: Hypothesis, shown: Integers) -> dict[str, Any]:
    """Each shown peak's formula, mass error and loss, and the fragmentation tree."""
    annotation, adduct, peaks = hypothesis.annotation, hypothesis.ion.adduct, hypothesis.query.peaks
    ion = adduct.ion_formula(hypothesis.formula)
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


def _score_parts(
    hit: Hit, reading: int, by_kernel: Floats, ranker: Ranker, baseline: float
) -> dict[str, Any]:
    """The weighted terms, with the kernel score split by kernel and by substructure."""
    fingerprint, predictor = hit.structure.fingerprint, ranker.fingerprint
    output, weight = predictor.output, ranker.score_weights["kernel"]
    parts = np.vstack([by_kernel, predictor.output_mean])
    *of_kernels, prior = weight * (output.features(output.encode([fingerprint])) @ parts.T)[0]
    kernels = zip(predictor.inputs, of_kernels, strict=True)
    terms = {"prior": prior} | hit.weighted_terms(ranker.score_weights)
    del terms["kernel"]
    effects = weight * output.effects(fingerprint, parts.sum(axis=0), baseline)
    return {
        "reading": reading,
        "kernels": {input_map.kernel.name: round(float(value), _DECIMALS) for input_map, value in kernels},
        "terms": {name: round(float(value), _DECIMALS) for name, value in terms.items()},
        "codes": fingerprint.bits.tolist(),
        "effects": effects.round(_DECIMALS).tolist(),
    }


def _fragment_structures(hit: Hit, ranker: Ranker, shown: Integers, *, with_smiles: bool) -> dict[str, Any]:
    """For each peak, the atoms of its likeliest fragment structure, as the bits of a hexadecimal number."""
    model, smiles, annotation = (
        ranker.predictors.fragmentation,
        hit.structure.smiles,
        hit.hypothesis.annotation,
    )
    if not model or "fragments" not in ranker.score_weights:
        return {}
    if not (atom_of := form_and_atoms(mol := Chem.MolFromSmiles(smiles))[1]):
        return {}
    ion = hit.hypothesis.fragmented_ion
    likeliest = model.predictor.likeliest_structures(smiles, ion) if ion else {}
    by_formula = {
        tuple(annotation.fragments.counts[row]): [atom_of[atom] for atom in atoms]
        for row, atoms in likeliest.items()
    }
    by_peak = [by_formula.get(tuple(part), []) for part in annotation.peak_parts[shown]]
    described: dict[str, Any] = {"pieces": [f"{sum(1 << atom for atom in atoms):x}" for atoms in by_peak]}
    if with_smiles:
        # Part of an aromatic ring is no valid SMILES unless its double bonds are written out.
        Chem.Kekulize(mol, clearAromaticFlags=True)
        described["substructures"] = [
            Chem.MolFragmentToSmiles(mol, atoms) if atoms else "" for atoms in by_peak
        ]
    return described
