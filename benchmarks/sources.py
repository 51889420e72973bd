"""Each kind of source, and data of awkward shapes: python benchmarks/sources.py [kinds] [shapes] [frames] [folder]

These have no peer to beat. Each is set against the plain CSV file of a million rows, per row.
The folder of small Parquet files is set against a bare read by DuckDB.
"""

import subprocess
import sys
import time

from timing import COLUMNS, FAIRPOLICY, WORK, portfolio_file, report_ratio, run_once, side_by_side

ROWS = 1_000_000
FEW = 100_000
NAMED = {
    "approved": "decision=approved",
    "good_payer": "default=0",
    "score": "pd",
    "score_means": "default",
    "groups": ["sex", "race", "age:25,62"],
}
DECIDED = COLUMNS[:8]
TEN = [f"g{number}" for number in range(10)]
PROXIES = [f"p{number}" for number in range(6)]


def groups(*names):
    return [word for name in names for word in ("--group", name)]


def with_more(*columns):
    return f"SELECT *, {', '.join(columns)} FROM portfolio"


# By name: the file, its rows, how it is made from the portfolio, and the options.
KINDS = {
    "TSV, gzipped": ("kind.tsv.gz", ROWS, "COPY portfolio TO '{}' (DELIMITER '\t')", COLUMNS),
    "Parquet": ("kind.parquet", ROWS, "COPY portfolio TO '{}'", COLUMNS),
    "JSON Lines": ("kind.jsonl", ROWS, "COPY portfolio TO '{}'", COLUMNS),
    "a folder of 365 files": (
        "kind-folder",
        ROWS,
        f"COPY ({with_more('id % 365 AS day')}) TO '{{}}' (FORMAT csv, PARTITION_BY day)",
        COLUMNS,
    ),
    "semicolons and decimal commas": (
        "kind-semicolons.csv",
        ROWS,
        "COPY (SELECT * REPLACE (REPLACE(pd::VARCHAR, '.', ',') AS pd) FROM portfolio) TO '{}' (DELIMITER ';')",
        COLUMNS,
    ),
    "percentages": (
        "kind-percent.csv",
        ROWS,
        "COPY (SELECT * REPLACE (ROUND(pd * 100, 3) || '%' AS pd) FROM portfolio) TO '{}'",
        COLUMNS,
    ),
    "UTF-16": ("kind-utf16.csv", ROWS, "frame.to_csv(path, index=False, encoding='utf-16')", COLUMNS),
    "Excel": ("kind.xlsx", FEW, "frame.to_excel(path, index=False)", COLUMNS),
    "SAS transport": ("kind.xpt", FEW, "__import__('pyreadstat').write_xport(frame, path)", COLUMNS),
    "SQLite": ("kind.db", FEW, "frame.to_sql('t', __import__('sqlite3').connect(path), index=False)", COLUMNS),
}
_MANY = with_more(
    *(f"'group ' || HASH(id, {n}) % 100 AS g{n}" for n in range(10)),
    "1 + HASH(id) % 1000 / 100 AS w",
    *(f"CASE WHEN HASH(id) % 6 = {n} THEN 0.75 ELSE 0.05 END AS p{n}" for n in range(6)),
)
_SMALL_GROUPS = with_more("'group ' || HASH(id) % 500 AS g0")
SHAPES = {
    "100 groups": ("many.csv", ROWS, f"COPY ({_MANY}) TO '{{}}'", [*DECIDED, *groups("g0")]),
    "ten attributes of 100 groups": ("many.csv", ROWS, None, [*DECIDED, *groups(*TEN)]),
    "weights": ("many.csv", ROWS, None, [*COLUMNS, "--weight", "w"]),
    "six group probabilities": ("many.csv", ROWS, None, [*DECIDED, "--group-probabilities", "r=" + ",".join(PROXIES)]),
    "500 small groups": ("small-groups.csv", 20_000, f"COPY ({_SMALL_GROUPS}) TO '{{}}'", [*DECIDED, *groups("g0")]),
    "1,000 columns": (
        "wide.csv",
        FEW // 2,
        f"COPY ({with_more(*(f'id % 97 AS x{n}' for n in range(1000)))}) TO '{{}}'",
        COLUMNS,
    ),
    "values of 5,000 letters": (
        "long.csv",
        FEW // 2,
        "COPY (SELECT * REPLACE (race || REPEAT('.', 150) AS race), REPEAT('a note, ', 625) FROM portfolio) TO '{}'",
        COLUMNS,
    ),
}


def made(name, rows, recipe):
    """In another process: a child's peak memory would otherwise start from this one's."""
    path = WORK / name
    if not path.exists():
        action = f"db.execute({recipe.format(path)!r})" if recipe.startswith("COPY") else recipe
        script = (
            f"import duckdb; path = {str(path)!r}; db = duckdb.connect();"
            "db.execute('SET enable_progress_bar = false');"
            f"db.execute(\"CREATE TABLE portfolio AS FROM '{portfolio_file(ROWS)}' LIMIT {rows}\");"
            f"frame = db.table('portfolio').df(); {action}"
        )
        subprocess.run([sys.executable, "-c", script], check=True)
    return f"sqlite:///{path}#t" if path.suffix == ".db" else str(path)


def evidence(data, options):
    return [FAIRPOLICY, "evidence", data, *options, "-o", "sources.json"]


def from_the_command_line(cases):
    print(f"{'':<34}{'rows':>10}{'evidence':>10}{'memory':>9}{'CSV of 1M':>11}{'check':>9}")
    for name, (file, rows, recipe, options) in cases.items():
        commands = {
            "plain": evidence(str(portfolio_file(ROWS)), COLUMNS),
            name: evidence(made(file, rows, recipe), options),
        }
        plain, own = side_by_side(commands, rounds=1).values()
        check = run_once([FAIRPOLICY, "check", "sources.json", "--policy", "credit-fairness", "--no-record"])
        figures = (
            f"{own.seconds:>8.2f} s{own.megabytes:>6.0f} MB{own.seconds / plain.seconds:>10.1f}x{check.seconds:>7.2f} s"
        )
        print(f"{name:<34}{rows:>10,}{figures}", flush=True)


def small_files(count=2000):
    recipe = f"COPY ({with_more(f'id % {count} AS part')} ORDER BY part) TO '{{}}' (FORMAT parquet, PARTITION_BY part)"
    folder = made("small-files", ROWS, recipe)
    query = (
        'SELECT sex, race, age < 25, age < 62, decision, "default", COUNT(*), SUM(pd)'
        f" FROM read_parquet('{folder}/*/*.parquet', hive_partitioning = false) GROUP BY ALL"
    )
    bare = [sys.executable, "-c", f"import duckdb; duckdb.sql({query!r}).fetchall()"]
    ours, theirs = side_by_side({"evidence": evidence(folder, COLUMNS), "bare": bare}).values()
    report_ratio(f"{count:,} small Parquet files, against a bare DuckDB read", ours, theirs, at_most=3)


def frames():
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    import fairpolicy

    def best(call, *arguments, **named):
        times = []
        for _ in range(3):
            started = time.perf_counter()
            result = call(*arguments, **named)
            times.append(time.perf_counter() - started)
        return result, min(times)

    def read(name):
        file, rows, recipe, _ = SHAPES[name]
        return pd.read_csv(made(file, rows, recipe))

    frame, many = pd.read_csv(portfolio_file(ROWS)), read("100 groups")
    cases = {
        "pandas, 10,000 rows": (frame[:10_000], NAMED),
        "pandas": (frame, NAMED),
        "pandas, text as objects": (frame.astype(dict.fromkeys(["sex", "race", "decision"], object)), NAMED),
        "Polars": (pl.from_pandas(frame), NAMED),
        "Arrow": (pa.table(frame), NAMED),
        "pandas, 100 groups": (many, NAMED | {"groups": "g0"}),
        "pandas, ten attributes of 100": (many, NAMED | {"groups": TEN}),
        "pandas, 1,000 columns": (read("1,000 columns"), NAMED),
        "pandas, long values": (read("values of 5,000 letters"), NAMED),
    }
    print(f"{'':<34}{'rows':>10}{'measure':>10}{'check':>9}")
    for name, (data, named) in cases.items():
        bundle, measuring = best(fairpolicy.measure, data, **named)
        _, checking = best(fairpolicy.check, bundle, "credit-fairness", record=False)
        print(f"{name:<34}{len(data):>10,}{measuring:>8.2f} s{checking:>7.2f} s", flush=True)


if __name__ == "__main__":
    parts = {
        "kinds": lambda: from_the_command_line(KINDS),
        "shapes": lambda: from_the_command_line(SHAPES),
        "frames": frames,
        "folder": small_files,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
