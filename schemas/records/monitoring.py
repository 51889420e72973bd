"""What the monitor records in the ledger. docs/ledger-format.md lists the kinds of record."""

from dataclasses import dataclass, field
from datetime import date, datetime
from operator import not_
from typing import Literal, NamedTuple, get_args

from pydantic import AwareDatetime, Field

from fairpolicy.schemas.base import Model, is_none
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import Cell, LeftOut, Outcome
from fairpolicy.schemas.verdict import Result

Cause = Literal["breach", "unmeasured", "silence", "dashboard", "attribute", "group", "unreadable"]
LAPSE_CAUSES: tuple[Cause, ...] = get_args(Cause)[1:]
UNREADABLE_LOG, UNREADABLE_OUTCOMES = "unreadable-log", "unreadable-outcomes"
"""The `rule` of a lapse in which no rule is judged, and of one in which those that need outcomes are not."""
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
    ranking: list[tuple[float, Outcome, float]] = Field(default=[])
    """The weight of good and of bad payers by fine score bin. Kept only where a limit on the AUC is watched."""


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
    joins: int | None = Field(default=None, exclude_if=is_none)
    """In the record in which it fires: that of an incident which still fires, whose review and alerts it shares."""

    @property
    def key(self) -> tuple[str, str | None, str, str | None, AwareDatetime]:
        """Equal in all the records of one incident."""
        return self.cause, self.version, self.rule, self.attribute, self.since

    @property
    def order(self) -> tuple[AwareDatetime, str, str, str]:
        """Oldest first. Those of one hour are not left in the order of their records, which depends on the runs."""
        return self.since, self.version or "", self.rule, self.attribute or ""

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
    rollback: int | None = Field(default=None, exclude_if=is_none)
    """The record of the rollback that was made, which belongs to the incident's review."""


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
    others: list[Incident] = Field(default=[], exclude_if=not_)
    """The other incidents of the same drift."""


class LogPlace(Recorded):
    """Where a model's log is. No other log is read for that model."""

    place: str
    """A path, or a table with no user and no password."""
    reason: str | None = None
    """Why it was changed. A model's first run gives none."""
    judge_from: AwareDatetime | None = None
    """The next run judges the hours since then again."""


class Delivery(Recorded):
    alert: int
    receiver: str
    outcome: Literal["delivered", "failed", "refused"]
    """One that has failed is tried again."""
    cause: str | None = None
    not_before: AwareDatetime | None = None


LOST_ROWS = "lost-rows"
"""Among the causes of a watch: rows that cannot be read could change its result."""


class Account(NamedTuple):
    """A running count of the approvals by which a group falls short of what a limit allows, in thousandths."""

    balance: int = 0
    peak: int = 0
    onset: int = 0
    """When it last rose from 0, in seconds since 1970."""


class SavedAccount(NamedTuple):
    group: str
    reference: str | None
    """The group that it is compared with. A limit on one group has none."""
    speed: int
    """0 for the slow account, and 1 for the fast."""
    account: Account


class Shortfall(NamedTuple):
    """Of a group in breach: the pair whose slow account has had the highest peak, and when it was last in breach."""

    reference: str | None
    peak: int
    at: int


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
    accounts: list[SavedAccount] = field(default_factory=list)
    """Those above 0, as of `Progress.accounts_at`."""
    shortfalls: dict[str, Shortfall] = field(default_factory=dict)
    """By group, for the incident that is open."""
    breached_at: datetime | None = None
    """The incident's latest tick in breach."""
    ended_at: datetime | None = None
    """When the last incident ended. No later one begins before that."""
    found_late: bool = False
    """Whether it took late rows to show the incident's latest tick in breach."""
    rests_on_lost_rows: bool = False
    """Whether rows that could not be read might explain the incident's latest tick in breach."""
    recurs: bool = False
    """Whether the incident fired as a breach that comes and goes from day to day."""
    selection: dict[str, list[str]] | None = None
    """The settings that chose the incident's rows and groups when it opened or, once it has, when it fired."""
    doubted_since: int | None = None
    """For estimated groups: since when the linear estimate has been beyond the limit, in seconds since 1970."""


@dataclass
class WatchedVersion:
    version: str | None
    last_heard: datetime
    """The latest tick with an application, or that at which it went live."""
    withdrawn_until: datetime | None = None
    """Set while, by the log's time, it is out of production. If it decides applications after this, it is watched."""
    silence: Incident | None = None
    watches: list[Watch] = field(default_factory=list)
    blind_spots: list[Incident] = field(default_factory=list)
    """Open lapses for attributes and groups that are missing from the log."""
    watched_since: datetime | None = None
    """Set when it returns to production. What it decided before does not count in its accounts."""


@dataclass
class Progress:
    """All that the monitor of one model carries from one run to the next."""

    format_version: Literal[1, 2] = 2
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
    accounts_at: datetime | None = None
    """The tick at which the accounts were saved. A run adds the hours since then again, so late rows count."""
    tallied_with: str = ""
    """A digest of the settings with which the daily tallies were made."""
    log_seen: int = -1
    """The record of the latest place of the log that was taken up."""
    unreadable: list[Incident] = field(default_factory=list)
    """Open lapses for rows, or a whole log, that cannot be read."""
    unreadable_at: dict[str, int] = field(default_factory=dict)
    """By column, or "" for whole lines: the latest tick with such rows, by its start in seconds since 1970."""
    undated: dict[int, int] = field(default_factory=dict)
    """How many of a table's rows had no time, by the recent ticks at which that changed, and the last before them."""
    unfinished: list[str] = field(default_factory=list)
    """Files whose last line has no end yet."""
    notes: list[str] = field(default_factory=list)
    """What the settings leave unwatched."""
    stale_after_hours: float = 24
    """A latest tick that is older says nothing of the present."""
