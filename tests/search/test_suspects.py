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
    assert suspects.found.tolist() == ["yes"] * 5 + ["no", "yes"] + ["no"] * 3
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
    [("RT (s)", "110"), ("rt_min", "1,8333333"), ("Retention time", "110 s"), ("RT", "1.8333333")],
)
def test_times_are_read_in_their_unit(screen, header, time):
    results = screen(f"Formula;{header}\nC8H10N4O2;{time}\n")
    assert results.suspects.rt_error.item() == pytest.approx(-2, abs=0.01)
    assert ("read as minutes" in " ".join(results.notices)) == (header == "RT")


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
