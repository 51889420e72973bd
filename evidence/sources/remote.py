"""Sources that run the query themselves, and send back only its result."""

import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from fairpolicy.evidence.sources.base import Source, without_passwords
from fairpolicy.evidence.sources.fingerprint import Fingerprint, fingerprint_of
from fairpolicy.evidence.sources.sql_dialects import TABLE, Dialect, translate
from fairpolicy.schemas.evidence import DataIdentity


def query_of(table_or_query: str) -> str:
    text = table_or_query.strip().rstrip("; \t\r\n")
    is_query = re.match(r"\(|--|/\*|(select|with|from|values|table)(?![\w.])", text, re.IGNORECASE)
    return text if is_query else f"SELECT * FROM {text}"


class Remote(Source):
    is_remote = True
    dialect: Dialect

    def __init__(self, name: str, query: str | None, rows: str, wanted: Sequence[str]) -> None:
        """`query` is what the user gave, and `rows` the query that this engine is to read."""
        self.name, self.relation = name, TABLE
        self._query, self._rows, self._wanted = query, rows, wanted
        self._is_identifying = False
        self._digest: str | None = None

    @abstractmethod
    def run_native(self, sql: str) -> list[tuple[Any, ...]]: ...

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        return self.run_native(translate(sql, self.dialect, self._rows))

    def _fingerprint(self) -> Fingerprint:
        return Fingerprint(self, list(map(self.column, self._wanted)) or self.columns)

    def fingerprint_due(self) -> Fingerprint | None:
        is_due = self._is_identifying and self._digest is None and self.relation == TABLE
        return self._fingerprint() if is_due else None

    def fingerprinted(self, rows: int, total: int) -> None:
        self._digest = fingerprint_of(rows, total)

    def identify(self) -> Callable[[], DataIdentity]:
        """The tally's own query takes the fingerprint, so both are of the same rows, though the table may change."""
        self._is_identifying, self._digest = True, None

        def identity() -> DataIdentity:
            self._digest = self._digest or self._fingerprint().of(TABLE)
            query = self._query and without_passwords(self._query)
            return DataIdentity(source=self.name, kind="rows", sha256=self._digest, query=query)

        return identity

    def place_of_row(self, number: int) -> str:
        return "in one or more rows"

    def first(self, rows: str, value: str, condition: str) -> tuple[str, Any]:
        """A table's rows have no order, so there is no place to name."""
        found = self.run(f"SELECT {value} FROM ({rows}) AS source_rows WHERE {condition} LIMIT 1")
        return self.place_of_row(0), found[0][0] if found else None
