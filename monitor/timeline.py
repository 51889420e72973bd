"""One attribute's tallies over time, as running sums, so that every window costs one subtraction."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fairpolicy.evidence.tally import UNIT, Slot, Sums, Tally, reading_order
from fairpolicy.evidence.totals import KINDS
from fairpolicy.schemas.evidence import Cell

Floats = NDArray[np.float64]
Positions = NDArray[np.int64]

HOUR = 3600
DAY = 24 * HOUR
ROWS, WEIGHT, SQUARED_WEIGHT, SCORE_SUM, SQUARED_SCORE_SUM = range(len(Sums._fields))


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def seconds_of(time: datetime) -> int:
    return int(time.timestamp())


class Timeline(NamedTuple):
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
        slots = sorted(set(kinds), key=lambda slot: (*slot[:2], slot.bin or 0))
        first = min(periods)
        each = np.zeros((max(periods) - first + 1, len(groups) + 1, len(slots), len(Sums._fields)))
        amounts = np.array(sums, dtype=float) / UNIT
        # Whole counts must stay whole, since limits are compared exactly.
        amounts = np.where(np.abs(amounts - amounts.round()) < 1e-15 * amounts, amounts.round(), amounts)
        each[np.array(periods) - first, _places(names, [*groups, None]), _places(kinds, slots)] = amounts
        inferred = any(tally.overall.weighs_outcomes_only for tally in tallies.values())
        return cls.of_periods(attribute, groups, slots, step, first, each)._replace(weighs_outcomes_only=inferred)

    def positions(self, times: Positions) -> Positions:
        return np.clip(times // self.step - self.first, 0, len(self.sums) - 1)

    def time(self, position: int) -> datetime:
        return moment((self.first + position) * self.step)

    def total(self, field: int, kinds: Sequence[int], *, scored: bool = False, bin: int | None = None) -> Floats:
        """By position and group, one sum over the applicants of some kinds."""
        wanted = [
            index
            for index, slot in enumerate(self.slots)
            if KINDS.index(slot[:2]) in kinds and (slot.bin is not None or not scored) and bin in (None, slot.bin)
        ]
        totals: Floats = self.sums[:, :, wanted, field].sum(axis=2)
        return totals

    def cells(self, group: int, start: int, end: int) -> list[Cell]:
        cells = []
        # Rounding takes off what depends on where the running sum began.
        window = np.maximum(0, (self.sums[end, group] - self.sums[start, group]).round(6))
        for slot, sums in zip(self.slots, window.tolist(), strict=True):
            if sums[ROWS]:
                figures = dict(
                    zip(Sums._fields, [int(each) if each.is_integer() else each for each in sums], strict=True)
                )
                if figures["rows"] == figures["weight"] == figures["squared_weight"]:
                    del figures["weight"], figures["squared_weight"]
                cells.append(Cell(**slot._asdict(), **figures, weighs_outcomes_only=self.weighs_outcomes_only))
        return cells


def _places(values: Sequence[object], order: Sequence[object]) -> list[int]:
    places = {value: place for place, value in enumerate(order)}
    return [places[value] for value in values]
