"""A ranker and a network as plain arrays and JSON, and back.

A ranker's entry in model.json has its spectral kernels and its fingerprint kernel, a probe value for each of
a user's kernels, the ions' odds, and the errors of isotope peaks. It also has, by name, the weights of the
candidates' score, of the optional terms, of the ion evidence and of the unlisted hypotheses.
`list_calibration` is null unless the model was trained before format 4.

A ranker's folder has these arrays:

    vocabulary_<kernel>         The sorted 64-bit keys of a spectral kernel's features.
    landmarks_<kernel>_*        In its place, for a kernel that needs landmarks: the training compounds'
                                feature `keys` and `values`, and where each compound `ends`.
    bits, bit_scales            The substructures' codes and scales. The last scale is for unseen codes.
    structures_*                In their place, for a fingerprint kernel that needs landmarks: the training
                                compounds' fingerprints, likewise as `keys`, `values` and `ends`.
    output_mean                 The mean ψ.
    row_starts, column_steps,   The weight matrix in compressed rows, in half precision. It has a row for
    weights                     each feature of each kernel in turn, and a column for each feature of ψ.
                                The columns are the running sum of the steps, with wrap-around.
    biases                      A row for each kernel: what centring its features adds to the prediction.
    fragmentation_ion_shares,   How common each ion and each loss is in the library, by the place that its
    fragmentation_loss_shares   formula is hashed to.
    fragmentation_weights       The weights of a log-linear model, where there is no network.

The network's folder has its weights in half precision, under the names of `network.weights.shapes_of`. It
also has the common ions and losses, as `vocabulary` and `is_loss`, and `typical_energies`.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.fingerprints import Fingerprint, FingerprintDefinition
from mkl_sop.chem.formula import parse_formula
from mkl_sop.kernels.inputs import ExplicitInput, InputMap, LandmarkInput
from mkl_sop.kernels.outputs import (
    EXPLICIT_KERNELS,
    ExplicitOutput,
    LandmarkOutput,
    OutputMap,
    output_kernel_name,
)
from mkl_sop.kernels.spectral import Kernel, kernel_named
from mkl_sop.legacy.confidence import SIGNALS, Calibration
from mkl_sop.legacy.log_linear import LogLinearModel
from mkl_sop.network.network import Network
from mkl_sop.network.vocabulary import ELEMENTS, Vocabulary
from mkl_sop.network.weights import ENERGIES, shapes_of
from mkl_sop.predictors.fingerprint import FingerprintPredictor
from mkl_sop.predictors.formula_prior import FormulaPrior
from mkl_sop.predictors.fragmentation import TABLE_SIZE, FragmentationModel
from mkl_sop.predictors.isotopes import IsotopeModel
from mkl_sop.predictors.shared import IonModel, Predictors
from mkl_sop.ranking.formula_terms import FORMULA_TERMS
from mkl_sop.ranking.hypotheses import Kind
from mkl_sop.ranking.ion_evidence import ION_SIGNALS
from mkl_sop.ranking.list_terms import LIST_TERMS
from mkl_sop.ranking.ranker import Ranker
from mkl_sop.ranking.terms import TERMS
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support.arrays import SparseMatrix
from mkl_sop.support.errors import MklSopError

Arrays = dict[str, np.ndarray]
Reader = Callable[[str], np.ndarray]
_PROBE_PEAKS = Peaks(np.array([69.0447, 83.0604, 110.0713, 138.0662]), np.array([0.03, 0.05, 0.3, 1.0]))


class UnknownTerm(Exception):
    """A model has a weight for something that this release cannot compute."""


def pack_ranker(ranker: Ranker) -> tuple[dict[str, Any], Arrays]:
    """Return the ranker's entry in model.json, and its arrays by name."""
    predictor, fragmentation = ranker.fingerprint, ranker.predictors.fragmentation
    kernels, arrays = [input_map.kernel for input_map in predictor.inputs], _pack_fingerprint(predictor)
    ions = ranker.predictors.ions
    if fragmentation:
        tables = {"ion_shares": fragmentation.ion_shares, "loss_shares": fragmentation.loss_shares}
        if isinstance(fragmentation.predictor, LogLinearModel):
            tables["weights"] = fragmentation.predictor.weights
        arrays |= {f"fragmentation_{name}": table.astype(np.float16) for name, table in tables.items()}
    described = {
        "kernels": [kernel.name for kernel in kernels],
        "probes": {kernel.name: _probe(kernel) for kernel in kernels if kernel.is_custom},
        "fingerprint_kernel": predictor.output.kernel,
        "has_fragmentation": fragmentation is not None,
        "ion_odds": {str(adduct): odds for adduct, odds in ions.odds.items()},
        "ion_weights": {str(adduct): weights for adduct, weights in ions.weights.items()},
        "score_weights": ranker.score_weights,
        "unlisted_weights": {kind.name.lower(): weights for kind, weights in ranker.unlisted_weights.items()},
        "is_calibrated": ranker.is_calibrated,
        "list_calibration": ranker.list_confidences and vars(ranker.list_confidences),
        "isotopes": vars(ranker.predictors.isotopes),
        "optional_weights": ranker.optional_weights,
    }
    return described, arrays


def unpack_ranker(
    described: dict[str, Any],
    array: Reader,
    definition: FingerprintDefinition,
    formula_prior: FormulaPrior,
    network: Network | None,
    own_kernels: Sequence[object],
) -> Ranker:
    """Return the ranker that `pack_ranker` stored. `array` reads one of its arrays by name.

    A model's rankers share its formula prior and its network. Raises `UnknownTerm` if the entry has a weight
    for something that this release cannot compute.
    """

    def table(name: str) -> np.ndarray:
        return array(f"fragmentation_{name}").astype(np.float64).reshape(TABLE_SIZE)

    fragmentation = None
    if described["has_fragmentation"]:
        predictor = network or LogLinearModel(table("weights"))
        fragmentation = FragmentationModel(predictor, table("ion_shares"), table("loss_shares"))
    ions = IonModel(
        {parse_adduct(text): float(odds) for text, odds in described["ion_odds"].items()},
        {
            parse_adduct(text): _named_weights(weights, ION_SIGNALS)
            for text, weights in described["ion_weights"].items()
        },
    )
    of_candidates, kinds = [term.name for term in TERMS], {kind.name.lower(): kind for kind in Kind}
    if unknown := described["unlisted_weights"].keys() - kinds.keys():
        raise UnknownTerm(min(unknown))
    return Ranker(
        _unpack_fingerprint(described, array, definition, own_kernels),
        Predictors(formula_prior, ions, fragmentation, IsotopeModel(**described["isotopes"])),
        _named_weights(described["score_weights"], of_candidates),
        {
            kinds[name]: _named_weights(weights, [*of_candidates, *FORMULA_TERMS, *LIST_TERMS])
            for name, weights in described["unlisted_weights"].items()
        },
        bool(described["is_calibrated"]),
        _named_weights(described.get("optional_weights", {}), of_candidates),
        described["list_calibration"] and _unpack_calibration(**described["list_calibration"]),
    )


def _unpack_calibration(
    holds_answer: dict[str, Any],
    holds_close_isomer: dict[str, Any] | None,
    *,
    is_capped: bool,
    sharpness: float = 1.0,
) -> Calibration:
    close = holds_close_isomer and _named_weights(holds_close_isomer, SIGNALS)
    return Calibration(_named_weights(holds_answer, SIGNALS), close, is_capped, float(sharpness))


def pack_network(network: Network) -> Arrays:
    """Return the network's arrays by name, with its weights in half precision."""
    return {name: weights.astype(np.float16) for name, weights in network.weights.items()} | {
        "vocabulary": network.vocabulary.counts,
        "is_loss": network.vocabulary.is_loss,
        "typical_energies": network.typical_energies,
    }


def unpack_network(array: Reader) -> Network:
    """Return the network that `pack_network` stored. `array` reads one of its arrays by name."""
    is_loss = array("is_loss")
    vocabulary = Vocabulary(array("vocabulary").reshape(len(is_loss), len(ELEMENTS)), is_loss)
    # Compiled loops do not check their bounds, so an array of another shape must fail here.
    shapes = shapes_of(array("input.atoms").shape[1], len(is_loss))
    weights = {name: array(name).astype(np.float32).reshape(shape) for name, shape in shapes.items()}
    return Network(weights, vocabulary, array("typical_energies").reshape(ENERGIES))


def _named_weights(stored: dict[str, Any], known: Collection[str]) -> dict[str, float]:
    if unknown := stored.keys() - set(known):
        raise UnknownTerm(min(unknown))
    return {name: float(weight) for name, weight in stored.items()}


def _pack_fingerprint(predictor: FingerprintPredictor) -> Arrays:
    weights, output = predictor.weights, predictor.output
    index_type = np.uint16 if weights.shape[1] <= 2**16 else np.uint32
    arrays: Arrays = {
        "row_starts": weights.indptr.astype(np.int64),
        # Steps between neighbouring columns are small numbers, which pack far better than the columns.
        "column_steps": np.diff(weights.indices.astype(index_type), prepend=index_type(0)),
        "weights": weights.data.astype(np.float16),
        "biases": predictor.biases,
        "output_mean": predictor.output_mean,
    }
    for input_map in predictor.inputs:
        if isinstance(input_map, ExplicitInput):
            arrays[f"vocabulary_{input_map.kernel.name}"] = input_map.vocabulary
        else:
            arrays |= _pack_pairs(f"landmarks_{input_map.kernel.name}", input_map.landmarks)
    if isinstance(output, ExplicitOutput):
        arrays |= {"bits": output.vocabulary, "bit_scales": output.scales}
    else:
        arrays |= _pack_pairs(
            "structures", [(landmark.bits, landmark.counts) for landmark in output.landmarks]
        )
    return arrays


def _unpack_fingerprint(
    described: dict[str, Any], array: Reader, definition: FingerprintDefinition, own_kernels: Sequence[object]
) -> FingerprintPredictor:
    kernels = [kernel_named(name, own_kernels) for name in described["kernels"]]
    for kernel in kernels:
        if kernel.is_custom and not np.isclose(
            _probe(kernel), described["probes"][kernel.name], rtol=0, atol=1e-5
        ):
            raise MklSopError(f"the kernel {kernel.name} gives other features than it did in training")
    inputs: tuple[InputMap, ...] = tuple(
        ExplicitInput(kernel, array(f"vocabulary_{kernel.name}"))
        if kernel.is_explicit
        else LandmarkInput(kernel, _unpack_pairs(f"landmarks_{kernel.name}", array))
        for kernel in kernels
    )
    output = _unpack_output(output_kernel_name(described["fingerprint_kernel"]), array, definition)
    load_weights = partial(_unpack_weights, array, (sum(map(len, inputs)), len(output)))
    return FingerprintPredictor(inputs, output, load_weights, array("biases"), array("output_mean"))


def _unpack_weights(array: Reader, shape: tuple[int, int]) -> SparseMatrix:
    steps, starts = array("column_steps"), array("row_starts")
    columns = np.cumsum(steps, dtype=steps.dtype, out=steps).astype(np.int32)
    weights = sparse.csr_array((array("weights").astype(np.float32), columns, starts.astype(np.int32)), shape)
    weights.check_format(full_check=True)
    return weights


def _unpack_output(kernel: str, array: Reader, definition: FingerprintDefinition) -> OutputMap:
    if kernel in EXPLICIT_KERNELS:
        return ExplicitOutput(definition, kernel, array("bits"), array("bit_scales"))
    return LandmarkOutput(
        definition, kernel, [Fingerprint(*pair) for pair in _unpack_pairs("structures", array)]
    )


def _probe(kernel: Kernel) -> float:
    """Return a checksum of the kernel's features for a fixed spectrum.

    It changes if a user's kernel does, whose stored weights would then be meaningless.
    """
    keys, values = kernel.encode(
        annotate(_PROBE_PEAKS, parse_formula("C8H10N4O2"), 0, protonated(1), 10).fragments
    )
    return float(keys / 2**63 @ values)


def _pack_pairs(name: str, pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Arrays:
    keys, values = zip(*pairs, strict=True)
    ends = np.cumsum([len(some) for some in keys])
    return {
        f"{name}_keys": np.concatenate(keys),
        f"{name}_values": np.concatenate(values),
        f"{name}_ends": ends,
    }


def _unpack_pairs(name: str, array: Reader) -> list[tuple[np.ndarray, np.ndarray]]:
    cuts = array(f"{name}_ends")[:-1]
    return list(
        zip(np.split(array(f"{name}_keys"), cuts), np.split(array(f"{name}_values"), cuts), strict=True)
    )
