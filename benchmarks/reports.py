"""A release report, and a dashboard over a quarter of hourly monitoring, against `evidence` on 10,000 rows."""

import os
import shutil
import subprocess
import sys

from timing import COLUMNS, FAIRPOLICY, WORK, portfolio_file, report, run_once, side_by_side

FOLDER = WORK / "reports"
MOST_MEGABYTES = 2
# Two quarters, since a dashboard reads the one before it too. 5,000 applications a day.
LOG = """
import pathlib, numpy as np
from fairpolicy.evidence import portfolio as p
rows = 183 * 5000
races = {"White": 58, "Hispanic": 18, "Black": 13, "Asian": 7, "Native": 2, "Other": 2}
log = p.generate_portfolio(rows, seed=11, races=races)
log["time"] = np.datetime64("2025-04-01", "s") + np.arange(rows) * 86400 // 5000
p.write_portfolio(log, pathlib.Path("log.parquet"))
"""
REGISTRATION = f"""
name: scorecard
version: "1"
owner: Head of Credit Risk
features: [debt_ratio, history]
thresholds: {{cutoff: 0.25}}
protected_attributes: [sex, race, "age:25,62"]
mitigation: none
hashes: {{artefact: {"a" * 64}, code: 4f2a9c1, training_data: {"b" * 64}}}
"""


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    os.environ |= {"FAIRPOLICY_LEDGER": str(FOLDER / "ledger.db"), "FAIRPOLICY_KEY": str(FOLDER / "key.pem")}
    subprocess.run([sys.executable, "-c", LOG], cwd=FOLDER, check=True)
    (FOLDER / "model.yaml").write_text(REGISTRATION)
    identity = ["--model", "scorecard", "--model-version", "1"]
    evidence = [FAIRPOLICY, "evidence", str(portfolio_file(10_000)), *COLUMNS, *identity, "-o", "evidence.json"]
    watch = ["monitor", "run", "log.parquet", *COLUMNS, *identity, "--time", "time", "--until", "2025-10-01T00:00:00Z"]
    for command in (evidence[1:], ["model", "register", "model.yaml"], ["check", "evidence.json"], watch):
        run_once([FAIRPOLICY, *command], FOLDER)

    pages = {
        "release report, archived": (["release", "evidence.json"], "release-report.html", 3),
        "model card, archived": (["model-card", "evidence.json"], "model-card.html", 3),
        "datasheet, archived": (["datasheet", "evidence.json"], "datasheet.html", 3),
        "dashboard, published": (["dashboard", "--quarter", "2025Q3"], "dashboards/scorecard-2025Q3.html", 5),
    }
    commands = {name: [FAIRPOLICY, "report", *arguments] for name, (arguments, _, _) in pages.items()}
    timings = side_by_side({"evidence": evidence} | commands, cwd=FOLDER)
    base = timings["evidence"].seconds
    for name, (_, file, most) in pages.items():
        seconds, megabytes = timings[name].seconds, (FOLDER / file).stat().st_size / 1e6
        work = f"{name} ({seconds:.2f} s) / evidence ({base:.2f} s)"
        report(work, f"{seconds / base:.2f}x", f"at most {most}x", seconds <= most * base)
        report(f"{name}: size", f"{megabytes:.2f} MB", f"under {MOST_MEGABYTES} MB", megabytes < MOST_MEGABYTES)


if __name__ == "__main__":
    main()
