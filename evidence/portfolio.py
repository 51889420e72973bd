"""A seeded, made-up portfolio of loan applications, for the demo, the tests and the benchmarks.

Each applicant has a true probability of default, from which the outcome is drawn. A model with no
penalty reports that probability exactly, so it is perfectly calibrated and treats all groups alike.
"""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from fairpolicy.core.files import replacing
from fairpolicy.schemas.columns import Columns

Portfolio = dict[str, NDArray[Any]]

RACES = {"White": 0.58, "Hispanic": 0.18, "Black": 0.13, "Asian": 0.11}
CUTOFF = 0.25
COLUMNS = Columns.model_construct(
    approved="decision=approved",
    good_payer="default=0",
    score="pd",
    score_means="default",
    groups=["sex", "race", "age:25,62"],
)


def generate_portfolio(
    rows: int,
    seed: int = 0,
    *,
    races: Mapping[str, float] = RACES,
    penalty: Mapping[str, float] | None = None,
    extra_risk: Mapping[str, float] | None = None,
    poorer_area: Mapping[str, float] | None = None,
    cutoff: float = CUTOFF,
    first_id: int = 1,
) -> Portfolio:
    """Columns by name. Both mappings add to the log-odds of default of a race.

    `penalty` does so in the model's eyes alone, and `extra_risk` in truth, through a worse credit history.
    `poorer_area` plants a proxy: a column `area_wealth`, lower by so many standard deviations, that adds little risk.
    """
    generator = np.random.default_rng(seed)
    shares = np.array(list(races.values()))
    race = generator.choice(len(races), rows, p=shares / shares.sum())

    def of_race(effects: Mapping[str, float] | None) -> NDArray[np.float64]:
        return np.array([(effects or {}).get(name, 0.0) for name in races])[race]

    debt_ratio, history = generator.standard_normal((2, rows))
    history -= of_race(extra_risk) / 0.9
    log_odds = -2.0 + 0.8 * debt_ratio - 0.9 * history
    proxy = {}
    if poorer_area:
        wealth = generator.standard_normal(rows) - of_race(poorer_area)
        log_odds, proxy = log_odds - 0.06 * wealth, {"area_wealth": np.round(100 + 15 * wealth).astype(int)}
    score = np.round(1 / (1 + np.exp(-log_odds - of_race(penalty))), 5)
    return {
        "id": np.arange(first_id, first_id + rows),
        "sex": np.array(["female", "male"], dtype=object)[generator.integers(2, size=rows)],
        "race": np.array(list(races), dtype=object)[race],
        "age": generator.integers(18, 76, rows),
        "debt_ratio": np.round(0.35 + 0.08 * debt_ratio, 3),
        "history": np.round(600 + 60 * history).astype(int),
        **proxy,
        "pd": score,
        "decision": np.array(["declined", "approved"], dtype=object)[(score <= cutoff).astype(int)],
        "default": (generator.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int),
    }


def with_times(portfolio: Portfolio, start: date, hours: int) -> Portfolio:
    """As a decision log: the applications come evenly over some hours from the start of a day, in UTC."""
    rows = len(portfolio["id"])
    return {"time": np.datetime64(start, "s") + np.arange(rows) * (hours * 3600) // rows, **portfolio}


def write_portfolio(portfolio: Portfolio, path: Path) -> None:
    """As Parquet if the name ends so, else as CSV."""
    with replacing(path) as scratch, duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        table = connection.register("portfolio", portfolio).table("portfolio")
        (table.to_parquet if path.suffix == ".parquet" else table.to_csv)(str(scratch))
