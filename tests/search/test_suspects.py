"""`--suspects`: every row of the list gets an answer, and none changes a score."""

import pandas as pd
import pytest

import mkl_sop
from tests.composed import CAFFEINE, CAFFEINE_MZ, HOSTILE, ISOMER, block

SPECTRA = "".join(
    block(feature_id=name, pepmass=CAFFEINE_MZ, adduct="M+H", rtinseconds=time)
    for name, time in (("early", 108), ("late", 240))
)


@pytest.fixture
def screen(write):
    def screen(text, name="suspects.csv", **options):
        return mkl_sop.identify(write("a.mgf", SPECTRA), db=[CAFFEINE], suspects=write(name, text), **options)

    return screen


def test_structures_formulas_and_masses_are_each_found_or_not(screen):
    rows = [
        f"caffeine,{CAFFEINE},,,,4.1,x",
        f"isomer,{ISOMER},,,,,y",
        "formula,,C8H10N4O2,,,1.8,",
        "mass,,,194.0804,,,",
        "ion,,,,195.0877,,",
        "other formula,,C14H10O,,,,",
        "unlisted formula,,C7H14O6,,,,",
        f"elsewhen,{CAFFEINE},,,,9.9,",
        "broken,C1CC,,,,,",
        "untimely,CCO,,,,soon,",
    ]
    results = screen("name,smiles,formula,mass,m/z,RT [min],rank\n" + "\n".join(rows))
    suspects = results.suspects.set_index("name")
    assert suspects.found.tolist() == ["yes"] * 5 + ["no", "yes"] + ["no", "", ""]
    assert suspects.listed_rank[:2].tolist() == ["x", "y"]
    assert suspects.loc["caffeine", ["feature_id", "rank", "n_candidates", "rt_error"]].tolist() == [
        "late",
        1,
        2,
        -6,
    ]
    assert suspects.loc["isomer", ["rank", "n_features", "note"]].tolist() == [
        2,
        2,
        "another candidate ranks higher",
    ]
    assert suspects.loc["formula", ["feature_id", "rank", "rt_error"]].tolist() == ["early", 1, 0]
    assert suspects.note[["unlisted formula", "elsewhen"]].tolist() == [
        "by mass alone",
        "only at another time",
    ]
    assert "SMILES" in suspects.note["broken"]
    assert "not a number" in suspects.note["untimely"]
    assert "line 11" in " ".join(results.notices)
    assert "elsewhen is listed at 9.90 min, but this feature elutes at 1.80 min" in results.features.reason[0]
    assert results.identifications.suspect[1] == "formula | ion | isomer | mass"


def test_a_suspect_is_ranked_beyond_top_k_and_scores_as_any_candidate(screen, write):
    results = screen(f"smiles\n{ISOMER}\n", top_k=1)
    plain = mkl_sop.identify(write("a.mgf", SPECTRA), db=[CAFFEINE, ISOMER]).identifications
    assert results.suspects[["rank", "confidence"]].to_numpy().tolist() == [[2, plain.confidence[1]]]
    assert results.identifications.score[0] == plain.score[0]


@pytest.mark.parametrize(
    ("header", "time"),
    [
        *((header, "110") for header in ("RT (s)", "RT (secs)", "Expected RT (s)", "rt_in_seconds")),
        *(
            (header, "1,8333333")
            for header in ("rt_min", "RT (mins)", "tR (min)", "Retention time [minutes]")
        ),
        ("Retention time", "110 s"),
        ("RT", "1.8333333"),
        ("Ret. time", "1.8333333"),
        ("RT", "110"),
    ],
)
def test_times_are_read_in_their_unit(screen, header, time):
    results = screen(f"Formula;{header}\nC8H10N4O2;{time}\n")
    assert results.suspects.rt_error.item() == pytest.approx(-2, abs=0.01)
    assert ("are read as" in " ".join(results.notices)) == (header in ("RT", "Ret. time"))


def test_a_time_or_mass_of_zero_is_none(screen):
    suspect = screen("formula,mz,rt\nC8H10N4O2,0,0\n").suspects.iloc[0]
    assert (suspect.found, pd.isna(suspect.rt_error)) == ("yes", True)


def test_the_formula_of_an_ion_is_known_by_its_mz(screen):
    results = screen("formula,mz,adduct\nC8 H11 N4 O2,195.0877,M+H\nC8H10N4O2,195.0877,M+H\n")
    assert results.suspects[["adduct", "rank"]].to_numpy().tolist() == [["[M+H]+", 1]] * 2
    assert sum("is the formula of the ion [M+H]+" in text for text in results.notices) == 1


@pytest.mark.parametrize(
    ("column", "text"),
    [
        *(("formula", text) for text in ("C8H7D3N4O2", "C8H7[2]H3N4O2", "C8H7[2H3]N4O2", "C8H7(2H)3N4O2")),
        ("smiles", "[2H]C([2H])([2H])n1cnc2c1c(=O)n(C)c(=O)n2C"),
    ],
)
def test_a_labelled_standard_is_found_by_its_own_mass(write, column, text):
    spectra = write("a.mgf", SPECTRA + block(feature_id="labelled", pepmass=198.1065, adduct="M+H"))
    suspects = mkl_sop.identify(
        spectra, db=[CAFFEINE], suspects=write("a.csv", f"{column}\n{text}\n")
    ).suspects
    assert suspects[["found", "feature_id", "n_features"]].to_numpy().tolist() == [["yes", "labelled", 1]]


def test_the_list_comes_back_as_text_and_is_never_replaced(screen, write, tmp_path):
    out, listed = tmp_path / "out", pd.DataFrame({"name": [HOSTILE], "smiles": [CAFFEINE], "=lot": ["007"]})
    results = mkl_sop.identify(write("a.mgf", SPECTRA), db=[ISOMER], suspects=listed, out=out, export="xlsx")
    pd.testing.assert_frame_equal(mkl_sop.load_results(out).suspects, results.suspects)
    assert results.suspects.iloc[0, :3].tolist() == listed.iloc[0].tolist()
    assert "\t=" not in "\t" + (out / "suspects.tsv").read_text(encoding="utf-8").replace("\n", "\t")
    assert "Suspects" in pd.ExcelFile(out / "results.xlsx").sheet_names
    with pytest.raises(mkl_sop.MklSopError, match=r"suspects\.tsv"):
        screen("formula\nC6H6\n", "mine/suspects.tsv", out=tmp_path / "mine", force=True)
    mkl_sop.identify(write("a.mgf", SPECTRA), db=[ISOMER], out=tmp_path / "mine", force=True)
    assert (tmp_path / "mine/suspects.tsv").read_text() == "formula\nC6H6\n"


def test_a_table_without_anything_to_look_for_is_refused(screen):
    with pytest.raises(mkl_sop.MklSopError, match="no column of structures, formulas, masses"):
        screen("name,lot\ncaffeine,7\n")
