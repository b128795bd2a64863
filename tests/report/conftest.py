"""Pages in headless browsers. A test also fails on a console error or a network request."""

import shutil
import time

import pytest
from playwright.sync_api import sync_playwright

import mkl_sop
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, CAFFEINE_PEAKS, HOSTILE, ISOMER, block
from tests.report.pages import MARKUP
from tests.study import composed_study
from tests.study.composed_study import ONE, OTHER

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
BROWSERS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
# The clipboard and the print dialogue lie outside the page, so what is sent to them is recorded.
RECORDERS = """() => {
    navigator.clipboard.writeText = async (text) => { window.copied = text; };
    window.print = () => { window.printed = document.querySelectorAll("article").length; };
}"""


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="package", params=BROWSERS)
def browser(request, downloads):
    if not (found := next(filter(None, map(shutil.which, BROWSERS[request.param])), None)):
        pytest.skip(f"{request.param} is not installed")
    into_folder = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=found, args=QUIET)
        else:
            yield playwright.firefox.launch(
                executable_path=found, channel="moz-firefox", firefox_user_prefs=into_folder
            )


@pytest.fixture
def saved(browser, downloads):
    """Clicks a control, and gives the name and the content of the file that it saves."""

    def in_chromium(control):
        with control.page.expect_download() as download:
            control.click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def in_firefox(control):
        """Playwright is not told of its downloads."""
        earlier = set(downloads.iterdir())
        control.click()
        for _ in range(150):
            time.sleep(0.1)
            new = [path for path in set(downloads.iterdir()) - earlier if path.suffix != ".part"]
            if new and new[0].stat().st_size:
                return new[0].name, new[0].read_bytes()
        pytest.fail("nothing was saved")

    return in_chromium if browser.browser_type.name == "chromium" else in_firefox


@pytest.fixture
def visit(browser):
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.set_default_timeout(15_000)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on(
        "request", lambda sent: sent.url.startswith(("file:", "data:", "blob:")) or faults.append(sent.url)
    )

    def visit(path, address=""):
        page.goto(path.as_uri() + address)
        page.evaluate(RECORDERS)
        return page

    yield visit
    page.close()
    assert faults == []


@pytest.fixture(scope="session")
def report(model, tmp_path_factory):
    """Of single spectra, with text that looks like markup."""
    folder = tmp_path_factory.mktemp("report")
    peaks = [*CAFFEINE_PEAKS, (120.5, 100), (CAFFEINE_MZ, 500)]
    spectra = block(peaks, feature_id=HOSTILE, pepmass=CAFFEINE_MZ, adduct="M+H", rtinseconds=30)
    for n, smiles in enumerate(composed.UNSEEN[:11], 1):
        spectra += composed.spectrum_block(smiles, feature_id=12 - n, rtinseconds=60 * (12 - n))
    (folder / "a.mgf").write_text(
        spectra + block(feature_id="lone", pepmass=999.5) + block(feature_id="broken")
    )
    (folder / "a.tsv").write_text(
        composed.table_text([*composed.MOLECULES, ISOMER]) + f"CHEBI:27732\t{MARKUP}\t{CAFFEINE}\n"
    )
    rated = composed_study.with_confidence(model)
    mkl_sop.identify(folder / "a.mgf", model=rated, db=folder / "a.tsv", out=folder / "out")
    return folder / "out/report.html"


@pytest.fixture(scope="session")
def study_report(model, tmp_path_factory):
    """Of a study with areas, a library and a suspect. Features 1 to 5 and 8 are one compound."""
    folder = tmp_path_factory.mktemp("study_report")
    others = [
        composed.spectrum_block(smiles, feature_id=100 + n, rtinseconds=400 + 20 * n)
        for n, smiles in enumerate([own for own in composed.SEEN[::4] if own not in (ONE, OTHER)])
    ]
    files = {
        "spectra": ("a.mgf", "".join(composed_study.SPECTRA + others)),
        "db": ("a.tsv", composed.table_text(sorted({*composed.MOLECULES, ONE, OTHER}))),
        "quant": ("quant.csv", composed_study.mzmine_table(composed_study.ROWS)),
        "metadata": ("samples.tsv", composed_study.METADATA),
        "library": ("library.mgf", composed.library_text([ONE, f"C{ONE}"], ["[M+H]+"])),
        "suspects": ("suspects.tsv", f"name\tsmiles\nwanted\t{OTHER}\n"),
    }
    for name, text in files.values():
        (folder / name).write_text(text)
    paths = {role: folder / name for role, (name, _) in files.items()}
    mkl_sop.identify(**paths, model=composed_study.with_confidence(model), out=folder / "out")
    return folder / "out/report.html"
