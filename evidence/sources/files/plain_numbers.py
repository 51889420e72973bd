"""A CSV file whose numbers DuckDB reads as numbers, which saves a tenth of the time.

It is a trial. One value that is no plain number ends it with an InputError, and the file is then read as text.
"""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

from fairpolicy.core.errors import ReadError
from fairpolicy.evidence.sources.base import Column, Source
from fairpolicy.evidence.sources.in_process import InProcess
from fairpolicy.schemas.evidence import DataIdentity

_PLAIN = re.compile(r"(-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?)?")


def are_plain(values: Iterable[str]) -> bool:
    return all(map(_PLAIN.fullmatch, values))


class WithPlainNumbers(Source):
    def __init__(self, as_text: InProcess, relation: str, numbers: Collection[Column]) -> None:
        self._as_text, self.name, self.relation = as_text, as_text.name, relation
        self.columns = [Column.of_type(it.name, it.sql, "DOUBLE") if it in numbers else it for it in as_text.columns]
        self.marks, self.may_show_currencies = as_text.marks, as_text.may_show_currencies
        self.is_large, self.reads_each_text = as_text.is_large, as_text.reads_each_text

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        # Not through the file's own `run`, which would clean it and try again.
        return InProcess.run(self._as_text, sql)

    def number(self, column: Column) -> str:
        if column in self._as_text.columns:
            return super().number(column)
        # DuckDB takes more spellings for "not a number" than count as blank, so one ends the trial by a cast that
        # fails. ERROR() may not stand in the ORDER BY that picks one row of an id.
        return f"CASE WHEN ISNAN({column.sql}) THEN CAST({column.sql} AS INTEGER) ELSE {column.sql} END"

    def identify(self) -> Callable[[], DataIdentity]:
        return self._as_text.identify()

    def place_of_row(self, number: int) -> str:
        return self._as_text.place_of_row(number)

    def drop_empty_rows(self) -> bool:
        return self._end_if(self._as_text.drop_empty_rows())

    def drop_repeated_headers(self) -> bool:
        return self._end_if(self._as_text.drop_repeated_headers())

    def _end_if(self, is_cleaned: bool) -> bool:
        if is_cleaned:
            raise ReadError("was cleaned, and must be read again", self.name)
        return False
