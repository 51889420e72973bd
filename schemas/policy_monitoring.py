"""How a policy has production watched: as it is written, and with what it inherits worked in."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from fairpolicy.schemas.base import Model, Number, Share
from fairpolicy.schemas.written import Written


def _divides_a_day(minutes: int) -> int:
    if 24 * 60 % minutes:
        raise ValueError(f"a tick of {minutes} minutes does not divide a day evenly. Try 15, 30 or 60")
    return minutes


_Hours = Annotated[Number, Field(gt=0, le=8784)]

_Days = Annotated[int, Field(ge=1, le=3660)]

_StandardErrors = Annotated[Number, Field(ge=0, le=100)]


class MonitoringEntry(Written):
    """How the monitor watches. What is not stated is inherited, in the end from credit-production."""

    tick_minutes: Annotated[int, Field(ge=5), AfterValidator(_divides_a_day)] | None = None
    window_hours: _Hours | None = None
    """The trailing window that each tick measures."""
    standard_errors: _StandardErrors | None = None
    """A group's window stretches until the rule's limit is this many standard errors wide."""
    longest_window_days: _Days | None = None
    small_group_standard_errors: _StandardErrors | None = None
    """A group that is still too small is in breach only this far beyond the limit."""
    labelled_share_at_least: Annotated[Share, Field(gt=0)] | None = None
    """A day counts for rules that need outcomes once this share of its approved have one."""
    outcome_window_days: _Days | None = None
    longest_outcome_window_days: _Days | None = None
    recovery_hours: _Hours | None = None
    """How long a rule must hold for a breach to be over."""
    silent_hours: _Hours | None = None
    """How long a log may have no applications."""
    unmeasured_hours: _Hours | None = None
    """How long a rule may go without being measured."""
    action: Literal["review", "rollback"] | None = None
    """What follows an alert."""


class Monitoring(Model):
    tick_minutes: int
    window_hours: float
    standard_errors: float
    longest_window_days: int
    small_group_standard_errors: float
    labelled_share_at_least: float
    outcome_window_days: int
    longest_outcome_window_days: int
    recovery_hours: float
    silent_hours: float
    unmeasured_hours: float
    action: Literal["review", "rollback"]
