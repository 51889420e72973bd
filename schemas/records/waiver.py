"""A waiver: a named person's permission for one version to miss one rule, by so much, for a while."""

from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import AwareDatetime, Field

from fairpolicy.core.time import INSTANT
from fairpolicy.schemas.base import Model, Number, Text

WaivableCause = Literal[
    "missing-attribute",
    "one-group",
    "one-decision",
    "no-outcomes",
    "no-probabilities",
    "one-sided-outcomes",
    "missing-outcomes",
    "estimated-groups",
    "small-group",
    "unknown-groups",
    "noise",
    "not-measured",
]
WAIVABLE_CAUSES: tuple[WaivableCause, ...] = get_args(WaivableCause)
WaiverState = Literal["not yet granted", "in force", "revoked", "expired"]
MOST_WAIVER_DAYS = 3660


class WaiverTerms(Model):
    """The body of a waiver's record."""

    model: Text
    version: Text
    rule: Text
    metric: str
    """What the rule measured when the waiver was granted. A rule that is redefined is no longer waived."""
    attribute: Text | None = None
    """Absent for a rule on the whole model."""
    worst: Number | None = None
    """The worst value that it covers."""
    causes: list[WaivableCause] = Field(default=[])
    """The causes of an inconclusive result that it covers."""
    approver: Text
    reason: Text
    expires_at: AwareDatetime
    """The first moment at which it no longer counts."""

    def days_from(self, start: datetime) -> int:
        """To its last day, as `waiver grant --days` counts them."""
        return ((self.expires_at - INSTANT).astimezone(UTC).date() - start.astimezone(UTC).date()).days


class Waiver(WaiverTerms):
    """As the ledger knows it."""

    record: int
    granted_at: AwareDatetime
    revoked_at: AwareDatetime | None = None
    recorded_by: str | None = None
    """Who ran the command or, in a team, asked for it."""
    approval: int | None = None
    """The record in which the approver signed. Without one, their name was only stated."""

    @property
    def approver_text(self) -> str:
        if self.recorded_by is None:
            return self.approver
        how = "at the request of" if self.approval is not None else "as stated by"
        return f"{self.approver}, {how} {self.recorded_by}"

    def state_at(self, at: datetime) -> WaiverState:
        if at < self.granted_at:
            return "not yet granted"
        if self.revoked_at is not None and self.revoked_at <= at:
            return "revoked"
        return "expired" if self.expires_at <= at else "in force"
