"""Drafts of policies, and what they would change."""

from typing import Literal

from pydantic import Field

from fairpolicy.schemas.base import Model, Timestamp
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.results.policies import Explanation, PolicyChange, PolicyImpact

Place = tuple[str, ...]
"""A key of a policy, such as ("rules", "four-fifths", "at_least"). Those of a rule that is added start with "add"."""


class PolicyDraft(Model):
    draft: int
    """The record of its first save."""
    revision: int
    """The record of its latest."""
    name: str
    model: str | None
    """Absent where it is for the whole bank."""
    replaces: str | None
    """The policy whose place it takes. Absent for one that is added."""
    state: Literal["open", "waiting", "adopted", "discarded"]
    submitted_in: int | None
    """The latest request for this revision, or its adoption."""
    follows: int | None
    """The latest adoption that its author knew of."""
    overtaken_by: int | None
    """A later adoption. An open draft has to be compared with that, and saved again, before it can be submitted."""
    by: str
    at: Timestamp


class WrittenPolicy(Model):
    name: str
    text: str


class Mistake(Model):
    place: Place
    """Empty where it is about the whole."""
    cause: str


class MetricTerms(Model):
    """What a rule on a metric can say."""

    subject: str
    """In words."""
    limits: list[str]
    """The keys that may hold its limit."""
    is_measured: bool
    is_by_attribute: bool
    is_for_production: bool


class DraftPreview(Model):
    """A draft beside the policies in force."""

    saved: PolicyDraft | None
    """Absent for one that was never saved."""
    model: str | None
    replaces: str | None
    follows: int | None
    files: list[WrittenPolicy]
    """Its own, and then those that it extends."""
    mistakes: list[Mistake]
    """With any, all that follows is empty."""
    policy: Policy | None = None
    explanation: Explanation | None = None
    own_rules: list[str] = Field(default=[])
    """Those that its own file adds, and so can take away."""
    metrics: dict[str, MetricTerms] = Field(default={})
    """All that a rule can measure."""
    warnings: list[str] = Field(default=[])
    changes: list[PolicyChange] = Field(default=[])
    impact: PolicyImpact | None = None
    """Absent unless asked for, for a policy for production, and where no verdict is on record."""


class ExplainedPolicy(Model):
    policy: Policy
    explanation: Explanation
    used_for: Literal["release", "monitor"]


class PoliciesInForce(Model):
    adoption: int | None
    """Their record. Absent where they are configured, and not adopted."""
    policies: list[ExplainedPolicy]
