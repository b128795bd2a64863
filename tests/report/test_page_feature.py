"""The report's page of one feature."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import mkl_sop
from mkl_sop.api import identification
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, CAFFEINE_PEAKS, HOSTILE, block
from tests.report.pages import MARKUP, expect_open, ids, is_on_screen, mz_ticks, row
from tests.study.composed_study import with_confidence


def test_a_feature_shows_its_evidence_and_users_text_stays_text(visit, report):
    page = visit(report)
    expect_open(page, HOSTILE)
    assert MARKUP in page.locator(".card .name").all_inner_texts()
    assert page.locator("img").count() == 0
    assert [page.locator(f".spectrum line.{kind}").count() for kind in ("explained", "unexplained")] == [3, 1]
    expect(page.locator("article")).to_contain_text(
        "4 of the 5 peaks in 1 spectrum are scored. Left out: the precursor"
    )
    assert "−C₂H₃NO" in page.locator(".tree").text_content()
    assert page.get_by_role("link", name="ChEBI").get_attribute("href").endswith("CHEBI:27732")
    box = page.locator(".spectrum line.explained").last.bounding_box()
    page.mouse.move(box["x"], box["y"] + 20)
    expect(page.locator(".spectrum + .tip")).to_contain_text("m/z 138.0662 · 100% · C₆H₈N₃O⁺")


def test_the_answer_is_on_the_first_screen_with_what_the_study_adds(visit, study_report):
    page = visit(study_report, "#f1")
    answer = pd.read_csv(study_report.parent / "annotated.tsv", sep="\t").set_index("feature_id").loc[1]
    expect(page.locator(".answer .name")).to_have_text(answer["name"])
    assert is_on_screen(page.locator(".answer"))
    for text in ("C₁₁H₁₅NO", "[M+H]+", "2a library match", f"{answer.confidence:.2f}"):
        expect(page.locator(".answer")).to_contain_text(text)
    for label in ("SMILES", "InChIKey"):
        page.get_by_label(f"Copy the {label}").click()
        assert page.evaluate("window.copied") == answer[label.lower()]
    expect(page.locator("section", has_text="Related ions ·").locator("tr")).to_have_count(7)
    expect(page.locator("section", has_text="Analogues")).to_contain_text("CH₂")
    expect(page.locator(".areas > g > text")).to_have_text(
        ["a (n = 2)", "mean 30K", "b (n = 3)", "mean 187K", "Blank (n = 1)", "0"]
    )
    first, second, blank = (float(bar.get_attribute("width")) for bar in page.locator(".areas .mean").all())
    assert (first / second, blank) == pytest.approx((1.5 / (28 / 3), 0))


def test_the_spectrum_is_mirrored_against_the_library_or_the_prediction(visit, study_report):
    page = visit(study_report, "#f1")
    expect(page.locator(".spectrum")).to_contain_text("similarity 1.00")
    lengths = (
        "(lines) => lines.map((line) => Math.round(Math.abs(line.y2.baseVal.value - line.y1.baseVal.value)))"
    )
    measured, library = (
        page.locator(f".spectrum line.{kind}").evaluate_all(lengths) for kind in ("explained", "shared")
    )
    assert (library, len(library) > 3) == (measured, True)
    page.locator(".card").nth(1).click()
    expect(page.locator(".chosen .rank button")).to_have_text("2")
    expect(page.locator(".spectrum")).to_contain_text("similarity 1.00")
    page.locator(".card").first.click()
    expect(page.locator(".chosen .rank button")).to_have_text("1")
    page.locator("article select").first.select_option(index=1)
    expect(page.locator(".spectrum")).to_contain_text("predicted and measured")
    page.locator(".card").nth(1).click()
    expect(page.locator(".spectrum")).to_contain_text("Predicted for no. 2")


def test_a_level_that_another_ion_earned_names_the_reference_and_that_feature(visit, study_report):
    page = visit(study_report, "#f3")
    expect(page.locator(".answer")).to_contain_text("similarity 1.00 with the spectrum of feature 1")
    page.locator(".answer").get_by_role("link", name="feature 1").click()
    expect_open(page, 1)


def test_blanks_and_suspects_are_shown_with_their_features(visit, study_report):
    page = visit(study_report, "#f7")
    expect(page.locator("article .caution")).to_contain_text("the blanks explain it")
    expect(row(page, 7)).to_contain_text("in blanks")
    expect(page.locator(".areas .mean.blank")).to_have_count(1)
    row(page, 6).click()
    expect(page.locator(".card", has_text="suspect: wanted")).to_have_count(1)


@pytest.fixture(scope="module")
def standards_report(model, tmp_path_factory):
    """The file's weak peak beside a strong one is taken for a side lobe, but the standard has it too."""
    folder, ion = tmp_path_factory.mktemp("standards"), {"pepmass": CAFFEINE_MZ, "adduct": "M+H"}
    lobes = [(138.0662 + step, 5) for step in (-0.08, -0.05, 0.05, 0.14)]
    (folder / "a.mgf").write_text(
        block([*CAFFEINE_PEAKS, *lobes], feature_id=1, rtinseconds=100, **ion)
        + block([(60.5123, 100), (70.6234, 100)], feature_id=2, rtinseconds=300, **ion)
    )
    peaks = [(69.0447, 90), *CAFFEINE_PEAKS, (138.2062, 90)]
    (folder / "b.mgf").write_text(block(peaks, name="our caffeine", smiles=CAFFEINE, rtinseconds=101, **ion))
    options = {"db": [CAFFEINE], "standards": folder / "b.mgf", "out": folder / "out"}
    mkl_sop.identify(folder / "a.mgf", model=with_confidence(model), **options)
    return folder / "out/report.html"


def test_a_standard_is_named_and_mirrored_and_the_tip_hides_none_of_it(visit, standards_report):
    page = visit(standards_report, "#f1")
    expect(page.locator(".answer")).to_contain_text("1 confirmed by a standard")
    expect(page.locator(".answer")).to_contain_text("our caffeine, similarity")
    tip, first = (
        page.locator(".spectrum + .tip"),
        page.locator(".spectrum .unshared[x1]").first.bounding_box(),
    )
    for place, text in enumerate(["not measured", "measured, but left out of the score"]):
        for key in ["Shift+ArrowLeft", *"++++++"] * place:
            page.locator(".spectrum").press(key)
        box = page.locator(".spectrum line.unshared").last.bounding_box() if place else first
        page.mouse.move(box["x"], box["y"] + 4)
        expect(tip).to_contain_text(text)
        own, plot = tip.bounding_box(), page.locator(".spectrum").bounding_box()
        assert own["y"] >= plot["y"] + plot["height"] - 1 or own["y"] + own["height"] <= plot["y"] + 1


def test_a_first_hit_that_is_no_name_comes_with_the_reason(visit, standards_report):
    page = visit(standards_report, "#f2")
    expect(page.locator(".answer .name")).to_have_text("No credible structure")
    expect(page.locator(".answer .name + p")).to_contain_text("first hit's")


def test_a_chosen_candidate_is_compared_at_once_and_the_zoom_stays(visit, report):
    page = visit(report, "#f1")
    expect_open(page, 1)
    page.locator(".spectrum").press("+")
    zoomed = mz_ticks(page)
    page.locator(".card").last.click()
    expect(page.locator(".chosen button")).to_be_focused()
    assert is_on_screen(page.locator(".chosen"))
    assert is_on_screen(page.locator(".comparison h3"))
    assert mz_ticks(page) == zoomed
    terms = page.locator(".comparison table").first
    sizes = list(map(float, terms.locator("td:nth-child(3)").all_inner_texts()))
    assert (sizes, len(sizes) > 1) == (sorted(sizes, reverse=True), True)
    expect(page.locator(".comparison .peaks")).to_contain_text("cannot cleave to it")
    first, other = (
        side.locator("code").all_inner_texts() for side in page.locator(".substructures > div").all()
    )
    assert first
    assert all("*" in label and label not in other for label in first)


def test_the_spectrum_zooms_by_a_band_and_by_keys(visit, report):
    page = visit(report)
    expect_open(page, HOSTILE)
    plot, tip = page.locator(".spectrum"), page.locator(".spectrum + .tip")
    whole, box = mz_ticks(page), plot.bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 400, box["y"] + 100)
    assert page.locator(".spectrum .band").bounding_box()["width"] == pytest.approx(200, abs=2)
    page.mouse.up()
    assert whole[0] < mz_ticks(page)[0] < mz_ticks(page)[-1] < whole[-1]
    page.mouse.move(5, 5)
    plot.press("Escape")
    assert mz_ticks(page) == whole
    for key, peak in (
        ("Shift+ArrowRight", "110.0713"),
        ("Shift+ArrowRight", "138.0662"),
        ("ArrowLeft", "120.5"),
    ):
        plot.press(key)
        expect(tip).to_contain_text(peak)
    for _ in range(4):
        plot.press("+")
    assert 110 < mz_ticks(page)[0] < 120.5 < mz_ticks(page)[-1] < 130
    expect(page.get_by_text("+ and − zoom")).to_be_visible()


def test_a_sole_candidate_is_said_to_be_so_and_show_all_keeps_the_focus(visit, model, write, tmp_path):
    peaks = [
        (round(1.00783 * (2 * carbons + 1) + 12 * carbons - 0.00055, 4), 100) for carbons in range(3, 19)
    ]
    amine = "C" * 20 + "N"
    spectra = write("a.mgf", block(peaks, pepmass=round(composed.mass_of(amine) + 1.00728, 4), adduct="M+H"))
    mkl_sop.identify(spectra, model=model, db=write("a.smi", amine), out=tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    expect(page.locator(".comparison")).to_contain_text("This is the only candidate")
    page.get_by_role("button", name="Show all").press("Enter")
    expect(page.locator(".tree circle")).to_have_count(17)
    expect(page.get_by_role("region", name="Fragmentation tree")).to_be_focused()


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parents[1].glob("stored/format_*")), ids=lambda path: path.name
)
def test_every_feature_of_a_stored_folder_opens(visit, stored, cli, tmp_path):
    cli("report", folder := shutil.copytree(stored / "results", tmp_path / "results"), "--force")
    page = visit(folder / "report.html", "#overview&show=all")
    assert page.locator("#study .dots circle").count() > 0
    for feature_id in ids(page):
        row(page, feature_id).click()
        expect_open(page, feature_id)
        assert not re.search("undefined|NaN|null", page.locator("body").inner_text())


def test_an_improbable_candidate_has_its_drawing_and_its_terms(visit, model, write, tmp_path, monkeypatch):
    monkeypatch.setattr(identification, "_FEATURES_EXPLAINED_IN_FULL", 0)
    spectra = write("a.mgf", composed.spectrum_block(composed.AMIDES[30], feature_id=1))
    options = {"db": composed.AMIDES, "top_k": 0, "out": tmp_path / "out"}
    mkl_sop.identify(spectra, model=with_confidence(model), **options)
    page = visit(tmp_path / "out/report.html")
    page.locator(".card").last.click()
    expect(page.locator(".chosen .molecule")).to_be_visible()
    expect(page.locator(".comparison")).to_contain_text("The peaks of an improbable candidate")
    expect(page.locator("section", has_text="What the score of no. 20")).to_contain_text("Kernel score")
    assert not re.search("undefined|NaN|null", page.locator("body").inner_text())
