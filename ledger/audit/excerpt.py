"""Some of a ledger's records as a store of their own, so that whatever reads a ledger can read an export."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sql

from fairpolicy.core.errors import LedgerError
from fairpolicy.ledger.log.location import Location
from fairpolicy.ledger.log.records import StoredRecord, as_stored
from fairpolicy.ledger.log.store import Store
from fairpolicy.schemas.records.entry import Record

Files = Callable[[Sequence[str]], Iterator[tuple[str, bytes]]]

_INSERT = f"INSERT INTO fairpolicy_records ({', '.join(StoredRecord._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_TABLE = """
CREATE TABLE fairpolicy_records (
    position INTEGER PRIMARY KEY, kind TEXT, model TEXT, version TEXT, outcome TEXT, event_at TEXT,
    signature BLOB, entry BLOB
);
CREATE INDEX by_kind ON fairpolicy_records (kind);
CREATE INDEX by_model ON fairpolicy_records (model, kind);
"""


class Excerpt(Store):
    """The records go into a private, temporary SQLite database, and the files stay where they are.

    So it is searched by the very queries that a ledger is, and takes little memory however large it is.
    """

    def __init__(self, location: Location, files: Files) -> None:
        self.location, self._files = location, files
        self._spoilt, self._on_sqlite = False, True
        self._driver = sqlite3.connect("", check_same_thread=False)
        self._driver.executescript(_TABLE)
        options: dict[str, Any] = {"creator": lambda: self._driver, "poolclass": sql.NullPool}
        self._connection = sql.create_engine("sqlite://", **options).connect()

    def add(self, record: Record, entry: bytes, signature: bytes) -> None:
        try:
            self._driver.execute(_INSERT, as_stored(record, entry, signature))
        except sqlite3.Error as error:
            raise LedgerError(f"cannot be copied to a temporary file: {error}", self.location) from error

    def files(self, hashes: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        return self._files(hashes)
