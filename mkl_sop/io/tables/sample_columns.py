"""Where each program puts ids, m/z values, times and samples in its quantification table."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mkl_sop.io.tables.rows import Row, Table
from mkl_sop.io.values import is_blank, plain_key


@dataclass(frozen=True)
class SampleColumn:
    column: int
    name: str
    group: str = ""
    kind: str = ""
    """Such as Blank or QC."""


@dataclass(frozen=True)
class Layout:
    """Columns go by plain keys, in order of preference."""

    program: str
    ids: Sequence[str]
    mz: Sequence[str]
    times: Sequence[str]
    seconds_per_unit: float
    samples: Callable[[Table, Sequence[Row]], list[SampleColumn]]
    """From the table and its first rows."""
    also: Sequence[str] = ()
    """Further columns that tell it from other tables."""

    def fits(self, keys: Sequence[str]) -> bool:
        required = (self.mz, self.times, *([key] for key in self.also), *filter(None, [self.ids]))
        return all(any(key in keys for key in choices) for choices in required)


def _named_like(*patterns: str) -> Callable[[Table, Sequence[Row]], list[SampleColumn]]:
    """The columns of the first pattern that any column fits. Its group is the sample's name."""

    def samples(table: Table, _: Sequence[Row]) -> list[SampleColumn]:
        for pattern in patterns:
            matches = (re.fullmatch(pattern, title, re.I) for title in table.header)
            if found := [SampleColumn(column, match[1]) for column, match in enumerate(matches) if match]:
                return found
        return []

    return samples


def _after(table: Table, keys: Sequence[str]) -> list[SampleColumn]:
    start = max(table.columns(keys), default=len(table.header)) + 1
    return [
        SampleColumn(column, name) for column, name in enumerate(table.header) if column >= start and name
    ]


def _of_msdial(table: Table, _: Sequence[Row]) -> list[SampleColumn]:
    """Rows above the header give each sample's class and type, and mark the classes' statistics."""
    labelled = {plain_key(next(filter(None, row.cells))): row for row in table.above}
    groups, kinds = (labelled.get(key, Row(0, [])) for key in ("class", "filetype"))
    return [
        SampleColumn(sample.column, sample.name, groups.cell(sample.column), kinds.cell(sample.column))
        for sample in _after(table, ["msmsspectrum"])
        if not any(row.cell(sample.column) in ("Average", "Stdev") for row in table.above)
    ]


def _of_msdial_peak_list(table: Table, _: Sequence[Row]) -> list[SampleColumn]:
    return [SampleColumn(column, "area") for column in table.columns(["area"])]


def _of_metaboscape(table: Table, _: Sequence[Row]) -> list[SampleColumn]:
    return _after(table, ["maxintensity", "cas", "kegg", "adduct", "molecularformula", "pepmass", "rt"])


def _of_progenesis(table: Table, _: Sequence[Row]) -> list[SampleColumn]:
    """A heading stands over the first column of its block, and so does each condition."""
    if len(table.above) < 2:
        return []
    blocks: dict[str, list[SampleColumn]] = {}
    heading = group = ""
    for column, name in enumerate(table.header):
        heading = plain_key(table.above[-2].cell(column)) or heading
        group = table.above[-1].cell(column) or group
        if plain_key(name).startswith("accepted"):
            break
        blocks.setdefault(heading, []).append(SampleColumn(column, name, group))
    return next((blocks[key] for key in ("normalisedabundance", "rawabundance") if key in blocks), [])


def _of_xcms(table: Table, rows: Sequence[Row]) -> list[SampleColumn]:
    """The samples follow the counts of peaks in each class, which never exceed the number of peaks."""
    others, peaks = ("peakidx", "mslevel", "isotopes", "adduct", "pcgroup"), table.column(["npeaks"])
    samples = [sample for sample in _after(table, ["npeaks"]) if plain_key(sample.name) not in others]

    def is_count(column: int) -> bool:
        pairs = [(row.cell(column), row.cell(peaks)) for row in rows if not is_blank(row.cell(column))]
        are_small = (own.isdecimal() and most.isdecimal() and int(own) <= int(most) for own, most in pairs)
        return len(pairs) == len(rows) and all(are_small)

    while samples and is_count(samples[0].column):
        samples.pop(0)
    return samples


MSDIAL_LAYOUTS = [
    Layout("MS-DIAL", ["alignmentid"], ["averagemz"], ["averagertmin"], 60, _of_msdial),
    Layout("MS-DIAL", ["peakid"], ["precursormz"], ["rtmin"], 60, _of_msdial_peak_list),
]
LAYOUTS = [
    Layout(
        "MZmine",
        ["rowid"],
        ["rowmz"],
        ["rowretentiontime"],
        60,
        _named_like(r"(.+?)(?: filtered)? Peak area", r"(.+?)(?: filtered)? Peak height"),
    ),
    *MSDIAL_LAYOUTS,
    Layout("MetaboScape", ["featureid"], ["pepmass"], ["rt"], 1, _of_metaboscape),
    Layout("Progenesis", ["compound"], ["mz"], ["retentiontimemin"], 60, _of_progenesis),
    # R writes the ids first, under any name or none.
    Layout("XCMS", [], ["mzmed", "mz"], ["rtmed", "rt"], 1, _of_xcms, also=["npeaks"]),
    Layout("MZmine", ["id"], ["mz"], ["rt"], 60, _named_like("datafile:(.+):area", "datafile:(.+):height")),
]
