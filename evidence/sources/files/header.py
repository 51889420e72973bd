"""Finding the header among the first rows of a file, below a title or a row of codes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fairpolicy.core.normalise import column_key

HEADER_WITHIN_ROWS = 50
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


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> Header | None:
    """None if all rows are empty."""
    keys = set(map(column_key, wanted))
    candidates = []
    for position, row in enumerate(rows):
        names = [cell.strip() for cell in row]
        if not any(names):
            continue
        others = [other for other in rows if other != row and len(other) > 1]

        def recurs(index: int, row: Sequence[str] = row, others: list[Sequence[str]] = others) -> bool:
            return sum(other[index : index + 1] == row[index : index + 1] for other in others) > 1

        # A value that is spelt like a column, such as "approved", comes again below itself. A name does not.
        matches = {key for index, name in enumerate(names) if (key := column_key(name)) in keys and not recurs(index)}
        is_certain = len(matches) > 1 or (
            len(matches) == 1
            and not any(_HOLDS_DATA.search(name) or (name and recurs(index)) for index, name in enumerate(names))
        )
        candidates.append(Header(len(matches), len(names), -position, names, is_certain))
        if keys and matches == keys:
            break
    return max(candidates, default=None)
