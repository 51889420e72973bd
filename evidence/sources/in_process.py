"""Sources that DuckDB reads, inside this process."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import duckdb

from fairpolicy.core.errors import InputError, ReadError
from fairpolicy.evidence.sources.base import Column, Progress, Source, identifier
from fairpolicy.evidence.sources.fingerprint import Fingerprint
from fairpolicy.evidence.sources.frames import readable_frame
from fairpolicy.schemas.evidence import DataIdentity

T = TypeVar("T")

_LARGE_ROWS = 300_000
_TABLE = "applications"
_CONNECTING = Lock()


@cache
def _database() -> duckdb.DuckDBPyConnection:
    """Starting one takes as long as counting a small file. Each source's connection has its own temporary tables."""
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": "",  # applicants' rows never spill to disk
            "enable_external_file_cache": False,  # nor outlast their source in memory
            "disable_database_invalidation": True,  # one query's crash must not refuse all later ones
        }
    )


def _connect() -> duckdb.DuckDBPyConnection:
    with _CONNECTING:
        connection = _database().cursor()
        connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    return connection


def _let_go_of_database() -> None:
    """A forked child lacks its threads: it would hang in a query, and crash in collecting a source left as garbage."""
    # Until the fork is over. A thread that took the lock in between would leave the child without it for good.
    _CONNECTING.acquire()
    if _database.cache_info().currsize:
        _database.cache_clear()
        gc.collect()


if sys.platform != "win32":
    os.register_at_fork(
        before=_let_go_of_database, after_in_parent=_CONNECTING.release, after_in_child=_CONNECTING.release
    )


class InProcess(Source):
    def __init__(self, name: str) -> None:
        self.name = name
        self._worker = ThreadPoolExecutor(1)
        # DuckDB starts while the file's header is looked for.
        self._connecting = self._worker.submit(_connect)

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self._connecting.result()

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self.execute(sql)
        except duckdb.Error as error:
            raise unreadable(error, self.name) from None

    def execute(self, sql: str) -> list[tuple[Any, ...]]:
        return self.interruptibly(lambda: self.connection.execute(sql).fetchall(), self.progress)

    def interruptibly(self, query: Callable[[], T], progress: Progress | None = None) -> T:
        """Uses the connection in another thread, so that this one can show progress and be interrupted."""
        running = self._worker.submit(query)
        try:
            while wait([running], 0.25).not_done:
                if progress:
                    progress(max(0, self.connection.query_progress()) / 100)
        finally:
            # An interrupt is lost if it comes before the query has begun.
            while not running.done():
                self.connection.interrupt()
                wait([running], 0.02)
        return running.result()

    def describe(self, relation: str) -> list[Column]:
        described = self.execute(f"DESCRIBE SELECT * FROM {relation}")
        return [Column.of_type(name, identifier(name), kind) for name, kind, *_ in described]


class Frame(InProcess):
    """A data frame of pandas, Polars or Arrow, read where it lies."""

    def __init__(self, frame: object, wanted: Sequence[str] = ()) -> None:
        super().__init__("the data frame")
        self._wanted, self.relation = wanted, _TABLE
        names, readable = readable_frame(frame)
        try:
            self.connection.register(_TABLE, readable)
            self.columns = self.describe(_TABLE)
        except duckdb.Error as error:
            if names is not None:
                raise unreadable(error, self.name) from None
            raise ReadError(f"the data should be a path, a URL or a data frame, not {type(frame).__name__}") from None
        if names is not None:
            # DuckDB renames the second of two columns that differ only in letter case, or not at all.
            self.columns = [column._replace(name=name) for column, name in zip(self.columns, names, strict=True)]
        self.is_large = getattr(readable, "shape", (0,))[0] > _LARGE_ROWS

    def identify(self) -> Callable[[], DataIdentity]:
        def identity() -> DataIdentity:
            digest = Fingerprint(self, list(map(self.column, self._wanted)) or self.columns).of(_TABLE)
            return DataIdentity(source="data frame", kind="rows", sha256=digest)

        return identity


def unreadable(error: Exception, name: str) -> InputError:
    # Later lines of DuckDB's report may quote an applicant's row.
    return ReadError(f"cannot be read: {str(error).splitlines()[0]}", name)
