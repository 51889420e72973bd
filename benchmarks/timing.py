"""Timing whole processes side by side."""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import NamedTuple

WORK = Path(__file__).parent / "work"
FAIRPOLICY = str(Path(sys.executable).with_name("fairpolicy"))
PEERS = ["error-parity", "aequitas", "aif360", "fairlearn"]
PEERS_PYTHON = str(WORK / "peers/bin/python")
PEERS_PYARROW = WORK / "peers/pyarrow"
COLUMNS = [
    *("--approved", "decision=approved", "--good-payer", "default=0", "--score", "pd", "--score-means", "default"),
    *("--group", "sex", "--group", "race", "--group", "age:25,62"),
]


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    runs: tuple[float, ...] = ()
    """The seconds of each round."""


def run_once(command, cwd=WORK):
    """Wall time and peak memory. Exit codes 1 and 3 count as success only where they are verdicts."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in ((0, 1, 3) if command[0] == FAIRPOLICY else (0,)):
            errors.seek(0)
            sys.exit(f"{command} failed:\n{errors.read().decode()}")
    return Timing(seconds, usage.ru_maxrss / 1000)


def side_by_side(commands, rounds=5, cwd=WORK):
    """The median of each, by name. The commands take turns, after one round that warms the caches."""
    runs = [{name: run_once(command, cwd) for name, command in commands.items()} for _ in range(rounds + 1)][1:]
    return {name: _median([run[name] for run in runs]) for name in commands}


def _median(timings):
    seconds = tuple(each.seconds for each in timings)
    return Timing(statistics.median(seconds), statistics.median(each.megabytes for each in timings), seconds)


def install_peers():
    """In an environment of their own. error-parity fits with the ECOS solver, but does not declare it."""
    install = [PEERS_PYTHON, "-m", "pip", "install", "--quiet"]
    if not Path(PEERS_PYTHON).exists():
        venv.create(WORK / "peers", with_pip=True)
        subprocess.run([*install, *PEERS, "ecos"], check=True)
    if not PEERS_PYARROW.exists():
        # Kept apart, for Parquet alone: pandas imports it wherever it is found, which would slow the peers on CSV.
        subprocess.run([*install, "--no-deps", "--target", PEERS_PYARROW, "pyarrow<21"], check=True)


def portfolio_file(rows, suffix=".csv"):
    """Made in another process: a child's peak memory would otherwise start from this one's."""
    path = WORK / f"portfolio-{rows}{suffix}"
    if not path.exists():
        WORK.mkdir(exist_ok=True)
        script = (
            "import pathlib, sys; from fairpolicy.evidence import portfolio as p; "
            f"rows = p.generate_portfolio({rows}, seed=7, penalty={{'Black': 0.3}}); "
            "p.write_portfolio(rows, pathlib.Path(sys.argv[1]))"
        )
        subprocess.run([sys.executable, "-c", script, path], check=True)
    return path


def report(work, figure, target, met):
    print(f"{work:<62} {figure:>10}  {target:<16} {'met' if met else 'MISSED'}", flush=True)


def report_ratio(work, one, other, *, at_least=0, at_most=math.inf):
    """One's time divided by the other's. The target is met only if each round meets it, and not just the medians."""
    rounds = [a / b for a, b in zip(one.runs, other.runs, strict=True)]
    work += f" ({one.seconds:.2f} s, {other.seconds:.2f} s; rounds {min(rounds):.2f} to {max(rounds):.2f})"
    target = f"at least {at_least}x" if at_least else f"at most {at_most}x"
    report(work, f"{one.seconds / other.seconds:.2f}x", target, at_least <= min(rounds) and max(rounds) <= at_most)
