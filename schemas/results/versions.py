"""Model versions: their standing, their time in production, their waivers and their reviews."""

from typing import Literal

from pydantic import AwareDatetime, ConfigDict, Field

from fairpolicy.schemas.base import IsoTime, Model, Timestamp
from fairpolicy.schemas.records.bodies import Override
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.waiver import Waiver, WaiverState
from fairpolicy.schemas.verdict import HasOutcome


class VersionSummary(Model):
    model: str
    version: str
    registered_at: IsoTime
    verdict: str | None
    """The outcome of its latest verdict."""
    state: Literal["registered", "live", "live, by override", "replaced", "rolled back"]


class Period(Model):
    """A stretch of time for which one version was live."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    version: str
    start: Timestamp = Field(alias="from")
    until: Timestamp | None = None
    """The moment at which the next took over. Absent while it is live."""
    by: Literal["promotion", "override", "rollback"]
    record: int
    """The promotion or rollback that began it."""
    override: Override | None = None


class LivePeriod(Period):
    verdict: Record | None
    """The one that it went live on."""
    dossier: Dossier
    """As it stood then."""
    actor: str = Field(default="", exclude=True)


class LiveVersions(Model):
    """What was in production on some day, or at some time."""

    model: str
    live: list[LivePeriod]


class Standing(Model):
    """Whether a version may be in production today."""

    version: str
    live: bool
    good_standing: bool
    reasons: list[str]
    """Why it is not in good standing."""
    bars_rollback: list[str]
    """Those that keep a rollback from going to it: all but the rules and defaults that came after its promotion."""
    unchecked: list[str]
    """What keeps it from promotion besides: required policies that its latest verdict was not got under."""
    verdict: Record | None
    """Its latest."""
    dossier: Dossier
    production: list[Period]
    """Of all the model's versions, oldest first."""

    def __bool__(self) -> bool:
        return self.good_standing


class Promotion(HasOutcome, Model):
    outcome: Literal["pass", "fail"]
    record: Record | None
    """Absent where it was refused, or the version was live already."""
    objections: list[str]
    """Why it was refused, or what the override set aside."""
    earlier_failures: list[Record]
    """The version's verdicts that did not pass."""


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
    state: WaiverState
    shortfall: str | None = Field(default=None, exclude=True)
    """When it is granted: why it does not cover the version's latest verdict, if it does not."""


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
    done: str | None = None
    by: str | None = None
    """Who decided last."""
    reason: str | None = None


class ClosedReviews(Model):
    """One decision on one version."""

    record: Record
    reviews: list[int]
    still_held_by: list[int]
