"""Telling the notes and totals below a table from its last rows. What might be an applicant is no footer."""

from collections.abc import Collection, Sequence
from itertools import takewhile

from fairpolicy.evidence.sources.files.quotes import Dialect
from fairpolicy.evidence.sources.files.text import is_empty_row
from fairpolicy.evidence.tally.labels import is_total

MOST_FOOTER_LINES = 30
_ROWS_COMPARED = 100


def footer_lines(last_lines: Sequence[str], dialect: Dialect, width: int, read: Collection[int]) -> int:
    """How many of the last lines below the header are a footer, not counting empty ones.

    `read` are the places of the columns that are read.
    """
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
        footer = footer + 1 if row and rows and _is_footer(row, rows, read, is_apart=is_apart) else 0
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


def _is_footer(row: Sequence[str], rows: Sequence[Sequence[str]], read: Collection[int], *, is_apart: bool) -> bool:
    place, label = _first_filled(row)
    column = [each[place].strip() for each in rows if place < len(each)]
    if any(value.startswith(label) for value in column):
        return False
    # A row that is cut short has no letters, and no more words, than its column has elsewhere.
    is_unlike = not any(map(_has_letters, column)) or len(label.split()) > 1 + max(len(it.split()) for it in column)
    if _is_short(row, min(map(len, rows))):
        return is_apart or is_unlike
    return is_unlike or (place not in read and any(not row[each].strip() for each in read if each < len(row)))


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
