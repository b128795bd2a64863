"""The weight of a library match, and the benchmark's tables for libraries and classes."""

from dataclasses import replace

import numpy as np
import pandas as pd

import mkl_sop
from mkl_sop.chem.structures import skeleton, standardise
from mkl_sop.evaluation import class_accuracy
from mkl_sop.predictors.structure_classes import MORGAN, bundled_classes
from mkl_sop.support.arrays import stable_hash
from mkl_sop.training import library_weight
from tests import composed


def measured_by(contributor, molecules):
    return "".join(
        composed.spectrum_block(smiles, smiles=smiles, contributor=contributor) for smiles in molecules
    )


def test_the_weight_of_a_match_is_fitted_only_between_laboratories(world, write, tmp_path, monkeypatch):
    monkeypatch.setattr(library_weight, "_LEAST_QUERIES", 5)
    weights = []
    for second in ("A", "B"):
        library = write("a.mgf", measured_by("A", composed.SEEN) + measured_by(second, composed.SEEN[::2]))
        mkl_sop.train(library, db=world / "structures.tsv", kernels="NI", out=tmp_path / "a.model")
        weights.append(mkl_sop.load_model(tmp_path / "a.model")._rankers[1].optional_weights)
    assert weights[0] == {}
    query = write("q.mgf", composed.spectrum_block(composed.SEEN[0]))
    plain, matched = (
        mkl_sop.identify(query, model=tmp_path / "a.model", db=composed.SEEN[:1], library=given, top_k=0)
        .identifications.set_index("smiles")
        .score[composed.SEEN[0]]
        for given in (None, library)
    )
    np.testing.assert_allclose(matched - plain, weights[1]["library"], atol=1e-3)


def test_a_benchmark_judges_matches_from_other_contributors_and_unseen_classes(
    world, write, cli, monkeypatch
):
    answers = composed.UNSEEN[:9]
    spectra = (
        composed.spectrum_block(smiles, feature_id=n, contributor="A") for n, smiles in enumerate(answers)
    )
    folder = write("folder/spectra.mgf", "".join(spectra)).parent
    write(
        "folder/solutions.tsv",
        "feature_id\tsmiles\n" + "".join(f"{n}\t{smiles}\n" for n, smiles in enumerate(answers)),
    )
    references = write("references.mgf", measured_by("A", answers) + measured_by("B", answers[:4]))
    labels = write(
        "classes.tsv",
        "smiles\tpathway\tsuperclass\tclass\n"
        + "".join(f"{smiles}\tnone\tnone\tnone\n" for smiles in answers[:6]),
    )
    excluded = [stable_hash(skeleton(standardise(smiles, MORGAN)[0])) for smiles in answers[1:]]
    monkeypatch.setattr(
        class_accuracy,
        "bundled_classes",
        lambda: replace(bundled_classes(), excluded=np.array(excluded, np.uint64)),
    )
    out, training = folder.parent / "out", write("library.mgf", measured_by("C", composed.SEEN[:40]))
    given = (
        "--library",
        training,
        "--db",
        world / "structures.tsv",
        "--references",
        references,
        "--classes",
        labels,
    )
    run = cli("benchmark", folder, *given, "--kernels", "NI", "--jobs", 1, "--out", out)
    assert run.code == 0, run.err
    matching = pd.read_csv(out / "library_matching.tsv", sep="\t").set_index("library")
    assert matching.queries.tolist() == [4, 5, 9, 4]
    assert matching.loc["holds the answer", ["top_1_by_similarity", "top_1", "level_2a_right"]].tolist() == [
        4,
        4,
        4,
    ]
    assert matching.level_2a_right["has the answer taken out"] == 0
    assert set(pd.read_csv(out / "class_accuracy.tsv", sep="\t").queries) == {5}
    assert "1 answers are not judged" in run.err
    before = [(out / name).read_bytes() for name in ("library_matching.tsv", "class_accuracy.tsv")]
    assert cli("report", out, "--force").code == 0
    assert [(out / name).read_bytes() for name in ("library_matching.tsv", "class_accuracy.tsv")] == before
