"""A real local Spark, on the loopback address and without its UI."""

import os
import shutil
import sys
from contextlib import contextmanager
from importlib.util import find_spec

import pytest
from running import need


def spark_settings(folder):
    return {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }


@contextmanager
def running_spark(folder, more_settings=()):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    from pyspark.sql import SparkSession

    session = SparkSession.builder.config(map=spark_settings(folder) | dict(more_settings)).getOrCreate()
    try:
        yield session
    finally:
        session.stop()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    need(find_spec("pyspark") and shutil.which("java"), "pyspark and Java")
    # On a few rows, the optimising compiler and the parallel collector cost more than they save.
    quick_start = {"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    with running_spark(tmp_path_factory.mktemp("spark"), quick_start) as session:
        yield session
