"""Ways in which a file is saved again, or damaged."""

import bz2
import gzip
import io
import zipfile

from hypothesis import strategies as st


def zipped(text):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("folder/spectra", text)
        archive.writestr("__MACOSX/._spectra", b"\0\5")
    return packed.getvalue()


SAVINGS = {
    "plain": str.encode,
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode(), 5),
    "zip": zipped,
}
_DEBRIS = st.one_of(st.text(max_size=4), st.sampled_from([*'\n\t=:,;"[]{}<>-.0', "nan", "1e999", "9" * 5000]))
EDITS = st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 9), _DEBRIS), min_size=1, max_size=4)


def damaged(text, edits):
    for at, length, debris in edits:
        text = text[: at % len(text)] + debris + text[at % len(text) + length :]
    return text
