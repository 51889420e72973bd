"""Parquet files."""

from collections.abc import Sequence
from contextlib import suppress

import duckdb

from fairpolicy.core.errors import InputError, ReadError
from fairpolicy.evidence.sources.base import Column
from fairpolicy.evidence.sources.files.file_scan import Part, path_list
from fairpolicy.evidence.sources.in_process import InProcess, unreadable


class ParquetPart(Part):
    """It has its columns after `describe_all`."""

    reader = "read_parquet"

    @property
    def options(self) -> str:
        return "union_by_name = false"

    def unreadable(self, error: Exception) -> InputError:
        if "magic bytes" in str(error) or "too small" in str(error):
            return ReadError("is a Parquet file that is cut short or still being written", self.name)
        return unreadable(error, self.name)


def describe_all(parts: Sequence[ParquetPart], engine: InProcess) -> None:
    """A query for each file would take longer than reading them, so one of each schema stands for the rest."""
    schemas: dict[str, str] = {}
    if len(parts) > 1:
        fields = "CONCAT_WS(':', column_id, name, duckdb_type, repetition_type, num_children)"
        query = f"SELECT file_name, MD5(STRING_AGG({fields}, ',' ORDER BY column_id)) FROM parquet_schema"
        # If one is damaged, each is described, which names it.
        with suppress(duckdb.Error):
            schemas = dict(engine.execute(f"{query}({path_list(parts)}) GROUP BY file_name"))
    described: dict[str, list[Column]] = {}
    for part in parts:
        schema = schemas.get(part.path, part.path)
        if schema not in described:
            try:
                described[schema] = engine.describe(part.scan())
            except duckdb.Error as error:
                raise part.unreadable(error) from None
        part.columns = described[schema]
