"""Replacing several files of a folder all at once, or not at all.

Earlier files stay as they are until all new ones are whole. Only a hard kill while the files are being
renamed can leave some of each, and `REPLACING_MARKER` then stays in the folder to show it.
"""

import shutil
import signal
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mkl_sop.support.errors import InputError
from mkl_sop.support.files import check_writable, flush_to_disk, writing

# This file is in a folder for as long as the folder may hold files of two runs.
REPLACING_MARKER = ".mkl-sop-replacing"


@contextmanager
def staged_files(
    folder: Path, outdated: Collection[str] = (), work_folder: Path | None = None
) -> Iterator[Path]:
    """Provide a temporary folder to write files in, which replace those of `folder` if the block completes.

    The `outdated` files are removed in the same step, unless they are written again.
    """
    check_writable(folder / REPLACING_MARKER)
    # Not tempfile's folder, whose owner-only rights its files would keep on Windows.
    work = (work_folder or folder) / f".{uuid.uuid4().hex}.partial"
    stage, backups = work / "new", work / "old"
    try:
        with writing(folder):
            stage.mkdir(parents=True)
            backups.mkdir()
        try:
            yield stage
        except InputError as error:
            raise InputError(
                str(error.source).replace(str(stage), str(folder)), error.cause, error.line
            ) from error
        names = sorted({*outdated, *(path.name for path in stage.iterdir())})
        for name in names:
            check_writable(folder / name)
            with writing(folder / name):
                if (stage / name).exists():
                    flush_to_disk(stage / name)
                if (folder / name).exists():
                    shutil.copy2(folder / name, backups / name)
        with _uninterrupted():
            _replace_all(folder, names, stage, backups)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _replace_all(folder: Path, names: list[str], stage: Path, backups: Path) -> None:
    """Move the staged files into the folder, and restore the backups if one cannot be replaced.

    That happens on Windows while Excel has the file open.
    """
    marker = folder / REPLACING_MARKER
    was_mixed = marker.exists()
    with writing(folder):
        marker.touch()
    for done, name in enumerate(names):
        try:
            _take_over(stage / name, folder / name)
        except OSError as error:
            with writing(folder):
                for replaced in names[:done]:
                    _take_over(backups / replaced, folder / replaced)
                if not was_mixed:
                    marker.unlink()
            cause = f"cannot be replaced ({error.strerror or error}), so the folder is left as it was"
            raise InputError(folder / name, f"{cause}; close any program that has the file open") from error
    marker.unlink()


def _take_over(source: Path, target: Path) -> None:
    if source.exists():
        source.replace(target)
    else:
        target.unlink(missing_ok=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, or a request to stop, until the block ends."""
    caught, earlier = [], {}
    # Only the main thread may set handlers, and only it is interrupted.
    with suppress(ValueError):
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is not None:
                earlier[number] = signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        for signal_number in caught:
            # Python's own handler is called directly, as the command blocks SIGINT in this thread.
            if callable(handler := earlier[signal.Signals(signal_number)]):
                handler(signal_number, None)
            else:
                signal.raise_signal(signal_number)
