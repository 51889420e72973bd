"""One attribute's tallies over time, as running sums, so that every window costs one subtraction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fairpolicy.core.normalise import name_key
from fairpolicy.evidence.metrics.attribute import AttributeCounts, unknown_share
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.sums import KIND_INDEX, KINDS, ScoreBin, WeightedSums
from fairpolicy.evidence.tally.model import UNIT, GroupTally, Slot, Sums, Tally, new_cell, reading_order
from fairpolicy.schemas.evidence import Cell
from fairpolicy.schemas.records.monitoring import Measurement
from fairpolicy.schemas.verdict import Result

Floats = NDArray[np.float64]
Positions = NDArray[np.int64]
HOUR_SECONDS = 3600
DAY_SECONDS = 24 * HOUR_SECONDS
EVERYONE = "all applicants"
"""The one group of a rule on the whole model."""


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
    quantities: Mapping[str, Floats] = field(default_factory=dict)
    """By name, the same for a group's further sums, with all slots together."""
    estimated: bool = False
    """The groups are known only as probabilities."""

    @classmethod
    def of_periods(
        cls, attribute: str, groups: list[str], slots: list[Slot], step: int, first: int, each: Floats
    ) -> Self:
        sums = np.zeros((len(each) + 1, *each.shape[1:]))
        np.cumsum(each, axis=0, out=sums[1:])
        return cls(attribute, groups, slots, step, first, sums)

    @classmethod
    def of_tallies(
        cls, attribute: str | None, tallies: Mapping[int, Tally], step: int, *, estimated: bool = False
    ) -> Self:
        """`tallies` are by the number of their period. With no attribute, all applicants are one group."""
        spellings: dict[str, str] = {}
        spelt = cache(lambda group: group and spellings.setdefault(name_key(group), group))
        entries = [
            (period, spelt(group), counts)
            for period, tally in tallies.items()
            for group, counts in _groups(tally, attribute).items()
            if counts
        ]
        further = [
            (name, period, spelt(group), sums)
            for period, tally in (tallies.items() if estimated else ())
            for group, counts in _groups(tally, attribute).items()
            for name, quantity in counts.quantities.items()
            for sums in quantity.values()
        ]
        attribute = attribute or EVERYONE
        if not entries:
            return cls(attribute, [], [], step, 0, np.zeros((1, 1, 0, len(Sums._fields))))
        periods, names, cells = zip(*entries, strict=True)
        kinds, sums = list(chain.from_iterable(cells)), chain.from_iterable(map(dict.values, cells))
        groups = sorted(set(names) - {None}, key=reading_order)
        slots = sorted(set(kinds), key=Slot.order)
        first = min(periods)
        each = np.zeros((max(periods) - first + 1, len(groups) + 1, len(slots), len(Sums._fields)))
        amounts = np.fromiter(chain.from_iterable(sums), float).reshape(len(kinds), -1) / UNIT
        # Whole counts must stay whole, since limits are compared exactly.
        amounts = np.where(np.abs(amounts - amounts.round()) < 1e-15 * amounts, amounts.round(), amounts)
        at, whose = np.repeat([periods, _places(names, [*groups, None])], list(map(len, cells)), axis=1)
        each[at - first, whose, _places(kinds, slots)] = amounts
        quantities = {
            name: np.zeros((len(each) + 1, len(groups) + 1, len(Sums._fields))) for name in {it[0] for it in further}
        }
        for name, period, group, its_sums in further:
            quantities[name][period - first + 1, groups.index(group) if group else -1] += [it / UNIT for it in its_sums]
        inferred = any(tally.overall.weighs_outcomes_only for tally in tallies.values())
        return replace(
            cls.of_periods(attribute, groups, slots, step, first, each),
            weighs_outcomes_only=inferred,
            quantities={name: it.cumsum(axis=0) for name, it in quantities.items()},
            estimated=estimated,
        )

    def positions(self, times: Positions) -> Positions:
        return np.clip(times // self.step - self.first, 0, len(self.sums) - 1)

    def time(self, position: int) -> datetime:
        return moment((self.first + position) * self.step)

    @cached_property
    def counts(self) -> GroupCounts:
        """All that came before each position. Each count is an array, by position and group."""
        by_slot = np.moveaxis(self.sums, (2, 3), (0, 1))

        def sums(wanted: Callable[[Slot], bool]) -> WeightedSums:
            total = np.zeros(by_slot.shape[1:])
            for slot, each in zip(self.slots, by_slot, strict=True):
                if wanted(slot):
                    total += each
            return WeightedSums(*total)

        def of_kind(kind: tuple[str, str]) -> WeightedSums:
            return sums(lambda slot: (slot.decision, slot.outcome) == kind)

        def of_bin(number: int, outcome: str) -> WeightedSums:
            return sums(lambda slot: (slot.bin, slot.outcome) == (number, outcome))

        rows, weight, squared_weight, *_ = zip(*map(of_kind, KINDS), strict=True)
        numbers = sorted({slot.bin for slot in self.slots if slot.bin}) or [1]
        bins = {number: ScoreBin(of_bin(number, "good"), of_bin(number, "bad")) for number in numbers}
        return GroupCounts(rows, weight, squared_weight, bins, weighs_outcomes_only=self.weighs_outcomes_only)

    @cached_property
    def rows(self) -> Floats:
        """All that came before each position, by position and group."""
        return np.asarray(self.counts.rows_of())

    def unknown_share(self, start: Positions, end: Positions) -> Floats:
        """In each of some windows."""
        running = self.counts.applicants
        rows, weight = (each[end] - each[start] for each in (running.rows_of(), running.weight_of()))
        return np.asarray(unknown_share(rows[:, -1], rows.sum(axis=1), weight[:, -1], weight.sum(axis=1)))

    def sample(self, places: Sequence[int], start: int, end: int, *, with_unknown: bool = False) -> AttributeCounts:
        """Some groups in one window, as the engine takes them."""
        groups = {self.groups[place]: self._group_counts(place, start, end) for place in places}
        unknown = self._group_counts(-1, start, end) if with_unknown else GroupCounts()
        return AttributeCounts(self.attribute, groups, unknown, estimated=self.estimated)

    def _group_counts(self, group: int, start: int, end: int) -> GroupCounts:
        if (group, start, end) not in self._windows:
            self._windows[group, start, end] = self._count_window(group, start, end)
        return self._windows[group, start, end]

    def _count_window(self, group: int, start: int, end: int) -> GroupCounts:
        """What `GroupCounts.of` makes of the window's cells, without the cost of making those."""
        window, kinds = self._window(group, start, end), np.zeros((len(KINDS), 3))
        np.add.at(kinds, self._kinds, window[:, :3])
        sides: dict[int, dict[str, WeightedSums]] = {}
        for slot, sums in zip(self.slots, window.tolist(), strict=True):
            if slot.bin is not None and sums[1]:
                known, own = sides.setdefault(slot.bin, {}), WeightedSums._make(sums)
                known[slot.outcome] = own.plus(known[slot.outcome]) if slot.outcome in known else own
        rows, weight, squared_weight = (
            [int(it) if it.is_integer() else it for it in each] for each in kinds.T.tolist()
        )
        return GroupCounts(
            rows,
            weight,
            squared_weight,
            bins={number: ScoreBin(**sides[number]) for number in sorted(sides)},
            quantities={
                name: WeightedSums(*(it[end, group] - it[start, group]).round(6).tolist())
                for name, it in self.quantities.items()
            },
            weighs_outcomes_only=self.weighs_outcomes_only,
        )

    def _window(self, group: int, start: int, end: int) -> Floats:
        # Rounding takes off what depends on where the running sum began.
        return np.asarray(np.maximum(0, (self.sums[end, group] - self.sums[start, group]).round(6)))

    @cached_property
    def _kinds(self) -> Positions:
        """Of each slot."""
        return np.array([KIND_INDEX[slot[:2]] for slot in self.slots], dtype=np.int64)

    @cached_property
    def _windows(self) -> dict[tuple[int, int, int], GroupCounts]:
        """Several rules ask for the same ones."""
        return {}

    def measurement(self, result: Result, places: Sequence[int], start: int, end: int) -> Measurement:
        """With the counts of the groups that the result names."""
        named = [place for place in places if self.groups[place] in (result.groups or [EVERYONE])]
        cells = {self.groups[place]: self.cells(place, start, end) for place in named}
        return Measurement(result=result, start=self.time(start), end=self.time(end), groups=cells)

    def cells(self, group: int, start: int, end: int) -> list[Cell]:
        window = self._window(group, start, end)
        return [
            new_cell(
                slot,
                [int(it) if it.is_integer() else it for it in sums],
                weighs_outcomes_only=self.weighs_outcomes_only,
            )
            for slot, sums in zip(self.slots, window.tolist(), strict=True)
            if Sums(*sums).rows
        ]


def _groups(tally: Tally, attribute: str | None) -> Mapping[str | None, GroupTally]:
    return tally.attributes.get(attribute, {}) if attribute else {EVERYONE: tally.overall}


def _places(values: Sequence[object], order: Sequence[object]) -> list[int]:
    places = {value: place for place, value in enumerate(order)}
    return list(map(places.__getitem__, values))
