"""A model and its file. docs/files.md describes the format."""

import copy
import json
import zipfile
import zlib
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import standardise
from mkl_sop.kernels.maps import InputMap, OutputMap
from mkl_sop.kernels.spectral import KERNELS
from mkl_sop.pipeline.ranker import Ranker, ScoreWeights
from mkl_sop.spectra.spectrum import polarity_of, sign_of
from mkl_sop.support.errors import InputError, first_line
from mkl_sop.support.files import BUNDLED, atomic_path, check_replaceable, leading_bytes

FORMAT_VERSION = 1
BUNDLED_MODEL = BUNDLED / "default.model"
_FORMAT_NAME = "mkl-sop-model"
_HEADER = "model.json"
_FAULTS_OF_DAMAGE = (OSError, EOFError, RuntimeError, LookupError, TypeError, ValueError)
_PROBE = "Cn1cnc2c1c(=O)n(CC(O)CS(=O)(=O)Nc1ccc(Cl)cc1[N+](=O)[O-])c(=O)n2C"


class Model:
    """A trained model. Get one from `train` or `load_model`; the constructor is private."""

    def __init__(self, rankers: dict[int, Ranker], definition: FingerprintDefinition, info: dict[str, Any]):
        self._rankers, self._definition, self._info = rankers, definition, info

    @property
    def polarities(self) -> tuple[str, ...]:
        return tuple(polarity_of(sign) for sign in self._rankers)

    @property
    def kernel_weights(self) -> dict[str, dict[str, float]]:
        """μ_k by polarity and kernel."""
        return {polarity: dict(self._info["polarities"][polarity]["mu"]) for polarity in self.polarities}

    @property
    def info(self) -> dict[str, Any]:
        """Settings, counts of the training data and held-out accuracy, as JSON types."""
        return copy.deepcopy(self._info)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model atomically. It replaces an earlier model, but no other file."""
        check_model_path(Path(path))
        _write(self, Path(path))

    def __repr__(self) -> str:
        return f"<mkl_sop.Model {self._info['method']}, {' and '.join(self.polarities)}>"


def check_model_path(path: Path) -> None:
    check_replaceable(path, lambda file: _HEADER.encode() in leading_bytes(file, 64), "a model")


def fingerprint_probe(definition: FingerprintDefinition) -> int:
    """Changes if another RDKit numbers substructures differently, which would void a model's weights."""
    return zlib.crc32(standardise(_PROBE, definition)[0].fingerprint.bits.astype("<u4").tobytes())


def _write(model: Model, path: Path) -> None:
    header: dict[str, Any] = {
        "format": _FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "fingerprint": asdict(model._definition),
        "info": model._info,
        "rankers": {},
    }
    arrays: dict[str, np.ndarray] = {}
    for sign, ranker in model._rankers.items():
        polarity = polarity_of(sign)
        kernels = [one.kernel for one in ranker.inputs]
        header["rankers"][polarity] = {"kernels": kernels, "score_weights": asdict(ranker.score_weights)}
        arrays |= {f"{polarity}/{name}.npy": array for name, array in _arrays(ranker).items()}
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        # Entries carry no date, so that equal models are equal files.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(name)
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, array, allow_pickle=False)


def _arrays(ranker: Ranker) -> dict[str, np.ndarray]:
    weights = ranker.weights
    index_type = np.uint16 if weights.shape[1] <= 2**16 else np.uint32
    return {
        **{f"vocabulary_{one.kernel}": one.vocabulary for one in ranker.inputs},
        "bits": ranker.output.vocabulary,
        "bit_scales": ranker.output.scales,
        "row_starts": weights.indptr.astype(np.int64),
        # Steps between neighbouring columns are small numbers, which pack far better than the columns.
        "column_steps": np.diff(weights.indices.astype(index_type), prepend=index_type(0)),
        "weights": weights.data.astype(np.float16),
        "biases": ranker.biases,
        "output_mean": ranker.output_mean,
    }


def read_model(path: Path) -> Model:
    foreign = InputError(path, "is not an mkl-sop model")
    if leading_bytes(path, 2) != b"PK":
        raise foreign
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(_HEADER)) if _HEADER in archive.namelist() else None
            if not isinstance(header, dict) or header.get("format") != _FORMAT_NAME:
                raise foreign
            if header["format_version"] > FORMAT_VERSION:
                cause = f"has model format {header['format_version']}, from a newer mkl-sop; please upgrade"
                raise InputError(path, cause)
            rankers = {
                sign_of(polarity) or 0: _read_ranker(archive, polarity, described)
                for polarity, described in header["rankers"].items()
            }
        definition = FingerprintDefinition(**header["fingerprint"])
        probe, trained_with = header["info"]["fingerprint_probe"], header["info"]["rdkit"]
    except (zipfile.BadZipFile, zlib.error, *_FAULTS_OF_DAMAGE) as error:
        raise InputError(path, f"the model is cut short or damaged ({first_line(error)})") from error
    if probe != fingerprint_probe(definition):
        cause = f"the installed RDKit computes other fingerprints than RDKit {trained_with}, which trained it"
        raise InputError(path, f"{cause}; install that version, or train again")
    return Model(rankers, definition, header["info"])


def _read_ranker(archive: zipfile.ZipFile, polarity: str, described: dict[str, Any]) -> Ranker:
    def array(name: str) -> np.ndarray:
        with archive.open(f"{polarity}/{name}.npy") as stream:
            return np.asarray(np.lib.format.read_array(stream, allow_pickle=False))

    if unknown := set(described["kernels"]) - set(KERNELS):
        raise InputError(archive.filename or "", f"needs the kernel {min(unknown)}, from a newer mkl-sop")
    inputs = tuple(InputMap(kernel, array(f"vocabulary_{kernel}")) for kernel in described["kernels"])
    output = OutputMap(array("bits"), array("bit_scales"))
    steps = array("column_steps")
    entries = array("weights").astype(np.float32), np.cumsum(steps, dtype=steps.dtype).astype(np.int32)
    shape = sum(len(one.vocabulary) for one in inputs), len(output.vocabulary)
    weights = sparse.csr_array((*entries, array("row_starts")), shape=shape)
    weights.check_format(full_check=True)
    score_weights = ScoreWeights(**described["score_weights"])
    return Ranker(inputs, output, weights, array("biases"), array("output_mean"), score_weights)
