"""`--library` and `--standards`: matches, levels and analogues."""

import pandas as pd
import pytest

import mkl_sop
from mkl_sop.libraries import opening
from tests import composed
from tests.composed import HOSTILE, block

PARA, ORTHO, META = (f"CCCCCCCC(=O)N{ring}" for ring in ("c1ccc(Cl)cc1", "c1ccccc1Cl", "c1cccc(Cl)c1"))
PEAKS = [(57.0699, 30), (93.0573, 10), (109.1012, 8), (127.1117, 15), (128.0262, 100)]
OTHER_PEAKS = [(57.0699, 100), (67.0542, 60), (81.0699, 50), (111.0000, 40), (128.0262, 2)]
ION = {"pepmass": 254.1306, "adduct": "[M+H]+"}


def reference(smiles, name, peaks=PEAKS, **fields):
    return block(peaks, **(ION | {"smiles": smiles, "name": name, "spectrumid": f"id of {name}"} | fields))


@pytest.fixture
def search(rank, write):
    def search(references, kind="library", molecules=(PARA, ORTHO, META), **options):
        query = block(PEAKS, feature_id="q", rtinseconds=300, **ION)
        return rank(query, molecules, **{kind: write(f"{kind}.mgf", references)}, **options)

    return search


def first_hit(results):
    return results.best_hits.iloc[0]


@pytest.mark.parametrize("smiles", [PARA, ORTHO, META])
def test_a_matching_reference_decides_between_isomers(search, smiles):
    results = search(reference(smiles, "A") + reference(smiles, "B", OTHER_PEAKS))
    hits, first = results.identifications, first_hit(results)
    assert first.smiles == composed.Chem.CanonSmiles(smiles)
    assert (first.library_similarity, first.library_peaks, first.library_id) == (1, 5, "id of A")
    assert hits.level.tolist() == ["2a", "3", "3"]
    assert hits.library_similarity[1:].isna().all()


def test_a_librarys_structures_join_the_candidates_and_change_no_other_score(search, rank):
    plain = rank(block(PEAKS, **ION), [PARA]).identifications
    hits = search(
        reference(ORTHO, "A; LC-ESI-QTOF", OTHER_PEAKS), molecules=[PARA]
    ).identifications.set_index("name")
    assert sorted(hits.index) == ["A", "name 0"]
    assert hits.score["name 0"] == plain.score.item()
    assert set(hits.level) == {"3"}


@pytest.mark.parametrize(
    "references",
    [
        reference(PARA, "A") + reference(ORTHO, "B"),
        reference(PARA, "A") + reference(None, "an isomer"),
        reference(PARA, "A", predicted="true"),
        reference(PARA, "A", instrumenttype="In-Silico QTOF"),
        reference(PARA, "A", adduct="[M+Na]+", pepmass=276.1126),
        reference(PARA, "A", adduct="[M-H]-", pepmass=252.1161),
        reference(PARA, "A", PEAKS[-2:]),
    ],
    ids=["isomer", "named isomer", "predicted", "in silico", "other ion", "other polarity", "two peaks"],
)
def test_these_matches_give_no_level_2a(search, references):
    assert set(search(references).identifications.level) == {"3"}


def test_a_named_copy_of_the_compound_is_no_rival(search):
    assert first_hit(search(reference(PARA, "Anilide") + reference(None, "ANILIDE"))).level == "2a"


def test_spectra_that_mkl_sop_predicted_raise_no_score(rank, model, tmp_path):
    mkl_sop.predict([PARA], model=model, out=tmp_path / "predicted.msp")
    (spectrum,) = mkl_sop.read_spectra(tmp_path / "predicted.msp")
    query = block(zip(spectrum.mz, spectrum.intensity, strict=True), **ION)
    results = rank(query, [PARA], library=tmp_path / "predicted.msp")
    assert results.library_matches[["similarity", "predicted"]].to_numpy().tolist() == [[1, "yes"]]
    assert first_hit(results)[["score", "level"]].tolist() == [first_hit(rank(query, [PARA])).score, "3"]


def test_a_reference_with_only_a_name_is_reported(search):
    beside = search(reference(None, HOSTILE))
    assert first_hit(beside)[["level", "library_name", "library_similarity"]].tolist() == ["3", HOSTILE, 1]
    assert "other_match" in beside.warnings.kind.tolist()
    alone = first_hit(search(reference(None, "Unknown 17"), molecules=["CCO"]))
    assert alone[["status", "level", "library_name"]].tolist() == ["no_candidates", "2a", "Unknown 17"]


def test_annotations_give_references_their_structures(search, write):
    table = write("names.csv", f"name,smiles\nAnilide,{META}\n")
    first = first_hit(search(reference(None, "anilide_20eV"), annotations=table))
    assert (first.smiles, first.level) == (composed.Chem.CanonSmiles(META), "2a")


def test_what_a_library_loses_is_counted_with_its_line(search):
    faulty = reference("C1CC", "B", OTHER_PEAKS) + reference(PARA, "C", [(254.1306, 9)])
    notices = " ".join(search(reference(PARA, "A") + faulty).notices)
    assert "1 count by name only (unusable structure)" in notices
    assert "1 are left out (no fragment peaks)" in notices
    assert "library.mgf, line 25" in notices
    with pytest.raises(mkl_sop.MklSopError, match="no MS2 spectrum with a precursor and fragment"):
        search(reference(PARA, "C", [(254.1306, 9)]))


def test_a_standards_time_decides_between_isomers_whose_spectra_agree(search):
    standards = reference(PARA, "A", rtinseconds=260) + reference(ORTHO, "B", rtinseconds=308)
    results = search(standards, "standards")
    assert first_hit(results)[["name", "level"]].tolist() == ["B", "1"]
    assert results.identifications.name.iloc[-1] == "A"
    assert sorted(results.library_matches.rt_error) == [-8, 40]
    assert first_hit(search(standards, "standards", rt_window=60)).level == "3"
    assert first_hit(search(standards, "library")).level == "3"


def test_a_standard_at_another_time_or_without_one_gives_no_level_1(search, write):
    library = write("public.mgf", reference(PARA, "public"))
    late = search(reference(PARA, "A", rtinseconds=400), "standards", library=library)
    assert set(late.identifications.level) == {"3"}
    assert "the standard A, which elutes 100 s later" in late.features.reason.item()
    untimed = search(reference(PARA, "A"), "standards")
    assert first_hit(untimed).level == "2a"
    assert "state no retention time" in untimed.notices[0]


def test_a_first_hit_apart_from_its_standard_is_flagged_whatever_the_spectrum(search):
    results = search(reference(PARA, "A", PEAKS[-1:], rtinseconds=400), "standards", molecules=[PARA])
    assert "the first hit is the standard A, which elutes 100 s later" in results.features.reason.item()
    assert "other time than standard" in results.annotated["flags"].item()


def test_references_without_structures_get_a_note(search):
    notices = search(reference(None, "A", rtinseconds=300), "standards").notices
    assert any("1 state no structure" in notice and "--annotations" in notice for notice in notices)


def test_analogues_come_with_the_formula_of_their_shift(search):
    shorter = [(mz - 14.01565 * (mz in (109.1012, 127.1117)), height) for mz, height in PEAKS]
    references = reference(PARA[1:], "homologue", shorter, pepmass=240.115) + reference(PARA, "itself")
    references += reference(PARA[2:], "unlike", OTHER_PEAKS, pepmass=226.0993)
    (analogue,) = search(references).analogues.itertuples()
    assert (analogue.name, analogue.shift_formula, analogue.peaks) == ("homologue", "+CH2", 5)
    assert (analogue.similarity, analogue.mass_shift) == (1, pytest.approx(14.0157, abs=2e-4))


def test_the_index_is_built_once_and_mends_itself(search, empty_cache, monkeypatch):
    builds, read = [], opening.read_references
    monkeypatch.setattr(opening, "read_references", lambda *given: builds.append(1) or read(*given))
    levels = [first_hit(search(reference(PARA, "A"))).level for _ in range(2)]
    assert len(builds) == 1
    next(empty_cache.rglob("*.references")).write_bytes(b"ARROW1")
    levels += [
        first_hit(search(references)).level
        for references in (reference(PARA, "A"), reference(PARA, "A", OTHER_PEAKS))
    ]
    assert (levels, len(builds)) == (["2a", "2a", "2a", "3"], 3)


def test_the_folder_and_the_exports_carry_matches_and_levels(search, tmp_path):
    out = tmp_path / "out"
    results = search(reference(PARA, HOSTILE, rtinseconds=301), "standards", out=out, export="all")
    stored = mkl_sop.load_results(out)
    for name in ("best_hits", "library_matches", "analogues", "identifications"):
        pd.testing.assert_frame_equal(getattr(stored, name), getattr(results, name))
    lines = [line.split("\t") for line in (out / "results.mztab").read_text(encoding="utf-8").splitlines()]
    summary = dict(zip(*(line for line in lines if line[0] in ("SMH", "SML")), strict=True))
    assert summary["reliability"] == "1"
    assert "Library matches" in pd.ExcelFile(out / "results.xlsx").sheet_names
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "the standards in standards.mgf" in page
    assert "entropy similarity" in page


def test_workers_give_the_same_matches(study, model, tmp_path):
    library = tmp_path / "library.mgf"
    library.write_text(composed.library_text(composed.MOLECULES, ["[M+H]+"]))
    given = {"model": model, "db": study / "built.db", "library": library, "fast": True, "tables_only": True}
    one, two = (mkl_sop.identify(study / "many.mgf", jobs=jobs, **given) for jobs in (1, 2))
    assert (one.best_hits.level == "2a").sum() > 20
    pd.testing.assert_frame_equal(one.best_hits, two.best_hits)
    pd.testing.assert_frame_equal(one.analogues, two.analogues)


def test_spectra_given_as_a_database_are_pointed_to_the_right_option(write):
    spectra = write("standards.mgf", reference(PARA, "A"))
    with pytest.raises(mkl_sop.MklSopError, match="--library"):
        mkl_sop.identify(spectra, db=spectra)
