"""The metadata section of mzTab-M 2.0, with the terms that the format's CV mapping requires."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mkl_sop.report.methods_text import methods_paragraph
from mkl_sop.results.tables import group_of

Lines = Iterator[tuple[str, object]]
DATABASE_PREFIX, ANNOTATION_PREFIX = "candidate", "annotation"
# Of the terms that the CV mapping allows for a confidence, only "fragmentation score" fits. So every measure
# uses that term, and the term's value says which measure is meant.
MEASURES = {
    column: f"[MS, MS:1002890, fragmentation score, mkl-sop {name}]"
    for column, name in {
        "score": "score",
        "kernel_score": "kernel score",
        "confidence": "confidence",
        "confidence_close": "confidence in this structure or a close isomer",
    }.items()
}
_POLARITIES = {
    "positive": "[MS, MS:1000130, positive scan, ]",
    "negative": "[MS, MS:1000129, negative scan, ]",
}
_UNIT = "[PRIDE, PRIDE:0000330, Arbitrary quantification unit, ]"
_VOCABULARIES = (
    ("MS", "PSI-MS controlled vocabulary", "4.1.258", "http://purl.obolibrary.org/obo/ms.obo"),
    ("PRIDE", "PRIDE controlled vocabulary", "Unknown", "http://purl.obolibrary.org/obo/pride_cv.obo"),
)


@dataclass
class SpectrumFile:
    """An `ms_run` of the mzTab file: its number, its file and id formats, and the polarities seen in it."""

    number: int
    formats: dict[str, str]
    polarities: set[str] = field(default_factory=set)


def study_variables(run: dict[str, Any]) -> dict[str, list[int]]:
    """Return the indices of each group's samples. Without samples, one assay stands for the whole run."""
    groups: dict[str, list[int]] = {}
    for place, sample in enumerate(run.get("samples", ())):
        groups.setdefault(group_of(sample) or "undefined", []).append(place)
    return groups or {"undefined": [0]}


def metadata(run: dict[str, Any], files: dict[str, SpectrumFile]) -> Lines:
    """Yield the key and value of each MTD line, in the order that the specification demands."""
    yield "mzTab-version", "2.0.0-M"
    yield "mzTab-ID", "mkl-sop-results"
    yield "description", methods_paragraph(run)
    yield "software[1]", f"[MS, MS:1000799, custom unreleased software tool, mkl-sop {run['version']}]"
    stated = ((name, value) for name, value in run["settings"].items() if value is not None)
    yield from (
        (f"software[1]-setting[{n}]", f"{name} = {value}") for n, (name, value) in enumerate(stated, 1)
    )
    yield "quantification_method", "[MS, MS:1001834, LC-MS label-free quantitation analysis, ]"
    yield from _runs_and_assays([sample["name"] for sample in run.get("samples", ())], files)
    for number, (group, places) in enumerate(study_variables(run).items(), 1):
        yield f"study_variable[{number}]", group
        yield f"study_variable[{number}]-assay_refs", [f"assay[{place + 1}]" for place in places]
        yield f"study_variable[{number}]-average_function", "[MS, MS:1002962, mean, ]"
        yield f"study_variable[{number}]-variation_function", "[MS, MS:1002963, variation coefficient, ]"
        yield f"study_variable[{number}]-description", "without a group" if group == "undefined" else group
    for number, vocabulary in enumerate(_VOCABULARIES, 1):
        keys = (f"cv[{number}]-{key}" for key in ("label", "full_name", "version", "uri"))
        yield from zip(keys, vocabulary, strict=True)
    yield "database[1]", "[MS, MS:1001012, database source, candidate structures]"
    yield "database[1]-prefix", DATABASE_PREFIX
    yield "database[1]-version", "Unknown"
    yield "database[1]-uri", "urn:mkl-sop:" + quote(",".join(run["candidates"]), safe=",", errors="replace")
    yield "database[2]", "[MS, MS:1001012, database source, formulas and names without a structure]"
    yield "database[2]-prefix", ANNOTATION_PREFIX
    yield "database[2]-version", run["version"]
    yield "database[2]-uri", "urn:mkl-sop:annotations"
    yield "small_molecule-quantification_unit", _UNIT
    yield "small_molecule_feature-quantification_unit", _UNIT
    yield (
        "small_molecule-identification_reliability",
        "[MS, MS:1002955, hr-ms compound identification confidence level, ]",
    )
    yield from ((f"id_confidence_measure[{n}]", measure) for n, measure in enumerate(MEASURES.values(), 1))


def _runs_and_assays(samples: list[str], files: dict[str, SpectrumFile]) -> Lines:
    """Yield the `ms_run` and `assay` lines. The spectrum files are the first runs, then come the samples."""
    files = files or {"": SpectrumFile(1, {})}
    polarities = set().union(*(file.polarities for file in files.values()))
    of_samples = [
        (name, SpectrumFile(number, {}, polarities)) for number, name in enumerate(samples, len(files) + 1)
    ]
    for name, file in (*files.items(), *of_samples):
        yield f"ms_run[{file.number}]-location", _address(name)
        yield from ((f"ms_run[{file.number}]-{key}", term) for key, term in file.formats.items())
        for place, polarity in enumerate(
            (own for own in _POLARITIES if own in (file.polarities or _POLARITIES)), 1
        ):
            yield f"ms_run[{file.number}]-scan_polarity[{place}]", _POLARITIES[polarity]
    assays = [(name, [file]) for name, file in of_samples] or [("spectra", list(files.values()))]
    for number, (name, own_files) in enumerate(assays, 1):
        yield f"assay[{number}]", name
        yield f"assay[{number}]-ms_run_ref", [f"ms_run[{file.number}]" for file in own_files]


def _address(source: str) -> str | None:
    """Return the file's URI. A relative path stays relative, as the run's working folder is not recorded."""
    path = Path(source)
    return None if not source else path.as_uri() if path.is_absolute() else f"file:{quote(path.as_posix())}"
