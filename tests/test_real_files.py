"""Files as real programs wrote them, and faults that users of other tools reported."""

import csv
import json

import pytest

import mkl_sop


def expectations(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.fixture
def inspect(cli):
    return lambda path: json.loads(cli("inspect", path, "--json", "--peaks").out)


@pytest.fixture
def cases(shared):
    return shared / "formats/cases"


def test_every_real_export_reads_as_expected(shared, inspect):
    rows = expectations(shared / "formats/expected.tsv")
    assert len(rows) >= 25
    for row in rows:
        seen = inspect(shared / "formats/files" / row["file"])
        first = seen["items"][0]
        assert (seen["kind"], seen["count"]) == (row["kind"], int(row["count"])), row["file"]
        if row["first_precursor_mz"]:
            assert first["precursor_mz"] == pytest.approx(float(row["first_precursor_mz"]), abs=1e-6), row[
                "file"
            ]
        if row["first_peak_count"]:
            assert first["n_peaks"] == int(row["first_peak_count"]), row["file"]
        if row["first_adduct"]:
            assert first["adduct_raw"] == row["first_adduct"], row["file"]


def test_every_case_has_its_precursors_and_peak_counts(cases, inspect):
    rows = [row for row in expectations(cases / "expected.tsv") if row["ms2_spectra_with_peaks"]]
    assert len(rows) >= 11
    for row in rows:
        items, count = inspect(cases / row["file"])["items"], int(row["ms2_spectra_with_peaks"])
        for column, key in (("precursor_mz", "precursor_mz"), ("peak_count", "n_peaks")):
            values = [float(value) for value in row[column].removesuffix("(all)").split(";")]
            assert [item[key] for item in items] == values * (count // len(values)), row["file"]


@pytest.mark.parametrize(
    ("name", "formulas", "adducts"),
    [
        ("05_unknown_negative_adduct.ms", ["C6H8O7"], ["[M-H]-"]),
        ("06_adduct_spellings.mgf", ["C12H22O11"] * 5, ["[M+HCOO]-"] * 5),
        ("07_doubly_charged.mgf", ["C20H32N6O12S2", "C8H10N4O2"], ["[M+2H]2+", "[M+H]+"]),
        ("13_choline.mgf", ["C5H14NO+"], ["[M]+"]),
        ("15_features_with_ms1_blocks.mgf", ["C8H10N4O2"] * 2, ["[M+H]+"] * 2),
    ],
)
def test_the_cases_best_hits_are_the_right_ions(cases, name, formulas, adducts):
    best = mkl_sop.identify(cases / name).identifications.drop_duplicates("feature_id")
    assert (best.formula.tolist(), best.adduct.tolist()) == (formulas, adducts)


def test_each_feature_of_the_cases_gets_its_row(cases):
    assert mkl_sop.identify(cases / "08_missing_and_repeated_ids.mgf").features.feature_id.nunique() == 3
    sparse = mkl_sop.identify(cases / "09_empty_and_sparse.mgf").features.set_index("feature_id")
    assert (sparse.index.tolist(), sparse.reason["11"]) == (["11", "12", "13"], "no peaks")
    assert sparse.retention_time.isna()["12"]
    assert "charge" not in sparse.reason["12"]
    unknown = mkl_sop.identify(cases / "04_charge_zero_no_adduct.mgf")
    assert unknown.features.polarity.tolist() == ["negative", "negative", ""]
    assert any("Feature 3" in text and "--ion-mode" in text for text in unknown.notices)


def test_the_cases_candidate_tables_merge_as_expected(cases, write):
    spectra, table = cases / "14_ties.mgf", cases / "14_tied_candidates.tsv"
    header, *rows = table.read_text(encoding="utf-8").splitlines()
    tables = table, write("reversed.tsv", "\n".join([header, *reversed(rows)]))
    forwards, backwards = (mkl_sop.identify(spectra, db=one).identifications for one in tables)
    assert len(forwards) == 2
    assert forwards.equals(backwards)
    salts = mkl_sop.identify(cases / "13_choline.mgf", db=cases / "13_charged_and_salt_candidates.tsv")
    assert salts.identifications.formula.tolist() == ["C5H14NO+"]


def test_unit_resolution_and_ei_spectra_are_declined(shared):
    ei = mkl_sop.identify(shared / "formats/files/nist_style_several_peaks_per_line.msp").features
    assert ei.status.tolist() == ["skipped"] * 2
    assert (
        "resolution"
        in mkl_sop.identify(shared / "formats/files/massbank_nist_style_export.msp").features.reason[0]
    )
