import json
import unicodedata

import openpyxl
import pytest

import mkl_sop
from mkl_sop.chem.adducts import parse_adduct
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, block
from tests.io.samples import FORMATS, LINES, MSP, cv, mzml, mzml_scan

SURVEY = [(CAFFEINE_MZ, 1000), (196.091, 95), (197.093, 8), (391.28, 900)]


@pytest.fixture
def inspect(cli, write):
    return lambda text, name="a.txt": json.loads(cli("inspect", write(name, text), "--json").out)


@pytest.mark.parametrize(
    "written", ["(195.0877, None)", "(195.0877, 1200.5)", "[195.0877]", "(np.float64(195.0877), None)"]
)
def test_a_precursor_in_brackets_is_its_first_number(inspect, written):
    assert inspect(block(pepmass=written))["items"][0]["precursor_mz"] == CAFFEINE_MZ


@pytest.mark.parametrize("written", ["[3.5 minute]", "(210 s)", "[210.0 second]"])
def test_a_time_in_brackets_keeps_its_unit(inspect, written):
    assert inspect(block(pepmass=CAFFEINE_MZ, retention_time=written))["items"][0]["retention_time"] == 210


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("[M+FA]-", "[M+HCOO]-"),
        ("[M+HFA-H]-", "[M+HCOO]-"),
        ("[M+FA-H]-", "[M+HCOO]-"),
        ("[2M+FA]-", "[2M+HCOO]-"),
        ("[M-H2O+FA]-", "[M+HCOO-H2O]-"),
        ("[M+FA+H]+", "[M+CH3O2]+"),
    ],
)
def test_fa_is_the_acid_or_its_anion_as_the_charge_demands(written, meant):
    assert parse_adduct(written) == parse_adduct(meant)


def test_a_survey_scan_without_a_level_is_not_pooled_as_fragments(rank):
    fields = {"feature_id": 1, "pepmass": CAFFEINE_MZ, "adduct": "[M+H]+"}
    unlabelled, labelled = (
        rank(block(SURVEY, **fields, mslevel=level) + block(**fields, mslevel=2), [CAFFEINE])
        for level in (None, 1)
    )
    assert unlabelled.identifications.equals(labelled.identifications)
    assert any("taken as its MS1" in notice for notice in unlabelled.notices)


def test_a_gentle_ms2_scan_is_not_taken_for_a_survey_scan(rank):
    fields = {"feature_id": 1, "pepmass": CAFFEINE_MZ}
    gentle = block([(138.0662, 30), (CAFFEINE_MZ, 1000), (196.091, 40)], **fields)
    assert rank(gentle + block(**fields), [CAFFEINE]).features.n_spectra.tolist() == [2]


def test_msdials_default_adduct_is_a_hint_and_another_programs_is_not(rank):
    sodiated = MSP.replace("195.0877", "217.0696")
    assert rank(sodiated, [CAFFEINE]).identifications.empty
    of_msdial = sodiated.replace("Num Peaks", "Comment: |PEAKID=7|ISOTOPE=M+0\nNum Peaks")
    assert rank(of_msdial, [CAFFEINE]).best_hits.adduct.tolist() == ["[M+Na]+"]


@pytest.mark.parametrize(("name", "hits"), [("low score: X", 1), ("w/o MS2:X", 1), ("X", 0)])
def test_only_a_formula_that_is_no_guess_limits_the_candidates_and_says_so(rank, name, hits):
    results = rank(MSP.replace("Name: 7", f"Name: {name}\nFormula: C7H14O6"), [CAFFEINE], ppm=20)
    assert len(results.identifications) == hits
    assert ("C7H14O6" in results.features.reason[0]) == (hits == 0)


def test_msdials_sirius_export_is_read_without_a_notice(inspect):
    text = f">compound Unknown|ID=12\n>parentmass 195.0877\n>charge 1+\n\n>ms2\nNum Peaks: 3\n{LINES}"
    seen = inspect(text, "a.ms")
    assert (seen["items"][0]["id"], seen["items"][0]["n_peaks"], seen["warnings"]) == ("12", 3, [])


def test_a_lock_mass_scan_does_not_replace_the_survey_scan(write):
    scans = mzml_scan(1, SURVEY, level=1), mzml_scan(2, [(556.2766, 99)], level=1), mzml_scan(3)
    assert len(mkl_sop.read_spectra(write("a.mzML", mzml(*scans)))[0].isotope_pattern) == 3


def test_a_second_precursor_is_mentioned(inspect):
    ions = "".join(f"<selectedIon>{cv(1000744, mz)}</selectedIon>" for mz in (CAFFEINE_MZ, 237.1022))
    text = mzml(mzml_scan(1).replace(cv(1000744, CAFFEINE_MZ), f"<selectedIonList>{ions}</selectedIonList>"))
    seen = inspect(text)
    assert (seen["items"][0]["precursor_mz"], "several precursors" in seen["warnings"][0]) == (
        CAFFEINE_MZ,
        True,
    )


def test_truncated_numbers_are_plain_zlib(inspect):
    truncated = cv(1003088, extra='name="truncation and zlib compression"')
    assert (
        inspect(FORMATS["mzml"].replace(cv(1000574), truncated))["items"] == inspect(FORMATS["mzml"])["items"]
    )


def test_a_wide_window_in_mzxml_is_declined_as_dia(rank):
    text = FORMATS["mzxml"].replace("<precursorMz>195.0877", '<precursorMz windowWideness="25">200.5')
    assert "DIA" in rank(text, [CAFFEINE]).features.reason[0]


@pytest.mark.parametrize(
    ("native_id", "id_format"),
    [
        ("sample=1 period=1 cycle=9 experiment=2", "MS:1000770"),
        ("function=2 process=0 scan=9", "MS:1000769"),
        ("controllerType=0 controllerNumber=1 scan=9", "MS:1000768"),
        ("frame=4 scan=9", "MS:1002818"),
    ],
)
def test_mztab_points_at_a_scan_by_its_native_id(rank, tmp_path, native_id, id_format):
    rank(FORMATS["mzml"].replace("scan=7", native_id), [CAFFEINE], out=tmp_path / "out", export="mztab")
    text = (tmp_path / "out/results.mztab").read_text(encoding="utf-8")
    assert f"\tms_run[1]:{native_id}\t" in text
    assert f"ms_run[1]-id_format\t[MS, {id_format}," in text


def test_a_name_joins_however_its_accents_are_encoded(write, world):
    molecules = composed.SEEN[:12]
    spectra = "".join(
        composed.spectrum_block(smiles, name=unicodedata.normalize("NFD", f"Caféine {n}"))
        for n, smiles in enumerate(molecules)
    )
    table = write("a.csv", "name,smiles\n" + "".join(f"Caféine {n},{s}\n" for n, s in enumerate(molecules)))
    model = mkl_sop.train(write("a.mgf", spectra), annotations=table, db=world / "structures.tsv", jobs=1)
    assert model.info["polarities"]["positive"]["compounds"] == 12


def test_an_empty_last_cell_of_a_workbook_is_no_missing_field(cli, tmp_path):
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in (["id", "smiles", "note"], ["a", CAFFEINE]):
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    seen = json.loads(cli("inspect", tmp_path / "a.xlsx", "--json").out)
    assert (seen["items"][0]["status"], seen["warnings"]) == ("ok", [])


def test_hinted_adducts_share_one_notice(rank):
    blocks = (
        f"BEGIN IONS\nFEATURE_ID={name}\nPEPMASS={mz}\nADDUCT={adduct}\n138.0662 100\n110.0713 20\nEND IONS\n"
        for name, mz, adduct in ((1, 195.0877, "[M+H]+"), (2, 217.0696, "[M+Na]+"))
    )
    results = rank("".join(blocks), [CAFFEINE], ignore_adduct=True)
    (notice,) = (notice for notice in results.notices if "only a hint" in notice)
    assert notice.startswith("For 2 features: the file's adduct is only a hint")
    assert "[M+Na]+ is only a hint" in results.features.reason[1]
