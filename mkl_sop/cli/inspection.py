"""The output of `inspect`."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from mkl_sop.cli.console import say, show_table
from mkl_sop.support.monitor import Monitor

_ITEMS_SHOWN = 10
_COLUMNS = {
    "spectra": {
        "feature_id": "Feature",
        "precursor_mz": "m/z",
        "retention_time": "RT (s)",
        "adduct": "Adduct",
        "polarity": "Polarity",
        "n_peaks": "Peaks",
    },
    "areas": {"id": "Id", "mz": "m/z", "retention_time": "RT (s)"},
    "structures": {"id": "Id", "name": "Name", "smiles": "SMILES", "status": "Status"},
}


def show_inspection(kind: str, items: Iterator[dict[str, Any]], monitor: Monitor, as_json: bool) -> None:
    """Print the first items as a table, with the total count and the notices, or print all as JSON."""
    if as_json:
        _print_json(kind, items, monitor)
        return
    shown = list(islice(items, _ITEMS_SHOWN))
    count = len(shown) + sum(1 for _ in items)
    columns = _COLUMNS[kind]
    rows = [
        [round(value, 4) if isinstance(value := item[key], float) else value for key in columns]
        for item in shown
    ]
    show_table(columns.values(), rows, numeric=() if kind == "structures" else (1, 2, 5))
    for item in shown[: kind == "areas"]:
        pairs = zip(item["samples"], item["areas"], strict=True)
        say(f"Areas of {item['id']}: " + ", ".join(f"{name} = {area}" for name, area in pairs))
    for item in shown:
        if "peaks" in item:
            say(f"{item['feature_id']}: " + ", ".join(f"{mz:.4f} {height:g}" for mz, height in item["peaks"]))
    say(
        f"{'Rows' if kind == 'areas' else kind.capitalize()}: {count:,}"
        + (f"; the first {len(shown)} are shown." if count > len(shown) else ".")
    )
    for text in monitor.notices:
        say(f"Note: {text}", style="yellow")


def _print_json(kind: str, items: Iterator[dict[str, Any]], monitor: Monitor) -> None:
    # Items wait on disk, so that memory stays flat and a late error leaves no half-written JSON.
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        count = 0
        for count, item in enumerate(items, 1):
            waiting.write(f"{',' if count > 1 else ''}\n{json.dumps(item)}")
        waiting.seek(0)
        sys.stdout.write(f'{{"kind": "{kind}", "count": {count}, "items": [')
        shutil.copyfileobj(waiting, sys.stdout)
    sys.stdout.write(f'\n], "warnings": {json.dumps(monitor.notices)}}}\n')
