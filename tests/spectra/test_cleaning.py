import numpy as np
import pytest

from mkl_sop.spectra.cleaning import clean_spectrum
from mkl_sop.spectra.peaks import Peaks
from tests.composed import CAFFEINE, CAFFEINE_MZ, CAFFEINE_PEAKS, ISOMER, block

UNTIDY = {
    "repeated": [(mz + shift, height / 3) for mz, height in CAFFEINE_PEAKS for shift in (-2e-4, 0, 2e-4)],
    "side_lobes": [*CAFFEINE_PEAKS, *((138.0662 + shift, 12) for shift in (-0.05, -0.02, 0.021, 0.047))],
    "isotopes": [*CAFFEINE_PEAKS, (111.0747, 17), (139.0696, 70)],
    "noise": [*CAFFEINE_PEAKS, (61.52, 4), (77.61, 5), (93.44, 4), (101.03, 5), (150.7, 6)],
}


def cleaned(pairs, precursor=CAFFEINE_MZ):
    return clean_spectrum(Peaks(*np.array(sorted(pairs), float).T), precursor, 1)


@pytest.mark.parametrize("step", UNTIDY)
def test_each_step_leaves_the_clean_spectrum_and_counts_what_it_took(step):
    spectrum, control = cleaned(UNTIDY[step]), cleaned(CAFFEINE_PEAKS)
    np.testing.assert_allclose(spectrum.fragments.mz, control.fragments.mz)
    np.testing.assert_allclose(spectrum.fragments.intensity, control.fragments.intensity)
    assert +spectrum.removed == {step: len(UNTIDY[step]) - 3}


@pytest.mark.parametrize("step", UNTIDY)
def test_an_untidy_spectrum_scores_as_the_clean_one_and_the_feature_says_why(rank, step):
    untidy, clean = (
        rank(block(peaks, pepmass=CAFFEINE_MZ, adduct="[M+H]+"), [CAFFEINE, ISOMER])
        for peaks in (UNTIDY[step], CAFFEINE_PEAKS)
    )
    np.testing.assert_allclose(untidy.identifications.score, clean.identifications.score, atol=1e-4)
    assert untidy.features[f"n_{step}"].tolist() == [len(UNTIDY[step]) - 3]


@pytest.mark.parametrize(
    "extra",
    [[(139.0740, 60)], [(139.0696, 900)], [(69.0447, 1), (56.0495, 2)], [(138.0298, 20)]],
    ids=["a hydrogen more", "too tall for 13C", "weak, without noise", "one weak neighbour"],
)
def test_real_fragments_stay(extra):
    assert len(cleaned(CAFFEINE_PEAKS + extra).fragments) == 3 + len(extra)


def test_a_spectrum_of_noise_alone_keeps_its_peaks_so_that_it_fits_no_formula():
    rng = np.random.default_rng(0)
    noise = zip(np.linspace(50.3, 180.9, 40), rng.uniform(50, 100, 40), strict=True)
    assert len(cleaned(noise).fragments) == 40


def test_repeats_are_summed_before_the_strongest_peaks_are_chosen():
    bins = [(138.0662, 50.0)] * 300
    assert cleaned([*bins, (110.0713, 30.0)]).fragments.mz.round(4).tolist() == [110.0713, 138.0662]


def test_a_chlorine_isotope_is_marked_only_where_carbon_shows_a_wide_window():
    chlorinated = [(111.0, 400), (112.9971, 130), (138.9945, 1000), (140.9916, 320)]
    assert len(cleaned(chlorinated, 200).fragments) == 4
    wide = cleaned([*chlorinated, (112.0034, 25), (139.9979, 70)], 200)
    assert wide.fragments.mz.tolist() == [111.0, 138.9945]
