"""Scratch folders, which may hold applicants' rows. What a run that was killed leaves behind, the next one removes.

A run holds a lock on a file beside its folder, from before the folder is made until after it is gone. The system
releases the lock however the run ends, so a folder whose lock can be taken is abandoned.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX, _SUFFIX = ".fairpolicy-", ".part"
_RANDOM_BYTES = 8


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new hidden folder, for its owner's eyes only."""
    remove_abandoned(parent)
    folder = parent / f"{_PREFIX}{os.urandom(_RANDOM_BYTES).hex()}{_SUFFIX}"
    with _locked_until_removed(folder):
        folder.mkdir(mode=0o700)
        yield folder


def remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(_PREFIX + "[0-9a-f]" * 2 * _RANDOM_BYTES + _SUFFIX):
        # It is left if its run is still going, or if it is another user's.
        with suppress(OSError), _locked_until_removed(folder):
            pass


@contextmanager
def _locked_until_removed(folder: Path) -> Iterator[None]:
    lock_file = folder.with_suffix(".lock")
    lock = FileLock(lock_file, thread_local=False)
    lock.acquire(blocking=False)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            lock_file.unlink()
