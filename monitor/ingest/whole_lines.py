"""Text files that are still being written, or that a writer has damaged. Copies keep each line's number."""

import codecs
import json
import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from fairpolicy.core.errors import ReadError
from fairpolicy.evidence.sources.files.csv import SEPARATORS
from fairpolicy.evidence.sources.files.file_scan import (
    GZIP,
    OLD_WORKBOOK,
    PARQUET,
    SAS,
    SAS_TRANSPORT,
    ZIP,
    Stored,
    path_of,
)
from fairpolicy.evidence.sources.files.nuls import lines_with_holes
from fairpolicy.evidence.sources.files.quotes import Dialect
from fairpolicy.evidence.sources.files.temp_copy import TempCopy, refuse_past_limit
from fairpolicy.evidence.sources.files.text import TextFile, unpacking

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


def finished_length(name: str, stored: Stored) -> tuple[int, int] | None:
    """The bytes up to the end of the last whole line, and those in all. None for a file that is not made of lines.

    Those of a gzip file are counted unpacked.
    """
    with _opened(name, stored) as file:
        start = file.read(64)
        if start.startswith(_NOT_LINES) or _is_json_array(start):
            return None
        ends = _LINE_ENDS.get(start[:2], (b"\n", b"\r"))
        for tail, size in _tails(file, is_packed=_starts_with(stored, GZIP)):
            if (last := max(map(tail.rfind, ends))) >= 0:
                rest = tail[last + len(ends[0]) :]
                return size if _is_json_object(rest) else size - len(rest), size
        return (size if len(tail) < size or _is_json_object(tail) else 0), size


def _tails(file: IO[bytes], *, is_packed: bool) -> Iterator[tuple[bytes, int]]:
    """Ever more of the last bytes, with the size of the file."""
    if is_packed:
        # Each step back would unpack it all again.
        file.seek(0)
        blocks = deque(iter(lambda: file.read(_BLOCK), b""), maxlen=5)
        yield b"".join(blocks), file.tell()
        return
    size = file.seek(0, os.SEEK_END)
    for length in (256, 4 * _BLOCK):
        yield file.read(size - file.seek(max(0, size - length))), size


def _starts_with(stored: Stored, *starts: bytes) -> bool:
    with path_of(stored).open("rb", buffering=0) as file:
        return file.read(4).startswith(starts)


def _opened(name: str, stored: Stored) -> AbstractContextManager[IO[bytes]]:
    return unpacking(name, stored) if _starts_with(stored, GZIP) else path_of(stored).open("rb")


def unzipped(path: Path) -> Stored:
    """The file that a ZIP archive holds, and any other file itself."""
    if not _starts_with(path, ZIP):
        return path
    from fairpolicy.evidence.sources.files.archive import unpacked

    member = unpacked(str(path), path, None)
    return member[1] if member else path


def has_a_line(path: Path) -> bool:
    """A file whose header is still being written has nothing to read."""
    with suppress(OSError, ReadError), _opened(str(path), path) as file:
        # Only a file with no line end near its start needs a look at its end, which for gzip means unpacking it all.
        return b"\n" in file.read(4096) or (finished_length(str(path), path) or (1,))[0] > 0
    return True


def _is_json_array(start: bytes) -> bool:
    return start.removeprefix(codecs.BOM_UTF8).translate(None, b" \t\r\n").startswith((b"[{", b"[]"))


def _is_json_object(line: str | bytes) -> bool:
    """Unlike a row of CSV, it shows by itself that it is whole."""
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def first_bytes(name: str, stored: Stored, length: int) -> TempCopy:
    if _starts_with(stored, GZIP):
        refuse_past_limit(length, name)
    copy = TempCopy(name)
    with _opened(name, stored) as file, copy.writing() as output:
        while length and (block := file.read(min(_BLOCK, length))):
            length -= output.write(block)
    return copy


def without_broken_lines(name: str, stored: Stored) -> Mended | None:
    """With each line emptied that is no row: it is cut short, has a hole or runs into the next. None if none is."""
    text, copy, broken = TextFile(name, stored), TempCopy(name), []
    text.clean()
    with text.opened() as file:
        separator, is_row = _test_of_a_row(list(islice(file, _FIRST_LINES)))
    # JSON has no NULs, so its test finds a hole by itself.
    holes = set(lines_with_holes(text, Dialect(separator))) if separator else set()
    with text.opened() as file, copy.writing() as output:
        rows, rows_above = 0, []
        for number, lines, is_whole in _rows(file, is_row):
            has_a_hole = "\0" in lines and not holes.isdisjoint(range(number, number + max(1, lines.count("\n"))))
            fits = is_whole and not has_a_hole
            rows += fits
            # Titles may stand above the header.
            if rows and not fits and lines.strip():
                broken.append(number)
                rows_above.append(rows)
                lines = "\n"
            output.write((lines if has_a_hole else lines.replace("\0", "")).encode())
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


def _test_of_a_row(first_lines: list[str]) -> tuple[str | None, Callable[[str], bool]]:
    """With the separator, where the lines have one."""
    if first_lines and first_lines[0].lstrip().startswith("{"):
        return None, _is_json_object
    # Spaces separate only where nothing else does. None stands for any number of them.
    for marks in (SEPARATORS, (None, " ")):
        if widths := Counter((mark, width) for mark in marks for it in first_lines if (width := _width(it, mark)) > 1):
            break
    else:
        return None, lambda _: True
    separator, usual = widths.most_common(1)[0][0]
    return separator or " ", lambda lines: _width(lines, separator) == usual


def _width(lines: str, separator: str | None) -> int:
    """The number of values, or 0 where the text is not one row."""
    if separator is None:
        lines, separator = " ".join(lines.split()), " "
    if '"' not in lines:
        return lines.count(separator) + 1
    return len(Dialect(separator).row(lines) or Dialect(separator, "\\").row(lines) or ())
