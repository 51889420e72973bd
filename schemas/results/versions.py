"""Model versions: their standing, their time in production, their waivers and their reviews."""

from typing import Literal

from pydantic import AwareDatetime, ConfigDict, Field

from fairpolicy.schemas.base import IsoTime, Model, Timestamp
from fairpolicy.schemas.records.bodies import Override, Reproduced
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.waiver import Waiver, WaiverState
from fairpolicy.schemas.verdict import HasOutcome


class VersionSummary(Model):
    model: str
    version: str
    registered_at: IsoTime
    verdict: str | None
    """The outcome that was recorded for the verdict that decides its standing. It may no longer be enough."""
    state: Literal["registered", "live", "live, by override", "replaced", "rolled back"]
    good_standing: bool
    reasons: list[str]
    """Why it is not in good standing."""
    waivers: list[Waiver]
    """Those in force."""


class Period(Model):
    """A stretch of time for which one version was live."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    version: str
    start: Timestamp = Field(alias="from")
    until: Timestamp | None = None
    """The moment at which the next took over. Absent while it is live."""
    by: Literal["promotion", "override", "rollback", "recorded late"]
    record: int
    """The promotion or rollback that began it."""
    override: Override | None = None
    recorded_at: Timestamp
    actor: str
    """Who recorded it or, in a team, asked for it."""
    approved_by: str | None = None
    approval: int | None = None
    """The record in which the approver signed."""


class LivePeriod(Period):
    verdict: Record | None
    """The one that it went live on."""
    dossier: Dossier
    """As it stood then."""


class LiveVersions(Model):
    """What was in production on some day, or at some time."""

    model: str
    live: list[LivePeriod]


class Reproduction(HasOutcome, Reproduced):
    """The data of a bundle, measured again."""

    outcome: Literal["pass", "fail"]
    record: int
    by: str
    at: Timestamp


class Standing(Model):
    """Whether a version may be in production today."""

    model: str
    version: str
    live: bool
    good_standing: bool
    reasons: list[str]
    """Why it is not in good standing."""
    bars_rollback: list[str]
    """Those that keep a rollback from going to it: all but the rules and defaults that came after its promotion."""
    unchecked: list[str]
    """What keeps it from promotion besides: policies in force that its verdict was not got under, and looser ones
    that are not adopted."""
    verdict: Record | None
    """The one that decides: on the latest period, or else the latest."""
    adoption: int | None
    """The record of the policies in force. Absent where they are configured, and not adopted."""
    waivers: list[Waiver]
    """Those in force."""
    validation_due: Timestamp | None
    """For a version that is or was live."""
    reproductions: list[Reproduction]
    """Of the evidence that decides."""
    earlier_failures: list[Record]
    """The verdicts that did not pass: its own, and those of versions with the same artefact."""
    dossier: Dossier
    production: list[Period]
    """Of all the model's versions, oldest first."""

    def __bool__(self) -> bool:
        return self.good_standing


class Promotion(HasOutcome, Model):
    outcome: Literal["pass", "fail"]
    record: Record | None
    """Absent where it was refused or is waiting, or the version was live already."""
    request: int | None = None
    """In a team, the request that waits for an approver."""
    objections: list[str]
    """Why it was refused, or what the override set aside."""
    earlier_failures: list[Record]
    """The verdicts that did not pass: the version's, and those of others with its artefact."""


class Rollback(HasOutcome, Model):
    outcome: Literal["pass", "fail"]
    withdrawn: str
    """The version that was live. It stays so where the rollback is refused."""
    restored: str | None
    record: Record | None
    passed_over: dict[str, list[str]]
    """The versions in production since the one restored, latest first, each with why it is not in good standing."""


class Attaching(Model):
    record: Record
    unwritten: str | None = None
    """Which sections of a model card or a datasheet are not written yet."""


class WaiverStatus(Waiver):
    state: Literal[WaiverState, "waiting"]
    """While it is waiting for an approver, `record` is the request."""
    shortfall: str | None = Field(default=None, exclude=True)
    """While it waits or is in force: why it does not cover the version's latest verdict, if it does not."""


class ReviewItem(Model):
    """An incident or a rollback, which holds its version back until a person decides on it."""

    review: int
    """The number of its record."""
    state: Literal["open", "cleared", "upheld"] = "open"
    event_at: AwareDatetime
    kind: str
    model: str | None
    version: str | None
    about: str
    owner: str | None = None
    """Who is to decide it: the version's owner, unless it was assigned."""
    due: AwareDatetime | None = None
    overdue: bool = False
    """It is still open, and past that moment."""
    done: str | None = None
    by: str | None = None
    """Who decided last."""
    approved_by: str | None = None
    reason: str | None = None


class ClosedReviews(Model):
    """One decision on one version."""

    record: Record
    """In a team, clearing is a request, and this is it."""
    reviews: list[int]
    still_held_by: list[int]
