"""Each export, read back by another library."""

import re

import openpyxl
import pytest
from pyteomics import mztab
from rdkit import Chem

import mkl_sop
from mkl_sop.report import workbook
from mkl_sop.report.database_links import link_to
from tests.composed import CAFFEINE, CAFFEINE_MZ, HOSTILE, ISOMER, block

NAMES = ['=HYPERLINK("x")|a\tb', "$$$$", "#REF!", "M  END"]
MOLECULES = [CAFFEINE, ISOMER, "CC=CC(=O)Nc1nc(C)nc(O)n1", "CC(=O)Nc1ccccc1"]


@pytest.fixture
def results(model, write, tmp_path):
    spectra = block(feature_id="bare") + block(
        feature_id=HOSTILE, pepmass=CAFFEINE_MZ, rtinseconds=0.00001, adduct="M+H"
    )
    spectra += block(feature_id="007", pepmass=136.0757) + block(
        feature_id="lone", pepmass=300.1, ionmode="negative"
    )
    quoted = (name.replace('"', '""') for name in NAMES)
    table = write(
        "db.csv", "name,smiles\n" + "".join(f'"{n}",{s}\n' for n, s in zip(quoted, MOLECULES, strict=True))
    )
    return mkl_sop.identify(
        write("a b.mgf", spectra), model=model, db=table, out=tmp_path / "out", export="all"
    )


def test_the_workbook_holds_the_tables_with_text_as_text(results, tmp_path):
    book = openpyxl.load_workbook(tmp_path / "out/results.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    header, *rows = book["Candidates"].values
    assert list(header) == list(results.identifications)
    assert [(row[0], row[2]) for row in rows] == list(
        zip(results.identifications.feature_id, results.identifications.score, strict=True)
    )
    assert (
        {row[4] for row in rows}
        == {name.replace("\t", " ") for name in results.identifications.name}
        >= {"#REF!"}
    )
    assert [row[0] for row in book["Best hits"].values][1:] == ["bare", HOSTILE, "007", "lone"]


def test_a_long_table_goes_on_in_another_sheet(results, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "ROWS_PER_SHEET", 3)
    results.save(tmp_path / "cut", export="xlsx")
    book = openpyxl.load_workbook(tmp_path / "cut/results.xlsx")
    assert [book[name].max_row for name in ("Features", "Features 2")] == [4, 2]


def test_the_sd_file_has_each_hit_without_stereochemistry(results, tmp_path):
    mols = list(Chem.SDMolSupplier(str(tmp_path / "out/results.sdf")))
    hits = results.identifications
    assert [Chem.MolToSmiles(mol) for mol in mols] == hits.smiles.tolist()
    assert [(mol.GetProp("feature_id"), mol.GetIntProp("rank")) for mol in mols] == list(
        zip(hits.feature_id, hits["rank"], strict=True)
    )
    assert "'$$$$" in [mol.GetProp("name") for mol in mols]


def test_mztab_is_read_by_pyteomics_and_its_references_hold(results, tmp_path):
    path = tmp_path / "out/results.mztab"
    with path.open(encoding="utf-8") as file:
        read = mztab.MzTab(file, table_format="dict")
    assert (read.variant, read.version) == ("M", "2.0.0-M")
    assert read.metadata["ms_run[1]-location"] == (tmp_path / "a b.mgf").as_uri()
    molecules, features, evidence = (
        table["rows"]
        for table in (
            read.small_molecule_table,
            read.small_molecule_feature_table,
            read.small_molecule_evidence_table,
        )
    )
    assert [row["SMF_ID_REFS"] for row in molecules] == [row["SMF_ID"] for row in features] == [2, 3, 4]
    assert [row["reliability"] for row in molecules] == [3, 5, 5]
    assert [(row["SME_ID_REFS"], row["SME_ID_REF_ambiguity_code"]) for row in features] == [
        ("1|2|3", 1),
        (4, None),
        (None, None),
    ]
    assert [row["smiles"] for row in evidence] == results.identifications.smiles.tolist()
    assert [row["spectra_ref"] for row in evidence] == ["ms_run[1]:index=1"] * 3 + ["ms_run[1]:index=2"]
    assert evidence[0]["theoretical_mass_to_charge"] == pytest.approx(CAFFEINE_MZ, abs=1e-4)
    assert {row["chemical_name"] for row in evidence} >= {'\'=HYPERLINK("x")¦a b'}
    for section in path.read_text(encoding="utf-8").strip().split("\n\n"):
        cells = [line.split("\t") for line in section.split("\n")]
        assert len(set(map(len, cells))) == 1
        assert all(cell and not re.fullmatch(r"[\d.]+e-?\d+", cell) for row in cells for cell in row)


def test_an_unknown_export_is_refused_before_any_work(tmp_path):
    with pytest.raises(mkl_sop.MklSopError, match="no export 'csv'; choose from xlsx"):
        mkl_sop.identify("missing.mgf", out=tmp_path, export=["sdf", "csv"])


def test_a_link_is_made_only_from_an_id_of_a_known_shape():
    assert link_to("CHEBI:27732", "") == ("ChEBI", "https://www.ebi.ac.uk/chebi/CHEBI:27732")
    assert link_to("CHEBI:1/../x", "RYYVLZVUVIJVGH-UHFFFAOYSA-N")[1].endswith("#query=RYYVLZVUVIJVGH")
    assert link_to("javascript:alert(1)", "") is None
