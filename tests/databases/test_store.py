import pandas as pd
import pytest

from mkl_sop import MklSopError
from mkl_sop.chem.fingerprints import FingerprintDefinition, Part
from mkl_sop.chem.structures import standardise
from mkl_sop.databases import store
from mkl_sop.databases.build import built_database
from mkl_sop.databases.candidates import merge_duplicates, separate, to_candidates
from mkl_sop.databases.sets import open_databases
from mkl_sop.io.structures.formats import read_structures
from mkl_sop.support.monitor import SilentMonitor
from tests import composed

DEFINITION = FingerprintDefinition()


def opened(*paths, definition=DEFINITION):
    return open_databases(paths, definition, SilentMonitor(), 1)


def content(databases):
    found = databases.within(0, 2000)
    return [
        (one.id, one.name, one.structure.inchikey, one.structure.fingerprint.bits.tolist()) for one in found
    ]


@pytest.fixture
def built(world, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_ROWS_PER_GROUP", 16)
    monkeypatch.setattr(store, "_CACHED_GROUPS", 2)
    with built_database([world / "structures.tsv"], tmp_path / "world.db", DEFINITION, SilentMonitor(), 1):
        pass
    return tmp_path / "world.db"


def test_a_mass_window_holds_what_a_scan_of_all_rows_finds(built):
    databases, masses = opened(built), {smiles: composed.mass_of(smiles) for smiles in composed.MOLECULES}
    for low, high in [(0, 1), (150, 190), (163.0, 163.2), (masses[composed.SEEN[0]],) * 2, (200, 900)]:
        expected = sorted(smiles for smiles, mass in masses.items() if low <= mass <= high)
        assert sorted(one.structure.smiles for one in databases.within(low, high)) == expected


def test_a_table_and_its_database_are_the_same_and_merge(built, world):
    table = world / "structures.tsv"
    assert content(opened(built)) == content(opened(table)) == content(opened(built, table))


def test_a_database_without_fingerprints_gives_the_same_candidates(built, tmp_path):
    store.write_database(tmp_path / "lean.db", opened(built).within(0, 2000), None)
    assert content(opened(tmp_path / "lean.db")) == content(opened(built))


@pytest.mark.parametrize("change", ["fingerprint", "RDKIT_VERSION", "STANDARDISER_VERSION"])
def test_a_database_of_another_recipe_is_recomputed_into_the_cache(built, empty_cache, monkeypatch, change):
    definition = FingerprintDefinition((Part(reach=1),)) if change == "fingerprint" else DEFINITION
    if change != "fingerprint":
        monkeypatch.setattr(store, change, "another")
    before = built.read_bytes()
    databases = opened(built, definition=definition)
    assert empty_cache in databases.databases[0].path.parents
    assert built.read_bytes() == before
    found = databases.within(0, 2000)
    assert len(found) == len(composed.MOLECULES)
    expected = standardise(found[0].structure.smiles, definition)[0].fingerprint
    assert found[0].structure.fingerprint.bits.tolist() == expected.bits.tolist()


def test_the_cache_follows_a_tables_content_and_mends_itself(write, empty_cache):
    assert len(content(opened(write("a.smi", "CCO\n")))) == 1
    table = write("a.smi", "CCO\nCCN\nCCC\nC1CC\n")
    first = opened(table)
    expected = content(first)
    assert opened(table).rejections == first.rejections != []
    first.databases[0].path.write_bytes(b"PAR1 damaged")
    assert content(opened(table)) == expected
    assert len(expected) == 3


def test_db_build_merges_forms_of_one_compound_and_writes_what_it_rejects(cli, write, tmp_path):
    rows = [
        "s,alanine salt,CC(N)C(=O)O.Cl",
        "l,L-alanine,C[C@H](N)C(=O)O",
        "x,broken,C1CC",
        "e,enol,CC(O)=C",
        "k,acetone,CC(C)=O",
    ]
    run = cli("db", "build", write("a.csv", "id,name,smiles\n" + "\n".join(rows)), "--out", tmp_path / "a.db")
    assert "5 read, 2 merged into others, 1 rejected" in run.out
    assert [row[1] for row in content(opened(tmp_path / "a.db"))] == ["acetone", "L-alanine"]
    rejected = pd.read_csv(tmp_path / "a.db.rejected.tsv", sep="\t")
    assert rejected[["line", "id", "reason"]].to_numpy().tolist() == [
        [4, "x", "'C1CC' is not a valid SMILES"]
    ]


def test_a_cut_foreign_or_newer_database_is_refused(built, world, write, tmp_path, monkeypatch):
    pd.DataFrame({"smiles": ["CCO"]}).to_parquet(tmp_path / "foreign")
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
        store.write_database(tmp_path / "newer", opened(world / "structures.tsv").within(0, 160), DEFINITION)
    write("cut", built.read_bytes()[:-100])
    for name, cause in {"cut": "cut short", "foreign": "not a database", "newer": "newer mkl-sop"}.items():
        with pytest.raises(MklSopError, match=f"{name}: .*{cause}"):
            opened(tmp_path / name)


def test_a_structure_is_named_by_a_row_without_stereochemistry_where_there_is_one(write):
    rows = [
        "1\tD-alanine\tC[C@@H](N)C(=O)O",
        "2\tL-alanine\tInChI=1S/C3H7NO2/c1-2(4)3(5)6/h2H,4H2,1H3,(H,5,6)/t2-/m0/s1",
    ]
    rows.append("30\talanine\tInChI=1S/C3H7NO2/c1-2(4)3(5)6/h2H,4H2,1H3,(H,5,6)")
    assert [row[1] for row in content(opened(write("a.tsv", "\n".join(["id\tname\tsmiles", *rows]))))] == [
        "alanine"
    ]


def test_a_build_on_disk_is_the_merge_in_memory(study):
    rows = read_structures(study / "many.tsv", SilentMonitor())
    expected = merge_duplicates(separate(to_candidates(rows, DEFINITION, 1))[0])
    found = opened(study / "built.db").within(0, 2000)
    assert [(one.id, one.structure.smiles, one.structure.fingerprint.bits.tolist()) for one in found] == [
        (one.id, one.structure.smiles, one.structure.fingerprint.bits.tolist()) for one in expected
    ]


def test_a_query_reads_only_the_groups_of_its_window(built, monkeypatch):
    read, read_row_group = [], store.pq.ParquetFile.read_row_group

    def counted(file, index, **options):
        read.append(read_row_group(file, index, **options))
        return read[-1]

    monkeypatch.setattr(store.pq.ParquetFile, "read", lambda *_, **__: pytest.fail("a whole column was read"))
    monkeypatch.setattr(store.pq.ParquetFile, "read_row_group", counted)
    mass = composed.mass_of(composed.MOLECULES[50])
    assert opened(built).within(mass - 0.01, mass + 0.01)
    assert (
        0 < sum(len(table) for table in read if table.column_names != ["mass"]) < len(composed.MOLECULES) / 4
    )


@pytest.mark.parametrize("definition", [DEFINITION, None])
def test_a_query_may_ask_for_one_charge(definition, write, tmp_path):
    table = write("a.smi", "CCO\nC[N+](C)(C)C\nC[N+](C)(C)CC(=O)[O-]\nF[B-](F)(F)F\n")
    store.write_database(tmp_path / "a.db", opened(table).within(0, 2000), definition)
    by_charge = [opened(tmp_path / "a.db").within(0, 2000, charge) for charge in (-1, 0, 1, 2)]
    assert [[one.structure.charge for one in found] for found in by_charge] == [[-1], [0, 0], [1], []]
