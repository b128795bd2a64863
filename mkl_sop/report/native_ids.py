"""How an mzTab file points at a spectrum of its run, in the terms of the PSI-MS vocabulary."""

import re
from typing import Any

_FILE_FORMATS = {
    "mzML": "[MS, MS:1000584, mzML format, ]",
    "mzXML": "[MS, MS:1000566, ISB mzXML format, ]",
    "MGF": "[MS, MS:1001062, Mascot MGF format, ]",
    "MSP": "[, , MSP format, ]",
}
_ID_FORMATS = {
    "controllerType controllerNumber scan": "[MS, MS:1000768, Thermo nativeID format, ]",
    "function process scan": "[MS, MS:1000769, Waters nativeID format, ]",
    "sample period cycle experiment": "[MS, MS:1000770, WIFF nativeID format, ]",
    "frame scan": "[MS, MS:1002818, Bruker TDF nativeID format, ]",
    "scanId": "[MS, MS:1001508, Agilent MassHunter nativeID format, ]",
    "scan": "[MS, MS:1000776, scan number only nativeID format, ]",
    "index": "[MS, MS:1000774, multiple peak list nativeID format, ]",
    "spectrum": "[MS, MS:1000777, spectrum identifier nativeID format, ]",
}
_ANY_ID = "[MS, MS:1001530, mzML unique identifier, ]"


def spectrum_ids(feature: dict[str, Any]) -> list[str]:
    """Return the ids of the spectra of a row of features.tsv.

    They are the file's native ids or, without those, indices in a peak list or scan numbers.
    """
    if feature.get("native_ids"):
        return list(feature["native_ids"].split("|"))
    kind, places = ("index", feature["indices"]) if feature.get("indices") else ("scan", feature["scans"])
    # Before format 3, an id without a scan number stood whole in `scans`.
    return [place if "=" in place else f"{kind}={place}" for place in places.split(",") if place]


def run_formats(feature: dict[str, Any]) -> dict[str, str]:
    """Return the `format` and `id_format` of the feature's source file. mzTab takes both or neither."""
    ids = spectrum_ids(feature)
    if not ids or feature.get("file_format") not in _FILE_FORMATS:
        return {}
    keys = " ".join(re.findall(r"(\w+)=", ids[0]))
    # Converters that join the mobility scans of a frame extend Bruker's id.
    keys = "frame scan" if "frame" in keys.split() else keys
    return {"format": _FILE_FORMATS[feature["file_format"]], "id_format": _ID_FORMATS.get(keys, _ANY_ID)}
