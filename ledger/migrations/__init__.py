"""The database's schema, as Alembic revisions. No revision may change a record or a stored file."""

from pathlib import Path
from threading import Lock

from sqlalchemy import Connection

from fairpolicy.core.errors import LedgerError
from fairpolicy.core.formatting import quoted

# Known without Alembic, which is slow to load. A test holds it to the revisions in this folder.
LATEST = "0001"
VERSION_TABLE = "fairpolicy_schema"
FOLDERS = [str(Path(__file__).parent)]

_operations_are_global = Lock()


def migrate(connection: Connection, current: str | None) -> None:
    """Brings the schema up to date, within the caller's transaction."""
    from alembic.migration import MigrationContext
    from alembic.operations import Operations
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(FOLDERS[0], version_locations=[*FOLDERS])
    if current is not None and current not in {each.revision for each in scripts.walk_revisions()}:
        raise LedgerError(f"the ledger's schema {quoted(current)} is from a later fairpolicy. Upgrade this one")
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    with _operations_are_global, Operations.context(context):
        for script in reversed(list(scripts.iterate_revisions("head", current))):
            script.module.upgrade()
    context.stamp(scripts, "head")
