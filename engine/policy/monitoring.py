"""A policy's `monitoring` section: in plain sentences, and where it asks less than another."""

from collections.abc import Iterator

from fairpolicy.core.formatting import percent
from fairpolicy.schemas.policy_monitoring import Monitoring


def monitoring_changes(now: Monitoring, before: Monitoring) -> Iterator[str]:
    """Looser is whatever finds a breach later, watches fewer groups, or ends an incident sooner."""
    stricter_upwards = ("longest_window_days", "longest_outcome_window_days", "recovery_hours")
    for key, new in now:
        old = getattr(before, key)
        if key != "action" and (new < old if key in stricter_upwards else new > old):
            yield f"{key} is {new:g}, not {old:g}"
    if (now.action, before.action) == ("review", "rollback"):
        yield "a sustained breach opens a review, and rolls nothing back"


def explain_monitoring(settings: Monitoring) -> Iterator[str]:
    yield f"Every {settings.tick_minutes} minutes, the last {settings.window_hours:g} hours are measured."
    yield (
        f"A small group's window stretches until the limit is {settings.standard_errors:g} standard errors wide, up to"
        f" {settings.longest_window_days} days. If still too small, it is in breach only"
        f" {settings.small_group_standard_errors:g} standard errors beyond the limit."
    )
    yield (
        f"Rules that need outcomes measure {settings.outcome_window_days} to {settings.longest_outcome_window_days}"
        f" days on which at least {percent(settings.labelled_share_at_least)} of the approved have one."
    )
    yield f"A breach is over once the rule has held for {settings.recovery_hours:g} hours."
    yield (
        f"An alert is also raised after {settings.silent_hours:g} hours without applications, or"
        f" {settings.unmeasured_hours:g} hours in which a rule cannot be measured."
    )
    yield f"A sustained breach leads to a {settings.action}."
