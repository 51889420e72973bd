"""Finding the header among the first rows of a file, below a title or a row of codes."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources.files.request import Request

HEADER_WITHIN_ROWS = 50
NUMBERED = re.compile(r"#[1-9][0-9]*$")
"""Of columns that have one name, score#2 is the second."""
_HOLDS_DATA = re.compile(r"^[\d\s.,:/%+-]+$|@")


class Header(NamedTuple):
    """The greatest is the likeliest."""

    matches: int
    """How many of the wanted columns it names."""
    width: int
    earliness: int
    names: list[str]
    is_certain: bool
    """If not, it may be an applicant's row, and no message shows it."""

    @property
    def position(self) -> int:
        return -self.earliness


def holds_data(cell: str) -> bool:
    """Whether it is a number, a date or an e-mail address, as no column's name is."""
    return bool(_HOLDS_DATA.search(cell))


def keys_of(wanted: Iterable[str]) -> set[str]:
    return set(map(_key, wanted))


def _key(name: str) -> str:
    """Without the number that tells repeated names apart."""
    return column_key(NUMBERED.sub("", name))


def header_of(rows: Sequence[Sequence[str]], request: Request) -> Header | None:
    """None if all rows are empty. Names that the caller gives stand at position -1, above the first row."""
    keys = keys_of(request.wanted)
    own = _find_header(rows, keys)
    if own is None or not request.column_names or (own.is_certain and own.matches == len(keys)):
        return own
    names = list(request.column_names)
    # The separator that gives the rows as many values as there are names is the likeliest, and then the widest.
    width = len(next(row for row in rows if any(map(str.strip, row))))
    return Header(len(keys & keys_of(names)) if width == len(names) else 0, width, 1, names, is_certain=True)


def row_above(header: Header, rows: Sequence[Sequence[str]]) -> int | None:
    """The position of an applicant's row above the header, as sorting leaves it.

    Most of its values come again below, or one does often and most of the others are numbers above numbers.
    """
    width = len(header.names)
    columns = list(zip(*(row for row in rows[header.position + 1 :] if len(row) == width), strict=True))
    for position, row in enumerate(rows[: max(0, header.position)] if header.is_certain else ()):
        cells = [(cell, below) for cell, below in zip(row, columns, strict=False) if cell.strip()]
        has_a_usual_value = any(below.count(cell) > 1 for cell, below in cells)
        alike = sum(
            cell in below or (has_a_usual_value and holds_data(cell) and any(map(holds_data, below)))
            for cell, below in cells
        )
        if len(row) == width and 2 * alike > width:
            return position
    return None


def _find_header(rows: Sequence[Sequence[str]], keys: set[str]) -> Header | None:
    candidates = []
    for position, row in enumerate(rows):
        names = [cell.strip() for cell in row]
        if not any(names):
            continue
        others = [other for other in rows if other != row and len(other) > 1]

        def recurs(index: int, row: Sequence[str] = row, others: list[Sequence[str]] = others) -> bool:
            return sum(other[index : index + 1] == row[index : index + 1] for other in others) > 1

        # A value that is spelt like a column, such as "approved", comes again below itself. A name does not.
        matches = {key for index, name in enumerate(names) if (key := _key(name)) in keys and not recurs(index)}
        is_certain = len(matches) > 1 or (
            len(matches) == 1
            and not any(holds_data(name) or (name and recurs(index)) for index, name in enumerate(names))
        )
        candidates.append(Header(len(matches), len(names), -position, names, is_certain))
        if keys and matches == keys:
            break
    return max(candidates, default=None)
