"""A table or a query in a SQL database: URL#TABLE or URL#SELECT ..., with a URL as SQLAlchemy takes it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from decimal import Decimal
from pathlib import Path
from typing import Any
from weakref import finalize

import sqlalchemy
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError

from fairpolicy.core.errors import NotFoundError, ReadError
from fairpolicy.evidence.sources.base import Column, Source, identifier, needs_extra, without_passwords
from fairpolicy.evidence.sources.files.csv import ConvertedPart
from fairpolicy.evidence.sources.files.file_scan import Part, Stored
from fairpolicy.evidence.sources.files.request import Request
from fairpolicy.evidence.sources.files.source import Files
from fairpolicy.evidence.sources.files.temp_copy import TempCopy
from fairpolicy.evidence.sources.fingerprint import Fingerprint
from fairpolicy.evidence.sources.remote import Remote, query_of
from fairpolicy.schemas.evidence import DataIdentity

# A password may hold a #, so the URL runs at least to the last @ before any space.
_DATA = re.compile(r"(?P<copy>copy:)?(?P<url>sqlite[^#]*|(?:\S*@)?[^#]*)(?:#(?P<rows>.*))?", re.DOTALL)
_ROWS_AT_ONCE = 20_000
_CONNECT_SECONDS = 10
# PostgreSQL expects far more groups than a tally has, and would sort every row on disk. These end with the transaction.
_COUNT_BY_HASHING = (
    "SET LOCAL enable_sort = off; "
    "SELECT set_config(name, '64MB', true) FROM pg_settings WHERE name = 'work_mem' AND CAST(setting AS BIGINT) < 65536"
)
_POSTGRES_TYPES: dict[Any, str] = {
    16: "BOOLEAN",
    20: "BIGINT",
    21: "SMALLINT",
    23: "INTEGER",
    25: "VARCHAR",
    700: "FLOAT",
    701: "DOUBLE",
    1042: "VARCHAR",
    1043: "VARCHAR",
    1082: "DATE",
    1114: "TIMESTAMP",
    1184: "TIMESTAMP WITH TIME ZONE",
    1700: "DECIMAL",
}


def open_database(data: str, wanted: Sequence[str]) -> Source:
    given = _DATA.fullmatch(data)
    assert given
    database = Database(given["url"].replace("postgres://", "postgresql://", 1))
    if not (given["rows"] or "").strip():
        raise ReadError("name the table or the query after a #, as in URL#decisions or URL#SELECT ...", database.name)
    query = query_of(given["rows"])
    if given["copy"] or database.kind == "sqlite":
        return CopiedTable(database, query, wanted)
    if database.kind != "postgresql":
        cause = (
            f"the counting can be done inside PostgreSQL and Spark, but not inside {database.kind}. "
            "If its rows may come to this machine while they are counted, put copy: before the URL"
        )
        raise ReadError(cause, database.name)
    return PostgresTable(database, query, wanted)


class Database:
    def __init__(self, text: str) -> None:
        try:
            url = sqlalchemy.make_url(text)
        except (ArgumentError, ValueError):
            url = None
        if url is None or (url.get_backend_name() != "sqlite" and "@" in f"{url.host}{url.database}"):
            # Any part of it might be the password.
            raise ReadError("the URL should be KIND://USER:PASSWORD@HOST/DATABASE. In a password, write @ as %40")
        self._url, self.kind = url, url.get_backend_name()
        self.name = sqlalchemy.URL.create(self.kind, None, None, url.host, url.port, url.database).render_as_string()
        self._engine: sqlalchemy.Engine | None = None

    def _new_engine(self) -> sqlalchemy.Engine:
        url = self._url
        options = {}
        if self.kind == "postgresql":
            url = url.set(query={"connect_timeout": str(_CONNECT_SECONDS), **url.query})
            options = {"postgresql_readonly": True}
        if self.kind == "sqlite":
            path = Path(url.database or "")
            if not path.is_file():
                raise NotFoundError("cannot be read: there is no such file", self.name)
            url = url.set(database=path.absolute().as_uri(), query={"mode": "ro", "uri": "true"})
        is_our_extra = url.drivername in ("postgresql", "postgresql+psycopg")
        try:
            with needs_extra("postgresql", self.name) if is_our_extra else nullcontext():
                return sqlalchemy.create_engine(url, pool_pre_ping=True, execution_options=options)
        except (ImportError, NoSuchModuleError) as error:
            raise ReadError(f"needs a driver that is not installed: {error}", self.name) from None
        except ArgumentError:
            raise ReadError("the URL has a setting that its driver does not take", self.name) from None

    @contextmanager
    def result(self, sql: str, first: str | None = None, **options: Any) -> Iterator[sqlalchemy.CursorResult[Any]]:
        """`first` runs before it, in the same transaction. Nothing is ever committed."""
        if self._engine is None:
            self._engine = self._new_engine()
            finalize(self, self._engine.dispose)
        try:
            with self._engine.connect() as connection:
                connection.execution_options(no_parameters=True)
                if first:
                    connection.exec_driver_sql(first)
                yield connection.execution_options(**options).exec_driver_sql(sql)
        except DBAPIError as error:
            # Later lines may quote the query or a row.
            report = without_passwords(str(error.orig).partition("\n")[0])
            if self._url.password:
                report = re.sub(rf"(?<!\w){re.escape(self._url.password)}(?!\w)", "***", report)
            raise ReadError(f"cannot be read: {report}", self.name) from None


class PostgresTable(Remote):
    dialect = "postgres"

    def __init__(self, database: Database, query: str, wanted: Sequence[str]) -> None:
        super().__init__(database.name, query, query, wanted)
        self._database = database
        with database.result(f"SELECT * FROM (\n{query}\n) AS applications LIMIT 0") as result:
            described = [(each[0], _POSTGRES_TYPES.get(each[1], "OTHER")) for each in result.cursor.description]
        self.columns = [Column.of_type(name, identifier(name), kind) for name, kind in described]

    def run_native(self, sql: str) -> list[tuple[Any, ...]]:
        # A window has to sort.
        is_plain_tally = "GROUPING SETS" in sql and " OVER (" not in sql
        with self._database.result(sql, _COUNT_BY_HASHING if is_plain_tally else None) as result:
            return list(map(tuple, result.fetchall()))


class CopiedTable(Files):
    """Rows that are fetched and counted here. For SQLite, which runs in this process anyway, that is no move."""

    def __init__(self, database: Database, query: str, wanted: Sequence[str]) -> None:
        self._query = query
        copy = TempCopy(database.name)
        with database.result(query, yield_per=_ROWS_AT_ONCE) as result, copy.writing_rows() as writer:
            writer.writerow(names := list(result.keys()))
            self._types: list[set[type]] = [set() for _ in names]
            for rows in result.partitions(_ROWS_AT_ONCE):
                writer.writerows(rows)
                for types, values in zip(self._types, zip(*rows, strict=True), strict=True):
                    types.update(map(type, values))
        super().__init__(database.name, {database.name: copy}, Request(wanted))

    def _open(self, name: str, stored: Stored, chosen: str | None) -> Part:
        return ConvertedPart(name, stored, self._request)

    def _as_typed(self, column: Column) -> Column:
        types = self._types[self.columns.index(column)] - {type(None)}
        if types == {bool}:
            return column._replace(sql=f"LOWER({column.sql})")
        return column._replace(holds="number") if types <= {int, float, Decimal} else column

    def identify(self) -> Callable[[], DataIdentity]:
        def identity() -> DataIdentity:
            columns = [self._as_typed(self.column(name)) for name in self._wanted]
            digest = Fingerprint(self, columns).of(self._scan)
            return DataIdentity(source=self.name, kind="rows", sha256=digest, query=without_passwords(self._query))

        return identity
