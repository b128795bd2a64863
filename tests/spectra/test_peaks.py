import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from mkl_sop import MklSopError, Spectrum
from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.formula import ATOM_MASS, Formula, parse_formula
from mkl_sop.chem.valence import atom_masses, valences
from mkl_sop.spectra.annotation import annotate, merge
from mkl_sop.spectra.centroids import centroid, looks_like_profile
from mkl_sop.spectra.cleaning import clean_spectrum
from mkl_sop.spectra.isotopes import charge_from_spacing, isotope_pattern
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.subformulas import best_subformulas
from tests.composed import CAFFEINE_PEAKS


def peaks(pairs):
    return Peaks(*np.array(pairs, float).T)


def formulas(annotation):
    fragments = annotation.fragments
    return {
        str(Formula.of(dict(zip(fragments.elements, row, strict=True)))) for row in fragments.counts.tolist()
    }


def cheapest_by_trying_all(mass, tolerance, parent, masses, valence):
    heavy = [0, *range(2, len(parent))]
    options = [(math.inf, (0,) * len(parent))]
    for counts in product(*(range(n + 1) for n in parent)):
        error = mass - masses @ counts
        if abs(error) > tolerance or not any(counts[e] for e in heavy):
            continue
        unsaturation, lost = 2 + (valence - 2) @ counts, parent - counts
        if unsaturation < -1 or 2 + (valence - 2) @ lost < -2 * max(1, lost[2:].sum()):
            continue
        draws = math.comb(parent[heavy].sum(), sum(counts[e] for e in heavy))
        chance = math.prod(math.comb(parent[e], counts[e]) for e in heavy) / draws
        options.append(
            ((3 * error / tolerance) ** 2 / 2 - math.log(chance) / 2 + (unsaturation % 2 == 0), counts)
        )
    return [counts for _, counts in sorted(options + options[:1])[:2]]


def test_the_compiled_search_equals_trying_every_subformula():
    elements, parent = ("C", "H", "Cl", "N", "O", "S"), np.array([7, 9, 1, 2, 3, 1])
    masses, rng = np.array([ATOM_MASS[symbol] for symbol in elements]), np.random.default_rng(0)
    targets = rng.integers(0, parent + 1, (40, 6)) @ masses + rng.normal(0, 0.006, 40)
    targets[:3] += 0.4
    found, errors, _ = best_subformulas(targets, np.full(40, 0.012), parent, masses, valences(elements), 2)
    expected = [cheapest_by_trying_all(mass, 0.012, parent, masses, valences(elements)) for mass in targets]
    assert [list(map(tuple, two)) for two in found.tolist()] == expected
    assert 10 < np.isfinite(errors[:, 0]).sum() < 40
    assert np.isfinite(errors[:, 1]).any()


def test_the_right_formula_explains_caffeines_peaks_and_a_wrong_one_does_not():
    right, wrong = (
        annotate(peaks(CAFFEINE_PEAKS), parse_formula(text), 0, parse_adduct("[M+H]+"), 15)
        for text in ("C8H10N4O2", "C7H14O6")
    )
    assert formulas(right) == {"C4H7N2", "C5H8N3", "C6H8N3O"}
    assert right.fit > 0.99
    assert wrong.fit < 0.2


def test_a_sodiated_fragment_counts_as_its_protonated_form():
    sodiated = parse_adduct("[M+Na]+")
    mz = sodiated.mz(parse_formula("C6H12O6").mass)
    assert formulas(annotate(peaks([(mz, 1)]), parse_formula("C12H22O11"), 0, sodiated, 10)) == {"C6H13O6"}


def test_a_formula_with_too_many_subformulas_is_not_searched():
    absurd = parse_formula("C60H60N20O20S10P10F10Cl10Br10")
    assert annotate(peaks(CAFFEINE_PEAKS), absurd, 0, parse_adduct("[M+H]+"), 15).explained_intensity == 0


def test_fragments_may_lie_above_a_doubly_charged_precursor():
    measured = peaks([(100, 5), (150, 0), (300, 10), (450, 2), (700, 50)])
    assert clean_spectrum(measured, 300, 1).fragments.mz.tolist() == [100]
    assert clean_spectrum(measured, 300, 2).fragments.mz.tolist() == [100, 450]


def test_a_profile_scan_becomes_one_point_a_peak():
    mz = np.arange(99.8, 100.2, 0.001)
    hills = sum(
        height * np.exp(-(((mz - at) / 0.003) ** 2) / 2) for at, height in [(100.0004, 9), (100.03, 4)]
    )
    profile = Peaks(mz, np.where(hills > 1e-3, hills, 0))
    assert looks_like_profile(profile)
    assert not looks_like_profile(Peaks(np.linspace(50, 500, 400), np.ones(400)))
    np.testing.assert_allclose(centroid(profile).mz, [100.0004, 100.03], atol=5e-4)


@pytest.mark.parametrize(
    ("survey", "charge"),
    [
        ([(300, 100), (301.0034, 15)], 1),
        ([(300, 100), (300.5017, 30), (301.0034, 6)], 2),
        ([(300, 100), (300.5017, 1), (301.0034, 15)], 1),
        ([(300, 100)], None),
    ],
)
def test_isotope_spacing_shows_the_charge(survey, charge):
    assert charge_from_spacing(isotope_pattern(peaks(survey), 300.001)) == charge


@pytest.mark.parametrize("arrays", [([1, 2], [1]), ([1], [-1]), ([math.nan], [1]), (["a"], [1])])
def test_a_spectrum_refuses_unusable_peaks(arrays):
    with pytest.raises(MklSopError):
        Spectrum(*arrays)


@pytest.mark.parametrize("adduct", ["[M+H]+", "[M+Na]+", "[M+NH4]+", "[M-H]-"])
def test_an_annotation_keeps_the_peaks_that_merging_would(adduct):
    rng, ion = np.random.default_rng(0), parse_adduct(adduct)
    parts = rng.integers(0, [12, 17, 3, 4, 2], (60, 5)) @ atom_masses(("C", "H", "N", "O", "Na"))
    mz = np.sort(parts.repeat(3) + rng.normal(0, 0.001, 180))
    peaks = Peaks(mz, rng.integers(1, 3, 180) / 2)
    found = annotate(peaks, parse_formula("C11H16N2O3"), 0, ion, 15)
    is_part = found.peak_parts.any(axis=1)
    every = {"counts": found.peak_parts, "intensity": peaks.intensity, "errors": found.peak_errors}
    expected = merge([replace(found.fragments, **{name: array[is_part] for name, array in every.items()})])
    assert 0 < len(expected.counts) < is_part.sum()
    for name in every:
        np.testing.assert_array_equal(getattr(found.fragments, name), getattr(expected, name))
