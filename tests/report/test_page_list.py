"""The report's list, its overview and its address."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.composed import HOSTILE
from tests.report.pages import MARKUP, expect_open, ids, is_on_screen, row, with_filters

IN_TIME = [HOSTILE, *map(str, range(1, 12))]


def table(report, name):
    return pd.read_csv(report.parent / name, sep="\t", dtype={"feature_id": str, "level": str})


def test_the_list_filters_by_time_mass_and_status(visit, report):
    page = with_filters(visit(report))
    assert len(ids(page)) == 14
    page.get_by_label("RT (min) from").fill("9")
    assert ids(page) == ["11", "10", "9"]
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("m/z from").fill("900")
    assert ids(page) == ["lone"]
    page.get_by_label("m/z from").fill("")
    page.locator("[name=show]").select_option("skipped")
    assert ids(page) == ["broken"]
    expect(page.locator("#shown")).to_have_text("1 of 14 features")


def test_the_confidence_filter_goes_by_the_unrounded_value(visit, report):
    page, hits = with_filters(visit(report)), table(report, "annotated.tsv").dropna(subset="confidence")
    rounded_up = hits[hits.confidence < hits.confidence.round(2)].iloc[0]
    page.get_by_label("Confidence ≥").fill(f"{rounded_up.confidence:.2f}")
    assert len(ids(page)) == (hits.confidence >= round(rounded_up.confidence, 2)).sum()
    assert rounded_up.feature_id not in ids(page)


@pytest.mark.parametrize(
    ("address", "rows"), [("confidence=0.01", "confidence >= 0.01"), ("q=0.3", "q_value <= 0.3")]
)
def test_a_filter_leaves_the_rows_that_it_would_in_annotated_tsv(visit, study_report, address, rows):
    expected = table(study_report, "annotated.tsv").query(rows).feature_id.tolist()
    assert ids(visit(study_report, f"#overview&{address}")) == expected
    assert "8" in expected


def test_a_name_or_smiles_that_is_searched_for_comes_first(visit, study_report):
    page, answers = visit(study_report), table(study_report, "annotated.tsv").dropna(subset="smiles")
    last = answers.iloc[-1]
    for text in (last["name"].upper(), last.smiles):
        page.get_by_label("Search").fill(text)
        assert ids(page)[0] == last.feature_id
    assert ids(page) == [last.feature_id]


def test_the_list_sorts_numbers_as_numbers_with_gaps_last(visit, report):
    page = visit(report)
    page.locator("th[data-key=time] button").click()
    assert ids(page) == [*IN_TIME, "lone", "broken"]
    page.locator("th[data-key=time] button").click()
    assert ids(page) == [*reversed(IN_TIME), "lone", "broken"]


def test_a_search_puts_the_id_first_names_the_candidate_and_takes_the_pane_along(visit, report):
    page = visit(report)
    search = page.get_by_label("Search")
    search.fill("1")
    assert (ids(page)[0], len(ids(page)) > 3) == ("1", True)
    expect_open(page, 1)
    search.fill("C₈H₁₀N₄O₂ [M+H]+")
    assert ids(page) == [HOSTILE]
    expect_open(page, HOSTILE)
    second = table(report, "identifications.tsv").query("feature_id == '11' and rank == 2").iloc[0]
    search.fill(second.inchikey)
    expect(row(page, 11).locator("mark")).to_have_text(f"matches no. 2: {second['name']}")
    row(page, 11).click()
    expect(page.locator(".chosen .name")).to_have_text(second["name"])
    search.fill("nothing like this")
    expect(page.locator("#detail")).to_have_text("No feature passes the search and the filters.")


def test_names_and_reasons_are_whole(visit, report):
    page = visit(report)
    reason = (
        table(report, "warnings.tsv").query("feature_id == 'lone' and kind == 'not_ranked'").warning.item()
    )
    expect(row(page, "lone")).to_contain_text(reason)
    expect(page.locator(".card .name").filter(has_text=MARKUP)).to_be_visible()
    overflows = """(all) => all.filter((own) =>
        own.scrollWidth > own.clientWidth || own.scrollHeight > own.clientHeight + 1)"""
    assert page.locator("#features td, .name").evaluate_all(overflows) == []


def test_the_address_keeps_the_feature_the_filters_and_the_candidate(visit, report):
    page = with_filters(visit(report, "#f3"))
    expect_open(page, 3)
    row(page, 6).click()
    page.get_by_label("RT (min) from").fill("2")
    page.get_by_label("Search").press_sequentially("M+H")
    page.locator(".card").nth(1).click()
    page.reload()
    expect_open(page, 6)
    expect(page.locator(".chosen .rank button")).to_have_text("2")
    assert (page.get_by_label("Search").input_value(), len(ids(page))) == ("M+H", 10)
    page.evaluate("history.back()")
    expect(page.locator(".chosen .rank button")).to_have_text("1")
    page.evaluate("history.back()")
    expect(page.get_by_label("Search")).to_have_value("")
    page.evaluate("history.back()")
    expect(page.locator("#shown")).to_have_text("14 of 14 features")
    expect_open(page, 6)
    page.evaluate("history.back()")
    expect_open(page, 3)
    row(page, HOSTILE).click()
    page.reload()
    expect_open(page, HOSTILE)


def test_an_unknown_id_is_said_to_be_so(visit, report):
    expect(visit(report, "#f438%").locator("#detail")).to_have_text("This report has no feature “438%”.")


def test_a_new_feature_opens_at_its_top_and_a_drag_over_rows_does_nothing(visit, report):
    page = visit(report)
    expect_open(page, HOSTILE)
    page.locator("#pane").evaluate("pane => { pane.scrollTop = 600; }")
    row(page, 5).click()
    expect_open(page, 5)
    assert page.locator("#pane").evaluate("pane => pane.scrollTop") == 0
    row(page, 9).hover()
    page.mouse.down()
    row(page, 7).hover()
    page.mouse.up()
    expect_open(page, 5)


def test_the_keyboard_moves_through_the_list(visit, report):
    page = visit(report)
    page.get_by_role("button", name="Conf.").focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect_open(page, 10)
    expect(page.locator("#pane")).to_be_focused()
    page.locator("#features tr[aria-current]").press("End")
    expect(page.locator("article")).to_contain_text("no precursor m/z")


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("level=2a", ["8", "1", "2", "3", "4", "5"]),
        ("level=2a&show=spectrum", ["1", "2", "3", "4", "5"]),
        ("level=2a&view=compounds", ["1"]),
        ("search=8&view=compounds&show=all&level=2a", ["1"]),
        ("search=9&blanks=only&timeFrom=99", ["9"]),
        ("suspects=only", ["6"]),
        ("blanks=only", ["7"]),
        ("blanks=hide&warnings=not_in_table&timeTo=7", ["100", "101"]),
    ],
)
def test_the_filters_of_a_study(visit, study_report, address, expected):
    assert ids(visit(study_report, f"#overview&{address}")) == expected


def test_the_overview_counts_filters_and_opens_features(visit, study_report):
    page, answers = visit(study_report), table(study_report, "annotated.tsv")
    expect(page.locator("#overview-pane")).to_contain_text("confident hits in a.mgf (positive): precursors")
    assert page.locator("#study .dots circle").count() == len(answers)
    bars = page.locator(".counts").first.locator("g")
    listed = answers[answers.feature_id != "9"]
    assert bars.locator("text:last-child").all_text_contents() == list(
        map(str, listed.groupby("level").size())
    )
    bars.filter(has_text="library match").locator("rect").click()
    assert ids(page) == ["8", "1", "2", "3", "4", "5"]
    page.get_by_label("Colour by").select_option("class")
    expect(page.locator("#study .legend")).not_to_contain_text("Level")
    page.locator("#study .dots").last.locator("circle").nth(3).click()
    expect_open(page, 3)


def test_a_link_opens_a_feature_that_the_filters_hide(visit, study_report):
    page = visit(study_report, "#f1&show=spectrum")
    page.get_by_role("link", name="8", exact=True).press("Enter")
    expect_open(page, 8)
    expect(page.locator("#pane")).to_be_focused()
    expect(page.locator("#features tr[aria-current] td.id")).to_have_text("8")
    expect(page.locator(".answer .molecule")).to_be_visible()


def test_a_compound_names_the_ion_by_which_it_is_listed(visit, study_report):
    page = visit(study_report, "#overview&view=compounds&mzFrom=355&mzTo=356")
    expect(row(page, 1).locator("mark")).to_have_text("matches by feature 3")


def test_a_point_opens_its_feature_even_if_nothing_is_listed(visit, study_report):
    page = visit(study_report, "#overview&search=qqq")
    page.locator("#study .dots circle").nth(3).click()
    expect_open(page, 3)


def test_a_phone_shows_every_column_and_the_whole_tooltip(visit, report):
    page = visit(report)
    expect_open(page, HOSTILE)
    page.set_viewport_size({"width": 390, "height": 700})
    page.wait_for_function("() => document.querySelector('.spectrum').viewBox.baseVal.width < 390")
    page.evaluate("scrollTo(0, 0)")
    for name in ("Feature", "Answer", "m/z", "RT", "Level", "Conf."):
        assert is_on_screen(page.locator("#features thead").get_by_role("button", name=name))
    assert is_on_screen(row(page, HOSTILE).locator(".time"))
    assert row(page, HOSTILE).locator(".name").bounding_box()["width"] > 340
    for _ in range(4):
        page.locator(".spectrum").press("ArrowRight")
        assert is_on_screen(page.locator(".spectrum + .tip"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("button", name="Overview").click()
    page.get_by_text("Model and kernel weights").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_phone_opens_the_overview_at_the_header(visit, study_report):
    page = visit(study_report, "#f1")
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto("about:blank")
    page = visit(study_report, "#overview")
    expect(page.locator("#study .dots").first).to_be_attached()
    page.wait_for_load_state()
    assert is_on_screen(page.locator("h1"))


@pytest.mark.parametrize("address", ["#overview", "#f1"])
@pytest.mark.parametrize("width", [390, 1000, 1400])
def test_no_text_runs_under_a_figures_buttons(visit, study_report, address, width):
    page = visit(study_report, address)
    page.set_viewport_size({"width": width, "height": 900})
    expect(page.locator(".save:visible").first).to_be_attached()
    covered = """(all) => all.filter((buttons) => [...pane.querySelectorAll("p, h3, select")].some((text) => {
        const [own, other] = [buttons, text].map((element) => element.getBoundingClientRect());
        return own.left < other.right && other.left < own.right
            && own.top + 2 < other.bottom && other.top + 2 < own.bottom;
    })).length"""
    assert page.locator(".save:visible").evaluate_all(covered) == 0


def test_the_training_report_shows_its_figure(visit, model, world):
    page = visit(world / "world.model.report.html")
    assert page.locator("img").evaluate("image => image.naturalWidth") > 300
    expect(page.get_by_text("Held-out Top-1")).to_be_visible()
