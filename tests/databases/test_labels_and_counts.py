"""Which source names a structure, structures given in Python, and `--prior`."""

import math

import pandas as pd
import pytest

import mkl_sop
from mkl_sop.io.catalogue import STARTER_DATABASE
from tests.composed import CAFFEINE, CAFFEINE_MZ, ISOMER, block


@pytest.fixture
def hits(write):
    spectrum = write("a.mgf", block(pepmass=CAFFEINE_MZ, adduct="M+H"))
    return lambda db, **options: mkl_sop.identify(spectrum, db=db, **options).identifications.set_index(
        "smiles"
    )


@pytest.mark.parametrize(
    ("own", "labels"),
    [
        ("LAB-2026-000123,our caffeine", ["LAB-2026-000123", "our caffeine"]),
        ("LAB-2026-000123,", ["LAB-2026-000123", "caffeine"]),
        ("LAB-2026-000123,58-08-2", ["LAB-2026-000123", "caffeine"]),
        (",AKOS000121334", ["AKOS000121334", "caffeine"]),
        (",TMX", ["C1", "TMX"]),
    ],
)
def test_the_earlier_source_names_a_structure_but_a_real_name_goes_before_a_code(hits, write, own, labels):
    mine = write("mine.csv", f"id,name,smiles\n{own},{CAFFEINE}\n")
    public = write("public.csv", f"id,name,smiles\nC1,caffeine,{CAFFEINE}\n")
    forward, backward = hits([mine, public]), hits([public, mine])
    assert forward.loc[CAFFEINE, ["database_id", "name"]].tolist() == labels
    assert backward.loc[CAFFEINE, ["database_id", "name"]].tolist() == ["C1", "caffeine"]
    assert forward.score.item() == backward.score.item()


def test_a_named_compound_has_the_ids_of_all_its_sources(cli, write, tmp_path):
    spectrum = write("a.mgf", block(pepmass=CAFFEINE_MZ, adduct="M+H"))
    mine = write("mine.csv", f"id,smiles\nL2,{CAFFEINE}.Cl\nL1,{CAFFEINE}\n,{CAFFEINE}\n")
    cli("db", "build", mine, "--out", tmp_path / "first.db")
    cli("db", "build", tmp_path / "first.db", "--out", tmp_path / "merged.db")
    results = mkl_sop.identify(spectrum, db=[tmp_path / "merged.db", "starter"], out=tmp_path / "out")
    ids = results.annotated.database_ids.item().split(" | ")
    assert ids[:3] == ["L1", "L2", "CHEBI:27732"]
    assert "CID:2519" in ids
    assert mkl_sop.load_results(tmp_path / "out").compounds.database_ids.item() == " | ".join(ids)


def test_the_starter_database_has_lipids_and_the_names_that_chemists_use():
    starter = pd.read_parquet(STARTER_DATABASE).set_index("name")
    assert starter.formula[["NADP", "L-isoleucine", "PC(16:0/18:1(9Z))"]].tolist() == [
        "C21H28N7O17P3",
        "C6H13NO2",
        "C42H82NO8P",
    ]
    assert {"in ChEBI", "in LIPID MAPS"} <= set(starter.origins["cholesterol"])
    assert "LMST01010001" in starter.other_ids["cholesterol"]
    assert not starter.index.str.contains(r"zwitterion$|ac1o5nsf|tea-laureth|\$l|&trade;|\[iso[0-9]").any()
    assert "cytidine" in starter.index and "cytarabine" not in starter.index


def test_a_database_may_be_a_dataframe_or_a_list_of_smiles(hits, write):
    frame = pd.DataFrame({"ID": ["007", "8"], "SMILES": [CAFFEINE, ISOMER]})
    expected = hits(write("a.csv", frame.to_csv(index=False)))
    pd.testing.assert_frame_equal(hits(frame), expected)
    pd.testing.assert_frame_equal(hits(frame.set_index("ID")), expected)
    for db in (
        [CAFFEINE, ISOMER],
        frame.SMILES,
        [[CAFFEINE], frame[1:]],
        [CAFFEINE, "C1CC", "C" * 300, ISOMER],
    ):
        pd.testing.assert_series_equal(hits(db).score, expected.score)
    assert hits([frame, "starter"]).database_id[CAFFEINE] == "007"
    with pytest.raises(mkl_sop.MklSopError, match=r"missing\.csv"):
        hits(["missing.csv"])


def test_a_count_is_a_prior_only_when_asked_for(hits, write, tmp_path):
    table = write("a.tsv", f"smiles\tPubMed_Count\n{CAFFEINE}\t\n{ISOMER}\t12,000\n{ISOMER}.Cl\t3\n")
    plain, weighed = hits(table), hits(table, prior="pubmed count", out=tmp_path / "out")
    assert (weighed.score - plain.score)[plain.index].tolist() == pytest.approx(
        [0, math.log(12_001) / 2], abs=1e-5
    )
    assert "the column pubmed count" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    with pytest.raises(mkl_sop.MklSopError, match="no database has counts in a column 'Patents'"):
        hits(table, prior="Patents")
    with pytest.raises(mkl_sop.MklSopError, match="line 2: the n 'many' is not a number"):
        hits(write("b.tsv", f"smiles\tn\n{CAFFEINE}\tmany\n"), prior="n")
