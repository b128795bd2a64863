"""Damaged inputs and a full disk end in one clear line, and large cells survive."""

import subprocess
import sys

import pytest

import mkl_sop
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.store import Database
from mkl_sop.support import limits
from tests.composed import CAFFEINE, CAFFEINE_MZ, HOSTILE, block


@pytest.fixture
def database(cli, write, tmp_path):
    cli("db", "build", write("a.smi", f"{CAFFEINE} caffeine\nCCO ethanol\n"), "--out", tmp_path / "a.db")
    return tmp_path / "a.db"


def test_a_corrupt_database_ends_the_run(cli, write, database, tmp_path):
    whole = database.read_bytes()
    database.write_bytes(whole[:30] + bytes(40) + whole[70:])
    run = cli(
        "identify", write("a.mgf", block(pepmass=CAFFEINE_MZ)), "--db", database, "--out", tmp_path / "out"
    )
    assert (run.code, "a.db: the database is cut short or damaged" in run.err) == (2, True)


def test_damage_anywhere_in_a_databases_footer_is_an_error_or_harmless(database):
    def found():
        candidates = Database(database, FingerprintDefinition()).within(194, 195, 0)
        return [(hit.id, hit.structure.smiles, hit.structure.fingerprint.bits.tolist()) for hit in candidates]

    whole, expected, refused = database.read_bytes(), found(), 0
    for at in range(len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"), len(whole)):
        database.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            assert found() == expected, at
        except mkl_sop.MklSopError:
            refused += 1
    assert refused > 100


@pytest.mark.skipif(sys.platform == "win32", reason="needs limits on files")
@pytest.mark.parametrize("with_lxml", ["True", "False"])
def test_a_full_temporary_folder_is_one_line_from_the_workbook(rank, tmp_path, monkeypatch, with_lxml):
    rank(block(pepmass=CAFFEINE_MZ) * 60, [CAFFEINE], out=tmp_path / "out", tables_only=True)
    monkeypatch.setenv("OPENPYXL_LXML", with_lxml)
    program = "import resource; from mkl_sop.cli.main import main; "
    program += "resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, -1)); main()"
    command = [sys.executable, "-B", "-c", program, "report", tmp_path / "out", "--export", "xlsx"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 2
    assert run.stderr.splitlines()[1:] == [run.stderr.splitlines()[-1]]
    assert "the temporary folder cannot be used" in run.stderr


def test_a_very_long_cell_is_read_again(rank, cli, tmp_path):
    title = f'{HOSTILE}"' + "x" * 2_000_000
    rank(block(feature_id=1, title=title, pepmass=CAFFEINE_MZ), [CAFFEINE], out=tmp_path / "out")
    assert cli("report", tmp_path / "out", "--force").code == 0
    assert mkl_sop.load_results(tmp_path / "out").features.title.item() == title


@pytest.mark.parametrize("option", ["--db=", "--model=", "--candidates=", "--out=", ""])
def test_an_empty_path_is_not_the_current_folder(cli, write, tmp_path, monkeypatch, option):
    write("a.mgf", block(pepmass=CAFFEINE_MZ))
    write("a.csv", f"smiles\n{CAFFEINE}\n")
    monkeypatch.chdir(tmp_path)
    run = cli("identify", "a.mgf", *["--out", "out"] * (option != "--out="), option)
    assert (run.code, "a path is empty" in run.err) == (2, True)
    with pytest.raises(mkl_sop.MklSopError, match="a path is empty"):
        mkl_sop.identify(**{"spectra": "a.mgf", option.strip("-=") or "spectra": ""})


def test_a_json_record_just_over_the_limit_is_refused(write, monkeypatch):
    record = '{"peaks_json": [[83.06, 1]], "precursor_mz": 195.0877}'
    monkeypatch.setattr(limits, "JSON_RECORD_CHARACTERS", len(record))
    assert len(mkl_sop.read_spectra(write("a.json", f"[{record},\n{record}]"))) == 2
    with pytest.raises(mkl_sop.MklSopError, match=r"line 2: .*longer than"):
        mkl_sop.read_spectra(write("a.json", f"[{record},\n{record.replace(':', ': ', 1)}]"))


def test_warnings_are_rows_and_a_summary_keeps_the_remedy(cli, write, world, model, tmp_path):
    spectra = write("a.mgf", block(feature_id="a") + block(feature_id="b", pepmass=300.1, charge="1+"))
    options = "--model", world / "world.model", "--db", write("a.smi", CAFFEINE), "--out", tmp_path / "out"
    remedy = "1: no precursor m/z, as in an EI spectrum; for MS/MS, --precursor-mz gives one"
    assert remedy in cli("identify", spectra, *options).out
    cli("report", tmp_path / "out", "--force")
    assert remedy in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    warnings = mkl_sop.load_results(tmp_path / "out").warnings
    assert warnings[["feature_id", "kind"]].to_numpy().tolist() == [
        ["a", "not_ranked"],
        ["b", "not_ranked"],
        ["b", "unknown_adduct"],
    ]
