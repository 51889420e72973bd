"""Telling the notes and totals below a table from its last rows. What might be an applicant is no footer."""

import re
from collections.abc import Sequence
from itertools import takewhile

from fairpolicy.evidence.sources.files.quotes import Dialect
from fairpolicy.evidence.sources.files.text import is_empty_row
from fairpolicy.evidence.tally.labels import is_total

MOST_FOOTER_LINES = 30
_ROWS_COMPARED = 100
_COUNT_OF_ROWS = re.compile(r"\(\d+ rows?\b")


def footer_lines(last_lines: Sequence[str], dialect: Dialect, width: int) -> int:
    """How many of the last lines below the header are a footer, not counting empty ones."""
    filled = [index for index, line in enumerate(last_lines) if not is_empty_row(line)]
    ends = map(dialect.row, (last_lines[index] for index in reversed(filled[-MOST_FOOTER_LINES:])))
    suspects = list(takewhile(lambda row: _may_be_footer(row, width), ends))[::-1]
    if not suspects or not (body := filled[: -len(suspects)][-_ROWS_COMPARED:]):
        return 0
    rows = [row for index in body if (row := dialect.row(last_lines[index])) and len(row) >= width]
    # Where empty lines stand between the rows too, one more sets nothing apart.
    is_compact = len(body) == 1 or body[-1] - body[-2] == 1
    previous, footer, is_apart = body[-1], 0, False
    for index, row in zip(filled[-len(suspects) :], suspects, strict=True):
        is_apart |= is_compact and index > previous + 1
        previous = index
        footer = footer + 1 if row and rows and _is_footer(row, rows, width, is_apart=is_apart) else 0
    return footer


def _first_filled(row: Sequence[str]) -> tuple[int, str]:
    return next(((place, cell.strip()) for place, cell in enumerate(row) if cell.strip()), (0, ""))


def _is_short(row: Sequence[str], width: int) -> bool:
    """A spreadsheet pads a note with empty cells."""
    return len(row) < width or (width > 1 and not "".join(row[1:]).strip())


def _may_be_footer(row: Sequence[str] | None, width: int) -> bool:
    if not row or '"' in row[-1][-1:]:  # the end of a value that has several lines
        return False
    label = _first_filled(row)[1]
    is_rule = len(label) > 2 and not any(map(str.isalnum, label))
    return (is_rule or _has_letters(label)) and (_is_short(row, width) or is_total(label, loosely=True))


def _is_footer(row: Sequence[str], rows: Sequence[Sequence[str]], width: int, *, is_apart: bool) -> bool:
    place, label = _first_filled(row[:width])
    column = [each[place].strip() for each in rows]
    if any(value.startswith(label) for value in column):
        return False
    # A row that is cut short has no letters, and no more words, than its column has elsewhere.
    is_unlike = not any(map(_has_letters, column)) or len(label.split()) > 1 + max(len(it.split()) for it in column)
    if is_unlike or _COUNT_OF_ROWS.match(label):
        return True
    others = [(cell.strip(), {each[at].strip() for each in rows}) for at, cell in enumerate(row[:width]) if at != place]
    if _is_short(row, width):
        return is_apart and not any(cell and cell in values for cell, values in others)
    # A row of totals has nothing where there is nothing to add up.
    return any(not cell and "" not in values for cell, values in others)


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
