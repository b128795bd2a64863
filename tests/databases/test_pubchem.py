from itertools import pairwise
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

import mkl_sop
from mkl_sop.databases import pubchem, web
from mkl_sop.ranking.ranking import LEADING_FORMULAS
from tests.composed import CAFFEINE, CAFFEINE_MZ, block

ISOMERS = {
    2519: CAFFEINE,
    2: "CCn1c(=O)c2[nH]cnc2n(C)c1=O",
    3: "CCCn1c(=O)[nH]c(=O)c2[nH]cnc21",
    4: "Cc1nc2c([nH]1)c(=O)n(C)c(=O)n2C",
    5: "[13CH3]n1cnc2c1c(=O)n(C)c(=O)n2C",
}
STATED = block(feature_id=1, pepmass=CAFFEINE_MZ, adduct="M+H", formula="C8H10N4O2")


def properties(ids):
    return {
        "PropertyTable": {"Properties": [{"CID": i, "SMILES": ISOMERS[i], "Title": f"no.\t{i}"} for i in ids]}
    }


def fault(code, message=""):
    return {"Fault": {"Code": f"PUGREST.{code}", "Message": message}}


@pytest.fixture
def service(server, reply, monkeypatch):
    def answer(request):
        address = urlsplit(request.path)
        kind, subject = unquote(address.path).split("/")[1:3]
        if kind == "cid":
            return reply(properties(map(int, subject.split(","))))
        if kind == "listkey":
            start, count = (int(parse_qs(address.query)[f"listkey_{name}"][0]) for name in ("start", "count"))
            return reply({"IdentifierList": {"CID": list(ISOMERS)[start : start + count]}})
        if subject == "C8H10N4O2":
            return reply(properties(ISOMERS))
        return reply(fault("ServerError", "Search returned no hits"), 500)

    monkeypatch.setattr(pubchem, "SECONDS_BETWEEN_POLLS", 0)
    server.answer = answer
    return server


@pytest.fixture
def ask(service, model, write):
    return lambda text: mkl_sop.identify(write("a.mgf", text), model=model, db="pubchem")


def found_ids(results):
    return sorted(results.identifications.database_id)


ALL_IDS = ["CID:2", "CID:2519", "CID:3", "CID:4"]


def test_a_stated_formula_is_asked_for_once(ask, service):
    results = ask(STATED + STATED.replace("ID=1", "ID=2"))
    assert found_ids(results) == sorted(ALL_IDS * 2)
    assert results.rejected_structures.reason.tolist() == ["the structure is isotope-labelled"]
    assert found_ids(ask(STATED)) == ALL_IDS
    assert [request.path for request in service.requests] == [
        "/fastformula/C8H10N4O2/property/SMILES,InChIKey,Title/JSON"
    ]


def test_without_a_formula_the_leading_ones_are_asked_for_within_the_rate_limit(ask, service):
    spectra = block(pepmass=CAFFEINE_MZ, charge="1+") + block([(95.0491, 5)], pepmass=303.0499, charge="1+")
    results = ask(spectra)
    assert found_ids(results) == ALL_IDS
    assert results.features.status.tolist() == ["ranked", "no_candidates"]
    assert "PubChem was asked for C8H10N4O2, " in results.features.reason[0]
    assert min(later.time - earlier.time for earlier, later in pairwise(service.requests)) >= 0.2
    ask(spectra)
    assert len(service.requests) == 2 * LEADING_FORMULAS


@pytest.mark.parametrize("page_size", [2, 5, 9])
def test_a_slow_search_is_polled_and_read_in_pages(ask, service, reply, monkeypatch, page_size):
    monkeypatch.setattr(pubchem, "PAGE_SIZE", page_size)
    monkeypatch.setattr(pubchem, "_IDS_PER_REQUEST", 3)
    monkeypatch.setattr(pubchem, "SECONDS_BETWEEN_REQUESTS", 0)
    service.first = [reply(fault("Timeout"), 504), *[reply({"Waiting": {"ListKey": "77"}}, 202)] * 2]
    results = ask(STATED)
    assert (found_ids(results), len(results.rejected_structures)) == (ALL_IDS, 1)


def test_a_busy_or_cut_answer_is_tried_again_no_sooner_than_asked(ask, service, reply):
    service.first = [
        reply(b"<html>Busy", 503, {"Retry-After": 1}),
        reply(properties([2]), cut_after=30),
        reply(b"<html>"),
    ]
    assert found_ids(ask(STATED)) == ALL_IDS
    assert service.requests[1].time - service.requests[0].time >= 1


@pytest.mark.parametrize(("body", "status"), [(b"<html>Not here", 404), ({"Odd": 1}, 200)])
def test_a_failure_is_reported_and_not_cached_as_no_hits(ask, service, reply, body, status):
    service.first = [reply(body, status)]
    failed = ask(STATED)
    assert "structures of C8H10N4O2 are missing" in failed.features.reason[0]
    assert any("are missing" in notice for notice in failed.notices)
    assert found_ids(ask(STATED)) == ALL_IDS


def test_a_service_that_is_down_is_left_alone(ask, service, reply, monkeypatch):
    monkeypatch.setattr(pubchem, "SECONDS_BETWEEN_REQUESTS", 0)
    service.answer = lambda _: reply(status=503)
    results = ask(block(pepmass=CAFFEINE_MZ) * 9)
    assert results.features.reason.str.contains("are missing").all()
    assert len(service.requests) == 3 * web.ATTEMPTS


def test_nothing_is_asked_unless_pubchem_is_named(service, world, model):
    assert len(mkl_sop.identify(world / "queries.mgf", model=model).features)
    with pytest.raises(mkl_sop.MklSopError, match="identify --db pubchem"):
        mkl_sop.train(world / "library.mgf", db="pubchem")
    assert service.requests == []
