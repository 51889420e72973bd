"""Policies: the file that an officer writes, and the resolved form that the engine judges by."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, ValidationInfo, field_validator

from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.schemas.base import Model, Names, Number, Share, Text

MOST_RULES = 500


def _without_blanks(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        if {"type": "null"} in field.get("anyOf", ()):
            field["anyOf"].remove({"type": "null"})
            field.pop("default", None)


class Written(Model):
    """Part of a policy file. A key with nothing after it is a slip, never a way to remove a limit."""

    model_config = ConfigDict(json_schema_extra=_without_blanks)

    @field_validator("*", mode="before")
    @classmethod
    def _not_blank(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None and not issubclass(cls, Rule):
            raise ValueError(f"{quoted(info.field_name)} is empty")
        return value


class RuleEntry(Written):
    """A new rule, or changes to the rule with this id in the policy that is extended."""

    id: Text
    title: Text | None = None
    """The rule in plain words."""
    metric: Text | None = None
    at_least: Number | None = None
    """The lowest value that meets the rule. With no limit, the value has only to be measurable."""
    at_most: Number | None = None
    """The highest value that meets the rule."""
    attributes: Names | None = Field(default=None, min_length=1)
    """Confines the rule to these attributes."""
    warning: bool = False
    """The result is shown, but does not count towards the verdict."""
    marginal_breach: Literal["fail", "inconclusive"] = "fail"
    """The outcome of a breach whose 95% interval crosses the limit."""
    marginal_pass: Literal["pass", "inconclusive"] = "pass"
    """The outcome of a pass whose 95% interval crosses the limit."""
    on_breach: Text | None = None
    """What to do when the rule fails."""
    source: Text | None = None
    """The regulation or decision that the rule comes from."""


class SetAside(Model):
    attribute: Text
    group: Text
    reason: Text


class EvidenceEntry(Written):
    """How much evidence a rule needs before it can pass."""

    group_size_at_least: int | None = Field(default=None, ge=1)
    """Applicants for an approval rate, good payers for a true positive rate, and so on."""
    unknown_share_at_most: Share | None = None
    """Past this share of applicants with no known group, an attribute can fail but cannot pass."""
    outcome_balance_at_least: Annotated[Share, Field(gt=0)] | None = None
    """How often outcomes are known for the declined, as a share of how often for the approved."""
    set_aside_below: int | None = Field(default=None, ge=0)
    """Groups with fewer applicants than this are named, and not compared."""
    set_aside: list[SetAside] | None = None
    """Groups that are named, and not compared."""


def _divides_a_day(minutes: int) -> int:
    if 24 * 60 % minutes:
        raise ValueError(f"a tick of {minutes} minutes does not divide a day evenly. Try 15, 30 or 60")
    return minutes


_Hours = Annotated[Number, Field(gt=0, le=8784)]
_Days = Annotated[int, Field(ge=1, le=3660)]
_StandardErrors = Annotated[Number, Field(ge=0, le=100)]


class MonitoringEntry(Written):
    """How the monitor watches. What is not stated is inherited, in the end from credit-production."""

    tick_minutes: Annotated[int, Field(ge=5), AfterValidator(_divides_a_day)] | None = None
    window_hours: _Hours | None = None
    """The trailing window that each tick measures."""
    standard_errors: _StandardErrors | None = None
    """A group's window stretches until the rule's limit is this many standard errors wide."""
    longest_window_days: _Days | None = None
    small_group_standard_errors: _StandardErrors | None = None
    """A group that is still too small is in breach only this far beyond the limit."""
    labelled_share_at_least: Annotated[Share, Field(gt=0)] | None = None
    """A day counts for rules that need outcomes once this share of its approved have one."""
    outcome_window_days: _Days | None = None
    longest_outcome_window_days: _Days | None = None
    recovery_hours: _Hours | None = None
    """How long a rule must hold for a breach to be over."""
    silent_hours: _Hours | None = None
    """How long a log may have no applications."""
    unmeasured_hours: _Hours | None = None
    """How long a rule may go without being measured."""
    action: Literal["review", "rollback"] | None = None
    """What follows an alert."""


class PolicyFile(Written):
    """A fairpolicy policy."""

    policy: Text
    """The policy's name."""
    version: Text | None = None
    title: Text | None = None
    extends: Text | None = None
    """A shipped policy's name, or a file relative to this one."""
    require_attributes: Names = Field(default=[])
    """Attributes that the evidence must have."""
    evidence: EvidenceEntry = Field(default_factory=EvidenceEntry)
    monitoring: MonitoringEntry | None = None
    rules: list[RuleEntry] = Field(default=[], max_length=MOST_RULES)


class Rule(RuleEntry):
    metric: Text
    limit_from: str
    """The name of the policy that set the limit."""

    @property
    def limit(self) -> float | None:
        return self.at_most if self.at_least is None else self.at_least

    @property
    def bound(self) -> Literal["at_least", "at_most"] | None:
        """The side of the limit on which the rule holds."""
        return "at_least" if self.at_least is not None else None if self.at_most is None else "at_most"

    def applies_to(self, attribute: str | None) -> bool:
        return not self.attributes or name_key(attribute) in map(name_key, self.attributes)


class EvidenceNeeds(Model):
    group_size_at_least: int
    unknown_share_at_most: float
    outcome_balance_at_least: float
    set_aside_below: int
    set_aside: list[SetAside]


class Monitoring(Model):
    tick_minutes: int
    window_hours: float
    standard_errors: float
    longest_window_days: int
    small_group_standard_errors: float
    labelled_share_at_least: float
    outcome_window_days: int
    longest_outcome_window_days: int
    recovery_hours: float
    silent_hours: float
    unmeasured_hours: float
    action: Literal["review", "rollback"]


class Loosening(Model):
    """One way in which a policy asks less than a policy that it extends."""

    rule: str | None
    """Absent where the change applies to all rules."""
    than: str
    change: str


class Policy(Model):
    """A policy with all that it extends worked in."""

    name: str
    version: str | None = None
    title: str | None = None
    extends: list[str] = Field(default=[])
    """Nearest first."""
    require_attributes: list[str] = Field(default=[])
    evidence: EvidenceNeeds
    monitoring: Monitoring | None = None
    """Present in a policy for production."""
    rules: list[Rule] = Field(min_length=1)
    looser: list[Loosening] = Field(default=[])
