"""A private copy of rows that cannot be read where they are: from a pipe, in UTF-16, in a workbook."""

import atexit
import csv
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any
from weakref import finalize

from fairpolicy.core.errors import LimitError, WriteError

MOST_UNPACKED_BYTES = 20 * 10**9
_NEEDS_NO_NAME = sys.platform == "linux"


def refuse_past_limit(unpacked_bytes: int, name: str) -> None:
    if unpacked_bytes > MOST_UNPACKED_BYTES:
        raise LimitError(f"unpacks to more than the limit of {MOST_UNPACKED_BYTES // 10**9} GB", name)


@cache
def _folder_of_copies() -> Path:
    from fairpolicy.core.scratch import scratch_folder

    until_exit = ExitStack()
    atexit.register(until_exit.close)
    return until_exit.enter_context(scratch_folder(Path(tempfile.gettempdir())))


def _remove(path: Path) -> None:
    # Windows cannot remove a file that is still open. It then goes with its folder.
    with suppress(OSError):
        path.unlink()


class TempCopy:
    """On Linux the file never has a name, so it goes with the process, however that ends.

    Elsewhere it lies in a scratch folder. If the process is killed, the next one that needs a copy removes that.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        with self._room():
            if _NEEDS_NO_NAME:
                self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
                self.path = Path(f"/proc/self/fd/{self._file.fileno()}")
                finalize(self, self._file.close)
            else:
                self.path = _folder_of_copies() / os.urandom(8).hex()
                self.path.touch()
                finalize(self, _remove, self.path)

    @contextmanager
    def _room(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"cannot hold a copy of {self._name}: {error.strerror or error}. Set TMPDIR to another folder"
            raise WriteError(cause, tempfile.tempdir or "the temporary folder") from None

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        with self._room(), self.path.open("wb") as file:
            yield file

    @contextmanager
    def writing_rows(self) -> Iterator[Any]:
        """Yields a CSV writer."""
        with self._room(), self.path.open("w", encoding="utf-8", newline="") as file:
            yield csv.writer(file)
