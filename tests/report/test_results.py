import csv
from html.parser import HTMLParser

import pytest

from mkl_sop import MklSopError
from mkl_sop.report import html
from mkl_sop.support.files import atomic_path
from tests.composed import CAFFEINE, CAFFEINE_MZ, block

HOSTILE = '=1+1<script>alert("x")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_users_text_stays_text_in_the_page_and_the_tables(model, write, tmp_path, cli, world):
    spectra = write("a.mgf", block(feature_id=f"{HOSTILE}\t[red]\x1b", pepmass=CAFFEINE_MZ))
    table = write("a.csv", f'name,smiles\n"@β<img src=x>\nsecond line",{CAFFEINE}\n')
    run = cli("identify", spectra, "--db", table, "--model", world / "world.model", "--out", tmp_path / "out")
    assert "[red]" in run.out
    assert "\x1b" not in run.out + run.err
    page = Page(tmp_path / "out/report.html")
    assert not {"script", "img"} & set(page.tags)
    assert HOSTILE in page.text
    (hit,), (feature,) = rows(tmp_path / "out/identifications.tsv"), rows(tmp_path / "out/features.tsv")
    assert hit["name"] == "'@β<img src=x> second line"
    assert hit["feature_id"] == feature["feature_id"] == f"'{HOSTILE} [red]"


def test_each_hit_is_drawn_up_to_a_stated_limit(rank, tmp_path, monkeypatch):
    results = rank(
        block(pepmass=CAFFEINE_MZ) * 2, [CAFFEINE, "CCn1c(=O)c2[nH]cnc2n(C)c1=O"], out=tmp_path / "all"
    )
    assert Page(tmp_path / "all/report.html").tags.count("svg") == 4
    monkeypatch.setattr(html, "MOST_DRAWINGS", 3)
    results.save(tmp_path / "some")
    page = Page(tmp_path / "some/report.html")
    assert page.tags.count("svg") == 2
    assert "shows its first 1" in page.text


def test_a_run_without_hits_still_writes_its_tables_and_report(rank, tmp_path):
    rank(block(), [CAFFEINE], out=tmp_path / "out")
    assert (tmp_path / "out/identifications.tsv").read_text().startswith("feature_id\trank\t")
    assert "no precursor" in Page(tmp_path / "out/report.html").text


def test_earlier_results_are_replaced_only_by_force(rank, tmp_path):
    out = tmp_path / "out"
    rank(block(feature_id="old", pepmass=CAFFEINE_MZ), [CAFFEINE, "C1CC"], out=out)
    with pytest.raises(MklSopError, match="--force"):
        rank(block(feature_id="new", pepmass=CAFFEINE_MZ), [CAFFEINE], out=out)
    assert rows(out / "features.tsv")[0]["feature_id"] == "old"
    assert (out / "rejected_structures.tsv").exists()
    rank(block(feature_id="new", pepmass=CAFFEINE_MZ), [CAFFEINE], out=out, force=True)
    assert rows(out / "features.tsv")[0]["feature_id"] == "new"
    assert not (out / "rejected_structures.tsv").exists()


@pytest.mark.parametrize(("fault", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, MklSopError)])
def test_an_interrupted_write_leaves_the_earlier_file(write, tmp_path, fault, seen):
    path = write("kept", "whole")
    with pytest.raises(seen), atomic_path(path) as partial:
        partial.write_text("ha")
        raise fault
    assert [(one.name, one.read_text()) for one in tmp_path.iterdir()] == [("kept", "whole")]
