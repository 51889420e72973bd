"""The tally: counts and sums by group, decision, outcome and score bin. It is small, and adds up."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairpolicy.core.normalise import name_key
from fairpolicy.schemas.evidence import AroundCutoff, Cell, Decision, Outcome, Period, Quantity

UNIT = 10**12
"""Sums are whole multiples of 1/UNIT, so that the order of adding cannot change them."""
INTERSECTION = " + "

_LEADING_NUMBER = re.compile(r"(under |<)?>?(-?\d+(?:\.\d+)?)")


class Slot(NamedTuple):
    decision: Decision
    outcome: Outcome
    bin: int | None = None

    def order(self) -> tuple[str, str, int]:
        return self.decision, self.outcome, self.bin or 0


class Sums(NamedTuple):
    rows: int
    weight: int
    squared_weight: int
    score_sum: int = 0
    squared_score_sum: int = 0

    @classmethod
    def of_rows(cls, rows: int, score_sum: int = 0, squared_score_sum: int = 0) -> "Sums":
        return cls(rows * UNIT, rows * UNIT, rows * UNIT, score_sum, squared_score_sum)

    @classmethod
    def of_amounts(cls, *amounts: float) -> "Sums":
        return cls(*(round(each * UNIT) for each in amounts))


def amount(units: int) -> int | float:
    return units // UNIT if units % UNIT == 0 else units / UNIT


class GroupTally(dict[Slot, Sums]):
    def __init__(self) -> None:
        self.weighs_outcomes_only = False
        """The weights are for reject inference, and an approval rate counts rows."""
        self.quantities: dict[str, GroupTally] = {}
        """By name, the same tally of a number that needs no outcome, with its sums in place of the score's."""

    @classmethod
    def of(cls, cells: Iterable[Cell]) -> "GroupTally":
        tally = cls()
        for cell in cells:
            slot = Slot(cell.decision, cell.outcome, cell.bin)
            weights = (cell.rows, cell.rows) if cell.weight is None else (cell.weight, cell.squared_weight or 0)
            tally.weighs_outcomes_only |= cell.weighs_outcomes_only
            tally.add(slot, Sums.of_amounts(cell.rows, *weights, cell.score_sum, cell.squared_score_sum))
            for name, sums in cell.quantities.items():
                tally.quantity(name).add(slot, Sums.of_amounts(*vars(sums).values()))
        return tally

    def quantity(self, name: str) -> "GroupTally":
        if name not in self.quantities:
            self.quantities[name] = GroupTally()
        return self.quantities[name]

    def add(self, slot: Slot, sums: Sums) -> None:
        known = self.get(slot)
        self[slot] = Sums(*map(int.__add__, known, sums)) if known else sums

    def merge(self, other: "GroupTally") -> None:
        self.weighs_outcomes_only |= other.weighs_outcomes_only
        for slot, sums in other.items():
            self.add(slot, sums)
        for name, tally in other.quantities.items():
            self.quantity(name).merge(tally)

    def rows(self, *outcomes: Outcome) -> int:
        """Of those with one of these outcomes, or of all."""
        return sum(sums.rows for slot, sums in self.items() if not outcomes or slot.outcome in outcomes)

    def cells(self) -> list[Cell]:
        cells, slots = [], sorted(self, key=Slot.order)
        further = {name: each._placed_among(slots) for name, each in sorted(self.quantities.items())}
        for slot in slots:
            quantities = {
                name: dict(zip(Quantity.model_fields, map(amount, each[slot]), strict=True))
                for name, each in further.items()
                if slot in each
            }
            amounts = list(map(amount, self[slot]))
            cells.append(new_cell(slot, amounts, weighs_outcomes_only=self.weighs_outcomes_only, quantities=quantities))
        return cells

    def _placed_among(self, slots: Sequence[Slot]) -> "GroupTally":
        """Sums that have no cell of their own go on the first one with their decision."""
        placed = GroupTally()
        for slot, sums in self.items():
            placed.add(slot if slot in slots else next(it for it in slots if it.decision == slot.decision), sums)
        return placed


def new_cell(slot: Slot, amounts: Sequence[float], **others: Any) -> Cell:
    """`amounts` are in the order of `Sums`. Weights that are all 1 are left out."""
    figures = dict(zip(Sums._fields, amounts, strict=True))
    if figures["rows"] == figures["weight"] == figures["squared_weight"]:
        del figures["weight"], figures["squared_weight"]
    return Cell.model_validate(slot._asdict() | figures | others)


class Extent(NamedTuple):
    """What is known of the data as a whole, beside its counts. It is lost when tallies are added up."""

    scores_sha256: str | None = None
    period: Period | None = None
    around_cutoff: AroundCutoff | None = None


@dataclass
class Tally:
    """All figures are in UNITs."""

    overall: GroupTally = field(default_factory=GroupTally)
    attributes: dict[str, dict[str | None, GroupTally]] = field(default_factory=dict)
    """By attribute, then by group. None is the group of those whose group is not known."""
    ranking: Counter[tuple[float, Outcome]] = field(default_factory=Counter)
    """The weight of good and of bad payers, by fine score bin. Higher scores are better."""
    left_out: Counter[str] = field(default_factory=Counter)
    """By reason."""
    notable: Counter[str] = field(default_factory=Counter)
    """Rows that are used, by the name of the field of `Rows` that reports them."""
    segments: dict[str, "Tally"] = field(default_factory=dict)
    """The same tally of each segment, by its name."""
    extent: Extent = field(default_factory=Extent, compare=False)

    def group(self, attribute: str, name: str | None) -> GroupTally:
        groups = self.attributes.setdefault(attribute, {})
        if name not in groups:
            groups[name] = GroupTally()
        return groups[name]

    def every_group(self) -> Iterator[GroupTally]:
        """With all applicants together, and those of the segments."""
        yield self.overall
        yield from (each for groups in self.attributes.values() for each in groups.values())
        yield from (each for segment in self.segments.values() for each in segment.every_group())


def add_up(tallies: Iterable[Tally]) -> Tally:
    """The tally of all the rows together. A group keeps the first of its spellings."""
    total = Tally()
    spellings: dict[tuple[str, str], str] = {}
    segments: dict[str, list[Tally]] = {}
    for tally in tallies:
        total.overall.merge(tally.overall)
        for attribute, groups in tally.attributes.items():
            total.attributes.setdefault(attribute, {})
            for name, group in groups.items():
                spelling = name and spellings.setdefault((attribute, name_key(name)), name)
                total.group(attribute, spelling).merge(group)
        total.ranking.update(tally.ranking)
        total.left_out.update(tally.left_out)
        total.notable.update(tally.notable)
        for name, segment in tally.segments.items():
            segments.setdefault(name, []).append(segment)
    total.segments = {name: add_up(each) for name, each in segments.items()}
    return total


def reading_order(group: str) -> list[tuple[bool, float, bool, str]]:
    """A sort key that puts bands and numbered groups in rising order, and the rest alphabetically."""
    keys = []
    for part in group.casefold().split(INTERSECTION):
        number = _LEADING_NUMBER.match(part)
        keys.append((False, float(number[2]), not number[1], part) if number else (True, 0.0, True, part))
    return keys
