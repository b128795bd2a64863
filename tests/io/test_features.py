"""Which spectra get one answer, and under which id."""

import numpy as np
import pytest

from mkl_sop import read_spectra
from tests.composed import CAFFEINE_MZ, block
from tests.io.samples import LINES, SIRIUS, mzml, mzml_scan

SURVEY = [(CAFFEINE_MZ, 1000.0), (196.0905, 95.0)]


@pytest.fixture
def ids(write):
    return lambda text, **options: [one.feature_id for one in read_spectra(write("a", text), **options)]


def test_blocks_that_share_a_feature_id_are_one_feature_even_when_apart(ids):
    text = "".join(block(feature_id=name, pepmass=CAFFEINE_MZ) for name in ("b", "a", "b"))
    assert ids(text) == ["b", "b", "a"]


@pytest.mark.parametrize(
    "other",
    [{"pepmass": 200.1}, {"rtinseconds": 600}, {"ionmode": "negative"}, {"name": "Paraxanthine"}],
)
def test_different_compounds_that_share_an_id_stay_apart(ids, caplog, other):
    fields = {
        "feature_id": 5,
        "pepmass": CAFFEINE_MZ,
        "rtinseconds": 90,
        "ionmode": "positive",
        "name": "Caffeine",
    }
    assert ids(block(**fields) + block(**fields | other)) == ["5", "5_2"]
    assert "'5' is repeated" in caplog.text


@pytest.mark.parametrize("constant", [{"scans": 1}, {"feature_id": -1}, {"title": "unknown"}, {}])
def test_a_constant_or_missing_id_merges_nothing(ids, caplog, constant):
    assert len(set(ids(block(pepmass=CAFFEINE_MZ, **constant) * 3))) == 3
    assert caplog.messages


def test_a_made_up_id_never_merges_with_a_users_own(ids):
    named = [("1", 100), ("1", 200), ("1_2", 200)]
    assert len(set(ids("".join(block(feature_id=name, pepmass=mz) for name, mz in named)))) == 3


def test_one_title_at_several_energies_is_one_feature(ids):
    text = "".join(block(title="x", pepmass=CAFFEINE_MZ, collision_energy=energy) for energy in (10, 20, 10))
    assert ids(text) == ["x", "x", "x_2"]


def test_the_same_id_in_two_files_is_two_features(write):
    paths = [write(name, block(feature_id=1, pepmass=CAFFEINE_MZ)) for name in ("a.mgf", "b.mgf")]
    assert [one.feature_id for one in read_spectra(paths)] == ["1", "1_2"]


@pytest.mark.parametrize(
    "text",
    [
        block(SURVEY, feature_id=1, pepmass=CAFFEINE_MZ, mslevel=1)
        + block(feature_id=1, pepmass=CAFFEINE_MZ) * 2,
        block(SURVEY, pepmass=CAFFEINE_MZ, mslevel=1) + block(pepmass=CAFFEINE_MZ) * 2,
        f"{SIRIUS}\n>collision 40\n{LINES}\n>ms1peaks\n195.0877 1000\n196.0905 95\n",
        mzml(mzml_scan(1, SURVEY, level=1), mzml_scan(2), mzml_scan(3, level=3), mzml_scan(4, seconds=95)),
    ],
    ids=["with ids", "without ids", "sirius", "raw scans"],
)
def test_an_ms1_block_becomes_the_isotope_pattern(write, text):
    first, second = read_spectra(write("a", text))
    assert first.feature_id == second.feature_id
    assert list(first.isotope_pattern) == SURVEY


def test_raw_scans_are_grouped_by_precursor_polarity_and_time(ids):
    scans = [{}, {"seconds": 100}, {"mz": 195.1}, {"tags": "1000129"}, {"seconds": 150}]
    text = mzml(*(mzml_scan(number, **scan) for number, scan in enumerate(scans, 1)))
    assert ids(text) == ["scan=1", "scan=1", "scan=3", "scan=4", "scan=5"]
    assert ids(text, rt_tolerance=100) == ["scan=1", "scan=1", "scan=1", "scan=3", "scan=4"]


def test_a_profile_scan_is_centroided(write):
    hill = [(138.0662 + step * 0.001, 100 * np.exp(-(step**2) / 8)) for step in range(-6, 7)]
    (spectrum,) = read_spectra(write("a", mzml(mzml_scan(1, hill, tags="1000130 1000128"))))
    assert spectrum.mz.tolist() == pytest.approx([138.0662])
