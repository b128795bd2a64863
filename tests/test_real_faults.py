"""The habits of instruments and exporters: the inputs of formats/faults, and real runs."""

import json

import pytest

import mkl_sop

CAFFEINE, CARBAMAZEPINE, TRYPTOPHAN = "RYYVLZVUVIJVGH", "FFGPTBGBLSHEPO", "QIVBCDIJIAJPQS"


@pytest.fixture
def fault(shared):
    return lambda pattern: next((shared / "formats/faults").glob(pattern))


@pytest.fixture
def identify(fault):
    return lambda number, **options: mkl_sop.identify(fault(f"{number}_*.m*"), **options)


@pytest.fixture
def inspect(cli, fault):
    return lambda pattern: json.loads(cli("inspect", fault(pattern), "--json").out)


def blocks(results):
    return results.best_hits.inchikey.str[:14].tolist()


def test_the_isolated_ion_is_ranked(identify):
    results = identify(16)
    assert results.features.precursor_mz.tolist() == pytest.approx([237.1022, 195.0877], abs=1e-4)
    assert blocks(results) == [CARBAMAZEPINE, CAFFEINE]


def test_a_heavy_isotopologue_is_ranked_from_its_monoisotopic_mass(identify):
    results = identify(17)
    assert set(blocks(results)) == {"VEORPZCZECFIRK"}
    assert results.best_hits.ppm_error.abs().max() < 3


@pytest.mark.parametrize("number", [18, 19, 21, 23])
def test_untidy_peaks_score_like_their_control(identify, number):
    results = identify(number)
    assert len(set(blocks(results))) == 1 < len(results.features)
    assert results.best_hits.formula_fit.max() - results.best_hits.formula_fit.min() < 0.05
    assert "poor_fit" not in results.warnings.kind.tolist()


def test_values_in_brackets_are_read(inspect):
    assert [item["precursor_mz"] for item in inspect("20_*")["items"]] == [195.0877, 205.0972]
    assert inspect("29_*")["items"][0]["retention_time"] == 210


def test_all_ion_scans_are_skipped(identify):
    features = identify(22).features
    assert set(features.status) == {"skipped"}
    assert features.reason.str.contains("DIA.*deconvolute").all()


def test_a_light_precursor_may_be_two_millidaltons_off(identify):
    assert set(blocks(identify(24))) == {"LNTHITQWFMADLM"}


def test_heme_keeps_its_iron(identify, fault):
    hits = identify(26, db=fault("26_*.tsv")).identifications
    assert hits.formula.tolist() == ["C34H32FeN4O4"]


def test_a_wrong_adduct_can_be_overridden(identify):
    results = identify(27, ignore_adduct=True)
    assert (blocks(results), set(results.best_hits.adduct)) == ([TRYPTOPHAN, CARBAMAZEPINE], {"[M+H]+"})


def test_a_hexafluorophosphate_gives_its_cation(inspect):
    items = inspect("30_*")["items"]
    assert [item["status"] for item in items[2:]] == ["ok"] * 3
    assert items[3]["inchikey"] == "IQQRAVYLUAZUGX-UHFFFAOYSA-N"


@pytest.mark.parametrize(
    ("number", "formula", "adduct"),
    [(31, "C12H22O11", "[M+HCOO]-"), (32, "C12H22O11", "[M+Na]+"), (33, "C8H10N4O2", "[M+H]+")],
)
def test_exporters_labels_are_understood(identify, number, formula, adduct):
    hits = identify(number).best_hits
    assert set(zip(hits.formula, hits.adduct, strict=True)) == {(formula, adduct)}


def test_mztab_names_a_sciex_spectrum_by_its_own_id(identify, tmp_path):
    identify(34, out=tmp_path, export="mztab")
    text = (tmp_path / "results.mztab").read_text(encoding="utf-8")
    assert "ms_run[1]:sample=1 period=1" in text
    assert "WIFF nativeID format" in text


def test_scans_of_unusual_kinds_are_read(inspect, fault):
    assert len(mkl_sop.read_spectra(fault("35_*"))[0].isotope_pattern) > 1
    assert "several precursors" in inspect("36_*")["warnings"][0]
    assert inspect("37_*")["items"][0]["precursor_mz"] > 100
    assert inspect("39_*")["items"][0]["n_peaks"] > 0


def test_harmless_habits_get_no_notice(inspect):
    assert inspect("38_*")["items"][0]["id"] == "12"
    assert inspect("38_*")["warnings"] == inspect("41_*")["warnings"] == []


def test_a_rounded_precursor_is_taken_from_the_survey_scan(shared):
    spectra = mkl_sop.read_spectra(shared / "formats/files/dda_beer_qexactive.mzML")
    rounded = [spectrum for spectrum in spectra if round(spectrum.precursor_mz, 4) == 121.06]
    assert mkl_sop.identify(rounded).features.precursor_mz[0] == pytest.approx(121.0649, abs=2e-4)


def test_the_iron_complex_of_yersiniabactin_beats_a_dye(shared):
    spectra = mkl_sop.read_spectra(next((shared / "data/studies/ecoli_iron").glob("*.mgf*")))
    hits = mkl_sop.identify([spectrum for spectrum in spectra if spectrum.feature_id == "2"]).identifications
    ranks = hits.groupby("formula")["rank"].min()
    assert ranks["C21H27N3O4S3"] < ranks["C25H23NO7S"]
