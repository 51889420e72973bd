"""What the tools for policies find."""

from operator import not_
from pathlib import Path
from typing import Literal

from pydantic import Field

from fairpolicy.schemas.base import IsoTime, Model
from fairpolicy.schemas.policy import Loosening, Policy
from fairpolicy.schemas.records.bodies import Adopted
from fairpolicy.schemas.verdict import HasOutcome, Result, VerdictOutcome


class Explanation(Model):
    """A policy in plain sentences."""

    introduction: str
    rules: dict[str, list[str]]
    """By each rule's id and title."""
    evidence: list[str]
    monitoring: list[str]


class PolicyLint(Model):
    policies: list[str]
    warnings: list[str]
    """Each with its file and line."""


class Expectation(Model):
    """The outcome that one case expects of one rule, and the result that it got."""

    case: str
    line: int
    expected: str
    result: Result

    @property
    def holds(self) -> bool:
        return self.result.outcome == self.expected


class PolicyTestSuite(Model):
    file: Path
    policy: str
    expectations: list[Expectation]


class PolicyTestRun(HasOutcome, Model):
    suites: list[PolicyTestSuite]
    warnings: list[str]
    """Of limits that the cases do not try from both sides."""

    @property
    def outcome(self) -> VerdictOutcome:
        return "pass" if all(each.holds for suite in self.suites for each in suite.expectations) else "fail"


class RuleChange(Model):
    was: Result | None
    """Absent for a rule that the draft adds."""
    would_be: Result | None
    """Absent for one that it drops."""


class ChangedVerdict(Model):
    record: int
    at: IsoTime
    model: str | None
    version: str | None
    in_production: bool
    was: str | None
    would_be: VerdictOutcome
    results: list[RuleChange]


class PolicyImpact(Model):
    """What a draft policy would change in the verdicts on record, oldest first."""

    judged: int
    changed: list[ChangedVerdict]
    changed_in_rules_only: list[ChangedVerdict]
    looser: list[Loosening] = Field(default=[])
    """Than the policies that the draft would replace, and than the shipped ones."""
    left_out: list[str] = Field(default=[])
    """The models that have policies of their own, which a draft for the whole bank would not govern."""
    drafts: list[str] = Field(default=[], exclude=True)
    asked: list[Policy] = Field(default=[], exclude=True)
    """All those for a release that would be in force."""


class PolicyChange(Model):
    """One way in which policies differ from those before."""

    direction: Literal["looser", "stricter", "other"]
    """`other` is a change of wording, or one that is looser in part and stricter in part."""
    subject: str
    """A rule's id, or a policy's name."""
    change: str


class Adoption(Adopted):
    """Policies that are, were or will be in force."""

    record: int
    """Its own or, while it is waiting, the request's."""
    state: Literal["waiting", "scheduled", "in force", "replaced"]
    model: str | None
    """Absent where they are the whole bank's."""
    starts: IsoTime | None
    by: str
    approved_by: str | None = None
    changes: list[PolicyChange] = Field(default=[], exclude_if=not_)
    """From the policies before. Given at the moment of adopting."""
