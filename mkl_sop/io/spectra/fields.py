"""The named fields of a record, from any format, turned into a spectrum.

Polarity comes from the adduct, then the ion mode, then the sign of the charge. The adduct is read from any
usual field, or from the end of a name or title. A retention time without a unit is in minutes, unless its key
implies seconds, as RTINSECONDS does. matchms's `retention_time` may be either, and is read as seconds with a
notice.
"""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import numpy as np

from mkl_sop.chem.adducts import Adduct, parse_adduct, split_isotopes
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.io.spectra.peaks import PeakLines, report_decimal_comma, report_skipped
from mkl_sop.io.spectra.titles import adduct_ending, raw_scan_in
from mkl_sop.io.tables.headers import time_columns
from mkl_sop.io.values import is_blank, parse_number, plain_key
from mkl_sop.spectra.spectrum import Block, Spectrum, polarity_of
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.support.errors import ParseError, place, quoted
from mkl_sop.support.monitor import Monitor

T = TypeVar("T")

# Plain keys, in order of preference.
PRECURSOR_KEYS = (
    *("pepmass", "precursormz", "selectedionmz", "precursor", "precursormass", "precursorionmz"),
    *("precursorion", "isolationwindowtargetmz"),
)
ADDUCT_KEYS = ("adduct", "precursortype", "adducttype", "adductionname", "ion", "ionization", "iontype")
POLARITY_KEYS = ("ionmode", "polarity", "ionizationmode", "ionpolarity", "scanpolarity", "mode", "ionization")
CHARGE_KEYS = ("charge", "precursorcharge", "chargestate")
LEVEL_KEYS = ("mslevel", "spectrumtype", "mstype")
SECONDS_KEYS = ("rtinseconds", "retentiontimeinseconds", "retentiontimeseconds", "rtsec")
MINUTES_KEYS = ("rtinminutes", "retentiontime", "retentiontimemin", "rtmin", "rt", "scanstarttime")
MATCHMS_TIME_KEY = "retention_time"
FEATURE_KEYS = ("featureid", "alignmentid", "peakid", "rowid")
ID_KEYS = ("spectrumid", "accession", "db", "identifier", "id", "title", "scans", "scannumber", "scan")
NAME_KEYS = ("name", "compoundname", "compound", "moleculename", "spectrumname")
STRUCTURE_KEYS = ("smiles", "smilesformula", "canonicalsmiles", "computedsmiles", "inchi", "computedinchi")
FORMULA_KEYS = ("formula", "molecularformula", "empiricalformula")
ENERGY_KEYS = ("collisionenergy", "collision", "ce")

_CHARGE = re.compile(r"([+-]*)\s*([0-9]{0,2})(?:[.,]0*)?\s*([+-]*)")
_TIME = re.compile(
    r"(\S+?)(?:(?<!e)\s*-\s*[0-9][0-9.,]*)?[\s(\[]*(s|secs?|seconds?|m|mins?|minutes?)?(?:[\s)\]].*)?", re.I
)
_ID_IN_TEXT = re.compile(r"(?:^|\|)\s*(?:PEAK)?ID=([0-9]+)", re.I)
_MSDIAL_FIELD = re.compile(r"\|\s*(?:PEAKID|ID|MZ|ISOTOPE)=", re.I)
_METABOSCAPE_KEYS = {"ion", "polarity", "rtinminutes"}
_MSDIAL_GUESS = re.compile(r"(?:low score|w/o MS2|no MS2)\s*:", re.I)
_PAIR_IN_COMMENT = re.compile(r'"([^"=]{1,40})=([^"]*)"|\b(\w{1,40})=([^\s"|;]+)')
_ELECTRON_IONISATION = re.compile(r"\bEI\b|electron (?:impact|ioni)", re.I)
_ION_SOURCE_KEYS = ("ionization", "ionisation", "ionizationmode", "ionsource", "instrumenttype")
_PLACEHOLDER_IDS = ("-1",)


class SpectrumRecord:
    """The fields and peaks of one spectrum, while it is being read."""

    def __init__(self, source: str, line: int | None, monitor: Monitor, *, several_a_line: bool = False):
        self.source, self.line, self.monitor = source, line, monitor
        self.fields: dict[str, str] = {}
        self.peaks = PeakLines(source, monitor, several_a_line=several_a_line)
        self.warnings: list[FeatureWarning] = []
        self._lines: dict[str, int | None] = {}

    def set(self, key: str, value: str, line: int | None = None) -> None:
        """Keep a field, unless it is blank or the record has it already."""
        if key.strip().lower() == MATCHMS_TIME_KEY and re.fullmatch(r"[0-9.,]+", value.strip()):
            value += " s"
            doubt = "has no unit, and is read as seconds; matchms keeps the unit of the file that it read"
            self.monitor.notice(f"{self.source}: {MATCHMS_TIME_KEY} {doubt}.")
        key = plain_key(key)
        if key in (*PRECURSOR_KEYS, *SECONDS_KEYS, *MINUTES_KEYS):
            value = _without_brackets(value)
        is_minus_sign = key in (*POLARITY_KEYS, *CHARGE_KEYS) and value.strip() == "-"
        if key not in self.fields and (is_minus_sign or not is_blank(value)):
            self.fields[key] = value.strip()
            self._lines[key] = line or self.line

    def note_further_precursors(self) -> None:
        """Warn that several precursors were fragmented together, of which only the first is ranked."""
        text = "several precursors were fragmented together, and only the first is ranked"
        self.monitor.notice(f"{place(self.source, self.line)}: {text}.", kind="several precursors")
        self.warnings.append(FeatureWarning(WarningKind.SEVERAL_PRECURSORS, text))

    def first(self, keys: Iterable[str]) -> str | None:
        """Return the value of the first of these plain keys that the record has, or `None`."""
        return next((self.fields[key] for key in keys if key in self.fields), None)

    def to_block(self, mz: Iterable[float] | None = None, intensity: Iterable[float] | None = None) -> Block:
        """Interpret the fields, and return them with the peaks as a block.

        `mz` and `intensity`, if given, are used in place of the record's own peaks.
        """
        self._unpack_comment()
        if charge_in_pepmass := re.search(r"\s([0-9][+-])$", self.fields.get("pepmass", "")):
            self.set("charge", charge_in_pepmass[1])
        charge, charge_sign = self._read(CHARGE_KEYS, _parse_charge) or (None, None)
        mode_sign = next(filter(None, (_mode_sign(self.fields.get(key, "")) for key in POLARITY_KEYS)), None)
        # "1+" is no evidence against an adduct or an ion mode: MS-DIAL writes it in negative mode too.
        sign = mode_sign or charge_sign
        adduct_raw, adduct, adduct_problem = self._adduct(sign)
        if adduct and mode_sign and adduct.sign != mode_sign:
            conflict = f"the adduct {adduct} contradicts the ion mode; the adduct is believed"
            self.monitor.notice(f"{place(self.source, self.line)}: {conflict}.", kind="ion modes")
        sign = adduct.sign if adduct else sign
        raw_scan = raw_scan_in(self.fields.get("title", ""))
        problem = None
        if any(_ELECTRON_IONISATION.search(self.fields.get(key, "")) for key in _ION_SOURCE_KEYS):
            problem = "an EI spectrum, and only MS/MS after soft ionisation can be ranked"
        name = self.first(NAME_KEYS)
        is_msdial_guess = bool(name and _MSDIAL_GUESS.match(name))
        spectrum = Spectrum(
            np.asarray(self.peaks.mz if mz is None else mz),
            np.asarray(self.peaks.intensity if intensity is None else intensity),
            precursor_mz=self._precursor(),
            adduct=str(adduct) if adduct else None,
            polarity=polarity_of(sign) if sign else None,
            id=self._identifier(ID_KEYS) or name,
            feature_id=self._identifier(FEATURE_KEYS),
            retention_time=self._retention_time(),
            charge=charge,
            name=name,
            structure=next(
                filter(None, (self.fields.get(key, "").strip('" ') for key in STRUCTURE_KEYS)), None
            ),
            formula=self.first(FORMULA_KEYS),
            adduct_raw=adduct_raw,
            metadata=self.fields,
            source=self.source,
            line=self.line,
        )
        # A weak match of MS-DIAL ("low score:", "w/o MS2:") must not limit the candidates.
        if is_msdial_guess:
            spectrum.formula = spectrum.structure = None
        # These programs write the first adduct that they searched for on every peak that they did not assign.
        writes_default = self._is_from_msdial() or self.fields.keys() >= _METABOSCAPE_KEYS
        has_default_adduct = adduct is not None and adduct == protonated(adduct.sign) and writes_default
        return Block(
            spectrum,
            ms_level=self._ms_level() or 2,
            states_level=self._ms_level() is not None,
            adduct_is_a_hint=has_default_adduct or is_msdial_guess,
            heavy_isotopes=split_isotopes(adduct_raw or "")[1],
            warnings=tuple(self.warnings),
            is_raw_scan=raw_scan is not None and spectrum.feature_id is None,
            polarity_is_a_guess=sign == 1 and not adduct and not mode_sign,
            scan=raw_scan or self._identifier(("mergedscans", "scans", "scannumber")),
            problem=problem,
            adduct_problem=adduct_problem,
        )

    def _read(self, keys: Iterable[str], parse: Callable[[str], T]) -> T | None:
        """Return the first of these fields that can be parsed, with a notice for each that cannot."""
        for key in keys:
            if key in self.fields:
                try:
                    return parse(self.fields[key])
                except ParseError as error:
                    report_skipped(self.monitor, self.source, self._lines[key], f"{error}; it is ignored")
        return None

    def _identifier(self, keys: Iterable[str]) -> str | None:
        return self.first(key for key in keys if self.fields.get(key) not in _PLACEHOLDER_IDS)

    def _unpack_comment(self) -> None:
        """Set fields from the comment: MoNA keeps structures there, NIST the precursor, MS-DIAL the id."""
        comment = self.first(("comments", "comment")) or ""
        for match in _PAIR_IN_COMMENT.finditer(comment):
            key, value = plain_key(match[1] or match[3]), match[2] or match[4] or ""
            if key in (*STRUCTURE_KEYS, *ADDUCT_KEYS[:2], "parent") or (match[1] and key in MINUTES_KEYS):
                self.set("precursorion" if key == "parent" else key, value)
        texts = comment, self.fields.get("title", ""), self.first(NAME_KEYS) or ""
        if found := next(filter(None, map(_ID_IN_TEXT.search, texts)), None):
            for key in ("peakid", "id"):
                self.set(key, found[1])
        elif comment.isdecimal() or re.fullmatch(r"[0-9.]+_[0-9.]+(?:m/z|n)", comment):
            self.set("id", comment)

    def _precursor(self) -> float | None:
        def parse(text: str) -> float:
            # PEPMASS may go on with an intensity and a charge; MassBank lists MSn precursors with slashes.
            first = re.split(r"[\s;/]|(?<=\.[0-9]),|,(?=[0-9]+\.)", text)[0].rstrip(",")
            value = parse_number(
                first.split(",")[0] if re.match(r"[0-9]+\.", first) else first, "precursor m/z"
            )
            if "," in first and "." not in first:
                report_decimal_comma(self.monitor, self.source)
            return value

        # A precursor of 0 is how programs say that they do not know.
        return next(filter(None, (self._read([key], parse) for key in PRECURSOR_KEYS)), None)

    def _retention_time(self) -> float | None:
        seconds = self._read(SECONDS_KEYS, lambda text: parse_time(text, 1.0))
        time = self._read(MINUTES_KEYS, lambda text: parse_time(text, 60.0)) if seconds is None else seconds
        for other in time_columns(keys := list(self.fields)) if time is None else ():
            # A bare "time" may be that of day.
            if keys[other.column] not in (*SECONDS_KEYS, *MINUTES_KEYS, "time"):
                return self._read([keys[other.column]], partial(parse_time, seconds_per_unit=other.unit))
        return time

    def _ms_level(self) -> int | None:
        for key in LEVEL_KEYS:
            if level := re.fullmatch(r"(?:ms)?\s*([1-9])(?:[.,]0)?|ms", self.fields.get(key, "").lower()):
                return int(level[1] or 1)
        return 1 if self.fields.get("spectype", "").upper() == "CORRELATED MS" else None

    def _is_from_msdial(self) -> bool:
        name, comment = self.first(NAME_KEYS) or "", self.first(("comments", "comment")) or ""
        if any(_MSDIAL_FIELD.search(text) for text in (name, comment, self.fields.get("title", ""))):
            return True
        # Older versions write only a running number as the comment.
        is_numbered = comment.isdecimal() and {"precursortype", "retentiontime"} <= self.fields.keys()
        return is_numbered or name == "Unknown"

    def _adduct(self, sign: int | None) -> tuple[str | None, Adduct | None, str | None]:
        """Return the adduct as written, as parsed, and the reason if a stated one cannot be parsed."""
        unread = None
        for key in ADDUCT_KEYS:
            if text := self.fields.get(key):
                try:
                    return text, parse_adduct(split_isotopes(text)[0], sign), None
                except ParseError as error:
                    # The last keys also name ion sources, as in "Ionization: ESI".
                    if key in ADDUCT_KEYS[:4] or text.startswith("["):
                        report_skipped(self.monitor, self.source, self._lines[key], str(error))
                        unread = unread or (text, None, str(error))
        for key in (*NAME_KEYS, "title"):
            if not unread and (ending := adduct_ending(self.fields.get(key, ""))):
                try:
                    return ending, parse_adduct(split_isotopes(ending)[0], sign), None
                except ParseError:
                    continue
        return unread or (None, None, None)


def _without_brackets(text: str) -> str:
    """Return the first member of a Python tuple or list, as matchms and pyteomics leave them in files."""
    match = re.fullmatch(r"\s*[(\[]\s*(.*?)\s*(?:,(?![0-9]+\s*[)\]]\s*$).*)?[)\]]\s*", text[:200])
    return re.sub(r"^(?:np\.)?float\d*\((.*)\)$", r"\1", match[1]).strip("'\"") if match else text


def _parse_charge(text: str) -> tuple[int | None, int | None]:
    """Return a charge's size and sign, each `None` if unknown. Of `2+ and 3+` the first counts."""
    first = re.split(r"\band\b|,\s*(?=[1-9])|/", text.lower().replace("−", "-"))[0].strip(" '\"[]()")
    if sign := _mode_sign(first):
        return None, sign
    match = _CHARGE.fullmatch(first)
    if not match or not first:
        raise ParseError(f"the charge {quoted(text)} is not understood")
    signs = match[1] + match[3]
    size = int(match[2] or len(signs))
    # A charge of 0 is how programs say that they do not know; its "+" then means nothing.
    return size or None, -1 if "-" in signs else 1 if signs and size else None


def _mode_sign(text: str) -> int | None:
    match = re.fullmatch(r"(?:esi|apci)?[\s(_]*(pos\w*|p|\+|neg\w*|n|-)\)?(?: .*)?", text.lower())
    return None if not match else 1 if match[1][0] in "p+" else -1


def parse_time(text: str, seconds_per_unit: float) -> float | None:
    """Return a retention time in seconds, or `None` for the placeholder -1.

    A unit in the text overrules `seconds_per_unit`. Of a range of times, the start counts.
    """
    if re.fullmatch(r"-1(?:[.,]0*)?", text):
        return None
    match = _TIME.fullmatch(text[:100])
    if match and match[2]:
        seconds_per_unit = 1.0 if match[2].lower().startswith("s") else 60.0
    return round(parse_number(match[1] if match else text, "retention time") * seconds_per_unit, 6)
