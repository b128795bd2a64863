"""The share of a run's compounds that the databases hold, and the expected share of wrong names."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies

import mkl_sop
from mkl_sop.ranking.coverage import PRIOR_SHARES
from mkl_sop.study.database_share import estimate_shares
from mkl_sop.study.error_rates import q_values
from tests import composed
from tests.study.composed_study import ROWS, SPECTRA, mzmine_table, with_confidence


@pytest.mark.parametrize("shares", [(0.05, 0.15, 0.8), (0.2, 0.75, 0.05), (0.9, 0.05, 0.05)])
def test_the_shares_are_recovered_from_the_features_probabilities(shares):
    rng = np.random.default_rng(0)
    # Each feature measures a Gaussian, whose mean depends on what the databases hold of it.
    means = np.array([2.0, 0.0, -3.0])
    measured = rng.normal(rng.choice(means, 5000, p=shares))
    odds = PRIOR_SHARES * np.exp(-((measured[:, None] - means) ** 2) / 2)
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    assert estimate_shares(probabilities) == pytest.approx(shares, abs=0.03)
    assert estimate_shares(probabilities[::-1]) == estimate_shares(probabilities)


def test_the_prior_carries_a_small_run_and_keeps_a_large_one_from_zero():
    assert estimate_shares([]) == estimate_shares([PRIOR_SHARES] * 50) == PRIOR_SHARES
    assert estimate_shares([(0, 0, 1)] * 3)[0] > 0.35
    assert 0 < estimate_shares([(0, 0, 1)] * 200_000)[0] < 0.001


def test_finding_every_formula_does_not_pass_for_finding_every_compound():
    compounds, isomers, nothing = estimate_shares([(2 / 3, 1 / 3, 0)] * 1000)
    assert (compounds / isomers, nothing) == pytest.approx((2, 0), abs=0.01)


@given(strategies.lists(strategies.sampled_from([0.1, 0.5, 0.62, 0.9, 0.999, 1.0]), max_size=30))
def test_a_q_value_is_the_mean_doubt_of_the_names_that_are_at_least_as_confident(confidences):
    slow = {own: np.mean([1 - other for other in confidences if other >= own]) for own in confidences}
    assert q_values(confidences) == pytest.approx(slow, abs=1e-4)


def spectra_of(molecules):
    """They have no retention times."""
    return [composed.spectrum_block(smiles, feature_id=n) for n, smiles in enumerate(molecules)]


def test_a_hit_is_less_sure_in_a_run_whose_other_compounds_are_missing(model, write):
    answers, rated = composed.UNSEEN, with_confidence(model)
    spectra = write("a.mgf", "".join(spectra_of(answers)))
    # These isomers are unlike the answers, and the first answer's own list is the same in both databases.
    first_mass = composed.mass_of(answers[0])
    own = [smiles for smiles in composed.MOLECULES if abs(composed.mass_of(smiles) - first_mass) < 0.1]
    runs = [
        mkl_sop.identify(spectra, model=rated, db=sorted({*own, *listed}), study=study)
        for study in (True, False)
        for listed in (composed.MOLECULES, composed.SEEN)
    ]
    whole, lacking, alone, lacking_alone = (run.best_hits.confidence[0] for run in runs)
    assert whole > alone == lacking_alone > lacking
    rates = [run._run["error_rate"] for run in runs]
    assert rates[0]["database_share"] > rates[1]["database_share"] + 0.2
    assert [rate["share_is_estimated"] for rate in rates] == [True, True, False, False]
    single = mkl_sop.identify(write("one.mgf", spectra_of(answers)[0]), model=rated, db=own)
    assert (single.best_hits.confidence[0], single._run["error_rate"]["database_share"]) == (
        alone,
        0.5,
    )


def test_the_tables_the_terminal_and_the_report_state_one_error_rate(model, world, write, cli, tmp_path):
    with_confidence(model).save(tmp_path / "a.model")
    spectra = write(
        "a.mgf",
        "".join(
            [
                *SPECTRA,
                *(composed.spectrum_block(own, feature_id=f"u{n}") for n, own in enumerate(composed.UNSEEN)),
            ]
        ),
    )
    options = (
        "--model",
        tmp_path / "a.model",
        "--db",
        world / "structures.tsv",
        "--quant",
        write("q.csv", mzmine_table(ROWS)),
    )
    run = cli("identify", spectra, *options, "--out", tmp_path / "out", "--jobs", 1)
    compounds, annotated = (
        pd.read_csv(tmp_path / f"out/{name}.tsv", sep="\t") for name in ("compounds", "annotated")
    )
    named = compounds.dropna(subset="name")
    # A compound counts once, however many ions it has.
    assert 10 < len(named) < annotated.name.notna().sum()
    slow = [
        (1 - named.confidence_close[named.confidence_close >= own]).mean() for own in named.confidence_close
    ]
    np.testing.assert_allclose(named.q_value, slow, atol=1e-4)
    assert compounds.q_value.notna().sum() == len(named)
    np.testing.assert_array_equal(
        annotated.q_value, compounds.set_index("compound_id").q_value[annotated.compound_id]
    )

    share = json.loads((tmp_path / "out/run.json").read_bytes())["error_rate"]["database_share"]
    page, shown = (tmp_path / "out/report.html").read_text(encoding="utf-8"), " ".join(run.out.split())
    for text in (
        f"{len(named)} names with a confidence, about {(1 - named.confidence_close).sum():.1f} ",
        f"hold {share:.0%} of",
    ):
        assert (shown.count(text), page.count(text)) == (1, 2)


def test_without_a_distribution_no_error_rate_is_claimed(model, world):
    for options in ({"model": model}, {"model": with_confidence(model), "fast": True}):
        results = mkl_sop.identify(world / "queries.mgf", db=world / "structures.tsv", **options)
        assert (results.annotated.name != "").all()
        assert results.annotated.q_value.isna().all()
        assert not results._run["error_rate"]
