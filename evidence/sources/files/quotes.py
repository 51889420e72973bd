"""How a CSV file escapes its quotes, and stray quotes that would swallow rows."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fairpolicy.core.errors import ReadError
from fairpolicy.evidence.sources.files.text import TextFile


class Dialect(NamedTuple):
    separator: str
    escape: str = '"'
    """What stands before a quote inside a quoted value. Spark and MySQL write a backslash."""

    def reader(self, lines: Iterable[str], **options: Any) -> Any:
        escape = None if self.escape == '"' else self.escape
        return csv.reader(lines, delimiter=self.separator, escapechar=escape, **options)

    def row(self, line: str) -> list[str] | None:
        """None where the line is not one whole row."""
        with suppress(csv.Error):
            return list(next(self.reader([line], strict=True), []))
        return None


def dialect_that_fits(separator: str, lines: Sequence[str], width: int) -> Dialect:
    """`lines` have a backslash before a quote, as a standard file has too where a value ends with one."""
    dialects = Dialect(separator), Dialect(separator, "\\")
    return max(dialects, key=lambda dialect: sum(len(dialect.row(line) or ()) == width for line in lines))


def refuse_swallowed_rows(text: TextFile, dialect: Dialect, width: int) -> None:
    """Two stray quotes make one value of the rows between them. A real note has no lines that look like rows."""
    for first, last, row in _rows_of_several_lines(text, dialect) if width > 1 else ():
        for place, cell in enumerate(row if len(row) == width else ()):
            if "\n" in cell and _holds_rows(cell, dialect.separator, row[:place], width):
                cause = f"a quote opens here and closes on line {last}, which would swallow the rows between"
                remedy = "Remove both quotes, or double them inside a quoted value"
                raise ReadError(f"{cause}. {remedy}", text.name, f"line {first}")


def _rows_of_several_lines(text: TextFile, dialect: Dialect) -> Iterator[tuple[int, int, list[str]]]:
    """Each with its first and its last line."""
    with text.opened() as file, suppress(csv.Error):
        reader, first = dialect.reader(file), 1
        for row in reader:
            if first < reader.line_num:
                yield first, reader.line_num, row
            first = reader.line_num + 1


def _holds_rows(cell: str, separator: str, before: list[str], width: int) -> bool:
    """Whether the lines of a cell are mostly rows. The first would end a row, and the last begin one."""
    first, *inner, last = (line.split(separator) for line in cell.split("\n"))
    if inner := [each for each in inner if "".join(each).strip()]:
        return 2 * sum(len(each) == width for each in inner) > len(inner)
    alike = all(_shape(one) == _shape(other) for one, other in zip(before, last, strict=False) if one and other)
    return alike and (len(first), len(last)) == (width - len(before), len(before) + 1)


def _shape(value: str) -> tuple[bool, bool]:
    return value.startswith(" "), any(map(str.isalpha, value))
