"""Standard output and standard error, where they are redirected to a file or a pipe."""

import errno
import io
import sys
from typing import Any, TextIO

from fairpolicy.core.errors import WriteError

# Windows reports a pipe that is closed as EINVAL.
_READER_IS_GONE = (errno.EPIPE, errno.EINVAL)


class _Redirected(io.FileIO):
    """Once a write has failed, the rest is dropped. Only a result that is lost while it is wanted is an error."""

    def __init__(self, descriptor: int, *, is_result: bool) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._is_result, self._has_failed = is_result, False

    def write(self, content: Any, /) -> int:
        if not self._has_failed:
            try:
                return super().write(content)
            except OSError as error:
                self._has_failed = True
                if self._is_result and error.errno not in _READER_IS_GONE:
                    raise WriteError(f"cannot be written: {error.strerror}", "standard output") from None
        return len(content)


def prepare_streams() -> None:
    """What is redirected is UTF-8, whatever the code page, and a pipe that is closed early changes no exit code."""
    sys.stdout, sys.stderr = _prepared(sys.stdout, is_result=True), _prepared(sys.stderr, is_result=False)


def _prepared(stream: TextIO, *, is_result: bool) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream.isatty():
        stream.reconfigure(errors="backslashreplace")
        return stream
    redirected = io.BufferedWriter(_Redirected(stream.fileno(), is_result=is_result))
    return io.TextIOWrapper(redirected, "utf-8", "backslashreplace", line_buffering=True)
