"""One softmax over candidates, their unlisted isomers, unknown structures and untried formulas."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import mkl_sop
from mkl_sop.chem.close_isomers import are_close
from mkl_sop.databases.sets import open_databases
from mkl_sop.identification.stored_ranking import restore, store
from mkl_sop.io.spectra.inputs import MetadataDefaults, read_features
from mkl_sop.ranking import contenders
from mkl_sop.ranking.coverage import PRIOR_SHARES
from mkl_sop.ranking.hypotheses import Kind
from mkl_sop.ranking.ranker import ion_odds_of
from mkl_sop.ranking.ranking import Ranking, rank
from mkl_sop.ranking.tabulation import without_candidates
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.search.retrieval import Search
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import DatabaseSource
from mkl_sop.support.monitor import SilentMonitor
from mkl_sop.training.unlisted_weights import true_rows
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, block, spectrum_block
from tests.study.composed_study import with_confidence

GLUCOSIDE = "COC1OC(CO)C(O)C(O)C1O"
PARA, META = "CCCCCCCCNC(=O)c1ccc(Cl)cc1", "CCCCCCCCNC(=O)c1cccc(Cl)c1"
SETTINGS = SearchSettings(ppm=300)


@pytest.fixture(scope="module")
def ranked(model, world):
    """The search, and for a few spectra of unknown adduct their results with rankings of several formulas."""
    rankers, monitor = with_confidence(model)._rankers, SilentMonitor()
    (table := world / "with_close_isomers.tsv").write_text(
        composed.table_text([*composed.MOLECULES, PARA, META])
    )
    databases = open_databases([table], model._definition, monitor, 1)
    search, results = Search(ion_odds_of(rankers), [DatabaseSource(databases)], SETTINGS), []
    blocks = (
        spectrum_block(smiles, adduct=None, ionmode="positive") for smiles in (*composed.UNSEEN[::6], PARA)
    )
    (path := world / "without_adducts.mgf").write_text("".join(blocks))
    for feature in read_features(path, MetadataDefaults(), 20, monitor)[1]:
        query, found = search.find(feature)
        results.append(FeatureResult(feature, query, found, rank(query, found.candidates, rankers, SETTINGS)))
    return search, results


def slow_probabilities(table, weights, shares):
    """Each row's probability, term by term."""
    odds, listed = [], {(own.candidate.structure.formula, own.ion) for own in table.candidates}
    of_compounds, of_isomers, of_nothing = np.divide(shares, PRIOR_SHARES)
    for row, kind in enumerate(table.kinds):
        values = {name: table.terms[name][row] for name in weights[kind] if name in table.terms}
        score = sum(weights[kind][name] * value for name, value in values.items() if not math.isnan(value))
        has_isomers = kind != Kind.UNTRIED_FORMULA and table.formula_ions[table.formula_of[row]].key in listed
        factor = of_compounds if kind == Kind.CANDIDATE else of_isomers if has_isomers else of_nothing
        odds.append(factor * math.exp(score))
    return [own / sum(odds) for own in odds]


@pytest.mark.parametrize("shares", [(0.02, 0.08, 0.9), PRIOR_SHARES, (0.3, 0.69, 0.01)])
def test_every_probability_is_a_sum_over_the_one_softmax(ranked, shares):
    for result in ranked[1]:
        table, rankers = result.ranking.table, result.ranking.rankers
        ranking, of_rows = (
            Ranking.of(table, rankers, shares),
            slow_probabilities(table, rankers[1].weights, shares),
        )
        of_formulas, listed, unlisted = defaultdict(float), defaultdict(float), defaultdict(float)
        for kind, formula, candidate, probability in zip(
            table.kinds, table.formula_of, table.candidate_of, of_rows, strict=True
        ):
            if kind != Kind.UNTRIED_FORMULA:
                of_formulas[table.formula_ions[formula]] += probability
            if kind in (Kind.CANDIDATE, Kind.CLOSE_ISOMER):
                structure = table.candidates[candidate].candidate.structure
                (listed if kind == Kind.CANDIDATE else unlisted)[structure] += probability
        assert {own.formula_ion: own.probability for own in ranking.formulas} == pytest.approx(
            of_formulas, abs=1e-5
        )
        for place, hit in enumerate(ranking.hits):
            close = sum(
                listed[other] + unlisted[other] * (1 if other == hit.structure else 0.55)
                for other in listed
                if are_close(hit.structure, [other])[0]
            )
            assert ranking.confidence(place) == pytest.approx(listed[hit.structure], abs=1e-4)
            assert ranking.confidence_close(place) == pytest.approx(close, abs=1e-4)


def test_the_terms_of_unknown_structures_follow_from_the_hits(ranked):
    for result in ranked[1]:
        ranking, weights = result.ranking, result.ranking.rankers[1].score_weights
        table, rows = ranking.table, ranking.table.rows_of(Kind.UNKNOWN_STRUCTURE)
        supports = {
            hit: sum(weights[name] * hit.terms[name] for name in ("fragments", "kernel"))
            for hit in ranking.hits
        }
        for row, formula_ion in zip(rows, table.formula_ions, strict=True):
            terms = {name: column[row] for name, column in table.terms.items()}
            slow = {"has_candidates": 0, "has_rivals": 1, "rival_support": max(0, *supports.values())}
            slow |= dict.fromkeys(("best_kernel", "best_fragments", "mean_support", "listed_relatives"), 0)
            if own := {hit: value for hit, value in supports.items() if hit.formula_ion is formula_ion}:
                best = max(own, key=own.get)
                slow = {
                    "has_candidates": 1,
                    "has_rivals": 0,
                    "rival_support": 0,
                    "best_kernel": best.terms["kernel"],
                    "best_fragments": best.terms["fragments"],
                    "mean_support": np.mean(list(own.values())),
                    "listed_relatives": terms["relatives"],
                    "crowd": math.log(sum(math.exp((value - own[best]) / 2.5) for value in own.values())),
                }
            assert {name: terms[name] for name in slow} == pytest.approx(slow, abs=1e-3)


def test_removing_candidates_from_a_table_is_like_ranking_without_them(ranked, monkeypatch):
    # Otherwise the removed candidates would have had a say in which others are fragmented.
    monkeypatch.setattr(contenders, "_MARGIN", np.inf)
    for result in ranked[1]:
        whole = rank(result.query, result.found.candidates, result.ranking.rankers, SETTINGS)
        formula = whole.hits[0].structure.formula
        for is_removed in (
            whole.hits[0].structure.is_same_compound,
            lambda own, same=formula: own.formula == same,
        ):
            others = [ion for ion in result.found.candidates if not is_removed(ion.candidate.structure)]
            quick = Ranking.of(without_candidates(whole.table, is_removed, whole.rankers), whole.rankers)
            slow = rank(result.query, others, whole.rankers, SETTINGS)
            assert [hit.structure for hit in quick.hits] == [hit.structure for hit in slow.hits]
            assert {own.formula_ion.key: own.probability for own in quick.formulas} == pytest.approx(
                {own.formula_ion.key: own.probability for own in slow.formulas}, abs=1e-4
            )


def test_the_true_rows_are_of_the_most_specific_kind_that_is_left(ranked):
    kinds = set()
    for result in ranked[1]:
        table, rankers, answer = (
            result.ranking.table,
            result.ranking.rankers,
            result.ranking.hits[0].structure,
        )
        lacking = without_candidates(table, answer.is_same_compound, rankers)
        has_close = are_close(answer, [own.candidate.structure for own in lacking.candidates]).any()
        bare = without_candidates(table, lambda own, answer=answer: own.formula == answer.formula, rankers)
        for own, kind in (
            (table, Kind.CANDIDATE),
            (lacking, Kind.CLOSE_ISOMER if has_close else Kind.UNKNOWN_STRUCTURE),
            (bare, Kind.UNKNOWN_STRUCTURE),
        ):
            assert set(own.kinds[true_rows(own, answer)]) == {kind}
        kinds.add(has_close)
        assert table.kinds[true_rows(table, None)].tolist() == [Kind.UNTRIED_FORMULA]
    assert kinds == {True, False}


def test_a_stored_table_comes_back_whole(ranked):
    search, results = ranked
    for result in results:
        table, (_, restored) = result.ranking.table, restore(store(result), result.feature, search)
        np.testing.assert_equal(dict(restored.terms), dict(table.terms))
        again = Ranking.of(restored, result.ranking.rankers)
        assert [(hit.structure.smiles, hit.score) for hit in again.hits] == [
            (hit.structure.smiles, hit.score) for hit in result.ranking.hits
        ]
        assert again.confidence_close(0) == result.ranking.confidence_close(0)


@pytest.fixture
def bundled(write):
    def bundled(spectra, molecules, **options):
        table = write("a.tsv", composed.table_text(molecules))
        return mkl_sop.identify(write("a.mgf", spectra), db=table, **options)

    return bundled


def test_a_candidate_of_another_formula_is_withheld_and_the_true_formula_is_given(bundled, cli, tmp_path):
    results = bundled(block(pepmass=CAFFEINE_MZ, adduct="M+H"), [GLUCOSIDE])
    (answer,) = results.annotated.itertuples()
    assert (answer.name, answer.formula, answer.flags) == ("", "C8H10N4O2", "not in database")
    assert answer.level == ("3" if answer.class_probability >= 0.8 else "4")
    assert results.features.level.item() == "4"
    assert results.identifications.confidence_close.item() < 0.01
    shown = cli("identify", tmp_path / "a.mgf", "--db", tmp_path / "a.tsv", "--out", tmp_path / "out").out
    assert ("C8H10N4O2" in shown, "(unknown)" in shown, "name 0" in shown, "C7H14O6" in shown) == (
        True,
        True,
        False,
        False,
    )


def test_noise_gets_neither_a_name_nor_a_formula(bundled):
    rng = np.random.default_rng(0)
    noise = (zip(rng.uniform(50, 190, n).round(4), rng.random(n), strict=True) for n in (10, 30, 200))
    answers = bundled(
        "".join(block(peaks, pepmass=CAFFEINE_MZ, adduct="M+H") for peaks in noise), [CAFFEINE]
    ).annotated
    assert answers[["name", "formula", "level"]].to_numpy().tolist() == [["", "", "5"]] * 3


def test_a_stated_formula_is_trusted_where_the_peaks_say_little(bundled):
    peaks = [(91.0211, 1), (120.9302, 2), (138.0662, 1)]
    spectra = (block(peaks, pepmass=CAFFEINE_MZ, adduct="M+H", formula=own) for own in (None, "C8H10N4O2"))
    unstated, stated = (bundled(own, [GLUCOSIDE]).formulas.set_index("formula") for own in spectra)
    assert unstated.probability.sum() < 0.95 < stated.probability["C8H10N4O2"]


def test_an_isotope_pattern_can_speak_against_every_tried_formula(write):
    table, probabilities = write("a.tsv", composed.table_text([CAFFEINE])), []
    for heights in ([100, 9.5, 0.7], [100, 90, 95, 80, 60]):
        pattern = tuple((CAFFEINE_MZ + 1.003 * step, height) for step, height in enumerate(heights))
        spectrum = mkl_sop.Spectrum(
            *zip(*composed.CAFFEINE_PEAKS, strict=True),
            precursor_mz=CAFFEINE_MZ,
            adduct="M+H",
            isotope_pattern=pattern,
        )
        probabilities.append(mkl_sop.identify(spectrum, db=table).formulas.probability.iloc[0])
    assert 1 - probabilities[1] > 0.005 > 10 * (1 - probabilities[0])


def test_counts_move_the_prior_among_the_candidates_alone(write):
    spectrum = write("a.mgf", block(pepmass=CAFFEINE_MZ, adduct="M+H"))
    table = write("a.tsv", f"smiles\tcited\n{CAFFEINE}\t0\n{GLUCOSIDE}\t9999\n")
    plain, weighed = (
        mkl_sop.identify(spectrum, db=table, prior=prior).identifications.confidence.iloc[0]
        for prior in (None, "cited")
    )
    # The priors stand as 1 to 100, so caffeine's is 2/101 of what it was.
    assert weighed / (1 - weighed) == pytest.approx(plain / (1 - plain) * 2 / 101, rel=0.05)


def test_a_real_study_never_contradicts_itself(shared):
    spectra = mkl_sop.read_spectra(shared / "data/studies/ecoli_iron/spectra.mgf.gz")
    spectra = [
        spectrum for spectrum in spectra if 400 < spectrum.retention_time < 420 or spectrum.feature_id == "33"
    ]
    results = mkl_sop.identify(spectra, tables_only=True)
    hits = results.identifications.merge(results.formulas, on=["feature_id", "formula", "adduct"])
    assert (hits.confidence <= hits.confidence_close).all()
    assert (hits.confidence_close <= hits.probability).all()
    best, answers = results.best_hits, results.annotated.set_index("feature_id")
    assert best.level[best.likeliest_probability >= 0.9].max() in ("3", "4")
    is_tentative = best.smiles.ne("") & best.level.eq("3")
    assert (best.confidence_close[is_tentative] >= 0.5).all()
    assert not (answers.level[answers.formula_probability >= 0.9] == "5").any()
    missing = results.warnings.query("kind == 'missing_compound'").feature_id
    assert "33" in set(missing)
    assert (answers.name[missing] == "").all()
    pd.testing.assert_series_equal(answers.q_value.notna(), answers.name != "", check_names=False)
    # It has a candidate, C28H21NO8, which explains hardly any peak.
    assert answers.name["33"] == ""
    assert results.formulas.query("feature_id == '33' and formula == 'C28H21NO8'").probability.item() < 0.2
