"""What a start needs, and what it does without."""

import os
import subprocess
import sys

import pytest
from typer.main import get_command

from mkl_sop.cli.main import app


def test_the_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "mkl_sop", "identify", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "rdkit", "numba", "pyarrow", "scipy"}


def test_identify_loads_nothing_that_trains_a_network(world, model, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "mkl_sop",
        "identify",
        world / "queries.mgf",
        "--jobs",
        "1",
    ]
    command += ["--model", world / "world.model", "--db", world / "structures.tsv", "--out", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "mkl_sop.network.forward" in loaded
    assert not loaded & {"autograd", "jax", "torch"}


@pytest.mark.skipif(sys.platform != "linux", reason="the home folder's cache is found in another way")
@pytest.mark.parametrize("writable", ["home", None])
def test_a_read_only_install_keeps_compiled_code_where_it_can(writable, write, tmp_path):
    source = "from mkl_sop.support.compiled import compiled\nf = compiled(lambda n: n + 1)\n"
    script = write("install/loops.py", source + "print(f(1), sum(f.stats.cache_hits.values()))\n")
    # A file in a folder's place stops even root.
    for name in {"install/__pycache__", "home"} - {writable}:
        write(name, "")
    places = {"XDG_CACHE_HOME": tmp_path / "home", "NUMBA_CACHE_DIR": ""}
    runs = [subprocess.check_output([sys.executable, script], env=os.environ | places) for _ in range(2)]
    assert runs == [b"2 0\n", b"2 1\n" if writable else b"2 0\n"]


def test_a_first_run_says_that_it_compiles_and_a_later_one_does_not(tmp_path):
    command = [sys.executable, "-m", "mkl_sop", "identify", tmp_path / "none.mgf", "--out", tmp_path / "out"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    said = [subprocess.run(command, env=environment, capture_output=True, text=True).stderr for _ in range(2)]
    assert ["Compiling loops" in text for text in said] == [True, False]


@pytest.mark.parametrize("command", ["identify", "train", "benchmark"])
def test_a_long_help_has_every_option_in_a_group(command, cli):
    text, options = cli(command, "--help").out, get_command(app).commands[command].params
    assert all(f"\n  {option.opts[0]} " in text for option in options if option.param_type_name == "option")
    assert text.index("\nOptions:\n  --out") < text.index("\nTime and memory:") < text.index("--jobs")
