"""Which figures a page withholds: those that rest on fewer than ten people, and those that would give them back.

The others are taken in order of importance, and each is shown unless a reader could then work out a secret. So no
figure is withheld that could be shown beside the rest, and the totals, which come last, are the first to go.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import OVERRIDES
from fairpolicy.evidence.metrics.sums import EVERYONE
from fairpolicy.reports.suppression.equations import Equation, Knowledge, combined
from fairpolicy.reports.suppression.figures import (
    COUNTS,
    OF_KNOWN_BASE,
    UNKNOWNS_EACH,
    Part,
    People,
    Unknowns,
    equation_of,
    numerators,
    people_behind,
    rest_on_few,
    rests_on_few,
    sum_over,
    too_few,
)

FigureOf = tuple[People, str]


class Sum(NamedTuple):
    """Some people, and the parts that a reader knows them to be made of."""

    whole: People
    parts: Sequence[People]


def is_secret(counts: Mapping[People, GroupCounts], people: People, figure: str) -> bool:
    """The count of a day or a week is never printed, so it matters only for what it would give away."""
    return not (people.is_period and figure in COUNTS) and rests_on_few(counts[people], figure)


def to_withhold(
    counts: Mapping[People, GroupCounts],
    sums: Sequence[Sum],
    wanted: Sequence[FigureOf],
    never_shown: Iterable[FigureOf] = (),
) -> set[FigureOf]:
    """`wanted` has the most important first. What is never shown is kept secret too, if it rests on few."""
    few = dict.fromkeys(each for each in (*wanted, *never_shown) if is_secret(counts, *each))
    if not few:
        return set()
    # Equations are solved for their highest unknown. They stay short if that is a total, or else a small group.
    in_order = sorted(counts, key=lambda it: (it.part is None, it.attribute is None, -counts[it].rows_of()))
    unknowns = {it: Unknowns(at * UNKNOWNS_EACH, counts[it], counts[People()]) for at, it in enumerate(in_order)}
    knowledge = Knowledge(_given(unknowns, sums), _secrets(unknowns, sums, few))
    return {
        (people, figure)
        for people, figure in dict.fromkeys(wanted)
        if (people, figure) in few or not knowledge.learn_if_safe(equation_of([unknowns[people]], figure))
    }


def _given(unknowns: Mapping[People, Unknowns], sums: Sequence[Sum]) -> Iterator[Equation]:
    """How the parts add up, how many applied, and the size of each small group, which a reader may well know."""
    for whole, parts in sums:
        members = [unknowns[each] for each in parts]
        for kind in range(UNKNOWNS_EACH):
            yield combined([(1, unknowns[whole].sum_of((kind,))), (-1, sum_over(members, (kind,)))])
    measured = [it for it in OF_KNOWN_BASE if people_behind(unknowns[People()].counts, it)]
    for people, each in unknowns.items():
        is_small = too_few(each.counts.rows_of())
        # To know how many are on each side of the cut-off is to know the group's size.
        if is_small or ((each.has_overrides or people.attribute is None) and not people.is_period):
            yield each.sum_of(EVERYONE)
        if not is_small and not people.is_period:
            # A group with nobody approved plainly adds nothing to the amounts, and so is no cover.
            yield from (each.numerator(it) for it in measured if not people_behind(each.counts, it))


def _secrets(unknowns: Mapping[People, Unknowns], sums: Sequence[Sum], few: Iterable[FigureOf]) -> Iterator[Equation]:
    small: dict[str, set[People]] = defaultdict(set)
    for people, figure in few:
        if figure not in OVERRIDES or unknowns[people].has_overrides:
            small[figure].add(people)
    for figure, members in small.items():
        # Groups of three and of four do not cover each other: their sum rests on seven.
        together = [
            found
            for each in sums
            if (found := [it for it in each.parts if it in members])
            and rest_on_few([unknowns[it].counts for it in found], figure)
        ]
        for some in (*([it] for it in members), *(each for each in together if len(each) > 1)):
            theirs = [unknowns[it] for it in some]
            yield equation_of(theirs, figure)
            yield from (sum_over(theirs, kinds) for kinds in numerators(figure))
        yield from _differences(unknowns, together, figure)


def _differences(unknowns: Mapping[People, Unknowns], together: list[list[People]], figure: str) -> Iterator[Equation]:
    """Nor do the few of two attributes: if three people have three more approvals than two others, all is told."""
    tables: dict[Part, dict[str | None, list[People]]] = defaultdict(dict)
    for people in together:
        attribute, _, part = people[0]
        if all((each.attribute, each.part) == (attribute, part) for each in people):
            tables[part][attribute] = max(people, tables[part].get(attribute, []), key=len)
    for by_attribute in tables.values():
        for pair in combinations(by_attribute.values(), 2):
            first, second = ([unknowns[it] for it in each] for each in pair)
            for kinds in numerators(figure):
                yield combined([(1, sum_over(first, kinds)), (-1, sum_over(second, kinds))])
