"""Where applications are read from. Every command opens its data here.

    decisions.csv                         a file of any kind, known by its content
    book.xlsx#Q3                          one sheet of a workbook
    export.zip#q3.csv                     one file of an archive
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

from fairpolicy.core.errors import ReadError
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.sources.files.request import Request

_DATABASE = re.compile(r"(copy:)?[A-Za-z][\w+]+://")
_OF_FILES = re.compile(r"(?i)(?:copy:)?(s3[an]?|r2|gc?s|az|azure|adl|abfss?|wasbs?|hdfs|dbfs|https?|s?ftp|smb|file)://")
"""Addresses of files, which look like those of databases."""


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


def open_source(
    data: object, wanted: Sequence[str], column_names: Sequence[str] = (), *, is_log: bool = False
) -> Source:
    """Opens any of the above, a list of files' paths, or a data frame of pandas, Polars, Arrow or Spark.

    `wanted` names the columns to be read. They tell a header from a title, and a fingerprint covers them.
    `column_names` are for files that have no header.
    """
    request = Request(wanted, column_names, is_log)
    if isinstance(data, str) and (scheme := _OF_FILES.match(data)):
        # The rest of the address may hold a key.
        cause = (
            f"{scheme[1].lower()}:// addresses are not read. Copy the files to this machine or mount their folder,"
            " and give that path. Or read them through Spark, as spark:TABLE"
        )
        raise ReadError(cause)
    if isinstance(data, str) and _DATABASE.match(data):
        from fairpolicy.evidence.sources.database import open_database

        return open_database(data, wanted)
    if (isinstance(data, str) and data.startswith("spark:")) or type(data).__module__.startswith("pyspark."):
        from fairpolicy.evidence.sources.spark import SparkTable

        return SparkTable(data, wanted)
    if isinstance(data, str | PathLike):
        from fairpolicy.evidence.sources.files.source import open_path

        return open_path(fspath(data), request)
    if isinstance(data, list | tuple) and all(isinstance(each, str | PathLike) for each in data):
        from fairpolicy.evidence.sources.files.source import open_files

        return open_files([Path(each) for each in data], request)
    from fairpolicy.evidence.sources.in_process import Frame

    return Frame(data, wanted)
