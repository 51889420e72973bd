"""One table of applications, and ways to measure it, for the tests of sources."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from running import run

from fairpolicy.evidence.portfolio import generate_portfolio

OPTIONS = [
    *("--approved", "decision=approved", "--good-payer", "default=0", "--score", "pd", "--score-means", "default"),
    *("--group", "sex", "--group", "race", "--group", "age:25,62"),
]
NAMED = {
    "approved": "decision=approved",
    "good_payer": "default=0",
    "score": "pd",
    "score_means": "default",
    "groups": ["sex", "race", "age:25,62"],
}
SETTINGS = {
    "plain": NAMED,
    "cut-off and intersection": NAMED | {"cutoff": 0.3, "groups": ["sex", "age:25,62", "race+sex", "age+sex"]},
    "points": NAMED | {"score": "history", "score_means": "points", "cutoff": 600},
    "counts": NAMED | {"count": "n"},
    "weights and proxies": NAMED | {"weight": "w", "count": "n", "group_probabilities": "proxy=p_a,p_b"},
}


def applications(rows=1500, seed=3):
    """With blanks, scores on the edges of bins and half-way between two units, and counts whose sums pass 2^63."""
    frame = pd.DataFrame(generate_portfolio(rows, seed, penalty={"Black": 0.8}))
    generator = np.random.default_rng(seed)
    frame["race"] = frame["race"].replace({"Asian": "None", "Hispanic": "Español"})
    frame["default"] = frame["default"].astype("Int64")
    for column in ("race", "default", "pd"):
        frame.loc[generator.random(rows) < 0.03, column] = None
    frame.loc[:6, "pd"] = [0.3, 0.1, 0.7, 0.0, 1.0, 0.5 + 2**-13, 0.1234567890125]
    frame["n"] = generator.integers(0, 20_000_000, rows)
    frame["w"] = generator.lognormal(2, 2, rows).round(4).clip(max=900_000)
    frame["p_a"] = generator.random(rows).round(5)
    frame["p_b"] = (1 - frame["p_a"]).round(5)
    return frame


def figures(evidence):
    """All of a bundle that does not say where the rows were."""
    bundle = evidence if isinstance(evidence, dict) else evidence.model_dump(mode="json")
    return {key: value for key, value in bundle.items() if key not in ("data", "settings")}


def bundle_of(data, *options, stdin=None):
    result = run("evidence", data, *(options or OPTIONS), "-o", "bundle.json", stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return json.loads(Path("bundle.json").read_text())


def refusal(data, *options, stdin=None):
    result = run("evidence", data, *(options or OPTIONS), "-o", "refused.json", stdin=stdin)
    assert result.exit_code == 2, result.stdout
    assert not Path("refused.json").exists()
    return result.stderr


def load_into_postgres(url, frame, table="applications"):
    import sqlalchemy

    engine = sqlalchemy.create_engine(url)
    frame.to_sql(table, engine, index=False)
    engine.dispose()
