"""The evidence behind a feature's leading hits, as JSON types. docs/files.md describes it."""

from typing import Any

import numpy as np
from rdkit import Chem

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.formula import ELECTRON_MASS, Formula
from mkl_sop.chem.substructures import form_and_atoms
from mkl_sop.chem.valence import atom_masses
from mkl_sop.ranking.ranker import TERMS, Ranker
from mkl_sop.ranking.ranking import Ranking, rankers_for
from mkl_sop.ranking.scoring import Hit
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.annotation import Annotation, tolerances_at
from mkl_sop.spectra.cleaning import Peaks, distinct
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.trees import tree_of
from mkl_sop.support.arrays import Floats, Integers

MOST_EXPLAINED = 20
_DECIMALS = 4


def explain(
    feature: Feature, query: Query, ranking: Ranking, rankers: dict[int, Ranker], settings: SearchSettings
) -> dict[str, Any]:
    peaks, hits = query.peaks, ranking.hits[: min(settings.top_k or MOST_EXPLAINED, MOST_EXPLAINED)]
    rankers, shown = rankers_for(query, rankers, fast=settings.fast), np.arange(len(peaks))
    if len(feature.spectra) > 1:
        shown = distinct(peaks, tolerances_at(peaks.mz, settings.fragment_ppm))
    readings: dict[Annotation, tuple[int, Floats]] = {}
    described, explained = [], {}
    for hit in hits:
        structure, adduct = hit.match.candidate.structure, hit.match.ion.adduct
        ranker = rankers[adduct.sign]
        if hit.annotation not in readings:
            readings[hit.annotation] = len(readings), ranker.predict_by_kernel(hit.annotation.fragments)
            described.append(_reading(hit.annotation, structure.formula, adduct, peaks, shown))
        terms = _hit(hit, *readings[hit.annotation], ranker, hits[0].kernel_score / 2)
        explained[structure.smiles] = terms | _pieces(hit, ranker, shown, with_smiles=hit is hits[0])
    if ranking.formulas and not hits:
        option = ranking.formulas[0].option
        described.append(_reading(option.annotation, option.formula, option.ion.adduct, peaks, shown))
    return {
        "feature_id": feature.id,
        "mz": peaks.mz[shown].round(5).tolist(),
        "intensity": (100 * peaks.intensity[shown]).round(3).tolist(),
        "precursor_intensity": round(100 * query.precursor_peak[1], 3) if query.precursor_peak else 0,
        "readings": described,
        "hits": explained,
    }


def _reading(
    annotation: Annotation, formula: Formula, adduct: Adduct, peaks: Peaks, shown: Integers
) -> dict[str, Any]:
    """The spectrum in the light of one formula and ion."""
    ion = adduct.ion_formula(formula)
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


def _hit(hit: Hit, reading: int, by_kernel: Floats, ranker: Ranker, baseline: float) -> dict[str, Any]:
    """All in units of the score."""
    fingerprint, output, weights = (
        hit.match.candidate.structure.fingerprint,
        ranker.output,
        ranker.score_weights,
    )
    parts = np.vstack([by_kernel, ranker.output_mean])
    *shares, prior = weights.kernel * (output.features(output.encode([fingerprint])) @ parts.T)[0]
    terms = {one.kernel.name: share for one, share in zip(ranker.inputs, shares, strict=True)}
    others = {"prior": prior} | dict(zip(TERMS[1:], (hit.terms * weights.vector)[1:], strict=True))
    return {
        "reading": reading,
        "kernels": {name: round(float(value), _DECIMALS) for name, value in terms.items()},
        "terms": {name: round(float(value), _DECIMALS) for name, value in others.items()},
        "codes": fingerprint.bits.tolist(),
        "effects": (weights.kernel * output.effects(fingerprint, parts.sum(axis=0), baseline))
        .round(_DECIMALS)
        .tolist(),
    }


def _pieces(hit: Hit, ranker: Ranker, shown: Integers, *, with_smiles: bool) -> dict[str, Any]:
    """For each peak, the atoms of the piece that most likely gave it, as the bits of a hexadecimal number."""
    smiles, fragments = hit.match.candidate.structure.smiles, hit.annotation.fragments
    if not ranker.breaking or not (atom_of := form_and_atoms(mol := Chem.MolFromSmiles(smiles))[1]):
        return {}
    likeliest = ranker.breaking.likeliest_structures(smiles, fragments)
    by_formula = {
        tuple(fragments.counts[row]): [atom_of[atom] for atom in atoms] for row, atoms in likeliest.items()
    }
    pieces = [by_formula.get(tuple(part), []) for part in hit.annotation.peak_parts[shown]]
    described: dict[str, Any] = {"pieces": [f"{sum(1 << atom for atom in atoms):x}" for atoms in pieces]}
    if with_smiles:
        # Part of an aromatic ring is no valid SMILES unless its double bonds are written out.
        Chem.Kekulize(mol, clearAromaticFlags=True)
        described["substructures"] = [
            Chem.MolFragmentToSmiles(mol, atoms) if atoms else "" for atoms in pieces
        ]
    return described
