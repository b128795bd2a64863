"""Entropy similarity, the index, and the formulas of mass shifts."""

import pickle

import ms_entropy
import numpy as np
import pytest

from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.mass_shifts import formula_of_shift
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.libraries.references import Reference
from mkl_sop.libraries.similarity import TOLERANCE_DA, entropy_similarity, thinned, weighted
from mkl_sop.spectra.peaks import Peaks


def random_peaks(rng, most=40):
    """On a coarse grid, so that two spectra share some peaks."""
    count = rng.integers(1, most)
    mz = np.sort(rng.choice(np.arange(50.0, 120), count, replace=False)) + rng.normal(0, 0.004, count)
    return Peaks(mz, rng.random(count) ** 3)


def similarity(first, second, shift=0.0):
    first, second = weighted(first), weighted(second)
    return entropy_similarity(first.mz, first.intensity, second.mz, second.intensity, shift)


def test_the_similarity_is_that_of_ms_entropy():
    rng, values = np.random.default_rng(0), []
    for _ in range(200):
        pair = random_peaks(rng), random_peaks(rng)
        tables = (np.column_stack([peaks.mz, peaks.intensity]).astype(np.float32) for peaks in pair)
        expected = ms_entropy.calculate_entropy_similarity(*tables, ms2_tolerance_in_da=TOLERANCE_DA)
        values.append((similarity(*pair)[0], expected))
    assert np.ptp(values) > 0.4
    np.testing.assert_allclose(*np.transpose(values), atol=1e-4)


def test_a_peak_may_carry_the_shift_but_matches_only_once():
    first = Peaks(np.array([60.0, 74, 100, 130]), np.ones(4))
    second = Peaks(np.array([60.0, 86, 116]), np.ones(3))
    assert [similarity(first, second, shift)[1] for shift in (0.0, 14.0)] == [1, 3]
    assert similarity(first, first, 14.0) == (pytest.approx(1), 4)


@pytest.fixture
def spectra():
    rng = np.random.default_rng(1)
    return [
        (Reference(float(rng.integers(130, 150)), 1, "[M+H]+", f"r{n}"), thinned(random_peaks(rng)))
        for n in range(60)
    ]


def test_the_index_compares_as_the_plain_function_does_and_bounds_shifted_matches(spectra, tmp_path):
    files = [tmp_path / "references", tmp_path / "peaks"]
    ReferenceIndex.of(spectra).write(files)
    index = pickle.loads(pickle.dumps(ReferenceIndex.read(files)))
    peaks_of = {reference: weighted(peaks) for reference, peaks in spectra}
    query = peaks_of[spectra[0][0]]
    rows = index.window(135, 140)
    assert set(index.references(rows)) == {
        reference for reference in peaks_of if 135 <= reference.precursor_mz <= 140
    }
    bounds = index.shifted_bounds(query, 141.0)
    for row, reference in zip(rows, index.references(rows), strict=True):
        other, shift = peaks_of[reference], 141 - reference.precursor_mz
        expected, count = entropy_similarity(query.mz, query.intensity, other.mz, other.intensity, shift)
        assert index.compare(query, row, shift) == (pytest.approx(expected, abs=1e-5), count)
        assert expected - 1e-5 <= bounds[row] <= 2 * expected + 0.2


@pytest.mark.parametrize(
    ("gained", "lost", "written"),
    [
        ("CH2O", "", "+CH2O"),
        ("", "H2O", "-H2O"),
        ("H2", "", "+H2"),
        ("C6H10O5", "", "+C6H10O5"),
        ("", "SO3", "-O3S"),
        ("Cl", "H", "+Cl-H"),
        ("O", "NH", "+O-HN"),
        ("Fe", "H3", "+Fe-H3"),
    ],
)
def test_a_shift_gets_its_simplest_formula(gained, lost, written):
    shift = sum(side * parse_formula(text).mass for side, text in ((1, gained), (-1, lost)) if text)
    assert formula_of_shift(shift + 0.0005, 0.002) == written


def test_a_shift_that_fits_nothing_or_takes_missing_atoms_has_no_formula():
    assert formula_of_shift(14.4, 0.003) == ""
    assert formula_of_shift(-15.9949, 0.002, parse_formula("C8H11N")) == ""
