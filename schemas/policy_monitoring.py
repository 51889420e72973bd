"""How a policy has production watched: as it is written, and with what it inherits worked in."""

from operator import not_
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
    """The hours over which a rule's latest value is shown."""
    standard_errors: _StandardErrors | None = None
    """How much evidence fills a running account. Its size grows with the square of this."""
    longest_window_days: _Days | None = None
    """How far back the monitor looks for a small group's applicants, and for groups that have vanished."""
    small_group_standard_errors: _StandardErrors | None = None
    """Under a rule that needs outcomes, a group that is too small is in breach only this far beyond the limit."""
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
    unreadable_share_at_most: Share | None = None
    """Past this share of rows that cannot be read, the rest of the log is not judged."""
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
    unreadable_share_at_most: float = Field(default=0, exclude_if=not_)
    """A policy that was stored without it allowed none."""
    action: Literal["review", "rollback"]
