"""Sources that DuckDB reads, inside this process."""

import glob
import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from threading import Thread
from typing import Any

import duckdb

from fairpolicy.evidence.sources.base import Column, Source, identifier, text_literal
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.evidence import DataIdentity

_LARGE_BYTES = 32_000_000
_HASH_BLOCK = 1 << 20
_NUMBER_TYPES = ("INT", "DOUBLE", "DECIMAL")


class Embedded(Source):
    def __init__(self, name: str) -> None:
        self.name = name
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": "",  # applicants' rows never spill to disk
            }
        )
        self.connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        with ThreadPoolExecutor(1) as worker:
            rows = worker.submit(lambda: self.connection.execute(sql).fetchall())
            try:
                while wait([rows], timeout=0.25).not_done:
                    if self.progress:
                        self.progress(max(0, self.connection.query_progress()) / 100)
                return rows.result()
            except KeyboardInterrupt:
                self.connection.interrupt()
                raise
            except duckdb.Error as error:
                raise self.unreadable(str(error)) from None

    def unreadable(self, report: str) -> InputError:
        # Later lines of DuckDB's report may quote an applicant's row.
        return InputError(f"cannot be read: {report.splitlines()[0]}", self.name)

    def describe(self) -> list[Column]:
        def column(name: str, kind: str) -> Column:
            if kind.endswith("]") or kind.startswith(("ENUM", "STRUCT", "MAP", "INTERVAL")):
                return Column(name, identifier(name), "other")
            if kind == "FLOAT":
                return Column(name, identifier(name), "float32")
            if any(part in kind for part in _NUMBER_TYPES):
                return Column(name, identifier(name), "number")
            return Column(name, identifier(name), "text" if kind == "VARCHAR" else "other")

        return [column(name, kind) for name, kind, *_ in self.run(f"DESCRIBE SELECT * FROM {self.relation}")]


class EmbeddedFile(Embedded):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.path = path
        self.path_literal = text_literal(glob.escape(str(path.resolve())))
        self._opened_as = self._size_and_time()
        self.is_large = self._opened_as[0] > _LARGE_BYTES

    def _size_and_time(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def identify(self) -> Callable[[], DataIdentity]:
        digests: list[str] = []

        def hash_file() -> None:
            with self.path.open("rb") as file:
                # Each block needs the interpreter's lock once, so small blocks would wait on the main thread.
                digest = hashlib.sha256()
                while block := file.read(_HASH_BLOCK):
                    digest.update(block)
            digests.append(digest.hexdigest())

        # A daemon, so that an error in the data is reported without waiting for the hash.
        hashing = Thread(target=hash_file, daemon=True)
        hashing.start()

        def identity() -> DataIdentity:
            hashing.join()
            if not digests or self._size_and_time() != self._opened_as:
                raise InputError("changed while it was being read. Run again when it is complete", self.name)
            return DataIdentity(source=self.path.name, kind="file", sha256=digests[0])

        return identity


class ParquetFile(EmbeddedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.relation = f"read_parquet({self.path_literal}, hive_partitioning = false)"
        self.columns = self.describe()


class Frame(Embedded):
    def __init__(self, frame: object) -> None:
        super().__init__("the data frame")
        self.relation = "applications"
        try:
            self.connection.register(self.relation, frame)
        except duckdb.Error:
            raise InputError(f"a {type(frame).__name__} is neither a file's path nor a data frame") from None
        self.columns = self.describe()

    def identify(self) -> Callable[[], DataIdentity]:
        values = ", ".join(column.sql for column in self.columns)
        rows, total = self.run(f"SELECT COUNT(*), SUM(HASH({values})) FROM {self.relation}")[0]
        digest = hashlib.sha256(f"{rows} {total}".encode()).hexdigest()
        return lambda: DataIdentity(source="data frame", kind="rows", sha256=digest)
