"""`evidence` and `check` against Fairlearn, AIF360, Aequitas and error-parity: python benchmarks/evidence.py

The peers are installed, on first use, in an environment of their own under benchmarks/work.
"""

import subprocess
import sys
import time
from pathlib import Path

from sources import DECIDED, SHAPES, TEN, groups, made
from timing import (
    COLUMNS,
    FAIRPOLICY,
    PEERS,
    PEERS_PYARROW,
    PEERS_PYTHON,
    install_peers,
    portfolio_file,
    report,
    report_ratio,
    run_once,
    side_by_side,
)

PEER = [PEERS_PYTHON, str(Path(__file__).with_name("peers.py"))]
TARGETS = {(10_000, ".csv"): 2, (1_000_000, ".csv"): 3, (10_000_000, ".csv"): 3.5, (10_000_000, ".parquet"): 4}
FAR_BEHIND = 1.5
"""A peer that takes this many times as long as the fastest is timed once, and not at larger sizes."""


def evidence(path, *more):
    return [FAIRPOLICY, "evidence", str(path), *COLUMNS, *more, "-o", "evidence.json"]


def against_peers():
    peers = PEERS
    for (rows, suffix), target in TARGETS.items():
        path = portfolio_file(rows, suffix)
        start = ["env", f"PYTHONPATH={PEERS_PYARROW}", *PEER] if suffix == ".parquet" else PEER
        commands = {"fairpolicy": evidence(path)} | {peer: [*start, peer, str(path)] for peer in peers}
        once = {peer: run_once(commands[peer]) for peer in peers}
        peers = [peer for peer in peers if once[peer].seconds < FAR_BEHIND * min(once.values()).seconds]
        timings = once | side_by_side({name: commands[name] for name in ("fairpolicy", *peers)})
        figures = "; ".join(f"{name} {it.seconds:.2f} s, {it.megabytes:.0f} MB" for name, it in timings.items())
        print(f"\n{path.name}: {figures}")
        ours = timings.pop("fairpolicy")
        fastest = min(timings, key=timings.get)
        report_ratio(f"faster than {fastest}", timings[fastest], ours, at_least=target)
        report("peak memory", f"{ours.megabytes:.0f} MB", "under 400 MB", ours.megabytes < 400)
        if rows == 1_000_000:
            each = subprocess.run([*PEER, "error-parity-resamples", path, "3"], check=True, capture_output=True).stdout
            scaled = timings["error-parity"].seconds + 1000 * float(each)
            work = f"faster than error-parity's 1,000 resamples ({scaled:.0f} s, scaled from 3)"
            report(work, f"{scaled / ours.seconds:.0f}x", "at least 300x", scaled / ours.seconds >= 300)


def many_groups():
    """Both read the same file, so that only the attributes differ."""
    path = made(*SHAPES["100 groups"][:3])
    ten = [FAIRPOLICY, "evidence", path, *DECIDED, *groups(*TEN), "-o", "evidence.json"]
    timings = side_by_side({"ten": ten, "three": evidence(path)})
    report_ratio("ten attributes of 100 groups, against three small ones", *timings.values(), at_most=4)


def ten_attributes():
    path = portfolio_file(1_000_000)
    more = [
        "race+sex",
        "age+sex",
        "age+race",
        "history:550,650",
        "debt_ratio:0.3,0.4",
        "history+sex",
        "debt_ratio+race",
    ]
    ten = evidence(path, *(word for group in more for word in ("--group", group)))
    timings = side_by_side({"ten": ten, "three": evidence(path)})
    report_ratio("ten small attributes, against three", *timings.values(), at_most=4)


def check():
    run_once(evidence(portfolio_file(1_000_000)))
    timings = side_by_side(
        {
            "check": [FAIRPOLICY, "check", "evidence.json", "--policy", "credit-fairness", "--no-record"],
            "imports": [sys.executable, "-c", "import typer, rich, yaml; from pydantic import BaseModel"],
        },
        rounds=21,
    )
    ours, imports = (each.seconds for each in timings.values())
    report(
        f"check ({ours:.3f} s) against its imports ({imports:.3f} s)",
        f"{ours / imports:.2f}x",
        "at most 1.6x",
        ours <= 1.6 * imports,
    )


def python_interface():
    import pandas as pd

    import fairpolicy

    def best(call):
        times = []
        for _ in range(5):
            started = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - started)
        return result, min(times)

    for rows in (10_000, 1_000_000):
        frame = pd.read_csv(portfolio_file(rows))
        named = {
            "approved": "decision=approved",
            "good_payer": "default=0",
            "score": "pd",
            "groups": ["sex", "race", "age:25,62"],
        }
        arrays = {
            "approved": frame["decision"] == "approved",
            "bad_payer": frame["default"],
            "score": frame["pd"],
            "groups": {"sex": frame["sex"], "race": frame["race"], "age:25,62": frame["age"]},
        }
        bundle, of_frame = best(lambda f=frame, n=named: fairpolicy.measure(f, score_means="default", **n))
        _, of_arrays = best(lambda a=arrays: fairpolicy.measure(score_means="default", **a))
        _, judging = best(lambda b=bundle: fairpolicy.check(b, "credit-fairness", record=False))
        print(f"Python, {rows:,} rows: frame {of_frame:.3f} s, arrays {of_arrays:.3f} s, check {judging:.3f} s")


if __name__ == "__main__":
    install_peers()
    against_peers()
    print()
    ten_attributes()
    many_groups()
    check()
    python_interface()
