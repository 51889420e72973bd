"""A waiver: a named person's permission for one version to miss one rule, by so much, for a while."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import AwareDatetime, Field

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


class Waiver(WaiverTerms):
    """As the ledger knows it."""

    record: int
    granted_at: AwareDatetime
    revoked_at: AwareDatetime | None = None

    def state_at(self, at: datetime) -> WaiverState:
        if at < self.granted_at:
            return "not yet granted"
        if self.revoked_at is not None and self.revoked_at <= at:
            return "revoked"
        return "expired" if self.expires_at <= at else "in force"
