"""The two tables, on SQLite or PostgreSQL. Nothing here knows of signatures.

Outside `locked`, each statement stands alone. Rows are only ever added, so a long read needs no
transaction, and keeps no writer waiting.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from fairpolicy.core.errors import LedgerError
from fairpolicy.core.time import timestamp
from fairpolicy.ledger import migrations
from fairpolicy.ledger.log.location import Location
from fairpolicy.ledger.log.records import StoredRecord

WAIT_SECONDS = 120
_ADVISORY_LOCK = int.from_bytes(b"fairpoli")
_ROWS_AT_ONCE = 500
_FILES_AT_ONCE = 100
_SMALL_FILE = 250_000

RECORDS = sql.table("fairpolicy_records", *map(sql.column, StoredRecord._fields))
FILES = sql.table("fairpolicy_files", sql.column("sha256"), sql.column("content"))


def _bytes(column: sql.ColumnElement[Any]) -> sql.ColumnElement[bytes]:
    # SQLite keeps whatever type an edit gave a value, and an edited value must still be read.
    return sql.cast(column, sql.LargeBinary)


_POSITION = RECORDS.c.position
_ROWS = sql.select(_bytes(RECORDS.c.entry), _bytes(RECORDS.c.signature), *list(RECORDS.c)[2:])
_CONTENT = _bytes(FILES.c.content)

# Built once: a statement for each page would leave garbage that waits long to be collected.
_LAST = sql.select(sql.func.max(_POSITION))
_ROWS_AT = _ROWS.where(_POSITION.in_(sql.bindparam("wanted", expanding=True))).order_by(_POSITION)
_FIRST_PAGE = _ROWS.where(sql.bindparam("size") > _POSITION).order_by(_POSITION).limit(_ROWS_AT_ONCE)
_NEXT_PAGE = _FIRST_PAGE.where(sql.bindparam("after") < _POSITION)
_SMALL_FILES = sql.select(FILES.c.sha256, sql.case((sql.func.length(FILES.c.content) <= _SMALL_FILE, _CONTENT))).where(
    FILES.c.sha256.in_(sql.bindparam("wanted", expanding=True))
)
_ONE_FILE = sql.select(_CONTENT).where(FILES.c.sha256 == sql.bindparam("wanted"))


@cache
def _search(columns: tuple[tuple[str, bool], ...], limits: frozenset[str], on_sqlite: bool) -> sql.Select[Any]:
    """Building a statement takes longer than running it. Each column comes with whether it is to be null."""
    query = sql.select(_POSITION)
    for name, is_null in columns:
        wanted = sql.bindparam(name, expanding=True, type_=sql.Text)
        query = query.where(RECORDS.c[name].is_(None) if is_null else RECORDS.c[name].in_(wanted))
    if "since" in limits:
        query = query.where(RECORDS.c.event_at >= sql.bindparam("since", type_=sql.Text))
    if "until" in limits:
        query = query.where(RECORDS.c.event_at < sql.bindparam("until", type_=sql.Text))
    if "before" in limits:
        query = query.where(sql.bindparam("before") > _POSITION)
    if texts := [sql.bindparam(name, type_=sql.LargeBinary) for name in sorted(limits) if name.startswith("holding")]:
        query = query.where(sql.or_(*(_holds(each, on_sqlite) for each in texts)))
    if "last" in limits:
        query = query.order_by(_POSITION.desc()).limit(sql.bindparam("last", type_=sql.BigInteger))
    return query


def _holds(text: sql.ColumnElement[Any], on_sqlite: bool) -> sql.ColumnElement[bool]:
    entry, wanted = _lower_case(RECORDS.c.entry, on_sqlite), _lower_case(text, on_sqlite)
    if not on_sqlite:
        return sql.func.strpos(entry, wanted) > 0
    # LIKE copies no entry, and is three times as quick. It only sifts, since it has wildcards and a limit on length.
    may_hold = sql.cast(RECORDS.c.entry, sql.Text).contains(sql.func.substr(wanted, 1, 100))
    return may_hold & (sql.func.instr(entry, wanted) > 0)


def _lower_case(content: sql.ColumnElement[Any], on_sqlite: bool) -> sql.ColumnElement[str]:
    """Only the letters of ASCII change, whatever the database's locale and encoding."""
    text = content if on_sqlite else sql.func.encode(content, sql.literal_column("'escape'")).collate("C")
    return sql.func.lower(text)


def _spellings(text: str) -> set[bytes]:
    """As an entry's JSON has it. Letters beyond ASCII are tried as typed, small, large and at the start of a word."""
    cases = (text, text.lower(), text.upper(), text.title())
    return {json.dumps(each, ensure_ascii=False)[1:-1].encode().lower() for each in cases}


class Store:
    def __init__(self, location: Location) -> None:
        self.location = location
        self._spoilt = False
        self._on_sqlite = isinstance(location.database, Path)
        with self._plain_errors():
            self._connection = connect(location.database)

    def close(self) -> None:
        self._connection.close()

    def has_schema(self) -> bool:
        """Whether the tables are there. Those of an earlier release are migrated."""
        revision = self._revision()
        if revision not in (None, migrations.LATEST):
            with self.locked():
                self.migrate()
        return revision is not None

    def migrate(self) -> None:
        """Makes the tables, or brings them up to date. Needs the lock."""
        revision = self._revision()
        if revision != migrations.LATEST:
            with self._plain_errors():
                migrations.migrate(self._connection, revision)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One transaction, while no other process can write. On disk when the block ends, or undone."""
        self._spoilt = False
        try:
            if self._on_sqlite:
                self._command("PRAGMA synchronous = EXTRA", "BEGIN IMMEDIATE")
            else:
                self._command(
                    "BEGIN ISOLATION LEVEL READ COMMITTED",
                    f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'",
                    f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})",
                )
            yield
            self._command("COMMIT")
        except BaseException:
            # A full disk or a lost connection has ended the transaction already.
            with suppress(SQLAlchemyError):
                self._connection.exec_driver_sql("ROLLBACK")
            raise
        finally:
            self._spoilt = False

    def size(self) -> int:
        last = self._run(_LAST)[0][0]
        return 0 if last is None else int(last) + 1

    def count(self, size: int) -> int:
        """The rows that are not at or past a position."""
        counted = sql.select(sql.func.count()).select_from(RECORDS).where((size > _POSITION) | _POSITION.is_(None))
        return int(self._run(counted)[0][0])

    def positions(
        self,
        among: Mapping[str, Collection[str | None]],
        since: datetime | None = None,
        until: datetime | None = None,
        last: int | None = None,
        *,
        holding: str | None = None,
        before: int | None = None,
    ) -> list[int]:
        """In order, the rows whose search columns have one of these values, and that hold a text in any case."""
        given = {"since": since and timestamp(since), "until": until and timestamp(until)}
        limits: dict[str, object] = {name: value for name, value in given.items() if value}
        limits |= {f"holding_{number}": each for number, each in enumerate(_spellings(holding) if holding else ())}
        limits |= {name: value for name, value in (("last", last), ("before", before)) if value is not None}
        values = {name: [each for each in among[name] if each is not None] for name in among}
        # Null has a search of its own: for "this version or none", a database would read all of a model's ticks.
        ways = product(*([(name, is_null) for is_null in {each is None for each in among[name]}] for name in among))
        queries = (_search(columns, frozenset(limits), self._on_sqlite) for columns in ways)
        found = sorted(row[0] for query in queries for row in self._run(query, values | limits))
        return found[-last:] if last else found

    def values(self, name: str, kinds: Collection[str] | None = None) -> list[str]:
        """Those that a search column has, in all rows or in those of some kinds."""
        column = RECORDS.c[name]
        query = sql.select(column).distinct()
        if kinds is not None:
            query = query.where(RECORDS.c.kind.in_(kinds))
        elif name in ("kind", "model"):
            # These lead an index, so the search leaps from each value to the next, and reads none of the ticks between.
            found = sql.select(sql.func.min(column).label("value")).cte(recursive=True)
            following = sql.select(sql.func.min(column)).where(column > found.c.value).scalar_subquery()
            query = sql.select(found.union_all(sql.select(following).where(found.c.value.is_not(None))))
        return sorted(str(row[0]) for row in self._run(query) if row[0] is not None)

    def rows(self, positions: Sequence[int]) -> Iterator[StoredRecord]:
        for start in range(0, len(positions), _ROWS_AT_ONCE):
            yield from map(
                StoredRecord._make, self._run(_ROWS_AT, {"wanted": [*positions[start : start + _ROWS_AT_ONCE]]})
            )

    def all_rows(self, size: int) -> Iterator[StoredRecord]:
        """Every row below a position, in order, whatever its columns say."""
        rows = self._run(_FIRST_PAGE, {"size": size})
        while rows:
            yield from map(StoredRecord._make, rows)
            rows = self._run(_NEXT_PAGE, {"size": size, "after": rows[-1].position})

    def files(self, hashes: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Those that are there, in any order. Large ones come singly, to bound the memory used."""
        for start in range(0, len(hashes), _FILES_AT_ONCE):
            for digest, content in self._run(_SMALL_FILES, {"wanted": hashes[start : start + _FILES_AT_ONCE]}):
                yield digest, self._run(_ONE_FILE, {"wanted": digest})[0][0] if content is None else content

    def insert(self, rows: Sequence[StoredRecord], files: Mapping[str, bytes]) -> None:
        if files:
            self._run(FILES.insert(), [{"sha256": digest, "content": files[digest]} for digest in files])
        self._run(RECORDS.insert(), [row._asdict() for row in rows])

    def _revision(self) -> str | None:
        table = migrations.VERSION_TABLE
        catalog = "sqlite_master WHERE name = '{}'" if self._on_sqlite else "to_regclass('{}') t WHERE t IS NOT NULL"
        if not self._run(sql.text(f"SELECT 1 FROM {catalog.format(table)}")):
            return None
        return next((str(row[0]) for row in self._run(sql.text(f"SELECT version_num FROM {table}"))), None)

    def _command(self, *statements: str) -> None:
        for statement in statements:
            self._run(sql.text(statement))

    def _run(self, statement: sql.Executable, values: Any = None) -> Sequence[Any]:
        if self._spoilt:
            # After a failed statement, COMMIT could report success and keep nothing.
            raise LedgerError("cannot be used: an earlier step failed", self.location)
        with self._plain_errors():
            result = self._connection.execute(statement, values)
            return result.all() if result.returns_rows else []

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            self._spoilt = True
            cause = str(error.orig).strip().partition("\n")[0]
            raise LedgerError(f"cannot be used: {cause}", self.location) from None
        except OSError as error:
            raise LedgerError(f"cannot be used: {error.strerror}", self.location) from error


def connect(database: Path | str) -> sql.Connection:
    if not isinstance(database, Path):
        return _engine(_server_url(database)).connect()
    database.parent.mkdir(parents=True, exist_ok=True)
    connection = _engine(sql.URL.create("sqlite", database=str(database.absolute()))).connect()
    driver: Any = connection.connection.driver_connection
    driver.text_factory = lambda content: content.decode(errors="replace")
    return connection


@lru_cache(maxsize=8)
def _engine(url: sql.URL) -> sql.Engine:
    """An engine keeps the statements that it has compiled, and no connection."""
    options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "poolclass": sql.NullPool}
    if url.drivername == "sqlite":
        return sql.create_engine(url, connect_args={"timeout": WAIT_SECONDS}, **options)
    try:
        import psycopg
    except ImportError as error:
        raise LedgerError("a PostgreSQL ledger needs: pip install 'fairpolicy[postgresql]'") from error

    class BinaryCursor(psycopg.Cursor[Any]):
        """As text, each stored byte would travel as two hexadecimal digits."""

        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords)
            self.format = psycopg.pq.Format.BINARY

    # Behind PgBouncer in transaction mode, a prepared statement would be left on a connection that others share.
    arguments = {"cursor_factory": BinaryCursor, "prepare_threshold": None}
    return sql.create_engine(url, connect_args=arguments, **options)


def _server_url(text: str) -> sql.URL:
    # No message quotes the URL, and none is let through whose password could be taken for its host.
    with suppress(ArgumentError, ValueError):
        url = sql.make_url(text)
        if "@" not in f"{url.host}{url.database}":
            return url.set(query={"connect_timeout": "20", "client_encoding": "utf8", **url.query})
    cause = "should be postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with @ in a password written as %40"
    raise LedgerError(cause, "FAIRPOLICY_LEDGER")
