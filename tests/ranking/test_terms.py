"""One entry in the list of terms reaches every part of the product."""

import json

import numpy as np
import pandas as pd
import pytest

import mkl_sop
from mkl_sop.ranking import terms
from tests import composed


@pytest.fixture
def new_term():
    """A term that knows the answer, as long as the answer is the first candidate. In training it is."""
    term = terms.Term(
        "first",
        lambda evidence, rows: (rows == 0).astype(float),
        default_weight=0.5,
        label="Being the first",
        short_name="being first",
        description="whether they came first",
    )
    terms.TERMS.append(term)
    yield term
    if term in terms.TERMS:
        terms.TERMS.remove(term)


def test_a_new_term_is_fitted_stored_ablated_and_described(new_term, model, world, write, tmp_path):
    library, options = (
        composed.library_text(composed.SEEN, ["[M+H]+"]),
        {"db": world / "structures.tsv", "jobs": 1},
    )
    trained = mkl_sop.train(write("a.mgf", library), out=tmp_path / "a.model", **options)
    fit = trained.info["polarities"]["positive"]
    assert fit["score_weights"]["first"] > new_term.default_weight
    assert "first" not in fit["ablation_weights"]["without being first"]
    mkl_sop.identify(world / "queries.mgf", model=tmp_path / "a.model", out=tmp_path / "out", **options)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert new_term.description in page
    assert f'"first": {json.dumps(new_term.label)}' in page

    with_term = mkl_sop.identify(world / "queries.mgf", model=world / "world.model", **options)
    terms.TERMS.remove(new_term)
    without_term = mkl_sop.identify(world / "queries.mgf", model=world / "world.model", **options)
    pd.testing.assert_frame_equal(with_term.identifications, without_term.identifications)
    with pytest.raises(
        mkl_sop.MklSopError, match="uses the term first, from a newer mkl-sop; please upgrade"
    ):
        mkl_sop.load_model(tmp_path / "a.model")


def test_an_ablation_refits_the_remaining_weights(model):
    fit = model.info["polarities"]["positive"]
    whole, ablated = fit["score_weights"], fit["ablation_weights"]["without fragment evidence"]
    assert whole.keys() - ablated.keys() == {"fragments"}
    assert not np.isclose(ablated["kernel"], whole["kernel"], rtol=0.05)


def test_the_methods_paragraph_names_the_terms_that_were_used(rank, tmp_path):
    for fast in (False, True):
        rank(composed.spectrum_block(composed.SEEN[0]), composed.SEEN, out=tmp_path, force=True, fast=fast)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert "prior odds" in page
        assert ("a graph neural network" in page) != fast
