"""The forms that a group's figure can take. Each is a weighted mean: some terms, over the weight of a base.

Terms and base both add up over applicants, so a window of time has the difference of two running sums.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairpolicy.evidence.metrics.arithmetic import Numbers, quotient
from fairpolicy.evidence.metrics.sums import EVERYONE, KINDS, SIDES_OF_CUTOFF, WITHHELD, Kinds, ScoreBin, WeightedSums

if TYPE_CHECKING:
    from fairpolicy.evidence.metrics.group import GroupCounts


class Formula(ABC):
    @abstractmethod
    def base(self, counts: "GroupCounts") -> WeightedSums:
        """The applicants on whom the figure rests."""

    @abstractmethod
    def terms(self, counts: "GroupCounts") -> list[Numbers]: ...

    def combine(self, terms: Sequence[Numbers], weight: Numbers) -> Numbers:
        """The figure, or NaN where it rests on nobody."""
        return quotient(sum(terms), weight)


@dataclass(frozen=True)
class Rate(Formula):
    """The share that some kinds of applicant have among others. One rate is an exact fraction."""

    counted: Kinds
    among: Kinds

    def weighted(self, counts: "GroupCounts") -> "GroupCounts":
        """The counts, with the weights that apply to this rate."""
        return counts.applicants if self.among == EVERYONE else counts

    def base(self, counts: "GroupCounts") -> WeightedSums:
        return self.weighted(counts).sums_of(self.among)

    def terms(self, counts: "GroupCounts") -> list[Numbers]:
        return [self.weighted(counts).weight_of(self.counted)]

    def combine(self, terms: Sequence[Numbers], weight: Numbers) -> Numbers:
        return quotient(terms[0], weight, exact=True)


@dataclass(frozen=True)
class OverrideRate(Rate):
    """A rate among those on one side of the cut-off."""

    within: bool

    def weighted(self, counts: "GroupCounts") -> "GroupCounts":
        """Of those on that side, as if none had an outcome."""
        names = (SIDES_OF_CUTOFF[decision, self.within] if outcome == "unknown" else "" for decision, outcome in KINDS)
        rows, weight, squared_weight, *_ = zip(
            *(counts.quantities.get(it, WeightedSums()) for it in names), strict=True
        )
        return type(counts)(rows, weight, squared_weight)


@dataclass(frozen=True)
class Calibration(Formula):
    """An error of the probabilities, added up over the score bins."""

    error: Callable[[ScoreBin], Numbers]
    absolute: bool = False
    """The errors of different bins do not cancel."""

    def base(self, counts: "GroupCounts") -> WeightedSums:
        return counts.scored

    def terms(self, counts: "GroupCounts") -> list[Numbers]:
        return [self.error(each) for each in counts.bins.values()]

    def combine(self, terms: Sequence[Numbers], weight: Numbers) -> Numbers:
        return quotient(sum(map(abs, terms) if self.absolute else terms), weight)


@dataclass(frozen=True)
class Mean(Formula):
    """The mean of one of the tally's quantities, which needs no outcome."""

    quantity: str

    def base(self, counts: "GroupCounts") -> WeightedSums:
        return counts.quantities.get(self.quantity, WeightedSums())

    def terms(self, counts: "GroupCounts") -> list[Numbers]:
        return [self.base(counts).total]

    def is_withheld(self, counts: "GroupCounts") -> bool:
        return WITHHELD + self.quantity in counts.quantities
