"""The people of a team, and what waits for them."""

from operator import not_
from typing import Any, Literal

from pydantic import Field

from fairpolicy.schemas.base import Model, Timestamp
from fairpolicy.schemas.records.team import Decision, Person
from fairpolicy.schemas.results.policies import PolicyChange
from fairpolicy.schemas.results.versions import Standing

Action = Literal["promotion", "override", "already live", "waiver", "review", "adoption", "log", "enrolment"]


class People(Model):
    team_since: int | None
    """The record from which the ledger is a team's."""
    people: list[Person]
    breaks: list[str]
    """Each recovery from lost keys."""


class RequestItem(Model):
    request: int
    """The number of its record."""
    hash: str
    """Of that record. An approval signs it."""
    state: Literal["waiting", "outdated", Decision]
    action: Action
    model: str | None
    version: str | None
    by: str
    at: Timestamp
    terms: dict[str, Any]
    """The exact content that an approver signs."""
    changes: list[PolicyChange] = Field(default=[], exclude_if=not_)
    """Of an adoption: how the policies in its files differ from those that they replace."""
    shortfall: str | None = Field(default=None, exclude_if=not_)
    """Of a waiver that is waiting: why it would not cover the version's latest verdict, if it would not."""
    outdated: str | None = None
    """What has changed since it was made, so that it can no longer be approved or carried out."""
    approvers: list[str] = Field(default=[])
    """Who may decide it, while it is waiting."""
    rejected_before: list[str] = Field(default=[])
    """Earlier requests of this kind for the same version, with who rejected them and why."""
    decided_by: str | None = None
    decided_at: Timestamp | None = None
    reason: str | None = None
    """For the decision."""
    carried_out_in: int | None = None
    """The record of what was approved. A promotion has one only once `promote` is run again."""
    standing: Standing | None = None
    """Of the version, today. Given while the request is waiting."""
