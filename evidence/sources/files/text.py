"""Text files: DuckDB reads UTF-8 where it lies, and anything else from a clean copy."""

import codecs
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from fairpolicy.core.errors import ReadError
from fairpolicy.core.files import encoding_of
from fairpolicy.evidence.sources.files.file_scan import Part, Stored, path_of
from fairpolicy.evidence.sources.files.temp_copy import TempCopy

LONGEST_LINE = 2_000_000
TOO_LONG = f"is longer than the limit of {LONGEST_LINE:,} bytes"
_SAMPLE = 1 << 16
_BLOCK = 1 << 20
_NOT_TEXT = "is not text in UTF-8, UTF-16 or Windows-1252, nor a Parquet, Excel or SAS file"
# A line with nothing but spaces, separators, empty quotes or an old end-of-file mark.
_EMPTY_ROW = re.compile('\n(?:[ \t,;|\xa0\x1a]|"")++(?=\r?\n)')
_NEITHER_QUOTE_NOR_LINE_END = bytes(set(range(256)) - set(b'"\n'))


class TextFile:
    def __init__(self, name: str, stored: Stored) -> None:
        self.name, self.stored = name, stored
        self.is_clean = False
        with path_of(stored).open("rb") as file:
            self.compression = "gzip" if file.read(2) == b"\x1f\x8b" else "none"
        with self._bytes() as file:
            head = file.read(_SAMPLE)
        try:
            start = codecs.getincrementaldecoder("utf-8")().decode(head)
        except UnicodeDecodeError:
            self.clean()
            return
        if start.count("\0") > len(start) // 100:
            raise ReadError(_NOT_TEXT, name)
        whole_lines = start if len(head) < _SAMPLE else start.rpartition("\n")[0]
        if _EMPTY_ROW.search(f"\n{whole_lines}\n{self._tail()}\n") or 0 < start.count("\r\n") < start.count("\n"):
            self.clean()

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        if self.compression == "none":
            with path_of(self.stored).open("rb") as file:
                yield file
            return
        import gzip

        try:
            with gzip.open(path_of(self.stored)) as unpacked:
                yield cast(IO[bytes], unpacked)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise ReadError("is a gzip file that is damaged or cut short", self.name) from None

    def _tail(self) -> str:
        if self.compression == "gzip":
            return ""
        with self._bytes() as file:
            file.seek(max(0, file.seek(0, io.SEEK_END) - 1000))
            return file.read().decode(errors="replace").partition("\n")[2]

    def has_open_quotes(self) -> bool:
        """Whether any line has an odd number of quotes. Much quicker than parsing the file."""
        with self._bytes() as file:
            while block := file.read(_BLOCK // 4):
                rest = file.readline(LONGEST_LINE)
                if b'"' in block or b'"' in rest:
                    marks = (block + rest).translate(None, _NEITHER_QUOTE_NOR_LINE_END)
                    if b'"' in marks.replace(b'""', b""):
                        return True
        return False

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        with self._bytes() as file, io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
            yield text

    def _encoding(self) -> str:
        """Judged by the first stretch that is not plain ASCII."""
        with self._bytes() as file:
            while (block := file.read(_SAMPLE)) and block.isascii():
                pass
            if not block:
                return "utf-8"
            block = block[:2] if block[:2] in (codecs.BOM_LE, codecs.BOM_BE) else block + file.readline(LONGEST_LINE)
        if b"\0" in block:
            raise ReadError(_NOT_TEXT, self.name)
        return encoding_of(block, self.name)

    def clean(self) -> bool:
        """Copies the text as UTF-8, with one kind of line end and with empty rows emptied. Lines keep their numbers."""
        if self.is_clean:
            return False
        encoding, copy = self._encoding(), TempCopy(self.name)
        with self._bytes() as file, io.TextIOWrapper(file, encoding=encoding) as text, copy.writing() as output:
            try:
                while block := text.read(_BLOCK) + text.readline(LONGEST_LINE):
                    lines = _EMPTY_ROW.sub("\n", "\n" + block.replace("\ufeff", "") + "\n")
                    output.write(lines[1:-1].encode())
            except UnicodeError:
                cause = f"begins as {encoding.upper().replace('_', '-')} but does not go on so. Save it in one encoding"
                raise ReadError(cause, self.name) from None
        self.stored, self.compression, self.is_clean = copy, "none", True
        return True


class TextPart(Part):
    def __init__(self, text: TextFile) -> None:
        super().__init__(text.name, text.stored)
        self.text = text

    @property
    def compression(self) -> str:
        return f"compression = '{self.text.compression}'"

    def describe(self) -> None:
        """Sets the options of the scan."""
        raise NotImplementedError

    def tidy(self) -> bool:
        if not self.text.clean():
            return False
        self.stored = self.text.stored
        self.describe()
        return True
