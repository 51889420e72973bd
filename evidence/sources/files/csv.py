"""CSV files. Every value is read as text, so that no type is guessed from the first rows."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from fairpolicy.core.errors import InputError, LimitError, ReadError
from fairpolicy.evidence.sources.base import Column, text_literal
from fairpolicy.evidence.sources.files.header import HEADER_WITHIN_ROWS, Header, find_header
from fairpolicy.evidence.sources.files.text import LONGEST_LINE, TOO_LONG, TextFile, TextPart
from fairpolicy.evidence.sources.numbers import marks_with_semicolons

MOST_COLUMNS = 20_000
_SEPARATORS = ",;\t|"

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE * HEADER_WITHIN_ROWS))


class DelimitedPart(TextPart):
    reader = "read_csv"

    def __init__(
        self, text: TextFile, wanted: Sequence[str], separators: str = _SEPARATORS, *, has_titles: bool = True
    ) -> None:
        """Without `has_titles`, the first line is known to be the header."""
        super().__init__(text)
        self._wanted, self._separators, self._has_titles = wanted, separators, has_titles
        self.describe()
        # A copy that we wrote ourselves, from a workbook or a database, has no stray quotes.
        if separators == _SEPARATORS and text.has_open_quotes():
            self._refuse_swallowed_rows()

    def _refuse_swallowed_rows(self) -> None:
        """Two stray quotes make one value of the rows between them. A real note has no lines that look like rows."""
        with self.text.opened() as file, suppress(csv.Error):
            reader, start = csv.reader(file, delimiter=self._separator), 1
            for row in reader:
                for place, cell in enumerate(row if start < reader.line_num and len(row) == len(self.columns) else ()):
                    if "\n" in cell and len(row) > 1 and self._holds_rows(cell, row[:place], len(row)):
                        cause = f"a quote opens here and closes on line {reader.line_num}, which would swallow the rows"
                        raise ReadError(
                            f"{cause} between. Remove both quotes, or double them inside a quoted value",
                            self.name,
                            f"line {start}",
                        )
                start = reader.line_num + 1

    def _holds_rows(self, cell: str, before: list[str], width: int) -> bool:
        """Whether the lines of a cell are mostly rows. The first would end a row, and the last begin one."""
        first, *inner, last = (line.split(self._separator) for line in cell.split("\n"))
        if inner := [each for each in inner if "".join(each).strip()]:
            return 2 * sum(len(each) == width for each in inner) > len(inner)
        alike = all(_shape(one) == _shape(other) for one, other in zip(before, last, strict=False) if one and other)
        return alike and (len(first), len(last)) == (width - len(before), len(before) + 1)

    def describe(self) -> None:
        with self.text.opened() as file:
            lines = [file.readline(LONGEST_LINE) for _ in range(HEADER_WITHIN_ROWS)]
        if len(longest := max(lines, key=len)) == LONGEST_LINE:
            raise LimitError(TOO_LONG, self.name, f"line {lines.index(longest) + 1}")
        header, self._separator, rows = self._find_header(lines)
        self._skipped, self.may_list_columns = header.position, header.is_certain or not self._has_titles
        names, below = header.names, [row for row in rows[header.position + 1 :] if row]
        if len(names) > MOST_COLUMNS:
            raise LimitError(f"has {len(names):,} columns; the limit is {MOST_COLUMNS:,}", self.name, "header")
        while not names[-1] and below and all(len(row) < len(names) for row in below):
            names.pop()
        if self._separator == ";":
            self.marks = marks_with_semicolons(cell for row in below for cell in row)
        self.columns = [Column(name, f"c{index}", "text") for index, name in enumerate(names)]
        types = ", ".join(f"{column.sql}: 'VARCHAR'" for column in self.columns)
        self.options = (
            f"auto_detect = false, header = true, skip = {self._skipped}, delim = {text_literal(self._separator)}, "
            f"quote = '\"', escape = '\"', strict_mode = true, max_line_size = {LONGEST_LINE}, "
            f"{self.compression}, columns = {{{types}}}"
        )

    def _find_header(self, lines: list[str]) -> tuple[Header, str, list[list[str]]]:
        """With the separator that gives the most of the wanted columns, and the first rows."""
        readings = []
        for separator in self._separators:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            if header := find_header(rows if self._has_titles else rows[:1], self._wanted):
                readings.append((header, separator, rows))
                if header.matches == len(self._wanted) > 1:
                    break
        if not readings:
            raise ReadError("is empty", self.name)
        return max(readings, key=lambda reading: reading[0][:3])

    def _line_and_row(self, number: int) -> tuple[int, int]:
        """Where in the file the numbered row after the header ends. Empty lines count."""
        with self.text.opened() as file:
            reader = csv.reader(file, delimiter=self._separator, skipinitialspace=True)
            filled = (index for index, row in enumerate(reader, 1) if row and index > self._skipped)
            row = next(islice(filled, number, None), 0)
            return reader.line_num, row

    def place_of_row(self, number: int) -> str:
        return f"line {self._line_and_row(number)[0]}"

    def unreadable(self, error: Exception) -> InputError:
        # The report quotes the row, so none of it is passed on.
        report = str(error)
        line = re.search(r"CSV Error on Line: (\d+)", report)
        place = f"line {line[1]}" if line else None
        if ragged := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", report):
            how_many = "more" if int(ragged[2]) > int(ragged[1]) else ragged[2]
            return ReadError(f"the header has {ragged[1]} values, but this row has {how_many}", self.name, place)
        if "Maximum line size" in report:
            return LimitError(f"{TOO_LONG}, or a quoted value in it is never closed", self.name, place)
        if "unterminated quote" in report:
            return ReadError("a quoted value is never closed, or goes on after its closing quote", self.name, place)
        return ReadError("cannot be read as CSV. Check its quotes", self.name, place)


def _shape(value: str) -> tuple[bool, bool]:
    return value.startswith(" "), any(map(str.isalpha, value))
