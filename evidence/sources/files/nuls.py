"""NUL bytes in text. Mainframes fill values with them, and a crash or a failed copy leaves them where rows were."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from fairpolicy.core.errors import ReadError
from fairpolicy.evidence.sources.files.quotes import Dialect
from fairpolicy.evidence.sources.files.text import TextFile

_LONGEST_FILLING = 255
_FEWEST_FILLED = 3
"""The values of a column that must have NULs, before these are taken for its exporter's habit."""


class _Nuls(NamedTuple):
    """Those of one value."""

    column: int
    width: int
    nuls: int
    has_text_after: bool
    has_text_around: bool


def hole_error(file: str, line: int) -> ReadError:
    cause = "has NUL bytes in place of text, so the file is damaged and rows may be lost. Export it again"
    return ReadError(cause, file, f"line {line}")


def lines_with_holes(text: TextFile, dialect: Dialect) -> Iterator[int]:
    """Filling comes again and again in its column, and is no longer than that is wide. A lone NUL may end any value."""
    found = Counter(nuls for _, nuls in _values_with_nuls(text, dialect))
    if holes := _holes_among(found, text):
        yield from (line for line, nuls in _values_with_nuls(text, dialect) if nuls in holes)


def _holes_among(found: Counter[_Nuls], text: TextFile) -> set[_Nuls]:
    widths: dict[int, Counter[int]] = defaultdict(Counter)
    padded: Counter[tuple[int, int]] = Counter()
    for each, values in found.items():
        widths[each.column][each.width] += 0 if each.has_text_after else values
        padded[each.column, each.width] += 0 if each.has_text_around else values
    allowed = {column: _usual_width(each) for column, each in widths.items()}
    suspects = {each for each in found if each.has_text_after or each.nuls > allowed[each.column]}
    if not suspects:
        return suspects
    # No damage gives most lines a value of one width, so that is filling however long it is, and on either side.
    with text.opened() as file:
        most_lines = max(_FEWEST_FILLED, sum(1 for _ in file) // 2 + 1)
    return {each for each in suspects if each.has_text_around or padded[each.column, each.width] < most_lines}


def _values_with_nuls(text: TextFile, dialect: Dialect) -> Iterator[tuple[int, _Nuls]]:
    """Each with its line."""
    with text.opened() as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                row = ('"' in line and dialect.row(line)) or line.rstrip("\n").split(dialect.separator)
                # Spaces that line columns up separate nothing.
                for column, value in enumerate(filter(None, row) if dialect.separator == " " else row):
                    if "\0" in value:
                        yield number, _nuls_of(value, column)


def _nuls_of(value: str, column: int) -> _Nuls:
    count = value.count("\0")
    nuls = 0 if count == 1 and value.endswith("\0") else count
    return _Nuls(column, len(value), nuls, "\0\0" in value.rstrip('\0 "'), "\0\0" in value.strip('\0 "'))


def _usual_width(widths: Counter[int]) -> int:
    """The greatest that several values reach."""
    falling = Counter(dict(sorted(widths.items(), reverse=True))).elements()
    return min(_LONGEST_FILLING, next(islice(falling, _FEWEST_FILLED - 1, None), 0))
