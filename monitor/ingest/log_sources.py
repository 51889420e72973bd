"""Opening a log that a writer may be adding to, and views of its rows."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, TypeVar

from fairpolicy.core.errors import InputError, ReadError
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.sources.base import Column, Source
from fairpolicy.evidence.sources.files.folders import files_in
from fairpolicy.evidence.sources.files.request import Request
from fairpolicy.evidence.sources.files.source import Files
from fairpolicy.monitor.ingest.whole_lines import (
    Mended,
    finished_length,
    first_bytes,
    has_a_line,
    unzipped,
    without_broken_lines,
)
from fairpolicy.schemas.evidence import DataIdentity

T = TypeVar("T")

_HELD_BYTES = 400_000_000
"""Of text files. Larger ones are read again for each query, which takes longer and needs little memory."""
_PACKING = 10
"""About how many times smaller than its text a compressed file is."""


class Opened(NamedTuple):
    source: Source
    fits_in_memory: bool = False
    unfinished: Sequence[str] = ()
    """The names of the files whose last line has no end yet."""
    broken: Mapping[Path, Mended] = {}


class View(Source):
    """A source's rows, through a subquery."""

    def __init__(self, source: Source, rows: str, replaced: Sequence[Column]) -> None:
        self._source, self.name, self.relation = source, source.name, f"({rows}) AS log_rows"
        self.marks, self.is_remote, self.is_large = source.marks, source.is_remote, source.is_large
        self.may_show_currencies = source.may_show_currencies
        names = {column_key(column.name) for column in replaced}
        self.columns = [*(each for each in source.columns if column_key(each.name) not in names), *replaced]

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        return self._source.run(sql)

    def total(self, whole_number: str) -> str:
        return self._source.total(whole_number)

    def place_of_row(self, number: int) -> str:
        return self._source.place_of_row(number)

    def identify(self) -> Callable[[], DataIdentity]:
        return self._source.identify()


class TallyView(View):
    """Rows that are to be counted. Their places are those in the log, which has more and in another order."""

    def __init__(self, source: Source, rows: str, replaced: Sequence[Column], in_order: str) -> None:
        """`in_order` has every row of the log."""
        super().__init__(source, rows, replaced)
        self._in_order = in_order

    def first(self, rows: str, value: str, condition: str) -> tuple[str, Any]:
        in_order = f"(SELECT *, CAST(NULL AS VARCHAR) AS fp_outcome FROM ({self._in_order}) AS in_order) AS log_rows"
        return super().first(rows.replace(self.relation, in_order), value, condition)


class Held(View):
    """Some columns of files, read once into memory. They go when the source does."""

    def __init__(self, source: Source, kept: Sequence[Column], rows: str) -> None:
        source.run(f"CREATE TEMP TABLE fp_held AS {rows}")
        super().__init__(source, "SELECT * FROM fp_held", [])
        self.columns, self._turn = list(kept), Lock()

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        """Threads take turns."""
        with self._turn:
            return super().run(sql)

    def hold(self, rows: str, table: str = "fp_held") -> str:
        """Holds some rows, by default in place of those that are held. Returns SQL for them."""
        self.run(f"CREATE OR REPLACE TEMP TABLE {table} AS {rows}")
        return f"SELECT * FROM {table}"


def read_finished(
    data: object, request: Request, read: Callable[[Opened], T], name: str | None = None
) -> tuple[T, Opened]:
    """What `read` makes of the whole lines of a log.

    Files are read where they lie. One that grew meanwhile is read again from a copy, since half a line may have been
    taken for a row, and one that cannot be parsed is read again without its broken lines.
    """
    copied: set[Path] = set()
    mend = False
    while True:
        paths = _paths(data)
        sizes, failure, found = _sizes(paths), None, None
        try:
            opened = open_finished(data, request, name, copied, mend=mend)
            found = read(opened), opened
        except InputError as error:
            failure = error
        grown = {path for path, size in _sizes(paths).items() if size != sizes.get(path)} - copied
        if grown:
            copied |= grown
        elif found:
            return found
        elif paths and isinstance(failure, ReadError) and not mend:
            mend = True
        else:
            assert failure
            raise failure


def open_finished(
    data: object, request: Request, name: str | None = None, copied: Collection[Path] = (), *, mend: bool = False
) -> Opened:
    """With no line that is still being written. `copied` are files that may grow, and are read as they are now."""
    paths = _paths(data)
    try:
        stored = {str(path): unzipped(path) for path in paths}
        lengths = {path: finished_length(str(path), stored[str(path)]) for path in paths}
        size = sum(length[1] if length else _PACKING * path.stat().st_size for path, length in lengths.items())
        fits = bool(paths) and size <= _HELD_BYTES
        if paths and not fits:
            copied = {*copied, max(paths, key=lambda path: path.stat().st_mtime_ns)}
        unfinished, broken = [], {}
        for path, length in lengths.items():
            if length and length[0] < length[1]:
                unfinished.append(path.name)
            if length and (length[0] < length[1] or path in copied):
                stored[str(path)] = first_bytes(str(path), stored[str(path)], length[0])
            if length and mend and (mended := without_broken_lines(str(path), stored[str(path)])):
                stored[str(path)], broken[path] = mended.copy, mended
    except OSError as error:
        raise ReadError(f"cannot be read: {error.strerror}", error.filename) from None
    if not (name and stored) and all(isinstance(each, Path) for each in stored.values()):
        return Opened(open_source(data, request.wanted, request.column_names, is_log=request.is_log), fits)
    whole = name or (str(Path(data)) if isinstance(data, str | Path) else os.path.commonpath(paths))
    return Opened(Files(whole, stored, request), fits, unfinished, broken)


def _paths(data: object) -> list[Path]:
    """The files that a log is, if it is files."""
    if isinstance(data, list | tuple) and all(isinstance(each, str | Path) for each in data):
        return [Path(each) for each in data]
    if not isinstance(data, str | Path):
        return []
    if os.path.isdir(data):  # noqa: PTH112 (may be a URL)
        with suppress(OSError):
            return [each for each in files_in(Path(data)) if has_a_line(each)]
    return [Path(data)] if os.path.isfile(data) else []  # noqa: PTH113


def _sizes(paths: Sequence[Path]) -> dict[Path, int]:
    sizes = {}
    for path in paths:
        with suppress(OSError):
            sizes[path] = path.stat().st_size
    return sizes
