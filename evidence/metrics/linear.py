"""The linear estimate for groups that are known only as probabilities.

Weighting each applicant by the probabilities mixes the groups, and so narrows every gap. The linear estimate unmixes
them: with A the sum of p pT over the applicants, and b any of the groups' weighted sums, each group's own mean is in
A^-1 b. It is right where a decision follows the true group, and too wide where it follows only what the proxy sees.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import isclose, sqrt
from operator import mul
from typing import NamedTuple

from fairpolicy.evidence.metrics.arithmetic import Numbers
from fairpolicy.evidence.metrics.disparities import GroupFigure
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import MEASURES
from fairpolicy.evidence.metrics.sums import MARKS, OVERLAP, ScoreBin, WeightedSums, overlap_with

Matrix = list[list[float]]


class Unmixing(NamedTuple):
    groups: list[str]
    inverse: Matrix
    """Of A."""
    sizes: list[float]
    """The sum of each row of A, which is the group's weight."""

    @classmethod
    def of(cls, groups: Mapping[str, GroupCounts]) -> "Unmixing | None":
        """None where the probabilities cannot tell the groups apart. The groups must have their overlaps."""
        overlaps = _overlaps(groups)
        inverse = _inverse(overlaps)
        return None if inverse is None else cls(list(groups), inverse, [sum(row) for row in overlaps])

    def inflation(self, group: str) -> float:
        """How many times the variance of the weighted estimate that of the linear one is."""
        place = self.groups.index(group)
        return max(1.0, self.sizes[place] * self.inverse[place][place])

    def counts(self, group: str, mixed: Mapping[str, GroupCounts]) -> GroupCounts:
        """The sums that the group's own applicants are estimated to have. Noise can make one negative."""
        place, parts = self.groups.index(group), [mixed.get(name, GroupCounts()) for name in self.groups]
        factors = [self.sizes[place] * each for each in self.inverse[place]]

        def unmixed(vectors: Iterable[Sequence[Numbers]]) -> list[Numbers]:
            return [sum(map(mul, factors, column)) for column in zip(*vectors, strict=True)]

        def of_bin(number: int) -> ScoreBin:
            sides = zip(*(each.bins.get(number, ScoreBin()) for each in parts), strict=True)
            return ScoreBin(*(WeightedSums(*unmixed(side)) for side in sides))

        bins = {number: of_bin(number) for number in sorted({number for each in parts for number in each.bins})}
        rows, weight = unmixed(each.rows for each in parts), unmixed(each.weight for each in parts)
        quantities = {
            name: WeightedSums(*unmixed(each.quantities.get(name, WeightedSums()) for each in parts))
            for name in {name for each in parts for name in each.quantities if not name.startswith((OVERLAP, *MARKS))}
        }
        inferred = mixed[group].weighs_outcomes_only
        return GroupCounts(rows, weight, weight, bins, quantities, weighs_outcomes_only=inferred)

    def figure(self, measure: str, weighted: GroupFigure, mixed: Mapping[str, GroupCounts]) -> GroupFigure:
        """A group's linear figure, from its weighted one. Where it rests on nobody, its support is 0."""
        defined, counts = MEASURES[measure], self.counts(weighted.group, mixed)
        if defined.formula.base(counts).weight <= 0:
            return weighted._replace(support=0)
        value = min(max(float(counts.estimate(measure)), defined.lowest), defined.highest)
        inflation, interval = self.inflation(weighted.group), None
        if weighted.interval:
            low, high = (value + (end - float(weighted.value)) * sqrt(inflation) for end in weighted.interval)
            interval = max(low, defined.lowest), min(high, defined.highest)
        return GroupFigure(weighted.group, value, weighted.support / inflation, interval)


def has_overlaps(groups: Mapping[str, GroupCounts]) -> bool:
    """Whether every applicant's products of probabilities were summed. Format 1 has none."""
    sizes = (each.applicants.weight_of() for each in groups.values())
    return all(
        isclose(sum(row), size, rel_tol=1e-4, abs_tol=1e-3) for row, size in zip(_overlaps(groups), sizes, strict=True)
    )


def _overlaps(groups: Mapping[str, GroupCounts]) -> Matrix:
    def overlap(counts: GroupCounts, other: str) -> float:
        sums = counts.quantities.get(overlap_with(other), WeightedSums())
        return float(sums.rows if counts.weighs_outcomes_only else sums.weight)

    return [[overlap(counts, other) for other in groups] for counts in groups.values()]


def _inverse(matrix: Matrix) -> Matrix | None:
    """By Gauss and Jordan, since `check` does not load NumPy. A sum of p pT needs no pivoting."""
    size = len(matrix)
    rows = [[*row, *(float(column == place) for column in range(size))] for place, row in enumerate(matrix)]
    for place in range(size):
        pivot = rows[place][place]
        if pivot <= 1e-9 * matrix[place][place]:
            return None
        scaled = [each / pivot for each in rows[place]]
        rows = [[mine - row[place] * its for mine, its in zip(row, scaled, strict=True)] for row in rows]
        rows[place] = scaled
    return [row[size:] for row in rows]
