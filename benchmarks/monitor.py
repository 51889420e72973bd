"""The monitor: what a back-test and each kind of tick cost, and how well it detects.

python benchmarks/monitor.py [backtests] [ticks] [costly-ticks] [detection] [outcome-detection]
"""

import os
import shutil
import statistics
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

from timing import COLUMNS, FAIRPOLICY, WORK, report, run_once, side_by_side

A_DAY = 5_000
RACES = {"White": 0.58, "Hispanic": 0.18, "Black": 0.13, "Asian": 0.07, "Native": 0.02, "Pacific": 0.02}
START = date(2025, 1, 1)
LOGS = WORK / "monitor"
WATCH = ["--time", "time", "--model", "scorer"]
APPROVALS = ["--approved", "decision=approved", "--group", "sex", "--group", "race", "--group", "age:25,62"]
TICKS = 9
LAG = 90
"""The days after which outcomes arrive."""


def write_logs():
    """A year and a day, as daily files and as one. The model drifts for a fortnight in June."""
    import numpy as np

    from fairpolicy.evidence.portfolio import generate_portfolio, with_times, write_portfolio

    def write_outcomes(days, path):
        if days:
            write_portfolio({name: np.concatenate([day[name] for day in days]) for name in ("id", "default")}, path)

    days = []
    for number in range(366):
        penalty = {"Black": 1.0} if 160 <= number < 174 else None
        day = generate_portfolio(A_DAY, number, races=RACES, penalty=penalty, first_id=number * A_DAY)
        days.append(with_times(day, START + timedelta(number), 24))
        write_portfolio(days[-1], LOGS / "days" / f"{START + timedelta(number)}.csv")
    for month in range(0, 366, 30):
        write_outcomes(days[month : min(month + 30, 362 - LAG)], LOGS / "outcomes" / f"{month:03}.csv")
    for number in range(362 - LAG, 366 - LAG):
        write_outcomes(days[number : number + 1], LOGS / "new-outcomes" / f"{number}.csv")
    write_portfolio({name: np.concatenate([day[name] for day in days[:365]]) for name in days[0]}, LOGS / "year.csv")


def backtest(name, columns, most):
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
    report(work, f"{ratio:.1f}x", f"at most {most}x", ratio <= most)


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


def costly_ticks():
    """After a year, with all rules, an id, and outcomes that arrive in files of their own."""
    folder, files = LOGS / "with-outcomes", sorted((LOGS / "days").iterdir())
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(LOGS / "outcomes", folder / "outcomes")
    (folder / "log").mkdir()
    for file in files[:362]:
        shutil.copy(file, folder / "log")

    def run(day, hour):
        shutil.copy(files[day], folder / "log")
        until = f"{START + timedelta(day)}T{hour:02}:00"
        options = ["--id", "id", "--outcomes", "outcomes", "--until", until]
        return run_once([FAIRPOLICY, "monitor", "run", "log", *COLUMNS, *WATCH, *options], folder).seconds

    def stored():
        return (folder / ".fairpolicy/ledger.db").stat().st_size

    print(f"first run, with outcomes: {run(362, 0):.1f} s")
    before = stored()
    usual = statistics.median(run(362, hour) for hour in range(1, 24))
    added = (stored() - before) / 23
    report("bytes that a tick adds to the ledger", f"{added:,.0f}", "at most 1,500", added <= 1500)
    midnight, after_outcomes = [], []
    for day, outcomes in zip(range(363, 366), sorted((LOGS / "new-outcomes").iterdir()), strict=False):
        midnight.append(run(day, 0))
        if day == 363:
            print(f"bytes for a whole day, with its tally: {stored() - before:,}")
        shutil.copy(outcomes, folder / "outcomes")
        after_outcomes.append(run(day, 1))
        run(day, 23)
    for name, taken in (("at midnight", midnight), ("after new outcomes", after_outcomes)):
        ratio = statistics.median(taken) / usual
        report(f"the tick {name}, against a usual one ({usual:.2f} s)", f"{ratio:.1f}x", "at most 3x", ratio <= 3)


def detection(runs=200, portfolios=((5_000, 2), (500, 2), (50_000, 2), (5_000, 5))):
    """The tables in docs/monitor-detection.md, from drawn counts, on other seeds than the constants were tuned on."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
    import drawn_logs as drawn

    for a_day, group in portfolios:
        draws = {"a_day": a_day, "first_seed": 100_000}
        for rate in (0.8, 0.5):
            spike, on_a_gap = (drawn.with_spike(rate, gap, group=group) for gap in (0, 0.08))
            quiet = [*(drawn.with_gap(rate, gap, drawn.QUARTER, group) for gap in (0, 0.05, 0.08)), spike, on_a_gap]
            shares = " ".join(f"{drawn.alerts(runs, rates, **draws):.1%}" for rates in quiet)
            # Long enough for the group to have so many applicants.
            hours = [min(4000, 72 + int(24 * size / a_day / drawn.SHARES[group])) for size in (3_000, 9_000)]
            large, slight = (
                drawn.delays(runs, rate, *each, group, **draws) for each in zip((0.2, 0.12), hours, strict=True)
            )
            setting = f"{a_day:,} a day, {drawn.SHARES[group]:.0%} group, {rate:.0%} approved"
            print(
                f"{setting}: alerts {shares}; 0.20 in {large[0]:g} h, {large[1]:g} h; 0.12 in {slight[0]:g} h",
                flush=True,
            )


def outcome_detection(runs=100):
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
    import drawn_logs as drawn

    for a_day in (500, 5_000, 50_000):
        alerts = sum(drawn.first_alert(drawn.outcome_gauges(seed, 92, a_day)) < float("inf") for seed in range(runs))
        days = [
            statistics.median(
                drawn.first_alert(drawn.outcome_gauges(seed, 180, a_day, 0.05, group, 90)) / 24 - 90
                for seed in range(9)
            )
            for group in (2, 5)
        ]
        print(
            f"outcomes, {a_day:,} a day: {alerts} of {runs} fair quarters alert; overrated by 0.05, days: {days}",
            flush=True,
        )


def backtests():
    backtest("approval rates", APPROVALS, 6)
    backtest("all rules", COLUMNS, 6)


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        sys.exit(write_logs())
    if not (LOGS / "new-outcomes").exists():
        # In another process: a child's peak memory would otherwise start from this one's.
        subprocess.run([sys.executable, __file__, "--write"], check=True)
    os.environ.pop("FAIRPOLICY_LEDGER", None)
    os.environ["FAIRPOLICY_KEY"] = str(LOGS.resolve() / "key.pem")
    for part in (backtests, ticks, costly_ticks, detection, outcome_detection):
        if part.__name__.replace("_", "-") in sys.argv[1:] or not sys.argv[1:]:
            part()
