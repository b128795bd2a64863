"""Fragmenting only the contenders, against fragmenting every candidate."""

import json

import numpy as np
import pandas as pd
import pytest

import mkl_sop
from mkl_sop.api import identification
from mkl_sop.ranking import contenders
from mkl_sop.ranking.coverage import PRIOR_SHARES
from mkl_sop.study.prior import StudyPrior
from tests import composed
from tests.study.composed_study import with_confidence

SPECTRA = "".join(composed.spectrum_block(own, feature_id=n) for n, own in enumerate(composed.AMIDES[::9]))


@pytest.fixture
def identify(model, write):
    """Each list has dozens of candidates."""

    def identify(molecules=composed.AMIDES, **options):
        return mkl_sop.identify(
            write("a.mgf", SPECTRA),
            model=with_confidence(model),
            db=molecules,
            top_k=0,
            **options,
        )

    return identify


def both_ways(identify, monkeypatch, **options):
    quick = identify(tables_only=True, **options).identifications
    monkeypatch.setattr(contenders, "_MARGIN", np.inf)
    slow = identify(tables_only=True, **options).identifications
    return slow.merge(quick, on=["feature_id", "smiles"], suffixes=("", "_quick"))


def test_the_first_hits_and_their_confidences_are_those_of_fragmenting_all(identify, monkeypatch):
    hits = both_ways(identify, monkeypatch, study=False)
    is_exact = np.isclose(hits.fragment_score, hits.fragment_score_quick, atol=2e-3)
    assert is_exact.mean() < 0.9
    # The margin lets a candidate go that has less than a twelfth of the first one's odds.
    assert is_exact[hits.confidence > 0.08].all()
    assert (hits.rank_quick[hits["rank"] == 1] == 1).all()
    assert (hits.confidence_quick - hits.confidence)[hits["rank"] == 1].abs().mean() < 0.03


def test_the_order_of_the_candidates_has_no_say_in_which_are_fragmented(identify):
    first, second = (identify(own).identifications for own in (composed.AMIDES, composed.AMIDES[::-1]))
    columns = ["smiles", "score", "fragment_score"]
    pd.testing.assert_frame_equal(first[columns], second[columns])


def test_a_candidate_that_the_prior_brings_forward_is_fragmented_after_all(identify, monkeypatch):
    def favouring_the_last(_, table, __):
        return table.with_terms({"study_prior": 60.0 * (table.candidate_of == len(table.candidates) - 1)})

    monkeypatch.setattr(
        "mkl_sop.identification.run.learn_prior", lambda _: (StudyPrior({}, {}, 0), PRIOR_SHARES)
    )
    monkeypatch.setattr(StudyPrior, "applied", favouring_the_last)
    first = identify(tables_only=True).best_hits
    monkeypatch.setattr(contenders, "_MARGIN", np.inf)
    exact = first[["feature_id", "smiles"]].merge(identify(study=False, tables_only=True).identifications)
    assert (exact["rank"] > contenders._LEADERS).all()
    np.testing.assert_allclose(first.fragment_score, exact.fragment_score, atol=2e-3)


def test_a_large_run_works_out_the_peaks_only_of_probable_hits_and_suspects(identify, write, monkeypatch):
    whole = identify()
    last = whole.identifications.query("feature_id == '0' and rank == 15").smiles.item()
    monkeypatch.setattr(identification, "_FEATURES_EXPLAINED_IN_FULL", 0)
    results = identify(suspects=write("a.smi", last))
    np.testing.assert_allclose(results.identifications.score, whole.identifications.score, atol=0.2)
    hits = json.loads(results._evidence["0"])["hits"]
    confidences = results.identifications.query("feature_id == '0'").set_index("smiles").confidence
    assert "pieces" in hits.pop(last)
    assert all(("pieces" in own) == (confidences[smiles] >= 0.03) for smiles, own in list(hits.items())[2:])
    assert all(own["terms"] for own in hits.values())
    assert sum("is_plain" in own for own in hits.values()) > 10
