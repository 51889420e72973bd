"""One file of a source, and how DuckDB is to scan it."""

import glob
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import duckdb

from fairpolicy.core.errors import InputError, ReadError
from fairpolicy.evidence.sources.base import Column, find_column, text_literal
from fairpolicy.evidence.sources.files.temp_copy import TempCopy
from fairpolicy.evidence.sources.in_process import InProcess, unreadable
from fairpolicy.evidence.sources.numbers import Marks

Stored = Path | TempCopy


def path_of(stored: Stored) -> Path:
    return stored.path if isinstance(stored, TempCopy) else stored.absolute()


class Part(ABC):
    columns: list[Column]
    reader: str
    """DuckDB's function."""
    options: str
    """Its arguments after the paths. Files with the same reader, options and columns share one scan."""
    marks = Marks()
    may_list_columns = True
    selection: str | None = None
    """Which part of the file is read."""

    def __init__(self, name: str, stored: Stored) -> None:
        self.name = name
        self.stored = stored

    def scan(self, parts: Sequence["Part"] = ()) -> str:
        paths = ", ".join(text_literal(glob.escape(str(path_of(each.stored)))) for each in parts or [self])
        return f"{self.reader}([{paths}], {self.options}, hive_partitioning = false)"

    def column(self, name: str) -> Column:
        return find_column(self.columns, name, self.name, may_list=self.may_list_columns)

    def tidy(self) -> bool:
        """Turns to a clean copy of the file. False if there is no more to clean."""
        return False

    def place_of_row(self, number: int) -> str:
        return f"row {number}"

    @abstractmethod
    def unreadable(self, error: Exception) -> InputError: ...


class ParquetPart(Part):
    reader, options = "read_parquet", "union_by_name = false"

    def __init__(self, name: str, stored: Stored, engine: InProcess) -> None:
        super().__init__(name, stored)
        try:
            self.columns = engine.describe(self.scan())
        except duckdb.Error as error:
            raise self.unreadable(error) from None

    def unreadable(self, error: Exception) -> InputError:
        if "magic bytes" in str(error) or "too small" in str(error):
            return ReadError("is a Parquet file that is cut short or still being written", self.name)
        return unreadable(error, self.name)
