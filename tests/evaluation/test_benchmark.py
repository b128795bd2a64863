import json

import numpy as np
import pandas as pd
import pytest

from mkl_sop.evaluation.accuracy import summarise
from mkl_sop.ranking.scoring import mean_rank
from tests import composed

ANSWERS = composed.UNSEEN[:8]


@pytest.mark.parametrize(
    ("scores", "rank"), [([5, 1, 2], 1), ([5, 5, 2], 2), ([5, 5, 5], 2), ([5, 5, 5, 5], 3), ([5, 9, 5, 5], 3)]
)
def test_ties_take_their_mean_rank_rounded_up(scores, rank):
    assert mean_rank(np.array(scores), 0) == rank


def summary_of(ranks, keys):
    table = {"polarity": "positive", "inchikey": keys, "n_candidates": 10, "rank": ranks, "rank_no_peaks": 7}
    return summarise(pd.DataFrame(table).astype({"rank": "Int64"}), "ours").set_index(
        ["subset", "method", "k"]
    )


def test_a_missing_answer_is_a_miss_for_chance_too():
    hits = summary_of([1, 5, 6, None], list("ABCD"))["hits"]
    assert [hits["all", "ours", k] for k in (1, 5, 10, 20)] == [1, 2, 3, 3]
    assert [hits["all", "random", k] for k in (1, 20)] == [0.3, 3]
    assert [hits["all", "no peaks", k] for k in (5, 10)] == [0, 4]


def test_repeated_spectra_of_one_structure_do_not_narrow_the_interval():
    ranks, keys = [1, 2] * 10, [f"K{n}" for n in range(20)]
    once, five_times = (summary_of(ranks * n, keys * n).loc["all", "ours", 1] for n in (1, 5))
    assert (five_times.ci_low, five_times.ci_high) == (once.ci_low, once.ci_high)
    assert 0.2 <= once.ci_low < 0.5 < once.ci_high <= 0.8


@pytest.fixture
def benchmark(cli, write, world, tmp_path):
    """The last list lacks its answer. Every spectrum states its own structure and formula."""
    for n, smiles in enumerate(ANSWERS):
        listed = [
            one for one in composed.MOLECULES if abs(composed.mass_of(one) - composed.mass_of(smiles)) < 3
        ]
        write(
            f"set/candidates/q{n}.csv",
            composed.table_text(one for one in listed if one != ANSWERS[-1] or n < 7),
        )
    formulas = [composed.formula_of(smiles) for smiles in ANSWERS]
    spectra = (
        composed.spectrum_block(s, feature_id=f"q{n}", smiles=s, formula=formulas[n])
        for n, s in enumerate(ANSWERS)
    )
    write("set/spectra.mgf", "".join(spectra))
    library = write("library.mgf", composed.library_text(composed.MOLECULES, ["[M+H]+"]))

    def run(answers):
        write(
            "set/solutions.tsv",
            "feature_id\tsmiles\n" + "".join(f"q{n}\t{s}\n" for n, s in enumerate(answers)),
        )
        options = "--library", library, "--db", world / "structures.tsv", "--jobs", 1
        return cli("benchmark", tmp_path / "set", *options, "--out", tmp_path / "out")

    return run


def test_the_benchmark_trains_without_its_answers_and_ranks_whole_lists(benchmark, tmp_path):
    run = benchmark(ANSWERS)
    assert run.code == 0
    assert all(word in run.out for word in ("Top-20", "no peaks", "random", "μ_k"))
    trained = json.loads((tmp_path / "out/run.json").read_text(encoding="utf-8"))["model"]
    assert trained["spectra_dropped"] == {"excluded structure": len(ANSWERS)}
    ranks = pd.read_csv(tmp_path / "out/ranks.tsv", sep="\t")
    assert ranks["rank"].isna().tolist() == [False] * 7 + [True]
    lists = [pd.read_csv(tmp_path / f"set/candidates/q{n}.csv", sep="\t") for n in range(8)]
    assert ranks.n_candidates.tolist() == list(map(len, lists))


def test_a_spectrum_without_a_solution_stops_the_benchmark(benchmark):
    run = benchmark(ANSWERS[:-1])
    assert (run.code, "no solution for the feature 'q7'" in run.err) == (2, True)
