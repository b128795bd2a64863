import gzip
import ipaddress
import os
import signal
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import mkl_sop
from mkl_sop.cli.main import app, main
from tests import composed
from tests.runs import build_command, identify_command

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """A cache of the tests' own, and no network but loopback."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        try:
            is_loopback = ipaddress.ip_address(host).is_loopback
        except ValueError:
            is_loopback = False
        if not is_loopback:
            pytest.fail(f"a test tried to reach {host}")
        return look_up(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MKL_SOP_CACHE", str(tmp_path_factory.mktemp("cache")))
        # Many tests run the same command twice, and mean the work to be done twice.
        patch.setenv("MKL_SOP_KEPT_MB", "0")
        patch.setenv("no_proxy", "*")
        patch.setenv("MPLBACKEND", "Agg")
        patch.setenv("COLUMNS", "160")
        patch.setattr(socket, "getaddrinfo", loopback_only)
        yield


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored, which their child processes would inherit."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MKL_SOP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def shared():
    """Real files that the repository may not hold."""
    folder = Path(os.environ.get("MKL_SOP_SHARED") or Path(__file__).parents[2] / "shared")
    if not (folder / "formats").is_dir():
        pytest.skip("the shared data is not here")
    return folder


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@dataclass
class Run:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    def cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["mkl-sop", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code or 0, *capsys.readouterr())

    return cli


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A folder with library.mgf, structures.tsv and queries.mgf, whose compounds are not in the library."""
    folder = tmp_path_factory.mktemp("world")
    (folder / "library.mgf").write_text(composed.library_text(composed.SEEN))
    (folder / "structures.tsv").write_text(composed.table_text(composed.MOLECULES))
    queries = (
        composed.spectrum_block(smiles, feature_id=f"q{n}") for n, smiles in enumerate(composed.UNSEEN)
    )
    (folder / "queries.mgf").write_text("".join(queries))
    return folder


@pytest.fixture(scope="session")
def model(world):
    return mkl_sop.train(
        world / "library.mgf", db=world / "structures.tsv", out=world / "world.model", from_scratch=True
    )


@pytest.fixture
def rank(model, write):
    """Identify the spectra of an MGF text among a few SMILES."""

    def rank(spectra, molecules, **options):
        table = write("candidates.tsv", composed.table_text(molecules))
        return mkl_sop.identify(write("spectra.mgf", spectra), model=model, db=table, **options)

    return rank


@pytest.fixture(scope="session")
def study(world, model, tmp_path_factory):
    """Inputs of many tasks, and what one process makes of them."""
    folder = tmp_path_factory.mktemp("study")
    model.save(folder / "a.model")
    starts = ("", "C", "O", "N", "F", "Cl", "CO", "OC", "CC", "NC", "FC", "S")
    molecules = [start + tail + link + core for start in starts for core, link, tail in composed.PARTS]
    rows = [*molecules, "C1CC", *(f"{smiles}.Cl" for smiles in molecules[::2]), "[Xx]"]
    (folder / "many.tsv").write_text(composed.table_text(rows))
    blocks = [composed.spectrum_block(smiles, feature_id=n) for n, smiles in enumerate(molecules[:320])]
    (folder / "many.mgf").write_text("".join(blocks))
    (folder / "one.mgf").write_text(blocks[0])
    for command in (build_command(folder, folder / "built.db"), identify_command(folder, folder / "results")):
        app([*map(str, command), "--jobs", "1"], standalone_mode=False)
    return folder
