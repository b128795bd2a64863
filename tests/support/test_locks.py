import errno
import os

import pytest

fcntl = pytest.importorskip("fcntl")


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_stops_no_command(
    cli, world, model, tmp_path, empty_cache, monkeypatch, number
):
    def refusing(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refusing)
    assert cli("db", "build", world / "structures.tsv", "--out", tmp_path / "a.db").code == 0
    inputs = world / "queries.mgf", "--db", world / "structures.tsv", "--model", world / "world.model"
    assert cli("identify", *inputs, "--out", tmp_path / "out", "--tables-only").code == 0
