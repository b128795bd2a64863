"""The prior that a study learns from its own spectra."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import scipy

import mkl_sop
from mkl_sop.ranking.coverage import PRIOR_SHARES
from mkl_sop.study.database_share import PRIOR_FEATURES, estimate_shares
from mkl_sop.study.prior import StudyPrior, _TallyMatrices, describe_prior, learn_prior
from mkl_sop.study.traits import Profile
from tests import composed
from tests.study.composed_study import SPECTRA, with_confidence


def simulated(features, odds_of_rare, seed=0):
    """Lists of ten candidates, of which a fifth are rare. A noisy measurement points to the answer."""
    rng, tallies = np.random.default_rng(seed), []
    for _ in range(features):
        is_rare = rng.random(10) < 0.2
        odds = np.where(is_rare, odds_of_rare, 1.0)
        measured = rng.normal(3.0 * (np.arange(10) == rng.choice(10, p=odds / odds.sum())))
        probabilities = scipy.special.softmax(3 * measured)
        tallies.append(
            [
                ("candidate", ["rare"] * rare, [probabilities[is_rare == rare].sum(), 0, 0, count])
                for rare in (False, True)
                if (count := (is_rare == rare).sum())
            ]
        )
    return tallies


@pytest.mark.parametrize("odds", [0.25, 1, 4])
def test_a_large_run_shows_how_much_likelier_a_trait_makes_a_candidate(odds):
    prior, _ = learn_prior(simulated(3000, odds))
    assert prior.weights["rare"] == pytest.approx(math.log(odds), abs=0.3)


def test_a_small_run_learns_little():
    assert 0 <= learn_prior(simulated(8, 20))[0].weights["rare"] < 0.2
    assert learn_prior([]) == (StudyPrior({}, {}, 0), PRIOR_SHARES)


def random_tallies(rng):
    profiles = [("listed", ["a"]), ("listed", ["a", "b"]), ("listed", []), ("other", ["b"]), ("other", [])]
    return [[(*own, rng.random(4).tolist()) for own in profiles if rng.random() < 0.8] for _ in range(12)]


def test_the_loss_and_its_gradient_are_those_of_the_plain_formula():
    rng = np.random.default_rng(1)
    tallies, parameters = random_tallies(rng), rng.normal(size=5)
    shares, weights = scipy.special.softmax(parameters[:3]), dict(zip("ab", parameters[3:], strict=True))

    def odds(peers, traits):
        same = [(own, sums[3]) for tally in tallies for others, own, sums in tally if others == peers]
        raw = [math.exp(sum(map(weights.get, own))) for own in (traits, *(own for own, _ in same))]
        return 0.05 + 0.95 * raw[0] / np.average(raw[1:], weights=[count for _, count in same])

    likelihoods = [
        sum(odds(peers, traits) * np.dot(sums[:3], shares / PRIOR_SHARES) for peers, traits, sums in tally)
        for tally in tallies
    ]
    penalty = (1 + 200 / 12) / 2 * sum(parameters[3:] ** 2) - PRIOR_FEATURES * np.dot(
        PRIOR_SHARES, np.log(shares)
    )
    run = _TallyMatrices(tallies)
    loss, gradient = run.loss(parameters)
    assert loss == pytest.approx(penalty - np.log(likelihoods).sum())
    numerical = scipy.optimize.approx_fprime(parameters, lambda own: run.loss(own)[0], 1e-7)
    assert gradient == pytest.approx(numerical, abs=1e-4)


def test_without_traits_the_shares_are_those_that_no_prior_gives():
    probabilities = np.random.default_rng(2).dirichlet([0.3, 0.5, 1], 300)
    _, shares = learn_prior([("candidate", [], [*own, 1])] for own in probabilities.tolist())
    assert shares == pytest.approx(estimate_shares(probabilities), abs=2e-4)


@pytest.fixture
def identify(model, write):
    """Identifies the unseen molecules, each four times, in a run without retention times."""
    blocks = (composed.spectrum_block(smiles, feature_id=n) for n, smiles in enumerate(composed.UNSEEN * 4))
    spectra = write("a.mgf", "".join(blocks))
    return lambda db, **options: mkl_sop.identify(spectra, model=with_confidence(model), db=db, **options)


def scores(results):
    return results.identifications.set_index(["feature_id", "smiles"]).score.sort_index()


def gains(with_prior, without):
    return (scores(with_prior) - scores(without)).dropna().groupby("smiles").mean()


def test_a_study_learns_which_database_holds_its_compounds_and_says_so(identify, write, tmp_path):
    ours = write("<b>ours.tsv", composed.table_text(composed.UNSEEN))
    others = write("others.tsv", composed.table_text(composed.SEEN))
    learned = identify([others, ours], out=tmp_path / "out")
    plain, alone = identify([others, ours], learn_prior=False), identify([others, ours], study=False)
    pd.testing.assert_series_equal(scores(plain), scores(alone))
    gain = gains(learned, plain)
    assert gain[gain.index.isin(composed.UNSEEN)].min() > 0.5
    assert math.log(0.05) < gain[gain.index.isin(composed.SEEN)].min() < 0
    pd.testing.assert_series_equal(scores(identify([ours, others])), scores(learned))
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "favours candidates that are in &lt;b&gt;ours.tsv (" in page
    assert "was learned from the run itself" in page
    assert json.loads((tmp_path / "out/run.json").read_bytes())["study_prior"]["weights"]["in others.tsv"] < 0
    assert plain._run["study_prior"] == alone._run["study_prior"] == {}


def test_a_study_learns_from_pubmed_counts_unasked(identify, write, tmp_path):
    rows = [f"{smiles},{'1200' if smiles in composed.UNSEEN else ''}\n" for smiles in composed.MOLECULES]
    table = write("a.csv", "SMILES,PubMed_Count\nCCO,many\n" + "".join(rows))
    learned = identify(table)
    gain = gains(learned, identify(table, learn_prior=False))
    assert gain[gain.index.isin(composed.UNSEEN)].min() > 0.5 > gain[gain.index.isin(composed.SEEN)].max()
    assert any("line 2: the PubMed_Count 'many' is not a number" in text for text in learned.notices)


def test_a_count_that_explains_the_run_leaves_less_to_learn(identify, write):
    rows = [
        f"{smiles},{1200 * (smiles in composed.UNSEEN)},{int(smiles in composed.UNSEEN)}\n"
        for smiles in composed.MOLECULES
    ]
    table = write("a.csv", "SMILES,high,low\n" + "".join(rows))
    high, low = (
        sum(
            weight
            for trait, weight in identify(table, prior=column)._run["study_prior"]["weights"].items()
            if "counted" in trait
        )
        for column in ("high", "low")
    )
    assert low > high + 0.5 > 0.5


def test_being_a_suspect_is_no_trait(identify, write):
    databases = [write(f"{n}/db.tsv", composed.table_text(composed.MOLECULES[n::2])) for n in range(2)]
    suspects = write(
        "suspects.csv", "smiles,PubMed_Count\n" + "".join(f"{own},99\n" for own in composed.UNSEEN)
    )
    assert "in db.tsv (--db number 2)" in identify(databases)._run["study_prior"]["weights"]
    pd.testing.assert_series_equal(
        scores(identify(databases, suspects=suspects)), scores(identify(databases))
    )


def test_the_prior_counts_once_for_a_compound_of_several_ions(annotate, monkeypatch):
    def run(weights):
        monkeypatch.setattr(
            "mkl_sop.identification.run.learn_prior", lambda _: (StudyPrior(weights, {}, 7), PRIOR_SHARES)
        )
        monkeypatch.setattr("mkl_sop.study.traits._profile", by_ring)
        results = annotate(SPECTRA[:3], top_k=0)
        assert results.compounds.n_features.tolist() == [3]
        return results.identifications.query("feature_id == '1'").set_index("smiles").score

    def by_ring(candidate, _):
        return Profile("candidate", ("an anilide",) * ("Nc1" in candidate.structure.smiles))

    gain = run({"an anilide": 1.0}) - run({})
    is_anilide = gain.index.str.contains("Nc1")
    assert 0 < is_anilide.sum() < len(gain)
    once = math.log(0.05 + 0.95 * math.e)
    assert np.subtract.outer(gain[is_anilide].to_numpy(), gain[~is_anilide].to_numpy()) == pytest.approx(
        once, abs=2e-3
    )


def test_what_was_learned_is_said_in_words():
    weights = {"halogenated": -2.5, "in ChEBI": 0.7, "in LIPID MAPS": 0.1, "in ours.csv": 1.1}
    assert describe_prior({"study_prior": {"weights": weights}}) == [
        "The prior that this run learned favours candidates that are in ours.csv (3.0 times as likely); "
        "in ChEBI (2.0 times).",
        "It disfavours candidates that are halogenated (12 times less likely).",
    ]
    assert describe_prior({}) == []
