"""The figures of a bundle, by group."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fairpolicy.core.formatting import capitalised, count, counted, joined
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.engine.policy.selection import payers_needed
from fairpolicy.engine.rules.sufficiency import lacking_outcomes
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import BIAS, ECE, FPR, GAPS, TPR
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import (
    Block,
    Charts,
    Heading,
    Key,
    Panel,
    Paragraph,
    Table,
    TableCell,
    TableColumn,
    Tiles,
)
from fairpolicy.reports.render.phrases import NO_FIGURE, TITLES, figure_cell, percent_tick
from fairpolicy.reports.suppression.redacted_view import TOO_FEW, PooledGroups, RedactedEvidence
from fairpolicy.reports.suppression.small_cells import to_hide
from fairpolicy.schemas.evidence import Evidence, Group, ReliabilityPoint
from fairpolicy.schemas.policy import EvidenceNeeds, Policy

MOST_DIAGRAMS = 72
"""On one page. Past that, those of the largest groups are drawn."""
MOST_STRIPS = 400
NO_OUTCOMES = Paragraph("The evidence holds no repayment outcomes, so this cannot be measured.", "notice")
WITHHELD = Paragraph(f"These figures are withheld: they rest on {TOO_FEW} people.", "notice")

RowCells = Sequence[str | TableCell]


def group_table(
    caption: str,
    breakdown: PooledGroups,
    columns: Sequence[TableColumn],
    cells: Callable[[Group], RowCells],
    everybody: Group | None = None,
    note: str = "",
) -> Block:
    if not breakdown.groups:
        return Paragraph(f"{caption}: withheld, because it rests on {TOO_FEW} people.", "notice")

    def name(group: Group) -> TableCell:
        return (
            TableCell(capitalised(group.name), "not compared")
            if group is breakdown.attribute.unknown
            else TableCell(group.name)
        )

    rows = [[name(group), *cells(group)] for group in breakdown.groups]
    total = ["All applicants", *cells(everybody)] if everybody else None
    return Table(caption, [TableColumn("Group", "text"), *columns], rows, total, f"{note} {breakdown.note}".strip())


def tiles(shown: RedactedEvidence, needs: EvidenceNeeds) -> Iterator[Block]:
    evidence = shown.for_comparison(needs)
    figures = evidence.overall.metrics | ({"auc": evidence.ranking.auc} if evidence.ranking else {})
    labels = {
        "approval_rate": "Approved",
        "bad_rate_among_approved": "Bad rate of the approved",
        "accuracy": "Accuracy",
        "auc": "Ranking power (AUC)",
    }
    if not shown.hides_decisions:
        entries = [(label, figure_cell(name, figures[name])) for name, label in labels.items() if name in figures]
        attributes = joined([each.name for each in evidence.attributes], 4)
        yield Tiles([("Applicants", TableCell(count(evidence.rows.used), attributes and f"by {attributes}")), *entries])


def headcount(shown: RedactedEvidence) -> Iterator[Block]:
    counts = shown.evidence.overall.counts
    amounts = {} if shown.hides_decisions else {"Applicants": counts.rows, "Approved": counts.approved}
    if shown.has_outcomes and not shown.hides_outcomes:
        amounts |= {"Good payers": counts.good, "Bad payers": counts.bad}
    if amounts:
        yield Tiles([(label, TableCell(count(amount))) for label, amount in amounts.items()])


def decisions(shown: RedactedEvidence) -> Iterator[Block]:
    groups = [group for each in shown.decisions for group in each.groups]
    ends = [end for group in groups if (rate := group.metrics.get("approval_rate")) for end in rate.interval]
    scale = charts.Scale(ends, percent_tick, least_span=0.1)
    drawn = len(groups) <= MOST_STRIPS
    columns = [
        TableColumn("Applicants"),
        TableColumn("Approved"),
        TableColumn("Declined"),
        TableColumn("Approval rate"),
    ]
    columns += [TableColumn("Approval rate, drawn", "chart", charts.strip_axis(scale))] * drawn

    def cells(group: Group) -> RowCells:
        counts, rate = group.counts, group.metrics.get("approval_rate")
        chart = (
            [TableCell(chart=charts.interval_strip(scale, rate.value, rate.interval) if rate else None)]
            if drawn
            else []
        )
        return [
            *map(count, (counts.rows, counts.approved, counts.declined)),
            figure_cell("approval_rate", rate),
            *chart,
        ]

    yield Paragraph("Under each figure is its 95% interval.", "aside")
    for each in shown.decisions:
        yield group_table(f"Decisions by {each.attribute.name}", each, columns, cells, shown.evidence.overall)


def error_rate(group: Group, measure: str, needs: EvidenceNeeds) -> TableCell:
    """Where few of the declined have an outcome, the rate would look far better than it is."""
    side = lacking_outcomes(GroupCounts.of(group.cells), needs)
    return TableCell(NO_FIGURE, f"few {side} known") if side else figure_cell(measure, group.metrics.get(measure))


def _unavailable(shown: RedactedEvidence) -> Paragraph | None:
    return WITHHELD if shown.has_outcomes and shown.hides_outcomes else None if shown.has_outcomes else NO_OUTCOMES


def outcomes(shown: RedactedEvidence, needs: EvidenceNeeds) -> Iterator[Block]:
    if why := _unavailable(shown):
        yield why
        return
    yield Paragraph(
        "A fair model approves those who go on to repay equally often in every group (the true positive rate, TPR),"
        " and likewise those who do not (the false positive rate, FPR)."
    )
    titles = (TITLES[TPR], TITLES[FPR], "Bad rate of the approved", "Accuracy")

    def cells(group: Group) -> RowCells:
        bad_rate = figure_cell("bad_rate_among_approved", group.metrics.get("bad_rate_among_approved"))
        tpr, fpr, accuracy = (error_rate(group, each, needs) for each in (TPR, FPR, "accuracy"))
        return [tpr, fpr, bad_rate, accuracy]

    for each in shown.outcomes:
        caption, columns = f"Outcomes by {each.attribute.name}", [TableColumn(title) for title in titles]
        yield group_table(caption, each, columns, cells, shown.evidence.overall)
    yield from _error_gaps(shown, needs)


def _error_gaps(shown: RedactedEvidence, needs: EvidenceNeeds) -> Iterator[Block]:
    gaps = [
        (attribute.name, label, gap)
        for attribute in shown.for_comparison(needs).attributes
        for label, measure in (("TPR", TPR), ("FPR", FPR))
        for name, gap in attribute.gaps.items()
        if GAPS[name].measures == (measure,)
    ]
    if gaps:
        scale = charts.Scale([0, *(gap.interval[1] for _, _, gap in gaps)])
        columns = [
            TableColumn("Gap", "text"),
            TableColumn("Gap, drawn", "chart", charts.strip_axis(scale)),
            TableColumn("Size"),
        ]
        rows: list[RowCells] = [
            [
                TableCell(f"{label} by {attribute}", " against ".join(gap.groups)),
                TableCell(chart=charts.interval_strip(scale, gap.value, gap.interval)),
                figure_cell("", gap),
            ]
            for attribute, label, gap in gaps
        ]
        yield Table("The widest TPR and FPR gaps, over groups of any size", columns, rows, style="rule")


def calibration(shown: RedactedEvidence, *, diagrams: bool = True) -> Iterator[Block]:
    if why := _unavailable(shown):
        yield why
        return
    if not shown.evidence.overall.reliability:
        yield Paragraph("The evidence holds no probabilities, so calibration cannot be measured.", "notice")
        return
    yield Paragraph(
        "A score is calibrated if, of those to whom it gives an 80% chance of repaying, 80% repay. Where observed"
        " repayment is above the predicted, it overstates a group's risk. The noise floor is the calibration error"
        " that chance alone would give a group of that size."
    )
    titles = (TITLES[BIAS], "Calibration error (ECE)", "Noise floor", "Brier score")

    def cells(group: Group) -> RowCells:
        bias, error, brier = (figure_cell(each, group.metrics.get(each)) for each in (BIAS, ECE, "brier_score"))
        return [bias, error, NO_FIGURE if group.ece_noise_floor is None else f"{group.ece_noise_floor:.3f}", brier]

    for each in shown.outcomes:
        caption, columns = f"Calibration by {each.attribute.name}", [TableColumn(title) for title in titles]
        yield group_table(caption, each, columns, cells, shown.evidence.overall)
    if diagrams:
        yield Heading("Reliability diagrams")
        yield Paragraph(
            "Each point is a bin of the score, with its number of applicants along the top. A bin with"
            f" {TOO_FEW} is left out, and so is any other from which its figures could be worked out.",
            "aside",
        )
        yield Key([("estimate", "Repaid"), ("band", "95% interval"), ("guide", "Perfect calibration")])
        for each in shown.outcomes:
            yield from _diagrams(each, allowance(shown.outcomes, MOST_DIAGRAMS), shown.evidence)


def allowance(breakdowns: Sequence[PooledGroups], most: int) -> int:
    """How many groups each attribute may draw, so that the page has no more than the most."""
    sizes = [len(each.attribute.groups) for each in breakdowns]
    return next((each for each in range(most, 1, -1) if sum(min(each, size) for size in sizes) <= most), 1)


def _diagrams(breakdown: PooledGroups, most: int, evidence: Evidence) -> Iterator[Block]:
    bins = {(group.name, point.bin): (point.rows,) for group in breakdown.groups for point in group.reliability}
    hidden = to_hide(bins)
    largest = sorted(breakdown.attribute.groups, key=lambda group: -group.counts.rows)[:most]
    groups = [group for group in breakdown.attribute.groups if group in largest]
    panels = [
        _diagram(group, [each for each in group.reliability if (group.name, each.bin) not in hidden], evidence)
        for group in groups
    ]
    if panels:
        yield Charts(panels, "square", f"By {breakdown.attribute.name}")
    if left := len(breakdown.attribute.groups) - len(groups):
        yield Paragraph(f"Not drawn: the {counted(left, 'smallest group')}. The table has their figures.", "aside")


def _diagram(group: Group, points: list[ReliabilityPoint], evidence: Evidence) -> Panel:
    if not points:
        return Panel(group.name, None, "No bin is large enough to show")
    scale = charts.Scale([0, 1], percent_tick, ticks=(0, 0.5, 1))
    readings = "; ".join(
        f"of {count(each.rows)} with {each.predicted:.1%} predicted, {each.observed:.1%} repaid" for each in points
    )
    plot = charts.Plot(f"{group.name}: {readings}", scale, scale, (230, 232), "Predicted to repay", "Repaid", top=40)
    plot.line([(0, 0), (1, 1)], "guide")
    plot.band([(each.predicted, each.interval) for each in points])
    plot.line([(each.predicted, each.observed) for each in points])
    plot.dots([(each.predicted, each.observed) for each in points])
    if evidence.settings.bins <= 20:
        plot.along_top([((each.bin - 0.5) / evidence.settings.bins, count(each.rows)) for each in points])
    return Panel(group.name, plot.svg(), f"ECE {figure_text(ECE, group.metrics[ECE].value)}")


def support(shown: RedactedEvidence, policies: Sequence[Policy]) -> Iterator[Block]:
    if why := _unavailable(shown):
        yield why
        return
    everybody = shown.evidence.overall

    def cells(attribute: str, group: Group) -> RowCells:
        least = payers_needed(policies, attribute, group.name, group.counts.rows)

        def payers(amount: float) -> TableCell:
            return TableCell(count(amount), f"short of {count(least)}" if amount < least else "")

        counts = group.counts
        share = counts.rows / everybody.counts.rows
        bar = [TableCell(chart=charts.bar_strip(scale, share))] if drawn else []
        return [count(counts.rows), payers(counts.good), payers(counts.bad), f"{share:.1%}", *bar]

    scale = charts.Scale([0, 1], percent_tick, ticks=(0, 0.25, 0.5, 0.75, 1))
    drawn = sum(len(each.groups) for each in shown.outcomes) <= MOST_STRIPS
    columns = [TableColumn("Applicants"), TableColumn("Good payers"), TableColumn("Bad payers"), TableColumn("Share")]
    columns += [TableColumn("Share, drawn", "chart", charts.strip_axis(scale))] * drawn
    for each in shown.outcomes:
        yield group_table(
            f"Support by {each.attribute.name}", each, columns, partial(cells, each.attribute.name), everybody
        )


def rows_used(evidence: Evidence) -> Table:
    rows = evidence.rows
    entries = [("Read", rows.read), *((f"Left out: {each.reason}", each.rows) for each in rows.left_out)]
    note = "" if rows.left_out else "No row was left out."
    lines = [[label, count(amount)] for label, amount in entries]
    return Table(
        "Rows read and used",
        [TableColumn("Rows", "text"), TableColumn("Number")],
        lines,
        ["Used", count(rows.used)],
        note,
        "narrow",
    )
