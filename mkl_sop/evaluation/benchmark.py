"""Training on one part of the data, and ranking the answers of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mkl_sop.evaluation.evaluator import Examiner
from mkl_sop.evaluation.plans import Variant
from mkl_sop.evaluation.queries import Asked
from mkl_sop.libraries.cleaning import Library
from mkl_sop.model.model import Model
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.spectrum import polarity_of
from mkl_sop.support.errors import MklSopError, quoted
from mkl_sop.support.parallel import batches, map_tasks
from mkl_sop.training.candidate_sets import Supplies
from mkl_sop.training.kernel_cache import KernelCache
from mkl_sop.training.loop import assemble_model, describe_fit, final_ranker, trainable
from mkl_sop.training.memory import within_memory
from mkl_sop.training.selection import select
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.validation import Exam

_QUERIES_PER_TASK = 20


@dataclass(frozen=True, eq=False)
class Trial:
    model: Model
    ranks: pd.DataFrame
    fits: list[dict[str, Any]]
    """What was selected for each variant and polarity."""


def run_trial(
    name: str,
    library: Library,
    asked: Sequence[Asked],
    settings: TrainingSettings,
    variants: Sequence[Variant],
    supplies: Supplies,
    search: SearchSettings,
) -> Trial:
    """The model and its control are pruned, and rank as `identify` does. The variants are not pruned."""
    if variants and (unsigned := next((one for one in asked if one.polarity == "unknown"), None)):
        raise MklSopError(f"a comparison needs each query's polarity, and {quoted(unsigned.id)} states none")
    monitor, prefix = supplies.monitor, f"Fold {name}: " if name else ""
    distinct = list(dict.fromkeys(variant.settings for variant in variants))
    compared = {one: np.full(len(asked), np.nan) for one in distinct}
    rankers, control, described, fits = {}, {}, {}, []
    for sign, examples in trainable(library, monitor).items():
        polarity = polarity_of(sign)
        planned = [within_memory(one, examples, library, monitor) for one in (settings, *distinct)]
        with monitor.step(f"{prefix}Selecting settings on held-out {polarity} ions"):
            blind, (main, *choices) = select(examples, planned, supplies)
        with monitor.step(f"{prefix}Fitting {len(examples):,} compounds as {polarity} ions"):
            cache = KernelCache(examples, supplies)
            control[sign] = blind.ranker(cache)
            rankers[sign], described[polarity] = final_ranker(cache, main, blind)
        rows = [
            n
            for n, one in enumerate(asked)
            if one.polarity == polarity and one.question.place_of_answer is not None
        ]
        if not rows or not choices:
            continue
        exam = Exam([asked[row].question for row in rows], settings.fragment_ppm)
        for choice in monitor.track(choices, f"{prefix}Comparing on {polarity} ions", len(choices)):
            fit, ridge = choice.fit(cache)
            compared[choice.settings][rows] = exam.ranks(exam.marks(fit, [ridge])[0], choice.score_weights)
            labels = (one for one in variants if one.settings == choice.settings)
            summary = {"fold": name, "polarity": polarity, **describe_fit(fit, ridge)}
            fits += [{"comparison": one.comparison, "variant": one.label, **summary} for one in labels]
    examined = map_tasks(Examiner(rankers, control, search), batches(asked, _QUERIES_PER_TASK), supplies.jobs)
    marked = (row for batch in examined for row in batch)
    ranks = pd.DataFrame(list(monitor.track(marked, f"{prefix}Ranking candidates", len(asked))))
    ranks = ranks.assign(fold=name, **{variant.column: compared[variant.settings] for variant in variants})
    ranks = ranks.astype(
        {column: "Int64" for column in ranks.columns if str(column).startswith(("rank", "right"))}
    )
    return Trial(assemble_model(rankers, described, library, settings, supplies), ranks, fits)
