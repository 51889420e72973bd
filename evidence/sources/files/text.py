"""Text files: DuckDB reads UTF-8 where it lies, and anything else from a clean copy."""

import codecs
import io
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import IO, NamedTuple, cast

from fairpolicy.core.errors import ReadError
from fairpolicy.core.files import encoding_of
from fairpolicy.evidence.sources.files.file_scan import GZIP, Part, Stored, path_of
from fairpolicy.evidence.sources.files.not_text import why_not_text
from fairpolicy.evidence.sources.files.temp_copy import TempCopy, refuse_past_limit

LONGEST_LINE = 2_000_000
TOO_LONG = f"is longer than the limit of {LONGEST_LINE:,} bytes"
_SAMPLE = 1 << 16
_BLOCK = 1 << 20
_CACHED = 1 << 18
"""The bytes that stay in the processor's cache while they are searched."""
# A line with nothing but spaces, separators, empty quotes, an old end-of-file mark or a rule of dashes.
_EMPTY_ROW = re.compile('\n(?=[-+ \t,;|\xa0\x1a"])(?:(?:[ \t,;|\xa0\x1a]|"")++|[-+ \t,;|]*?--[-+ \t,;|]*+)(?=\r?\n)')
_NEITHER_QUOTE_NOR_LINE_END = bytes(set(range(256)) - set(b'"\n'))
_MOST_ESCAPED_LINES = 100


class Survey(NamedTuple):
    """What one quick pass over the bytes shows."""

    has_open_quotes: bool
    """Whether any line has an odd number of quotes."""
    has_nuls: bool
    may_show_currencies: bool
    """Every sign but the dollar's lies outside ASCII."""
    escaped_lines: list[str]
    """The first that have a backslash before a quote."""
    last_lines: list[str]


def is_empty_row(line: str) -> bool:
    return not line or bool(_EMPTY_ROW.match(f"\n{line}\n"))


@contextmanager
def unpacking(name: str, stored: Stored) -> Iterator[IO[bytes]]:
    """The bytes of a gzip file."""
    import gzip

    try:
        with gzip.open(path_of(stored)) as unpacked:
            yield cast(IO[bytes], unpacked)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise ReadError("is a gzip file that is damaged or cut short", name) from None


class TextFile:
    def __init__(self, name: str, stored: Stored) -> None:
        self.name, self.stored = name, stored
        self.is_clean = False
        with path_of(stored).open("rb") as file:
            self.compression = "gzip" if file.read(2) == GZIP else "none"
        with self._bytes() as file:
            head = file.read(_SAMPLE)
        if cause := why_not_text(head):
            raise ReadError(cause, name)
        try:
            start = codecs.getincrementaldecoder("utf-8")().decode(head)
        except UnicodeDecodeError:
            self.clean()
            return
        whole_lines = start if len(head) < _SAMPLE else start.rpartition("\n")[0]
        has_mixed_ends = 0 < start.count("\r\n") < start.count("\n")
        if _EMPTY_ROW.search(f"\n{whole_lines}\n{self._tail()}\n") or has_mixed_ends:
            self.clean()

    def _bytes(self) -> AbstractContextManager[IO[bytes]]:
        return unpacking(self.name, self.stored) if self.compression == "gzip" else path_of(self.stored).open("rb")

    def blocks(self) -> Iterator[bytearray]:
        """Of whole lines. Each overwrites the one before, since new memory would cost more than the reading."""
        block = bytearray(_CACHED)
        with cast(io.BufferedIOBase, self._bytes()) as file:
            while size := file.readinto(block):
                block[size:] = file.readline(LONGEST_LINE)
                yield block
                del block[_CACHED:]

    def _tail(self) -> str:
        if self.compression == "gzip":
            return ""
        with self._bytes() as file:
            file.seek(max(0, file.seek(0, io.SEEK_END) - 1000))
            return file.read().decode(errors="replace").partition("\n")[2]

    def survey(self, lines_above: int, look_in: Callable[[bytearray], None] = lambda _: None) -> Survey:
        """Much quicker than parsing the file. The rows begin below `lines_above` lines. `look_in` gets each block."""
        has_open_quotes = has_nuls = may_show_currencies = False
        escaped, end, size = list[bytearray](), bytearray(), 0
        for block in self.blocks():
            look_in(block)
            has_nuls = has_nuls or b"\0" in block
            may_show_currencies = may_show_currencies or b"$" in block or not block.isascii()
            if b'"' in block:
                if not has_open_quotes:
                    has_open_quotes = b'"' in block.translate(None, _NEITHER_QUOTE_NOR_LINE_END).replace(b'""', b"")
                if len(escaped) < _MOST_ESCAPED_LINES and b"\\" in block and b'\\"' in block:
                    escaped += [line for line in block.splitlines() if b'\\"' in line]
            end, size = block[-_SAMPLE:] if len(block) > _SAMPLE else end + block, size + len(block)
        with io.TextIOWrapper(io.BytesIO(end[-_SAMPLE:].replace(b"\0", b"")), "utf-8", "replace") as tail:
            last_lines = tail.read().split("\n")
        return Survey(
            has_open_quotes,
            has_nuls,
            may_show_currencies,
            [line.decode(errors="replace") for line in escaped[:_MOST_ESCAPED_LINES]],
            last_lines[max(1, lines_above) if size > _SAMPLE else lines_above :],
        )

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        with self._bytes() as file, io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
            yield text

    def place_of(self, is_meant: Callable[[str], bool]) -> str | None:
        """Of the first such line."""
        with self.opened() as file:
            return next((f"line {number}" for number, line in enumerate(file, 1) if is_meant(line)), None)

    def _encoding(self) -> str:
        """Judged by the first stretch that is not plain ASCII."""
        with self._bytes() as file:
            while (block := file.read(_SAMPLE)) and block.isascii():
                pass
            if not block:
                return "utf-8"
            block = block[:2] if block[:2] in (codecs.BOM_LE, codecs.BOM_BE) else block + file.readline(LONGEST_LINE)
        return encoding_of(block.replace(b"\0", b""), self.name)

    def clean(self) -> bool:
        """False if the text is a clean copy already."""
        if self.is_clean:
            return False
        self.rewrite(lambda lines: lines)
        return True

    def drop_nuls(self) -> None:
        self.rewrite(lambda lines: _EMPTY_ROW.sub("\n", lines.replace("\0", "")))

    def rewrite(self, edit: Callable[[str], str]) -> None:
        """Copies the text as UTF-8, with one kind of line end and with empty rows emptied. Lines keep their numbers.

        `edit` is given whole lines, with a line end before the first and after the last.
        """
        encoding, copy = self._encoding(), TempCopy(self.name)
        with self._bytes() as file, io.TextIOWrapper(file, encoding=encoding) as text, copy.writing() as output:
            try:
                while block := text.read(_BLOCK) + text.readline(LONGEST_LINE):
                    block = block.replace("\ufeff", "")
                    output.write(edit(_EMPTY_ROW.sub("\n", f"\n{block}\n"))[1:-1].encode())
                    if self.compression == "gzip":
                        refuse_past_limit(output.tell(), self.name)
            except UnicodeError:
                cause = f"begins as {encoding.upper().replace('_', '-')} but does not go on so. Save it in one encoding"
                raise ReadError(cause, self.name) from None
        self.stored, self.compression, self.is_clean = copy, "none", True

    def empty_repeats(self, top_lines: Sequence[str], others: Collection[str]) -> int:
        """Empties each later line that is one of the first lines, or of some others. Returns how many there were."""
        pattern, seen = re.compile(f"\n(?:{'|'.join(map(re.escape, {*top_lines, *others}))})(?=\n)"), 0

        def emptied(line: re.Match[str]) -> str:
            nonlocal seen
            seen += 1
            return "\n" if seen > len(top_lines) else line[0]

        self.rewrite(lambda lines: pattern.sub(emptied, lines))
        return max(0, seen - len(top_lines))

    def drop_last_lines(self, count: int) -> None:
        """Empty ones do not count."""
        self.clean()
        with path_of(self.stored).open("r+b") as copy:
            start = copy.seek(max(0, copy.seek(0, io.SEEK_END) - 4 * _SAMPLE))
            kept = copy.read()
            for _ in range(count):
                kept = kept[: kept.rstrip(b"\n").rfind(b"\n") + 1]
            copy.truncate(start + len(kept))


class TextPart(Part):
    def __init__(self, text: TextFile) -> None:
        super().__init__(text.name, text.stored)
        self.text = text

    @property
    def compression(self) -> str:
        return f"compression = '{self.text.compression}'"

    @property
    def path(self) -> str:
        return str(path_of(self.text.stored))

    def tidy(self) -> bool:
        return self.text.clean()
