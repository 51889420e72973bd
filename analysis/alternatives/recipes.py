"""The ways in which a learner is varied. No recipe gives it a protected attribute to decide by."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy.analysis.contest.entrants import Applicants, Score
from fairpolicy.analysis.investigation.drivers import binned_together, fit_additive
from fairpolicy.analysis.rows import BAD, GOOD, NOT_KNOWN, Flags, Floats
from fairpolicy.evidence.metrics.registry import METRICS, TPR
from fairpolicy.schemas.records.search import Method
from fairpolicy.schemas.verdict import Result

_MOST_DRIVERS, _LEAST_SHARE = 4, 0.05
_LEAST_CORRELATION = 0.03


class Stopped(Exception):
    """The budget is spent, or the user has asked for the results so far."""


@dataclass(frozen=True)
class Recipe:
    method: Method
    settings: dict[str, Any] = field(default_factory=dict)
    """As they are recorded."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """For the estimator's `set_params`."""
    without: Sequence[str] = ()
    weights: Callable[[Flags], Floats] | None = None
    """From the rows that a model learns from, to the weight of each."""


def without_drivers(
    applicants: Applicants, features: Sequence[str], score: Score, gaps: Sequence[Result]
) -> list[Recipe]:
    """Without each of the features that drive these gaps most, then without the worst two together, and so on."""
    rows = applicants.rows
    # Ranks, so that a long tail of scores far from any cut-off does not decide it.
    target = pd.Series(score.merit).rank(pct=True).to_numpy()
    fit = fit_additive(binned_together({name: rows.features[name] for name in features}), target, rows.weight)
    shares = dict.fromkeys(features, 0.0)
    for gap in gaps:
        among = rows.outcome == GOOD if METRICS[gap.metric].measures[0] == TPR else True
        group, reference = (applicants.members(gap.attribute, name, gap.segment) * among for name in gap.groups)
        for name, share in fit.split_gap(group, reference).shares.items():
            shares[name] = max(shares[name], share)
    worst = [name for name in sorted(shares, key=lambda it: -shares[it]) if shares[name] >= _LEAST_SHARE][
        :_MOST_DRIVERS
    ]
    sets = [[name] for name in worst] + [worst[:size] for size in range(2, len(worst) + 1)]
    return [Recipe("drop-features", {"without": each}, without=each) for each in sets if len(each) < len(features)]


def with_hyperparameters(variants: Sequence[Mapping[str, Any]]) -> list[Recipe]:
    def plain(value: Any) -> Any:
        is_plain = isinstance(value, int | str) or (isinstance(value, float) and np.isfinite(value))
        return value if is_plain else str(value)[:200]

    return [Recipe("hyperparameters", {name: plain(value) for name, value in it.items()}, it) for it in variants]


def with_seeds(parameters: Sequence[str], seed: int) -> list[Recipe]:
    """Models that are equally accurate can differ in whom they decline."""
    others = (seed + 1, seed + 2) if parameters else ()
    return [Recipe("seed", {"seed": each}, dict.fromkeys(parameters, each)) for each in others]


def with_monotone_effects(parameter: str | None, inputs: pd.DataFrame, applicants: Applicants) -> list[Recipe]:
    """Each number may move the risk only in the direction that it has on its own, where it has one."""
    if parameter is None:
        return []
    outcome = applicants.rows.outcome
    numbers = inputs[outcome != NOT_KNOWN].select_dtypes("number")
    is_bad = pd.Series(outcome[outcome != NOT_KNOWN] == BAD, numbers.index, float)
    found = {str(name): values.rank().corr(is_bad) for name, values in numbers.items() if values.nunique() > 1}
    signs = {name: int(np.sign(each)) for name, each in found.items() if abs(each) >= _LEAST_CORRELATION}
    settings = {
        "raise_risk": [name for name in signs if signs[name] > 0],
        "lower_risk": [name for name in signs if signs[name] < 0],
    }
    return [Recipe("monotone", settings, {parameter: [signs.get(str(name), 0) for name in inputs]})] if signs else []
