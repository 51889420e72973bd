"""No page shows a figure that rests on fewer than ten people, or lets one be had by subtraction.

Hiding a small group is not enough, since the total less the other groups gives it back. So small groups
are pooled, with a larger one if need be. In a table of groups by days or by score bins, `to_hide` also
hides enough of the other cells.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.sums import BAD, GOOD
from fairpolicy.evidence.tally.model import INTERSECTION

FEWEST_PEOPLE = 10
NOT_KNOWN = ""
"""Stands for the applicants whose group is not known. No group has this name."""

RowKey = TypeVar("RowKey", bound=Hashable)
ColumnKey = TypeVar("ColumnKey", bound=Hashable)
_Node = tuple[int, Hashable]


def too_few(*counts: float) -> bool:
    """Whether any of them is some people, but not enough."""
    return any(0 < count < FEWEST_PEOPLE for count in counts)


def _summed(sizes: Iterable[tuple[float, ...]]) -> tuple[float, ...]:
    return tuple(sum(each) for each in zip(*sizes, strict=True))


def applicants(totals: GroupCounts) -> tuple[float, ...]:
    """Whom an approval rate rests on."""
    return (sum(totals.rows),)


def payers(totals: GroupCounts) -> tuple[float, ...]:
    """Whom the figures that need outcomes rest on. Any two of those figures give the third, so they go together."""
    return sum(totals.rows), totals.rows_of(GOOD), totals.rows_of(BAD), totals.scored.rows


def to_pool(sizes: Mapping[str, tuple[float, ...]], pooled: Iterable[str] = (), sparse: Iterable[str] = ()) -> set[str]:
    """The groups to show only together: those pooled already, the small ones, and any that they need for cover.

    Sparse groups need a partner that is not sparse. The pool is itself too small only where it holds everybody.
    """
    sparse = set(sparse)
    pool = {*pooled, *sparse, *(name for name, counts in sizes.items() if too_few(*counts))}
    # The largest group's figures are changed the least. The unknown come last: they are often the same people
    # in another attribute's table, and could be taken off the pool again.
    partners = sorted(sizes, key=lambda name: (name == NOT_KNOWN, -sum(sizes[name]), name))
    while pool:
        crossing, together = _crossing_cover(sizes, pool), _summed(sizes[name] for name in pool)
        if crossing - pool:
            pool |= crossing
        elif len(pool) < len(sizes) and (len(pool) == 1 or pool <= sparse or too_few(*together)):
            pool.add(next(name for name in partners if name not in pool))
        else:
            break
    return pool


def _crossing_cover(sizes: Mapping[str, tuple[float, ...]], pool: set[str]) -> set[str]:
    """In an intersection, "Asian" less "Asian + male" would give "Asian + female"."""
    parts = {name: tuple(name.split(INTERSECTION)) for name in sizes if INTERSECTION in name}
    cover: set[str] = set()
    for axis in range(min(map(len, parts.values()), default=0)):
        names = {(each[axis], each[:axis] + each[axis + 1 :]): name for name, each in parts.items()}
        table = {cell: sizes[name] for cell, name in names.items()}
        small = {cell for cell, name in names.items() if too_few(*sizes[name])}
        cover |= {names[cell] for cell in _with_cover(table, small, lambda cell: names[cell] in pool)}  # noqa: B023
    return cover


def to_hide(table: Mapping[tuple[RowKey, ColumnKey], tuple[float, ...]]) -> set[tuple[RowKey, ColumnKey]]:
    """The cells to hide, where the totals of rows and columns can be known. No row's total is too small."""
    columns: dict[ColumnKey, list[tuple[float, ...]]] = defaultdict(list)
    for (_, column), counts in table.items():
        columns[column].append(counts)
    totals = {column: _summed(each) for column, each in columns.items()}
    whole = {column for column, counts in totals.items() if too_few(*counts)}
    for column in sorted(totals, key=lambda column: sum(totals[column])):
        if too_few(*_summed(totals[each] for each in whole)):
            whole.add(column)
    return _with_cover(table, {cell for cell, counts in table.items() if too_few(*counts) or cell[1] in whole})


def _with_cover(
    table: Mapping[tuple[RowKey, ColumnKey], tuple[float, ...]],
    small: set[tuple[RowKey, ColumnKey]],
    hidden_anyway: Callable[[tuple[RowKey, ColumnKey]], bool] = lambda cell: False,
) -> set[tuple[RowKey, ColumnKey]]:
    """Take rows and columns as nodes, and hidden cells as edges: what subtraction gives is the sum over a cut.

    Joining the ends of all small cells by a tree of large ones puts a large cell in every cut that can have one.
    """
    ends: set[_Node] = {node for row, column in small for node in ((0, row), (1, column))}
    leaders: dict[_Node, _Node] = {}

    def leader(node: _Node) -> _Node:
        while node in leaders:
            leaders[node] = leaders.get(leaders[node], leaders[node])
            node = leaders[node]
        return node

    def cost(cell: tuple[RowKey, ColumnKey]) -> tuple[bool, bool, bool, float]:
        new_ends = (0, cell[0]) not in ends, (1, cell[1]) not in ends
        return not all(table[cell]), not hidden_anyway(cell), any(new_ends), sum(table[cell])

    tree: dict[_Node, dict[_Node, tuple[RowKey, ColumnKey]]] = defaultdict(dict)
    for cell in sorted((each for each in table if small and each not in small and any(table[each])), key=cost):
        row, column = (0, cell[0]), (1, cell[1])
        if leader(row) != leader(column):
            leaders[leader(row)] = leader(column)
            tree[row][column] = tree[column][row] = cell
    twigs = list(tree)
    while twigs:
        node = twigs.pop()
        if node not in ends and len(tree[node]) == 1:
            neighbour, _ = tree[node].popitem()
            del tree[neighbour][node]
            twigs.append(neighbour)
    return small | {cell for edges in tree.values() for cell in edges.values()}
