"""CSV files. Every value is read as text, so that no type is guessed from the first rows."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from fairpolicy.core.errors import InputError, LimitError, ReadError
from fairpolicy.core.formatting import counted
from fairpolicy.core.messages import Message
from fairpolicy.evidence.sources.base import FOOTER, REPEATED_HEADER, Column, text_literal
from fairpolicy.evidence.sources.files.file_scan import Stored
from fairpolicy.evidence.sources.files.footer import footer_lines
from fairpolicy.evidence.sources.files.header import HEADER_WITHIN_ROWS, Header, header_of, keys_of, row_above
from fairpolicy.evidence.sources.files.lined_up import remove_padding
from fairpolicy.evidence.sources.files.nuls import hole_error, lines_with_holes
from fairpolicy.evidence.sources.files.plain_numbers import are_plain
from fairpolicy.evidence.sources.files.quotes import Dialect, dialect_that_fits, refuse_swallowed_rows
from fairpolicy.evidence.sources.files.repeated_header import HeaderSearch
from fairpolicy.evidence.sources.files.request import Request
from fairpolicy.evidence.sources.files.text import LONGEST_LINE, TOO_LONG, TextFile, TextPart, is_empty_row
from fairpolicy.evidence.sources.numbers import marks_with_semicolons

MOST_COLUMNS = 20_000
SEPARATORS = ",;\t|"
_BUFFER = 8 * LONGEST_LINE
"""Half of DuckDB's own, since new memory takes longer to get than to fill."""

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE * HEADER_WITHIN_ROWS))


class DelimitedPart(TextPart):
    reader = "read_csv"
    separators = SEPARATORS + " "
    is_plain = False
    """Whether the first line is known to be the header, and every other one a row."""

    def __init__(self, text: TextFile, request: Request) -> None:
        super().__init__(text)
        self._request = request
        first_lines = self._first_lines()
        lines = [line.replace("\0", "") for line in first_lines]
        header, separator, rows = self._find_header(lines)
        self._dialect, self._above = Dialect(separator), header.position + 1
        """`_above` counts the rows down to the header."""
        if lines != first_lines:
            self._drop_nuls()
        self._is_named_by_caller = header.position < 0
        self.may_list_columns = header.is_certain or self.is_plain
        names, below = header.names, [row for row in rows[self._above :] if row]
        if len(names) > MOST_COLUMNS:
            raise LimitError(f"has {len(names):,} columns; the limit is {MOST_COLUMNS:,}", self.name, "header")
        while not names[-1] and below and (separator == " " or all(len(row) < len(names) for row in below)):
            names.pop()
        if separator == ";":
            self.marks = marks_with_semicolons(cell for row in below for cell in row)
        self.columns = [Column(name, f"c{index}", "text") for index, name in enumerate(names)]
        self._width = len(names)
        if (row := row_above(header, rows)) is not None:
            cause = f"looks like an application, but the header comes later, on line {self._above}. Move it to the top"
            raise ReadError(cause, self.name, f"line {row + 1}")
        if separator == " " and self._is_padded(lines):
            remove_padding(text, lines[max(0, self._above - 1) :])
            lines = self._first_lines()
        self._some_lines = lines[self._above :]
        """Of rows: the first and, after the survey, the last."""
        self._headers: HeaderSearch | None = None
        """Until it has been through the file line by line."""
        if not self.is_plain:
            self._survey(lines)

    def _first_lines(self) -> list[str]:
        with self.text.opened() as file:
            lines = [file.readline(LONGEST_LINE) for _ in range(HEADER_WITHIN_ROWS)]
        if len(longest := max(lines, key=len)) == LONGEST_LINE:
            raise LimitError(TOO_LONG, self.name, f"line {lines.index(longest) + 1}")
        return lines

    def _find_header(self, lines: list[str]) -> tuple[Header, str, list[list[str]]]:
        """With the separator that gives the most of the wanted columns, and the first rows."""
        readings, wanted = [], len(keys_of(self._request.wanted))
        for separator in self.separators:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            if header := header_of(rows[:1] if self.is_plain else rows, self._request):
                is_complete = header.matches == wanted > 1
                # Names and values hold spaces too, so spaces separate only where nothing else does.
                if separator != " " or is_complete or not _have_other_separators(lines):
                    readings.append((header, separator, rows))
                if is_complete and header.position >= 0:
                    break
        if not readings:
            raise ReadError("is empty", self.name)
        return max(readings, key=lambda reading: reading[0][:3])

    def _is_padded(self, lines: list[str]) -> bool:
        """Whether spaces line the columns up. Otherwise two in a row stand around a blank value."""
        rows = self._dialect.reader(lines[max(0, self._above - 1) :])
        return any(row and len(row) != self._width for row in rows)

    def _survey(self, lines: list[str]) -> None:
        """Sees to what DuckDB would refuse or misread, anywhere in the file."""
        reader = self._dialect.reader(lines, skipinitialspace=True)
        for _ in islice(reader, self._above):
            pass
        top = [line.rstrip("\n") for line in lines[: reader.line_num]]
        names = [each.name for each in self.columns] if self.may_list_columns else []
        headers = HeaderSearch(names, self._request.wanted, self._dialect.separator, top, lines[len(top) :])
        self._headers = headers
        survey = self.text.survey(len(top), headers.look_in)
        self.may_show_currencies = survey.may_show_currencies
        if survey.has_nuls:
            self._drop_nuls()
        repeats = headers.repeats(self.text)
        if survey.escaped_lines:
            self._dialect = dialect_that_fits(self._dialect.separator, survey.escaped_lines, self._width)
        if survey.has_open_quotes:
            refuse_swallowed_rows(self.text, self._dialect, self._width)
        if self._request.is_log:
            return
        if repeats:
            self._leave_out(headers.top, repeats)
            survey = self.text.survey(len(top))
        if footer := footer_lines(survey.last_lines, self._dialect, self._width):
            self.text.drop_last_lines(footer)
            self.left_out[FOOTER] = footer
        self._some_lines += survey.last_lines[-HEADER_WITHIN_ROWS - footer : -footer - 1]

    def drop_repeated_headers(self) -> bool:
        headers = self._headers
        repeats = headers.repeats_in_any_spelling(self.text) if headers else None
        # Only now, so that a header that is refused is refused again when the rows are read in another way.
        self._headers = None
        if not headers or not repeats or self._request.is_log:
            return False
        self._leave_out(headers.top, repeats)
        return True

    def _leave_out(self, top: Sequence[str], repeats: set[str]) -> None:
        filled = [line for line in top if not is_empty_row(line)]
        self.left_out[REPEATED_HEADER] += self.text.empty_repeats(filled, repeats)

    def _drop_nuls(self) -> None:
        """The values of another format came whole, so theirs are no holes."""
        if not self.is_plain and (line := next(lines_with_holes(self.text, self._dialect), None)):
            raise hole_error(self.name, line)
        self.text.drop_nuls()

    def plain_numbers(self, columns: Iterable[Column]) -> list[Column]:
        """Those that hold nothing else in the first and the last rows."""
        rows = [row for row in map(self._dialect.row, self._some_lines) if row and len(row) == self._width]
        values = {f"c{index}": each for index, each in enumerate(zip(*rows, strict=True))}
        return [each for each in columns if each.sql in values and are_plain(values[each.sql])]

    def scan_with_numbers(self, numbers: Iterable[Column]) -> str:
        return self._scan([self], self._options({each.sql for each in numbers}))

    @property
    def options(self) -> str:
        return self._options(())

    def _options(self, numbers: Collection[str]) -> str:
        names = (f"c{index}" for index in range(self._width))
        types = ", ".join(f"{name}: '{'DOUBLE' if name in numbers else 'VARCHAR'}'" for name in names)
        return (
            f"auto_detect = false, header = {not self._is_named_by_caller}, skip = {max(0, self._above - 1)}, "
            f"delim = {text_literal(self._dialect.separator)}, quote = '\"', escape = '{self._dialect.escape}', "
            f"strict_mode = true, max_line_size = {LONGEST_LINE}, buffer_size = {_BUFFER}, {self.compression}, "
            f"columns = {{{types}}}"
        )

    def _line_and_row(self, number: int) -> tuple[int, int]:
        """Where in the file the numbered row after the header ends. Empty lines count."""
        with self.text.opened() as file:
            reader = self._dialect.reader(file, skipinitialspace=True)
            filled = (index for index, row in enumerate(reader, 1) if row and index > self._above)
            row = next(islice(filled, number - 1, None), 0)
            return reader.line_num, row

    def place_of_row(self, number: int) -> str:
        return f"line {self._line_and_row(number)[0]}"

    def unreadable(self, error: Exception) -> InputError:
        # The report quotes the row, so none of it is passed on.
        report = str(error)
        line = re.search(r"CSV Error on Line: (\d+)", report)
        place = f"line {line[1]}" if line else None
        if ragged := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", report):
            expected, found = int(ragged[1]), int(ragged[2])
            cause = "{@column_names} has {names}" if self._is_named_by_caller else "the header has {values}"
            message = Message(
                cause + ", but this row has {found}",
                names=counted(expected, "name"),
                values=counted(expected, "value"),
                found="more" if found > expected else found,
            )
            return ReadError(message, self.name, place)
        if "Maximum line size" in report:
            return LimitError(f"{TOO_LONG}, or a quoted value in it is never closed", self.name, place)
        if "unterminated quote" in report:
            return ReadError("a quoted value is never closed, or goes on after its closing quote", self.name, place)
        return ReadError("cannot be read as CSV. Check its quotes", self.name, place)


class ConvertedPart(DelimitedPart):
    """Rows of another format, which were copied to a private CSV file."""

    separators, is_plain = ",", True

    def __init__(self, name: str, copy: Stored, request: Request) -> None:
        super().__init__(TextFile(name, copy), request._replace(column_names=()) if self.is_plain else request)

    def place_of_row(self, number: int) -> str:
        return f"row {number}"


def _have_other_separators(lines: list[str]) -> bool:
    filled = [line for line in lines if line.strip()]
    return 2 * sum(any(mark in line for mark in SEPARATORS) for line in filled) >= len(filled)
