import json

import pandas as pd
import pytest

from mkl_sop import MklSopError
from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.evaluation.accuracy import compare
from mkl_sop.evaluation.folds import SplitSettings, make_folds
from mkl_sop.evaluation.plans import read_plan
from mkl_sop.training.settings import TrainingSettings
from tests import composed
from tests.chem.test_structures import WARFARIN
from tests.composed import MOLECULES, spectrum_block
from tests.training.test_train import cleaned

PLAN = """
[[comparison]]
title = "Methods"
method = ["mp-iokr", "iokr"]
mkl = "alignf"

[[comparison]]
title = "Fingerprints"
fingerprint = ["morgan", "maccs"]
kernels = ["default", "CEC"]
"""


@pytest.fixture
def library(write):
    """Three laboratories whose compounds overlap. Two of them hold different tautomers of warfarin."""
    shares = {
        "A": [*MOLECULES[::2], WARFARIN[0]],
        "B": [*MOLECULES[1::4], *MOLECULES[:9]],
        "C": [*MOLECULES[3::4], WARFARIN[1]],
    }
    blocks = [
        spectrum_block(one, smiles=one, contributor=lab) for lab, some in shares.items() for one in some
    ]
    sodiated = [spectrum_block(one, "[M+Na]+", smiles=one, title="MSBNK-C-1") for one in MOLECULES[3:20:4]]
    return write("library.mgf", "".join(blocks + sodiated))


@pytest.mark.parametrize("split", ["structure", "contributor"])
def test_folds_share_no_structure_and_ask_one_spectrum_of_each_ion(library, split):
    records = cleaned(library).records
    folds = make_folds(records, SplitSettings(split, 3))
    for fold in folds:
        asked = [(one.structure.tautomer_key, one.measurement.adduct) for one in fold.queries]
        assert len(set(asked)) == len(asked) > 40
        assert not {key for key, _ in asked} & {one.structure.tautomer_key for one in fold.training}
        labs = [{one.contributor or "C" for one in part} for part in (fold.queries, fold.training)]
        assert labs[0].isdisjoint(labs[1]) == (split == "contributor")
    assert {one.skeleton for fold in folds for one in fold.queries} == {one.skeleton for one in records}
    reordered = make_folds(records[::-1], SplitSettings(split, 3))
    assert [{one.skeleton for one in fold.queries} for fold in reordered] == [
        {one.skeleton for one in fold.queries} for fold in folds
    ]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (("contributor", 2), "line 1: a split by contributor needs"),
        (("given",), "line 1: the field fold must be"),
        (("structure", 4), "4 folds need as many structures"),
    ],
)
def test_a_library_that_cannot_be_split_says_why(write, settings, cause):
    with pytest.raises(MklSopError, match=cause):
        make_folds(
            cleaned(write("a.mgf", composed.library_text(MOLECULES[:3]))).records, SplitSettings(*settings)
        )


def test_cross_validation_reports_coverage_adducts_and_comparisons(cli, write, library, tmp_path):
    database = write("db.tsv", composed.table_text(MOLECULES[20:]))
    run = cli(
        "benchmark",
        "--library",
        library,
        "--db",
        database,
        "--folds",
        2,
        "--compare",
        write("plan.toml", PLAN),
        "--out",
        tmp_path / "out",
        "--jobs",
        1,
    )
    assert run.code == 0
    ranks, lists, summary, compared = (
        pd.read_csv(tmp_path / f"out/{name}.tsv", sep="\t")
        for name in ("ranks", "lists", "summary", "comparison")
    )
    listed = lists.set_index("subset")
    assert listed.loc["all", ["queries", "answer_listed"]].tolist() == [
        len(MOLECULES) + 6,
        len(MOLECULES) - 20,
    ]
    assert listed.loc["[M+Na]+", ["queries", "coverage"]].tolist() == [5, 0]
    assert listed.loc["5+ candidates", "queries"] == (ranks.n_candidates >= 5).sum() > 0
    hits = summary.query("subset == 'all' and k == 1").set_index("method").hits
    assert hits["mp-iokr"] > hits["no peaks"]
    first = compared.query("subset == 'all' and k == 1 and comparison != 'Ablation'").set_index("variant")
    assert list(first.index) == [
        "mp-iokr",
        "iokr",
        "morgan, default",
        "morgan, CEC",
        "maccs, default",
        "maccs, CEC",
    ]
    # Element counts cannot tell isomers apart, so this gain comes from the score's other terms.
    assert first.loc["morgan, CEC", "hits"] > hits["no peaks"] + 20
    fits = json.loads((tmp_path / "out/run.json").read_bytes())["fits"]
    assert len({fit["score_weights"]["kernel"] for fit in fits if fit["fold"] == "1"}) == 5
    assert "Fingerprints" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_matching_by_formula_lists_isomers_and_claims_no_formula_accuracy(cli, write, world, tmp_path):
    asked = MOLECULES[::6]
    library = write(
        "a.mgf", composed.library_text(asked, ["[M+H]+"]) + spectrum_block(asked[0], smiles="CCO")
    )
    options = "--db", world / "structures.tsv", "--match", "formula", "--ppm", 1000, "--folds", 2, "--jobs", 1
    assert (
        "1 spectra are no queries"
        in cli("benchmark", "--library", library, *options, "--out", tmp_path / "out").err
    )
    formulas = list(map(composed.formula_of, MOLECULES))
    sizes = pd.read_csv(tmp_path / "out/ranks.tsv", sep="\t").n_candidates
    assert sorted(sizes) == sorted(formulas.count(composed.formula_of(one)) for one in asked)
    assert "formula" not in pd.read_csv(tmp_path / "out/summary.tsv", sep="\t").method.tolist()
    before = (tmp_path / "out/report.html").read_bytes()
    assert cli("report", tmp_path / "out", "--force").code == 0
    assert (tmp_path / "out/report.html").read_bytes() == before


def test_massspecgyms_folds_and_lists_are_used_as_given(cli, write, world, tmp_path):
    def row(number, smiles, fold):
        mz, heights = (",".join(map(str, column)) for column in zip(*composed.peaks_of(smiles), strict=True))
        precursor = parse_adduct("[M+H]+").mz(composed.mass_of(smiles))
        return f"ID{number}\t{mz}\t{heights}\t{smiles}\t{precursor}\t[M+H]+\t{fold}\n"

    tested = MOLECULES[100:104]
    folds = (
        [(one, "train") for one in MOLECULES[:101]]
        + [(one, "test") for one in tested * 2]
        + [(MOLECULES[110], "val")]
    )
    header = "identifier\tmzs\tintensities\tsmiles\tprecursor_mz\tadduct\tfold\n"
    table = write("gym.tsv", header + "".join(row(n, *pair) for n, pair in enumerate(folds)))
    lists = {one: [*MOLECULES[:n], one] for n, one in enumerate([*tested, MOLECULES[110]], 5)}
    options = (
        "--library",
        table,
        "--split",
        "given",
        "--db",
        world / "structures.tsv",
        "--out",
        tmp_path / "out",
        "--force",
    )
    assert cli("benchmark", *options, "--lists", write("lists.json", json.dumps(lists))).code == 0
    ranks = pd.read_csv(tmp_path / "out/ranks.tsv", sep="\t")
    assert (ranks.feature_id.tolist(), ranks.n_candidates.tolist()) == (
        [f"ID{n}" for n in range(101, 109)],
        [6, 7, 8, 9] * 2,
    )
    (trained,) = json.loads((tmp_path / "out/run.json").read_bytes())["models"]
    assert trained["polarities"]["positive"]["compounds"] == 100
    del lists[tested[1]]
    assert (
        "has no list for" in cli("benchmark", *options, "--lists", write("lists.json", json.dumps(lists))).err
    )


def test_a_paired_interval_is_narrow_where_two_methods_err_on_the_same_queries():
    ranks = pd.DataFrame({"inchikey": list(map(str, range(200))), "polarity": "positive", "a": [1, 2] * 100})
    ranks["b"] = [1] * 20 + [1, 2] * 90
    variants = [{"comparison": "x", "label": name, "column": name} for name in "ab"]
    row = compare(ranks, variants, in_detail=False).query("variant == 'b' and k == 1").iloc[0]
    assert 0 < row.difference_low < row.difference == 0.05 < row.difference_high < 0.1
    assert row.ci_low < 0.5


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ('method = "iokr"', "needs a title"),
        ('title = "a"\nmetod = "iokr"', "no option 'metod'"),
        ('title = "a"\nmethod = ["iokr", "svm"]', "method must be one of"),
        ('title = "a"\nkernels = [["NB"]]', "must be text in quotes"),
        ('title = "a"\nmkl = ["align", "align"]', "same title and label"),
    ],
)
def test_a_faulty_plan_gets_its_line_and_cause(write, lines, cause):
    with pytest.raises(MklSopError, match=f"plan.toml, line 2: .*{cause}"):
        read_plan(write("plan.toml", f"# plan\n[[comparison]]\n{lines}\n"), TrainingSettings())
