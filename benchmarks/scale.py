"""Large data: python benchmarks/scale.py [postgresql] [spark] [file]

The last writes 100 million rows (6 GB) under benchmarks/work, and deletes them afterwards.
"""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import COLUMNS, FAIRPOLICY, WORK, portfolio_file, report, run_once, side_by_side

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

POSTGRESQL_ROWS, SPARK_ROWS = 1_000_000, 10_000_000
TIMES = 10

# The counts and the fingerprint of the bundle, as an analyst would ask each engine for them.
BY_HAND = """
SELECT GROUPING(sex), GROUPING(race), GROUPING(band), sex, race, band, decision, bad, bin, fine,
       COUNT(*), SUM({exact}), SUM({exact_square}), SUM(print)
FROM (
  SELECT sex, race, CASE WHEN age < 25 THEN 0 WHEN age < 62 THEN 1 WHEN age >= 62 THEN 2 END AS band, decision, bad,
         units, square, (units * 10 + 999999999999) {div} 1000000000000 AS bin,
         (units + 999999999) {div} 1000000000 AS fine,
         CAST({label} AS DECIMAL(19, 0)) * CAST(state * state % 2147483647 + 1 AS DECIMAL(10, 0)) AS print
  FROM (
    SELECT sex, race, age, decision, {bad} AS bad,
           CAST({round}((1 - pd) * 1e12) AS BIGINT) AS units,
           CAST({round}((1 - pd) * (1 - pd) * 1e12) AS BIGINT) AS square,
           SUBSTRING(MD5(COALESCE(decision, '') || '|' || COALESCE(race, '') || '|' || COALESCE(sex, '')), 1, 15)
             AS hex,
           (((1 + COALESCE(CAST(age AS BIGINT) * 1000000000, -1) % 2147483647) * 1583458089 % 2147483647
              + COALESCE(CAST({bad} AS BIGINT) * 1000000000, -1) % 2147483647) * 1583458089 % 2147483647
              + COALESCE(CAST(FLOOR(pd * 1e9 + 0.5) AS BIGINT), -1) % 2147483647) * 1583458089 % 2147483647 AS state
    FROM {table}
  ) AS scored
) AS binned
GROUP BY decision, bad, bin, GROUPING SETS ((sex), (race), (band), (fine))
"""
POSTGRES = {
    "div": "/",
    "round": "",
    "bad": '"default"',
    "label": "('x0' || hex)::bit(64)::bigint",
    "exact": "units",
    "exact_square": "square",
}
SPARK = {
    "div": "DIV",
    "round": "RINT",
    "bad": "`default`",
    "label": "CAST(CONV(hex, 16, 10) AS BIGINT)",
    "exact": "CAST(units AS DECIMAL(28, 0))",
    "exact_square": "CAST(square AS DECIMAL(28, 0))",
}
SAVE = "json.dump([[str(value) for value in row] for row in rows], open('by-hand.json', 'w'))"


def evidence(data):
    return [FAIRPOLICY, "evidence", str(data), *COLUMNS, "-o", "scale.json"]


def against_hand(engine, data, script, rounds):
    timings = side_by_side({"ours": evidence(data), "hand": [sys.executable, "-c", f"{script}; {SAVE}"]}, rounds)
    ours, hand = (each.seconds for each in timings.values())
    bundle = json.loads((WORK / "scale.json").read_text())
    by_sex = [row for row in json.loads((WORK / "by-hand.json").read_text()) if row[0] == "0"]
    rows, total = (sum(int(row[place]) for row in by_sex) for place in (10, 13))
    approved = sum(int(row[10]) for row in by_sex if row[6] == "approved")
    fingerprint = hashlib.sha256(f"fairpolicy-rows-1 {rows} {total}".encode()).hexdigest()
    if (approved, fingerprint) != (bundle["overall"]["counts"]["approved"], bundle["data"]["sha256"]):
        sys.exit(f"{engine}: the hand-written query gives other counts or another fingerprint")
    work = f"{engine}, {rows:,} rows ({ours:.1f} s) against a query by hand ({hand:.1f} s)"
    report(work, f"{ours / hand:.2f}x", "at most 1.3x", ours <= 1.3 * hand)


def postgresql():
    import psycopg
    from postgres import running_server

    with running_server("fsync=off", "work_mem=64MB") as server:
        with psycopg.connect(server.url(), autocommit=True) as connection:
            connection.execute(
                "CREATE UNLOGGED TABLE applications (id bigint, sex text, race text, age int, debt_ratio float8, "
                'history int, pd float8, decision text, "default" int)'
            )
            copying = connection.cursor().copy("COPY applications FROM STDIN (FORMAT csv, HEADER)")
            with portfolio_file(POSTGRESQL_ROWS).open("rb") as file, copying as copy:
                shutil.copyfileobj(file, copy)
            connection.execute("VACUUM ANALYZE applications")
        sql = BY_HAND.format(table="applications", **POSTGRES)
        script = f"import json, psycopg; rows = psycopg.connect({server.url()!r}).execute({sql!r}).fetchall()"
        against_hand("PostgreSQL", f"{server.url()}#applications", script, rounds=3)


def spark():
    from spark import spark_settings

    table = f"parquet.`{portfolio_file(SPARK_ROWS, '.parquet').absolute()}`"
    with tempfile.TemporaryDirectory() as folder:
        settings = "".join(f"{name} {value}\n" for name, value in spark_settings(Path(folder)).items())
        Path(folder, "spark-defaults.conf").write_text(settings)
        os.environ.update(SPARK_CONF_DIR=folder, SPARK_LOCAL_IP="127.0.0.1")
        script = (
            "import json; from pyspark.sql import SparkSession; "
            f"rows = SparkSession.builder.getOrCreate().sql({BY_HAND.format(table=table, **SPARK)!r}).collect()"
        )
        against_hand("Spark", f"spark:{table}", script, rounds=3)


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
