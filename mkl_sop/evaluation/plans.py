"""Plans of what `benchmark --compare` compares.

A plan is a TOML file with a table for each comparison, whose keys are a title and options of training:

    [[comparison]]
    title = "Predictor and weights"
    method = ["iokr", "mp-iokr"]
    mkl = ["uniform", "alignf"]

Each combination of the options that are lists is a variant, and is compared with the first variant.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from mkl_sop.io.toml_files import toml_tables
from mkl_sop.support.errors import InputError, MklSopError, quoted
from mkl_sop.training.settings import METHOD_OPTIONS, TrainingSettings


@dataclass(frozen=True)
class Variant:
    """One set of training settings in a comparison, with the comparison's title and its own label."""

    comparison: str
    label: str
    settings: TrainingSettings

    @property
    def column(self) -> str:
        """The name of the column of ranks.tsv that holds the answers' ranks under this variant."""
        return f"rank: {self.comparison}: {self.label}"


def read_plan(path: Path, base: TrainingSettings) -> list[Variant]:
    """Return the variants of all comparisons in a TOML plan. Options that it does not set are `base`'s."""
    variants: list[Variant] = []
    for line, table in toml_tables(path, "comparison"):
        try:
            variants += _expand(table, base, path.parent)
        except InputError:
            raise
        except MklSopError as error:
            raise InputError(path, str(error), line) from error
        if len({variant.column for variant in variants}) < len(variants):
            raise InputError(path, "two variants have the same title and label", line)
    return variants


def _expand(table: Mapping[str, Any], base: TrainingSettings, folder: Path) -> list[Variant]:
    """Return a variant for each combination of the options that are lists."""
    options = {key.replace("-", "_"): value for key, value in table.items()}
    title = options.pop("title", None)
    if not isinstance(title, str) or not title.strip() or not title.isprintable():
        raise MklSopError("a comparison needs a title of one line")
    if unknown := options.keys() - set(METHOD_OPTIONS):
        raise MklSopError(
            f"there is no option {quoted(min(unknown))}; choose from {', '.join(METHOD_OPTIONS)}"
        )
    choices = {key: value if isinstance(value, list) else [value] for key, value in options.items()}
    for key, values in choices.items():
        if not values or not all(isinstance(value, str) and value.isprintable() for value in values):
            raise MklSopError(f"{key} must be text in quotes, or a list of such")
    variants = []
    for combination in product(*choices.values()):
        chosen = dict(zip(choices, combination, strict=True))
        varied = [
            Path(text).stem if text.endswith(".toml") else text
            for key, text in chosen.items()
            if len(choices[key]) > 1
        ]
        settings = base.with_options(folder=folder, **chosen)
        variants.append(
            Variant(title.strip(), ", ".join(varied or chosen.values()) or settings.method, settings)
        )
    return variants
