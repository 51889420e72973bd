"""Every rule on the groups at a glance: a row for each rule, and a column for each attribute."""

from collections.abc import Iterator

from fairpolicy.core.formatting import beside_limit, bound_text, counted
from fairpolicy.engine.messages.grid import Grid, grids, rule_of
from fairpolicy.reports.render.blocks import Block, Table, TableCell, TableColumn
from fairpolicy.reports.render.phrases import NO_FIGURE, OUTCOMES
from fairpolicy.reports.sections.results import outcome_cell
from fairpolicy.reports.suppression.redacted_verdict import is_withheld
from fairpolicy.schemas.verdict import Result, Verdict

_MOST_COLUMNS = 4
"""As many as fit on paper."""


def rules_by_attribute(verdict: Verdict) -> Iterator[Block]:
    by_segment = grids(verdict.results)
    whole = by_segment.pop(None, None)
    if whole is None:
        return
    # A rule that the data cannot measure at all is among the findings.
    whole = whole.having(lambda each: each.value is not None or is_withheld(each))
    parts = _side_by_side(whole.attributes)
    for number, names in enumerate(parts):
        caption = "Rules by attribute" + ", continued" * bool(number)
        yield Table(caption, _columns("Rule", names), [_row(row, names) for row in whole.of(names).rows], style="grid")
    for number, names in enumerate(parts if by_segment else ()):
        worst = [[TableCell(name or ""), *(_worst(grid, it) for it in names)] for name, grid in by_segment.items()]
        caption = "The worst result in each segment" + ", continued" * bool(number)
        yield Table(caption, _columns("Segment", names), worst, style="grid")


def _side_by_side(attributes: list[str]) -> list[list[str]]:
    """In parts of about equal size."""
    parts, size = -(-len(attributes) // _MOST_COLUMNS), len(attributes)
    return [attributes[size * at // parts : size * (at + 1) // parts] for at in range(parts)]


def _columns(first: str, attributes: list[str]) -> list[TableColumn]:
    return [TableColumn(each, "text") for each in (first, *attributes)]


def _row(results: dict[str, Result], attributes: list[str]) -> list[TableCell]:
    first, has_one_limit = rule_of(results)
    name = f"{first.rule}: {bound_text(first.bound, first.limit)}" if has_one_limit else first.rule
    cells = (_cell(results[it], has_one_limit) if it in results else TableCell(NO_FIGURE) for it in attributes)
    return [TableCell(first.title or first.rule, name), *cells]


def _cell(result: Result, has_one_limit: bool) -> TableCell:
    cell = outcome_cell(result)
    figure = "withheld" * is_withheld(result) if result.value is None else beside_limit(result.value, result.limit)
    if result.linear_value is not None:
        figure += f" (linear estimate {beside_limit(result.linear_value, result.limit)})"
    limit = "" if has_one_limit else bound_text(result.bound, result.limit)
    return cell._replace(note=", ".join(filter(None, [figure, limit, cell.note])))


def _worst(grid: Grid, attribute: str) -> TableCell:
    outcomes = [row[attribute].outcome for row in grid.of([attribute]).rows if not row[attribute].warning]
    for outcome in ("fail", "inconclusive", "waived"):
        if outcome in outcomes:
            return TableCell(
                OUTCOMES[outcome], f"{outcomes.count(outcome)} of {counted(len(outcomes), 'rule')}", outcome
            )
    return TableCell(OUTCOMES["pass"], outcome="pass") if outcomes else TableCell(NO_FIGURE)
