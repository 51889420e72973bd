"""Telling the notes and totals below a table from its last rows. What might be an applicant is no footer."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from fairpolicy.core.normalise import flag_key, is_blank
from fairpolicy.evidence.sources.files.quotes import Dialect
from fairpolicy.evidence.sources.files.text import is_empty_row
from fairpolicy.evidence.tally.labels import is_total

MOST_FOOTER_LINES = 30
_ROWS_COMPARED = 100
_COUNT_OF_ROWS = re.compile(r" *\(?\d+ (row|record)(s|\(s\))?( selected| affected| in set|\))")


def is_count_of_rows(line: str) -> bool:
    """As SQL clients print one below a result."""
    return bool(_COUNT_OF_ROWS.match(line))


def footer_lines(last_lines: Sequence[str], dialect: Dialect, width: int) -> int:
    """How many of the last lines below the header are a footer, not counting empty ones."""

    def may_be_footer(index: int) -> bool:
        return is_count_of_rows(last_lines[index]) or _may_be_footer(dialect.row(last_lines[index]), width)

    def filled_above(end: int) -> Iterator[int]:
        return (index for index in reversed(range(end)) if not is_empty_row(last_lines[index]))

    suspects = sorted(takewhile(may_be_footer, islice(filled_above(len(last_lines)), MOST_FOOTER_LINES)))
    if not suspects or not (body := sorted(islice(filled_above(suspects[0]), _ROWS_COMPARED))):
        return 0
    rows = [row for index in body if (row := dialect.row(last_lines[index])) and len(row) >= width]
    columns = [[each[at].strip() for each in rows] for at in range(width)]
    # Where empty lines stand between the rows too, one more sets nothing apart.
    is_compact = len(body) == 1 or body[-1] - body[-2] == 1
    previous, footer, is_apart = body[-1], 0, False
    for index in suspects:
        is_apart |= is_compact and index > previous + 1
        previous, line = index, last_lines[index]
        is_footer = is_count_of_rows(line) or (rows and _is_footer(dialect.row(line) or (), columns, is_apart=is_apart))
        footer = footer + 1 if is_footer else 0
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
    is_words = _has_letters(label) and not is_blank(flag_key(label))
    return (is_rule or is_words) and (_is_short(row, width) or is_total(label, loosely=True))


def _is_footer(row: Sequence[str], columns: Sequence[Sequence[str]], *, is_apart: bool) -> bool:
    """`columns` have the values of the last rows."""
    place, label = _first_filled(row[: len(columns)])
    own = columns[place]
    if any(value.startswith(label) for value in own):
        return False
    is_under_numbers = any(own) and not any(_has_letters(it) and not is_blank(flag_key(it)) for it in own)
    if is_under_numbers and is_total(label, loosely=False):
        return True
    others = [(cell.strip(), it) for at, (cell, it) in enumerate(zip(row, columns, strict=False)) if at != place]
    # Groups and decisions come again and again. A line that has one is an applicant's, whatever it begins with.
    if any(cell and values.count(cell) > 1 for cell, values in others):
        return False
    # Under names, any number of words may be one more name.
    if is_under_numbers or (len(label.split()) > 2 and all(len(value.split()) < 2 for value in own)):
        return True
    if _is_short(row, len(columns)):
        return is_apart and not any(cell and cell in values for cell, values in others)
    # A row of totals has nothing where there is nothing to add up.
    return any(not cell and "" not in values for cell, values in others)


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
