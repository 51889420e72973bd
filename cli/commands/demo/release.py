"""The held-out split, and a model that fails on it."""

from pathlib import Path

import numpy as np

from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.demo_data import generate_portfolio, write_portfolio

EXTRA_RISK = {"Black": 0.35, "Hispanic": 0.15}

_CONFIGURATION = """\
columns:
  good_payer: default=0
  score: pd
  score_means: default
  groups: [sex, race]
"""


def tell(story: Story) -> None:
    portfolio = generate_portfolio(200_000, seed=1, extra_risk=EXTRA_RISK)
    del portfolio["decision"]
    write_portfolio({name: column for name, column in portfolio.items() if name != "pd"}, Path("applications.csv"))
    Path("fairpolicy.yaml").write_text(_CONFIGURATION)
    story.chapter(
        "Before training",
        "applications.csv holds made-up loan applications, and fairpolicy.yaml says what their columns mean. "
        "A share of them is held out, to measure each version on.",
    )
    story.run("split applications.csv --id id -o split")
    held_out = np.isin(portfolio["id"], np.loadtxt("split/held-out.csv", int, delimiter=",", skiprows=1, usecols=0))
    write_portfolio({name: column[held_out] for name, column in portfolio.items()}, Path("scored.csv"))

    story.chapter(
        "A model that fails",
        "scored.csv holds the held-out rows, each with the model's probability of default. "
        "Version 1 approves those at or under 0.12.",
    )
    story.run(f"evidence scored.csv --cutoff 0.12 --model {MODEL} --model-version 1 -o v1.json")
    story.run("check v1.json --policy credit-fairness --no-record", expect=1)
