"""The body of each kind of record. Those of waivers and of the monitor's incidents are in files of their own."""

from operator import not_
from typing import Literal

from pydantic import Field

from fairpolicy.schemas.base import Model, is_none

AttachmentKind = Literal["mitigation", "model-card", "datasheet", "other"]


class KeyChange(Model):
    """A ledger's creation, a rotation of its key, or a new key in place of one that was lost."""

    key: str
    retention_months: int | None = Field(default=None, exclude_if=is_none)
    reason: str | None = Field(default=None, exclude_if=is_none)


class Retention(Model):
    retention_months: int


class Registered(Model):
    owner: str


class Attached(Model):
    kind: AttachmentKind
    name: str
    content: str | None = Field(default=None, exclude_if=is_none)
    """The record's file that holds what the attachment says, as JSON."""


class Judged(Model):
    fairpolicy_version: str
    policies: list[str]


class Override(Model):
    by: str
    """The person who answers for it."""
    reason: str
    objections: list[str] = Field(default=[])


class Deployment(Model):
    """A promotion or a rollback."""

    live: str
    replaced: str | None
    verdict: int | None
    """The record of the verdict that the version went live on. Only an override can have none."""
    required_policies: list[str]


class Promoted(Deployment):
    earlier_failures: list[int]
    override: Override | None = Field(default=None, exclude_if=is_none)


class RolledBack(Deployment):
    reason: str
    passed_over: list[str]


class Revoked(Model):
    revokes: int
    reason: str


class Ticked(Model):
    format_version: Literal[1, 2] = 2
    unmeasured: list[tuple[str | None, str, str | None]] = Field(default=[], exclude_if=not_)
    """The version, rule and attribute of each breach that is firing, and could not be measured at this tick."""


class Tallied(Model):
    format_version: Literal[1] = 1
    applicants: float
    with_outcome: float
    revises: int | None
    bad_payers: float | None = Field(default=None, exclude_if=is_none)


class Published(Model):
    """A page that was archived. A dashboard also has its quarter, and its entry in the index."""

    page: str | None = Field(default=None, exclude_if=is_none)
    quarter: str = Field(default="", exclude_if=not_)
    headline: str = Field(default="", exclude_if=not_)
    label: str = Field(default="", exclude_if=not_)
