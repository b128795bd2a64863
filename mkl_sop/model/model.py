"""A model and its file.

A file of format 4 is a zip archive of one JSON header and NumPy arrays, without pickles.
`mkl_sop.model.arrays` lists what a polarity's entry and the folders hold.

    model.json             The header. It is stored first, and is not compressed.
    formula_prior/         The known formulas as hashes, and the mixture of their compositions.
    network/               The network, which both polarities share.
    positive/, negative/   The arrays of each polarity that was trained.
    control/<polarity>/    Only in a benchmark's model: the arrays of the no-peaks control.

The header has these keys:

    format, format_version   "mkl-sop-model" and 4.
    fingerprint              The fingerprint definition.
    info                     What `mkl-sop model info --json` prints.
    has_network              Whether there is a folder network/.
    rankers                  An entry for each polarity.
    control, excluded        Only in a benchmark's model: the control's entries, and the hashes of the
                             skeletons that training left out.

A model holds no spectrum or library record, unless its kernels need landmarks. (The landmarks that only save
memory in training are not stored.) A polarity with 1,000 compounds or more keeps only the features that at
least three have, and one with 100 or more those that two have. A smaller one keeps features of single
compounds, so such a model should be shared only with those who may see its library. For the network's common
ions and losses, each kind of ion of a compound counts separately.

A model is refused if the installed RDKit numbers the substructures of a probe molecule differently, since its
weights would then be meaningless. Files of formats 1 to 3 are read with the help of
`mkl_sop.legacy.model_formats`.
"""

import copy
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import standardise
from mkl_sop.io.provenance import describe_files
from mkl_sop.kernels.spectral import UnknownKernel
from mkl_sop.legacy import model_formats
from mkl_sop.legacy.formula_prior import TraitPrior
from mkl_sop.legacy.model_formats import completed_info
from mkl_sop.model.arrays import UnknownTerm, pack_network, pack_ranker, unpack_network, unpack_ranker
from mkl_sop.network.network import Network
from mkl_sop.predictors.formula_prior import FormulaPrior, MixturePrior
from mkl_sop.ranking.ranker import Rankers
from mkl_sop.spectra.spectrum import polarity_of, sign_of
from mkl_sop.support.errors import InputError, ParseError, first_line
from mkl_sop.support.files import BUNDLED, atomic_path, check_replaceable, leading_bytes, path_from

FORMAT_VERSION = 4
BUNDLED_MODEL = BUNDLED / "default.model"
_FORMAT_NAME = "mkl-sop-model"
_HEADER = "model.json"
_CONTROL = "control"
_PRIOR_FOLDER, _NETWORK_FOLDER = "formula_prior", "network"
_FAULTS_OF_DAMAGE = (OSError, EOFError, RuntimeError, LookupError, TypeError, ValueError, AttributeError)
_PROBE = "Cn1cnc2c1c(=O)n(CC(O)CS(=O)(=O)Nc1ccc(Cl)cc1[N+](=O)[O-])c(=O)n2C"


@dataclass(frozen=True, eq=False)
class BenchmarkParts:
    """What a model from `benchmark` keeps, so that a later call can score it again."""

    control: Rankers
    """The rankers of the no-peaks control."""
    excluded: frozenset[int]
    """The hashes of the skeletons that training left out."""


class Model:
    """A trained model. Get one from `train` or `load_model`; the constructor is private.

    >>> mu = mkl_sop.load_model().kernel_weights["positive"]
    >>> round(sum(mu.values()), 2)
    1.0
    """

    def __init__(self, rankers: Rankers, definition: FingerprintDefinition, info: dict[str, Any]):
        self._rankers, self._definition, self._info = rankers, definition, info
        self._file: dict[str, Any] | None = None
        """Where it was read from, as run.json describes an input."""
        self._benchmark: BenchmarkParts | None = None

    @property
    def polarities(self) -> tuple[str, ...]:
        """The polarities that the model was trained on: "positive", "negative" or both."""
        return tuple(polarity_of(sign) for sign in self._rankers)

    @property
    def kernel_weights(self) -> dict[str, dict[str, float]]:
        """The learned weight μ_k of each spectral kernel, by polarity and then by the kernel's name."""
        return {polarity: dict(self._info["polarities"][polarity]["mu"]) for polarity in self.polarities}

    @property
    def info(self) -> dict[str, Any]:
        """Settings, counts of the training data and held-out accuracy, as JSON types."""
        return copy.deepcopy(self._info)

    @property
    def _network(self) -> Network | None:
        """The fragmentation network. Models of formats 1 and 2 have none."""
        fragmentation = next(iter(self._rankers.values())).predictors.fragmentation
        predictor = fragmentation and fragmentation.predictor
        return predictor if isinstance(predictor, Network) else None

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model atomically. It replaces an earlier model, but no other file."""
        check_model_path(path_from(path))
        _write(self, Path(path))

    def __repr__(self) -> str:
        return f"<mkl_sop.Model {self._info['method']}, {' and '.join(self.polarities)}>"


def check_model_path(path: Path) -> None:
    """Raise an error if saving a model at this path would replace anything but an earlier model."""
    check_replaceable(path, is_model_file, "a model")


def is_model_file(path: Path) -> bool:
    """Return whether the file starts as a model does, even if it is damaged further on.

    The first bytes show that, as the header is stored first and is not compressed.
    """
    start = leading_bytes(path, 128)
    return start.startswith(b"PK") and _FORMAT_NAME.encode() in start


def fingerprint_probe(definition: FingerprintDefinition) -> int:
    """Return a checksum of a fixed molecule's fingerprint.

    It changes if another RDKit numbers substructures differently, which would void a model's weights.
    """
    return zlib.crc32(standardise(_PROBE, definition)[0].fingerprint.bits.astype("<u4").tobytes())


def _write(model: Model, path: Path) -> None:
    header: dict[str, Any] = {
        "format": _FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "fingerprint": model._definition.described(),
        "info": model._info,
        "has_network": model._network is not None,
    }
    prior = next(iter(model._rankers.values())).predictors.formula_prior
    arrays = {f"{_PRIOR_FOLDER}/{name}.npy": array for name, array in vars(prior).items()}
    if model._network:
        packed = pack_network(model._network)
        arrays |= {f"{_NETWORK_FOLDER}/{name}.npy": array for name, array in packed.items()}
    groups = {"rankers": model._rankers}
    if model._benchmark:
        groups[_CONTROL], header["excluded"] = model._benchmark.control, sorted(model._benchmark.excluded)
    for group, rankers in groups.items():
        header[group] = {}
        for sign, ranker in rankers.items():
            polarity = polarity_of(sign)
            header[group][polarity], packed = pack_ranker(ranker)
            arrays |= {f"{_folder(group, polarity)}/{name}.npy": array for name, array in packed.items()}
    with atomic_path(path) as unfinished, zipfile.ZipFile(unfinished, "w") as archive:
        # Entries carry no date, so that equal models are equal files.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(name)
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, array, allow_pickle=False)


def _folder(group: str, polarity: str) -> str:
    return f"{_CONTROL}/{polarity}" if group == _CONTROL else polarity


def read_info(path: Path) -> dict[str, Any]:
    """Return a stored model's `info`. This needs neither its kernels nor the RDKit that trained it."""
    with _opened(path) as (_, header):
        return completed_info(header["info"])


def read_network(path: Path) -> Network | None:
    """Return a stored model's network, if it has one. This needs neither its kernels nor its RDKit."""
    with _opened(path) as (archive, header):
        return _read_network(archive, header)


def read_model(path: Path, own_kernels: Sequence[object] = ()) -> Model:
    """Read a model of any format up to today's. `own_kernels` are the user's kernels that it may name.

    Raises `InputError` if the file is no model, is damaged, is from a newer release, needs a kernel that is
    missing, or was trained with an RDKit that computes other fingerprints.
    """
    with _opened(path) as (archive, header):
        definition = FingerprintDefinition.from_description(header["fingerprint"])
        read_rankers = partial(_read_rankers, archive, header, definition, own_kernels)
        model = Model(read_rankers("rankers"), definition, completed_info(header["info"]))
        if _CONTROL in header:
            model._benchmark = BenchmarkParts(read_rankers(_CONTROL), frozenset(header["excluded"]))
        if path != BUNDLED_MODEL:
            # Unpack the weights, so that damage shows now and not in the middle of a run.
            for ranker in [
                *model._rankers.values(),
                *(model._benchmark.control.values() if model._benchmark else ()),
            ]:
                _ = ranker.fingerprint.weights
        probe, trained_with = model._info["fingerprint_probe"], model._info["rdkit"]
    if probe != fingerprint_probe(definition):
        cause = f"the installed RDKit computes other fingerprints than RDKit {trained_with}, which trained it"
        raise InputError(path, f"{cause}; install that version, or train again")
    (model._file,) = describe_files("model", [path])
    return model


class _Archive(zipfile.ZipFile):
    """A model's file in memory, which can go to a worker with the arrays that are still packed."""

    def __init__(self, content: bytes) -> None:
        super().__init__(io.BytesIO(content))
        self._content = content

    def __reduce__(self) -> tuple[Any, ...]:
        return _Archive, (self._content,)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Yield the archive and its header. Errors of reading, in the caller's block too, become `InputError`."""
    foreign = InputError(path, "is not an mkl-sop model")
    if leading_bytes(path, 2) != b"PK":
        raise foreign
    try:
        archive = _Archive(path.read_bytes())
        header = json.loads(archive.read(_HEADER)) if _HEADER in archive.namelist() else None
        if not isinstance(header, dict) or header.get("format") != _FORMAT_NAME:
            raise foreign
        if header["format_version"] > FORMAT_VERSION:
            cause = f"has model format {header['format_version']}, from a newer mkl-sop; please upgrade"
            raise InputError(path, cause)
        yield archive, header
    except UnknownTerm as error:
        raise InputError(path, f"uses the term {error}, from a newer mkl-sop; please upgrade") from error
    except UnknownKernel as error:
        cure = "install its package, pass it to load_model, or upgrade mkl-sop"
        raise InputError(path, f"needs the kernel {error.name}: {cure}") from error
    except (zipfile.BadZipFile, zlib.error, ParseError, *_FAULTS_OF_DAMAGE) as error:
        raise InputError(path, f"the model is cut short or damaged ({first_line(error)})") from error


def _read_rankers(
    archive: zipfile.ZipFile,
    header: dict[str, Any],
    definition: FingerprintDefinition,
    own_kernels: Sequence[object],
    group: str,
) -> Rankers:
    version = header["format_version"]

    array = partial(_read_array if version >= 3 else _read_array_before_format_3, archive)
    if version >= 3:
        # An earlier model keeps its prior when it is saved again.
        kind = TraitPrior if f"{_PRIOR_FOLDER}/log_frequencies.npy" in archive.namelist() else MixturePrior
        prior: FormulaPrior = kind(*(array(_PRIOR_FOLDER, field.name) for field in fields(kind)))
    else:
        prior = model_formats.formula_prior_before_format_3()
    network = _read_network(archive, header)
    return {
        sign_of(polarity) or 0: unpack_ranker(
            model_formats.upgraded_ranker(described, polarity, version),
            partial(array, _folder(group, polarity)),
            definition,
            prior,
            network,
            own_kernels,
        )
        for polarity, described in header[group].items()
    }


def _read_network(archive: zipfile.ZipFile, header: dict[str, Any]) -> Network | None:
    return (
        unpack_network(partial(_read_array, archive, _NETWORK_FOLDER)) if header.get("has_network") else None
    )


def _read_array(archive: zipfile.ZipFile, folder: str, name: str) -> np.ndarray:
    with archive.open(f"{folder}/{name}.npy") as stream:
        return np.asarray(np.lib.format.read_array(stream, allow_pickle=False))


def _read_array_before_format_3(archive: zipfile.ZipFile, folder: str, name: str) -> np.ndarray:
    return _read_array(archive, folder, model_formats.array_name_before_format_3(name))
