"""A policy's `monitoring` section: in plain sentences, and where it asks less than another."""

from collections.abc import Iterator

from fairpolicy.core.formatting import counted, hours_text, percent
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
    tick, window = counted(settings.tick_minutes, "minute"), hours_text(settings.window_hours)
    yield f"Every {tick}, the last {window} {'is' if settings.window_hours == 1 else 'are'} measured."
    yield (
        "Running accounts add up the approvals by which a group falls short of a limit. A rule is in breach while one"
        f" is full, at {settings.standard_errors:g} standard errors, and still growing."
    )
    yield (
        f"Rules that need outcomes measure the latest {counted(settings.outcome_window_days, 'day')}, within"
        f" {settings.longest_outcome_window_days}, on which at least {percent(settings.labelled_share_at_least)} of"
        " the approved have one. A breach must be beyond noise: for a group that is too small, by"
        f" {settings.small_group_standard_errors:g} standard errors."
    )
    yield f"A log is judged while at most {percent(settings.unreadable_share_at_most)} of its rows cannot be read."
    yield f"A breach is over once the rule has held for {hours_text(settings.recovery_hours)}."
    yield (
        f"An alert is also raised after {hours_text(settings.silent_hours)} without applications, or"
        f" {hours_text(settings.unmeasured_hours)} in which a rule cannot be measured."
    )
    yield f"A sustained breach leads to a {settings.action}."
