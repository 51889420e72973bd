"""A private copy of rows that cannot be read where they are: from a pipe, in UTF-16, in a workbook."""

import csv
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from weakref import finalize

from fairpolicy.core.errors import WriteError


class TempCopy:
    """On Linux the file never has a name, so it goes with the process, however that ends."""

    def __init__(self, name: str) -> None:
        self._name = name
        with self._room():
            if sys.platform == "linux":
                self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
                self.path = Path(f"/proc/self/fd/{self._file.fileno()}")
                finalize(self, self._file.close)
            else:
                descriptor, path = tempfile.mkstemp(prefix="fairpolicy-")
                os.close(descriptor)
                self.path = Path(path)
                finalize(self, self.path.unlink)

    @contextmanager
    def _room(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"cannot be copied for reading: {error.strerror or error}. TMPDIR names the folder to use"
            raise WriteError(cause, self._name) from None

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        with self._room(), self.path.open("wb") as file:
            yield file

    @contextmanager
    def writing_rows(self) -> Iterator[Any]:
        """Yields a CSV writer."""
        with self._room(), self.path.open("w", encoding="utf-8", newline="") as file:
            yield csv.writer(file)
