"""From a library's spectra to a model."""

from collections import Counter
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import RDKIT_VERSION, STANDARDISER_VERSION, skeleton
from mkl_sop.databases.build import no_usable_structure
from mkl_sop.databases.candidates import separate, to_candidates
from mkl_sop.io.structures import read_structures
from mkl_sop.kernels.inputs import LandmarkInput
from mkl_sop.kernels.outputs import LandmarkOutput
from mkl_sop.libraries.cleaning import Example, Library
from mkl_sop.model.model import Model, fingerprint_probe
from mkl_sop.ranking.ranker import USUAL_FULL_WEIGHTS, Ranker
from mkl_sop.spectra.spectrum import Polarity, polarity_of
from mkl_sop.support.errors import InputError, MklSopError, place
from mkl_sop.support.monitor import Monitor
from mkl_sop.training.candidate_sets import Supplies
from mkl_sop.training.fitting import Fit
from mkl_sop.training.fragmentation import fit_fragmentation
from mkl_sop.training.kernel_cache import KernelCache, min_occurrences
from mkl_sop.training.memory import within_memory
from mkl_sop.training.risks import describe_risks
from mkl_sop.training.selection import LEAST_QUERIES, Choice, select
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.tuning import LEAST_TO_CALIBRATE

LEAST_COMPOUNDS = 2
COMPOUNDS_TO_STAND_ALONE = 500


def skeletons_to_exclude(path: Path, monitor: Monitor) -> set[str]:
    outcomes = to_candidates(read_structures(path, monitor), FingerprintDefinition(), 1, drop_isotopes=True)
    candidates, rejections = separate(outcomes)
    # Going on would train on a structure that the user believes to be left out.
    if rejections:
        first = rejections[0]
        raise InputError(first.source, f"{first.reason}, so it cannot be excluded", first.line)
    if not candidates:
        raise no_usable_structure(path, rejections)
    return {skeleton(candidate.structure) for candidate in candidates}


def train_model(library: Library, settings: TrainingSettings, supplies: Supplies) -> Model:
    rankers, described, monitor = {}, {}, supplies.monitor
    by_sign = trainable(library, monitor)
    planned = {
        sign: within_memory(settings, examples, library, monitor) for sign, examples in by_sign.items()
    }
    for sign, examples in by_sign.items():
        polarity = polarity_of(sign)
        with monitor.step(f"Selecting settings on held-out {polarity} ions"):
            blind, (choice,) = select(examples, [planned[sign]], supplies)
        with monitor.step(f"Fitting {len(examples):,} compounds as {polarity} ions"):
            rankers[sign], described[polarity] = final_ranker(KernelCache(examples, supplies), choice, blind)
    return assemble_model(rankers, described, library, settings, supplies)


def has_enough(library: Library) -> bool:
    return max(Counter(example.sign for example in library.examples).values(), default=0) >= LEAST_COMPOUNDS


def trainable(library: Library, monitor: Monitor) -> dict[int, list[Example]]:
    by_sign = {sign: [example for example in library.examples if example.sign == sign] for sign in (1, -1)}
    if not has_enough(library):
        raise MklSopError(_why_nothing_is_left(library))
    for sign, examples in by_sign.items():
        count = f"{len(examples):,} {polarity_of(sign)} compound{'s' * (len(examples) != 1)}"
        if 0 < len(examples) < LEAST_COMPOUNDS:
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


def final_ranker(cache: KernelCache, choice: Choice, blind: Choice) -> tuple[Ranker, dict[str, Any]]:
    breaking = fit_fragmentation(cache.examples)
    fit, ridge = choice.fit(cache)
    ranker = replace(fit.ranker(ridge, USUAL_FULL_WEIGHTS), breaking=breaking)
    polarity, monitor, held_out = polarity_of(cache.examples[0].sign), cache.supplies.monitor, None
    if choice.held_out and blind.held_out and (tuning := choice.tuning):
        ranker = tuning.applied_to(ranker)
        held_out = asdict(choice.held_out) | {"top_1": tuning.top_1, "top_1_no_peaks": blind.held_out.top_1}
    else:
        cause = f"fewer than {LEAST_QUERIES} held-out {polarity} compounds have rivals in the database"
        monitor.notice(f"No accuracy was measured, and the score keeps its usual weights: {cause}.")
    if ranker.calibration is None:
        cause = f"fewer than {LEAST_TO_CALIBRATE} held-out compounds have rivals in the database"
        monitor.notice(
            f"The library is too small to calibrate, so {polarity} ions will get no confidence: {cause}."
        )
    agreement = fit.alignments.round(4).tolist()
    return ranker, describe_fit(fit, ridge) | {
        "spectra": sum(example.spectra for example in cache.examples),
        "least_compounds_per_feature": min_occurrences(len(cache.examples)),
        "alignment": {
            kernel.name: value for kernel, value in zip(fit.settings.kernels, agreement, strict=True)
        },
        "held_out": held_out,
        "score_weights": asdict(ranker.score_weights),
        "calibrated": ranker.calibration is not None,
        "risks": describe_risks(fit, ranker),
    }


def describe_fit(fit: Fit, ridge: float) -> dict[str, Any]:
    settings = fit.settings
    names = [kernel.name for kernel in settings.kernels]
    return {
        "compounds": len(fit.cache.examples),
        **fit.outputs.describe_candidates(settings.candidate_rule),
        **({"fitted_on_landmarks": fit.landmarks} if fit.landmarks else {}),
        "lambda": ridge,
        "mu": dict(zip(names, fit.mu.tolist(), strict=True)),
        "gamma": {} if fit.gammas is None else dict(zip(names, fit.gammas.tolist(), strict=True)),
    }


def assemble_model(
    rankers: dict[int, Ranker],
    described: dict[Polarity, dict[str, Any]],
    library: Library,
    settings: TrainingSettings,
    supplies: Supplies,
) -> Model:
    stored = {
        "spectral features": any(
            isinstance(one, LandmarkInput) for ranker in rankers.values() for one in ranker.inputs
        ),
        "fingerprint": any(isinstance(ranker.output, LandmarkOutput) for ranker in rankers.values()),
    }
    info = {
        **settings.described(),
        "landmarks": [kind for kind, is_stored in stored.items() if is_stored],
        "version": version("mkl-sop"),
        "rdkit": RDKIT_VERSION,
        "standardiser": STANDARDISER_VERSION,
        "fingerprint_probe": fingerprint_probe(settings.fingerprint),
        "database_structures": sum(map(len, supplies.databases.databases)),
        "spectra_read": library.spectra_read,
        "spectra_dropped": dict(Counter(one.reason for one in library.dropped).most_common()),
        "spectra_repaired": dict(library.repairs.most_common()),
        "polarities": described,
    }
    return Model(rankers, settings.fingerprint, info)
