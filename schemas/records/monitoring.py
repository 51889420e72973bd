"""What the monitor records in the ledger. docs/monitor.md lists the kinds of record."""

from dataclasses import dataclass, field
from datetime import date, datetime
from operator import not_
from typing import Literal

from pydantic import AwareDatetime, Field

from fairpolicy.schemas.base import Model
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import Cell, LeftOut
from fairpolicy.schemas.verdict import Result

Cause = Literal["breach", "unmeasured", "silence", "dashboard"]
Resolution = Literal["recovered", "waived", "withdrawn", "reviewed", "no longer watched", "published"]
Step = Literal["review-opened", "rollback-planned", "rollback-started", "rolled-back"]
ReviewDecision = Literal["cleared", "upheld"]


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
    """The worst pair, the disadvantaged group first. Like the value and the message, it is that of the latest
    tick in breach or, once the incident is resolved, of the worst."""
    message: str

    @property
    def key(self) -> tuple[str, str | None, str, str | None, AwareDatetime]:
        """Equal in all the records of one incident."""
        return self.cause, self.version, self.rule, self.attribute, self.since

    @property
    def holds_back(self) -> bool:
        """Whether it opens a review, and keeps its version out of production until that is cleared."""
        return self.cause == "breach" and self.state == "firing" and not self.warning

    @property
    def is_failure(self) -> bool:
        """Whether it makes the monitor's outcome a fail."""
        return self.fired_at is not None and self.cause in ("breach", "dashboard") and not self.warning


class Action(Recorded):
    """One step of what is done about an incident that has fired."""

    incident: int
    """The record in which it fired."""
    step: Step
    target: str | None = None
    """The version that a rollback goes to."""
    message: str
    in_place_of_rollback: bool = Field(default=False, exclude_if=not_)


class Review(Recorded):
    """A person's decision on incidents and rollbacks, which are named by their records."""

    closes: list[int]
    clears: list[int]
    """Those that no longer hold the version back: all or, if upheld, none."""
    by: str
    decision: ReviewDecision
    reason: str


class Alert(Recorded):
    """A message in the outbox. It stays there until each receiver has a `Delivery` that is final."""

    incident: Incident
    title: str
    text: str
    receivers: list[str]
    """By name. A URL is never recorded."""


class Delivery(Recorded):
    alert: int
    receiver: str
    outcome: Literal["delivered", "failed", "refused"]
    """One that has failed is tried again."""
    cause: str | None = None
    not_before: AwareDatetime | None = None


@dataclass
class Watch:
    """One rule on one attribute of one version, as of the latest tick."""

    rule: str
    attribute: str | None
    needs_outcomes: bool = False
    incident: Incident | None = None
    lapse: Incident | None = None
    worst: Incident | None = None
    """The incident as of its worst tick, which was `worst_excess` beyond the limit."""
    worst_excess: float = 0
    healthy_seconds: int = 0
    """Measured since the incident's latest breach."""
    ok_since: datetime | None = None
    unmeasured_since: datetime | None = None
    was_measured: bool = False
    waived: bool = False
    value: float | None = None
    limit: float | None = None
    groups: list[str] = field(default_factory=list)
    message: str = ""
    causes: list[str] = field(default_factory=list)
    """Why the latest tick could not measure it."""
    unwatched_groups: dict[str, str] = field(default_factory=dict)
    """Each with the reason."""


@dataclass
class WatchedVersion:
    version: str | None
    last_heard: datetime
    """The latest tick with an application, or that at which it went live."""
    withdrawn_until: datetime | None = None
    """Set once it has left production. If it decides applications after this, it is watched again."""
    silence: Incident | None = None
    watches: list[Watch] = field(default_factory=list)


@dataclass
class Progress:
    """All that the monitor of one model carries from one run to the next."""

    format_version: Literal[1] = 1
    tick: datetime | None = None
    """The latest that was judged."""
    clock: datetime | None = None
    """The time up to which silence and dashboards were judged."""
    tallied_until: datetime | None = None
    files_changed_at: str = "0"
    """The latest change, in nanoseconds, to a file that the daily tallies have taken in."""
    history_seen: int = -1
    """The record of the latest promotion or rollback that was applied."""
    live: str | None = None
    versions: list[WatchedVersion] = field(default_factory=list)
    quarters: list[str] = field(default_factory=list)
    """Those in which applications were measured."""
    overdue: list[Incident] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    """Of the production policy's own rules."""
