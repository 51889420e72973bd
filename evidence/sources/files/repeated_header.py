"""The header where it comes again: on each page of a report, or in exports that were put end to end."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from fairpolicy.core.errors import ReadError
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import column_key, is_blank
from fairpolicy.evidence.sources.files.header import holds_data, keys_of
from fairpolicy.evidence.sources.files.quotes import Dialect
from fairpolicy.evidence.sources.files.text import TextFile
from fairpolicy.evidence.tally.labels import is_total

_OFTEN = 200
"""A name that occurs more often in one block is also a value, or part of one."""
_USUAL_VALUES = 20


class HeaderSearch:
    """Every file is searched for one of the names, in the usual letter cases, which costs next to nothing.

    A header without that name shows as a stray value. Only then is the file gone through line by line.
    """

    def __init__(
        self, names: Sequence[str], wanted: Sequence[str], separator: str, top: Sequence[str], below: Sequence[str]
    ) -> None:
        """`top` has the lines down to the header's last, and `below` some that follow."""
        self._dialect, self.top, self._keys, self._below = Dialect(separator), top, _keys(names), below
        keys, letters = keys_of(wanted), set("".join(below))
        usable = {name for name in names if name and name.isprintable()} if len(names) > 1 else set()
        # The quickest to look for has a letter that the rows lack, or else is long.
        self._names = sorted(usable, key=lambda it: (column_key(it) in keys, not letters >= set(it), len(it), it))
        """The last is the one that is looked for."""
        self._found: Counter[str] = Counter()

    def look_in(self, block: bytearray) -> None:
        """`block` has whole lines."""
        while self._names:
            spellings = _spellings_in(block, self._names[-1])
            if len(self._names) == 1 or sum(spellings.values()) <= _OFTEN:
                lines = Counter(line for each in spellings.items() for line in _lines_with_word(block, *each))
                self._found.update({line: count for line, count in lines.items() if self._is_header(line)})
                return
            self._names.pop()

    def repeats_in_any_spelling(self, text: TextFile) -> set[str]:
        if not self._names:
            return set()
        suspect = self._lines_unlike_rows()
        self._found.clear()
        for block in text.blocks():
            for line, count in Counter(suspect.findall(b"\n" + block.replace(b"\r", b"\n") + b"\n")).items():
                if self._is_header(bare := _bare(line.decode(errors="replace"))) or self._is_renamed_header(bare):
                    self._found[bare] += count
        return self.repeats(text)

    def repeats(self, text: TextFile) -> set[str]:
        """The lines that are the header again. Rows below one with other columns would be misread, so it is refused."""
        lines = set(self._found - Counter(self.top))
        if others := {each for each in lines if each not in self.top and self._keys_in(each) != self._keys}:
            cause = "is a header, but has not the columns of {@column_names}, in their order"
            if self.top:
                cause = (
                    "is another header, whose columns are not those of the first, or not in their order."
                    " Save each table as a file of its own, and give their folder"
                )
            raise ReadError(Message(cause), text.name, text.place_of(lambda line: _bare(line) in others))
        return lines

    def _lines_unlike_rows(self) -> re.Pattern[bytes]:
        """Nearly every row has a number, or a value that is usual in the first rows. Those need not be parsed."""
        first = Counter(cell.strip() for line in self._below for cell in self._dialect.row(line) or ())
        recurring = (value for value, rows in first.most_common(_USUAL_VALUES) if value and rows > 1)
        usual = [value for value in recurring if column_key(value) not in self._keys]
        number = [] if any(map(holds_data, self._keys)) else ["[0-9][0-9.:/-]*"]
        values, separator = "|".join([*number, *map(re.escape, usual)]) or "(?!)", re.escape(self._dialect.separator)
        return re.compile(f'\n(?!(?:.*?{separator})??[ "]*(?:{values})[ "]*(?:{separator}|\n))(.+)'.encode())

    def _keys_in(self, line: str) -> list[str]:
        return _keys(self._dialect.row(line) or ())

    def _is_header(self, line: str) -> bool:
        """An applicant's row may hold values that are spelt like columns, but it has numbers too, or just one such."""
        keys = set(self._keys_in(line)) - {""}
        has_names = len(keys.intersection(self._keys)) > 1 and not any(map(holds_data, keys.difference(self._keys)))
        return has_names or line in self.top

    def _is_renamed_header(self, line: str) -> bool:
        """It has only words unlike the first rows'. Two or more are names, or stand where those rows have numbers."""
        keys = self._keys_in(line)
        if len(keys) != len(self._keys) or len(set(keys)) < len(keys):
            return False
        signs = 0
        for key, (shapes, has_numbers) in zip(keys, self._columns, strict=True):
            if _shape(key) in shapes or is_blank(key) or is_total(key, loosely=True) or not key[:1].isalpha():
                return False
            signs += has_numbers or key in self._keys
        return signs > 1

    @cached_property
    def _columns(self) -> list[tuple[set[str], bool]]:
        """Of the first rows, the shapes of each column's values, and whether they are numbers or dates."""
        rows = [self._keys_in(line) for line in self._below]
        columns = [
            {key for row in rows for key in row[at : at + 1] if not is_blank(key)} for at in range(len(self._keys))
        ]
        return [(set(map(_shape, values)), bool(values) and all(map(holds_data, values))) for values in columns]


def _keys(names: Sequence[str]) -> list[str]:
    # DOS ends a file with 0x1A, which then stands before the next file's first name.
    keys = [column_key(name.strip(' "\x1a')) for name in names]
    while keys and not keys[-1]:
        keys.pop()
    return keys


def _shape(key: str) -> str:
    """The same for the ids A1 and A999."""
    return re.sub("[0-9]+", "0", key)


def _spellings_in(block: bytearray, name: str) -> dict[bytes, int]:
    """How often each occurs. That a single letter is absent is far quicker to tell, and mostly settles it."""
    spellings = {each.encode() for each in (name, name.lower(), name.upper(), name.title(), name.capitalize())}
    counts = {each: block.count(each) for each in spellings if all(letter in block for letter in each)}
    return {each: count for each, count in counts.items() if count}


def _lines_with_word(block: bytearray, word: bytes, most: int) -> list[str]:
    block = block.replace(b"\r", b"\n") + b"\n"
    found = islice(re.finditer(rb"%b(?<!\w%b)(?!\w).*" % (re.escape(word), re.escape(word)), block), most)
    return [_bare(block[block.rfind(b"\n", 0, it.start()) + 1 : it.end()].decode(errors="replace")) for it in found]


def _bare(line: str) -> str:
    """As it is in a clean copy."""
    return line.replace("\ufeff", "").replace("\0", "").rstrip("\n")
