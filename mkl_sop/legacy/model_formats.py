"""The values that files of earlier model formats do not store, but depend on.

These are the values of the releases that wrote the files. They never change, whatever today's defaults are.

Models of formats 1 to 3 keep the scores, formula probabilities and confidences of their own releases. Those
assume that the database holds nine compounds in ten, so they are too high in most studies, and such a model
gives no q-value. Format 1 has no fragmentation model, isotope fit or confidence. Format 2 has a log-linear
model in the network's place.
"""

from functools import cache
from typing import Any

import numpy as np

from mkl_sop.legacy.formula_prior import TraitPrior
from mkl_sop.support.files import BUNDLED

_FORMAT_1_INFO = {
    "mkl": "alignf",
    "kernels": {
        "NB": "fragment formulas, by presence",
        "NI": "fragment formulas, by intensity",
        "RLB": "precursor losses, by presence",
        "RLI": "precursor losses, by intensity",
        "PL": "losses between fragments",
        "NH": "fragments' heavy atoms",
        "RLH": "losses' heavy atoms",
        "NS": "fragments' CH2 series",
        "CEC": "the molecule's element counts",
    },
    "fingerprint": "morgan of radius 2",
    "fingerprint_kernel": "linear",
    "training_candidates": "isomers",
    "landmarks": [],
}
_FORMAT_1_RANKER: dict[str, Any] = {
    "fingerprint_kernel": "linear",
    "has_breaking": False,
    "calibration": None,
    "formula_weights": {
        "formula_fit": 7.0,
        "precursor": 2.0,
        "composition": 0.5,
        "known": 2.0,
        "usual_ions": 0.5,
        "usual_losses": 0.5,
        "has_candidates": -1.0,
        "structure": 0.3,
    },
}
_ION_ODDS_BEFORE_FORMAT_3 = {
    "positive": {
        "[M+H]+": 1.0,
        "[M+Na]+": 0.15,
        "[M+NH4]+": 0.1,
        "[M+H-H2O]+": 0.1,
        "[M+K]+": 0.03,
        "[M+H-NH3]+": 0.03,
    },
    "negative": {"[M-H]-": 1.0, "[M+HCOO]-": 0.15, "[M+Cl]-": 0.05, "[M+CH3COO]-": 0.05},
}
_ISOTOPES_BEFORE_FORMAT_4 = {
    "height_error": 0.02,
    "relative_error": 0.15,
    "outlier_odds": 0.02,
    "response": 1.0,
}
_FORMAT_1_TERMS = ["kernel", "formula_fit", "ion"]
_FORMAT_2_TERMS = [*_FORMAT_1_TERMS, "fragments", "precursor", "novelty", "isotopes"]
_RENAMED_IN_FORMAT_3 = {
    "usual_ions": "common_ions",
    "usual_losses": "common_losses",
    "closeness": "cosine",
    "share": "softmax",
}


def completed_info(info: dict[str, Any]) -> dict[str, Any]:
    """Return a model's `info`, from its file or a run.json, with the keys that early formats lack."""
    is_format_1 = not any("score_weights" in fit for fit in info["polarities"].values())
    implied = _FORMAT_1_INFO | {"terms": _FORMAT_1_TERMS if is_format_1 else _FORMAT_2_TERMS}
    return info | {key: value for key, value in implied.items() if key not in info}


def upgraded_ranker(described: dict[str, Any], polarity: str, format_version: int) -> dict[str, Any]:
    """Return a ranker's entry in model.json as today's format would have it."""
    if format_version < 3:
        described = _as_format_3(described, polarity)
    if format_version < 4:
        # A formula's score had a softmax of its own, and the confidence a logistic function.
        described = described | {
            "unlisted_weights": {
                "unknown_structure": described["formula_weights"] | {"ion": 1.0, "isotopes": 1.0}
            },
            "is_calibrated": False,
            "list_calibration": described["calibration"],
            "isotopes": _ISOTOPES_BEFORE_FORMAT_4,
        }
    return described


def _as_format_3(described: dict[str, Any], polarity: str) -> dict[str, Any]:
    described = _FORMAT_1_RANKER | described
    return described | {
        "score_weights": described["score_weights"] | {"ion": 1.0},
        "formula_weights": _renamed(described["formula_weights"]),
        "calibration": described["calibration"]
        and {
            "holds_answer": _renamed(described["calibration"]),
            "holds_close_isomer": None,
            "is_capped": True,
        },
        "has_fragmentation": described["has_breaking"],
        "ion_odds": _ION_ODDS_BEFORE_FORMAT_3[polarity],
        "ion_weights": {},
    }


def array_name_before_format_3(name: str) -> str:
    """Return an array's name in formats 1 and 2, which have `breaking_` for `fragmentation_`."""
    return name.replace("fragmentation_", "breaking_", 1) if name.startswith("fragmentation_") else name


@cache
def formula_prior_before_format_3() -> TraitPrior:
    """Return the prior that the releases of formats 1 and 2 computed from their starter database."""
    with np.load(BUNDLED / "formula_prior_before_format_3.npz") as arrays:
        return TraitPrior(**arrays)


def _renamed(weights: dict[str, float]) -> dict[str, float]:
    return {_RENAMED_IN_FORMAT_3.get(name, name): weight for name, weight in weights.items()}
