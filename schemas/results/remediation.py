"""What `remediate` is asked, and what `remediate --format json` prints."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fairpolicy.core.errors import NotFoundError, SettingError
from fairpolicy.core.formatting import counted
from fairpolicy.schemas.base import Model, Note, Number, Share, Text
from fairpolicy.schemas.evidence import DataIdentity
from fairpolicy.schemas.records.tradeoff import TradeOff
from fairpolicy.schemas.verdict import Result, VerdictOutcome

Objective = Literal["profit", "changed", "accuracy", "strictness"]
OBJECTIVES: dict[Objective, str] = {
    "profit": "the most profit",
    "changed": "the fewest changed decisions",
    "accuracy": "the highest accuracy",
    "strictness": "the fewest approvals",
}


def chance_text(chance: float) -> str:
    """Nothing about new data is certain."""
    return ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"


class Stakes(Model):
    """In any one currency or unit."""

    gain: Number = Field(gt=0, le=1e15)
    """On a loan that is repaid."""
    loss: Number = Field(gt=0, le=1e15)
    """On one that is not."""


class Request(Model):
    stakes: Stakes | None = None
    per_group: Text | None = None
    """The attribute whose groups may each have a cut-off."""
    margin: Number = Field(default=1.5, ge=0, le=10)
    """In standard errors: how far each group's rate may be off, with the rules still holding for a safe choice."""
    approve_at_least: Share = 0.10
    approve_at_most: Share = 0.95
    seed: int = Field(default=0, ge=0, lt=2**53)
    """Of the intervals, as in evidence."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.approve_at_least >= self.approve_at_most:
            raise SettingError("{@approve_at_least} should be less than {@approve_at_most}")
        return self


class Utility(Model):
    """On all rows. What needs outcomes is absent unless both the approved and the declined have them."""

    approval_rate: float
    accuracy: float | None = None
    bad_rate: float | None = None
    """Among the approved."""
    profit: float | None = None
    """Per applicant."""
    changed: float | None = None
    """The share of applicants who would get another decision than at present."""


class Present(Utility):
    """The decisions as they are."""

    cutoff: float | None = None
    outcome: VerdictOutcome
    results: list[Result]


class Candidate(Utility):
    method: Literal["common-cutoff", "group-cutoffs"]
    cutoff: float
    """On the score's own scale. With `cutoffs`, it serves those whose group has none."""
    attribute: str | None = None
    cutoffs: dict[str, float] | None = None
    """By group of `attribute`."""
    outcome: VerdictOutcome
    """Under all the fairness rules, those that no cut-off can change included."""
    cutoff_outcome: VerdictOutcome
    """Under the rules that a cut-off can change. Candidates are ranked on this."""
    misses: bool
    """It fails one of those rules, or breaks the limit by what may be noise."""
    safe: bool = False
    """It passes them with the margin for noise that was asked for."""
    cheapest: bool = False
    """Of its method, it is the best that meets them on these rows."""
    margin: float | None = None
    """The allowance for noise that it was found with. Absent for a nearest miss."""
    chance_of_passing: float | None = None
    """That as many new applicants keep the limits of those rules. Absent where too little is known for a pass."""
    results: list[Result]
    """Every fairness rule, as `check` judges it on the same rows."""
    trade_off: TradeOff | None = None


class Remedies(Model):
    format_version: Literal[2] = 2
    data: DataIdentity
    policies: list[str]
    request: Request
    best_means: Objective
    searched_rules: list[tuple[str, str, str | None, str | None]] = Field(default=[])
    """The policy, rule, attribute and segment of each limit that a cut-off can change."""
    present: Present | None = None
    candidates: list[Candidate] = Field(default=[])
    """Best first. One that is safe against noise comes before a cheaper one that is not."""
    beyond_cutoffs: list[Result] = Field(default=[])
    """The rules that do not pass, and that no cut-off can mend."""
    notes: list[str] = Field(default=[])
    caveats: list[Note] = Field(default=[])
    """The notes, as codes and fields."""

    def aimed_at(self, results: list[Result]) -> list[Result]:
        """Those on the rules that a cut-off can change."""
        searched = set(self.searched_rules)
        return [each for each in results if each.key in searched]

    def chosen(self, number: int | None = None) -> Candidate | None:
        """The candidate with this number, counted from 1. By default the best, unless even that misses a limit."""
        if number is None:
            return next((each for each in self.candidates[:1] if not each.misses), None)
        if not 1 <= number <= len(self.candidates):
            raise NotFoundError(f"there is no candidate {number}: {counted(len(self.candidates), 'was', 'were')} found")
        return self.candidates[number - 1]


class Weight(Model):
    group: str
    outcome: Literal["good", "bad"]
    applicants: float
    weight: float


class Reweighing(Model):
    """Training weights under which the outcome is independent of the group."""

    format_version: Literal[1] = 1
    data: DataIdentity
    attribute: str
    weights: list[Weight]
    notes: list[str] = Field(default=[])
    caveats: list[Note] = Field(default=[])
    """The notes, as codes and fields."""
