"""Benchmarks from which answers are removed."""

import pandas as pd
import pytest

from mkl_sop.cli.main import app
from mkl_sop.training import tuning
from tests import composed

ANSWERS = composed.UNSEEN[:20]


@pytest.fixture(scope="module")
def folder(world, tmp_path_factory):
    """The benchmark `set`, and its results with a calibrated model in `out`."""
    root = tmp_path_factory.mktemp("removed")
    (root / "set").mkdir()
    spectra = (composed.spectrum_block(smiles, feature_id=n) for n, smiles in enumerate(ANSWERS))
    (root / "set/spectra.mgf").write_text("".join(spectra))
    (root / "set/solutions.tsv").write_text(
        "feature_id\tsmiles\n" + "".join(f"{n}\t{smiles}\n" for n, smiles in enumerate(ANSWERS))
    )
    (root / "library.mgf").write_text(composed.library_text(composed.SEEN, ["[M+H]+"]))
    options = (
        "--library",
        root / "library.mgf",
        "--db",
        world / "structures.tsv",
        "--out",
        root / "out",
        "--jobs",
        1,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "LEAST_TO_CALIBRATE", 10)
        app(
            ["benchmark", *map(str, (root / "set", *options, "--remove-answers", "0.25,1"))],
            standalone_mode=False,
        )
    return root


def rates_in(folder):
    return pd.read_csv(folder / "error_rates.tsv", sep="\t").set_index(["removed", "share_removed"])


def test_the_stated_shares_are_removed_with_and_without_their_formulas(folder):
    rates = rates_in(folder / "out")
    assert rates.share_listed.tolist() == [1, 0.75, 0, 0.75, 0]
    whole, lacking, bare = (
        rates.loc[key] for key in (("nothing", 0), ("answer", 1), ("answer and its formula", 1))
    )
    assert whole.first_hit_right > 10
    assert lacking.first_hit_right == bare.first_hit_right == 0
    assert whole.share_estimated > lacking.share_estimated > bare.share_estimated
    assert (bare.names, bare.first_formula_right > 15) == (0, True)


@pytest.mark.parametrize(
    ("key", "listed"), [(("nothing", 0), composed.MOLECULES), (("answer and its formula", 1), None)]
)
def test_the_benchmark_counts_what_identify_writes(key, listed, folder, write, cli, tmp_path):
    formulas = set(map(composed.formula_of, ANSWERS))
    listed = listed or [
        smiles for smiles in composed.MOLECULES if composed.formula_of(smiles) not in formulas
    ]
    options = "--model", folder / "out/benchmark.model", "--db", write("db.tsv", composed.table_text(listed))
    cli("identify", folder / "set/spectra.mgf", *options, "--out", tmp_path / "named", "--tables-only")
    named, counted = (
        pd.read_csv(tmp_path / "named/compounds.tsv", sep="\t").dropna(subset="name"),
        rates_in(folder / "out").loc[key],
    )
    assert (len(named), (named.q_value <= 0.1).sum()) == (counted.names, counted.names_at_q)


def test_the_report_is_drawn_again_with_the_error_rates(folder, cli):
    before = (folder / "out/error_rates.tsv").read_bytes()
    (folder / "out/error_rates.tsv").unlink()
    assert cli("report", folder / "out", "--force").code == 0
    assert (folder / "out/error_rates.tsv").read_bytes() == before
    assert "With answers removed" in (folder / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("text", ["80", "half", "", "0.5,nan", "-0.1"])
def test_a_share_that_is_none_is_refused_before_any_work(text, folder, cli, tmp_path):
    run = cli(
        "benchmark", folder / "set", "--library", "absent.mgf", f"--remove-answers={text}", "--out", tmp_path
    )
    assert (run.code, "takes shares from 0 to 1" in run.err) == (2, True)
