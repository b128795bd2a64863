import bz2
import gzip
import lzma
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mkl_sop import MklSopError, read_spectra
from mkl_sop.io.values import parse_number
from mkl_sop.support import limits
from tests.composed import CAFFEINE_MZ, CAFFEINE_PEAKS, block
from tests.io.changes import EDITS, SAVINGS, damaged
from tests.io.samples import FORMATS, LINES, MGF, MSP, mzml, mzml_scan


def assert_is_caffeine(spectrum):
    assert list(zip(spectrum.mz, spectrum.intensity, strict=True)) == CAFFEINE_PEAKS
    assert (spectrum.precursor_mz, spectrum.polarity) == (CAFFEINE_MZ, "positive")


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_told_by_content_however_it_was_saved(write, caplog, name, saving):
    (spectrum,) = read_spectra(write("no_ending", SAVINGS[saving](FORMATS[name])))
    assert_is_caffeine(spectrum)
    assert spectrum.retention_time == 90
    assert (spectrum.feature_id, spectrum.adduct) == (("scan=7", None) if "ml" in name else ("7", "[M+H]+"))
    assert not caplog.messages


@pytest.mark.parametrize("text", [MGF, MSP], ids=["mgf", "msp"])
@pytest.mark.parametrize(
    "retype",
    [
        str.lower,
        str.upper,
        lambda text: text.replace(".", ","),
        lambda text: text.replace(LINES, LINES.replace(" ", ";").replace(".", ",")),
        lambda text: text.replace(LINES, LINES.replace(" ", ",")),
        lambda text: text.replace(LINES, "".join(reversed(LINES.splitlines(True)))),
        lambda text: text.replace("1000", "1.0E3"),
        lambda text: text.replace("1000", "1,000"),
        lambda text: text.replace("195.0877", "195.0877\t1.2e5 1+"),
        lambda text: text.replace("Num Peaks: 3", "Num Peaks: 2").replace("=", " = "),
        lambda text: text.replace("Num Peaks: 3\n", "").replace("\n", " \t\n"),
        lambda text: "Exported on Monday\n\n" + text,
    ],
)
def test_untidy_text_reads_as_the_clean_one(write, text, retype):
    first, second = read_spectra(write("spectra.txt", retype(text) + "\n" + retype(text)))
    assert_is_caffeine(first)
    assert_is_caffeine(second)


def test_a_title_in_windows_1252_keeps_its_letters(write):
    (spectrum,) = read_spectra(write("a.mgf", block(title="5 µM café – A", pepmass=195).encode("cp1252")))
    assert spectrum.id == "5 µM café – A"


@pytest.mark.parametrize(
    ("fields", "charge", "polarity", "adduct"),
    [
        ({"charge": "1+"}, 1, "positive", None),
        ({"charge": "+2"}, 2, "positive", None),
        ({"charge": "-1"}, 1, "negative", None),
        ({"charge": "2-"}, 2, "negative", None),
        ({"charge": "-"}, None, "negative", None),
        ({"charge": "1"}, 1, None, None),
        ({"charge": "0"}, None, None, None),
        ({"charge": "2+ and 3+"}, 2, "positive", None),
        ({"charge": "1+", "ionmode": "Negative"}, 1, "negative", None),
        ({"charge": "1+", "ion": "[M-H]-"}, 1, "negative", "[M-H]-"),
        ({"charge": "1", "name": "Citric acid M-H"}, 1, "negative", "[M-H]-"),
        ({"name": "Vitamin M"}, None, None, None),
        ({"name": "Aflatoxin M-1", "ionmode": "positive"}, None, "positive", None),
        ({"title": "liver_M-C", "ionmode": "positive"}, None, "positive", None),
        ({"name": "GSSG [M+2H]+2"}, None, "positive", "[M+2H]2+"),
        ({"name": "Cholesterol M-H2O+H"}, None, "positive", "[M+H-H2O]+"),
        ({"adduct": "[Unknown]"}, None, None, None),
        ({"pepmass": "195 1000 2-"}, 2, "negative", None),
        ({"source_instrument": "ESI", "ionization": "ESI"}, None, None, None),
    ],
)
def test_polarity_comes_from_the_adduct_then_the_mode_then_the_charge(
    write, fields, charge, polarity, adduct
):
    (spectrum,) = read_spectra(write("a.mgf", block(**{"pepmass": 195} | fields)))
    assert (spectrum.charge, spectrum.polarity, spectrum.adduct) == (charge, polarity, adduct)


def test_options_fill_gaps_and_leave_what_a_file_states(write):
    text = block(pepmass=195, adduct="[M+Na]+") + block(pepmass=195, charge="1+") + block()
    spectra = read_spectra(write("a.mgf", text), adduct="M-H", precursor_mz=200)
    assert [(one.adduct, one.precursor_mz) for one in spectra] == [
        ("[M+Na]+", 195),
        ("[M-H]-", 195),
        ("[M-H]-", 200),
    ]


def test_a_bare_peak_list_takes_its_ion_from_options(write):
    (spectrum,) = read_spectra(
        write("peaks.txt", "m/z intensity\n" + LINES), precursor_mz=CAFFEINE_MZ, adduct="M+H"
    )
    assert_is_caffeine(spectrum)
    assert spectrum.feature_id == "peaks"


@pytest.mark.parametrize(
    ("suffix", "pack"), {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}.items()
)
def test_a_packed_peak_list_is_named_as_the_plain_one(suffix, pack, tmp_path):
    (path := tmp_path / f"peaks.txt.{suffix}").write_bytes(pack(LINES.encode()))
    assert [spectrum.feature_id for spectrum in read_spectra(path, precursor_mz=CAFFEINE_MZ)] == ["peaks"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("99.1 NaN", "NaN"),
        ("99.1 -4", "negative"),
        ("inf 4", "infinite"),
        ("99.1 1e999", "infinite"),
        ("99.1", "not an m/z with an intensity"),
        ("9x.1 4", "not a number"),
        ("what?", "not understood"),
    ],
)
@pytest.mark.parametrize("text", [MGF, MSP], ids=["mgf", "msp"])
def test_a_damaged_line_is_named_and_the_rest_is_kept(write, caplog, text, line, cause):
    (spectrum,) = read_spectra(write("a.txt", text.replace("110.07", f"{line}\n110.07")))
    assert_is_caffeine(spectrum)
    (notice,) = caplog.messages
    assert "a.txt, line 7" in notice
    assert cause in notice


@pytest.mark.parametrize("lost", ["END IONS\n", "BEGIN IONS\n"])
def test_a_lost_block_marker_loses_no_spectrum(write, caplog, lost):
    spectra = read_spectra(
        write("a.mgf", MGF + MGF.replace("=7", "=8").replace(lost, "") + MGF.replace("=7", "=9"))
    )
    assert [(one.feature_id, len(one.mz)) for one in spectra] == [("7", 3), ("8", 3), ("9", 3)]
    assert f"no {lost.strip()}" in caplog.text


def test_a_damaged_scan_loses_no_other(write, caplog):
    broken = mzml_scan(1, mz=300).replace("<binary>e", "<binary>A")
    (spectrum,) = read_spectra(write("a.mzML", mzml(broken, mzml_scan(2))))
    assert_is_caffeine(spectrum)
    assert "line 3: a binary array is damaged" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"Dear colleague,\nhere are the spectra.\n", "is not a spectrum file"),
        (bytes(range(256)) * 9, "is not a text file"),
        (gzip.compress(MGF.encode())[:-12], "cut short"),
        (FORMATS["mzml"][:-60].encode(), "cut short"),
        (FORMATS["gnps json"][:-9].encode(), "not valid JSON"),
        (FORMATS["mzml"].replace(":1000574", ':1002312" name="MS-Numpress compression').encode(), "Numpress"),
        (b"id,mz,rt\n1,195.0877,1.5\n2,191.0197,2.5\n", "is not a spectrum file"),
        (b"mz,rt,intensity\n195.0877,1.5,90\n191.0197,2.5,80\n", "is not a spectrum file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_an_error_with_its_name(write, content, cause):
    with pytest.raises(MklSopError, match=rf"odd\.txt.*{cause}"):
        read_spectra(write("odd.txt", content))


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("LINE_CHARACTERS", 14, "line 3: the line is longer"),
        ("PEAKS_PER_SPECTRUM", 2, "line 8: a spectrum has more than 2 peaks"),
        ("UNPACKED_BYTES", 50, "unpacks to more"),
    ],
)
def test_a_file_past_a_limit_is_refused(write, monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(MklSopError, match=cause):
        read_spectra(write("a.mgf.gz", MGF))


def test_a_folder_is_read_whole_and_other_files_are_named(write, tmp_path, caplog):
    write("run/b/two.msp", MSP.replace("Name: 7", "Name: 8"))
    write("run/a.mgf.gz", MGF)
    write("run/notes.txt", "Measured on Monday")
    assert [one.feature_id for one in read_spectra(tmp_path / "run")] == ["7", "8"]
    assert "notes.txt" in caplog.text


def test_a_matchms_spectrum_is_read_by_its_shape():
    mz, intensities = np.array(CAFFEINE_PEAKS).T
    metadata = {"precursor_mz": CAFFEINE_MZ, "charge": 1, "retention_time": 90.0}
    (spectrum,) = read_spectra(
        SimpleNamespace(peaks=SimpleNamespace(mz=mz, intensities=intensities), metadata=metadata)
    )
    assert_is_caffeine(spectrum)
    assert spectrum.retention_time == 90


@pytest.mark.parametrize(
    "text", [MGF.replace("RTINSECONDS", "RETENTION_TIME"), MSP.replace("Time: 1.5", "_Time: 90")]
)
def test_matchms_own_time_key_is_read_as_seconds_with_a_notice(write, caplog, text):
    assert [one.retention_time for one in read_spectra(write("a", text))] == [90]
    assert "has no unit" in caplog.text


@pytest.mark.parametrize(("text", "seconds"), [("9e-05", 0.00009), ("9E-1-12", 0.9), ("90-95", 90)])
def test_a_times_exponent_is_not_taken_for_a_range(write, text, seconds):
    assert read_spectra(write("a", MGF.replace("=90", f"={text}")))[0].retention_time == seconds


@given(st.one_of(st.text(max_size=12), st.text("0123456789.,-+e_ ", max_size=9)))
def test_any_text_is_a_usable_number_or_an_error_of_ours(text):
    with suppress(MklSopError):
        assert 0 <= parse_number(text, "value") < np.inf


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=60)
@given(edits=EDITS)
def test_a_damaged_file_gives_valid_peaks_or_an_error_of_ours(write, name, edits):
    with suppress(MklSopError):
        for spectrum in read_spectra(write("damaged", damaged(FORMATS[name], edits))):
            assert np.isfinite(spectrum.intensity).all()
            assert spectrum.feature_id


@pytest.mark.parametrize(
    ("header", "row", "thousands", "point"),
    [
        ("intensity,mz", "{height},{mz}", "", "."),
        ("No.\tm/z\tRes.\tI\tI %", "1\t{mz}\t30000\t{height}\t5", "", "."),
        ("Scan 12\nm/z Rel. Int.", "{mz} {height}", "", "."),
        ("mz,intensity", '{mz},"{height}"', ",", "."),
        ("mz;intensity", "{mz};{height}", ".", ","),
        ("", '{mz},"{height}"', ",", "."),
        ("", "{mz};{height}", " ", ","),
        ("", "{mz}\t{height}", "'", "."),
    ],
)
def test_a_peak_lists_columns_are_found_by_name_and_its_thousands_kept(write, header, row, thousands, point):
    cells = [(str(mz).replace(".", point), f"{i:_.0f}".replace("_", thousands)) for mz, i in CAFFEINE_PEAKS]
    text = "\n".join([header, *(row.format(mz=mz, height=height) for mz, height in cells)])
    (spectrum,) = read_spectra(write("peaks.csv", text), precursor_mz=CAFFEINE_MZ, adduct="M+H")
    assert_is_caffeine(spectrum)


def test_utf_8_and_windows_1252_may_be_mixed_far_into_a_file(write):
    def titled(title):
        return block(title=title, pepmass=195)

    content = (titled("β") + titled("plain") * 2000).encode() + titled("5 µM").encode("cp1252")
    first, *_, last = read_spectra(write("a.mgf", content))
    assert (first.id, last.id) == ("β", "5 µM")
