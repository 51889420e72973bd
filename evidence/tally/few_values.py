"""Keeps the prices and amounts of very few applicants out of a bundle. The sum of one is that applicant's own.

A sum of fewer than ten is withheld. A total less the other sums would give it back, so some of those are rounded, by
about as much as one applicant differs from another. That moves a mean of n by under 1/n of a standard deviation.
"""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil, log2

from fairpolicy.evidence.metrics.sums import AMOUNT, FEWEST_PEOPLE, PRICE, ROUNDED, WITHHELD, WeightedSums
from fairpolicy.evidence.tally.model import UNIT, GroupTally, Sums, Tally


def without_few_values(tally: Tally) -> Tally:
    """The tally that is given stays as it is."""
    quantities = [name for name in (PRICE, AMOUNT) if any(_is_few(each, name) for each in tally.every_group())]
    if not quantities:
        return tally
    tally = _copy(tally)
    for name in quantities:
        _Quantity(tally, name).protect()
    return tally


def _copy(tally: Tally) -> Tally:
    def copied(group: GroupTally) -> GroupTally:
        copy = GroupTally()
        copy.merge(group)
        return copy

    return replace(
        tally,
        overall=copied(tally.overall),
        attributes={name: {key: copied(it) for key, it in each.items()} for name, each in tally.attributes.items()},
        segments={name: _copy(each) for name, each in tally.segments.items()},
    )


def _sums(group: GroupTally, name: str) -> WeightedSums:
    parts = group.quantities.get(name, {}).values()
    return WeightedSums(*(sum(each) / UNIT for each in zip(*parts, strict=True)))


def _is_few(group: GroupTally, name: str) -> bool:
    return bool(0 < _sums(group, name).rows < FEWEST_PEOPLE)


class _Quantity:
    """The price or the amount, in every group of one tally."""

    def __init__(self, tally: Tally, name: str) -> None:
        self._tally, self._name = tally, name
        deviation = _sums(tally.overall, name).deviation
        # A power of two, so that the step itself tells next to nothing.
        self._step = 2.0 ** ceil(log2(deviation)) if deviation else 0.0

    def protect(self) -> None:
        whole, segments = self._tally, self._tally.segments.values()
        if self._few([whole.overall]):
            self._withhold(whole.overall, WeightedSums())
        everyone = _sums(whole.overall, self._name)
        if self._few(totals := [each.overall for each in segments]):
            self._blur(totals, everyone)
        for attribute, groups in whole.attributes.items():
            self._protect_groups(groups, everyone, is_crossed="+" in attribute)
            # A group in a segment is part of two totals, so the sums that give it back can lie in any segment.
            tables = [(each.attributes.get(attribute, {}).values(), each.overall) for each in segments]
            if any(self._few(table) for table, _ in tables):
                for table, total in tables:
                    self._blur(table, _sums(total, self._name))

    def _protect_groups(self, groups: dict[str | None, GroupTally], everyone: WeightedSums, is_crossed: bool) -> None:
        """As few of these as can be are changed, since the verdict rests on them."""
        if not (few := self._few(groups.values())):
            return
        if is_crossed:
            # The totals of race and of sex each give back a cell of race+sex.
            self._blur(groups.values(), everyone)
            return
        are_enough = sum(map(self._rows, few)) >= FEWEST_PEOPLE
        others = {name: each for name, each in groups.items() if self._rows(each) >= FEWEST_PEOPLE}
        for each in few:
            self._withhold(each, everyone)
        if are_enough or not others:
            return
        if None in others:
            # No rule compares those whose group is not known.
            self._withhold(others[None], everyone)
        else:
            self._round(max(others.values(), key=self._rows), everyone)

    def _rows(self, group: GroupTally) -> float:
        return float(_sums(group, self._name).rows)

    def _few(self, groups: Iterable[GroupTally]) -> list[GroupTally]:
        return [each for each in groups if _is_few(each, self._name)]

    def _blur(self, groups: Iterable[GroupTally], everyone: WeightedSums) -> None:
        for each in filter(self._rows, groups):
            (self._withhold if _is_few(each, self._name) else self._round)(each, everyone)

    def _withhold(self, group: GroupTally, everyone: WeightedSums) -> None:
        """Its applicants are still counted, with the mean and the spread of everyone."""
        share = _sums(group, self._name).weight / everyone.weight if everyone.weight else 0
        self._restate(group, share * everyone.total, share * everyone.squared_total, WITHHELD, everyone)

    def _round(self, group: GroupTally, everyone: WeightedSums) -> None:
        sums = _sums(group, self._name)
        if not self._step or not sums.weight:
            return
        step = self._step * sums.weight / sums.rows
        total = round(sums.total / step) * step
        # The squares would give the value back as well. They keep about two digits of the group's own variance.
        spread = sums.deviation**2 * sums.weight
        step = 2.0 ** ceil(log2(max(step * self._step / 4, spread / 50)))
        self._restate(group, total, round(spread / step) * step + total**2 / sums.weight, ROUNDED, everyone)

    def _restate(self, group: GroupTally, total: float, squared: float, mark: str, everyone: WeightedSums) -> None:
        [(slot, sums)] = group.quantities[self._name].items()
        group.quantities[self._name][slot] = Sums(*sums[:3], round(total * UNIT), round(squared * UNIT))
        group.quantity(mark + self._name)[slot] = Sums.of_amounts(*everyone)
