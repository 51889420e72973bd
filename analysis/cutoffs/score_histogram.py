"""The finely binned tally as arrays: applicants who share a score bin, a group, a decision and an outcome.

Each attribute has a histogram of its own, so the cost grows with the sum of their groups, not with the product.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairpolicy.evidence.metrics.attribute import AttributeCounts, attributes_of
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.sums import KIND_INDEX, KINDS
from fairpolicy.evidence.tally.model import UNIT, GroupTally, Tally, reading_order
from fairpolicy.schemas.evidence import Evidence

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]

_OUTCOMES = 3
_EVERYONE = "all applicants"


@dataclass(frozen=True)
class ScoreHistogram:
    cutoffs: list[float]
    """Strictest first."""
    names: list[str]
    """The groups. The index after the last is for those whose group is not known."""
    place: Indexes
    """The index of the strictest cut-off that approves each cell."""
    group: Indexes
    deciding_group: Indexes
    """The cell's group in the attribute that may have a cut-off for each."""
    was_approved: Flags
    outcome: Indexes
    """0 for good payers, 1 for bad, 2 for not known, as in `KINDS`."""
    sums: Floats
    """Rows, weights and squared weights, each with an entry for every cell."""
    segment: Indexes
    segments: list[str | None]
    """By index. None alone where the evidence has no segments."""
    measured: Mapping[str | None, AttributeCounts]
    """By segment, the counts under the decisions that were recorded. None stands for all."""
    current_segment: str | None = None
    weighs_outcomes_only: bool = False
    """The weights are for reject inference, and an approval rate counts rows."""

    @property
    def applicants(self) -> Floats:
        """What each cell counts for in an approval rate."""
        return np.asarray(self.sums[0 if self.weighs_outcomes_only else 1])

    def within(self, segment: str | None) -> "ScoreHistogram":
        """With nobody in the other segments."""
        if segment is None:
            return self
        return replace(self, sums=self.sums * (self.segment == self.segments.index(segment)), current_segment=segment)

    def running(self, amounts: Floats) -> Floats:
        """By group and cut-off, the sum of an amount over the cells that are approved."""
        groups, size = len(self.names) + 1, len(self.cutoffs)
        sums: Floats = np.bincount(self.group * size + self.place, amounts, groups * size).astype(float)
        return sums.reshape(groups, size).cumsum(axis=1)

    def curves(self) -> GroupCounts:
        """The counts under every cut-off: each is an array, by group and cut-off."""
        approved = np.array(
            [[self.running(each * (self.outcome == side)) for side in range(_OUTCOMES)] for each in self.sums]
        )
        return self.as_counts(np.concatenate([approved, approved[..., -1:] - approved], axis=1))

    def by_kind(self, approved: Flags) -> Floats:
        """The three sums by kind of applicant and group, if these cells are approved."""
        groups = len(self.names) + 1
        slots = (self.outcome + _OUTCOMES * ~approved) * groups + self.group
        sums = np.array([np.bincount(slots, each, len(KINDS) * groups) for each in self.sums], dtype=float)
        return sums.reshape(len(self.sums), len(KINDS), groups)

    def as_counts(self, sums: Floats) -> GroupCounts:
        """From an array that runs over the three sums, then the kinds of applicant."""
        rows, weight, squared = map(list, sums)
        return GroupCounts(rows, weight, squared, weighs_outcomes_only=self.weighs_outcomes_only)

    def counts(self, approved: Flags) -> AttributeCounts:
        """What the engine judges, if these cells are approved."""
        *totals, unknown = (
            GroupCounts(_whole(rows), _whole(weight), _whole(squared), weighs_outcomes_only=self.weighs_outcomes_only)
            for rows, weight, squared in np.moveaxis(self.by_kind(approved), -1, 0).tolist()
        )
        measured = self.measured[self.current_segment]
        groups = {name: each for name, each in zip(self.names, totals, strict=True) if name in measured.groups}
        return measured._replace(groups=groups, unknown=unknown, intervals=None, recorded=measured.groups)

    def totals(self, approved: Flags) -> GroupCounts:
        """For the histogram of all applicants."""
        return self.counts(approved).groups[_EVERYONE]


Histograms = Mapping[str | None, ScoreHistogram]
"""By attribute. Under None, all applicants are one group."""


def histograms_of(parts: dict[tuple[Any, ...], Tally], evidence: Evidence, per_group: str | None = None) -> Histograms:
    """From tallies whose first key is the cut-off. Beside other attributes, each holds one group of `per_group`.

    Applicants without a score are left out.
    """
    columns = evidence.settings.columns
    scored = [(key[0], tally) for key, tally in parts.items() if key[0] is not None and tally.overall]
    cutoffs = sorted({cutoff for cutoff, _ in scored}, reverse=columns.higher_score_is_better)
    segments: list[str | None] = [*(each.name for each in evidence.segments)] or [None]
    measured = dict(_measured(evidence))
    names = {each.name: {name for _, it in scored for name in it.attributes[each.name]} for each in evidence.attributes}
    ordered = {each: sorted(filter(None, found), key=_in_reading_order) for each, found in names.items()}
    places, segment_index = _positions(cutoffs), _positions(segments)
    deciding_index = _positions([*ordered[per_group], None] if per_group else [None])

    def histogram(attribute: str | None) -> ScoreHistogram:
        groups = [_EVERYONE] if attribute is None else ordered[attribute]
        index, labels, amounts = _positions([*groups, None]), [], []
        for cutoff, tally in scored:
            for segment, part in tally.segments.items() or [(None, tally)]:
                for name, deciding, group in _groups_of(part, attribute, per_group):
                    shared = places[cutoff], deciding_index[deciding], segment_index[segment]
                    for slot, sums in group.items():
                        labels.append((*shared, index[name], KIND_INDEX[slot[:2]]))
                        amounts.append((sums.rows / UNIT, sums.weight / UNIT, sums.squared_weight / UNIT))
        # In a fixed order, so that no sum depends on the order in which an engine gave its rows.
        labelled, summed = np.array(labels).T, np.array(amounts).T
        order = np.lexsort((*summed, *labelled))
        place, deciding_group, in_segment, member, kind = labelled[:, order]
        return ScoreHistogram(
            cutoffs=[float(each) + 0.0 for each in cutoffs],
            names=groups,
            place=place,
            group=member,
            deciding_group=deciding_group,
            was_approved=kind < _OUTCOMES,
            outcome=kind % _OUTCOMES,
            sums=summed[:, order],
            segment=in_segment,
            segments=segments,
            measured={segment: measured[segment, attribute] for segment in {None, *segments}},
            weighs_outcomes_only=any(tally.overall.weighs_outcomes_only for _, tally in scored),
        )

    return {attribute: histogram(attribute) for attribute in (None, *ordered)}


def _groups_of(
    tally: Tally, attribute: str | None, per_group: str | None
) -> list[tuple[str | None, str | None, GroupTally]]:
    """Each one's name, the group of `per_group` that it lies in, and its counts."""
    deciding = tally.attributes[per_group] if per_group else {None: tally.overall}
    if attribute is None or attribute == per_group:
        return [(name if attribute else _EVERYONE, name, group) for name, group in deciding.items()]
    [only] = deciding
    return [(name, only, group) for name, group in tally.attributes[attribute].items()]


def _in_reading_order(name: str) -> tuple[object, str]:
    return reading_order(name), name


def _whole(amounts: list[float]) -> list[float]:
    """As a bundle has them."""
    return [int(each) if each.is_integer() else each for each in amounts]


def _positions(ordered: list[Any]) -> dict[Any, int]:
    return {value: number for number, value in enumerate(ordered)}


def _measured(evidence: Evidence) -> Iterator[tuple[tuple[str | None, str | None], AttributeCounts]]:
    for segment in (None, *(each.name for each in evidence.segments)):
        part = evidence if segment is None else evidence.of_segment(segment)
        yield (segment, None), AttributeCounts.of_groups("", [part.overall.but(name=_EVERYONE)])
        yield from (((segment, each.name), each) for each in attributes_of(part).values())
