"""Tables, figures and text out of the report."""

import io
from xml.etree import ElementTree

import pandas as pd
from matplotlib.image import imread
from playwright.sync_api import expect

from tests.composed import HOSTILE
from tests.report.pages import expect_open, ids


def as_text(content):
    return pd.read_csv(io.StringIO(content), sep="\t", dtype={"feature_id": str, "level": str})


def test_the_filtered_list_comes_out_as_annotated_tsv_has_it(visit, study_report, saved):
    page = visit(study_report, "#overview&timeTo=4&sort=-mz")
    name, content = saved(page.get_by_role("button", name="Download TSV"))
    page.get_by_label("Copy the list").click()
    assert (name, page.evaluate("window.copied")) == ("features.tsv", content.decode())
    listed, whole = as_text(content.decode()), as_text((study_report.parent / "annotated.tsv").read_text())
    assert listed.feature_id.tolist() == ids(page)
    expected = listed[["feature_id"]].merge(whole)
    assert len(expected) == 8
    pd.testing.assert_frame_equal(*(own[list(whole)].astype(object).fillna("") for own in (listed, expected)))


def test_the_list_comes_out_with_the_reasons(visit, report):
    page = visit(report, "#overview&show=skipped")
    page.get_by_label("Copy the list").click()
    assert "no precursor m/z" in as_text(page.evaluate("window.copied")).warnings.item()


def test_copied_text_is_not_run_by_a_spreadsheet_and_the_methods_are_copied_whole(visit, report):
    page = visit(report, "#overview")
    page.get_by_label("Copy the list").click()
    assert as_text(page.evaluate("window.copied")).feature_id[0] == f"'{HOSTILE}"
    page.get_by_role("button", name="Copy the methods").click()
    assert page.evaluate("window.copied") == page.locator("#methods").text_content()
    assert page.evaluate("window.copied").startswith("MS/MS spectra were annotated with mkl-sop")


def test_figures_come_out_with_their_colours_as_svg_and_png(visit, study_report, saved):
    page = visit(study_report, "#f1")
    name, content = saved(page.get_by_label("Save the spectrum of 1 as SVG"))
    drawing = ElementTree.fromstring(content)
    assert name == "the_spectrum_of_1.svg"
    assert "rgb(0, 114, 178)" in {line.get("stroke") for line in drawing.findall("{*}line")}
    assert "m/z" in list(drawing.itertext())
    pixels = imread(io.BytesIO(saved(page.get_by_label("Save the spectrum of 1 as PNG"))[1]))
    assert pixels.shape[1] == 3 * int(drawing.get("width"))
    assert ((255 * pixels).round() == [0, 114, 178, 255]).all(axis=2).sum() > 1000
    assert page.locator("article figure").count() == page.locator("article .save").count() == 5


def test_printing_shows_the_list_and_can_lay_out_each_feature(visit, report, browser):
    page = visit(report, "#&sort=time")
    expect_open(page, HOSTILE)
    page.get_by_role("button", name="Print each").click()
    expect(page.locator("article")).to_have_count(14)
    assert page.evaluate("window.printed") == 14
    # Firefox cannot be told to show a page as it would print it.
    if browser.browser_type.name == "chromium":
        page.emulate_media(media="print")
        expect(page.locator("#features tbody tr:visible")).to_have_count(14)
        expect(page.get_by_label("Search")).to_be_hidden()
        expect(page.get_by_text("sort: time")).to_be_visible()
