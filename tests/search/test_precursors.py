"""Precursors that are rounded, heavy, or not the ion that was isolated."""

import pytest

from tests.composed import CAFFEINE, CAFFEINE_MZ, CAFFEINE_PEAKS, block
from tests.io.samples import cv, mzml, mzml_scan

SURVEY = [(CAFFEINE_MZ, 1000), (196.091, 95), (197.093, 8)]
DICHLOROPHENOXYACETIC = "OC(=O)COc1ccc(Cl)cc1Cl"
LIGHT_MZ, HEAVY_MZ = 218.9621, 220.9592
HEAVY_PEAKS = [(124.9800, 10), (126.9770, 10), (162.9537, 100)]


def with_window(scan, target, offset):
    window = (
        f"<isolationWindow>{cv(1000827, target)}{cv(1000828, offset)}{cv(1000829, offset)}</isolationWindow>"
    )
    return scan.replace("<precursor>", f"<precursor>{window}")


@pytest.mark.parametrize(
    "text",
    [
        mzml(mzml_scan(1, SURVEY, level=1), mzml_scan(2, mz=195.09)),
        block([*CAFFEINE_PEAKS, (CAFFEINE_MZ, 50)], pepmass=195.1, charge="1+"),
    ],
    ids=["survey scan", "MS2"],
)
def test_a_rounded_precursor_gives_way_to_its_peak(rank, text):
    results = rank(text, [CAFFEINE])
    assert results.best_hits.ppm_error.abs()[0] < 1
    assert "corrected_precursor" in results.warnings.kind.tolist()


@pytest.mark.parametrize(
    "text",
    [
        block([(LIGHT_MZ, 100), (219.9655, 9), (HEAVY_MZ, 64)], feature_id=1, pepmass=HEAVY_MZ, mslevel=1)
        + block(HEAVY_PEAKS, feature_id=1, pepmass=HEAVY_MZ, mslevel=2, adduct="[M-H]-"),
        block(HEAVY_PEAKS, pepmass=HEAVY_MZ, adduct="[M-H+2i]-"),
        block(HEAVY_PEAKS, pepmass=HEAVY_MZ, adduct="[M-H]-", formula="C8H6Cl2O3"),
    ],
    ids=["MS1", "notation", "formula"],
)
def test_a_heavy_isotopologue_is_ranked_from_the_monoisotopic_mass(rank, text):
    results = rank(text, [DICHLOROPHENOXYACETIC])
    assert abs(results.best_hits.ppm_error[0]) < 3
    assert results.best_hits.formula_fit[0] > 0.9
    assert "isotopologue" in results.warnings.kind.tolist()


@pytest.mark.parametrize(("shown", "precursor"), [([(CAFFEINE_MZ, 80)], CAFFEINE_MZ), ([], 193.0712)])
def test_a_selected_ion_outside_the_window_gives_way_to_a_target_that_the_spectrum_shows(
    rank, shown, precursor
):
    scan = with_window(mzml_scan(1, CAFFEINE_PEAKS + shown, mz=193.0712), CAFFEINE_MZ, 0.5)
    assert rank(mzml(scan), [CAFFEINE]).features.precursor_mz.tolist() == [precursor]


def test_a_selected_ion_of_zero_gives_way_to_the_target(rank):
    scan = with_window(mzml_scan(1, mz=0), CAFFEINE_MZ, 0.5)
    assert rank(mzml(scan), [CAFFEINE]).best_hits.smiles.tolist() == [CAFFEINE]


@pytest.mark.parametrize(
    ("mz", "offset", "status"), [(195.0, 12.5, "skipped"), (195.5, 3, "skipped"), (CAFFEINE_MZ, 4, "ranked")]
)
def test_a_wide_window_is_declined_as_dia(rank, mz, offset, status):
    features = rank(mzml(with_window(mzml_scan(1, mz=mz), mz, offset)), [CAFFEINE]).features
    assert (features.status[0], "DIA" in features.reason[0]) == (status, status == "skipped")
