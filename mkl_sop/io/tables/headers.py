"""One vocabulary for the headers of every program's tables. Headers are compared as plain keys."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from mkl_sop.io.tables.ion_identities import IDENTITY_KEYS

MINUTE, SECOND = 60.0, 1.0

# In order of preference.
ID_KEYS = (
    *("rowid", "alignmentid", "peakid", "featureid", "optglobalfeatureid", "smfid", "idnumber", "rownames"),
    "compoundsid",
)
# These are ids only if they tell all rows apart. R gives its row names no header.
POSSIBLE_ID_KEYS = ("id", "feature", "compound", "name", "")
ADDUCT_KEYS = (
    *("bestion", "ionidentitiesionidentities", "adducttype", "adductionname", "adduct", "adduction"),
    "referenceion",
)
NEUTRAL_MASS_KEYS = (
    *("monoisotopicmass", "neutralmass", "exactmass", "monoisomass", "monoisotopicmassda", "neutralmassda"),
    *("exactmassda", "calcmw", "mass", "massda"),
)
# MetaboScape writes the neutral mass under this header, and other programs the m/z.
MASS_OR_MZ_KEY = "pepmass"
# Where headers do not mark the samples, the samples' columns are those after these.
LAST_BEFORE_SAMPLES = ("msmsspectrum", "maxintensity", "npeaks")
# A table of one sample has its areas in one of these columns.
ONLY_AREA_KEYS = ("area", "peakarea", "into", "abundance", "height", "peakheight", "intensity")

_AVERAGE = "row|average|avg|mean|median|med|apex|cf|exp|expected|measured|observed"
_MZ = re.compile(rf"(?:{_AVERAGE}|precursor|theoretical)?(?:mz|moverz|masstocharge)(?:{_AVERAGE}|da)?")
_TIME = re.compile(
    rf"(?:{_AVERAGE}|library|standard)?(?P<name>rt|tr|rtime|rettime|retentiontime|retention|time)(?:{_AVERAGE})?"
    r"(?:in)?(?:(?P<seconds>s|secs?|seconds?)|(?P<minutes>m|mins?|minutes?))?"
)
# Columns of numbers that are no sample: other measures of a feature, and statistics over the samples.
_DESCRIPTIVE = re.compile(
    r"(?:mz|rt|rtime|retentiontime\w*?)(?:min|max|start|end|left\w*|right\w*|width|range\w*)"
    r"|(?:row)?(?:charge|z|ccs|mobility|ionmobility\w*|drifttime|quality|width|fwhm|snr|sn|score|ppm|mslevel)"
    r"|parentmasstrackid|cselectivity|goodnessfitting|detectioncounts"
    r"|peakidx|isotopes|partners|identifiedbyn|neutralmmass|automs2verify|kegg|cas|hmdb|pubchem|comments?"
    r"|(?:molecular)?formula|molecularweight|sharedname|areamax|(?:max|min)(?:area|height)"
    r"|mean|average|median|total|sum|min|max|sd|stdev|cv|rsd|fold|(?:log2?)?(?:foldchange|fc)|tstat|anova"
    r"|(?:adj)?[pq](?:val|value)|fdr"
)
# The unit of a time whose header states none, by a column that identifies the exporting program.
_UNIT_BY_COLUMN = {
    **dict.fromkeys(("rowretentiontime", "rtrangemin"), MINUTE),
    **dict.fromkeys(("rtmed", "npeaks", "rtime", "rtcf", MASS_OR_MZ_KEY), SECOND),
}


class Firmness(IntEnum):
    """How certain the unit of a retention time is, and so how much evidence it takes to overrule it."""

    ASSUMED = 1
    USUAL = 2
    """The header states no unit, but the program that wrote the file is known to use this one."""
    STATED = 3


class TimeColumn(NamedTuple):
    """A column of retention times, with their unit and how certain that unit is."""

    column: int
    unit: float
    """Seconds per unit: 60 for minutes, 1 for seconds."""
    firmness: Firmness


def mz_columns(keys: Sequence[str]) -> list[int]:
    """Return the indices of the columns whose plain keys name an m/z."""
    return [column for column, key in enumerate(keys) if _MZ.fullmatch(key)]


def time_columns(keys: Sequence[str]) -> list[TimeColumn]:
    """Return the columns of retention times, in order of preference.

    Columns that state their unit come first, and a header that only says "time" comes last. Times are taken
    as minutes if neither the header nor the exporting program shows their unit.
    """
    usual = next((unit for key, unit in _UNIT_BY_COLUMN.items() if key in keys), None)
    found = []
    for column, key in enumerate(keys):
        # XCMS's rtmin is the start of a peak, and not in minutes.
        if (match := _TIME.fullmatch(key)) and not (key == "rtmin" and "rtmax" in keys):
            stated = SECOND if match["seconds"] else MINUTE if match["minutes"] else None
            firmness = Firmness.STATED if stated else Firmness.USUAL if usual else Firmness.ASSUMED
            found.append(
                (match["name"] == "time", -firmness, TimeColumn(column, stated or usual or MINUTE, firmness))
            )
    return [column for *_, column in sorted(found)]


def is_descriptive(key: str) -> bool:
    """Return whether a column with this plain key describes a feature, and so is not a sample."""
    listed = (ID_KEYS, POSSIBLE_ID_KEYS, ADDUCT_KEYS, NEUTRAL_MASS_KEYS, ONLY_AREA_KEYS, IDENTITY_KEYS)
    is_listed = key == MASS_OR_MZ_KEY or any(key in keys for keys in (*listed, LAST_BEFORE_SAMPLES))
    return is_listed or any(pattern.fullmatch(key) for pattern in (_MZ, _TIME, _DESCRIPTIVE))
