"""The verdict: what `check --format json` prints."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field

from fairpolicy.schemas.base import Interval, Model, Note
from fairpolicy.schemas.evidence import DataIdentity, ModelIdentity
from fairpolicy.schemas.policy import Loosening, Policy
from fairpolicy.schemas.records.waiver import WaivableCause, Waiver

VerdictOutcome = Literal["pass", "fail", "inconclusive"]
ResultOutcome = Literal["pass", "fail", "inconclusive", "waived"]
Cause = Literal[WaivableCause, "not-registered"]

WORST_FIRST: tuple[VerdictOutcome, ...] = ("fail", "inconclusive", "pass")


def worst_outcome(outcomes: Iterable[str]) -> VerdictOutcome:
    """What is waived counts as a pass. With no outcome at all, nothing has been shown."""
    found = {"pass" if each == "waived" else each for each in outcomes}
    return next((each for each in WORST_FIRST if each in found), "inconclusive")


class InconclusiveReason(Model):
    """One reason why a result is inconclusive."""

    cause: Cause
    message: str
    """Why, and what would make it measurable."""
    groups: list[str] = Field(default=[])
    statements: list[Note] = Field(default=[])
    """What the message says, as codes and fields."""


class Result(Model):
    """One rule, judged on one attribute or on the model as a whole."""

    policy: str
    rule: str
    title: str | None = None
    metric: str
    attribute: str | None = None
    segment: str | None = None
    """Where the rule is judged in one segment of the applicants, and not on all of them."""
    outcome: ResultOutcome
    warning: bool = False
    """The result does not count towards the verdict."""
    marginal: bool = False
    """The 95% interval crosses the limit."""
    value: float | None = None
    limit: float | None = None
    bound: Literal["at_least", "at_most"] | None = None
    interval: Interval | None = None
    linear_value: float | None = None
    """For estimated groups, `value` is the weighted estimate and this the linear one."""
    linear_interval: Interval | None = None
    groups: list[str] = Field(default=[])
    """The worst pair, the disadvantaged group first."""
    message: str
    on_breach: str | None = None
    obstacles: list[InconclusiveReason] = Field(default=[])
    rows_to_settle: int | None = None
    """For a marginal result, about how many applicants in all would settle it."""
    waiver: Waiver | None = None
    """For a result that is waived."""
    statements: list[Note] = Field(default=[])
    """What the message says, as codes and fields."""

    @property
    def key(self) -> tuple[str, str, str | None, str | None]:
        """Equal for two results of one rule on the same applicants and attribute."""
        return self.policy, self.rule, self.attribute, self.segment

    @property
    def scope(self) -> str:
        """Such as "race", or "race in card" for a segment. Empty for the model as a whole."""
        return f"{self.attribute or 'all applicants'} in {self.segment}" if self.segment else self.attribute or ""

    @property
    def may_breach(self) -> bool:
        """It fails, or only noise keeps it from being settled."""
        return self.outcome == "fail" or any(each.cause == "noise" for each in self.obstacles)

    @property
    def shown_outcome(self) -> str:
        """For people. A figure with no limit cannot fail, so it is reported, and has passed nothing."""
        return "reported" if self.outcome == "pass" and self.limit is None and self.value is not None else self.outcome


class AppliedPolicy(Model):
    name: str
    version: str | None = None
    looser: list[Loosening] = Field(default=[])
    adopted_in: int | None = None
    """The record of its adoption. Absent for a policy that was named or configured, and is not adopted."""

    @classmethod
    def of(cls, policy: Policy) -> Self:
        return cls(name=policy.name, version=policy.version, looser=policy.looser, adopted_in=policy.adopted_in)


class Verdict(Model):
    """Whether a model meets its policies. It says nothing of whether the model is lawful."""

    format_version: Literal[1, 2] = 2
    """Format 1 has no statements, caveats, segments or linear estimates."""
    outcome: VerdictOutcome
    model: ModelIdentity
    data: DataIdentity
    policies: list[AppliedPolicy]
    notes: list[str] = Field(default=[])
    """What a reader must know to weigh the verdict: rows left out, groups set aside, and the like."""
    caveats: list[Note] = Field(default=[])
    """The notes, as codes and fields."""
    results: list[Result]


class HasOutcome:
    """A result that is true only if it is a pass, so that `if project.verify(...)` cannot go wrong."""

    def __bool__(self) -> bool:
        return bool(self.outcome == "pass")  # type: ignore[attr-defined]
