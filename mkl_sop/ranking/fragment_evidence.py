"""A hit's fragment evidence peak by peak, and its predicted spectrum, as JSON types."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rdkit import Chem

from mkl_sop.chem.structures import parse_standardised
from mkl_sop.chem.substructures import form_and_atoms
from mkl_sop.libraries.predicted import predicted_peaks
from mkl_sop.network.network import FragmentedIon
from mkl_sop.predictors.fragmentation import peak_scale
from mkl_sop.ranking.ranker import Ranker
from mkl_sop.ranking.scoring import Hit
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support.arrays import Integers

_PREDICTED_PEAKS = 25
_LEAST_PERCENT = 0.5


def fragment_evidence(
    isomers: Sequence[Hit], ranker: Ranker, shown: Integers, first: Hit
) -> list[dict[str, Any]]:
    """Return each hit's fragment structures, peak scores and predicted spectrum, if the model has them.

    The `isomers` share one formula and ion, and `shown` has the indices of the peaks to describe. Only the
    `first` of all hits also gets its fragments as SMILES.
    """
    model, formula_ion = ranker.predictors.fragmentation, isomers[0].formula_ion
    if not model or "fragments" not in ranker.score_weights:
        return [{} for _ in isomers]
    annotation, adduct, peaks = formula_ion.annotation, formula_ion.ion.adduct, formula_ion.query.peaks
    ion = FragmentedIon(adduct, formula_ion.ion.own_charge, annotation.fragments)
    row_of = {tuple(counts): row for row, counts in enumerate(ion.fragments.counts.tolist())}
    rows = [row_of.get(tuple(part)) for part in annotation.peak_parts[shown].tolist()]
    # Of several peaks with one formula, only the strongest counts.
    counted = {rows[peak]: peak for peak in np.argsort(peaks.intensity[shown], kind="stable").tolist()}
    weight = ranker.score_weights["fragments"] / peak_scale(peaks, formula_ion.fragment_ppm)
    smiles, described = [hit.structure.smiles for hit in isomers], []
    interpretations = model.interpret(smiles, ion, formula_ion.query.precursor_mz)
    for hit, interpretation in zip(isomers, interpretations, strict=True):
        atoms = [[] if row is None else interpretation.likeliest_structures.get(row, []) for row in rows]
        own = _fragment_structures(hit.structure.smiles, atoms, with_smiles=hit is first)
        if hit.is_shortlisted and "fragments" in hit.terms:
            gains = (weight * model.gains(interpretation.probabilities, ion.fragments)).tolist()
            own["peak_scores"] = [
                round(gains[row], 2) if row is not None and counted[row] == peak else 0
                for peak, row in enumerate(rows)
            ]
        if interpretation.predicted is not None:
            predicted = predicted_peaks(interpretation.predicted, hit.structure, adduct)
            own["predicted"] = strongest_peaks(predicted, _PREDICTED_PEAKS)
        described.append(own)
    return described


def strongest_peaks(peaks: Peaks, most: int) -> list[list[float]]:
    """Return at most `most` of the strongest peaks as [m/z, percent of the base peak], in order of m/z."""
    kept = peaks.strongest(most)
    percent = 100 * kept.intensity / kept.intensity.max(initial=1e-30)
    pairs = zip(kept.mz.tolist(), percent.tolist(), strict=True)
    return sorted([round(mz, 4), round(height, 1)] for mz, height in pairs if height >= _LEAST_PERCENT)


def _fragment_structures(smiles: str, atoms_by_peak: list[list[int]], *, with_smiles: bool) -> dict[str, Any]:
    """For each peak, the atoms of its likeliest fragment structure, as the bits of a hexadecimal number."""
    if not (atom_of := form_and_atoms(mol := parse_standardised(smiles))[1]):
        return {}
    by_peak = [tuple([atom_of[atom] for atom in atoms]) for atoms in atoms_by_peak]
    described: dict[str, Any] = {"pieces": [f"{sum(1 << atom for atom in atoms):x}" for atoms in by_peak]}
    if with_smiles:
        # Part of an aromatic ring is no valid SMILES unless its double bonds are written out.
        Chem.Kekulize(mol, clearAromaticFlags=True)
        texts = {atoms: Chem.MolFragmentToSmiles(mol, atoms) for atoms in set(by_peak) if atoms}
        described["substructures"] = [texts.get(atoms, "") for atoms in by_peak]
    return described
