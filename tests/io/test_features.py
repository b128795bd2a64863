"""Which spectra get one answer, and under which id."""

import sqlite3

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
    [
        {"pepmass": 200.1},
        {"rtinseconds": 600},
        {"ionmode": "negative"},
        {"name": "Paraxanthine"},
        {"inchikey": "OTHER"},
    ],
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


def test_an_energy_in_the_name_does_not_split_a_feature(ids):
    names = "Caffeine 20eV", "Caffeine_CE40", "Caffeine; LC-ESI-QTOF; 60 V"
    assert ids("".join(block(feature_id=5, name=name, pepmass=CAFFEINE_MZ) for name in names)) == ["5"] * 3


def test_a_block_far_in_time_does_not_join_the_ms1_block_before_it(ids):
    survey = block(SURVEY, pepmass=CAFFEINE_MZ, mslevel=1, rtinseconds=60)
    assert len(set(ids(survey + "".join(block(pepmass=CAFFEINE_MZ, rtinseconds=t) for t in (62, 600))))) == 2


def test_a_mat_file_has_one_header_for_ms1_and_ms2(write, caplog):
    peaks = f"MSTYPE: MS1\nNum Peaks: 2\n195.0877 1000\n196.0905 95\nMSTYPE: MS2\nNum Peaks: 3\n{LINES}\n"
    spectra = read_spectra(
        write("a.mat", "".join(f"NAME: {n}\nPRECURSORMZ: 195.0877\n{peaks}" for n in "ab"))
    )
    assert [(one.feature_id, len(one.mz), list(one.isotope_pattern)) for one in spectra] == [
        (n, 3, SURVEY) for n in "ab"
    ]
    assert not caplog.messages


@pytest.mark.parametrize(
    ("title", "scans"),
    [
        ('run.{n}.{n}.1 File:"run.raw", NativeID:"controllerType=0 controllerNumber=1 scan={n}"', "1,2"),
        ('run.{n}.{n}. File:"run.wiff", NativeID:"sample=1 period=1 cycle=20 experiment={n}"', "1,2"),
        ("controllerType=0 controllerNumber=1 scan={n}", "1,2"),
        ("run.{n}.{n}.1", "1,2"),
        ("MS/MS of 195.0877 1+ at 1.0{n} mins", ""),
    ],
)
def test_raw_scans_in_an_mgf_are_grouped_and_their_numbers_reported(rank, title, scans):
    text = "".join(block(title=title.format(n=n), pepmass=CAFFEINE_MZ, rtinseconds=60 + n) for n in (1, 2))
    assert rank(text, ["CCO"]).features[["n_spectra", "scans"]].to_numpy().tolist() == [[2, scans]]


@pytest.mark.parametrize("fields", [{"feature_id": 1}, {"title": "scan=1"}], ids=["one id", "raw scans"])
def test_grouping_a_repeated_precursor_takes_work_in_proportion_to_its_spectra(write, monkeypatch, fields):
    connect, steps = sqlite3.connect, []

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(1), 100)
        return connection

    def work(count):
        steps.clear()
        text = "".join(block(pepmass=195.0877, rtinseconds=100 * n, **fields) for n in range(count))
        assert len({spectrum.feature_id for spectrum in read_spectra(write("a.mgf", text))}) == count
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    assert work(800) < 5 * work(200)
