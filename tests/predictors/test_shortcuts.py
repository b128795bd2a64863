"""The predictors' quick ways, against the obvious ones."""

import pickle

import numpy as np
from scipy import sparse

import mkl_sop
from mkl_sop.predictors.fragmentation import formula_places
from mkl_sop.predictors.row_sums import RowSums
from tests import composed


def test_a_sum_of_rows_is_exact_whatever_was_summed_before():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(30, 20)) * 10.0 ** rng.integers(-7, 3, (30, 20)) * (rng.random((30, 20)) < 0.5)
    dense = dense.astype(np.float16).astype(np.float32)
    sums = RowSums(sparse.csr_array(dense))
    for share in rng.random(400):
        rows = np.flatnonzero(rng.random(30) < share)
        np.testing.assert_array_equal(sums.of(rows), dense[rows].sum(axis=0, dtype=float))


def test_the_prediction_is_the_sum_of_the_kernels_parts_also_in_a_worker():
    predictor = pickle.loads(pickle.dumps(mkl_sop.load_model()._rankers[1].fingerprint))
    spectra = [composed.fragments_of(smiles) for smiles in composed.UNSEEN[:6]]
    expected = [predictor.predict_by_kernel(own).sum(axis=0) + predictor.output_mean for own in spectra]
    np.testing.assert_allclose(predictor.predict(spectra), expected, atol=1e-10)


def test_commonness_weighs_the_shares_of_each_fragment_and_loss():
    model = mkl_sop.load_model()._rankers[1].predictors.fragmentation
    fragments = composed.fragments_of(composed.UNSEEN[0])
    sides = (model.ion_shares, fragments.counts), (model.loss_shares, fragments.precursor - fragments.counts)
    expected = [
        fragments.intensity**0.3 @ np.log1p(1000 * shares[formula_places(counts, fragments.elements)]) / 2
        for shares, counts in sides
    ]
    assert min(expected) > 0
    np.testing.assert_allclose(model.commonness(fragments, 2.0), expected)
