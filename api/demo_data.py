"""The made-up applications that the demo runs on, and the small models that score them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpolicy.core.files import write_text
from fairpolicy.evidence.portfolio import Portfolio, generate_portfolio, with_times, write_portfolio

__all__ = ["FEATURES", "PROXY", "Portfolio", "Scorer", "applicants", "rows_of", "with_times", "write_portfolio"]

PROXY = "area_wealth"
FEATURES = ("debt_ratio", "history", PROXY)
_NEWTON_STEPS = 6


def applicants(rows: int, seed: int, first_id: int = 1) -> Portfolio:
    """With their features and outcomes, and no score."""
    extra_risk, poorer_area = {"Black": 0.12, "Hispanic": 0.05}, {"Black": 2.0, "Hispanic": 1.0}
    made = generate_portfolio(rows, seed, extra_risk=extra_risk, poorer_area=poorer_area, first_id=first_id)
    return {name: column for name, column in made.items() if name not in ("pd", "decision")}


def rows_of(portfolio: Portfolio, side: Path) -> Portfolio:
    """Those on one side of a split."""
    chosen = np.isin(portfolio["id"], np.loadtxt(side, int, delimiter=",", skiprows=1, usecols=0))
    return {name: column[chosen] for name, column in portfolio.items()}


class Scorer(NamedTuple):
    """A logistic model of default. It stands for the bank's own training, which needs no extra here."""

    intercept: float
    weights: Mapping[str, float]

    @classmethod
    def trained(cls, training: Portfolio, features: Sequence[str]) -> "Scorer":
        inputs = np.column_stack([np.ones(len(training["id"])), *(training[name] for name in features)])
        fitted = np.zeros(inputs.shape[1])
        for _ in range(_NEWTON_STEPS):
            risk = 1 / (1 + np.exp(-inputs @ fitted))
            fitted += np.linalg.solve((inputs.T * risk * (1 - risk)) @ inputs, inputs.T @ (training["default"] - risk))
        return cls(fitted[0], dict(zip(features, fitted[1:], strict=True)))

    def score(self, portfolio: Portfolio, penalty: NDArray[np.float64] | float = 0) -> NDArray[np.float64]:
        log_odds = self.intercept + penalty + sum(weight * portfolio[name] for name, weight in self.weights.items())
        return np.asarray(np.round(1 / (1 + np.exp(-log_odds)), 5))

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(self._asdict(), indent=2) + "\n")
