"""Results in an officer's words."""

from fractions import Fraction
from typing import Any

from fairpolicy.engine.limits import breaches
from fairpolicy.evidence.gaps import Finding
from fairpolicy.evidence.totals import RATES
from fairpolicy.schemas.catalog import MEASURES, METRICS
from fairpolicy.schemas.errors import quoted
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.verdict import Result


def new_result(policy: Policy, rule: Rule, **fields: Any) -> Result:
    """A result, with what it repeats from its rule filled in."""
    return Result(
        policy=policy.name,
        rule=rule.id,
        title=rule.title,
        metric=rule.metric,
        warning=rule.warning,
        limit=rule.limit,
        bound=None if rule.limit is None else "at_most" if rule.at_least is None else "at_least",
        on_breach=rule.on_breach,
        **fields,
    )


def beside_limit(value: float, limit: float | None) -> str:
    """Three decimals, or as many more as it takes not to look equal to a limit that it differs from."""
    if limit is not None and limit > 1:
        return f"{int(value):,}"
    decimals = next((each for each in range(3, 12) if round(value, each) != limit), 3)
    return f"{value:.{decimals}f}"


def limit_text(limit: float) -> str:
    if limit > 1:
        return f"{limit:,.12g}"
    return f"{limit:.2f}" if round(limit, 2) == limit else f"{limit:.12g}"


def figure_text(measure: str, value: Fraction | float) -> str:
    if measure in RATES:
        return f"{float(value):.1%}"
    return f"{value:+.3f}" if measure == "observed_minus_predicted" else f"{value:.3f}"


def describe(rule: Rule, finding: Finding, *, against_limit: bool = True) -> str:
    """One sentence: the figures, whose they are, and how far from the limit."""
    kind = METRICS[rule.metric].kind
    label = MEASURES[finding.measure].label if finding.measure in MEASURES else "AUC (from score bins)"
    value = beside_limit(float(finding.value), rule.limit)
    if kind in ("model", "group"):
        whose = f" of {quoted(finding.readings[0].group)}" if kind == "group" else ""
        sentence = f"The {label}{whose} is {value}"
    else:
        figures = " and ".join(
            f"{figure_text(finding.measure, each.value)} for {quoted(each.group)}" for each in finding.readings
        )
        sentence = f"The {label} is {figures}: a {'ratio' if kind == 'ratio' else 'gap'} of {value}"
    if rule.limit is None or not against_limit:
        return f"{sentence}."
    if not breaches(rule, finding.value):
        return f"{sentence}, within the limit of {limit_text(rule.limit)}."
    distance = beside_limit(abs(float(finding.value) - rule.limit), 0)
    side = "over" if rule.at_least is None else "under"
    return f"{sentence}, which is {distance} {side} the limit of {limit_text(rule.limit)}."


def describe_noise(rows_to_settle: int | None, rows: float) -> str:
    doubt = "This is marginal: the 95% interval crosses the limit"
    if rows_to_settle is None:
        return f"{doubt}."
    return f"{doubt}, and about {rows_to_settle:,} applicants, in place of {rows:,.0f}, would settle it."


def joined(phrases: list[str], most: int = 5) -> str:
    shown = phrases if len(phrases) <= most else [*phrases[: most - 1], f"{len(phrases) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
