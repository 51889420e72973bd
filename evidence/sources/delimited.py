"""CSV files. Every value is read as text, so that no type is guessed from the first rows."""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from fairpolicy.evidence.sources.base import Column, text_literal
from fairpolicy.evidence.sources.embedded import EmbeddedFile
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.spelling import name_key

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 30
_LONGEST_LINE = 2_000_000


class DelimitedFile(EmbeddedFile):
    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        super().__init__(path)
        self._skipped, self._separator, names = self._find_header(wanted)
        self.columns = [Column(name.strip(), f"c{index}", "text") for index, name in enumerate(names)]
        types = ", ".join(f"{column.sql}: 'VARCHAR'" for column in self.columns)
        self.relation = (
            f"read_csv({self.path_literal}, auto_detect = false, header = true, skip = {self._skipped}, "
            f"delim = {text_literal(self._separator)}, quote = '\"', escape = '\"', strict_mode = true, "
            f"hive_partitioning = false, max_line_size = {_LONGEST_LINE}, columns = {{{types}}})"
        )

    def _find_header(self, wanted: Sequence[str]) -> tuple[int, str, list[str]]:
        """The line and separator that give the most of the wanted columns."""
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = [file.readline(csv.field_size_limit()) for _ in range(_HEADER_WITHIN_LINES)]
        readings = [
            (skipped, separator, next(csv.reader([line], delimiter=separator)))
            for skipped, line in enumerate(lines)
            for separator in _SEPARATORS
            if line.strip()
        ]
        if not readings:
            raise InputError("is empty", self.name)
        keys = set(map(name_key, wanted))
        return max(readings, key=lambda each: (len(keys.intersection(map(name_key, each[2]))), len(each[2])))

    def place_of_row(self, number: int) -> str:
        with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            reader = csv.reader(islice(file, self._skipped, None), delimiter=self._separator)
            next(islice(filter(None, reader), number, None), None)
            return f"line {self._skipped + reader.line_num}"

    def unreadable(self, report: str) -> InputError:
        line = re.search(r"CSV Error on Line: (\d+)", report)
        place = f"line {line[1]}" if line else None
        if ragged := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", report):
            how_many = "more" if int(ragged[2]) > int(ragged[1]) else ragged[2]
            return InputError(f"the header has {ragged[1]} values, but this row has {how_many}", self.name, place)
        if "unterminated quote" in report:
            return InputError("a quoted value is never closed", self.name, place)
        return super().unreadable(report)
