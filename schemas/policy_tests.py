"""A policy's tests: a few counts for each group, and the outcomes that an officer expects."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fairpolicy.schemas.base import Model, Number, Share, Text
from fairpolicy.schemas.columns import MOST_ATTRIBUTES
from fairpolicy.schemas.evidence import MOST_GROUPS

MOST_CASES = 1000

_Count = Annotated[int, Field(ge=0, le=10**12)]
_Outcome = Annotated[
    Literal["pass", "fail", "inconclusive"],
    BeforeValidator(lambda text: text.lower() if isinstance(text, str) else text),
]


class Decisions(Model):
    approved: _Count = 0
    declined: _Count = 0


class Spread(Model):
    mean: Annotated[Number, Field(ge=-1e12, le=1e12)]
    standard_deviation: Annotated[Number, Field(ge=0, le=1e12)]


class TestGroup(Decisions):
    """`approved` and `declined` count applicants whose outcome is not known, besides the good and bad payers."""

    good_payers: Decisions | None = None
    bad_payers: Decisions | None = None
    predicted_repayment: Share | None = None
    """The probability of repaying that the model gives each of the good and bad payers."""
    score: Spread | None = None
    """Of all of the group. Higher is better."""
    price: Spread | None = None
    """Of its approved, as is the amount."""
    amount: Spread | None = None
    overridden_to_approve: _Count = 0
    """How many of its approved the cut-off declines."""
    overridden_to_decline: _Count = 0

    def all_who_were(self, decision: Literal["approved", "declined"]) -> int:
        return sum(getattr(each, decision) for each in (self, self.good_payers, self.bad_payers) if each)

    @model_validator(mode="after")
    def _counts_somebody(self) -> Self:
        if self.overridden_to_approve > self.all_who_were("approved"):
            raise ValueError('"overridden_to_approve" counts some of the approved, and there are not so many')
        if self.overridden_to_decline > self.all_who_were("declined"):
            raise ValueError('"overridden_to_decline" counts some of the declined, and there are not so many')
        payers = [each.approved + each.declined for each in (self.good_payers, self.bad_payers) if each]
        if self.predicted_repayment is not None and not any(payers):
            raise ValueError('"predicted_repayment" needs "good_payers" or "bad_payers" to be set against')
        if not self.approved + self.declined + sum(payers):
            raise ValueError("a group needs at least one applicant")
        return self


class TestSplit(Model):
    training: _Count
    held_out: _Count

    @model_validator(mode="after")
    def _counts_somebody(self) -> Self:
        if not self.training + self.held_out:
            raise ValueError("a group needs at least one applicant")
        return self


class PolicyTest(Model):
    name: Text
    attribute: Text | None = None
    """Needed only for a rule that is confined to some attributes."""
    groups: dict[str, TestGroup] = Field(default={}, max_length=MOST_GROUPS)
    unknown: _Count = 0
    """Applicants whose group is not known."""
    held_out_split: dict[str, TestSplit] | None = Field(default=None, min_length=1, max_length=MOST_GROUPS)
    """For each group, how its good payers are split."""
    retention_months: int | None = Field(default=None, ge=0, le=1200)
    """The period that the ledger declares."""
    hours_in_breach: Annotated[Number, Field(ge=0, le=100_000)] | None = None
    """How long a fairness rule has been in breach in production."""
    days_until_dashboard: Annotated[Number, Field(ge=0, le=10_000)] | None = None
    """How long after a quarter's end its dashboard is still not published."""
    prohibited_inputs: list[Text] | None = Field(default=None, min_length=1)
    """The features of a version, for the rule that prohibits some."""
    narrowings_of_test: int | None = Field(default=None, ge=0, le=MOST_ATTRIBUTES)
    """How many attributes the version before was tested on, and this one is not."""
    waiver_days: int | None = Field(default=None, ge=0, le=10_000)
    """For how long a waiver is granted."""
    months_between_validations: int | None = Field(default=None, ge=0, le=1200)
    """How long ago the last validation was."""
    days_until_review: Annotated[Number, Field(ge=0, le=10_000)] | None = None
    """How long a review has been open."""
    expect: dict[str, _Outcome] = Field(min_length=1)
    """The outcome of each rule, by its id."""


class PolicyTestFile(Model):
    """Tests of a fairpolicy policy."""

    policy: Text
    """A shipped policy's name, or a file relative to this one."""
    cases: list[PolicyTest] = Field(min_length=1, max_length=MOST_CASES)
