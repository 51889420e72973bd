"""What the tally needs from any source. SQL is written in DuckDB's dialect."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from fairpolicy.schemas.errors import InputError, Problem, quoted, suggestion
from fairpolicy.schemas.evidence import DataIdentity
from fairpolicy.schemas.spelling import NOT_AVAILABLE, tidy

Progress = Callable[[float], None]
"""Called now and then during a long query, with the share that is done."""


class Column(NamedTuple):
    name: str
    sql: str
    holds: Literal["text", "number", "float32", "other"]


def text_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def number_literal(number: float) -> str:
    return f"CAST('{number!r}' AS DOUBLE)"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Source(ABC):
    name: str
    """For messages."""
    relation: str
    """What follows FROM."""
    columns: list[Column]
    is_large = False
    """Whether a look at the first rows is worth its time, before all are read."""
    progress: Progress | None = None

    @abstractmethod
    def run(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def identify(self) -> Callable[[], DataIdentity]:
        """Call this before the rows are counted, and what it returns after: hashing can go on meanwhile."""

    def place_of_row(self, number: int) -> str:
        return f"row {number}"

    def column(self, name: str) -> Column:
        """The column of that name, in any letter case."""
        key = tidy(name).casefold()
        alike = [each for each in self.columns if tidy(each.name).casefold() == key]
        found = [each for each in alike if each.name == name] or alike
        if len(found) > 1:
            raise InputError(f"has {len(found)} columns called {quoted(name)}", self.name, "header")
        if not found:
            hint = suggestion(name, [each.name for each in self.columns])
            raise InputError(f"has no column {quoted(name)}. {hint}", self.name, "header")
        return found[0]

    def require(self, names: list[str]) -> None:
        """Reports every column that is missing."""
        problems: list[Problem] = []
        for name in names:
            try:
                self.column(name)
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(problems)

    def number(self, column: Column) -> str:
        """SQL for the column as a double, NULL where it holds no number."""
        if column.holds == "number":
            return f"CAST({column.sql} AS DOUBLE)"
        # Through text, a 32-bit 0.3 stays 0.3, and so equal to a cut-off of 0.3.
        return f"TRY_CAST(CAST({column.sql} AS VARCHAR) AS DOUBLE)"

    def is_one_of(self, value: str, keys: set[str] | frozenset[str]) -> str:
        """SQL for whether a value is NULL or, in any letter case, one of some texts."""
        texts = ", ".join(map(text_literal, sorted(keys)))
        return f"({value} IS NULL OR LOWER(TRIM(CAST({value} AS VARCHAR))) IN ({texts}))"

    def is_blank(self, value: str) -> str:
        return self.is_one_of(value, NOT_AVAILABLE)

    def first(self, rows: str, value: str, condition: str) -> tuple[str, Any]:
        """The place and the value of the first of `rows` that meets a condition."""
        numbered = f"SELECT *, ROW_NUMBER() OVER () AS position FROM ({rows}) AS source_rows"
        found = self.run(f"SELECT position, {value} FROM ({numbered}) AS numbered WHERE {condition} LIMIT 1")
        return self.place_of_row(found[0][0]), found[0][1]
