"""What `investigate` finds. Each gap is signed so that above 0 is worse for the group than for its reference."""

from typing import Literal

from pydantic import Field

from fairpolicy.schemas.base import Interval, Model, Note
from fairpolicy.schemas.evidence import DataIdentity, ModelIdentity, RowCounts
from fairpolicy.schemas.results.files import Report

SIGNIFICANCE = 0.05
APPROVALS = "approval_rate"
PROXY_FROM, IDLE_BELOW = 0.65, 0.55
"""An idle proxy has at least the first AUC for the groups, and less than the second for repayment."""


class Pair(Model):
    attribute: str
    group: str
    reference: str


class Controlled(Model):
    """The gap that remains after the controls."""

    gap: float
    """For approvals, the mean effect on the group's own applicants. Otherwise in the measure's own unit."""
    interval: Interval
    decline_odds_ratio: float | None = None
    decline_odds_interval: Interval | None = None
    p_value: float
    adjusted_p_value: float
    """For the number of controlled gaps in this measure."""

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p_value < SIGNIFICANCE


class GroupComparison(Pair):
    segment: str | None = None
    """Absent where all applicants are compared."""
    measure: str
    value: float
    reference_value: float
    applicants: float
    """The rows behind the group's value."""
    reference_applicants: float
    is_small: bool
    """One of the two rests on fewer applicants than the policies ask for."""
    is_aside: bool = False
    """The group is set aside, is HMDA's "Joint", or fares better and may be favoured. It leads only if a rule fails."""
    gap: float
    interval: Interval
    """The gap's 95% interval, for this pair alone."""
    ratio: float | None = None
    """The group's rate over the reference's. For approvals, the adverse impact ratio."""
    standardized_mean_difference: float | None = None
    """The gap in a mean, over the standard deviation among all applicants."""
    shortfall: float | None = None
    """The applicants of the group who would be decided otherwise at the reference's rate. 0 where it fares better."""
    linear_gap: float | None = None
    """For estimated groups, the estimate that unmixes them. The true gap tends to lie between `gap` and this."""
    test: Literal["fisher", "fisher-effective", "welch"]
    """With weights or estimated groups, Fisher's test is on the effective numbers of applicants, and is not exact."""
    p_value: float
    """Two-sided."""
    adjusted_p_value: float
    """By Holm's method, for the comparisons in this measure: of all applicants, or else within segments."""
    controlled: Controlled | None = None
    not_controlled: Note | None = None
    """Why the controls give no figure."""

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p_value < SIGNIFICANCE


class SegmentSplit(Pair):
    """A gap, as the part within segments and the part from the two groups' different mix of segments."""

    by: str
    measure: str
    gap: float
    within: float
    within_interval: Interval
    mix: float
    mix_interval: Interval


class Driver(Pair):
    feature: str
    part: float
    """Of the gap, in the unit of the fit's target."""
    share: float | None
    """Absent where the gap could be chance, since shares of it would be noise."""
    proxy_auc: float
    """How well the feature alone tells the group from the reference: from 0.5, not at all, to 1."""
    repayment_auc: float | None
    """How well it alone tells good payers from bad. Absent without enough outcomes."""
    is_idle_proxy: bool
    """It adds to the gap and tells the groups apart, yet says little about repayment."""


class ExplainedGap(Pair):
    gap: float
    """In the fit's target."""
    unexplained: float | None
    """The share that no feature carries. With the features' shares, it adds up to 1."""


class TangledPair(Model):
    features: tuple[str, str]
    correlation: float


class DriverFit(Model):
    method: Literal["additive", "contributions"]
    target: Literal["score", "log_odds", "decision"]
    """What the features explain: the score, its log-odds where those fit better, or the decision if there is none."""
    r_squared: float
    rows: int
    is_sample: bool
    seed: int
    tangled: list[TangledPair]
    """Too correlated to tell apart. Read the shares of each pair as one."""
    gaps: list[ExplainedGap]


class Investigation(Model):
    """It holds no applicant's row or id."""

    model: ModelIdentity
    data: DataIdentity
    rows: RowCounts
    finding: list[str] = Field(default=[])
    """In three sentences."""
    references: dict[str, str]
    """By attribute."""
    controls: list[str]
    comparisons: list[GroupComparison]
    """Those of all applicants, then those within segments."""
    segment_splits: list[SegmentSplit]
    drivers: list[Driver]
    """For each pair, the feature that adds most to its gap first."""
    driver_fit: DriverFit | None
    caveats: list[Note]
    notes: list[str] = Field(default=[])
    """The caveats in words."""
    page: Report | None = None

    def drivers_of(self, pair: Pair) -> list[Driver]:
        return [each for each in self.drivers if is_same_pair(each, pair)]


def is_same_pair(one: Pair, other: Pair) -> bool:
    return (one.attribute, one.group) == (other.attribute, other.group)
