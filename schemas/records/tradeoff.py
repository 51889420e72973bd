"""The trade-off between fairness and utility, as the mitigation section of a registration holds it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fairpolicy.schemas.base import Model, Number, Share, Text, is_none
from fairpolicy.schemas.records.search import Search

MOST_POINTS = 200

UtilityMeasure = Literal["profit", "accuracy", "approval_rate"]


class TradeOffPoint(Model):
    """One way of deciding, with how fair and how useful it is."""

    fairness: Number
    """The value of the trade-off's metric."""
    utility: Number
    """The value of the trade-off's measure of utility."""
    cutoff: Number | None = None
    """Where one cut-off serves everybody."""
    approval_rate: Share | None = None


class TradeOff(Model):
    """Fairness against utility: the alternatives that were weighed, and the one that was chosen."""

    metric: Text
    """What `fairness` measures, such as disparate_impact_ratio."""
    attribute: Text
    rule: Text | None = None
    limit: Number | None = None
    bound: Literal["at_least", "at_most"] | None = None
    """The side of the limit on which the rule holds."""
    utility: UtilityMeasure
    """What `utility` measures. Profit is per applicant."""
    before: TradeOffPoint | None = None
    """The decisions without the mitigation, where there were any."""
    chosen: TradeOffPoint
    curve: list[TradeOffPoint] = Field(default=[], max_length=MOST_POINTS)
    """One common cut-off at each point, strictest first. Empty for a model that was retrained."""
    search: Search | None = Field(default=None, exclude_if=is_none)
    """Every model that `alternatives` tried."""

    @model_validator(mode="after")
    def _limit_has_a_side(self) -> Self:
        if (self.limit is None) != (self.bound is None):
            raise ValueError('"limit" and "bound" go together')
        return self
