"""The figures of a bundle, by group."""

from collections.abc import Iterator, Sequence
from functools import partial

from fairpolicy.core.formatting import capitalised, count, joined
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.engine.policy.selection import payers_needed
from fairpolicy.engine.rules.sufficiency import is_distorted, set_aside
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.registry import BIAS, ECE, FPR, GAPS, MEANS, MEASURES, OVERRIDES, TPR
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import (
    Block,
    Paragraph,
    Table,
    TableCell,
    TableColumn,
    Tiles,
)
from fairpolicy.reports.render.phrases import NO_FIGURE, TITLES, figure_cell, interval_text, percent_tick
from fairpolicy.reports.sections.group_tables import (
    WHY_WITHHELD,
    WITHHELD,
    RowCells,
    count_cell,
    error_rate,
    group_table,
    measure_cell,
    on_missing_outcomes,
)
from fairpolicy.reports.suppression.redacted_view import RedactedEvidence, ShownGroup, shows_gap
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.evidence import Figure
from fairpolicy.schemas.policy import EvidenceNeeds, Policy

MOST_STRIPS = 400
_SCORES = {
    "repay": "The score is the probability of repaying.",
    "default": "The score is shown as the probability of repaying.",
    "points": "The score is in points, and higher is better.",
    "risk": "The score is shown with its sign reversed, so that higher is better.",
}
NO_OUTCOMES = Paragraph("The evidence holds no repayment outcomes, so this cannot be measured.", "notice")


def tiles(shown: RedactedEvidence, needs: EvidenceNeeds) -> Iterator[Block]:
    evidence, everybody = shown.evidence, shown.everybody
    if everybody.is_small:
        return
    labels = {
        "approval_rate": "Approved",
        "bad_rate_among_approved": "Bad rate of the approved",
        "accuracy": "Accuracy",
    }
    attributes = joined([each.name for each in evidence.attributes], 4)
    entries = [("Applicants", TableCell(count(evidence.rows.used), attributes and f"by {attributes}"))]
    entries += [
        (label, measure_cell(everybody, name))
        for name, label in labels.items()
        if name in evidence.overall.metrics and not is_distorted(name, everybody.counts, needs)
    ]
    if evidence.ranking:
        entries.append(
            ("Ranking power (AUC)", figure_cell("auc", evidence.ranking.auc) if shown.shows_auc else WITHHELD)
        )
    yield Tiles(entries)


def headcount(shown: RedactedEvidence) -> Iterator[Block]:
    labels = {"rows": "Applicants", "approved": "Approved"}
    labels |= {"good": "Good payers", "bad": "Bad payers"} if shown.has_outcomes else {}
    if not shown.everybody.is_small:
        yield Tiles([(label, count_cell(shown.everybody, name)) for name, label in labels.items()])


def _rate(group: ShownGroup) -> Figure | None:
    return group.measured.metrics.get("approval_rate") if group.shows("approval_rate") else None


def decisions(shown: RedactedEvidence) -> Iterator[Block]:
    groups = [group for each in shown.breakdowns for group in each.groups.values()]
    ends = [end for group in groups if (rate := _rate(group)) for end in rate.interval]
    scale = charts.Scale(ends, percent_tick, least_span=0.1)
    drawn = len(groups) <= MOST_STRIPS and shown.segment is None
    columns = [TableColumn(each) for each in ("Applicants", "Approved", "Declined", "Approval rate")]
    columns += [TableColumn("Approval rate, drawn", "chart", charts.strip_axis(scale))] * drawn

    def cells(group: ShownGroup) -> RowCells:
        rate = _rate(group) if drawn else None
        chart = TableCell(chart=charts.interval_strip(scale, rate.value, rate.interval) if rate else None)
        counts = (count_cell(group, each) for each in ("rows", "approved", "declined"))
        return [*counts, measure_cell(group, "approval_rate"), *[chart] * drawn]

    yield Paragraph("Under each figure is its 95% interval.", "aside")
    for each in shown.breakdowns:
        yield group_table(f"Decisions by {each.name}", each, columns, cells, shown)
    yield from _means(shown)
    if any(figure.value for name, figure in shown.evidence.overall.metrics.items() if name in OVERRIDES):
        yield Paragraph(
            "An override is a recorded decision that differs from the cut-off's. Those to approve are a share of the"
            " applicants whom the cut-off declines, and those to decline of the applicants whom it approves."
        )
        yield from _tables("Overrides", OVERRIDES, shown)


def _means(shown: RedactedEvidence) -> Iterator[Block]:
    measures = [each for each in MEANS if each in shown.evidence.overall.metrics]
    quantities, columns = [MEANS[each].quantity for each in measures], shown.evidence.settings.columns
    if not measures:
        return
    if shown.segment is None:
        meanings = {
            "score": _SCORES.get(columns.score_means or ""),
            "price": f"The price is {columns.price}, among the approved.",
            "amount": f"The amount is {columns.amount}, among the approved.",
        }
        yield Paragraph(" ".join(filter(None, map(meanings.get, quantities))))
    yield from _tables(capitalised(joined(quantities)), measures, shown)


def _tables(title: str, measures: Sequence[str], shown: RedactedEvidence) -> Iterator[Block]:
    columns = [TableColumn(capitalised(MEASURES[each].short_label)) for each in measures]

    def cells(group: ShownGroup) -> RowCells:
        return [measure_cell(group, each) for each in measures]

    for each in shown.breakdowns:
        yield group_table(f"{title} by {each.name}", each, columns, cells, shown)


def outcomes(shown: RedactedEvidence, needs: EvidenceNeeds) -> Iterator[Block]:
    if not shown.has_outcomes:
        yield NO_OUTCOMES
        return
    yield Paragraph(
        "A fair model approves those who go on to repay equally often in every group (the true positive rate, TPR),"
        " and likewise those who do not (the false positive rate, FPR)."
    )
    titles = (TITLES[TPR], TITLES[FPR], "Bad rate of the approved", "Accuracy")

    def cells(group: ShownGroup) -> RowCells:
        tpr, fpr, accuracy = (error_rate(group, each, needs) for each in (TPR, FPR, "accuracy"))
        return [tpr, fpr, measure_cell(group, "bad_rate_among_approved"), accuracy]

    for each in shown.breakdowns:
        caption, columns = f"Outcomes by {each.name}", [TableColumn(title) for title in titles]
        yield group_table(caption, each, columns, cells, shown, on_missing_outcomes(each, needs))
    if shown.segment is None:
        yield from _error_gaps(shown, needs)


def _error_gaps(shown: RedactedEvidence, needs: EvidenceNeeds) -> Iterator[Block]:
    gaps = [
        (breakdown, measure, metric, gap)
        for breakdown in shown.breakdowns
        if not any(is_distorted(TPR, each.counts, needs) for each in breakdown.named)
        for metric, gap in shown.gaps(breakdown, needs).items()
        for measure in (TPR, FPR)
        if GAPS[metric].measures == (measure,)
    ]
    found: list[tuple[TableCell, float | None, Interval | None]] = []
    for breakdown, measure, metric, gap in gaps:
        name = f"{MEASURES[measure].short_label} by {breakdown.name}"
        name += ", weighted estimate" * shown.is_estimated(breakdown.name)
        aside = set_aside(AttributeCounts.of(breakdown.attribute), needs)
        if shows_gap(breakdown, metric, gap):
            interval = None if breakdown.any_rests_on_few([measure], aside) else gap.interval
            found.append((TableCell(name, " against ".join(gap.groups)), gap.value, interval))
        else:
            found.append((TableCell(name), None, None))
    if not found:
        return
    scale = charts.Scale([0, *(end for _, value, interval in found for end in (value or 0, *(interval or ())))])
    columns = [
        TableColumn("Gap", "text"),
        TableColumn("Gap, drawn", "chart", charts.strip_axis(scale)),
        TableColumn("Size"),
    ]
    rows: list[RowCells] = [
        [name, "", WITHHELD]
        if value is None
        else [
            name,
            TableCell(chart=charts.interval_strip(scale, value, interval)),
            TableCell(figure_text("", value), interval_text(interval) if interval else ""),
        ]
        for name, value, interval in found
    ]
    note = WHY_WITHHELD if any(value is None for _, value, _ in found) else ""
    yield Table("The widest TPR and FPR gaps", columns, rows, note=note, style="rule")


def calibration(shown: RedactedEvidence, needs: EvidenceNeeds) -> Iterator[Block]:
    if not shown.has_outcomes:
        yield NO_OUTCOMES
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

    def cells(group: ShownGroup) -> RowCells:
        bias, error, brier = (measure_cell(group, each) for each in (BIAS, ECE, "brier_score"))
        floor = group.measured.ece_noise_floor
        noise = WITHHELD if group.rests_on_few(ECE) else NO_FIGURE if floor is None else f"{floor:.3f}"
        return [bias, error, noise, brier]

    for each in shown.breakdowns:
        caption, columns = f"Calibration by {each.name}", [TableColumn(title) for title in titles]
        yield group_table(caption, each, columns, cells, shown, on_missing_outcomes(each, needs))


def support(shown: RedactedEvidence, policies: Sequence[Policy]) -> Iterator[Block]:
    if not shown.has_outcomes:
        yield NO_OUTCOMES
        return
    everybody = shown.everybody

    def cells(attribute: str, group: ShownGroup) -> RowCells:
        counts = group.measured.counts
        least = payers_needed(policies, attribute, group.name, counts.rows)

        def payers(name: str) -> TableCell:
            is_short = group.shows(name) and getattr(counts, name) < least
            return count_cell(group, name)._replace(note=f"short of {count(least)}" if is_short else "")

        amounts = [count_cell(group, "rows"), payers("good"), payers("bad")]
        if not group.shows("rows"):
            return [*amounts, WITHHELD, *[""] * drawn]
        share = counts.rows / everybody.measured.counts.rows
        return [*amounts, f"{share:.1%}", *([TableCell(chart=charts.bar_strip(scale, share))] if drawn else [])]

    scale = charts.Scale([0, 1], percent_tick, ticks=(0, 0.25, 0.5, 0.75, 1))
    drawn = sum(len(each.groups) for each in shown.breakdowns) <= MOST_STRIPS and shown.segment is None
    columns = [TableColumn("Applicants"), TableColumn("Good payers"), TableColumn("Bad payers"), TableColumn("Share")]
    columns += [TableColumn("Share, drawn", "chart", charts.strip_axis(scale))] * drawn
    for each in shown.breakdowns:
        yield group_table(f"Support by {each.name}", each, columns, partial(cells, each.name), shown)
