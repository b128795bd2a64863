"""A trained predictor's risks and PAC-Bayes bound, which `mkl-sop model info` shows.

`mkl_sop.learn.risk` derives the bound. Here it is computed for the stored weights, with ‖X‖² = 2.
"""

from typing import Any

import numpy as np

from mkl_sop.learn import pac_bayes_bound
from mkl_sop.learn.features import dense, frobenius
from mkl_sop.predictors.fingerprint import FingerprintPredictor
from mkl_sop.training.fitting import Fit
from mkl_sop.training.settings import TrainingSettings

LEAST_COMPOUNDS_FOR_A_BOUND = 8
# Normalised kernels whose weights add up to one, and a constant feature for the bias.
_SQUARED_INPUT_NORM = 2.0
_ROWS_PER_BLOCK = 512


def describe_risks(fit: Fit, predictor: FingerprintPredictor) -> dict[str, Any]:
    """Return the quadratic risk and the bound of the stored weights, on the merged spectra of training.

    The result also names the bound's assumptions that training broke. With fewer than 8 compounds, the bound
    is `None`.
    """
    used = [fit.cache.inputs(input_map.kernel) for input_map in predictor.inputs]
    spectra = [example.fragments for example in fit.cache.examples]
    residuals = np.empty(len(spectra))
    for start in range(0, len(residuals), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        predicted = predictor.predict(spectra[rows])
        scores = predictor.output.scores(fit.outputs.encoded[rows], predicted, np.arange(len(predicted)))
        residuals[rows] = np.maximum(1 - 2 * scores + (predicted**2).sum(axis=1), 0)

    mu = dict(zip(fit.inputs, fit.mu.tolist(), strict=True))
    squared_norm = float(predictor.offset @ predictor.offset)
    for inputs, weights in zip(used, predictor.weights_by_kernel(), strict=True):
        if inputs.map.kernel.is_explicit:
            squared_norm += float(np.square(weights.data, dtype=np.float64).sum()) / mu[inputs]
        else:
            squared_norm += (
                max(frobenius(dense(weights), inputs.features.raw @ dense(weights)), 0) / mu[inputs]
            )
    bound = None
    if len(residuals) >= LEAST_COMPOUNDS_FOR_A_BOUND:
        dimension = _fixed_dimension(fit.settings) or max(len(predictor.output), 2)
        bound = round(pac_bayes_bound(residuals, _SQUARED_INPUT_NORM, squared_norm, dimension), 4)
    return {
        "quadratic_risk": round(float(residuals.mean()), 4),
        "pac_bayes_bound": bound,
        "broken_assumptions": _broken_assumptions(fit.settings),
    }


def _fixed_dimension(settings: TrainingSettings) -> int | None:
    counts = [part.key_count for part in settings.fingerprint.parts]
    return None if None in counts else sum(filter(None, counts))


def _broken_assumptions(settings: TrainingSettings) -> list[str]:
    """Return the parts of the kernels that were learned from the sample, which the bound does not allow."""
    learnt = {
        "the kernel weights": settings.mkl != "uniform" and len(settings.kernels) > 1,
        "the list of substructures": _fixed_dimension(settings) is None,
        "the substructures' scales": settings.fingerprint_kernel == "linear",
        "the fingerprint kernel's landmarks": settings.fingerprint_kernel not in ("linear", "cosine"),
    }
    return [name for name, is_learnt in learnt.items() if is_learnt]
