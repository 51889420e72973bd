"""`split` on a million rows, against DuckDB alone on the same file. All are whole processes."""

import os
import sys
import tempfile

from timing import FAIRPOLICY, portfolio_file, report, side_by_side

STRATA = ["--good-payer", "default=0", "--group", "sex", "--group", "race", "--group", "age:25,62"]
READ = "CREATE TABLE applications AS FROM read_csv('{}')"
# The least that any split must do. It is not stratified, and checks, counts and records nothing.
WRITE = "; COPY (FROM applications WHERE hash(id) % 10 {}) TO '{}.csv'"


def duckdb(sql):
    return [sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", sql]


def main():
    path = portfolio_file(1_000_000)
    read = READ.format(path)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("FAIRPOLICY_LEDGER", None)
        os.environ["FAIRPOLICY_KEY"] = f"{folder}/key.pem"
        commands = {
            "split": [FAIRPOLICY, "split", str(path), *STRATA, "--id", "id", "-o", "split"],
            "read": duckdb(read),
            "write": duckdb(read + WRITE.format(">= 3", "training") + WRITE.format("< 3", "held-out")),
        }
        ours, reading, writing = side_by_side(commands, cwd=folder).values()
    for work, bare in (("a bare read", reading), ("a bare read and write", writing)):
        ratio = ours.seconds / bare.seconds
        times = f"split ({ours.seconds:.2f} s) against {work} ({bare.seconds:.2f} s)"
        report(times, f"{ratio:.1f}x", "at most 3x", ratio <= 3)
    print(f"Peak memory: {ours.megabytes:.0f} MB, against {reading.megabytes:.0f} MB for the bare read")


if __name__ == "__main__":
    main()
