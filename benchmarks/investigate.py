"""`investigate` on a million rows with 30 features, beside TreeSHAP and statsmodels, and on ten million."""

import json
import shutil
import subprocess
import sys
import time

from timing import FAIRPOLICY, WORK, report, run_once, side_by_side

ROWS, SHAP_ROWS = 1_000_000, 10_000
FEATURES = [f"x{number}" for number in range(30)]
CONTROLS = [*FEATURES[:9], "purpose"]
FILE, LARGE, MODEL = WORK / "features.csv", WORK / "features-10000000.csv", WORK / "features-model.txt"
COLUMNS = [
    *("--approved", "decision=approved", "--good-payer", "default=0", "--score", "pd", "--score-means", "default"),
    *("--group", "race"),
]
WITH_FEATURES, WITH_CONTROLS = ("--feature", ",".join(FEATURES)), ("--control", ",".join(CONTROLS))


def make():
    """x29 is a proxy for race. The model learns it, since past outcomes were worse where it is high."""
    import duckdb
    import lightgbm
    import numpy as np

    random = np.random.default_rng(7)
    race = random.choice(4, ROWS, p=[0.6, 0.18, 0.13, 0.09])
    x = random.standard_normal((30, ROWS)) + 0.5 * random.standard_normal(ROWS)
    x[:5] += 0.15 * (race == 2)
    x[29] += 1.2 * (race == 2)
    x = x.round(3)
    risk = np.r_[np.linspace(0.35, 0.01, 29) * (-1) ** (np.arange(29) > 9), 0.25] @ x + 0.2 * x[0] * x[1] - 2.2
    default = (random.random(ROWS) < 1 / (1 + np.exp(-risk))).astype(int)
    model = lightgbm.train(
        {"objective": "binary", "verbose": -1}, lightgbm.Dataset(x.T[:100_000], default[:100_000]), 300
    )
    model.save_model(MODEL)
    score = model.predict(x.T).round(5)
    table = {  # noqa: F841 (DuckDB reads it by its name)
        "race": np.array(["White", "Hispanic", "Black", "Asian"], object)[race],
        "purpose": np.array(["car", "home", "debt", "other"], object)[random.integers(4, size=ROWS)],
        **dict(zip(FEATURES, x, strict=True)),
        "pd": score,
        "decision": np.where(score <= 0.25, "approved", "declined").astype(object),
        "default": default,
    }
    duckdb.sql('SELECT * FROM "table"').to_csv(str(FILE))


def tree_shap():
    """Prints the seconds for a sample, with all cores. Reading the file and loading the model are not counted."""
    import lightgbm
    import pandas as pd

    rows, model = pd.read_csv(FILE, usecols=FEATURES, nrows=SHAP_ROWS), lightgbm.Booster(model_file=MODEL)
    started = time.perf_counter()
    model.predict(rows, pred_contrib=True)
    print(time.perf_counter() - started)


def script():
    """What an analyst would write for the same figures. It reads only the columns that it needs."""
    import numpy as np
    import pandas as pd
    import statsmodels.formula.api as smf
    from scipy.stats import fisher_exact

    frame = pd.read_csv(FILE, usecols=["race", "decision", *CONTROLS])
    frame["declined"] = (frame["decision"] == "declined").astype(int)
    counts = pd.crosstab(frame["race"], frame["declined"])
    fit = smf.logit(f"declined ~ C(race, Treatment('White')) + {' + '.join(CONTROLS)}", frame).fit(
        cov_type="HC0", disp=0
    )
    found = {}
    for group in ("Hispanic", "Black", "Asian"):
        effect, log_odds = (
            fit.params[f"C(race, Treatment('White'))[T.{group}]"],
            fit.fittedvalues[frame["race"] == group],
        )
        gap = (1 / (1 + np.exp(-log_odds)) - 1 / (1 + np.exp(effect - log_odds))).mean()
        found[group] = {"gap": gap, "odds": np.exp(effect), "p": fisher_exact(counts.loc[[group, "White"]]).pvalue}
    print(json.dumps(found))


def output_of(*command):
    return json.loads(subprocess.run(command, cwd=WORK, check=True, capture_output=True).stdout)


def main():
    me = [sys.executable, __file__]
    WORK.mkdir(exist_ok=True)
    if not FILE.exists():
        # In another process: a child's peak memory would otherwise start from this one's.
        subprocess.run([*me, "make"], check=True)
    ours = [FAIRPOLICY, "investigate", str(FILE), *COLUMNS]
    found, theirs = output_of(*ours, *WITH_FEATURES, *WITH_CONTROLS, "--format", "json"), output_of(*me, "script")
    after = next(each["controlled"] for each in found["comparisons"] if each["group"] == "Black")
    assert (
        abs(after["gap"] - theirs["Black"]["gap"]) + abs(after["decline_odds_ratio"] - theirs["Black"]["odds"]) < 1e-5
    )
    assert next(each["feature"] for each in found["drivers"] if each["group"] == "Black") == "x29"

    timed = side_by_side(
        {
            "30 features": [*ours, *WITH_FEATURES],
            "ten controls": [*ours, *WITH_CONTROLS],
            "both, and the page": [*ours, *WITH_FEATURES, *WITH_CONTROLS, "-o", "investigation.html"],
            "script": [*me, "script"],
        },
        rounds=3,
    )
    script_alone, shap = timed.pop("script"), output_of(*me, "tree_shap") * ROWS / SHAP_ROWS
    if not LARGE.exists():
        with LARGE.open("wb") as large:
            for copy in range(10):
                with FILE.open("rb") as file:
                    if copy:
                        file.readline()
                    shutil.copyfileobj(file, large)
    whole = [
        FAIRPOLICY,
        "investigate",
        str(LARGE),
        *COLUMNS,
        *WITH_FEATURES,
        *WITH_CONTROLS,
        "-o",
        "investigation.html",
    ]
    timed["both, and the page, ten million rows"] = run_once(whole)
    for name, (seconds, megabytes, _) in timed.items():
        report(f"investigate, {name}: {seconds:.1f} s", f"{megabytes:.0f} MB", "under 1 GB", megabytes < 1000)
    ratio = shap / timed["30 features"].seconds
    report(f"TreeSHAP, 300 trees: {shap:.0f} s, scaled from {SHAP_ROWS:,} rows", f"{ratio:.0f}x", "10x", ratio >= 10)
    ratio = script_alone.seconds / timed["ten controls"].seconds
    described = f"pandas and statsmodels: {script_alone.seconds:.1f} s, {script_alone.megabytes:.0f} MB"
    report(described, f"{ratio:.1f}x", "2x", ratio >= 2)


if __name__ == "__main__":
    {"make": make, "tree_shap": tree_shap, "script": script, "main": main}[(sys.argv[1:] or ["main"])[0]]()
