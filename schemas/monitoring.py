"""What the monitor records in the ledger. docs/monitor.md lists the kinds of record."""

from datetime import date
from typing import Literal

from pydantic import AwareDatetime, Field

from fairpolicy.schemas.base import Model
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import Cell, LeftOut
from fairpolicy.schemas.verdict import Result

Cause = Literal["breach", "unmeasured", "silence", "dashboard"]
Resolution = Literal["recovered", "waived", "withdrawn", "no longer watched", "published"]
Decision = Literal["cleared", "upheld"]


class Recorded(Model):
    format_version: Literal[1] = 1


class AttributeTally(Model):
    name: str
    groups: dict[str, list[Cell]]
    """In reading order. A group with no applicant is absent."""
    unknown: list[Cell] = Field(default=[])
    """Applicants whose group is not known."""


class DayTally(Recorded):
    """The applications that one model version decided on one UTC day, with the outcomes known when it was made."""

    day: date
    version: str | None
    columns: Columns
    bins: int
    overall: list[Cell]
    attributes: list[AttributeTally]
    left_out: list[LeftOut] = Field(default=[])


class Measurement(Model):
    """The counts that decided a tick, and what the engine made of them."""

    result: Result
    start: AwareDatetime
    end: AwareDatetime
    """The first moment that is left out."""
    groups: dict[str, list[Cell]] = Field(default={})


class Incident(Recorded):
    """A breach of one rule on one attribute, or a lapse: something that the monitor expects and does not get."""

    cause: Cause
    version: str | None
    rule: str
    attribute: str | None = None
    quarter: str | None = None
    """That of an overdue dashboard."""
    state: Literal["pending", "firing", "resolved"]
    since: AwareDatetime
    fired_at: AwareDatetime | None = None
    resolved_at: AwareDatetime | None = None
    resolution: Resolution | None = None
    warning: bool = False
    """It alerts, but holds nothing back and leads to no action."""
    value: float | None = None
    limit: float | None = None
    groups: list[str] = Field(default=[])
    """The worst pair, the disadvantaged group first. Like the value and the message, as of its latest breach."""
    message: str

    @property
    def key(self) -> tuple[str, str | None, str, str | None, AwareDatetime]:
        """Equal in all the records of one incident."""
        return self.cause, self.version, self.rule, self.attribute, self.since


class Action(Recorded):
    """One step of what is done about an incident that has fired."""

    incident: int
    """The record in which it fired."""
    step: Literal["review-opened", "rollback-planned", "rollback-started", "rolled-back"]
    target: str | None = None
    """The version that a rollback goes to."""
    message: str


class Review(Recorded):
    """A person's decision on incidents and rollbacks, which are named by their records."""

    closes: list[int]
    clears: list[int]
    """Those that no longer hold the version back: all or, if upheld, none."""
    by: str
    decision: Decision
    reason: str
