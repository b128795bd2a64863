"""A feature's family in the report."""

import pytest
from playwright.sync_api import expect

import mkl_sop
from tests.composed import HOSTILE, block, library_text
from tests.report.pages import MARKUP, expect_open, ids, is_on_screen, row, with_filters
from tests.study.composed_study import ONE, with_confidence
from tests.study.test_families import SPECTRA


@pytest.fixture(scope="module")
def family_report(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    lipid = block([(124.9998, 2), (184.0733, 100)], feature_id=5, pepmass=758.5694, adduct="[M+H]+")
    (folder / "a.mgf").write_text("".join(SPECTRA) + lipid)
    (folder / "a.tsv").write_text(f"name\tsmiles\n{MARKUP}\t{ONE}\n")
    (folder / "b.mgf").write_text(library_text([ONE], ["[M+H]+"]))
    options = {"db": folder / "a.tsv", "library": folder / "b.mgf", "out": folder / "out"}
    mkl_sop.identify(folder / "a.mgf", model=with_confidence(model), **options)
    return folder / "out/report.html"


def test_a_family_is_drawn_and_leads_to_its_members(visit, family_report):
    page = visit(family_report, "#f3")
    expect(page.locator(".answer")).to_contain_text(f"Named relative{MARKUP} +CH2")
    section = page.locator("section", has_text="Family 1: 2 compounds")
    expect(section.locator("tr").last).to_contain_text("-CH₂−14.01")
    assert page.locator("img").count() == 0
    section.locator(".family a circle.named").click()
    expect_open(page, HOSTILE)
    expect(section.locator("tr").last).to_contain_text("+CH₂+14.01")
    with_filters(page).get_by_label("Family", exact=True).fill("1")
    assert ids(page) == [HOSTILE, "2", "3"]
    page.get_by_role("button", name="Clear").click()
    row(page, 4).click()
    expect_open(page, 4)
    assert page.locator(".family").count() == 0


def test_a_neighbour_is_mirrored_with_its_shifted_peaks_marked(visit, family_report):
    page = visit(family_report, "#f3")
    page.get_by_label("Mirror against feature").click()
    expect(page.locator(".spectrum")).to_contain_text(f"Feature {HOSTILE}")
    shared, shifted, unshared = (
        page.locator(f".spectrum line.{kind}").count() for kind in ("shared", "shifted", "unshared")
    )
    assert (shared > 2, shifted > 0, unshared) == (True, True, 0)
    assert is_on_screen(page.locator(".spectrum"))


def test_a_lipid_species_is_shown_as_a_name_with_its_confidence(visit, family_report):
    page = visit(family_report, "#f5")
    expect(page.locator(".answer .name")).to_have_text("PC 34:2")
    expect(page.locator(".answer:not(.doubtful) dt", has_text="Confidence")).to_be_visible()
