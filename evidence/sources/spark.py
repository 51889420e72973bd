"""A Spark DataFrame, or spark:TABLE or spark:SELECT ... in the session that Spark's own settings give."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fairpolicy.core.errors import ReadError
from fairpolicy.evidence.sources.base import Column, needs_extra, without_passwords
from fairpolicy.evidence.sources.remote import Remote, query_of

_TYPES = {"STRING": "VARCHAR", "TIMESTAMP": "TIMESTAMP WITH TIME ZONE", "TIMESTAMP_NTZ": "TIMESTAMP"}


class SparkTable(Remote):
    dialect = "spark"

    def __init__(self, data: Any, wanted: Sequence[str]) -> None:
        self._view = f"fairpolicy_{os.urandom(8).hex()}"
        query = query_of(data.removeprefix("spark:")) if isinstance(data, str) else None
        super().__init__("Spark" if query else "Spark data frame", query, f"SELECT * FROM {self._view}", wanted)
        with self._reporting():
            # Ask the class: on a DataFrame of Spark Connect, any other name is taken for a column.
            frame = _session().sql(query) if query else data.to_spark() if hasattr(type(data), "to_spark") else data
            if not hasattr(type(frame), "sparkSession"):
                raise ReadError(f"a {type(data).__name__} is not a data frame")
            kinds = [(name, kind.upper()) for name, kind in frame.dtypes]
            self.columns = [
                Column.of_type(name, f"c{index}", _TYPES.get(kind, kind)) for index, (name, kind) in enumerate(kinds)
            ]
            # Under other names it is another plan, so dropping the view leaves the caller's cache alone.
            self._frame = frame.toDF(*(column.sql for column in self.columns))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        with needs_extra("spark", self.name):
            from py4j.protocol import Py4JError  # type: ignore[import-untyped]
            from pyspark.errors import PySparkException
            from pyspark.logger import PySparkLogger

        # PySpark would log each error too, with its trace and the query's text.
        logger = PySparkLogger.getLogger("SQLQueryContextLogger")
        was_disabled, logger.disabled = logger.disabled, True
        try:
            yield
        except (PySparkException, Py4JError) as error:
            # Later lines hold the plan and a trace, and may quote a row.
            report = without_passwords(str(getattr(error, "java_exception", error)).strip().partition("\n")[0])
            raise ReadError(f"cannot be read: {report}", self.name) from None
        finally:
            logger.disabled = was_disabled

    def total(self, whole_number: str) -> str:
        """Spark's sums of decimals are slow. Those of three pieces of 21 bits cannot overflow a BIGINT."""
        piece = 2**21
        high, middle, low = (
            f"CAST(SUM(({whole_number}) {each}) AS DECIMAL(19, 0))"
            for each in (f"// {piece**2}", f"// {piece} % {piece}", f"% {piece}")
        )
        return f"(({high} * {piece} + {middle}) * {piece} + {low})"

    def run_native(self, sql: str) -> list[tuple[Any, ...]]:
        session = self._frame.sparkSession
        with self._reporting():
            self._frame.createOrReplaceTempView(self._view)
            try:
                return list(map(tuple, session.sql(sql).collect()))
            finally:
                session.catalog.dropTempView(self._view)


def _session() -> Any:
    from pyspark.sql import SparkSession

    if active := SparkSession.getActiveSession():
        return active
    quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    return SparkSession.builder.appName("fairpolicy").config(map=dict(quiet)).getOrCreate()
