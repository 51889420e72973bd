"""A table with a row for each group, and its cells. They show only what `suppression` allows."""

from collections.abc import Callable, Iterator, Sequence

from fairpolicy.core.formatting import capitalised, count, counted, joined, quoted
from fairpolicy.engine.rules.sufficiency import is_distorted, lacking_outcomes, missing_outcomes
from fairpolicy.reports.render.blocks import Block, Paragraph, Table, TableCell, TableColumn
from fairpolicy.reports.render.phrases import NO_FIGURE, figure_cell
from fairpolicy.reports.suppression.figures import NOT_KNOWN, TOO_FEW, too_few
from fairpolicy.reports.suppression.redacted_view import Breakdown, RedactedEvidence, ShownGroup
from fairpolicy.schemas.policy import EvidenceNeeds

RowCells = Sequence[str | TableCell]
WITHHELD = TableCell("withheld", muted=True)
FEW = TableCell(TOO_FEW, muted=True)
WHY_WITHHELD = f"A figure is withheld where it rests on {TOO_FEW} people, or would give away one that does."
_ESTIMATED = "The groups are estimated. These figures weight each applicant by probability, which narrows every gap."


def allowance(breakdowns: Sequence[Breakdown], most: int) -> int:
    """How many groups each attribute may draw, so that the page has no more than the most."""
    sizes = [len(each.named) for each in breakdowns]
    return next((each for each in range(most, 1, -1) if sum(min(each, size) for size in sizes) <= most), 1)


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
    """Where few of the declined have an outcome, or all are recorded as bad, the rate would look far too good."""
    if group.is_small or not is_distorted(measure, group.counts, needs):
        return measure_cell(group, measure)
    side = lacking_outcomes(group.counts, needs)
    return TableCell(NO_FIGURE, f"few {side} known" if side else "declined coded as bad")


def _on_estimated_groups(shown: RedactedEvidence, breakdown: Breakdown) -> str:
    return _ESTIMATED if shown.is_estimated(breakdown.name) else ""


def on_missing_outcomes(breakdown: Breakdown, needs: EvidenceNeeds) -> str:
    reason = missing_outcomes({each.name: each.counts for each in breakdown.named}, needs)
    names = joined([quoted(name) for name in reason.groups]) if reason else ""
    return (
        names and f"Too few loans of {names} have an outcome, so these figures may not be typical, and are not judged."
    )


def group_table(
    caption: str,
    breakdown: Breakdown,
    columns: Sequence[TableColumn],
    cells: Callable[[ShownGroup], RowCells],
    shown: RedactedEvidence,
    note: str = "",
) -> Block:
    everybody = shown.everybody
    caption += f" in {shown.segment}" if shown.segment else ""
    if everybody.is_small:
        return Paragraph(f"{caption}: withheld, because it rests on {TOO_FEW} people.", "notice")
    rows = [[name, *cells(group)] for name, group in _rows(breakdown)]
    total = ["All applicants", *cells(everybody)]
    note = f"{note} {_on_estimated_groups(shown, breakdown)}".strip()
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
