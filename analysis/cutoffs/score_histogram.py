"""The finely binned tally as arrays: applicants who share a score bin, groups, a decision and an outcome.

Applicants in one cell are alike in all that the search sees. So dealing each cell's count into two at
random is dealing the rows, but it needs no id, and does not depend on row order or on how a file is saved.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairpolicy.evidence.metrics.attribute import AttributeCounts, attributes_of
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.sums import KIND_INDEX, KINDS
from fairpolicy.evidence.tally.model import UNIT, Tally, reading_order
from fairpolicy.schemas.evidence import Evidence

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]

_OUTCOMES = 3


@dataclass(frozen=True)
class ScoreHistogram:
    cutoffs: list[float]
    """Strictest first."""
    names: dict[str, list[str]]
    """Each attribute's groups. The index after the last is for those whose group is not known."""
    place: Indexes
    """The index of the strictest cut-off that approves each cell."""
    groups: dict[str, Indexes]
    was_approved: Flags
    outcome: Indexes
    """0 for good payers, 1 for bad, 2 for not known, as in `KINDS`."""
    sums: Floats
    """Rows, weights and squared weights, each with an entry for every cell."""
    segment: Indexes
    segments: list[str | None]
    """By index. None alone where the evidence has no segments."""
    measured: Mapping[tuple[str | None, str | None], AttributeCounts]
    """By segment and attribute, the counts under the decisions that were recorded. None stands for all."""
    current_segment: str | None = None
    weighs_outcomes_only: bool = False
    """The weights are for reject inference, and an approval rate counts rows."""

    @property
    def applicants(self) -> Floats:
        """What each cell counts for in an approval rate."""
        return np.asarray(self.sums[0 if self.weighs_outcomes_only else 1])

    @classmethod
    def of(cls, parts: dict[tuple[Any, ...], Tally], evidence: Evidence) -> "ScoreHistogram":
        """From tallies whose first key is the cut-off. Applicants without a score are left out."""
        columns = evidence.settings.columns
        attributes = columns.attribute_names
        segments: list[str | None] = [*(each.name for each in evidence.segments)] or [None]
        found = [
            (key[0], name, *cell)
            for key, tally in parts.items()
            if key[0] is not None
            for name, part in tally.segments.items() or [(None, tally)]
            for cell in _joint(part, attributes)
        ]
        cutoff, segment, kind, *groups, rows, weight, squared_weight = zip(*found, strict=True)
        cutoffs = sorted(set(cutoff), reverse=columns.higher_score_is_better)
        names = [sorted(set(each) - {None}, key=lambda name: (reading_order(name), name)) for each in groups]
        labels = [_indexes(cutoff, cutoffs), np.array(kind), _indexes(segment, segments)]
        labels += [_indexes(each, [*known, None]) for each, known in zip(groups, names, strict=True)]
        # Two spellings of a group make one cell, and the cells' order depends on nothing but their content.
        (place, kinds, in_segment, *members), same = np.unique(np.array(labels), axis=1, return_inverse=True)
        sums = [[units / UNIT for units in each] for each in (rows, weight, squared_weight)]
        return cls(
            cutoffs=[float(each) + 0.0 for each in cutoffs],
            names=dict(zip(attributes, names, strict=True)),
            place=place,
            groups=dict(zip(attributes, members, strict=True)),
            was_approved=kinds < _OUTCOMES,
            outcome=kinds % _OUTCOMES,
            sums=np.array([np.bincount(same.ravel(), each) for each in sums]),
            segment=in_segment,
            segments=segments,
            measured=dict(_measured(evidence)),
            weighs_outcomes_only=any(tally.overall.weighs_outcomes_only for tally in parts.values()),
        )

    def halves(self, seed: int) -> tuple["ScoreHistogram", "ScoreHistogram"]:
        """Each applicant goes to one half or the other, on the toss of a seeded coin."""
        generator = np.random.default_rng(seed)
        rows = self.sums[0]
        part, whole = np.modf(rows)
        dealt = generator.binomial(whole.astype(np.int64), 0.5) + part * generator.integers(2, size=len(rows))
        first = np.where(self.sums == rows, dealt, self.sums * (dealt / np.where(rows > 0, rows, 1)))
        return replace(self, sums=first), replace(self, sums=np.maximum(0, self.sums - first))

    def within(self, segment: str | None) -> "ScoreHistogram":
        """With nobody in the other segments."""
        if segment is None:
            return self
        return replace(self, sums=self.sums * (self.segment == self.segments.index(segment)), current_segment=segment)

    def _members(self, attribute: str | None) -> tuple[Indexes, int]:
        if attribute is None:
            return np.zeros_like(self.place), 1
        return self.groups[attribute], len(self.names[attribute]) + 1

    def running(self, amounts: Floats, attribute: str | None) -> Floats:
        """By group and cut-off, the sum of an amount over the cells that are approved."""
        members, groups = self._members(attribute)
        size = len(self.cutoffs)
        sums: Floats = np.bincount(members * size + self.place, amounts, groups * size).astype(float)
        return sums.reshape(groups, size).cumsum(axis=1)

    def curves(self, attribute: str | None) -> GroupCounts:
        """The counts under every cut-off: each is an array, by group and cut-off."""
        approved = np.array(
            [
                [self.running(each * (self.outcome == side), attribute) for side in range(_OUTCOMES)]
                for each in self.sums
            ]
        )
        rows, weight, squared = map(list, np.concatenate([approved, approved[..., -1:] - approved], axis=1))
        return GroupCounts(rows, weight, squared, weighs_outcomes_only=self.weighs_outcomes_only)

    def counts_by(self, attribute: str | None, approved: Flags) -> AttributeCounts:
        """What the engine judges, if these cells are approved. Without an attribute, all are one group."""
        members, groups = self._members(attribute)
        slots = members * len(KINDS) + self.outcome + _OUTCOMES * ~approved
        sums = np.array([np.bincount(slots, each, groups * len(KINDS)) for each in self.sums])
        by_group = sums.reshape(len(self.sums), groups, len(KINDS)).swapaxes(0, 1).tolist()
        totals = [
            GroupCounts(_whole(rows), _whole(weight), _whole(squared), weighs_outcomes_only=self.weighs_outcomes_only)
            for rows, weight, squared in by_group
        ]
        measured = self.measured[self.current_segment, attribute]
        names = ["all applicants"] if attribute is None else self.names[attribute]
        groups_found = {name: each for name, each in zip(names, totals, strict=False) if name in measured.groups}
        unknown = GroupCounts() if attribute is None else totals[-1]
        return measured._replace(groups=groups_found, unknown=unknown, intervals=None, recorded=measured.groups)

    def totals(self, approved: Flags) -> GroupCounts:
        [everyone] = self.counts_by(None, approved).groups.values()
        return everyone


def _whole(amounts: list[float]) -> list[float]:
    """As a bundle has them."""
    return [int(each) if each.is_integer() else each for each in amounts]


def _indexes(values: tuple[Any, ...], ordered: list[Any]) -> Indexes:
    index = {value: number for number, value in enumerate(ordered)}
    return np.array([index[value] for value in values])


def _joint(tally: Tally, attributes: list[str]) -> Iterator[tuple[Any, ...]]:
    """The kind, the group in each attribute, and the three sums.

    The keys leave at most one attribute with several groups in a part, unless several are estimated.
    Those are taken to be independent.
    """
    groups = [tally.attributes[attribute] for attribute in attributes]
    for names in product(*groups):
        tallies = [each[name] for each, name in zip(groups, names, strict=True)]
        first, *others = [each for each, beside in zip(tallies, groups, strict=True) if len(beside) > 1] or tallies[:1]
        for slot, sums in first.items():
            amounts = list(sums[:3])
            for other in others:
                shares = zip(amounts, other.get(slot, (0, 0, 0)), tally.overall[slot], strict=False)
                amounts = [whole and amount * part // whole for amount, part, whole in shares]
            yield KIND_INDEX[slot[:2]], *names, *amounts


def _measured(evidence: Evidence) -> Iterator[tuple[tuple[str | None, str | None], AttributeCounts]]:
    for segment in (None, *(each.name for each in evidence.segments)):
        part = evidence if segment is None else evidence.of_segment(segment)
        yield (segment, None), AttributeCounts.of_groups("", [part.overall])
        yield from (((segment, each.name), each) for each in attributes_of(part).values())
