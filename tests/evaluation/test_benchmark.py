import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mkl_sop.cli.main import app
from mkl_sop.evaluation.accuracy import summarise
from mkl_sop.predictors import fragmentation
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


@pytest.fixture(scope="module")
def searched(world, tmp_path_factory):
    """Two folders without lists or adducts, benchmarked at once. The second has its answers as structures."""
    root = tmp_path_factory.mktemp("searched")
    for name, answers, ion in (("first", ANSWERS[:4], "[M+H]+"), ("second", ANSWERS[4:], "[M+Na]+")):
        (root / name).mkdir()
        spectra = (
            composed.spectrum_block(smiles, ion, feature_id=n, adduct=None, ionmode="positive")
            for n, smiles in enumerate(answers)
        )
        (root / name / "spectra.mgf").write_text("".join(spectra))
        solutions = "".join(f"{n}\t{smiles}\t{ion}\n" for n, smiles in enumerate(answers))
        (root / name / "solutions.tsv").write_text(f"feature_id\tsmiles\tadduct\n{solutions}")
    (root / "second/structures.tsv").write_text(composed.table_text(ANSWERS[4:]))
    (root / "db.tsv").write_text(composed.table_text(set(composed.MOLECULES) - set(ANSWERS[4:])))
    (root / "library.mgf").write_text(composed.library_text(composed.MOLECULES[::3], ["[M+H]+"]))
    options = "--library", root / "library.mgf", "--db", root / "db.tsv", "--out", root / "out", "--jobs", 1
    app(["benchmark", *map(str, (root / "first", root / "second", *options))], standalone_mode=False)
    return root


def ranks_in(folder):
    return pd.read_csv(folder / "ranks.tsv", sep="\t")


def test_folders_without_lists_are_searched_after_one_training_without_all_their_answers(searched):
    trained = json.loads((searched / "out/run.json").read_text(encoding="utf-8"))["model"]
    assert trained["spectra_dropped"] == {"excluded structure": len(ANSWERS)}
    ranks = ranks_in(searched / "out")
    assert ranks.benchmark.tolist() == ["first"] * 4 + ["second"] * 4
    assert ranks["rank"].notna().all()
    assert ranks.right_ion.sum() >= 6
    assert set(pd.read_csv(searched / "out/adducts.tsv", sep="\t").adduct) >= {"[M+H]+", "[M+Na]+"}


def test_a_saved_model_gives_the_same_ranks_again(searched, cli, tmp_path):
    options = "--model", searched / "out/benchmark.model", "--db", searched / "db.tsv", "--jobs", 1
    assert cli("benchmark", searched / "first", searched / "second", *options, "--out", tmp_path).code == 0
    assert ranks_in(tmp_path).equals(ranks_in(searched / "out"))


def test_a_known_adduct_leaves_only_that_ions_candidates(searched, cli, tmp_path):
    options = "--model", searched / "out/benchmark.model", "--db", searched / "db.tsv", "--jobs", 1
    assert cli("benchmark", searched / "second", "--known-adduct", *options, "--out", tmp_path).code == 0
    assert ranks_in(tmp_path).right_ion.all()


def test_a_model_that_may_have_seen_an_answer_is_refused(searched, world, model, cli, write, tmp_path):
    write("other/spectra.mgf", composed.spectrum_block(composed.MOLECULES[0], feature_id=1))
    write("other/solutions.tsv", f"feature_id\tsmiles\n1\t{composed.MOLECULES[0]}\n")
    for saved, cause in (
        (searched / "out/benchmark.model", "without the answer"),
        (world / "world.model", "seen"),
    ):
        run = cli("benchmark", tmp_path / "other", "--model", saved, "--out", tmp_path / "out")
        assert (run.code, cause in run.err) == (2, True)


def test_an_ablated_term_does_not_choose_the_shortlist(searched, cli, tmp_path, monkeypatch):
    """The kernel score picks a shortlist of one. Without that score, isomers tie and all are fragmented."""
    options = "--model", searched / "out/benchmark.model", "--db", searched / "db.tsv", "--jobs", 1
    monkeypatch.setattr(fragmentation, "NETWORK_SCORING", replace(fragmentation.NETWORK_SCORING, shortlist=1))
    assert cli("benchmark", searched / "first", searched / "second", *options, "--out", tmp_path).code == 0
    short, whole = ranks_in(tmp_path), ranks_in(searched / "out")
    assert not short.shortlisted.all()
    assert short["rank without the kernel score"].equals(whole["rank without the kernel score"])
