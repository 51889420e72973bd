"""Text files that are still being written, or that a writer has damaged. Copies keep each line's number."""

import codecs
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from fairpolicy.evidence.sources.files.csv import SEPARATORS
from fairpolicy.evidence.sources.files.file_scan import GZIP, OLD_WORKBOOK, PARQUET, SAS, SAS_TRANSPORT, ZIP, Stored
from fairpolicy.evidence.sources.files.quotes import Dialect
from fairpolicy.evidence.sources.files.temp_copy import TempCopy
from fairpolicy.evidence.sources.files.text import TextFile

_BLOCK = 1 << 20
_NOT_LINES = (GZIP, PARQUET, ZIP, OLD_WORKBOOK, SAS, SAS_TRANSPORT)
_LINE_ENDS = {codecs.BOM_UTF16_LE: (b"\n\0", b"\r\0"), codecs.BOM_UTF16_BE: (b"\0\n", b"\0\r")}
_FIRST_LINES = 200
_LINES_OF_A_ROW = 20
"""The most that a quoted value is taken to span, in a file that is damaged."""


class Mended(NamedTuple):
    copy: TempCopy
    lines: list[int]
    """Those that were left out."""
    rows_below: list[int]
    """For each of them, which places it among the rows that can be read."""


def finished_length(path: Path) -> tuple[int, int] | None:
    """The bytes up to the end of the last whole line, and those in all. None for a file that is not made of lines."""
    with path.open("rb") as file:
        start, size = file.read(64), file.seek(0, os.SEEK_END)
        if start.startswith(_NOT_LINES) or _is_json_array(start):
            return None
        ends = _LINE_ENDS.get(start[:2], (b"\n", b"\r"))
        for block in (256, 4 * _BLOCK):
            offset = file.seek(max(0, size - block))
            tail = file.read(size - offset)
            if (last := max(map(tail.rfind, ends))) >= 0:
                finished = offset + last + len(ends[0])
                return size if _is_json_object(tail[finished - offset :]) else finished, size
        return (size if offset or _is_json_object(tail) else 0), size


def _is_json_array(start: bytes) -> bool:
    return start.removeprefix(codecs.BOM_UTF8).translate(None, b" \t\r\n").startswith((b"[{", b"[]"))


def _is_json_object(line: str | bytes) -> bool:
    """Unlike a row of CSV, it shows by itself that it is whole."""
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def first_bytes(path: Path, length: int) -> TempCopy:
    copy = TempCopy(str(path))
    with path.open("rb") as file, copy.writing() as output:
        while length and (block := file.read(min(_BLOCK, length))):
            length -= output.write(block)
    return copy


def without_broken_lines(name: str, stored: Stored) -> Mended | None:
    """With each line emptied that is no row: one that was cut short, or that has run into the next. None if none is."""
    text, copy, broken = TextFile(name, stored), TempCopy(name), []
    text.clean()
    with text.opened() as file:
        is_row = _test_of_a_row(list(islice(file, _FIRST_LINES)))
    with text.opened() as file, copy.writing() as output:
        rows, rows_above = 0, []
        for number, lines, fits in _rows(file, is_row):
            rows += fits
            # Titles may stand above the header.
            if rows and not fits and lines.strip():
                broken.append(number)
                rows_above.append(rows)
                lines = "\n"
            output.write(lines.encode())
    return Mended(copy, broken, [rows - above for above in rows_above]) if broken else None


def _rows(file: IO[str], is_row: Callable[[str], bool]) -> Iterator[tuple[int, str, bool]]:
    """Each row or broken line, with the number of its first line, and whether it is a row."""
    ahead: list[str] = []
    number = 1
    while ahead := ahead + list(islice(file, _LINES_OF_A_ROW - len(ahead))):
        spans = range(1, len(ahead) + 1) if ahead[0].count('"') % 2 else (1,)
        # A value that is left open must not swallow the rows below it.
        fitting = (n for n in spans if is_row("".join(ahead[:n])) and not any(map(is_row, ahead[1:n])))
        length = next(fitting, 0)
        yield number, "".join(ahead[: length or 1]), length > 0
        number, ahead = number + (length or 1), ahead[length or 1 :]


def _test_of_a_row(first_lines: list[str]) -> Callable[[str], bool]:
    if first_lines and first_lines[0].lstrip().startswith("{"):
        return _is_json_object
    # Spaces separate only where nothing else does. None stands for any number of them.
    for marks in (SEPARATORS, (None, " ")):
        if widths := Counter((mark, width) for mark in marks for it in first_lines if (width := _width(it, mark)) > 1):
            break
    else:
        return lambda _: True
    separator, usual = widths.most_common(1)[0][0]
    return lambda lines: _width(lines, separator) == usual


def _width(lines: str, separator: str | None) -> int:
    """The number of values, or 0 where the text is not one row."""
    if separator is None:
        lines, separator = " ".join(lines.split()), " "
    if '"' not in lines:
        return lines.count(separator) + 1
    return len(Dialect(separator).row(lines) or Dialect(separator, "\\").row(lines) or ())
