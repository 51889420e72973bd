"""The verdict: what `check --format json` prints."""

from typing import Literal

from pydantic import Field

from fairpolicy.schemas.base import Interval, Model
from fairpolicy.schemas.evidence import DataIdentity, ModelIdentity
from fairpolicy.schemas.policy import Loosening
from fairpolicy.schemas.waiver import WaivableCause, Waiver

VerdictOutcome = Literal["pass", "fail", "inconclusive"]
ResultOutcome = Literal["pass", "fail", "inconclusive", "waived"]


class Obstacle(Model):
    """One reason why a result is inconclusive."""

    cause: Literal[WaivableCause, "not-registered"]
    message: str
    """Why, and what would make it measurable."""
    groups: list[str] = Field(default=[])


class Result(Model):
    """One rule, judged on one attribute or on the model as a whole."""

    policy: str
    rule: str
    title: str | None = None
    metric: str
    attribute: str | None = None
    outcome: ResultOutcome
    warning: bool = False
    """The result does not count towards the verdict."""
    marginal: bool = False
    """The 95% interval crosses the limit."""
    value: float | None = None
    limit: float | None = None
    bound: Literal["at_least", "at_most"] | None = None
    interval: Interval | None = None
    groups: list[str] = Field(default=[])
    """The worst pair, the disadvantaged group first."""
    message: str
    on_breach: str | None = None
    obstacles: list[Obstacle] = Field(default=[])
    rows_to_settle: int | None = None
    """For a marginal result, about how many applicants in all would settle it."""
    waiver: Waiver | None = None
    """For a result that is waived."""


class AppliedPolicy(Model):
    name: str
    version: str | None = None
    looser: list[Loosening] = Field(default=[])


class Verdict(Model):
    """Whether a model meets its policies. It says nothing of whether the model is lawful."""

    format_version: Literal[1] = 1
    outcome: VerdictOutcome
    model: ModelIdentity
    data: DataIdentity
    policies: list[AppliedPolicy]
    notes: list[str] = Field(default=[])
    """What a reader must know to weigh the verdict: rows left out, groups set aside, and the like."""
    results: list[Result]
