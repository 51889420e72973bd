"""Large data: python benchmarks/scale.py [postgresql] [spark] [file]

The last writes 100 million rows (6 GB) under benchmarks/work, and deletes them afterwards.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import COLUMNS, FAIRPOLICY, WORK, portfolio_file, report, report_ratio, run_once, side_by_side

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

ROWS = 10_000_000
TIMES = 10

BARE = "SELECT decision, COUNT(*) FROM {table} GROUP BY sex, race, decision, {outcome}"
SAVE = "json.dump([list(row) for row in rows], open('bare.json', 'w'))"


def evidence(data):
    return [FAIRPOLICY, "evidence", str(data), *COLUMNS, "-o", "scale.json"]


def against_bare(engine, data, script, target):
    timings = side_by_side({"ours": evidence(data), "bare": [sys.executable, "-c", f"{script}; {SAVE}"]})
    counts = json.loads((WORK / "scale.json").read_text())["overall"]["counts"]
    bare = json.loads((WORK / "bare.json").read_text())
    if counts["approved"] != sum(rows for decision, rows in bare if decision == "approved"):
        sys.exit(f"{engine}: the bare query gives other counts")
    report_ratio(f"{engine}, {counts['rows']:,} rows, against a bare GROUP BY", *timings.values(), at_most=target)


def postgresql():
    import psycopg
    from postgres import running_server

    with running_server("fsync=off") as server:
        with psycopg.connect(server.url(), autocommit=True) as connection:
            connection.execute(
                "CREATE UNLOGGED TABLE applications (id bigint, sex text, race text, age int, debt_ratio float8, "
                'history int, pd float8, decision text, "default" int)'
            )
            copying = connection.cursor().copy("COPY applications FROM STDIN (FORMAT csv, HEADER)")
            with portfolio_file(ROWS).open("rb") as file, copying as copy:
                shutil.copyfileobj(file, copy)
            connection.execute("VACUUM ANALYZE applications")
        sql = BARE.format(table="applications", outcome='"default"')
        script = f"import json, psycopg; rows = psycopg.connect({server.url()!r}).execute({sql!r}).fetchall()"
        against_bare("PostgreSQL", f"{server.url()}#applications", script, target=7)


def spark():
    from spark import spark_settings

    table = f"parquet.`{portfolio_file(ROWS, '.parquet').absolute()}`"
    sql = BARE.format(table=table, outcome="`default`")
    with tempfile.TemporaryDirectory() as folder:
        settings = "".join(f"{name} {value}\n" for name, value in spark_settings(Path(folder)).items())
        Path(folder, "spark-defaults.conf").write_text(settings)
        os.environ.update(SPARK_CONF_DIR=folder, SPARK_LOCAL_IP="127.0.0.1")
        script = (
            "import json; from pyspark.sql import SparkSession; "
            f"rows = SparkSession.builder.getOrCreate().sql({sql!r}).collect()"
        )
        against_bare("Spark", f"spark:{table}", script, target=7)


def file():
    small, large = portfolio_file(10_000_000), WORK / "portfolio-100000000.csv"
    try:
        with large.open("wb") as output:
            for turn in range(TIMES):
                with small.open("rb") as rows:
                    if turn:
                        rows.readline()
                    shutil.copyfileobj(rows, output, 1 << 20)
        ten = side_by_side({"ten": evidence(small)}, rounds=3)["ten"]
        hundred = run_once(evidence(large))
    finally:
        large.unlink(missing_ok=True)
    if json.loads((WORK / "scale.json").read_text())["rows"]["read"] != 100_000_000:
        sys.exit("not all rows were read")
    report("100 million rows: peak memory", f"{hundred.megabytes:.0f} MB", "under 600 MB", hundred.megabytes < 600)
    growth = hundred.seconds / ten.seconds
    work = f"100 million rows ({hundred.seconds:.1f} s) against 10 million ({ten.seconds:.1f} s)"
    report(work, f"{growth:.1f}x", "at most 11x", growth <= 1.1 * TIMES)


if __name__ == "__main__":
    parts = {"postgresql": postgresql, "spark": spark, "file": file}
    for part in sys.argv[1:] or parts:
        parts[part]()
