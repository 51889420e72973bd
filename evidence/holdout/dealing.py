"""Dealing rows out to the two sides of a split. They are read once, and held in memory."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import duckdb

from fairpolicy.core.errors import DataError
from fairpolicy.evidence.holdout.ids import id_text
from fairpolicy.evidence.sources.base import Column, Source, identifier, text_literal
from fairpolicy.evidence.sources.in_process import Frame, InProcess
from fairpolicy.schemas.evidence import DataIdentity

TRAINING = "(SELECT * FROM all_rows WHERE rowid NOT IN (SELECT place FROM held_out))"
HELD_OUT = "(SELECT * FROM all_rows WHERE rowid IN (SELECT place FROM held_out))"


class RowsInMemory(Source):
    """Every column of another source, and as `id` the text by which its ids are compared."""

    relation = "all_rows"

    def __init__(self, source: Source, id_column: str) -> None:
        self._source, self._engine = source, _in_this_process(source)
        self.name, self.marks, self.is_large = source.name, source.marks, source.is_large
        self.may_show_currencies = source.may_show_currencies
        columns, id_sql = self._engine.columns, id_text(self._engine.column(id_column))
        self.columns = [each._replace(sql=f"kept{index}") for index, each in enumerate(columns)]
        kept = "".join(f"{each.sql} AS kept{index}, " for index, each in enumerate(columns))
        rows = f"SELECT {kept}{id_sql} AS id FROM {self._engine.relation}"
        [(self.count,)] = self.run(f"CREATE OR REPLACE TEMPORARY TABLE all_rows AS {rows}")

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        return self._engine.run(sql)

    def identify(self) -> Callable[[], DataIdentity]:
        return self._source.identify()

    def drop_repeated_headers(self) -> bool:
        if self._source.drop_repeated_headers():
            raise DataError("had a header among its rows, and must be read again", self.name)
        return False

    def deal(self, strata: Sequence[str], share: float, seed: int) -> None:
        """Rows are put in order of stratum and a seeded hash of the id, and are then dealt out evenly.

        So each stratum is held out in proportion, to within one row, whatever the order of the rows.
        """
        numerator, denominator = Fraction(share).limit_denominator(10_000).as_integer_ratio()
        order = ", ".join([*strata, f"UNHEX(MD5('{seed}:' || id))"])
        # Sorting first, and numbering after, takes far less memory than a window with an order of its own.
        in_order = f"SELECT rowid AS place FROM all_rows ORDER BY {order}"
        turns = f"SELECT place, ROW_NUMBER() OVER () AS turn FROM ({in_order})"
        chosen = f"SELECT place FROM ({turns}) WHERE turn * {numerator} % {denominator} < {numerator}"
        [(held_out,)] = self.run(f"CREATE TEMPORARY TABLE held_out AS {chosen}")
        if not 0 < held_out < self.count:
            raise DataError("has too few applications to split", self.name)

    def write(self, side: str, path: Path) -> None:
        """Raises OSError, as any other write does."""
        named = ", ".join(f"{each.sql} AS {_heading(each, index)}" for index, each in enumerate(self.columns))
        # Values are written as they were read, and it is semicolons that tell a reader of decimal commas.
        layout = " (DELIMITER ';')" if self.marks.comma == "decimal" and path.suffix == ".csv" else ""
        rows = f"SELECT {named} FROM {side} AS side ORDER BY LENGTH(side.id), side.id"
        try:
            self._engine.execute(f"COPY ({rows}) TO {text_literal(str(path.resolve()))}{layout}")
        except duckdb.Error as error:
            # The system's own words follow the file's quoted name.
            cause = str(error).splitlines()[0].rpartition('": ')[2].partition('"')[0]
            raise OSError(None, cause) from None


def _heading(column: Column, index: int) -> str:
    return identifier(column.name or f"column {index + 1}")


def _in_this_process(source: Source) -> InProcess:
    if isinstance(source, InProcess):
        return source
    import pandas as pd

    # As the database itself writes them: Python's text for a JSON value, an array or bytes is of no use elsewhere.
    texts = ", ".join(f"CAST({each.sql} AS VARCHAR)" for each in source.columns)
    rows = source.run(f"SELECT {texts} FROM {source.relation}")
    local = Frame(pd.DataFrame(rows, columns=[each.name for each in source.columns], dtype="string"))
    local.name = source.name
    return local
