"""The tally: counts and sums by group, decision, outcome and score bin. It is small, and adds up."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from fairpolicy.schemas.evidence import Cell, Decision, Outcome
from fairpolicy.schemas.spelling import name_key

UNIT = 10**12
"""Sums are whole multiples of 1/UNIT, so that the order of adding cannot change them."""
INTERSECTION = " + "

_LEADING_NUMBER = re.compile(r"(under |<)?>?(-?\d+(?:\.\d+)?)")


class Slot(NamedTuple):
    decision: Decision
    outcome: Outcome
    bin: int | None = None


class Sums(NamedTuple):
    rows: int
    weight: int
    squared_weight: int
    score_sum: int = 0
    squared_score_sum: int = 0

    @classmethod
    def of_rows(cls, rows: int, score_sum: int = 0, squared_score_sum: int = 0) -> "Sums":
        return cls(rows * UNIT, rows * UNIT, rows * UNIT, score_sum, squared_score_sum)


def amount(units: int) -> int | float:
    return units // UNIT if units % UNIT == 0 else units / UNIT


class GroupTally(dict[Slot, Sums]):
    weighs_outcomes_only = False
    """The weights are for reject inference, and an approval rate counts rows."""

    def add(self, slot: Slot, sums: Sums) -> None:
        known = self.get(slot)
        self[slot] = Sums(*map(int.__add__, known, sums)) if known else sums

    def cells(self) -> list[Cell]:
        cells = []
        for slot, sums in sorted(self.items(), key=lambda item: (*item[0][:2], item[0].bin or 0)):
            figures = {name: amount(units) for name, units in sums._asdict().items()}
            if sums.rows == sums.weight == sums.squared_weight:
                del figures["weight"], figures["squared_weight"]
            figures["weighs_outcomes_only"] = self.weighs_outcomes_only
            cells.append(Cell.model_validate({**slot._asdict(), **figures}))
        return cells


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

    def group(self, attribute: str, name: str | None) -> GroupTally:
        groups = self.attributes.setdefault(attribute, {})
        if name not in groups:
            groups[name] = GroupTally()
        return groups[name]


def add_up(tallies: Iterable[Tally]) -> Tally:
    """The tally of all the rows together. A group keeps the first of its spellings."""
    total = Tally()
    spellings: dict[tuple[str, str], str] = {}
    for tally in tallies:
        pairs = [(total.overall, tally.overall)]
        for attribute, groups in tally.attributes.items():
            total.attributes.setdefault(attribute, {})
            for name, group in groups.items():
                spelling = name and spellings.setdefault((attribute, name_key(name)), name)
                pairs.append((total.group(attribute, spelling), group))
        for into, group in pairs:
            into.weighs_outcomes_only |= group.weighs_outcomes_only
            for slot, sums in group.items():
                into.add(slot, sums)
        total.ranking.update(tally.ranking)
        total.left_out.update(tally.left_out)
        total.notable.update(tally.notable)
    return total


def reading_order(group: str) -> list[tuple[bool, float, bool, str]]:
    """A sort key that puts bands and numbered groups in rising order, and the rest alphabetically."""
    keys = []
    for part in group.casefold().split(INTERSECTION):
        number = _LEADING_NUMBER.match(part)
        keys.append((False, float(number[2]), not number[1], part) if number else (True, 0.0, True, part))
    return keys
