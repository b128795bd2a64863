"""From a library's spectra to a model."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import RDKIT_VERSION, STANDARDISER_VERSION, Structure, skeleton
from mkl_sop.databases.build import DatabaseSet, no_usable_structure
from mkl_sop.databases.candidates import separate, to_candidates
from mkl_sop.databases.neighbours import FormulaIndex
from mkl_sop.io.structures import read_structures
from mkl_sop.kernels.spectral import KERNELS, KERNELS_WITHOUT_PEAKS
from mkl_sop.pipeline.fitting import Fit, Outputs, least_count
from mkl_sop.pipeline.library import DroppedSpectrum, Example, Library, clean_library
from mkl_sop.pipeline.model import Model, fingerprint_probe
from mkl_sop.pipeline.ranker import Ranker
from mkl_sop.pipeline.selection import LEAST_QUERIES, Choice, Queries, choose, held_out_skeletons
from mkl_sop.pipeline.settings import TrainingSettings
from mkl_sop.spectra.spectrum import Block, polarity_of
from mkl_sop.support.arrays import Floats
from mkl_sop.support.errors import InputError, MklSopError, place
from mkl_sop.support.monitor import Monitor

DEFINITION = FingerprintDefinition()
LEAST_COMPOUNDS = 2
COMPOUNDS_TO_STAND_ALONE = 500
MOST_COMPOUNDS = 12_000
# Measured on the MassBank library.
_BYTES_PER_PAIR_OF_COMPOUNDS = 250
_LAPTOP_BYTES = 8e9


@dataclass(frozen=True)
class Training:
    model: Model
    dropped: list[DroppedSpectrum]
    control: dict[int, Ranker]
    """If asked for: rankers trained in the same way on element counts alone."""


@dataclass(frozen=True)
class _Selection:
    choice: Choice
    control_choice: Choice
    gammas: Floats | None = None
    held_out: dict[str, Any] | None = None


def skeletons_to_exclude(path: Path, monitor: Monitor) -> set[str]:
    outcomes = to_candidates(read_structures(path, monitor), DEFINITION, 1, drop_isotopes=True)
    candidates, rejections = separate(outcomes)
    # Going on would train on a structure that the user believes to be left out.
    if rejections:
        first = rejections[0]
        raise InputError(first.source, f"{first.reason}, so it cannot be excluded", first.line)
    if not candidates:
        raise no_usable_structure(path, rejections)
    return {skeleton(candidate.structure) for candidate in candidates}


def train_model(
    blocks: Iterable[Block],
    databases: DatabaseSet,
    excluded_skeletons: set[str],
    settings: TrainingSettings,
    monitor: Monitor,
    *,
    with_control: bool = False,
) -> Training:
    spectra = monitor.track(blocks, "Cleaning the library")
    library = clean_library(spectra, excluded_skeletons, DEFINITION, settings.fragment_ppm)
    by_sign = _trainable(library, monitor)
    index = FormulaIndex(databases)
    rankers, control, described = {}, {}, {}
    for sign, examples in by_sign.items():
        polarity = polarity_of(sign)
        sets = [
            index.training_set(example.structure, settings.least_candidates, settings.most_candidates)
            for example in monitor.track(examples, f"Drawing {polarity} candidate sets", len(examples))
        ]
        with monitor.step(f"Selecting λ and γ for {polarity} ions"):
            selection = _select(examples, sets, databases, settings)
        with monitor.step(f"Fitting {len(examples):,} compounds as {polarity} ions"):
            outputs = Outputs(examples, sets)
            if with_control:
                blind = Fit.of(outputs, KERNELS_WITHOUT_PEAKS)
                control[sign] = _ranker(blind, selection.control_choice, settings)
                del blind
            fit = Fit.of(outputs, tuple(KERNELS), selection.gammas)
            rankers[sign] = _ranker(fit, selection.choice, settings)
        described[polarity] = _describe_polarity(fit, selection, sets)
        del fit, outputs
        if selection.held_out is None:
            cause = f"fewer than {LEAST_QUERIES} held-out {polarity} compounds have rivals in the database"
            monitor.notice(f"No accuracy was measured, and λ keeps its default: {cause}.")
    info = _describe(library, databases, settings) | {"polarities": described}
    return Training(Model(rankers, DEFINITION, info), library.dropped, control)


def _ranker(fit: Fit, choice: Choice, settings: TrainingSettings) -> Ranker:
    return fit.ranker(choice.ridge, settings.most_weights, choice.score_weights)


def _trainable(library: Library, monitor: Monitor) -> dict[int, list[Example]]:
    by_sign = {sign: [example for example in library.examples if example.sign == sign] for sign in (1, -1)}
    if max(map(len, by_sign.values())) < LEAST_COMPOUNDS:
        raise MklSopError(_why_nothing_is_left(library))
    for sign, examples in by_sign.items():
        count = f"{len(examples):,} {polarity_of(sign)} compound{'s' * (len(examples) != 1)}"
        if len(examples) > MOST_COMPOUNDS:
            raise MklSopError(f"the library has {count}; training takes at most {MOST_COMPOUNDS:,}")
        if (needed := _BYTES_PER_PAIR_OF_COMPOUNDS * len(examples) ** 2) > _LAPTOP_BYTES:
            monitor.notice(f"The library has {count}, which need about {needed / 1e9:.0f} GB of memory.")
        elif 0 < len(examples) < LEAST_COMPOUNDS:
            monitor.notice(f"The library has {count}, so the model will not rank {polarity_of(sign)} ions.")
        elif 0 < len(examples) < COMPOUNDS_TO_STAND_ALONE:
            advice = "train it together with a public library such as MassBank"
            monitor.notice(f"The library has {count}, too small a number to use alone: {advice}.")
    return {sign: examples for sign, examples in by_sign.items() if len(examples) >= LEAST_COMPOUNDS}


def _why_nothing_is_left(library: Library) -> str:
    message = f"training needs at least {LEAST_COMPOUNDS} usable compounds of one polarity"
    if not library.dropped:
        return f"{message}, and the library has {len(library.examples)}"
    reason, count = Counter(one.reason for one in library.dropped).most_common(1)[0]
    first = next(one for one in library.dropped if one.reason == reason)
    example = ": ".join(filter(None, [place(first.source or "the given spectra", first.line), first.detail]))
    return f"{message}; {count:,} of {library.spectra_read:,} spectra were dropped for: {reason} ({example})"


def _select(
    examples: Sequence[Example],
    sets: Sequence[Sequence[Structure]],
    databases: DatabaseSet,
    settings: TrainingSettings,
) -> _Selection:
    held_out = held_out_skeletons(examples)
    queries = Queries([one for one in examples if one.skeleton in held_out], databases, settings.fragment_ppm)
    if len(queries) < LEAST_QUERIES:
        return _Selection(Choice(), Choice())
    kept = [index for index, example in enumerate(examples) if example.skeleton not in held_out]
    outputs = Outputs([examples[index] for index in kept], [sets[index] for index in kept])
    control = choose(Fit.of(outputs, KERNELS_WITHOUT_PEAKS), queries.evidence(outputs.map, with_peaks=False))
    fit = Fit.of(outputs, tuple(KERNELS))
    choice = choose(fit, queries.evidence(outputs.map, with_peaks=True))
    measured = {
        "queries": len(queries),
        "median_candidates": statistics.median(queries.list_sizes),
        "top_1": choice.ranks.count(1),
        "top_1_no_peaks": control.ranks.count(1),
    }
    return _Selection(choice, control, fit.gammas, measured)


def _describe_polarity(
    fit: Fit, selection: _Selection, sets: Sequence[Sequence[Structure]]
) -> dict[str, Any]:
    examples = fit.outputs.examples
    return {
        "compounds": len(examples),
        "spectra": sum(example.spectra for example in examples),
        "median_training_candidates": statistics.median(map(len, sets)),
        "least_compounds_per_feature": least_count(len(examples)),
        "lambda": selection.choice.ridge,
        "mu": dict(zip(KERNELS, fit.system.mu.tolist(), strict=True)),
        "gamma": dict(zip(KERNELS, fit.gammas.tolist(), strict=True)),
        "held_out": selection.held_out,
    }


def _describe(library: Library, databases: DatabaseSet, settings: TrainingSettings) -> dict[str, Any]:
    return {
        **asdict(settings),
        "version": version("mkl-sop"),
        "rdkit": RDKIT_VERSION,
        "standardiser": STANDARDISER_VERSION,
        "fingerprint_probe": fingerprint_probe(DEFINITION),
        "database_structures": sum(map(len, databases.databases)),
        "spectra_read": library.spectra_read,
        "spectra_dropped": dict(Counter(one.reason for one in library.dropped).most_common()),
        "spectra_repaired": dict(library.repairs.most_common()),
    }
