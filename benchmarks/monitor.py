"""The monitor against one `evidence` run, and a tick after a year against one after a month.

python benchmarks/monitor.py
"""

import os
import shutil
import statistics
import subprocess
import sys
from datetime import date, timedelta

from timing import COLUMNS, FAIRPOLICY, WORK, report, run_once, side_by_side

A_DAY = 5_000
RACES = {"White": 0.58, "Hispanic": 0.18, "Black": 0.13, "Asian": 0.07, "Native": 0.02, "Pacific": 0.02}
START = date(2025, 1, 1)
LOGS = WORK / "monitor"
WATCH = ["--time", "time", "--model", "scorer"]
APPROVALS = ["--approved", "decision=approved", "--group", "sex", "--group", "race", "--group", "age:25,62"]
TICKS = 9


def write_logs():
    """A year and a day, as daily files and as one. The model drifts for a fortnight in June."""
    import numpy as np

    from fairpolicy.evidence.portfolio import generate_portfolio, with_times, write_portfolio

    days = []
    for number in range(366):
        penalty = {"Black": 1.0} if 160 <= number < 174 else None
        day = generate_portfolio(A_DAY, number, races=RACES, penalty=penalty, first_id=number * A_DAY)
        days.append(with_times(day, START + timedelta(number), 24))
        write_portfolio(days[-1], LOGS / "days" / f"{START + timedelta(number)}.csv")
    write_portfolio({name: np.concatenate([day[name] for day in days[:365]]) for name in days[0]}, LOGS / "year.csv")


def backtest(name, columns):
    timings = side_by_side(
        {
            "evidence": [FAIRPOLICY, "evidence", "year.csv", *columns, "-o", "evidence.json"],
            "backtest": [FAIRPOLICY, "monitor", "run", "year.csv", *columns, *WATCH, "--backtest"],
        },
        rounds=3,
        cwd=LOGS,
    )
    ratio = timings["backtest"].seconds / timings["evidence"].seconds
    work = f"back-test of a year, {name} ({timings['backtest'].seconds:.1f} s, {timings['backtest'].megabytes:.0f} MB)"
    report(work, f"{ratio:.1f}x", "30x, aim for 10", ratio <= 30)


def ticks():
    """Each has a ledger of its own that has caught up. Before each tick, the latest file is written again."""
    files = sorted((LOGS / "days").iterdir())
    seconds = {31: [], 365: []}

    def run(days, hour):
        shutil.copy(files[days], LOGS / f"after-{days}" / "log")
        until = f"{START + timedelta(days)}T{hour:02}:00"
        command = [FAIRPOLICY, "monitor", "run", "log", *APPROVALS, *WATCH, "--until", until]
        return run_once(command, LOGS / f"after-{days}").seconds

    for days in seconds:
        shutil.rmtree(LOGS / f"after-{days}", ignore_errors=True)
        (LOGS / f"after-{days}" / "log").mkdir(parents=True)
        for file in files[:days]:
            shutil.copy(file, LOGS / f"after-{days}" / "log")
    for days in seconds:
        print(f"first run, on {days} daily files: {run(days, 0):.1f} s")
    for hour in range(1, TICKS + 1):
        for days, taken in seconds.items():
            taken.append(run(days, hour))
    month, year = map(statistics.median, seconds.values())
    work = f"a tick after a year ({year:.2f} s), against after a month"
    report(work, f"{year / month:.2f}x", "at most 1.5x", year / month <= 1.5)


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        sys.exit(write_logs())
    if not (LOGS / "year.csv").exists():
        # In another process: a child's peak memory would otherwise start from this one's.
        subprocess.run([sys.executable, __file__, "--write"], check=True)
    os.environ.pop("FAIRPOLICY_LEDGER", None)
    os.environ["FAIRPOLICY_KEY"] = str(LOGS.resolve() / "key.pem")
    backtest("approval rates", APPROVALS)
    backtest("all rules", COLUMNS)
    ticks()
