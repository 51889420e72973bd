"""One file of a source, and how DuckDB is to scan it."""

import glob
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fairpolicy.core.errors import InputError
from fairpolicy.evidence.sources.base import Column, find_column, text_literal
from fairpolicy.evidence.sources.files.temp_copy import TempCopy
from fairpolicy.evidence.sources.numbers import Marks

Stored = Path | TempCopy

# The first bytes of each kind of file that is not plain text.
GZIP, PARQUET, ZIP, OLD_WORKBOOK = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
SAS, SAS_TRANSPORT = bytes(12) + b"\xc2\xea\x81\x60", b"HEADER RECORD***"


def path_of(stored: Stored) -> Path:
    return stored.path if isinstance(stored, TempCopy) else stored.absolute()


class Part(ABC):
    columns: list[Column]
    reader: str
    """DuckDB's function."""
    marks = Marks()
    may_list_columns = True
    may_show_currencies = True
    selection: str | None = None
    """Which part of the file is read."""

    def __init__(self, name: str, stored: Stored) -> None:
        self.name = name
        self._stored = stored
        self.left_out: Counter[str] = Counter()
        """The lines that are no applications, by reason."""

    @property
    def path(self) -> str:
        return str(path_of(self._stored))

    @property
    @abstractmethod
    def options(self) -> str:
        """The reader's arguments after the paths. Files with the same reader, options and columns share one scan."""

    def scan(self, parts: Sequence["Part"] = ()) -> str:
        return self._scan(parts or [self], self.options)

    def _scan(self, parts: Sequence["Part"], options: str) -> str:
        return f"{self.reader}({path_list(parts)}, {options}, hive_partitioning = false)"

    def column(self, name: str) -> Column:
        return find_column(self.columns, name, self.name, may_list=self.may_list_columns)

    def tidy(self) -> bool:
        """Turns to a clean copy of the file. False if there is no more to clean."""
        return False

    def drop_repeated_headers(self) -> bool:
        """Looks closely, the first time. Whether any were left out."""
        return False

    def place_of_row(self, number: int) -> str:
        return f"row {number}"

    @abstractmethod
    def unreadable(self, error: Exception) -> InputError: ...


def path_list(parts: Sequence[Part]) -> str:
    return f"[{', '.join(text_literal(glob.escape(each.path)) for each in parts)}]"
