"""What each command prints when it is done."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mkl_sop.cli.console import say, shortened, show_table, terminal_width
from mkl_sop.report import benchmark_tables, model_card
from mkl_sop.results.feature_result import NO_CANDIDATES, RANKED, SKIPPED
from mkl_sop.results.files import own_files
from mkl_sop.results.tables import Tally
from mkl_sop.spectra.cleaning import describe_removed
from mkl_sop.study.error_rates import describe_error_rate
from mkl_sop.study.prior import describe_prior
from mkl_sop.support.text import counted

if TYPE_CHECKING:
    from mkl_sop.report.benchmark_results import BenchmarkResults

_REASONS_SHOWN = 3
_LONGEST_ID = 14
_UNKNOWN = "(unknown)"
_RELATIONS = {"adduct": "adduct", "isotopologue": "isotopologue", "fragment": "in-source fragment"}


def show_results(tally: Tally, folder: Path) -> None:
    """Print the summary of `identify`: some answers, the run's counts, and where its files are."""
    counts, compounds = tally.statuses, tally.relations[""]
    if tally.answers:
        _show_answers(tally.answers)
        if compounds > len(tally.answers):
            say(f"... and {counted(compounds - len(tally.answers), 'more compound')}.")
    say(
        f"Features: {counts[RANKED]:,} of {counts.total():,} ranked, "
        f"{counts[NO_CANDIDATES]:,} without candidates, {counts[SKIPPED]:,} skipped."
    )
    for reason, count in tally.commonest_reasons(_REASONS_SHOWN):
        say(f"  {count:,}: {reason}")
    if joined := tally.relations.total() - tally.relations[""]:
        kinds = (
            counted(tally.relations[name], noun) for name, noun in _RELATIONS.items() if tally.relations[name]
        )
        say(f"Joined to another feature's compound: {joined:,} ({', '.join(kinds)}).")
    say(f"Compounds: {tally.named:,} of {compounds:,} have a credible name.")
    for sentence in (*describe_error_rate(tally.run), *describe_prior(tally.run)):
        say(sentence)
    if tally.levels:
        by_level = (f"{count:,} at {level}" for level, count in sorted(tally.levels.items()))
        say(f"Compounds by level: {', '.join(by_level)}.")
    if tally.in_blanks:
        say(f"The blanks explain {counted(tally.in_blanks, 'feature')}.")
    if removed := describe_removed(tally.removed_peaks):
        say(f"Left out of the scores: {removed}.")
    for label, name in (
        ("Rejected structures, with reasons", "rejected_structures.tsv"),
        ("Library matches", "library_matches.tsv"),
        ("Analogues", "analogues.tsv"),
        ("Suspects", "suspects.tsv"),
        ("Areas, for MetaboAnalyst or R", "compound_areas.csv"),
        ("Families, for Cytoscape", "network.graphml"),
        ("Report", "report.html"),
    ):
        if own_files(folder, [name]):
            say(f"{label}: {folder / name}")
    say(f"Tables: {folder / 'annotated.tsv'}, with identifications.tsv, compounds.tsv and more beside it")


def _show_answers(answers: list[dict[str, Any]]) -> None:
    """Print a line for each row of annotated.tsv. The name gets the room that the other columns leave."""
    headers = ["Feature", "Name", "Formula", "Adduct", "Conf.", "q", "Level"]
    rows = [
        [
            # Long ids, such as those of mzML scans, differ at the end.
            shortened(answer["feature_id"], _LONGEST_ID, keep_end=True),
            "",
            answer["formula"] or "",
            answer["adduct"],
            *("" if answer[name] is None else f"{answer[name]:.2f}" for name in ("confidence", "q_value")),
            answer["level"],
        ]
        for answer in answers
    ]
    taken = sum(max(map(len, column)) + 2 for column in zip(headers, *rows, strict=True)) - len(headers[1])
    for row, answer in zip(rows, answers, strict=True):
        name = answer["name"] or (f"(like {answer['relative']})" if answer["relative"] else _UNKNOWN)
        row[1] = shortened(name, max(terminal_width() - taken, len(_UNKNOWN)))
    show_table(headers, rows, numeric=[4, 5, 6])


def show_training(info: dict[str, Any]) -> None:
    """Print a trained model's tables of data, kernel weights and held-out accuracy, from its `info`."""
    _show_tables(
        [model_card.data_table(info), model_card.kernel_table(info), model_card.accuracy_table(info)]
    )


def show_model(info: dict[str, Any], as_json: bool) -> None:
    """Print all the tables that describe a model, or its whole `info` as JSON."""
    if as_json:
        print(json.dumps(info, indent=1))
    else:
        _show_tables(model_card.model_card(info))


def show_benchmark(results: "BenchmarkResults", folder: Path) -> None:
    """Print a benchmark's main tables, its results in words, and where its files are."""
    if not results.is_cross_validation:
        show_training(results.info)
    _show_tables([benchmark_tables.list_table(results.without_adducts(results.lists))])
    summary = results.summary
    _show_tables(
        benchmark_tables.accuracy_tables(summary[summary["subset"].isin(["all", *results.headline_subsets])])
    )
    _show_tables(benchmark_tables.adduct_tables(results.adducts))
    _show_tables([benchmark_tables.calibration_table(results.calibration), *results.extra_tables])
    _show_tables(
        benchmark_tables.comparison_table(title, rows, results.info, results.run)
        for title, rows in results.comparisons()
    )
    for sentence in results.headlines:
        say(sentence)
    say(f"Report: {folder / 'report.html'}")
    say(f"Tables: {folder / 'summary.tsv'}, {folder / 'ranks.tsv'}")


def _show_tables(tables: Iterable[model_card.ShownTable]) -> None:
    for table in tables:
        say(table.title, style="bold")
        if table.rows:
            width = len(table.headers)
            show_table(table.headers, table.rows, numeric=range(table.numbers_from or width, width))
        for note in table.notes:
            say(note)
        say("")
