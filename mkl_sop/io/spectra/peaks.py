"""Lines of peaks, in the spellings of all the text formats."""

import math
import re

import numpy as np

from mkl_sop.io.values import checked_number, parse_number
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import are_valid_peaks
from mkl_sop.support import limits
from mkl_sop.support.errors import InputError, ParseError, place, quoted
from mkl_sop.support.monitor import Monitor

_PEAK_START = re.compile(r"""["(\[]?\s*(?:[-+−]?[.,]?[0-9]|[-+]?(?:nan|inf|infinity)(?:[\s;,]|$))""", re.I)
_ANNOTATION = re.compile(r'\s"[^"]*"|\s#.*')
_NUMBER = r"[0-9][0-9.]*(?:[eE][-+]?[0-9]+)?"
_TWO_WITH_ONE_COMMA = re.compile(rf"({_NUMBER}) ?, ?({_NUMBER})[,;]?")
_GROUPED_DIGITS = re.compile(r"[1-9][0-9]{0,2}([,. '\u00a0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:[.,][0-9]+)?")
_TWO_CELLS = re.compile(r'"?([0-9][0-9.,]*)"?(?:[;\t]|,(?="))"?([0-9][0-9.,\' \u00a0\u202f]*)"?')


def looks_like_peak(line: str) -> bool:
    """Return whether the line starts with a number, NaN or infinity, possibly after a quote or bracket."""
    return _PEAK_START.match(line) is not None


class PeakLines:
    """Gathers one spectrum's peaks. A damaged line is reported by number, and the others are kept."""

    def __init__(self, source: str, monitor: Monitor, *, several_a_line: bool = False) -> None:
        self.source, self.monitor, self.several_a_line = source, monitor, several_a_line
        self.mz: list[float] = []
        self.intensity: list[float] = []

    def add(self, number: int | None, line: str) -> None:
        """Add the peak on a line of text, or its several peaks if `several_a_line` is set.

        `number` is the line's number, for notices.
        """
        try:
            first, second = line.split()
            mz, intensity = float(first), float(second)
            is_plain = 0 <= mz < math.inf and 0 <= intensity < math.inf and line.isascii() and "_" not in line
        except ValueError:
            is_plain = False
        if is_plain:
            self._keep(number, mz, intensity)
        else:
            for cells in self._cells(line):
                self.add_cells(number, cells)

    def add_cells(self, number: int | None, cells: list[str]) -> None:
        """Add the peak whose m/z and intensity are the first two cells, or skip it with a notice."""
        try:
            mz, intensity = self._parse(cells)
        except ParseError as error:
            report_skipped(self.monitor, self.source, number, f"{error}; this peak is skipped")
        else:
            self._keep(number, mz, intensity)

    def valid_part(self, number: int | None, peaks: Peaks) -> Peaks:
        """Return the finite, non-negative peaks in order of m/z, with one notice about any others.

        This is for peaks that come as arrays. They are not added to this object.
        """
        valid = are_valid_peaks(peaks.mz, peaks.intensity)
        for faulty in np.flatnonzero(~valid)[:1]:
            try:
                checked_number(peaks.mz[faulty], "m/z")
                checked_number(peaks.intensity[faulty], "intensity")
            except ParseError as error:
                report_skipped(
                    self.monitor, self.source, number, f"{error}; {(~valid).sum()} such peaks are skipped"
                )
        peaks = peaks.select(valid)
        return peaks.select(np.argsort(peaks.mz, kind="stable"))

    def _keep(self, number: int | None, mz: float, intensity: float) -> None:
        self.mz.append(mz)
        self.intensity.append(intensity)
        if len(self.mz) > limits.PEAKS_PER_SPECTRUM:
            raise too_many_peaks(self.source, number)

    def _cells(self, line: str) -> list[list[str]]:
        """Split an irregular line into a list of cells for each peak on it."""
        if (pair := _TWO_CELLS.fullmatch(line)) and _GROUPED_DIGITS.fullmatch(pair[2]):
            return [[pair[1], pair[2]]]
        line = _ANNOTATION.sub("", line).replace('"', "").strip()
        if pair := _TWO_WITH_ONE_COMMA.fullmatch(line):
            # "83,0604" alone is an m/z that has lost its intensity, not two numbers.
            return [[line]] if re.match("0[0-9]", pair[2]) and "." not in line else [[pair[1], pair[2]]]
        # A comma divides cells if a space is next to it, or if it stands between two decimal points.
        line = re.sub(r",\s|\s,|,$", " ", re.sub(rf"^([0-9]+\.[0-9]+),({_NUMBER}),?", r"\1 \2 ", line))
        groups = [
            re.split(r"[\s:]+", group.strip()) for group in re.split(r"[;()\[\]]", line) if group.strip()
        ]
        cells = [cell for group in groups for cell in group]
        if self.several_a_line and len(groups) > 1 and len(groups[0]) == len(groups[1]) == 2:
            return [group for group in groups if looks_like_peak(group[0])]
        if self.several_a_line and len(cells) % 2 == 0 and all(map(_is_number, cells)):
            return [cells[start : start + 2] for start in range(0, len(cells), 2)]
        return [cells]

    def _parse(self, cells: list[str]) -> tuple[float, float]:
        if len(cells) < 2:
            raise ParseError(f"{quoted(' '.join(cells))} is not an m/z with an intensity")
        mz, intensity = cells[:2]
        # The m/z shows which sign is the decimal one, so any other groups an intensity's thousands.
        decimal_signs = "." if "." in mz else "," if "," in mz else ".,"
        if (grouped := _GROUPED_DIGITS.fullmatch(intensity)) and grouped[1] not in decimal_signs:
            intensity = intensity.replace(grouped[1], "")
        values = parse_number(mz, "m/z"), parse_number(intensity, "intensity")
        if any("," in cell and "." not in cell for cell in (mz, intensity)):
            report_decimal_comma(self.monitor, self.source)
        return values


def _is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell.replace(",", ".")) is not None


def too_many_peaks(source: str, line: int | None) -> InputError:
    """Return the error to raise for a spectrum with more peaks than the limit."""
    return InputError(source, f"a spectrum has more than {limits.PEAKS_PER_SPECTRUM:,} peaks", line)


def report_skipped(monitor: Monitor, source: str, line: int | None, cause: str) -> None:
    """Give a notice about damaged input, with its file and line."""
    monitor.notice(f"{place(source, line)}: {cause}.", kind="damaged lines")


def report_decimal_comma(monitor: Monitor, source: str) -> None:
    """Give a notice, once for each file, that its numbers are read with a decimal comma."""
    monitor.notice(f"{source}: numbers are written with a decimal comma, and read as such.")
