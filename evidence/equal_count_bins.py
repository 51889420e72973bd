"""Bins of the score that hold about as many applicants each. They are for reliability diagrams, and judge nothing."""

from collections import Counter

from fairpolicy.evidence.tally.model import GroupTally, Tally
from fairpolicy.schemas.evidence import BinnedGroup, Cell


def in_equal_count_bins(fine: Tally, bins: int) -> list[BinnedGroup]:
    """From a tally in far finer bins. All groups share the edges, so their diagrams can be compared."""
    numbers = _numbers(fine.overall, bins)
    return [
        BinnedGroup(attribute=attribute, group=name, cells=cells)
        for attribute, groups in fine.attributes.items()
        for name in sorted(groups, key=lambda each: each or "")
        if (cells := _merged(groups[name], numbers))
    ]


def _numbers(everybody: GroupTally, bins: int) -> dict[int, int]:
    """Each fine bin goes where its middle applicant falls. Tied scores are never parted, so bins can be fewer."""
    rows = Counter[int]()
    for slot, sums in everybody.items():
        if slot.bin:
            rows[slot.bin] += sums.rows
    numbers, before, total = {}, 0, rows.total() or 1
    for fine in sorted(rows):
        numbers[fine] = min(bins, (2 * before + rows[fine]) * bins // (2 * total) + 1)
        before += rows[fine]
    return numbers


def _merged(group: GroupTally, numbers: dict[int, int]) -> list[Cell]:
    merged = GroupTally()
    merged.weighs_outcomes_only = group.weighs_outcomes_only
    for slot, sums in group.items():
        if slot.bin:
            merged.add(slot._replace(bin=numbers[slot.bin]), sums)
    return merged.cells()
