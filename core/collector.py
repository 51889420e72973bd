"""Keeping Python's garbage collector off fine tallies: they are many small objects, and a year's are a million."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

_MANY_OBJECTS = 500_000
_is_overdue = Event()


@contextmanager
def without_collecting() -> Iterator[None]:
    """After a long pass, even the one collection waits for the next pass: most processes end before that."""
    was_on = gc.isenabled()
    if was_on and _is_overdue.is_set():
        _is_overdue.clear()
        gc.collect()
    gc.disable()
    try:
        yield
    finally:
        if was_on and gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
            # This moves every object to the oldest generation, without walking them.
            gc.freeze()
            gc.unfreeze()
            _is_overdue.set()
        if was_on:
            gc.enable()
