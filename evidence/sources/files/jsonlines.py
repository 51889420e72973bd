"""JSON Lines, or a JSON array of objects. Every value is read as text, whatever its type in the first rows."""

import re
from collections.abc import Sequence
from itertools import islice

import duckdb

from fairpolicy.core.errors import InputError, LimitError, ReadError
from fairpolicy.core.formatting import listed
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources.base import Column, identifier, text_literal
from fairpolicy.evidence.sources.files.csv import MOST_COLUMNS
from fairpolicy.evidence.sources.files.nuls import hole_error
from fairpolicy.evidence.sources.files.text import LONGEST_LINE, TOO_LONG, TextFile, TextPart
from fairpolicy.evidence.sources.in_process import InProcess


class JsonPart(TextPart):
    reader = "read_json_objects"

    def __init__(self, text: TextFile, wanted: Sequence[str], engine: InProcess, *, is_array: bool) -> None:
        super().__init__(text)
        self._is_array = is_array
        self._keys_read: list[str] = []
        keys = self._keys(engine)
        if len(keys) > MOST_COLUMNS:
            raise LimitError(f"has more different keys than the limit of {MOST_COLUMNS:,}", self.name)
        spellings: dict[str, list[str]] = {}
        for key in filter(None, keys):
            spellings.setdefault(column_key(key), []).append(key)
        for name in wanted:
            if len(alike := spellings.get(column_key(name), [])) > 1:
                raise ReadError(f"has the keys {listed(alike)}. Spell the key alike in every row", self.name)
        self.columns = [Column(name, identifier(name), "text") for name, *_ in spellings.values()]
        if not self.columns:
            raise ReadError("has no applications", self.name)
        self.reader, self._keys_read = "read_json", [column.name for column in self.columns]

    def _keys(self, engine: InProcess) -> list[str]:
        """Of every row: a key may first occur far down."""
        try:
            lists = f"SELECT DISTINCT JSON_KEYS(json) AS names FROM {self.scan()}"
            found = engine.execute(f"SELECT DISTINCT UNNEST(names) FROM ({lists}) ORDER BY 1 LIMIT {MOST_COLUMNS + 1}")
        except duckdb.Error as error:
            if self.tidy():
                return self._keys(engine)
            raise self.unreadable(error) from None
        return [key for (key,) in found]

    @property
    def options(self) -> str:
        layout = "array" if self._is_array else "newline_delimited"
        options = f"format = '{layout}', maximum_object_size = {LONGEST_LINE}, {self.compression}"
        types = ", ".join(f"{text_literal(key)}: 'VARCHAR'" for key in self._keys_read)
        return f"{options}, records = true, columns = {{{types}}}" if types else options

    def place_of_row(self, number: int) -> str:
        if self._is_array:
            return f"row {number}"
        with self.text.opened() as file:
            filled = (index for index, line in enumerate(file, 1) if line.strip())
            return f"line {next(islice(filled, number - 1, None), number)}"

    def unreadable(self, error: Exception) -> InputError:
        # The report may quote the row, so none of it is passed on.
        report = str(error)
        if "maximum_object_size" in report:
            return LimitError(f"has a row that {TOO_LONG}", self.name)
        with self.text.opened() as file:
            if line := next((number for number, line in enumerate(file, 1) if "\0" in line), None):
                return hole_error(self.name, line)
        cause = "repeats a key" if "uplicate key" in report else "is not one whole JSON object"
        if self._is_array:
            return ReadError(f"has a row that {cause}", self.name)
        return ReadError(cause, self.name, self._first_broken_line())

    def _first_broken_line(self) -> str | None:
        import json

        with self.text.opened() as file:
            for number, line in enumerate(file, 1):
                try:
                    members = json.loads(line, object_pairs_hook=tuple) if line.strip() else ()
                except (ValueError, RecursionError):
                    return f"line {number}"
                if not isinstance(members, tuple) or len(dict(members)) < len(members):
                    return f"line {number}"
        return None


def json_layout(text: TextFile) -> str | None:
    """ "{" for JSON Lines, "[" for an array, and None for other text."""
    with text.opened() as file:
        # After a comment too, so that the comment is what gets refused.
        found = re.match(r'\s*(?:(?:#|//|```).*\s+)*(?:(\{)\s*["}]|(\[)\s*\{)', file.read(1000))
    return found and (found[1] or found[2])
