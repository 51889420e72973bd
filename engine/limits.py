"""Setting a value against a rule's limit, exactly."""

from fractions import Fraction
from functools import cache

from fairpolicy.evidence.metrics.arithmetic import Numbers
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.policy import Rule
from fairpolicy.schemas.verdict import Result

# Calibration figures come from sums of probabilities that are kept to twelve decimals.
_SUM_DECIMALS = 11


@cache
def as_written(limit: float) -> Fraction:
    """One tenth for 0.10, not the float nearest to it."""
    return Fraction(repr(limit))


def breaches(rule: Rule, value: Fraction | float) -> bool:
    if isinstance(value, float):
        return _is_beyond(rule, float(round(value, _SUM_DECIMALS)))
    if rule.at_least is not None:
        return value < as_written(rule.at_least)
    return rule.at_most is not None and value > as_written(rule.at_most)


def crosses_limit(rule: Rule, interval: Interval | None) -> bool:
    return interval is not None and _is_beyond(rule, interval[0]) != _is_beyond(rule, interval[1])


def wholly_breaches(rule: Rule, interval: Interval | None) -> bool:
    return interval is not None and _is_beyond(rule, interval[0]) and _is_beyond(rule, interval[1])


def could_be_chance(rule: Rule, interval: Interval | None) -> bool:
    """Whether the interval of a gap holds no gap at all: a difference of 0, or a ratio of 1."""
    kind = METRICS[rule.metric].kind
    return interval is not None and (
        (kind == "difference" and interval[0] <= 0) or (kind == "ratio" and interval[1] >= 1)
    )


def _is_beyond(rule: Rule, end: float) -> bool:
    if rule.at_least is not None:
        return end < rule.at_least
    return rule.at_most is not None and end > rule.at_most


def rows_to_settle(rule: Rule, value: float, interval: Interval, rows: float) -> int | None:
    """About how many rows would take the interval off the limit, if the estimate stayed where it is."""
    if rule.limit is None or abs(value - rule.limit) < 1e-9:
        return None
    reach = interval[1] - value if value < rule.limit else value - interval[0]
    needed = rows * max(1.1, (reach / (value - rule.limit)) ** 2)
    return int(float(f"{needed:.2g}"))


def excess(rule: Rule, values: Numbers) -> Numbers:
    """How far values are beyond the limit: below 0 within it. For steering, where floats are near enough."""
    return values - rule.limit if rule.at_least is None else rule.limit - values


def allowance_used(result: Result) -> float:
    """The share of the room between the best value and the limit that a result takes up. Over 1 is a breach."""
    assert result.value is not None
    assert result.limit is not None
    best = METRICS[result.metric].highest if result.bound == "at_least" else 0
    return abs(result.value - best) / max(abs(result.limit - best), 1e-9)
