"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import mkl_sop
from mkl_sop.io.catalogue import DATA_SETS
from tests import composed
from tests.study.composed_study import METADATA, ONE, RISING, ROWS, SPECTRA, mz_of, mzmine_table, scan

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md")])


def blocks_of(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def run_page(page, cli):
    """Run a page's mkl-sop commands, and then its Python, as one session."""
    for line in "".join(blocks_of(page, "sh")).splitlines():
        if line.startswith("mkl-sop "):
            assert cli(*shlex.split(line, comments=True)[1:]).code == 0, line
    names = {}
    for code in blocks_of(page, "python"):
        exec(code, names)


@pytest.fixture
def lab(write, tmp_path, monkeypatch, empty_cache):
    """A folder with the files that the manual's commands name, and a cache in which MassBank is fetched."""
    monkeypatch.chdir(tmp_path)
    for name in ("export", "pos"):
        write(f"{name}.mgf", "".join(SPECTRA))
        write(f"{name}_quant.csv", mzmine_table(ROWS))
    mz = mz_of(ONE, "[M-H]-")
    write("neg.mgf", scan(1, mz, 60, composed.peaks_of(ONE, "[M-H]-"), ionmode="negative"))
    write("neg_quant.csv", mzmine_table([(1, mz, 60, RISING)]))
    write("samples.csv", METADATA)
    peaks = "".join(f"{mz} {height}\n" for mz, height in composed.peaks_of(ONE))
    standard = f"Name: amide\nPrecursorMZ: {mz_of(ONE):.4f}\nPrecursor_type: [M+H]+\nRetentionTime: 1.0\n"
    for name in ("standards", "our_standards"):
        write(f"{name}.msp", f"{standard}Num Peaks: {len(peaks.splitlines())}\n{peaks}")
    for name in ("standards", "our_standards", "expected", "suspects"):
        write(f"{name}.csv", f"name,smiles\namide,{ONE}\n")
    (fetched := DATA_SETS["massbank"].path).parent.mkdir(parents=True)
    fetched.write_text(composed.library_text(composed.SEEN[:3], ["[M+H]+"]))


def test_the_guide_can_be_followed(lab, cli):
    run_page("docs/guide.md", cli)
    names = {
        folder: mkl_sop.load_results(folder).annotated for folder in ("example_results", "with_standards")
    }
    (shown, *_) = blocks_of("docs/guide.md", "text")
    assert all(name in shown for name in names["example_results"].name)
    assert names["with_standards"].loc[0, ["name", "level"]].tolist() == ["amide", "1"]
    assert set(mkl_sop.load_results("both_results").features.polarity) == {"positive", "negative"}
    assert pd.read_csv("with_library/suspects.tsv", sep="\t").found.tolist() == ["yes"]
    assert all(Path(name).is_file() for name in ("accepted.csv", "results/results.mztab"))


def test_the_commands_and_the_python_of_the_reference_run(lab, cli):
    cli("example")
    run_page("docs/commands.md", cli)
    written = "lab.model", "predicted.msp", "first_feature.png", "python_results/results.xlsx"
    assert all(Path(name).is_file() for name in written)


def test_the_researchers_page_prints_what_it_says(cli, capsys):
    run_page("docs/mp_iokr.md", cli)
    stated = " ".join(re.findall(r"print.*# (.*)", "".join(blocks_of("docs/mp_iokr.md", "python"))))
    numbers = [list(map(float, re.findall(r"[0-9.]+", text))) for text in (capsys.readouterr().out, stated)]
    assert len(numbers[1]) == 6 and numbers[0] == pytest.approx(numbers[1], abs=0.03)


def test_no_page_has_python_that_is_not_run():
    assert {page.name for page in PAGES if blocks_of(page, "python")} == {
        "guide.md",
        "commands.md",
        "mp_iokr.md",
    }


def test_the_reference_has_every_column_of_the_main_tables(lab):
    results = mkl_sop.identify("export.mgf", db=[ONE], tables_only=True)
    page = (ROOT / "docs/files.md").read_text(encoding="utf-8")
    columns = {*results.annotated, *results.compounds, *results.identifications}
    assert {column for column in columns if f"`{column}`" not in page} == set()


@pytest.mark.parametrize("name", mkl_sop.__all__)
def test_each_public_name_has_an_example_that_holds(name, cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("example")
    write("library.mgf", composed.library_text(composed.SEEN[:3], ["[M+H]+"]))
    example = doctest.DocTestParser().get_doctest(
        getattr(mkl_sop, name).__doc__, {"mkl_sop": mkl_sop}, name, None, 0
    )
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_between_pages_have_a_target(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
