"""Columns that are lined up with spaces, as SQL clients print them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import dropwhile

from fairpolicy.core.errors import ReadError
from fairpolicy.evidence.sources.files.footer import is_count_of_rows
from fairpolicy.evidence.sources.files.text import TextFile, is_empty_row

_PADDING = re.compile(r'("[^"\n]*")|^ +| +$|( ) +', re.MULTILINE)
_VALUE = re.compile(rb'"[^"]*"|\S+')
_SHAPES = bytes(each if each in b' "\n' else ord("x") for each in range(256))


def remove_padding(text: TextFile, table: Sequence[str]) -> None:
    """`table` has the first lines, from the header on."""
    _refuse_shifted_rows(text, [line for line in table if not is_empty_row(line.rstrip("\n"))])
    text.rewrite(lambda block: _PADDING.sub(r"\1\2", block))


def _refuse_shifted_rows(text: TextFile, table: Sequence[str]) -> None:
    """A row with a blank and a value of two words has as many values as any other, but not in their columns."""
    columns = _spans(_shape(table[0]))

    @lru_cache(maxsize=10_000)
    def is_shifted(shape: bytes) -> bool:
        values = _spans(shape)
        may_have_both = b"  " in shape and b"x x" in shape and len(values) == len(columns)
        return may_have_both and any(
            not _overlap(value, own) and any(_overlap(value, other) for other in columns)
            for value, own in zip(values, columns, strict=True)
        )

    # Where the columns are not lined up, places say nothing.
    if 2 * sum(is_shifted(_shape(line)) for line in table) >= len(table) - 1:
        return
    with text.opened() as file:
        for number, line in dropwhile(lambda each: each[1] != table[0], enumerate(file, 1)):
            if is_shifted(_shape(line)) and not is_count_of_rows(line) and not is_empty_row(line.rstrip("\n")):
                cause = "has values that do not stand under their columns, as where one is blank and one has a space"
                raise ReadError(f"{cause}. Export it with commas between the values", text.name, f"line {number}")


def _shape(line: str) -> bytes:
    """Lines have few different shapes."""
    return line.encode("ascii", "replace").translate(_SHAPES)


def _spans(shape: bytes) -> list[tuple[int, int]]:
    return [each.span() for each in _VALUE.finditer(shape)]


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]
