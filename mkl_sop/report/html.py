"""report.html: one file that needs no network and runs no script."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from mkl_sop.report.drawing import draw
from mkl_sop.support.files import write_text

# A drawing takes about 4 kB and 3 ms. The tables always hold everything.
MOST_DRAWINGS = 5000
MOST_DRAWINGS_PER_FEATURE = 50
MOST_FEATURES = 5000


def write_report(
    identifications: pd.DataFrame,
    features: pd.DataFrame,
    run: dict[str, Any],
    notices: Sequence[str],
    path: Path,
) -> None:
    shown = features.head(MOST_FEATURES)
    hits = identifications[identifications["feature_id"].isin(shown["feature_id"])]
    position = hits.groupby("feature_id", sort=False).cumcount()
    depth = MOST_DRAWINGS_PER_FEATURE
    while depth > 1 and (position < depth).sum() > MOST_DRAWINGS:
        depth -= 1
    hits_of: dict[str, list[Any]] = {}
    for hit in hits[position < depth].to_dict("records"):
        hits_of.setdefault(hit["feature_id"], []).append(hit)
    environment = Environment(
        loader=PackageLoader("mkl_sop.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        run=run,
        notices=notices,
        features=shown.astype(object).where(shown.notna(), None).to_dict("records"),
        feature_count=len(features),
        statuses=features["status"].value_counts().to_dict(),
        hits_of=hits_of,
        limited_depth=depth if (position >= depth).any() else None,
        draw=draw,
    )
    write_text(path, page)
