"""Temporary files that outlive no writer for long: what a killed process leaves, the next one removes.

A writer holds a lock beside its file, and the system releases that however the process ends.
"""

import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

PATTERN = f".{'[0-9a-f]' * 32}.partial*"
LOCK_SUFFIX = ".partial-lock"


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    _remove_abandoned(folder.absolute())
    partial = folder / f".{uuid.uuid4().hex}.partial"
    lock = partial.with_suffix(LOCK_SUFFIX)
    try:
        with lock.open("xb") as held:
            with suppress(OSError):  # on a file system without locks, nothing is removed either
                _lock(held)
            yield partial
    finally:
        partial.unlink(missing_ok=True)
        with suppress(OSError):  # on Windows, another process may be looking at it
            lock.unlink()


@lru_cache(maxsize=4096)  # once for a folder, as listing it for each of its many files would be quadratic
def _remove_abandoned(folder: Path) -> None:
    for leftover in list(folder.glob(PATTERN)):
        with suppress(OSError):  # its writer lives, or it is another user's
            with suppress(FileNotFoundError), leftover.with_suffix(LOCK_SUFFIX).open("r+b") as lock:
                _lock(lock)
            leftover.unlink()


def _lock(file: BinaryIO) -> None:
    """Until the file is closed. Raises OSError if it is held."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
