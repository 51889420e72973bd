"""A result's figures in an officer's words."""

from fractions import Fraction

from fairpolicy.core.formatting import beside_limit, limit_text, listed, quoted, signed
from fairpolicy.evidence.metrics.registry import MEANS, MEASURES, METRICS, OVERRIDES, RATES


def figure_text(measure: str, value: Fraction | float) -> str:
    if measure in RATES or measure in OVERRIDES:
        return f"{float(value):z.1%}"
    if measure in MEANS:
        size = abs(float(value))
        return f"{value:z,.{0 if size >= 1000 else 1 if size >= 100 else 4 if size < 0.1 else 3}f}"
    is_signed = measure in MEASURES and MEASURES[measure].lowest < 0
    return signed(float(value), ".3f") if is_signed else f"{value:z.3f}"


def describe_figure(
    metric: str, measure: str, value: float, groups: dict[str, float], limit: float | None, side: str | None
) -> str:
    """One sentence: the figures, whose they are and, where `side` is within, over or under, how far from the limit."""
    label = "AUC (from score bins)" if measure == "auc" else MEASURES[measure].label
    kind, subject = METRICS[metric].kind, f"The {label}"
    if not METRICS[metric].is_gap:
        whose = f" of {listed(groups)}" if kind == "group" else ""
        return f"{subject}{whose} is {beside_limit(value, limit)}{_against_limit(value, limit, side)}."
    figures = " and ".join(f"{figure_text(measure, each)} for {quoted(name)}" for name, each in groups.items())
    if value == (kind == "ratio") and len({figure_text(measure, each) for each in groups.values()}) > 1:
        return f"{subject} is {figures}. That is no gap, since {quoted(next(iter(groups)))} may fare better."
    return f"{subject} is {figures}: {describe_gap(metric, value, limit, side)}."


def describe_gap(metric: str, value: float, limit: float | None, side: str | None) -> str:
    """Such as "a gap of 0.071, which is 0.021 over the limit of 0.05"."""
    gap = f"a {'ratio' if METRICS[metric].kind == 'ratio' else 'gap'} of {beside_limit(value, limit)}"
    return gap + " standard deviations" * METRICS[metric].standardized + _against_limit(value, limit, side)


def _against_limit(value: float, limit: float | None, side: str | None) -> str:
    if limit is None or side is None:
        return ""
    if side == "within":
        return f", within the limit of {limit_text(limit)}"
    return f", which is {beside_limit(abs(value - limit), 0)} {side} the limit of {limit_text(limit)}"
