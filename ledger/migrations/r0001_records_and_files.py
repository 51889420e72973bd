"""Records and stored files, which the database refuses to change."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text

revision = "0001"
down_revision = None

_REFUSAL = "the fairpolicy ledger is append-only"


def upgrade() -> None:
    op.create_table(
        "fairpolicy_records",
        Column("position", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        Column("kind", Text, nullable=False),
        Column("model", Text),
        Column("version", Text),
        Column("outcome", Text),
        Column("event_at", Text, nullable=False),
        Column("signature", LargeBinary, nullable=False),
        Column("entry", LargeBinary, nullable=False),
    )
    for name, columns in {
        "time": ["event_at"],
        "kind": ["kind", "event_at"],
        "model": ["model", "kind", "event_at"],
        "version": ["model", "version", "kind", "position"],
    }.items():
        op.create_index(f"fairpolicy_records_by_{name}", "fairpolicy_records", columns)
    op.create_table(
        "fairpolicy_files",
        Column("sha256", Text, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        _guard_sqlite("fairpolicy_records", "position")
        _guard_sqlite("fairpolicy_files", "sha256")
    else:
        # Decompressing a file would cost verification more than hashing it does.
        op.execute("ALTER TABLE fairpolicy_files ALTER COLUMN content SET STORAGE EXTERNAL")
        _guard_postgresql("fairpolicy_records", "fairpolicy_files")


def _guard_sqlite(table: str, key: str) -> None:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
    op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {refuse}")
    op.execute(f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} {refuse}")
    # INSERT OR REPLACE deletes without firing the trigger above.
    taken = f"EXISTS (SELECT 1 FROM {table} WHERE {key} = NEW.{key})"
    op.execute(f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN {taken} {refuse}")


def _guard_postgresql(*tables: str) -> None:
    op.execute(
        "CREATE OR REPLACE FUNCTION fairpolicy_refuse() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN RAISE EXCEPTION '{_REFUSAL}'; END $$"
    )
    for table in tables:
        op.execute(
            f"CREATE TRIGGER {table}_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}"
            " FOR EACH STATEMENT EXECUTE FUNCTION fairpolicy_refuse()"
        )
