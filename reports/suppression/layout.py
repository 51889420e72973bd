"""The people whom a page counts, how they add up, and which of their figures matter most."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from fairpolicy.core.normalise import name_key
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import BIAS, ECE, FPR, TPR
from fairpolicy.evidence.metrics.sums import WeightedSums
from fairpolicy.evidence.tally.model import INTERSECTION
from fairpolicy.reports.suppression.figures import FIGURES, NOT_KNOWN, Part, People, rests_on_few
from fairpolicy.reports.suppression.withholding import FigureOf, Sum, is_secret, to_withhold
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import Attribute, Evidence, Group

Counts = dict[People, GroupCounts]
_FIRST = ("rows", "approval_rate", "approved", "declined", TPR, FPR, "good", "bad", BIAS, ECE)
_BY_IMPORTANCE = tuple(dict.fromkeys((*_FIRST, *FIGURES)))
_ON_A_DASHBOARD = ("rows", "approval_rate", "approved", TPR, FPR, BIAS, ECE)
_ROUNDING = 0.001
"""Of the sums of estimated groups."""


def groups_of(attribute: Attribute) -> dict[str, Group]:
    """With those whose group is not known last."""
    unknown = {NOT_KNOWN: attribute.unknown} if attribute.unknown else {}
    return {group.name: group for group in attribute.groups} | unknown


def counts_of(evidence: Evidence, part: Part = None) -> Counts:
    found = {People(part=part): GroupCounts.of(evidence.overall.cells)}
    for attribute in evidence.attributes:
        for name, group in groups_of(attribute).items():
            found[People(attribute.name, name, part)] = GroupCounts.of(group.cells)
    return found


def withheld_figures(
    counts: Counts, columns: Columns, judged: Sequence[FigureOf], charted: Sequence[FigureOf] = ()
) -> set[FigureOf]:
    """The verdict's figures come first, then those of groups, then totals, and last the points of charts."""
    in_tables = [each for each in counts if not each.is_period]
    troubled = {(it.attribute, it.part) for it in in_tables if any(rests_on_few(counts[it], each) for each in FIGURES)}
    if not troubled and not any(is_secret(counts, *each) for each in charted):
        return set()

    def importance(people: People) -> tuple[bool, bool, bool, float]:
        """A table with nothing to hide stays whole if it can."""
        is_troubled = (people.attribute, people.part) in troubled
        return people.part is not None, is_troubled, people.group == NOT_KNOWN, -counts[people].rows_of()

    in_tables.sort(key=importance)
    groups, totals = ([it for it in in_tables if (it.attribute is None) == is_total] for is_total in (False, True))
    wanted = [(it, figure) for each in (groups, totals) for figure in _BY_IMPORTANCE for it in each]

    if charted:
        # A dashboard's tables have fewer columns. The other figures of groups appear only in its sentences.
        wanted = sorted([*wanted, *charted], key=lambda it: _is_minor_on_a_dashboard(*it))

    tables = _tables(counts)
    remainders: Counts = {}
    crossed = list(_sums_of_intersections(counts, tables, columns, remainders))
    sums = [*_sums_of_groups(tables), *_sums_of_parts(counts), *_same_people(counts)]
    sums = [each for each in sums if _adds_up(counts, each)] + crossed
    unseen = [(it, figure) for it in remainders if not it.is_period for figure in FIGURES]
    return to_withhold(counts | remainders, sums, [*judged, *wanted], unseen)


def _is_minor_on_a_dashboard(people: People, figure: str) -> bool:
    return people.attribute is not None and not people.is_period and figure not in _ON_A_DASHBOARD


def _tables(counts: Counts) -> dict[tuple[str, Part], list[People]]:
    tables: dict[tuple[str, Part], list[People]] = defaultdict(list)
    for people in counts:
        if people.attribute is not None:
            tables[name_key(people.attribute), people.part].append(people)
    return tables


def _rest(whole: GroupCounts, parts: Iterable[GroupCounts]) -> list[float]:
    """Of each kind of applicant, how many are in none of the parts."""
    rest = [first - sum(others) for first, *others in zip(whole.rows, *(each.rows for each in parts), strict=True)]
    return [0 if abs(each) < _ROUNDING else each for each in rest]


def _rest_of_quantities(whole: GroupCounts, parts: Sequence[GroupCounts]) -> dict[str, WeightedSums]:
    """Only how many applicants each rests on."""
    rests = {
        name: sums.rows - sum(each.quantities[name].rows for each in parts if name in each.quantities)
        for name, sums in whole.quantities.items()
    }
    return {name: WeightedSums(rows, rows, rows) for name, rows in rests.items() if rows >= _ROUNDING}


def _adds_up(counts: Counts, each: Sum) -> bool:
    """It need not: the monitor may have taken up an attribute in the middle of a quarter."""
    return each.whole in counts and not any(_rest(counts[each.whole], (counts[it] for it in each.parts)))


def _sums_of_groups(tables: Mapping[tuple[str, Part], list[People]]) -> Iterator[Sum]:
    for (_, part), groups in tables.items():
        yield Sum(People(part=part), groups)


def _sums_of_parts(counts: Counts) -> Iterator[Sum]:
    """Segments and weeks add up to the whole, and days to weeks."""
    parts: dict[People, list[People]] = defaultdict(list)
    for people in counts:
        if people.part is not None:
            parts[people._replace(part=None)].append(people)
    for whole, members in parts.items():
        spans = {each.part: each for each in members if isinstance(each.part, tuple)}
        within_others: set[People] = set()
        for (start, end), week in spans.items():
            days = [spans[day, day + 1] for day in range(start, end) if (day, day + 1) in spans]
            if days and end - start > 1:
                within_others.update(days)
                yield Sum(week, days)
        yield Sum(whole, [each for each in members if each not in within_others])


def _same_people(counts: Counts) -> Iterator[Sum]:
    """Those with no age are the same in every banding of age. A reader can tell, since their counts agree."""
    first: dict[tuple[object, ...], People] = {}
    for people, each in counts.items():
        if people.attribute is not None:
            twin = first.setdefault((people.group, people.part, *each.rows), people)
            if twin != people:
                yield Sum(twin, [people])


def _sums_of_intersections(
    counts: Counts, tables: Mapping[tuple[str, Part], list[People]], columns: Columns, remainders: Counts
) -> Iterator[Sum]:
    """A race is its women, its men and a remainder whose sex is not known, which is added to `remainders`."""
    axes = {name_key(each.name): [name_key(part.column) for part in each.parts] for each in columns.groupings}
    for (name, part), cells in tables.items():
        crossed = axes.get(name, [])
        for other, its_axes in axes.items():
            if not (set(its_axes) < set(crossed) and (other, part) in tables):
                continue
            members: dict[str, list[People]] = defaultdict(list)
            for cell in cells:
                labels = dict(zip(crossed, cell.group.split(INTERSECTION), strict=False))
                members[INTERSECTION.join(labels.get(axis, "") for axis in its_axes)].append(cell)
            sums, left_over = [], {}
            for whole in tables[other, part]:
                inside = members[whole.group] if whole.group else []
                rest = _rest(counts[whole], (counts[each] for each in inside))
                if any(rest):
                    remainder = People(f"{name} less {other}", whole.group, part)
                    quantities = _rest_of_quantities(counts[whole], [counts[each] for each in inside])
                    left_over[remainder] = GroupCounts(rest, quantities=quantities)
                    inside = [*inside, remainder]
                sums.append(Sum(whole, inside))
            # Less than nobody is left where two attributes band one column differently.
            if all(min(each.rows) >= 0 for each in left_over.values()):
                remainders |= left_over
                yield from sums
                yield from (Sum(each, list(left_over)) for each in cells if each.group == NOT_KNOWN and left_over)
