"""Which points a reliability diagram leaves out. Each shows its count, and those of a group and of a bin add up."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from fairpolicy.reports.suppression.figures import too_few

Point = tuple[str, int]
"""A group, and a bin of the score."""
_Node = str | int


def points_to_hide(people: Mapping[Point, float], not_drawn: Collection[str] = ()) -> set[Point]:
    """Those that rest on few, and enough others. Groups that are not drawn are the first choice for cover."""
    totals: dict[int, float] = defaultdict(float)
    for (_, number), amount in people.items():
        totals[number] += amount
    whole = {number for number, amount in totals.items() if too_few(amount)}
    for number in sorted(totals, key=totals.__getitem__):
        if too_few(sum(totals[each] for each in whole)):
            whole.add(number)
    small = {point for point, amount in people.items() if too_few(amount) or point[1] in whole}
    return small | _cover(people, small, not_drawn)


def _cover(people: Mapping[Point, float], small: set[Point], not_drawn: Collection[str]) -> set[Point]:
    """Take groups and bins as nodes, and hidden points as edges: what subtraction gives is the sum over a cut.

    Joining the ends of all small points by a tree of large ones puts a large point in every cut that can have one.
    """
    ends: set[_Node] = {node for point in small for node in point}
    leaders: dict[_Node, _Node] = {}

    def leader(node: _Node) -> _Node:
        while node in leaders:
            leaders[node] = leaders.get(leaders[node], leaders[node])
            node = leaders[node]
        return node

    def cost(point: Point) -> tuple[bool, bool, float]:
        return point[0] not in not_drawn, not ends.issuperset(point), people[point]

    tree: dict[_Node, dict[_Node, Point]] = defaultdict(dict)
    for point in sorted((each for each in people if small and each not in small and people[each]), key=cost):
        group, number = point
        if leader(group) != leader(number):
            leaders[leader(group)] = leader(number)
            tree[group][number] = tree[number][group] = point
    twigs = list(tree)
    while twigs:
        node = twigs.pop()
        if node not in ends and len(tree[node]) == 1:
            neighbour, _ = tree[node].popitem()
            del tree[neighbour][node]
            twigs.append(neighbour)
    return {point for edges in tree.values() for point in edges.values()}
