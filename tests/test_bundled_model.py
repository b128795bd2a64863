"""A guard against a bundled model, or a scorer, that has quietly become worse.

These counts are no measure of accuracy, as the model has seen some of the compounds. The bounds lie about a
tenth below what it reaches.
"""

import pandas as pd
import pytest

import mkl_sop
from tests.composed import formula_of


@pytest.fixture(scope="module")
def first_hits(shared, tmp_path_factory):
    """Ranks a third of CASMI 2022 among the starter database and the answers' isomers."""
    folder, isomers = shared / "data/casmi2022", tmp_path_factory.mktemp("casmi") / "isomers.tsv"
    answers = pd.read_csv(folder / "solutions.tsv", sep="\t").set_index("feature_id")[::3]
    structures = pd.read_csv(folder / "structures.tsv.gz", sep="\t")
    structures[structures.smiles.map(formula_of).isin(answers.formula)].to_csv(isomers, sep="\t", index=False)
    spectra = mkl_sop.read_spectra(folder / "spectra.mgf")
    spectra = [spectrum for spectrum in spectra if spectrum.feature_id in answers.index]

    def first_hits(**options):
        results = mkl_sop.identify(spectra, db=[isomers, "starter"], top_k=1, tables_only=True, **options)
        best = results.best_hits.set_index("feature_id").loc[answers.index]
        return best.assign(
            is_right=best.inchikey.str[:14] == answers.inchikey.str[:14],
            has_formula=best.formula == answers.formula,
        )

    return first_hits


def test_the_whole_score_finds_structures_and_formulas_and_knows_when(first_hits):
    hits = first_hits()
    confidence = hits.groupby("is_right").confidence.mean()
    assert hits.is_right.sum() >= 42
    assert hits.has_formula.sum() >= 69
    assert confidence[True] > 1.5 * confidence[False]


def test_the_kernel_score_alone_finds_structures(first_hits):
    assert first_hits(fast=True).is_right.sum() >= 25
