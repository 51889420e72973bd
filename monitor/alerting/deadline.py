"""A deadline for a whole delivery. A library's timeout is for each read, so a byte now and then would never end it."""

import sys
import time
from collections.abc import Callable
from functools import wraps
from threading import Thread
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from requests import Response


class _OverdueError(BaseException):
    """Not an Exception, which a library would catch and go on from."""


class Exchange:
    """The deliveries to one receiver, one at a time."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._deadline = seconds, 0.0
        self._responses: list[Response] = []

    def run(self, send: Callable[[], object]) -> tuple[bool | None, list["Response"]]:
        """Whether `send` succeeded, or None if it was given up on, and the HTTP responses that `watched` saw."""
        self._deadline, self._responses = time.monotonic() + self.seconds, []
        results: list[bool] = []

        def work() -> None:
            try:
                results.append(bool(send()))
            except _OverdueError:
                pass
            except Exception:  # its traceback could hold the URL
                results.append(False)

        thread = Thread(target=work, daemon=True)
        thread.start()
        thread.join(self.seconds)
        return next(iter(results), None), list(self._responses)

    def watched(self, send: Callable[..., object]) -> Callable[..., object]:
        """Apprise neither reports the HTTP status, on which a retry depends, nor can it be interrupted.

        So while `send` runs, a profile function notes each response that is returned in that thread, and ends the
        thread once it is overdue. Nothing in `requests` is changed, and no other thread is watched.
        """
        from requests import Response

        @wraps(send)
        def watched(*arguments: Any, **options: Any) -> object:
            deadline, seen = self._deadline, self._responses

            def note(frame: object, event: str, returned: object) -> None:
                if event == "return" and isinstance(returned, Response):
                    seen.append(returned)
                elif event == "c_return" and time.monotonic() > deadline:
                    raise _OverdueError

            before = sys.getprofile()
            sys.setprofile(note)
            try:
                return send(*arguments, **options)
            finally:
                sys.setprofile(before if callable(before) else None)

        return watched
