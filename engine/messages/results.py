"""A result's figures in an officer's words."""

from fractions import Fraction

from fairpolicy.core.formatting import beside_limit, limit_text, listed, quoted
from fairpolicy.evidence.metrics.registry import MEANS, MEASURES, METRICS, OVERRIDES, RATES


def figure_text(measure: str, value: Fraction | float) -> str:
    if measure in RATES or measure in OVERRIDES:
        return f"{float(value):.1%}"
    if measure in MEANS:
        size = abs(float(value))
        return f"{value:z,.{0 if size >= 1000 else 1 if size >= 100 else 4 if size < 0.1 else 3}f}"
    return f"{value:+z.3f}" if measure in MEASURES and MEASURES[measure].lowest < 0 else f"{value:.3f}"


def describe_figure(
    metric: str, measure: str, value: float, groups: dict[str, float], limit: float | None, side: str | None
) -> str:
    """One sentence: the figures, whose they are and, where `side` is within, over or under, how far from the limit."""
    kind, shown = METRICS[metric].kind, beside_limit(value, limit)
    label = "AUC (from score bins)" if measure == "auc" else MEASURES[measure].label
    subject = f"The {label}"
    if METRICS[metric].is_gap:
        figures = " and ".join(f"{figure_text(measure, each)} for {quoted(name)}" for name, each in groups.items())
        sentence = f"{subject} is {figures}: a {'ratio' if kind == 'ratio' else 'gap'} of {shown}"
        sentence += " standard deviations" * METRICS[metric].standardized
        if value == (kind == "ratio") and len({figure_text(measure, each) for each in groups.values()}) > 1:
            return f"{subject} is {figures}. That is no gap, since {quoted(next(iter(groups)))} may fare better."
    else:
        sentence = f"{subject}{f' of {listed(groups)}' if kind == 'group' else ''} is {shown}"
    if limit is None or side is None:
        return f"{sentence}."
    if side == "within":
        return f"{sentence}, within the limit of {limit_text(limit)}."
    return f"{sentence}, which is {beside_limit(abs(value - limit), 0)} {side} the limit of {limit_text(limit)}."
