"""A trained model's `info`: its data, settings and held-out accuracy, as JSON types."""

from collections import Counter
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from mkl_sop.chem.structures import RDKIT_VERSION, STANDARDISER_VERSION
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.kernels.inputs import LandmarkInput
from mkl_sop.kernels.outputs import LandmarkOutput
from mkl_sop.libraries.library import Library
from mkl_sop.model.model import fingerprint_probe
from mkl_sop.ranking.ranker import Ranker, Rankers
from mkl_sop.ranking.terms import TERMS
from mkl_sop.training.fitting import Fit
from mkl_sop.training.kernel_cache import min_occurrences
from mkl_sop.training.risks import describe_risks
from mkl_sop.training.selection import Selection
from mkl_sop.training.settings import TrainingSettings


def describe_model(
    rankers: Rankers, library: Library, settings: TrainingSettings, databases: DatabaseSet
) -> dict[str, Any]:
    """Return the part of `info` that holds for all polarities: settings, versions and counts of spectra."""
    predictors = [ranker.fingerprint for ranker in rankers.values()]
    inputs = [input_map for predictor in predictors for input_map in predictor.inputs]
    weights = [ranker.score_weights for ranker in rankers.values()]
    stored = {
        "spectral features": any(isinstance(input_map, LandmarkInput) for input_map in inputs),
        "fingerprint": any(isinstance(predictor.output, LandmarkOutput) for predictor in predictors),
    }
    return {
        **settings.described(),
        "landmarks": [kind for kind, is_stored in stored.items() if is_stored],
        "terms": [term.name for term in TERMS if any(own.get(term.name) for own in weights)],
        "version": version("mkl-sop"),
        "rdkit": RDKIT_VERSION,
        "standardiser": STANDARDISER_VERSION,
        "fingerprint_probe": fingerprint_probe(settings.fingerprint),
        "database_structures": sum(map(len, databases.databases)),
        "spectra_read": library.spectra_read,
        "spectra_dropped": dict(Counter(dropped.reason for dropped in library.dropped).most_common()),
        "peaks_removed": dict(library.removed_peaks.most_common()),
        "spectra_repaired": dict(library.repairs.most_common()),
    }


def describe_polarity(
    fit: Fit, ridge: float, ranker: Ranker, main: Selection, control: Selection
) -> dict[str, Any]:
    """Return one polarity's part of `info`: its data, its fitted weights, its accuracy and its risks.

    `main` is the method's selection, and `control` that of the no-peaks control.
    """
    examples, held_out = fit.cache.examples, None
    if main.held_out and control.held_out:
        held_out = asdict(main.held_out) | {"top_1_no_peaks": control.held_out.top_1}
    alignments = zip(fit.settings.kernels, fit.alignments.round(4).tolist(), strict=True)
    return fit.describe(ridge) | {
        "spectra": sum(example.spectra for example in examples),
        "least_compounds_per_feature": min_occurrences(len(examples)),
        "alignment": {kernel.name: alignment for kernel, alignment in alignments},
        "held_out": held_out,
        "score_weights": ranker.score_weights,
        "optional_weights": ranker.optional_weights,
        "ion_odds": {str(adduct): odds for adduct, odds in ranker.predictors.ions.odds.items()},
        "ablation_weights": main.ablations,
        "calibrated": ranker.is_calibrated,
        "risks": describe_risks(fit, ranker.fingerprint),
    }
