import numpy as np
import pandas as pd
import pytest

from mkl_sop.search.settings import SearchSettings
from mkl_sop.study.mass_calibration import MassCalibration, MassErrors
from tests import composed
from tests.study.composed_study import ONE, mz_of, scan


def measured(name, smiles, precursor_ppm, fragment_ppm):
    def shifted(mz, ppm):
        return mz + ppm * 1e-6 * max(mz, 200)

    peaks = [(shifted(mz, fragment_ppm), height) for mz, height in composed.peaks_of(smiles)]
    return scan(name, shifted(mz_of(smiles), precursor_ppm), 30 * name, peaks, adduct="[M+H]+")


def run_of(size, offset):
    rng = np.random.default_rng(0)
    return [
        measured(n, smiles, offset + rng.normal(0, 0.5), -3) for n, smiles in enumerate(composed.SEEN[:size])
    ]


def test_errors_are_scored_against_the_runs_own_offset(annotate):
    blocks = [*run_of(60, 6), measured(100, ONE, 6, -3), measured(101, ONE, -3, -3)]
    before, after = (annotate(blocks, study=study) for study in (False, True))
    (calibration,) = after._run["mass_calibration"]
    assert calibration["precursors"]["offset"] == pytest.approx(6, abs=0.3)
    assert calibration["fragments"]["offset"] == pytest.approx(-3, abs=0.3)
    (usual_before, odd_before), (usual, odd) = (own.best_hits.tail(2).itertuples() for own in (before, after))
    assert usual.formula_fit > 0.99 > 0.9 > usual_before.formula_fit
    assert odd_before.score > usual_before.score
    assert odd.score < usual.score - 5
    assert usual.ppm_error == usual_before.ppm_error
    assert after.warnings.query("kind == 'unusual_mass_error'").feature_id.tolist() == ["101"]
    assert any("confident hits in spectra.mgf (positive): precursors +" in text for text in after.notices)


def test_a_spectrum_that_misses_the_runs_offset_but_not_the_tolerance_is_no_poor_fit(annotate):
    results = annotate([*run_of(60, 0), measured(100, ONE, 0, 2)])
    assert results.best_hits.formula_fit.iloc[-1] < 0.4
    assert "poor_fit" not in set(results.warnings.kind)


@pytest.mark.usefixtures("prior_share")
def test_with_too_few_hits_nothing_changes_and_a_notice_says_so(annotate):
    before, after = (annotate(run_of(15, 6), study=study) for study in (False, True))
    pd.testing.assert_frame_equal(before.identifications, after.identifications, check_exact=True)
    assert (
        "Masses are not calibrated in spectra.mgf (positive): that takes 20 confident hits." in after.notices
    )


@pytest.mark.parametrize(
    ("offset", "spread", "advice"),
    [
        (0, 0.7, "far wider than needed; --ppm 4 would do"),
        (1, 2, None),
        (-7, 1.5, "loses right answers here; try --ppm 15"),
    ],
)
def test_advice_on_the_tolerance(offset, spread, advice):
    texts = MassCalibration(MassErrors(offset, spread, 50)).advice(SearchSettings())
    assert [text.endswith(advice) for text in texts] == [True] * bool(advice)


def test_a_few_wrong_hits_do_not_move_the_estimate():
    errors = [[error] for error in (*np.random.default_rng(1).normal(2, 1, 400), *[-9] * 20)]
    estimate = MassErrors.of(errors, 0.1)
    assert (estimate.offset, estimate.spread) == pytest.approx((2, 1), abs=0.2)
