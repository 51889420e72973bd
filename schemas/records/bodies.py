"""The body of each kind of record. Those of waivers and of the monitor's incidents are in files of their own."""

from operator import not_
from typing import Literal

from pydantic import AwareDatetime, Field

from fairpolicy.schemas.base import Model, is_none
from fairpolicy.schemas.policy import Loosening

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
    checked: list[str] = Field(default=[], exclude_if=not_)
    """The hashes that were worked out from files. The others were only stated."""


class Attached(Model):
    kind: AttachmentKind
    name: str
    content: str | None = Field(default=None, exclude_if=is_none)
    """The record's file that holds what the attachment says, as JSON."""


class Judged(Model):
    fairpolicy_version: str
    policies: list[str]
    data_sha256: str | None = None
    scores_sha256: str | None = None
    """As in the evidence, so that other verdicts on the same data or scores can be found."""


class Reproduced(Model):
    evidence: str
    """The hash of the bundle."""
    same_data: bool
    """Whether the data has the hash that the bundle gives."""
    differences: list[str]
    independent: bool
    """Whoever measured neither registered the version nor had this bundle checked."""


class Adopted(Model):
    """Its files are the policies, resolved: first those for a release, and then the monitor's."""

    release: list[str]
    monitor: list[str]
    starts: AwareDatetime | None
    """Absent for at once. Nothing counts from before it was recorded."""
    follows: int | None
    """The record of the adoption before."""
    cancels: list[int] = Field(default=[], exclude_if=not_)
    """Those of adoptions that were to start at the same time or later."""
    looser_than_shipped: list[Loosening]
    looser_than_before: list[Loosening]
    reason: str | None = None


class Assigned(Model):
    review: int
    owner: str | None
    due: AwareDatetime | None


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
    evidence: str | None = Field(default=None, exclude_if=is_none)
    """The hash of the verdict's bundle."""
    adoption: int | None = Field(default=None, exclude_if=is_none)
    """The record of the policies in force."""
    live_since: AwareDatetime | None = Field(default=None, exclude_if=is_none)
    """For a version that was live before the ledger began, and is recorded late."""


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
