"""A run's results as DataFrames, and the tables and counts that are derived from them.

A large run is handled in parts: each is a `ResultTables` of some features. In the signatures, `run` is the
content of run.json.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from mkl_sop.results import columns
from mkl_sop.results.columns import TABLES_BY_FEATURE, OutputTable
from mkl_sop.results.feature_result import SKIPPED
from mkl_sop.spectra.cleaning import CLEANING_STEPS
from mkl_sop.spectra.warnings import WarningKind
from mkl_sop.support.text import one_line

FEATURES_PER_PART = 500
_ANSWERS_SHOWN = 10


def _empty(table: OutputTable[Any]) -> Callable[[], pd.DataFrame]:
    return lambda: table.frame([])


@dataclass(frozen=True, eq=False, repr=False)
class ResultTables:
    """All that `identify` found, for some features or for all. The public `Results` is one of these.

    Programs call its constructor, so a new field needs a default and a keyword.
    """

    identifications: pd.DataFrame
    features: pd.DataFrame
    rejected_structures: pd.DataFrame
    notices: list[str]
    formulas: pd.DataFrame = field(default_factory=_empty(columns.FORMULAS))
    warnings: pd.DataFrame = field(default_factory=_empty(columns.WARNINGS))
    library_matches: pd.DataFrame = field(default_factory=_empty(columns.LIBRARY_MATCHES))
    analogues: pd.DataFrame = field(default_factory=_empty(columns.ANALOGUES))
    suspects: pd.DataFrame = field(default_factory=pd.DataFrame)
    compounds: pd.DataFrame = field(default_factory=_empty(columns.COMPOUNDS))
    """The compounds of these features, even those whose other features are in another part."""
    quantities: pd.DataFrame = field(default_factory=_empty(columns.QUANTITIES))
    _run: dict[str, Any] = field(default_factory=dict)
    """What run.json says about the inputs, the settings and the model."""
    _evidence: dict[str, str] | None = None
    """A line of JSON for each feature that has any, by its id. Format 1 and `--tables-only` have none."""
    family_links: pd.DataFrame = field(default_factory=_empty(columns.FAMILY_LINKS), kw_only=True)


def concatenated(parts: Sequence[ResultTables]) -> ResultTables:
    """Return the parts of one run as one `ResultTables`, in which each compound occurs once."""
    frames: dict[str, Any] = {
        table.name: pd.concat([getattr(part, table.name) for part in parts], ignore_index=True)
        for table in (*TABLES_BY_FEATURE, columns.COMPOUNDS, columns.QUANTITIES)
    }
    frames[columns.COMPOUNDS.name] = frames[columns.COMPOUNDS.name].drop_duplicates(
        "compound_id", ignore_index=True
    )
    lines = {name: line for part in parts for name, line in (part._evidence or {}).items()}
    return replace(parts[0], **frames, _evidence=None if parts[0]._evidence is None else lines)


def tidied(results: ResultTables) -> ResultTables:
    """Return the results as mkl-sop writes them, however a user has sorted, filtered or extended them.

    Added columns are dropped. The other tables keep only the rows of the features in `features`, and those
    with rows by feature follow its order.
    """
    features = _own_columns(results.features, columns.FEATURES)
    order = {name: place for place, name in enumerate(features["feature_id"])}
    frames: dict[str, Any] = {columns.FEATURES.name: features}
    for table in (table for table in TABLES_BY_FEATURE if table.name not in frames):
        frame = _own_columns(getattr(results, table.name), table)
        frame = frame.assign(place=frame["feature_id"].map(order)).dropna(subset="place")
        keys = ["place", "rank"] if "rank" in frame else ["place"]
        frames[table.name] = frame.sort_values(keys, kind="stable").drop(columns="place")
    compounds = _own_columns(results.compounds, compounds_table(results._run))
    frames["compounds"] = compounds[
        compounds["compound_id"].isin(features.get("compound_id", features["feature_id"]))
    ]
    quantities = _own_columns(results.quantities, quantities_table(results._run))
    frames["quantities"] = features[["feature_id"]].merge(quantities, on="feature_id")
    return replace(results, **frames)


def for_features(results: ResultTables, features: pd.DataFrame) -> ResultTables:
    """Return the tidied results of only these rows of the table `features`."""
    kept = tidied(replace(results, features=features))
    if results._evidence is None:
        return kept
    names = (one_line(name) for name in kept.features["feature_id"])
    return replace(kept, _evidence={name: line for name in names if (line := results._evidence.get(name))})


def quantities_table(run: dict[str, Any]) -> OutputTable[Any]:
    """Return the declaration of this run's quantities.tsv, with a column of areas for each sample."""
    return columns.QUANTITIES.with_numbers(sample["name"] for sample in run.get("samples", ()))


def group_of(sample: dict[str, Any]) -> str:
    """Return the group of a sample of run.json. Without one, it is "blank" for a blank, and otherwise ""."""
    return str(sample["group"] or "blank" * sample["is_blank"])


def compound_area_columns(samples: Sequence[dict[str, Any]]) -> dict[str, list[str]]:
    """Return the area columns of compounds.tsv, each with the samples whose mean it holds.

    There is one for each sample, and then `mean_<group>` for each group.
    """
    means: dict[str, list[str]] = {sample["name"]: [sample["name"]] for sample in samples}
    for group in dict.fromkeys(filter(None, map(group_of, samples))):
        name = f"mean_{one_line(group)}"
        while name in means:
            name += "_"
        means[name] = [sample["name"] for sample in samples if group_of(sample) == group]
    return means


def compounds_table(run: dict[str, Any]) -> OutputTable[Any]:
    """Return the declaration of this run's compounds.tsv, with the area columns of its samples and groups."""
    return columns.COMPOUNDS.with_numbers(run.get("compound_areas", ()))


def compounds_frame(rows: Iterable[list[Any]], run: dict[str, Any]) -> pd.DataFrame:
    """Return the rows as compounds.tsv, with each compound once and with the groups' mean areas.

    A row may end in its samples' areas. A missing area is left out of a mean.
    """
    table = columns.COMPOUNDS.with_numbers(sample["name"] for sample in run["samples"])
    frame = table.frame(row + [None] * (len(table.columns) - len(row)) for row in rows)
    means = {
        name: frame[own].mean(axis=1) for name, own in run["compound_areas"].items() if name not in frame
    }
    return pd.concat([frame, pd.DataFrame(means)], axis=1).drop_duplicates("compound_id", ignore_index=True)


def best_hits(results: ResultTables) -> pd.DataFrame:
    """Return the table of best_hits.tsv: every feature with its first hit. `results` must be tidied."""
    best = results.identifications.drop_duplicates("feature_id").drop(columns="rank")
    last = [name for name in columns.BEST_HITS_LAST_COLUMNS if name in results.features]
    best = best.drop(columns=last, errors="ignore")
    merged = results.features[columns.BEST_HITS_FEATURE_COLUMNS].merge(best, on="feature_id", how="left")
    texts = {name: "" for name, dtype in columns.IDENTIFICATIONS.dtypes.items() if dtype is str}
    merged = merged.astype({"n_tied": columns.OPTIONAL_INT}).fillna(texts).join(results.features[last])
    likeliest = (
        results.formulas.drop_duplicates("feature_id").set_index("feature_id").reindex(merged["feature_id"])
    )
    return merged.assign(
        likeliest_formula=likeliest["formula"].fillna("").array,
        likeliest_adduct=likeliest["adduct"].fillna("").array,
        likeliest_probability=likeliest["probability"].array,
        warnings=results.features["reason"],
    )


def peaks(results: ResultTables) -> pd.DataFrame:
    """Return the table of peaks.tsv, from the stored evidence. `results` must be tidied.

    The peaks are annotated by the best hit or, for a feature without hits, by the likeliest formula.
    """
    best = dict(results.identifications.drop_duplicates("feature_id")[["feature_id", "smiles"]].to_numpy())
    rows = []
    for name, line in zip(results.features["feature_id"], evidence_by_row(results), strict=True):
        if line:
            found = json.loads(line)
            hit = found["hits"].get(best.get(name), {})
            reading = hit.get("reading", None if found["hits"] or not found["readings"] else 0)
            blanks = [""] * len(found["mz"])
            formulas = blanks if reading is None else found["readings"][reading]["formulas"]
            described = zip(
                found["mz"], found["intensity"], formulas, hit.get("substructures", blanks), strict=True
            )
            own: list[tuple[Any, ...]] = [
                (name, mz, height, *(formula or ("", None, "")), substructure, None)
                for mz, height, formula, substructure in described
            ]
            own += [
                (name, mz, height, "", None, "", "", light) for mz, height, light in found.get("isotopes", [])
            ]
            rows += sorted(own, key=lambda row: row[1])
    return columns.PEAKS.frame(rows)


def evidence_by_row(results: ResultTables) -> Iterator[str | None]:
    """Yield each feature's evidence as a line of JSON, or `None`, in the order of `features`."""
    return ((results._evidence or {}).get(one_line(str(name))) for name in results.features["feature_id"])


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows as dicts of plain Python values, with `None` for what is missing."""
    missing: Any = None
    cells = {str(name): column.to_numpy(object, na_value=missing).tolist() for name, column in frame.items()}
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def by_feature(frame: pd.DataFrame) -> defaultdict[str, list[dict[str, Any]]]:
    """Return the table's `records` grouped by `feature_id`, without that column."""
    rows_of = defaultdict(list)
    for row in records(frame):
        rows_of[row.pop("feature_id")].append(row)
    return rows_of


@dataclass
class Tally:
    """Counts over all the features of a run, for the terminal's summary and the report's overview."""

    statuses: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    """Why features were not ranked."""
    removed_peaks: Counter[str] = field(default_factory=Counter)
    """How many peaks each step of cleaning removed."""
    levels: Counter[str] = field(default_factory=Counter)
    """How many compounds have each confidence level."""
    relations: Counter[str] = field(default_factory=Counter)
    """How features joined their compounds. Each compound's main feature counts under ""."""
    named: int = 0
    """How many compounds have a credible name."""
    in_blanks: int = 0
    answers: list[dict[str, Any]] = field(default_factory=list)
    """A few compounds' rows of annotated.tsv, in its order. Those that have a name are preferred."""
    run: dict[str, Any] = field(default_factory=dict)
    ions: set[str] = field(default_factory=set)
    """The adducts that the features were given."""

    @property
    def described_run(self) -> dict[str, Any]:
        """The content of run.json with the adducts that were assigned, as `methods_paragraph` takes it."""
        return self.run | {"assigned_ions": sorted(self.ions)}

    def commonest_reasons(self, most: int) -> list[tuple[str, int]]:
        """Return the `most` commonest reasons why features were not ranked, with their counts.

        One more entry counts all other reasons, so that the counts add up.
        """
        reasons = self.reasons.most_common(most)
        others = self.reasons.total() - sum(count for _, count in reasons)
        return reasons + [("other reasons, which warnings.tsv gives", others)] * bool(others)

    def add(self, part: ResultTables, annotated: pd.DataFrame) -> None:
        """Count the features of one part. `annotated` is the part's table of annotated.tsv."""
        self.run = part._run
        is_main = (annotated["feature_id"] == annotated["compound_id"]) & (part.features["status"] != SKIPPED)
        some = annotated[is_main].groupby(annotated["name"] == "").head(_ANSWERS_SHOWN)
        shown = [*self.answers, *records(some)]
        places = sorted(range(len(shown)), key=lambda place: not shown[place]["name"])[:_ANSWERS_SHOWN]
        self.answers = [shown[place] for place in sorted(places)]
        self.ions.update(ion for label in annotated["adduct"] if (ion := label.partition(" ")[0])[:1] == "[")
        self.statuses.update(part.features["status"])
        self.reasons.update(
            part.warnings.loc[part.warnings["kind"] == WarningKind.NOT_RANKED.value, "warning"]
        )
        self.relations.update(part.features.get("relation", [""] * len(part.features)))
        own = part.compounds[part.compounds["compound_id"].isin(part.features["feature_id"])]
        self.levels.update(own["level"])
        self.named += int((own["name"] != "").sum())
        self.in_blanks += int((part.warnings["kind"] == WarningKind.IN_BLANKS.value).sum())
        for step in CLEANING_STEPS:
            if f"n_{step}" in part.features:
                self.removed_peaks[step] += int(part.features[f"n_{step}"].sum())


def _own_columns(frame: pd.DataFrame, table: OutputTable[Any]) -> pd.DataFrame:
    """Return the frame without any columns that a user has added, and with its text columns as text."""
    kept = frame[[name for name in table.dtypes if name in frame]].reset_index(drop=True)
    texts = {name: kept[name] for name, dtype in table.dtypes.items() if dtype is str and name in kept}
    changed = {name: column for name, column in texts.items() if column.dtype != "str" or column.hasnans}
    return kept.assign(
        **{name: column.astype(object).fillna("").astype(str) for name, column in changed.items()}
    )
