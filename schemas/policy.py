"""Policies: the file that an officer writes, and the resolved form that the engine judges by."""

from operator import not_
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from fairpolicy.core.normalise import name_key
from fairpolicy.schemas.base import Model, Names, Number, Share, Text, is_none
from fairpolicy.schemas.columns import MOST_ATTRIBUTES
from fairpolicy.schemas.policy_monitoring import Monitoring, MonitoringEntry
from fairpolicy.schemas.written import Written

MOST_RULES = 500


def _is_first(format_version: int) -> bool:
    """Keys that came later are left out at their defaults, so a stored policy keeps its hash when written again."""
    return format_version == 1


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
    limit_for: dict[str, Number] = Field(default={}, max_length=MOST_ATTRIBUTES, exclude_if=not_)
    """By attribute, a limit of its own. The others keep the rule's."""
    attributes: Names | None = Field(default=None, min_length=1)
    """Confines the rule to these attributes. It no longer applies to any other."""
    prohibited: Names = Field(default=[], exclude_if=not_)
    """For prohibited_inputs: words that no feature's name may hold."""
    needs_legal_sign_off: Names = Field(default=[], exclude_if=not_)
    """For prohibited_inputs: words that take a legal sign-off, in the name of a feature of a person."""
    skip_if_absent: bool = Field(default=False, exclude_if=not_)
    """For a rule on a score, a price, an amount or overrides: it is not judged where the evidence has none."""
    warning: bool = False
    """The result is shown, but does not count towards the verdict."""
    marginal_breach: Literal["fail", "fail-beyond-chance", "inconclusive"] = "fail-beyond-chance"
    """The outcome of a breach whose 95% interval crosses the limit. By default it fails, unless the interval also
    holds no gap at all."""
    marginal_pass: Literal["pass", "inconclusive"] = "pass"
    """The outcome of a pass whose 95% interval crosses the limit."""
    roll_back: bool = Field(default=False, exclude_if=not_)
    """In production, a breach of a limit on one group or on the whole model may roll back, as that of a gap does."""
    on_breach: Text | None = None
    """What to do when the rule fails."""
    source: Text | None = None
    """The regulation or decision that the rule comes from."""
    since: int = Field(default=1, ge=1, exclude_if=_is_first)
    """For a shipped rule, the format of policies that brought it. It bars no rollback to a version from before."""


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
    outcome_share_at_least: Share | None = None
    """How many of a group's booked, matured loans must have an outcome, unless weights or sampling explain the rest."""
    set_aside_below: int | None = Field(default=None, ge=0)
    """Groups with fewer applicants than this are named, and not compared."""
    set_aside: list[SetAside] | None = None
    """Groups that are named, and not compared."""
    reference_groups: dict[str, Names] | None = Field(default=None, max_length=MOST_ATTRIBUTES)
    """By attribute. The other groups are compared with these, and not with each other."""
    may_be_favoured: dict[str, Names] | None = Field(default=None, max_length=MOST_ATTRIBUTES)
    """By attribute, groups that may fare better than others, but not worse."""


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
    keeps_blanks: ClassVar[bool] = True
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

    def for_attribute(self, attribute: str | None) -> "Rule":
        """With the limit that holds for one attribute."""
        own = {name_key(name): limit for name, limit in self.limit_for.items()}.get(name_key(attribute))
        return self if own is None or self.bound is None else self.but(**{self.bound: own}, limit_for={})


class EvidenceNeeds(Model):
    group_size_at_least: int
    unknown_share_at_most: float
    outcome_balance_at_least: float
    outcome_share_at_least: float = Field(default=0, exclude_if=not_)
    set_aside_below: int
    set_aside: list[SetAside]
    reference_groups: dict[str, list[str]] = Field(default={}, exclude_if=not_)
    may_be_favoured: dict[str, list[str]] = Field(default={}, exclude_if=not_)


class Loosening(Model):
    """One way in which policies ask less than another."""

    rule: str | None
    """Absent where the change applies to all rules."""
    than: str
    change: str


class Policy(Model):
    """A policy with all that it extends worked in."""

    format_version: Literal[1, 2] = Field(default=1, exclude_if=_is_first)
    """Format 2 judges estimated groups on two estimates, and notices declined applicants who are coded as bad."""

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
    adopted_in: int | None = Field(default=None, exclude_if=is_none)
    """The record of its adoption, where it was read from the ledger as a policy in force."""

    def as_of_format(self, version: int) -> "Policy":
        """Without the rules and needs that later formats brought."""
        if version >= self.format_version:
            return self
        rules, needs = [it for it in self.rules if it.since <= version], self.evidence.but(outcome_share_at_least=0)
        return self.but(format_version=version, rules=rules, evidence=needs)
