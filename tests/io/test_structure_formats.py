import io
import json
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given, settings
from rdkit import Chem

from mkl_sop import MklSopError
from mkl_sop.api.inspection import inspect_file
from mkl_sop.io.spectra.inputs import MetadataDefaults
from mkl_sop.support.monitor import SilentMonitor
from tests.io.changes import EDITS, SAVINGS, damaged

ROWS = [("007", "ethyl acetate", "CCOC(C)=O"), ("008", "phenol", "Oc1ccccc1")]
INCHIS = [Chem.MolToInchi(Chem.MolFromSmiles(smiles)) for *_, smiles in ROWS]


def read(path):
    kind, items = inspect_file(path, MetadataDefaults(), 0, False, SilentMonitor())
    assert kind == "structures"
    return list(items)


def labelled(path):
    return [(item["id"], item["name"], item["smiles"]) for item in read(path)]


def table(header, delimiter, rows=ROWS):
    return "".join(delimiter.join(row) + "\n" for row in [header.split(), *rows] if row)


def sdf(**options):
    return "".join(
        f"{Chem.MolToMolBlock(Chem.MolFromSmiles(smiles), **options)}"
        f"> <ChEBI ID>\n{key}\n\n> <ChEBI NAME>\n{name}\n\n$$$$\n"
        for key, name, smiles in ROWS
    )


FORMATS = {
    "csv": table("id name smiles", ","),
    "semicolons": table("ID Name SMILES", ";"),
    "psv": table(
        "Identifier CompoundName InChI", "|", [(*row[:2], i) for row, i in zip(ROWS, INCHIS, strict=True)]
    ),
    "unquoted inchi": table(
        "id name inchi", ",", [(*row[:2], i) for row, i in zip(ROWS, INCHIS, strict=True)]
    ),
    "title": "Our SMILES, May\n\n" + table("id name smiles", ",") + ",,\n",
    "coconut": table("identifier name canonical_smiles", ","),
    "lotus": table("structure_wikidata structure_nameTraditional structure_smiles", ","),
    "comptox": table("DTXSID PREFERRED_NAME MS_READY_SMILES", "\t"),
    "hmdb": table("HMDB_ID GENERIC_NAME SMILES", "\t"),
    "no header": table("", "\t", [(smiles, key, name) for key, name, smiles in ROWS]),
    "molfile column": table(
        "id name molfile smiles",
        "\t",
        [(*row[:2], f'"{Chem.MolToMolBlock(Chem.MolFromSmiles(row[2]))}"', row[2]) for row in ROWS],
    ),
    "sdf v2000": sdf(),
    "sdf v3000": sdf(forceV3000=True),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_told_by_content_however_it_was_saved(write, name, saving):
    assert labelled(write("no_ending", SAVINGS[saving](FORMATS[name]))) == ROWS


def test_a_workbook_is_read_from_the_sheet_that_has_structures(write):
    workbook, packed = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet()
    for row in [["Standards"], [], ["ID", "Name", "SMILES"], *ROWS]:
        sheet.append(row)
    workbook.save(packed)
    assert labelled(write("a.xlsx", packed.getvalue())) == ROWS


def test_a_smiles_list_may_have_labels_or_none(write):
    assert labelled(write("a.smi", "CCO\nCCN\n")) == [(None, None, "CCO"), (None, None, "CCN")]
    assert [item["id"] for item in read(write("b.smi", "CC(=O)O acetic acid\nCCO ethanol\n"))] == [
        "acetic acid",
        "ethanol",
    ]


def test_the_key_of_a_massspecgym_list_is_not_passed_on(write):
    path = write("a.json", json.dumps({"CCO": ["COC", "CCO"], "CCN": ["CCN"]}))
    assert labelled(path) == [(None, None, smiles) for smiles in ("COC", "CCO", "CCN")]


def test_a_bad_row_is_rejected_by_itself(write):
    rows = ["a,bad,C1CC", "b,blank,", "c,1,2-diol,OCCO", 'd,"open quote,CCN', 'e,"1,2-diol",OCCO']
    items = read(write("a.csv", "id,name,smiles\n" + "\n".join(rows)))
    assert [item["smiles"] for item in items] == [None, None, None, "CCN", "OCCO"]
    assert "4 fields for 3 columns" in items[2]["reason"]


@pytest.mark.parametrize("name", ["csv", "psv", "no header", "sdf v2000", "sdf v3000"])
@settings(max_examples=50)
@given(edits=EDITS)
def test_a_damaged_file_gives_rows_or_an_error_of_ours(write, name, edits):
    with suppress(MklSopError):
        for item in read(write("damaged", damaged(FORMATS[name], edits))):
            assert bool(item["inchikey"]) != bool(item["reason"])
