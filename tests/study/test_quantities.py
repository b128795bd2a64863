import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pyteomics import mztab

import mkl_sop
from mkl_sop.results.answers import answer_of
from tests import composed
from tests.runs import files_of
from tests.study.composed_study import METADATA, ONE, ROWS, SAMPLES, SPECTRA, mz_of, mzmine_table, scan


@pytest.fixture
def results(annotate, write, tmp_path):
    tables = {"quant": write("quant.csv", mzmine_table(ROWS)), "metadata": write("samples.tsv", METADATA)}
    # The test model has seen no sodium adduct, and would doubt the compound for that ion's fragments.
    sodium = scan(2, mz_of(ONE, "[M+Na]+"), 60.4, [(mz_of(ONE, "[M+Na]+"), 100)])
    return annotate([SPECTRA[0], sodium, *SPECTRA[2:]], out=tmp_path / "out", export="all", **tables)


def test_annotated_has_every_row_of_the_table_with_its_compounds_answer(results, tmp_path):
    table = results.annotated
    assert table.feature_id.tolist() == [str(row[0]) for row in ROWS]
    assert table[SAMPLES].to_numpy().tolist() == [[1000 * area for area in row[3]] for row in ROWS]
    assert list(table)[18 : 20 + len(SAMPLES)] == [*SAMPLES, "q_value", "database_ids"]
    assert table.mz.tolist() == pytest.approx([row[1] for row in ROWS], abs=1e-4)
    assert table.rt_min.tolist() == pytest.approx([row[2] / 60 for row in ROWS], abs=1e-4)
    assert table.smiles.head(6).tolist() == [ONE] * 6
    assert table.adduct.head(5).tolist() == ["[M+K]+", "[M+H]+", "[M+Na]+", "[2M+H]+", "[M+H]+ (M+1)"]
    flags = dict(zip(table.feature_id, table["flags"], strict=True))
    assert [flags[name] for name in "81459"] == [
        "no spectrum",
        "",
        "isotopologue",
        "in-source fragment",
        "no spectrum",
    ]
    assert flags["7"].startswith("blank")
    assert table.iloc[-1][["name", "formula", "level"]].tolist() == ["", "", "5"]
    written = pd.read_csv(tmp_path / "out/annotated.tsv", sep="\t", dtype=dict(table.dtypes))
    pd.testing.assert_frame_equal(
        written.fillna(dict.fromkeys(table.select_dtypes(exclude="number"), "")), table
    )
    sheet = openpyxl.load_workbook(tmp_path / "out/results.xlsx").worksheets[0]
    assert (sheet.title, list(next(sheet.values)), sheet.max_row) == ("Annotated", list(table), len(ROWS) + 1)


def test_a_saved_study_opens_whole_and_gives_the_same_files(results, tmp_path):
    mkl_sop.load_results(tmp_path / "out").save(tmp_path / "again", export="mztab,sdf")
    first, again = (files_of(tmp_path / name) for name in ("out", "again"))
    assert json.loads(first["run.json"]) == json.loads(again.pop("run.json"))
    assert {name: first[name] for name in again} == again


def test_mztab_has_a_row_for_each_compound_with_its_abundances(results, tmp_path):
    with (tmp_path / "out/results.mztab").open(encoding="utf-8") as file:
        read = mztab.MzTab(file, table_format="dict")
    molecules = {row["opt_global_feature_id"]: row for row in read.small_molecule_table["rows"]}
    assert molecules.keys() == {1, 6, 7, 9}
    assert [read.metadata[f"study_variable[{n}]"] for n in (1, 2, 3)] == ["a", "b", "Blank"]
    assert read.metadata["study_variable[2]-assay_refs"] == "assay[3]|assay[4]|assay[5]"
    assert molecules[1]["SMF_ID_REFS"] == "1|2|3|4|5|6"
    assert (molecules[1]["abundance_assay[2]"], molecules[1]["abundance_study_variable[1]"]) == (
        50_000,
        37_500,
    )
    assert molecules[1]["abundance_variation_study_variable[1]"] == pytest.approx(47.14)
    assert molecules[1]["best_id_confidence_value"] == results.annotated.confidence[1]
    assert read.small_molecule_feature_table["rows"][1]["abundance_assay[5]"] == 320_000
    assert "[, ," not in (tmp_path / "out/results.mztab").read_text(encoding="utf-8")


def test_mztab_of_a_run_without_hits_has_all_its_tables(rank, tmp_path):
    rank(SPECTRA[0], ["CCO"], out=tmp_path / "out", export="mztab")
    lines = (tmp_path / "out/results.mztab").read_text(encoding="utf-8").splitlines()
    assert [line[:3] for line in lines if line and line[:3] != "MTD"] == ["SMH", "SML", "SFH", "SMF", "SEH"]


def test_what_does_not_join_is_named_and_kept(annotate, write):
    rows = [ROWS[1], (2, 555.5555, 60, ROWS[2][3]), (6, ROWS[6][1], 400, ROWS[6][3])]
    metadata = write("samples.csv", "sample,group\nC:\\data\\A_1.raw,x\nother.mzML,y\n")
    results = annotate(
        [SPECTRA[n] for n in (0, 1, 5, 6)], quant=write("quant.csv", mzmine_table(rows)), metadata=metadata
    )
    table, notices = results.annotated, "\n".join(results.notices)
    assert table.feature_id.tolist() == ["1", "2_2", "6_2", "2", "6", "7"]
    assert (
        table["flags"].str.contains("not in table").tolist()
        == table[SAMPLES[0]].isna().tolist()
        == [False] * 3 + [True] * 3
    )
    assert "line 3: the feature '2' is m/z 555.5555 at 1.00 min, but its spectrum is m/z 200.1046" in notices
    assert "has no row for 3 features: 2, 6, 7. Are the two from one export?" in notices
    assert "names 1 sample that the quantification table lacks: other.mzML" in notices
    assert "lacks 5 samples of the quantification table: a_2.mzML" in notices


def test_ids_and_times_join_as_programs_write_them(annotate, write):
    rows = [(f"FT{row[0]:04}", row[1], 60 * row[2], row[3]) for row in ROWS[1:3]]
    results = annotate(SPECTRA[:2], quant=write("quant.csv", mzmine_table(rows)))
    assert results.annotated[SAMPLES[0]].tolist() == [20_000, 1000]
    assert any("its times are read as seconds" in text for text in results.notices)


def test_a_repeated_id_joins_the_feature_of_its_mass(annotate, write):
    blocks = [SPECTRA[5].replace("FEATURE_ID=6", "FEATURE_ID=1"), SPECTRA[0]]
    table = annotate(blocks, quant=write("quant.csv", mzmine_table(ROWS[1:2]))).annotated
    assert table[["feature_id", "smiles", SAMPLES[0]]].iloc[0].tolist() == ["1_2", ONE, 20_000]


def test_the_metadata_say_which_samples_are_blanks_and_names_stay_text(annotate, write, tmp_path):
    names = ["name", "=1+1", "x", "x", "blank-corrected", "solvent"]
    kinds = "sample\ttype\nblank-corrected\tsample\nsolvent\tBlank\n"
    quant, metadata = write("quant.csv", mzmine_table(ROWS[7:8], names)), write("samples.tsv", kinds)
    results = annotate(SPECTRA[6:], quant=quant, metadata=metadata, out=tmp_path / "out")
    assert "Taken as blanks: solvent." in results.notices
    assert "2.5 times their mean" in results.features.reason[0]
    assert list(mkl_sop.load_results(tmp_path / "out").annotated)[18:24] == [
        "name (2)",
        "=1+1",
        "x",
        "x (2)",
        *names[4:],
    ]
    assert "\t'=1+1\t" in (tmp_path / "out/annotated.tsv").read_text(encoding="utf-8")


def test_metadata_need_a_table(annotate, write):
    with pytest.raises(mkl_sop.MklSopError, match="there is none"):
        annotate(SPECTRA, metadata=write("samples.tsv", METADATA))


def test_a_table_of_msdial_is_an_input_by_itself(model, write):
    peaks = " ".join(f"{mz}:{height}" for mz, height in composed.peaks_of(ONE))
    rows = [
        "PeakID\tTitle\tRT (min)\tPrecursor m/z\tArea\tAdduct\tComment\tFormula\tMS1 isotopes\tMSMS spectrum",
        f"0\tA guess\t1\t{mz_of(ONE)}\t900\t[M+H]+\t\tC9H11N3O\t{mz_of(ONE)}:100\t{peaks}",
        f"1\tUnknown\t1.01\t{mz_of(ONE) + 1.00335}\t100\t[M+H]+\tisotope of 0\tnull\t\t",
    ]
    table = mkl_sop.identify(write("peaks.txt", "\n".join(rows)), model=model, db=[ONE]).annotated
    assert table[["compound_id", "smiles", "adduct", "area"]].to_numpy().tolist() == [
        ["0", ONE, "[M+H]+", 900],
        ["0", ONE, "[M+H]+ (M+1)", 100],
    ]


def test_a_users_own_quantities_or_annotated_table_is_not_replaced(annotate, write, tmp_path):
    for name in ("annotated.tsv", "quantities.tsv"):
        write(f"{name}.out/{name}", "feature_id\tmine\n")
        with pytest.raises(mkl_sop.MklSopError, match="not written by mkl-sop"):
            annotate(
                SPECTRA[:1],
                quant=write("q.csv", mzmine_table(ROWS)),
                out=tmp_path / f"{name}.out",
                force=True,
            )


@pytest.mark.parametrize(
    ("level", "close", "probability", "expected"),
    [
        ("3", 0.6, 0.1, ("A", "C1", "B", "3")),
        ("2a", 0.1, 0.1, ("A", "C1", "B", "2a")),
        ("3", 0.4, 0.95, (None, "C2", None, "4")),
        ("5", 0.9, 0.6, (None, "C2", None, "5")),
        ("3", 0.4, 0.3, (None, None, None, "5")),
    ],
)
def test_no_more_is_said_than_is_credible(level, close, probability, expected):
    hits = [
        {
            "name": name,
            "database_id": "",
            "formula": "C1",
            "adduct": "+",
            "level": level,
            "confidence_close": close,
        }
        for name in "AB"
    ]
    formula = {
        "formula": "C2",
        "adduct": "+",
        "probability": probability,
        "formula_fit": 0.9,
        "isotope_fit": None,
    }
    classes = {
        "class": "Narrow",
        "class_probability": 0.3,
        "superclass": "Wide",
        "superclass_probability": 0.7,
    }
    answer = answer_of(classes, hits, [formula])
    assert tuple(answer[name] for name in ("name", "formula", "runner_up", "level")) == expected
    assert (answer["class"], answer["class_probability"]) == ("Wide", 0.7)


@pytest.mark.parametrize(
    ("formula_fit", "isotope_fit", "stated"), [(0.1, None, None), (0.1, -1, "C2"), (0.9, -6, None)]
)
def test_a_formula_is_stated_only_if_peaks_or_isotopes_support_it(formula_fit, isotope_fit, stated):
    formula = {
        "formula": "C2",
        "adduct": "+",
        "probability": 0.9,
        "formula_fit": formula_fit,
        "isotope_fit": isotope_fit,
    }
    assert answer_of({}, [], [formula])["formula"] == stated


def test_mztab_gives_each_formula_an_identifier_and_an_isotopologue_its_own_mass(results, annotate, tmp_path):
    unlisted = composed.spectrum_block("CCCCCCCCCCCC(=O)Nc1ccccc1", feature_id=1)
    annotate([unlisted], out=tmp_path / "unlisted", export="mztab")
    known, unknown = (mztab.MzTab(str(tmp_path / name / "results.mztab")) for name in ("out", "unlisted"))
    (summary,) = unknown.small_molecule_table.to_dict("records")
    prefix, _, label = summary["database_identifier"].partition(":")
    assert label == summary["chemical_formula"] == "C18H29NO"
    assert prefix in [value for key, value in unknown.metadata.items() if key.endswith("-prefix")]
    evidence = known.small_molecule_evidence_table
    assert (evidence.exp_mass_to_charge - evidence.theoretical_mass_to_charge).abs().max() < 0.01
    assert np.isclose(evidence.exp_mass_to_charge, ROWS[4][1], atol=1e-3).any()
