"""Monitors of one model take turns. The lock goes with its process, however that ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy.exc import DBAPIError

from fairpolicy.core.errors import LedgerError
from fairpolicy.core.formatting import quoted
from fairpolicy.ledger.log.location import DEFAULT_LEDGER, Location
from fairpolicy.ledger.log.store import Store, connect

WAIT_SECONDS = 900


def own_file(location: Location, model: str, suffix: str) -> Path:
    """For what the monitor of a model keeps outside the ledger, none of which needs a backup."""
    beside = location.database if isinstance(location.database, Path) else location.folder / DEFAULT_LEDGER
    return beside.with_name(f"{beside.name}-monitor-{sha256(model.encode()).hexdigest()[:12]}{suffix}")


@contextmanager
def turn(location: Location, model: str) -> Iterator[None]:
    """Not the ledger's own lock, which nobody may hold while a log is read or a receiver answers."""
    deadline = time.monotonic() + WAIT_SECONDS
    on_file = isinstance(location.database, Path)
    with _file_lock(own_file(location, model, ".lock")) if on_file else _server_lock(location, model) as try_lock:
        while not try_lock():
            if time.monotonic() > deadline:
                cause = f"another monitor of {quoted(model)} has been at work for {WAIT_SECONDS // 60} minutes"
                raise LedgerError(cause, location)
            time.sleep(0.1)
        yield


@contextmanager
def _file_lock(path: Path) -> Iterator[Callable[[], bool]]:
    lock = FileLock(path)

    def try_lock() -> bool:
        try:
            return bool(lock.acquire(blocking=False))
        except Timeout:
            return False
        except OSError as error:
            raise LedgerError(f"cannot be used: {error.strerror}", path) from None

    try:
        yield try_lock
    finally:
        lock.release()


@contextmanager
def _server_lock(location: Location, model: str) -> Iterator[Callable[[], bool]]:
    """It is held by an open transaction. Behind PgBouncer, a session's lock would outlive its client."""
    key = int.from_bytes(sha256(f"fairpolicy monitor {model}".encode()).digest()[:7])
    Store(location).close()  # says what is wrong with a URL, without quoting it

    def try_lock() -> bool:
        connection.exec_driver_sql("BEGIN")
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        if connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({key})").scalar():
            return True
        # A monitor that waits must not keep one of the pool's connections.
        connection.exec_driver_sql("ROLLBACK")
        return False

    try:
        with connect(location.database) as connection:
            yield try_lock
    except DBAPIError:
        raise LedgerError("cannot be used: the connection was lost", location) from None
