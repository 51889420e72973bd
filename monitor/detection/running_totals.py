"""One attribute's tallies over time, as running sums, so that every window costs one subtraction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fairpolicy.evidence.metrics.attribute import unknown_share
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.sums import KINDS, ScoreBin, WeightedSums
from fairpolicy.evidence.tally.model import UNIT, Slot, Sums, Tally, new_cell, reading_order
from fairpolicy.schemas.evidence import Cell

Floats = NDArray[np.float64]
Positions = NDArray[np.int64]
HOUR_SECONDS = 3600
DAY_SECONDS = 24 * HOUR_SECONDS


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def seconds_of(time: datetime) -> int:
    return int(time.timestamp())


@dataclass(frozen=True)
class Timeline:
    """Time is cut into periods of `step` seconds, numbered from 1970. Position p is the start of period first + p."""

    attribute: str
    groups: list[str]
    slots: list[Slot]
    step: int
    first: int
    sums: Floats
    """All that came before each position: by position, group (the unknown last), slot and field of `Sums`."""
    weighs_outcomes_only: bool = False

    @classmethod
    def of_periods(
        cls, attribute: str, groups: list[str], slots: list[Slot], step: int, first: int, each: Floats
    ) -> Self:
        sums = np.zeros((len(each) + 1, *each.shape[1:]))
        np.cumsum(each, axis=0, out=sums[1:])
        return cls(attribute, groups, slots, step, first, sums)

    @classmethod
    def of_tallies(cls, attribute: str, tallies: Mapping[int, Tally], step: int) -> Self:
        """`tallies` are by the number of their period."""
        entries = [
            (period, group, slot, sums)
            for period, tally in tallies.items()
            for group, counts in tally.attributes.get(attribute, {}).items()
            for slot, sums in counts.items()
        ]
        if not entries:
            return cls(attribute, [], [], step, 0, np.zeros((1, 1, 0, len(Sums._fields))))
        periods, names, kinds, sums = zip(*entries, strict=True)
        groups = sorted(set(names) - {None}, key=reading_order)
        slots = sorted(set(kinds), key=Slot.order)
        first = min(periods)
        each = np.zeros((max(periods) - first + 1, len(groups) + 1, len(slots), len(Sums._fields)))
        amounts = np.array(sums, dtype=float) / UNIT
        # Whole counts must stay whole, since limits are compared exactly.
        amounts = np.where(np.abs(amounts - amounts.round()) < 1e-15 * amounts, amounts.round(), amounts)
        each[np.array(periods) - first, _places(names, [*groups, None]), _places(kinds, slots)] = amounts
        inferred = any(tally.overall.weighs_outcomes_only for tally in tallies.values())
        return replace(cls.of_periods(attribute, groups, slots, step, first, each), weighs_outcomes_only=inferred)

    def positions(self, times: Positions) -> Positions:
        return np.clip(times // self.step - self.first, 0, len(self.sums) - 1)

    def time(self, position: int) -> datetime:
        return moment((self.first + position) * self.step)

    @cached_property
    def counts(self) -> GroupCounts:
        """All that came before each position. Each count is an array, by position and group."""

        def sums(wanted: Callable[[Slot], bool]) -> WeightedSums:
            places = [place for place, slot in enumerate(self.slots) if wanted(slot)]
            return WeightedSums(*np.moveaxis(self.sums[:, :, places].sum(axis=2), 2, 0))

        def of_kind(kind: tuple[str, str]) -> WeightedSums:
            return sums(lambda slot: (slot.decision, slot.outcome) == kind)

        def of_bin(number: int, outcome: str) -> WeightedSums:
            return sums(lambda slot: (slot.bin, slot.outcome) == (number, outcome))

        rows, weight, squared_weight, *_ = zip(*map(of_kind, KINDS), strict=True)
        numbers = sorted({slot.bin for slot in self.slots if slot.bin}) or [1]
        bins = {number: ScoreBin(of_bin(number, "good"), of_bin(number, "bad")) for number in numbers}
        return GroupCounts(rows, weight, squared_weight, bins, weighs_outcomes_only=self.weighs_outcomes_only)

    def unknown_share(self, start: Positions, end: Positions) -> Floats:
        """In each of some windows."""
        running = self.counts.applicants
        rows, weight = (each[end] - each[start] for each in (running.rows_of(), running.weight_of()))
        return np.asarray(unknown_share(rows[:, -1], rows.sum(axis=1), weight[:, -1], weight.sum(axis=1)))

    def cells(self, group: int, start: int, end: int) -> list[Cell]:
        # Rounding takes off what depends on where the running sum began.
        window = np.maximum(0, (self.sums[end, group] - self.sums[start, group]).round(6))
        return [
            new_cell(
                slot,
                [int(it) if it.is_integer() else it for it in sums],
                weighs_outcomes_only=self.weighs_outcomes_only,
            )
            for slot, sums in zip(self.slots, window.tolist(), strict=True)
            if Sums(*sums).rows
        ]


def _places(values: Sequence[object], order: Sequence[object]) -> list[int]:
    places = {value: place for place, value in enumerate(order)}
    return [places[value] for value in values]
