"""The whole bank at a glance."""

from typing import Literal

from fairpolicy.schemas.base import Model, Timestamp
from fairpolicy.schemas.records.waiver import Waiver
from fairpolicy.schemas.results.monitoring import IncidentReport
from fairpolicy.schemas.results.policies import Adoption
from fairpolicy.schemas.results.team import RequestItem
from fairpolicy.schemas.results.versions import ReviewItem

Attention = Literal[
    "breach",
    "standing",
    "review overdue",
    "dashboard overdue",
    "validation overdue",
    "monitor stale",
    "monitor lapse",
    "not monitored",
    "request",
    "review",
    "waiver ending",
]
"""The most pressing first."""


class DashboardDue(Model):
    quarter: str
    due: Timestamp


class ModelStatus(Model):
    model: str
    attention: list[Attention]
    live: str | None
    """The version in production."""
    good_standing: bool | None
    reasons: list[str]
    """Why the live version is not in good standing."""
    adoption: int | None
    """The record of its policies. Absent where they are configured, and not adopted."""
    waivers: list[Waiver]
    """Those in force for the live version, and for a log that names no version."""
    last_tick: Timestamp | None
    """Absent where it is not monitored."""
    breaches: list[IncidentReport]
    """Those that are pending or firing."""
    lapses: list[IncidentReport]
    """What the monitor expects and does not get."""
    reviews: list[ReviewItem]
    requests: list[RequestItem]
    dashboard: DashboardDue | None
    validation_due: Timestamp | None


class BankStatus(Model):
    at: Timestamp
    models: list[ModelStatus]
    """Those that need attention first."""
    requests: list[RequestItem]
    """Those that are about no model: policies and people."""
    adoptions: list[Adoption]
    """Those in force, and those that are still to start."""
    is_team: bool
    has_approver: bool
    breaks: list[str]
    """Each recovery from lost keys."""
    void: list[int]
    """Records that lack the signatures that they need, and count for nothing."""
