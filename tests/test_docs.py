"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import pandas as pd
import pytest

import mkl_sop
from tests import composed
from tests.study.composed_study import ONE, ROWS, SPECTRA, mzmine_table

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md")])


def run_example(page):
    for code in re.findall("```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S):
        exec(code, {})


def test_the_example_of_learn_finds_most_unseen_words(capsys):
    run_example("learn.md")
    assert min(map(float, capsys.readouterr().out.split()[1:])) > 0.9


def test_the_python_example_writes_its_files(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("example")
    run_example("commands.md")
    assert all((tmp_path / name).is_file() for name in ("first_feature.png", "python_results/results.xlsx"))


def test_the_tutorials_merge_finds_every_row(model, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spectra, quant = write("export.mgf", "".join(SPECTRA)), write("export_quant.csv", mzmine_table(ROWS))
    mkl_sop.identify(spectra, quant=quant, model=model, db=[ONE], out="results", tables_only=True)
    run_example("tutorial.md")
    assert pd.read_csv("merged.csv").feature_id.tolist() == [row[0] for row in ROWS]


def test_the_example_kernel_trains(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("library.mgf", composed.library_text(composed.SEEN[:3], ["[M+H]+"]))
    run_example("method.md")
    assert "NOM" in (tmp_path / "lab.model.report.html").read_text(encoding="utf-8")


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
