"""A table with a row for each group, and its cells. They show only what `suppression` allows."""

from collections.abc import Callable, Iterator, Sequence

from fairpolicy.core.formatting import capitalised, count, counted
from fairpolicy.engine.rules.sufficiency import lacking_outcomes
from fairpolicy.reports.render.blocks import Block, Paragraph, Table, TableCell, TableColumn
from fairpolicy.reports.render.phrases import NO_FIGURE, figure_cell
from fairpolicy.reports.suppression.figures import NOT_KNOWN, TOO_FEW, too_few
from fairpolicy.reports.suppression.redacted_view import Breakdown, ShownGroup
from fairpolicy.schemas.policy import EvidenceNeeds

RowCells = Sequence[str | TableCell]
WITHHELD = TableCell("withheld", muted=True)
FEW = TableCell(TOO_FEW, muted=True)
WHY_WITHHELD = f"A figure is withheld where it rests on {TOO_FEW} people, or would give away one that does."


def count_cell(group: ShownGroup, name: str) -> TableCell:
    amount = getattr(group.measured.counts, name)
    if group.shows(name):
        return TableCell(count(amount))
    is_few = name == "rows" if group.is_small else name in ("good", "bad") and too_few(amount)
    return FEW if is_few else WITHHELD


def measure_cell(group: ShownGroup, measure: str) -> TableCell:
    """Of a small group, even that a figure cannot be computed would tell something."""
    figure = group.measured.metrics.get(measure)
    is_withheld = group.is_small or (figure and not group.shows(measure))
    return WITHHELD if is_withheld else figure_cell(measure, figure)


def error_rate(group: ShownGroup, measure: str, needs: EvidenceNeeds) -> TableCell:
    """Where few of the declined have an outcome, the rate would look far better than it is."""
    side = None if group.is_small else lacking_outcomes(group.counts, needs)
    return TableCell(NO_FIGURE, f"few {side} known") if side else measure_cell(group, measure)


def group_table(
    caption: str,
    breakdown: Breakdown,
    columns: Sequence[TableColumn],
    cells: Callable[[ShownGroup], RowCells],
    everybody: ShownGroup,
    note: str = "",
) -> Block:
    if everybody.is_small:
        return Paragraph(f"{caption}: withheld, because it rests on {TOO_FEW} people.", "notice")
    rows = [[name, *cells(group)] for name, group in _rows(breakdown)]
    total = ["All applicants", *cells(everybody)]
    if any(cell in (WITHHELD, FEW) for row in (*rows, total) for cell in row):
        note = f"{note} {WHY_WITHHELD}".strip()
    return Table(caption, [TableColumn("Group", "text"), *columns], rows, total, note)


def _rows(breakdown: Breakdown) -> Iterator[tuple[TableCell, ShownGroup]]:
    """Small groups come after the others, since a place in the alphabet hints at a name. Their rows are all alike."""
    yield from ((TableCell(group.name), group) for group in breakdown.named)
    if small := breakdown.unnamed:
        yield TableCell(counted(len(small), "small group"), "not named"), small[0]
    if unknown := breakdown.groups.get(NOT_KNOWN):
        yield TableCell(capitalised(unknown.name), "not compared"), unknown
