"""The page of an investigation: the finding in three sentences, then the charts, then the tables behind them."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from fairpolicy.analysis.investigation import words
from fairpolicy.core.formatting import count, counted, joined
from fairpolicy.core.grouping import grouped
from fairpolicy.evidence.metrics.registry import OVERRIDES
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.investigation_charts import driver_blocks
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import (
    Banner,
    Block,
    Bullets,
    Facts,
    Heading,
    Key,
    Page,
    Paragraph,
    Section,
    Table,
    TableCell,
    TableColumn,
)
from fairpolicy.reports.render.phrases import NO_FIGURE, day_text
from fairpolicy.reports.sections import provenance, rows
from fairpolicy.reports.sections.group_tables import WHY_WITHHELD
from fairpolicy.reports.suppression.redacted_investigation import redacted_investigation
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.results.investigation import APPROVALS, GroupComparison, Investigation

_MOST_PAIRS, _MOST_IN_SEGMENTS = 8, 300
_KEY = Key([("estimate", "Gap"), ("interval", "95% interval"), ("guide", "No gap")])

Cells = list[str | TableCell]


def investigation_page(whole: Investigation, release: ReleaseContext) -> Page:
    found = redacted_investigation(whole, release.shown)
    overall = [each for each in found.comparisons if each.segment is None]
    lead, pairs = words.leading(found), words.pairs_by_interest(found)
    opening: list[Block] = [_banner(found, lead), *rows.selection(release.evidence)]
    if lead:
        key = attrgetter("attribute", "measure", "segment")
        alike = [each for each in found.comparisons if key(each) == key(lead)]
        opening += [_before_and_after(alike), _KEY]
    if pairs:
        opening += driver_blocks(found, pairs[0])
    withheld = [Paragraph(_withheld(whole, found), "aside")] if len(found.comparisons) < len(whole.comparisons) else []
    sections: dict[str, list[Block]] = {
        "Each group against its control group": [
            *_comparisons([each for each in overall if each.measure not in OVERRIDES]),
            *withheld,
        ],
        "After controls": [*_after_controls(found, overall)],
        "Drivers": [*_drivers(found)],
        "Overrides": [*_overrides([each for each in overall if each.measure in OVERRIDES])],
        "By segment": [*_segments(found, has_withheld=len(found.segment_splits) < len(whole.segment_splits))],
        "Data and method": [*_method(found, release)],
    }
    registration = release.dossier.registration
    byline = [
        *([("Owner", registration.owner)] if registration else []),
        ("Data", found.data.source),
        ("Date", day_text(release.now)),
    ]
    filled = [Section(title, blocks) for title, blocks in sections.items() if blocks]
    return Page("Investigation", release.title, byline, opening, filled)


def _banner(found: Investigation, lead: GroupComparison | None) -> Banner:
    """An investigation judges nothing, so it has none of a verdict's colours."""
    label = "Finding" if lead else "No finding"
    return Banner("reported", label, found.finding[0], " ".join(found.finding[1:]))


def _withheld(whole: Investigation, found: Investigation) -> str:
    return f"Not shown: {len(whole.comparisons) - len(found.comparisons):,} of the comparisons. {WHY_WITHHELD}"


def _scale(measure: str, intervals: Sequence[Interval]) -> charts.Scale:
    ends = [0.0, *(end for each in intervals for end in each)]
    if words.is_rate(measure):
        return charts.Scale(ends, lambda gap: f"{round(gap * 100, 6):g}")
    return charts.Scale(ends, "{:,.10g}".format, least_span=max(map(abs, ends)) / 10 or 1)


def _gap_cells(measure: str, scale: charts.Scale, gap: float, interval: Interval) -> Cells:
    text = TableCell(words.gap_text(measure, gap), words.interval_text(measure, interval))
    return [text, TableCell(chart=charts.gap_strip(scale, gap, interval))]


def _gap_columns(measure: str, scale: charts.Scale) -> list[TableColumn]:
    title = "Gap, in percentage points" if words.is_rate(measure) else "Gap"
    return [TableColumn(title), TableColumn("The gap and its interval", "chart", charts.strip_axis(scale))]


def _p_cell(p_value: float, adjusted: float) -> TableCell:
    return TableCell(words.p_text(adjusted), f"alone {words.p_text(p_value)}")


def _before_and_after(comparisons: Sequence[GroupComparison]) -> Table:
    first = comparisons[0]
    gaps = [
        (TableCell(each.group, when if any(it.controlled for it in comparisons) else ""), figure)
        for each in comparisons
        for when, figure in (("before controls", each), ("after controls", each.controlled))
        if figure
    ]
    scale = _scale(first.measure, [figure.interval for _, figure in gaps])
    lines = [[name, *_gap_cells(first.measure, scale, it.gap, it.interval)] for name, it in gaps]
    where = f" in {first.segment}" if first.segment else ""
    caption = f"{words.title(first.measure)} by {first.attribute}{where}: the gap to {first.reference}"
    columns = [TableColumn("Group", "text"), *_gap_columns(first.measure, scale)]
    return Table(caption, columns, lines, style="rule", subtitle="Above 0 is worse for the group.")


def _comparison_table(comparisons: Sequence[GroupComparison]) -> Table:
    """Of one attribute and measure, for all applicants or in each segment."""
    first = comparisons[0]
    measure, scale = first.measure, _scale(first.measure, [each.interval for each in comparisons])
    is_rate, is_estimated = words.is_rate(measure), any(each.linear_gap is not None for each in comparisons)
    relative = "Adverse impact ratio" if measure == APPROVALS else "Ratio" if is_rate else "Standardized difference"
    last = ["Linear estimate"] if is_estimated else ["Shortfall, in people"] if is_rate else []

    def line(each: GroupComparison) -> Cells:
        figure = each.ratio if is_rate else each.standardized_mean_difference
        linear = NO_FIGURE if each.linear_gap is None else words.gap_text(measure, each.linear_gap)
        shortfall = count(each.shortfall or 0) if round(each.shortfall or 0) else NO_FIGURE
        return [
            TableCell(each.group, ", ".join([*filter(None, [each.segment]), *["few applicants"] * each.is_small])),
            TableCell(
                words.value_text(measure, each.value), f"against {words.value_text(measure, each.reference_value)}"
            ),
            *_gap_cells(measure, scale, each.gap, each.interval),
            NO_FIGURE if figure is None else f"{figure:z.2f}",
            _p_cell(each.p_value, each.adjusted_p_value),
            *[linear if is_estimated else shortfall] * len(last),
        ]

    columns = [TableColumn("Group", "text"), TableColumn("Rate" if is_rate else "Mean"), *_gap_columns(measure, scale)]
    columns += map(TableColumn, [relative, "Adjusted p", *last])
    return Table(words.title(measure), columns, list(map(line, comparisons)), style="gaps")


def _by_attribute(comparisons: Sequence[GroupComparison]) -> Iterator[Block]:
    for own in grouped(comparisons, lambda each: each.attribute):
        yield Heading(f"{own[0].attribute}, against {own[0].reference}")
        yield from map(_comparison_table, grouped(own, lambda each: each.measure))


def _comparisons(comparisons: Sequence[GroupComparison]) -> Iterator[Block]:
    if comparisons:
        yield Paragraph(
            "A gap above 0 is worse for the group than for its control group. The shortfall is the number of its"
            " applicants who would be decided otherwise at the control group's rate. A p-value is the chance of so"
            " wide a gap if there were no true one, adjusted for the number of comparisons."
        )
        yield from _by_attribute(comparisons)


def _overrides(comparisons: Sequence[GroupComparison]) -> Iterator[Block]:
    if comparisons:
        yield Paragraph(
            "An override is a recorded decision that differs from the cut-off's. Up is the share approved of those whom"
            " the cut-off declines, and down the share declined of those whom it approves. Fewer overrides up, or more"
            " down, are worse for a group."
        )
        yield from _by_attribute(comparisons)


def _after_controls(found: Investigation, overall: Sequence[GroupComparison]) -> Iterator[Block]:
    tried = [each for each in overall if each.controlled or each.not_controlled]
    if not tried:
        return
    yield Paragraph(
        f"The gap between applicants who are alike in {joined(found.controls, 100)}, by regression with robust"
        " intervals. For approvals, it is how much more often the group's own applicants would be approved if they"
        " were of the control group."
    )
    yield from (
        Paragraph(words.note_text(it), "notice") for it in found.caveats if it.code == "controls-can-be-proxies"
    )
    for own in grouped(tried, lambda each: (each.attribute, each.measure)):
        measure = own[0].measure
        caption = f"{words.title(measure)} by {own[0].attribute}, against {own[0].reference}"
        reasons = [
            f"No figure for {joined([each.group for each in alike], 100)}. {reason}"
            for alike in grouped([each for each in own if each.not_controlled], lambda it: str(it.not_controlled))
            if alike[0].not_controlled and (reason := words.note_text(alike[0].not_controlled, commands=False))
        ]
        if fitted := [(each, each.controlled) for each in own if each.controlled]:
            scale, lines = _scale(measure, [after.interval for _, after in fitted]), list[Cells]()
            for each, after in fitted:
                ends = after.decline_odds_interval
                odds = [TableCell(f"{after.decline_odds_ratio:.2f}", f"{ends[0]:.2f} to {ends[1]:.2f}")] if ends else []
                gap, p_value = (
                    _gap_cells(measure, scale, after.gap, after.interval),
                    _p_cell(after.p_value, after.adjusted_p_value),
                )
                lines.append([each.group, words.gap_text(measure, each.gap), *gap, *odds, p_value])
            columns = [TableColumn("Group", "text"), TableColumn("Before controls"), *_gap_columns(measure, scale)]
            columns += map(TableColumn, [*["Odds ratio of a decline"] * (measure == APPROVALS), "Adjusted p"])
            yield Table(caption, columns, lines, note=" ".join(reasons), style="gaps")
        else:
            yield Paragraph(f"{caption}. {' '.join(reasons)}")


def _drivers(found: Investigation) -> Iterator[Block]:
    if not found.driver_fit:
        return
    pairs = words.pairs_by_interest(found)
    yield Paragraph(
        f"{words.fit_text(found.driver_fit)} The features' shares and the unexplained rest add up to the whole gap, and"
        " a share below 0 narrows it. An AUC says how well a feature alone tells two sets of applicants apart: from"
        " 0.5, not at all, to 1. A group whose gap could be chance has no shares."
    )
    if pairs:
        yield Paragraph(f"Those of {pairs[0].group} against {pairs[0].reference} are at the top of this page.")
    for pair in pairs[1:_MOST_PAIRS]:
        yield from driver_blocks(found, pair, chart=False)
    if len(pairs) > _MOST_PAIRS:
        yield Paragraph(
            f"Not shown, to keep the page small: {counted(len(pairs) - _MOST_PAIRS, 'other group')}.", "aside"
        )


def _segments(found: Investigation, *, has_withheld: bool) -> Iterator[Block]:
    splits = found.segment_splits
    if splits:
        yield Paragraph(
            f"Part of a gap lies within the segments of {splits[0].by}. The rest comes from the mix: a group may apply"
            " more often where everybody is approved less. The mix can itself come from steering."
        )
    for measure in dict.fromkeys(each.measure for each in splits):
        lines: list[Cells] = [
            [
                TableCell(each.group, f"against {each.reference}"),
                words.gap_text(measure, each.gap),
                TableCell(words.gap_text(measure, each.within), words.interval_text(measure, each.within_interval)),
                TableCell(words.gap_text(measure, each.mix), words.interval_text(measure, each.mix_interval)),
            ]
            for each in splits
            if each.measure == measure
        ]
        columns = [TableColumn("Group", "text"), *map(TableColumn, ("Gap", "Within segments", "From their mix"))]
        yield Table(words.title(measure), columns, lines, subtitle="In percentage points.")
    if has_withheld:
        yield Paragraph("A gap is not split here if one of its segments has a figure that is withheld.", "aside")
    within = [each for each in found.comparisons if each.segment is not None]
    surest = sorted(range(len(within)), key=lambda place: within[place].p_value)[:_MOST_IN_SEGMENTS]
    yield from _by_attribute([within[place] for place in sorted(surest)])
    if len(surest) < len(within):
        yield Paragraph(f"To keep the page small, these are the {len(surest)} surest of {len(within):,} gaps.", "aside")


def _method(found: Investigation, release: ReleaseContext) -> Iterator[Block]:
    if found.notes:
        yield Bullets(found.notes)
    yield rows.rows_used(release.evidence)
    tests = "Fisher's exact test for rates and Welch's for means, adjusted by Holm's method in each measure."
    yield Facts([("Data", provenance.data_hash(release.evidence)), ("Tests", tests)])
