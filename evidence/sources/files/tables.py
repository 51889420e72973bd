"""Table formats keep overwritten and deleted rows in their folder. Only a table's log says which files are live."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from fairpolicy.core.errors import ReadError
from fairpolicy.core.formatting import joined
from fairpolicy.evidence.sources.base import needs_extra

# Features of Delta Lake that leave each live file's rows and columns as they are.
_HARMLESS = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "deletionVectors", "columnMapping"}


def live_files(folder: Path, *, is_top: bool) -> list[Path] | None:
    """None for a plain folder. The folder that the user names may also lie inside a table."""
    place = folder.resolve()
    for root in (place, *(place.parents if is_top else ())):
        if (root / "_delta_log").is_dir():
            return [
                folder / each.relative_to(place)
                for each in _delta_files(root, str(folder))
                if each.is_relative_to(place)
            ]
        if (root / ".hoodie").is_dir() or any((root / "metadata").glob("*.metadata.json")):
            cause = "is an Iceberg or Hudi table, whose folder also holds rows that were overwritten or deleted"
            raise ReadError(f"{cause}. Read it through Spark, as spark:TABLE, or export it to Parquet", folder)
    return None


def delta_columns(file: Path) -> list[str]:
    """Those of the Delta table that a file lies in, if any. A file is older than a column that it lacks."""
    root = next((each for each in file.resolve().parents if (each / "_delta_log").is_dir()), None)
    if root is None:
        return []
    with _delta_table(root, str(root)) as table:
        return [each.name for each in table.schema().fields if each.name not in table.metadata().partition_columns]


@contextmanager
def _delta_table(root: Path, name: str) -> Iterator[Any]:
    with needs_extra("delta", name):
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError

    try:
        yield DeltaTable(root)
    except (DeltaError, OSError) as error:
        raise ReadError(f"is a Delta table that cannot be read: {str(error).splitlines()[0]}", name) from None


def _delta_files(root: Path, name: str) -> list[Path]:
    with _delta_table(root, name) as table:
        features = set(table.protocol().reader_features or ())
        unread = sorted(features - _HARMLESS)
        if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
            unread.append("column mapping")
        if "deletionVectors" in features and table.deletion_vectors().read_all().num_rows:
            unread.append("deletion vectors")
        files = sorted(Path(each) if Path(each).exists() else Path(unquote(each)) for each in table.file_uris())
    if unread or not all(each.is_relative_to(root) for each in files):
        cause = f"is a Delta table with {joined(unread) or 'files in other folders'}, which would be misread here"
        raise ReadError(f"{cause}. Read it through Spark, as spark:TABLE, or export it to Parquet", name)
    return files
