"""Results laid out as rules by attributes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from fairpolicy.engine.messages.causes import is_measured
from fairpolicy.schemas.verdict import Result


class Grid(NamedTuple):
    attributes: list[str]
    rows: list[dict[str, Result]]
    """For each rule, its results by attribute. A rule need not apply to all of them."""

    def having(self, is_shown: Callable[[Result], bool]) -> "Grid":
        """Only the rules that have such a result, and their attributes."""
        rows = [row for row in self.rows if any(map(is_shown, row.values()))]
        return Grid([name for name in self.attributes if any(name in row for row in rows)], rows)

    def of(self, attributes: list[str]) -> "Grid":
        """Only these columns, and the rules that have a result in them."""
        rows = ({name: row[name] for name in attributes if name in row} for row in self.rows)
        return Grid(attributes, [row for row in rows if row])


def rule_of(row: dict[str, Result]) -> tuple[Result, bool]:
    """A result that stands for the row's rule, and whether all its attributes have the same limit."""
    first = next(iter(row.values()))
    return first, all(each.limit == first.limit for each in row.values())


def is_in_grid(result: Result) -> bool:
    return is_measured(result) and result.attribute is not None


def grids(results: Iterable[Result]) -> dict[str | None, Grid]:
    """By segment. That of all applicants is under None, and comes first."""
    found: dict[str | None, dict[tuple[str, str], dict[str, Result]]] = {None: {}}
    for each in filter(is_in_grid, results):
        found.setdefault(each.segment, {}).setdefault((each.policy, each.rule), {})[each.attribute or ""] = each
    return {
        segment: Grid(list(dict.fromkeys(name for row in rules.values() for name in row)), list(rules.values()))
        for segment, rules in found.items()
        if rules
    }
