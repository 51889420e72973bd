"""NUL bytes in text. Mainframes fill values with them, and a crash or a failed copy leaves them where rows were."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from fairpolicy.core.errors import ReadError
from fairpolicy.evidence.sources.files.quotes import Dialect
from fairpolicy.evidence.sources.files.text import TextFile

_LONGEST_FILLING = 255
_FEWEST_FILLED = 3
"""The values of a column that must have NULs, before these are taken for its exporter's habit."""


def hole_error(file: str, line: int) -> ReadError:
    cause = "has NUL bytes in place of text, so the file is damaged and rows may be lost. Export it again"
    return ReadError(cause, file, f"line {line}")


def lines_with_holes(text: TextFile, dialect: Dialect) -> Iterator[int]:
    """Filling comes again and again in its column, and is no longer than that is wide. A lone NUL may end any value."""
    widths: dict[int, Counter[int]] = defaultdict(Counter)
    most: Counter[int] = Counter()
    has_gaps = False
    for _, column, value in _values_with_nuls(text, dialect):
        if _has_a_gap(value):
            has_gaps = True
        else:
            widths[column][len(value)] += 1
            most[column] = max(most[column], _nuls_in(value))
    allowed = Counter({column: _usual_width(each) for column, each in widths.items()})
    if has_gaps or most - allowed:
        for line, column, value in _values_with_nuls(text, dialect):
            if _has_a_gap(value) or _nuls_in(value) > allowed[column]:
                yield line


def _values_with_nuls(text: TextFile, dialect: Dialect) -> Iterator[tuple[int, int, str]]:
    """Each with its line and its column."""
    with text.opened() as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                row = ('"' in line and dialect.row(line)) or line.rstrip("\n").split(dialect.separator)
                # Spaces that line columns up separate nothing.
                for column, value in enumerate(filter(None, row) if dialect.separator == " " else row):
                    if "\0" in value:
                        yield number, column, value


def _has_a_gap(value: str) -> bool:
    """Filling has no text after it."""
    return "\0\0" in value.rstrip('\0 "')


def _nuls_in(value: str) -> int:
    count = value.count("\0")
    return 0 if count == 1 and value.endswith("\0") else count


def _usual_width(widths: Counter[int]) -> int:
    """The greatest that several values reach."""
    falling = Counter(dict(sorted(widths.items(), reverse=True))).elements()
    return min(_LONGEST_FILLING, next(islice(falling, _FEWEST_FILLED - 1, None), 0))
