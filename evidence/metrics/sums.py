"""The kinds of applicant, and the sums that the tally keeps of them."""

from math import sqrt
from typing import NamedTuple

from fairpolicy.evidence.metrics.arithmetic import Numbers, effective_size, quotient

KINDS = [(decision, outcome) for decision in ("approved", "declined") for outcome in ("good", "bad", "unknown")]
"""The six kinds of applicant, in the order of every list of six."""
KIND_INDEX = {kind: index for index, kind in enumerate(KINDS)}
APPROVED_GOOD, APPROVED_BAD, APPROVED_UNKNOWN, DECLINED_GOOD, DECLINED_BAD, DECLINED_UNKNOWN = range(len(KINDS))

Kinds = tuple[int, ...]
APPROVED = (APPROVED_GOOD, APPROVED_BAD, APPROVED_UNKNOWN)
DECLINED = (DECLINED_GOOD, DECLINED_BAD, DECLINED_UNKNOWN)
GOOD = (APPROVED_GOOD, DECLINED_GOOD)
BAD = (APPROVED_BAD, DECLINED_BAD)
APPROVED_WITH_OUTCOME = (APPROVED_GOOD, APPROVED_BAD)
WITH_OUTCOME = (APPROVED_GOOD, APPROVED_BAD, DECLINED_GOOD, DECLINED_BAD)
WITHOUT_OUTCOME = (APPROVED_UNKNOWN, DECLINED_UNKNOWN)
EVERYONE = APPROVED + DECLINED
ROUNDING = 1e-11
"""The most by which one applicant can make some sums disagree, since each term is rounded to twelve decimals."""
EXCUSED = "excused"
"""The quantity of approved applicants who are not expected to have an outcome: not booked, matured or sampled."""
SCORE, PRICE, AMOUNT = "score", "price", "amount"
"""Quantities. The score is turned so that higher is better. Only the approved have a price or an amount."""
SIDES_OF_CUTOFF = {
    (decision, within): f"{decision}_{'within' if within else 'beyond'}_cutoff"
    for decision in ("approved", "declined")
    for within in (True, False)
}
"""The quantities that count applicants by their decision, and by whether the cut-off would approve them."""
OVERLAP = "overlap:"
FEWEST_PEOPLE = 10
"""A figure that rests on fewer tells too much about each of them."""
WITHHELD, ROUNDED = MARKS = "withheld:", "rounded:"
"""Before a quantity's name, each marks a group whose sums of it are not exact, and holds those of all applicants."""


def overlap_with(group: str) -> str:
    """The quantity of an estimated group that holds the products of its probability with another group's."""
    return OVERLAP + group


class WeightedSums(NamedTuple):
    """Some applicants, and the weighted sums of a number that each has: a probability of repaying, say."""

    rows: Numbers = 0
    weight: Numbers = 0
    squared_weight: Numbers = 0
    total: Numbers = 0
    squared_total: Numbers = 0

    @property
    def size(self) -> Numbers:
        """How many unweighted applicants would give as much support."""
        return effective_size(self.rows, self.weight, self.squared_weight)

    @property
    def deviation(self) -> float:
        """The standard deviation of single numbers, and 0 of none."""
        mean, mean_square = (quotient(each, self.weight, 0) for each in (self.total, self.squared_total))
        return sqrt(max(0, mean_square - mean**2))

    def plus(self, *others: "WeightedSums") -> "WeightedSums":
        return WeightedSums._make(map(sum, zip(self, *others, strict=True)))


class ScoreBin(NamedTuple):
    """The good and bad payers whose probability of repaying lies in one bin."""

    good: WeightedSums = WeightedSums()
    bad: WeightedSums = WeightedSums()

    @property
    def both(self) -> WeightedSums:
        return self.good.plus(self.bad)

    def residual(self) -> Numbers:
        """Observed minus predicted repayments."""
        return self.good.weight - self.good.total - self.bad.total

    def squared_error(self) -> Numbers:
        return self.good.weight - 2 * self.good.total + self.good.squared_total + self.bad.squared_total
