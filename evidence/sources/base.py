"""What the tally needs from any source. SQL is written in DuckDB's dialect."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from fairpolicy.core.errors import InputError, NotFoundError, Problem, ReadError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import NOT_AVAILABLE, column_key
from fairpolicy.evidence.sources.numbers import STATED_MARKS, Marks, number_in_text
from fairpolicy.schemas.evidence import DataIdentity

if TYPE_CHECKING:
    from fairpolicy.evidence.sources.fingerprint import Fingerprint

Progress = Callable[[float], None]
"""Called now and then during a long query, with the share that is done."""

FOOTER, REPEATED_HEADER = NOT_APPLICATIONS = "they are a footer below the table", "they repeat the header"
"""The reasons for leaving out lines of a file."""

Holds = Literal["text", "number", "float32", "date", "timestamp", "timestamptz", "other"]
"""A "timestamp" is a reading of a clock, with no zone. A "timestamptz" is an instant."""

_HOLDS: dict[Holds, str] = {
    "text": "VARCHAR",
    "number": r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DOUBLE|DECIMAL(\(.*\))?",
    "float32": "FLOAT",
    "date": "DATE",
    "timestamp": "TIMESTAMP(_S|_MS|_NS)?",
    "timestamptz": "TIMESTAMP.* WITH TIME ZONE|TIMESTAMPTZ.*",
}
_SECRET = re.compile(r"(?<=:)[^\s@]+(?=@)|(?:(?<=password=)|(?<=pwd=))[^\s;&]+", re.IGNORECASE)


class Column(NamedTuple):
    name: str
    sql: str
    holds: Holds
    type: str = "VARCHAR"
    """The SQL type, by DuckDB's name for it."""

    @classmethod
    def of_type(cls, name: str, sql: str, type: str) -> Self:
        matching = (holds for holds, pattern in _HOLDS.items() if re.fullmatch(pattern, type))
        return cls(name, sql, next(matching, "other"), type)


def text_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def number_literal(number: float) -> str:
    return f"CAST('{number!r}' AS DOUBLE)"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def without_passwords(text: str) -> str:
    return _SECRET.sub("***", text)


@contextmanager
def needs_extra(extra: str, name: str) -> Iterator[None]:
    """Around the import of a reader that is not installed by default."""
    try:
        yield
    except ImportError as error:
        cause = f'needs {error.name or "a reader"}, which is not installed. Run: pip install "fairpolicy[{extra}]"'
        raise ReadError(cause, name) from None


def find_column(columns: Sequence[Column], name: str, file: str, *, may_list: bool = True) -> Column:
    """The column of that name, in any letter case. `may_list` is false where the names may be an applicant's row."""
    key = column_key(name)
    alike = [each for each in columns if column_key(each.name) == key]
    found = [each for each in alike if each.name == name] or alike
    if len(found) > 1:
        raise ReadError(f"has {len(found)} columns called {quoted(name)}", file, "header")
    if not found:
        hint: str | Message = Message("Check the spelling. If the file has no header, give {@column_names:A,B,...}")
        if may_list:
            hint = suggestion(name, [each.name for each in columns])
        raise NotFoundError(Message("has no column {name!q}. {hint}", name=name, hint=hint), file, "header")
    return found[0]


class Source(ABC):
    name: str
    """For messages and records. It holds no password."""
    relation: str
    """What follows FROM."""
    columns: list[Column]
    is_large = False
    """Whether a look at the first rows is worth its time, before all are read."""
    is_remote = False
    """Whether a query's result leaves the place where the rows are kept."""
    lines_left_out: Mapping[str, int] = {}
    """The lines of files that are no applications, by reason. No query sees them."""
    marks = Marks()
    may_show_currencies = True
    """False where the rows are known to have no currency sign."""
    reads_each_text = False
    """Whether a label is read anew in each row, as in a CSV file. Parquet keeps each different one once."""
    progress: Progress | None = None

    @abstractmethod
    def run(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def identify(self) -> Callable[[], DataIdentity]:
        """Call this before the rows are counted, and what it returns after: hashing can go on meanwhile."""

    def fingerprint_due(self) -> "Fingerprint | None":
        """The one that the source wants the tally's query to take, and to report to `fingerprinted`."""
        return None

    def fingerprinted(self, rows: int, total: int) -> None:
        raise NotImplementedError

    def with_plain_numbers(self, names: Sequence[str]) -> "Source | None":
        """The same rows, with some of these columns as numbers, if that is quicker. Its queries may fail."""
        return None

    def drop_empty_rows(self) -> bool:
        """Whether later queries may now find fewer rows that hold nothing at all."""
        return False

    def drop_repeated_headers(self) -> bool:
        """Whether later queries find fewer rows. It is slow, so ask only where a row looks like a header."""
        return False

    def place_of_row(self, number: int) -> str:
        return f"row {number}"

    def column(self, name: str) -> Column:
        """The column of that name, in any letter case."""
        return find_column(self.columns, name, self.name)

    def has_column(self, name: str) -> bool:
        return any(column_key(each.name) == column_key(name) for each in self.columns)

    def require(self, names: Sequence[str]) -> None:
        """Reports every column that is missing."""
        problems: list[Problem] = []
        for name in names:
            try:
                self.column(name)
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(problems)

    def use_decimal_mark(self, stated: str | None) -> None:
        if stated:
            self.marks = STATED_MARKS[stated]

    def number(self, column: Column) -> str:
        """SQL for the column as a double, NULL where it holds no number."""
        if column.holds == "number":
            return f"CAST({column.sql} AS DOUBLE)"
        text = f"CAST({column.sql} AS VARCHAR)"
        if column.holds == "float32":
            # Through text, a 32-bit 0.3 stays 0.3, and so equal to a cut-off of 0.3.
            return f"CAST({text} AS DOUBLE)"
        return number_in_text(text, self.marks)

    def total(self, whole_number: str) -> str:
        """SQL for the exact sum of a BIGINT, however large it grows."""
        return f"SUM({whole_number})"

    def is_one_of(self, value: str, keys: set[str] | frozenset[str]) -> str:
        """SQL for whether a value is NULL or, in any letter case, one of some texts."""
        texts = ", ".join(map(text_literal, sorted(keys)))
        spaced = f"REPLACE(REPLACE(CAST({value} AS VARCHAR), '\xa0', ' '), '\t', ' ')"
        return f"({value} IS NULL OR LOWER(TRIM({spaced})) IN ({texts}))"

    def is_blank(self, value: str) -> str:
        return self.is_one_of(value, NOT_AVAILABLE)

    def first(self, rows: str, value: str, condition: str) -> tuple[str, Any]:
        """The place and the value of the first of `rows` that meets a condition."""
        numbered = f"SELECT *, ROW_NUMBER() OVER () AS position FROM ({rows}) AS source_rows"
        found = self.run(f"SELECT position, {value} FROM ({numbered}) AS numbered WHERE {condition} LIMIT 1")
        return (self.place_of_row(found[0][0]), found[0][1]) if found else ("in one or more rows", None)
