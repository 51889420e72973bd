"""One file or many as a source. A file's kind is known by its content, not by its name."""

import hashlib
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from threading import Thread
from typing import IO, Any

import duckdb

from fairpolicy.core.errors import InputError, ReadError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.grouping import grouped
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources.base import Column, Source, text_literal, without_passwords
from fairpolicy.evidence.sources.files.csv import DelimitedPart
from fairpolicy.evidence.sources.files.file_scan import (
    OLD_WORKBOOK,
    PARQUET,
    SAS,
    SAS_TRANSPORT,
    ZIP,
    Part,
    Stored,
    path_of,
)
from fairpolicy.evidence.sources.files.folders import files_in, partitions_of
from fairpolicy.evidence.sources.files.jsonlines import JsonPart, json_layout
from fairpolicy.evidence.sources.files.parquet import ParquetPart, describe_all
from fairpolicy.evidence.sources.files.plain_numbers import WithPlainNumbers
from fairpolicy.evidence.sources.files.repeated_names import tell_apart
from fairpolicy.evidence.sources.files.request import Request
from fairpolicy.evidence.sources.files.tables import delta_columns
from fairpolicy.evidence.sources.files.temp_copy import TempCopy
from fairpolicy.evidence.sources.files.text import TextFile
from fairpolicy.evidence.sources.in_process import InProcess, unreadable
from fairpolicy.evidence.sources.numbers import Marks, without_ambiguity
from fairpolicy.schemas.evidence import DataIdentity

_LARGE_BYTES = 32_000_000
_BLOCK = 1 << 22
_ABSENT = "NULL"
"""SQL for a column that a table gained after a file of it was written."""


def open_path(data: str, request: Request) -> "Files":
    if data == "-":
        return Files("standard input", {"standard input": _kept("standard input", sys.stdin.buffer)}, request)
    path, chosen = Path(data), None
    # os.path says no, where pathlib raises, for a text that cannot be a path.
    if not os.path.exists(data) and os.path.isfile(data.rpartition("#")[0]):  # noqa: PTH110, PTH113
        before, _, chosen = data.rpartition("#")
        path = Path(before)
    with _reading(without_passwords(data)):
        if path.is_dir():
            return open_files(files_in(path), request, str(path))
        with path.open("rb") as file:
            stored = path if path.is_file() else _kept(str(path), file)
    return Files(str(path), {str(path): stored}, request, chosen)


def open_files(paths: Sequence[Path], request: Request, name: str | None = None) -> "Files":
    if not paths:
        raise ReadError("holds no file of applications" if name else "the list of files is empty", name)
    name = name or os.path.commonpath([path.absolute().parent for path in paths])
    return Files(name, {str(path): path for path in paths}, request)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReadError(f"cannot be read: {error.strerror}", name) from None


def _kept(name: str, stream: IO[bytes]) -> TempCopy:
    copy = TempCopy(name)
    with copy.writing() as file:
        while block := stream.read(_BLOCK):
            file.write(block)
    return copy


def _start_hashing(files: Iterable[Stored]) -> Callable[[], list[str]]:
    """What it returns waits for the SHA-256 of each file that can be read."""
    digests: list[str] = []

    def hash_files() -> None:
        # Each block needs the interpreter's lock once, so small blocks would wait on the main thread.
        block = memoryview(bytearray(_BLOCK))
        for stored in files:
            with suppress(OSError), path_of(stored).open("rb", buffering=0) as file:
                digest = hashlib.sha256()
                while size := file.readinto(block):
                    digest.update(block[:size])
                digests.append(digest.hexdigest())

    def wait() -> list[str]:
        hashing.join()
        return digests

    # A daemon, so that an error in the data is reported without waiting for the hash.
    hashing = Thread(target=hash_files, daemon=True)
    hashing.start()
    return wait


class Files(InProcess):
    """`files` are by name. A source with the name of its only file is that file; any other is a set of files."""

    def __init__(self, name: str, files: dict[str, Stored], request: Request, chosen: str | None = None) -> None:
        """`chosen` is a sheet of a workbook, or a file in an archive."""
        super().__init__(name)
        self._request, self._wanted = request, request.wanted
        self._files = {name: it.absolute() if isinstance(it, Path) else it for name, it in files.items()}
        self._opened_as = self._sizes_and_times()
        self.is_large = sum(size for size, _ in self._opened_as) > _LARGE_BYTES
        # Begun now, the hash has a core to itself while the files are surveyed. The monitor seldom wants one.
        self._digests = None if request.is_log else _start_hashing(self._files.values())
        self._parts = [self._open(name, stored, chosen) for name, stored in self._files.items()]
        describe_all([part for part in self._parts if isinstance(part, ParquetPart)], self)
        self._count_lines_left_out()
        self._earlier_scans: list[str] = []
        self._is_one_file = name in files
        for part in self._parts:
            if isinstance(part, DelimitedPart):
                part.columns = tell_apart(part, self._wanted, partial(self._run_on, part))
        if not self._is_one_file:
            self._add_columns_of_folders()
            self._add_columns_of_table()
        self._shared = self._parts[0].columns if self._is_one_file else self._shared_columns()
        self.columns = list(self._shared)
        self._marks_differ = len({part.marks for part in self._parts}) > 1
        self.marks = Marks(None, None) if self._marks_differ else self._parts[0].marks
        self.may_show_currencies = any(part.may_show_currencies for part in self._parts)
        self.reads_each_text = not any(isinstance(part, ParquetPart) for part in self._parts)
        self.relation = self._scan = self._scan_of_all()

    def _count_lines_left_out(self) -> None:
        self.lines_left_out = sum((part.left_out for part in self._parts if part.left_out), Counter())

    def _open(self, name: str, stored: Stored, chosen: str | None) -> Part:
        with _reading(name):
            with path_of(stored).open("rb", buffering=0) as file:
                start = file.read(16)
            if start.startswith(ZIP):
                from fairpolicy.evidence.sources.files.archive import unpacked

                if member := unpacked(name, stored, chosen):
                    self.is_large |= member[1].path.stat().st_size > _LARGE_BYTES
                    part = self._open(name, member[1], None)
                    part.selection = ", ".join(filter(None, [f"file {quoted(member[0])}", part.selection]))
                    return part
            if start.startswith((ZIP, OLD_WORKBOOK)):
                from fairpolicy.evidence.sources.files.workbook import SheetPart

                return SheetPart(name, stored, self._request, chosen)
            if chosen is not None:
                raise ReadError("is not a workbook, so there is no sheet to name after the #", name)
            if start in (SAS, SAS_TRANSPORT):
                from fairpolicy.evidence.sources.files.sas import read_sas

                return read_sas(name, stored, self._request, is_transport=start == SAS_TRANSPORT)
            if start.startswith(PARQUET):
                return ParquetPart(name, stored)
            text = TextFile(name, stored)
            if layout := json_layout(text):
                return JsonPart(text, self._wanted, self, is_array=layout == "[")
            return DelimitedPart(text, self._request)

    def _sets(self) -> list[list[Part]]:
        """Like files share one scan."""
        return grouped(self._parts, lambda part: (part.reader, part.options, part.marks, *part.columns))

    def _shared_columns(self) -> list[Column]:
        """Those that every file has. Where their types differ, they are read as text."""
        own = [self._by_key(parts[0]) for parts in self._sets()]
        shared: list[Column] = []
        for key, column in own[0].items():
            if all(key in each for each in own):
                kinds = {each[key].type for each in own if each[key].sql != _ABSENT}
                kind = kinds.pop() if len(kinds) == 1 else "VARCHAR"
                shared.append(Column.of_type(column.name, f"c{len(shared)}", kind))
        return shared

    def _scan_of_all(self) -> str:
        """Files are joined by their columns' names, not their order."""
        sets = self._sets()
        if self._is_one_file:
            return self._parts[0].scan()
        selects = []
        for parts in sets:
            own = self._by_key(parts[0])
            cast = []
            for each in self._shared:
                value = f"CAST({own[column_key(each.name)].sql} AS {each.type})"
                if self._marks_differ and each.holds == "text":
                    value = without_ambiguity(value, parts[0].marks)
                cast.append(f"{value} AS {each.sql}")
            selects.append(f"SELECT {', '.join(cast) or 'NULL'} FROM {parts[0].scan(parts)}")
        return f"({' UNION ALL '.join(selects)})"

    def _by_key(self, part: Part) -> dict[str, Column]:
        columns = {column_key(column.name): column for column in part.columns}
        return columns | {column_key(name): part.column(name) for name in self._wanted if column_key(name) in columns}

    def _add_columns_of_folders(self) -> None:
        wanted, key_of = set(map(column_key, self._wanted)), cache(column_key)
        for part in self._parts:
            for name, value in partitions_of(part.name):
                if key_of(name) in wanted and all(key_of(each.name) != key_of(name) for each in part.columns):
                    text = "NULL" if value is None else text_literal(value)
                    part.columns = [*part.columns, Column(name, f"CAST({text} AS VARCHAR)", "text")]

    def _add_columns_of_table(self) -> None:
        sets = [(set(self._by_key(parts[0])), parts) for parts in self._sets()]
        every = set(map(column_key, self._wanted)).union(*(keys for keys, _ in sets))
        for keys, parts in sets:
            if keys != every and isinstance(parts[0], ParquetPart):
                absent = [name for name in delta_columns(Path(parts[0].name)) if column_key(name) not in keys]
                for part in parts:
                    part.columns = [*part.columns, *(Column(name, _ABSENT, "text") for name in absent)]

    def column(self, name: str) -> Column:
        try:
            return super().column(name)
        except InputError as error:
            missing = error
        for part in self._parts:
            part.column(name)  # names the file that lacks it
        raise missing

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        """A file that DuckDB cannot read as it is gets cleaned, and the query runs again."""
        while True:
            for earlier in self._earlier_scans:
                sql = sql.replace(earlier, self._scan)
            try:
                return self.execute(sql)
            except (duckdb.InvalidInputException, duckdb.IOException) as error:
                if not self._mend():
                    raise unreadable(error, self.name) from None
            except duckdb.Error as error:
                raise unreadable(error, self.name) from None

    def _mend(self) -> bool:
        """Whether any file was cleaned. Raises for one that cleaning does not help."""
        for part in self._parts:
            self._run_on(part, ", ".join(f"COUNT({column.sql})" for column in part.columns))
        return self._scan != self._scan_of_all() and self._scan_again()

    def _run_on(self, part: Part, totals: str) -> tuple[Any, ...]:
        """Some totals of one file, which is cleaned if it has to be."""
        while True:
            try:
                return self.execute(f"SELECT {totals} FROM {part.scan()}")[0]
            except duckdb.Error as error:
                with _reading(part.name):
                    if not part.tidy() and not part.drop_repeated_headers():
                        raise part.unreadable(error) from None

    def _scan_again(self) -> bool:
        self._count_lines_left_out()
        before = self._scan
        self._earlier_scans.append(before)
        self._scan = self._scan_of_all()
        self.relation = self.relation.replace(before, self._scan)
        return True

    def with_plain_numbers(self, names: Sequence[str]) -> Source | None:
        part, is_as_opened = self._parts[0], self.relation == self._scan
        if not (self.is_large and self._is_one_file and is_as_opened and isinstance(part, DelimitedPart)):
            return None
        numbers = part.plain_numbers(map(self.column, names)) if self.marks.point == "decimal" else []
        return WithPlainNumbers(self, part.scan_with_numbers(numbers), numbers) if numbers else None

    def drop_empty_rows(self) -> bool:
        return sum(part.tidy() for part in self._parts) > 0 and self._scan_again()

    def drop_repeated_headers(self) -> bool:
        return sum(part.drop_repeated_headers() for part in self._parts) > 0 and self._scan_again()

    def place_of_row(self, number: int) -> str:
        if self._is_one_file:
            return self._parts[0].place_of_row(number)
        for part in (part for parts in self._sets() for part in parts):
            rows = self.run(f"SELECT COUNT(*) FROM {part.scan()}")[0][0]
            if number <= rows:
                break
            number -= rows
        return f"{os.path.relpath(part.name, self.name)}, {part.place_of_row(number)}"

    def _sizes_and_times(self) -> list[tuple[int, int]]:
        found = []
        for name, stored in self._files.items():
            with _reading(name):
                status = path_of(stored).stat()
            found.append((status.st_size, status.st_mtime_ns))
        return found

    def identify(self) -> Callable[[], DataIdentity]:
        wait_for_digests = self._digests or _start_hashing(self._files.values())

        def identity() -> DataIdentity:
            digests = wait_for_digests()
            if len(digests) < len(self._files) or self._sizes_and_times() != self._opened_as:
                raise ReadError("changed while it was being read. Run again when it is complete", self.name)
            source = Path(os.path.abspath(self.name)).name  # noqa: PTH100 (a link keeps its own name)
            if self._is_one_file:
                return DataIdentity(source=source, kind="file", sha256=digests[0], query=self._parts[0].selection)
            listing = "".join(f"{digest}\n" for digest in sorted(digests))
            return DataIdentity(source=source, kind="files", sha256=hashlib.sha256(listing.encode()).hexdigest())

        return identity
