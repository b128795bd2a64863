"""Writing predicted spectra as an MSP library."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from mkl_sop.spectra.spectrum import Spectrum
from mkl_sop.support.files import atomic_path, leading_bytes
from mkl_sop.support.text import one_line

_MARK = "Predicted by mkl-sop"


def write_predicted(spectra: Iterable[Spectrum], path: Path) -> int:
    """Write the library atomically, and return how many spectra it has."""
    count, comment = 0, f"{_MARK} {version('mkl-sop')}, not measured"
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as stream:
        for spectrum in spectra:
            stream.write(_record(spectrum, comment))
            count += 1
    return count


def is_predicted_library(path: Path) -> bool:
    """Return whether `write_predicted` wrote every record of the file.

    A file with any other record is the user's own work, and must not be overwritten.
    """
    if _MARK.encode() not in leading_bytes(path, 2**16):
        return False
    with path.open("rb") as lines:
        marks = (
            line.startswith(f"Comments: {_MARK}".encode()) - line.lower().startswith(b"name")
            for line in lines
        )
        return sum(marks) == 0


def _record(spectrum: Spectrum, comment: str) -> str:
    fields = {
        "Name": spectrum.name,
        "DB#": spectrum.id,
        "Spectrum_type": "MS2",
        "Precursor_type": spectrum.adduct,
        "PrecursorMZ": f"{spectrum.precursor_mz:.5f}",
        "Ion_mode": spectrum.polarity,
        "Formula": spectrum.formula,
        "SMILES": spectrum.structure,
        "InChIKey": spectrum.metadata["inchikey"],
        "Instrument_type": "in-silico",
        "Predicted": "true",
        "Comments": comment,
        "Num Peaks": len(spectrum.mz),
    }
    lines = [f"{key}: {one_line(str(value))}" for key, value in fields.items()]
    lines += [f"{mz:.5f} {height:.2f}" for mz, height in zip(spectrum.mz, spectrum.intensity, strict=True)]
    return "\n".join(lines) + "\n\n"
