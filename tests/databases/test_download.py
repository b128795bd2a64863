import gzip
import hashlib
import io
import re
import zipfile
from dataclasses import replace

import pytest
from rdkit import Chem

import mkl_sop
from mkl_sop.databases import download, web
from mkl_sop.io.catalogue import DATA_SETS
from tests import composed
from tests.io.samples import MSP

TABLE = ("Identifier,SMILES,CompoundName\n" + f"2519,{composed.CAFFEINE},caffeine\n" * 30).encode()
TAG = {"ETag": '"one"'}


@pytest.fixture
def fetch(cli, server, monkeypatch):
    monkeypatch.setattr(download, "CHUNK_BYTES", 100)
    # The stand-in does not serve the real file.
    monkeypatch.setitem(DATA_SETS, "pubchemlite", replace(DATA_SETS["pubchemlite"], sha256=None))
    return lambda name="pubchemlite", *more: cli("fetch", name, "--url", f"{server.url}/file", *more)


def downloaded(cache):
    return [path.read_bytes() for path in (cache / "downloads").iterdir()]


def test_a_fetched_name_works_as_a_database_and_is_fetched_once(fetch, server, reply, model, write):
    spectra = write("a.mgf", composed.block(pepmass=composed.CAFFEINE_MZ))
    with pytest.raises(mkl_sop.MklSopError, match="run `mkl-sop fetch pubchemlite` first"):
        mkl_sop.identify(spectra, model=model, db="pubchemlite")
    server.first = [reply(status=302, headers={"Location": f"{server.url}/moved"}), reply(TABLE)]
    assert fetch().code == fetch("PubChemLite").code == 0
    assert mkl_sop.identify(spectra, model=model, db="pubchemlite").identifications.name.tolist() == [
        "caffeine"
    ]
    assert [request.path for request in server.requests] == ["/file", "/moved"]


def test_what_an_earlier_release_fetched_still_serves(model, write, empty_cache):
    write("cache/downloads/PubChemLite_exposomics_20251128.csv", TABLE)
    spectra = write("a.mgf", composed.block(pepmass=composed.CAFFEINE_MZ))
    assert mkl_sop.identify(spectra, model=model, db="pubchemlite").best_hits.name.tolist() == ["caffeine"]


@pytest.mark.parametrize(
    ("name", "member", "tags"),
    [
        ("lipidmaps", "structures.sdf", ("LM_ID", "NAME")),
        ("hmdb", "structures.sdf", ("DATABASE_ID", "GENERIC_NAME")),
    ],
)
def test_a_zipped_sd_file_is_fetched_and_read(
    fetch, server, reply, empty_cache, model, write, name, member, tags
):
    record = Chem.MolToMolBlock(Chem.MolFromSmiles(composed.CAFFEINE))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(member, f"{record}> <{tags[0]}>\nX1\n\n> <{tags[1]}>\ncaffeine\n\n$$$$\n")
    server.first = [reply(packed.getvalue())]
    assert fetch(name).code == 0
    results = mkl_sop.identify(
        write("a.mgf", composed.block(pepmass=composed.CAFFEINE_MZ)), model=model, db=name
    )
    assert results.best_hits[["database_id", "name"]].to_numpy().tolist() == [["X1", "caffeine"]]


def test_each_data_set_has_a_file_of_its_own_with_a_plain_name():
    names = [data_set.path.name for data_set in DATA_SETS.values()]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[\w.-]+", name) for name in names)


def test_a_cut_download_goes_on_where_it_stopped(fetch, server, reply, empty_cache):
    rest = {"Content-Range": f"bytes 300-{len(TABLE) - 1}/{len(TABLE)}"}
    server.first = [
        reply(status=503),
        reply(TABLE, headers=TAG, cut_after=300),
        reply(TABLE[300:], 206, rest),
    ]
    assert fetch().code == 0
    assert downloaded(empty_cache) == [TABLE]
    assert {"Range": "bytes=300-", "If-Range": '"one"'}.items() <= server.requests[-1].headers.items()


@pytest.mark.parametrize("odd", [None, 416, 206], ids=["no ranges", "range refused", "wrong range"])
def test_a_download_that_cannot_be_resumed_starts_again(fetch, server, reply, empty_cache, odd):
    refusal = [reply(TABLE[7:], odd, {"Content-Range": "bytes 7-9/10"})] if odd else []
    server.first = [reply(b"x" * 9000, headers=TAG, cut_after=5000), *refusal, reply(TABLE)]
    assert fetch().code == 0
    assert downloaded(empty_cache) == [TABLE]


@pytest.mark.parametrize(
    ("answer", "cause", "tries"),
    [
        ({"status": 404}, "HTTP 404", 1),
        ({"status": 500}, "HTTP 500", web.ATTEMPTS),
        ({"status": 429, "headers": {"Retry-After": "3600"}}, "wait for 3,600 s", 1),
        ({"body": TABLE, "cut_after": 500}, "was cut", web.ATTEMPTS),
        ({"body": b"<!DOCTYPE html><p>Log in"}, "web page", 1),
        ({"body": b""}, "empty file", 1),
    ],
)
def test_a_failed_download_leaves_the_earlier_one(fetch, server, reply, empty_cache, answer, cause, tries):
    server.first, server.answer = [reply(TABLE)], lambda _: reply(**answer)
    fetch()
    run = fetch("pubchemlite", "--force")
    assert (run.code, len(server.requests)) == (2, 1 + tries)
    assert cause in run.err
    assert downloaded(empty_cache) == [TABLE]


def test_a_known_checksum_is_checked(fetch, server, reply, empty_cache, monkeypatch):
    packed = gzip.compress(MSP.encode())
    server.answer = lambda _: reply(packed)
    assert "wrong checksum" in fetch("massbank").err
    assert downloaded(empty_cache) == []
    monkeypatch.setitem(
        DATA_SETS, "massbank", replace(DATA_SETS["massbank"], sha256=hashlib.sha256(packed).hexdigest())
    )
    assert fetch("massbank").code == 0
    assert len(mkl_sop.read_spectra("massbank")) == 1


def test_an_unknown_name_lists_the_known_ones(fetch, server):
    run = fetch("kegg")
    assert (run.code, server.requests) == (2, [])
    assert all(name in run.err for name in ("pubchemlite", "chebi", "coconut", "massbank", "massspecgym"))
