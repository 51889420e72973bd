"""Where applications are read from. Every command opens its data here.

    decisions.csv                         a file of any kind, known by its content
    book.xlsx#Q3                          one sheet of a workbook
    decisions/                            every file in a folder
    -                                     standard input
    postgresql://host/db#schema.table     a table, or after the # a query
    spark:schema.table                    a table or a query in Spark

Each kind is imported when it is met, so that a CSV file pays for none of the others.
"""

import os
import re
from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path

from fairpolicy.evidence.sources.base import Source

_DATABASE = re.compile(r"(copy:)?[A-Za-z][\w+]+://")


def seen_from(folder: Path, data: object) -> object:
    """The data, with its paths starting from a folder."""
    if folder == Path():
        return data
    if isinstance(data, list | tuple):
        return [seen_from(folder, each) for each in data]
    if isinstance(data, str) and (on_sqlite := re.fullmatch(r"((?:copy:)?sqlite[\w+]*:///)(.*)", data, re.DOTALL)):
        return on_sqlite[1] + os.path.join(folder, on_sqlite[2])  # noqa: PTH118 (a query may follow)
    is_elsewhere = isinstance(data, str) and (data == "-" or data.startswith("spark:") or _DATABASE.match(data))
    return str(folder / data) if isinstance(data, str | PathLike) and not is_elsewhere else data


def open_source(data: object, wanted: Sequence[str]) -> Source:
    """Opens any of the above, a list of files' paths, or a data frame of pandas, Polars, Arrow or Spark.

    `wanted` names the columns to be read. They tell a header from a title, and a fingerprint covers them.
    """
    if isinstance(data, str) and _DATABASE.match(data):
        from fairpolicy.evidence.sources.database import open_database

        return open_database(data, wanted)
    if (isinstance(data, str) and data.startswith("spark:")) or type(data).__module__.startswith("pyspark."):
        from fairpolicy.evidence.sources.spark import SparkTable

        return SparkTable(data, wanted)
    if isinstance(data, str | PathLike):
        from fairpolicy.evidence.sources.files.source import open_path

        return open_path(fspath(data), wanted)
    if isinstance(data, list | tuple) and all(isinstance(each, str | PathLike) for each in data):
        from fairpolicy.evidence.sources.files.source import open_files

        return open_files([Path(each) for each in data], wanted)
    from fairpolicy.evidence.sources.in_process import Frame

    return Frame(data, wanted)
