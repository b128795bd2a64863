"""Families of like spectra, the formulas that relatives lend each other, and network.graphml."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import mkl_sop
from mkl_sop.identification.run_families import RunFamilies
from mkl_sop.libraries.similarity import entropy_similarity
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.study import families, spectral_links
from mkl_sop.study.families import Compound, Families
from mkl_sop.study.spectral_links import Link, LinkedSpectra, comparable
from tests import composed
from tests.composed import HOSTILE
from tests.study.composed_study import ONE, ion, with_confidence

# It is in no database, and differs from ONE by CH2.
RELATIVE, STRANGER = f"C{ONE}", "OCC(O)COCCc1ccsc1"
SPECTRA = [
    ion(HOSTILE, ONE, "[M+H]+", 60),
    ion(2, ONE, "[M+Na]+", 60.2),
    ion(3, RELATIVE, "[M+H]+", 120),
    ion(4, STRANGER, "[M+H]+", 180),
]


def every_pair(spectra):
    """The links of (precursor, sign, m/z values, weights), each of another mass, without an index."""
    scores = {}
    for pair in combinations(range(len(spectra)), 2):
        light, heavy = sorted((spectra[place] for place in pair), key=lambda own: own[0])
        arrays = (np.array(values, np.float32) for values in (*heavy[2:], *light[2:]))
        similarity, peaks = entropy_similarity(*arrays, heavy[0] - light[0])
        is_alike = (similarity >= 0.6 and peaks >= 4) or (similarity >= 0.4 and peaks >= 8)
        if light[1] == heavy[1] and heavy[0] - light[0] <= 200 and is_alike:
            scores[pair] = similarity, peaks

    def best(place):
        return sorted((pair for pair in scores if place in pair), key=scores.get)[-10:]

    return {pair: own for pair, own in scores.items() if all(pair in best(place) for place in pair)}


@pytest.mark.parametrize("seed", range(3))
def test_the_index_finds_the_links_that_all_pairs_give(seed):
    rng, spectra, linked = np.random.default_rng(seed), [], LinkedSpectra()
    for sign in (1, 1, -1):
        precursor, mz = rng.uniform(400, 500), rng.uniform(50, 390, 9)
        for shift in rng.choice(260, 35, replace=False):
            moved = mz + shift * (rng.random(9) < 0.5) + rng.normal(0, 0.003, 9) + 3 * (rng.random(9) < 0.1)
            spectra.append((precursor + shift, sign, *comparable(Peaks(np.sort(moved), rng.random(9)))))
    for spectrum in spectra:
        linked.add(*spectrum)
    expected = every_pair(spectra)
    assert len(expected) > 100
    assert {link[:2]: link[2:] for link in linked.links()} == {
        pair: (pytest.approx(similarity, abs=1e-4), peaks) for pair, (similarity, peaks) in expected.items()
    }


def test_the_many_features_of_a_tailing_peak_do_not_crowd_out_its_relative():
    linked, rng, mz = LinkedSpectra(), np.random.default_rng(0), [100.0, 120.0, 140.0, 160.0]
    for precursor, further in [(300.0, 180.0)] * 15 + [(318.0, 250.0)] * 15:
        linked.add(precursor, 1, *comparable(Peaks(np.array([*mz, further]), rng.uniform(0.8, 1, 5))))
    across = [link for link in linked.links() if link.first < 15 <= link.second]
    assert {place for link in across for place in link[:2]} == set(range(30))


def test_a_spectrum_is_compared_with_a_bounded_number_however_many_are_alike(monkeypatch):
    linked, compared = LinkedSpectra(), []
    for place in range(300):
        linked.add(500 + place / 10, 1, [100.0, 150.0, 184.07, 250.0], [0.25] * 4)
    monkeypatch.setattr(spectral_links, "_compare", spectral_links._compare.py_func)
    monkeypatch.setattr(spectral_links, "entropy_similarity", lambda *_: compared.append(1) or (1.0, 4))
    assert linked.links()
    assert len(compared) <= 300 * 40


def compound(name="", formula="", mz=100.0):
    return Compound(f"id {mz:g}", name, formula, 1.0 * bool(formula), "[M+H]+", mz, None)


def test_the_weakest_links_give_way_to_the_limit_on_a_familys_size(monkeypatch):
    monkeypatch.setattr(families, "LARGEST_FAMILY", 3)
    links = [
        Link(3, 4, 0.9, 4),
        Link(2, 3, 0.8, 4),
        Link(0, 1, 0.7, 4),
        Link(1, 2, 0.6, 4),
        Link(2, 4, 0.5, 4),
    ]
    found = Families([compound(mz=mz) for mz in range(6)], links)
    assert [found.described(place)["family_id"] for place in range(6)] == [2, 2, 1, 1, 1, None]
    assert [link.relative_id for link in found.links_of(2)] == ["id 3", "id 4"]


def test_an_unnamed_compound_is_described_by_the_named_one_that_is_most_like_it():
    compounds = [
        compound("far", "C5H10", 71),
        compound("near", "C6H7NO", 110),
        compound("", "C6H6O2", 111),
        compound("", "", 124.0157),
        compound("", "C6H7NO", 110.0001),
        compound("", "", 300),
    ]
    links = [
        Link(1, 2, 0.9, 4),
        Link(1, 4, 0.9, 4),
        Link(2, 3, 0.6, 4),
        Link(0, 2, 0.5, 4),
        Link(3, 5, 0.5, 4),
    ]
    found = Families(compounds, links)
    relatives = [found.described(place).get("relative") for place in range(6)]
    assert relatives == [None, None, "near +O-HN", "near +14.016", "isomer of near", None]


def test_two_isomers_have_one_edge_between_them(model, write, tmp_path):
    spectra = write("a.mgf", ion(1, ONE, "[M+H]+", 60) + ion(2, ONE, "[M+H]+", 300))
    mkl_sop.identify(spectra, model=model, db=[ONE], out=tmp_path / "out", tables_only=True)
    assert nx.read_graphml(tmp_path / "out/network.graphml", force_multigraph=True).number_of_edges() == 1


def test_a_study_gives_families_and_a_network_for_cytoscape(model, write, tmp_path, cli):
    spectra, folder = write("a.mgf", "".join(SPECTRA)), tmp_path / "out"
    db = write("a.tsv", f"name\tsmiles\n<b>&amp; amide\t{ONE}\n")
    options = {"db": db, "library": write("b.mgf", composed.library_text([ONE], ["[M+H]+"])), "out": folder}
    results = mkl_sop.identify(spectra, model=with_confidence(model), tables_only=True, **options)
    answers = results.annotated
    assert answers.family_id.tolist() == [1, 1, 1, pd.NA]
    assert answers.relative.tolist() == ["", "", "<b>&amp; amide +CH2", ""]
    assert answers.relative_id[2] == HOSTILE
    graph = nx.read_graphml(folder / "network.graphml")
    assert dict(graph.nodes(data="label")) == {
        HOSTILE: "<b>&amp; amide",
        "3": "<b>&amp; amide +CH2",
        "4": answers.formula[3] or "4",
    }
    assert graph.nodes[HOSTILE]["smiles"] == ONE
    ((*_, link),) = graph.edges(data=True)
    assert (link["mass_shift"], link["difference"]) == (pytest.approx(14.0156, abs=2e-4), "+CH2")
    pd.testing.assert_frame_equal(mkl_sop.load_results(folder).family_links, results.family_links)
    written = (folder / "network.graphml").read_bytes()
    (folder / "network.graphml").unlink()
    assert cli("report", folder).code == 0
    assert (folder / "network.graphml").read_bytes() == written


def test_without_the_study_there_are_no_families(annotate, tmp_path):
    results = annotate(SPECTRA, study=False, out=tmp_path / "out")
    assert results.annotated.family_id.isna().all()
    assert not {"network.graphml", "family_links.tsv"} & {path.name for path in (tmp_path / "out").iterdir()}


def test_a_relatives_formula_supports_the_one_that_differs_little_from_it(model, write, monkeypatch):
    # Its peaks are so inaccurate that a wrong formula fits them better.
    peaks = [(mz + 0.004, height) for mz, height in composed.peaks_of(RELATIVE)]
    blurred = composed.block(peaks, feature_id=3, pepmass=192.1383, ionmode="positive")
    spectra = write("a.mgf", SPECTRA[0] + blurred)
    monkeypatch.setattr(families, "SURE_FORMULA", 0.99)

    def odds():
        formulas = mkl_sop.identify(spectra, model=with_confidence(model), db=[ONE]).formulas
        probability = formulas.query("feature_id == '3' and formula == 'C12H17NO'").probability.item()
        return probability / (1 - probability)

    supported = odds()
    monkeypatch.setattr(RunFamilies, "sure_relatives", lambda _: {})
    assert 5 < supported / odds() < 25
