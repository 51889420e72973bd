"""The quarterly dashboard of one model."""

from collections.abc import Iterator
from datetime import date

from fairpolicy.core.formatting import count, counted, joined
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.messages.headline import failures_of, gravest, harm_in_words, harm_of
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.engine.rules.sufficiency import is_distorted
from fairpolicy.evidence.metrics.registry import BIAS, ECE, FPR, TPR
from fairpolicy.monitor.state.incidents import IncidentHistory
from fairpolicy.reports.context.periods import runs
from fairpolicy.reports.context.quarter import QuarterContext
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import (
    Banner,
    Block,
    Facts,
    Key,
    Page,
    Paragraph,
    Section,
    Table,
    TableCell,
    TableColumn,
    Tiles,
)
from fairpolicy.reports.render.phrases import (
    NO_FIGURE,
    OUTCOMES,
    TITLES,
    change_text,
    day_text,
    moment_text,
)
from fairpolicy.reports.sections import grid, incident_charts, incidents, provenance, results, trends
from fairpolicy.reports.sections.changes import changes
from fairpolicy.reports.sections.group_tables import (
    RowCells,
    allowance,
    count_cell,
    error_rate,
    group_table,
    measure_cell,
    on_missing_outcomes,
)
from fairpolicy.reports.sections.rows import rows_used, selection
from fairpolicy.reports.sections.trend_canvas import time_scale
from fairpolicy.reports.suppression.figures import TOO_FEW
from fairpolicy.reports.suppression.redacted_view import Breakdown, ShownGroup

_HOW = {
    "promotion": "Promoted",
    "override": "Promoted by override",
    "rollback": "Restored by a rollback",
    "recorded late": "Recorded late",
}


def dashboard_page(context: QuarterContext) -> Page:
    quarter, shown, verdict = context.quarter, context.shown, context.verdict
    opening: list[Block] = [banner(context)]
    if context.interim:
        opening.append(Paragraph(f"Interim: {quarter.title} has not ended.", "notice"))
    opening += selection(shown.evidence) if shown else []
    opening += [_tiles(context), *incidents.open_reviews(context)]
    sections = {
        "The quarter, day by day": [*_timeline(context)],
        "Incidents, and what was done": [*incidents.incidents(context)],
    }
    if shown and verdict:
        most = allowance(shown.breakdowns, trends.MOST_GROUPS_DRAWN)
        if blocks := [*incident_charts.of_whole_model(context)]:
            sections["All applicants together"] = blocks
        for each in sorted(shown.breakdowns, key=lambda it: trouble(context, it.name), reverse=True):
            sections[f"By {each.name}"] = [*trends.over_time(context, each, most), *_by_group(context, each)]
        sections["The quarter against each limit"] = [
            Paragraph("All of the quarter's applications are judged together here, whichever version decided them."),
            *results.findings(verdict),
            *grid.rules_by_attribute(verdict),
            *results.measured_rules(verdict),
            *results.caveats(verdict),
        ]
        sections["Since the quarter before"] = [*_changes(context)]
    sections["About this page"] = [*_about(context)]
    byline = [
        ("Period", f"{day_text(quarter.days[0])} to {day_text(quarter.days[-1])}"),
        ("Limits of", ", ".join(policy.name for policy in context.policies)),
        ("Date", day_text(context.now)),
    ]
    filled = [Section(title, blocks) for title, blocks in sections.items()]
    return Page("Quarterly dashboard", f"{context.model}, {quarter.title}", byline, opening, filled)


def trouble(context: QuarterContext, attribute: str) -> tuple[int, ...]:
    """How much went wrong with an attribute, the gravest kind first."""
    assert context.verdict
    own = [case.incident for case in context.incidents if name_key(case.incident.attribute) == name_key(attribute)]
    outcomes = [each.outcome for each in context.verdict.results if each.attribute == attribute]
    return (
        sum(each.is_failure for each in own),
        outcomes.count("fail") + outcomes.count("waived"),
        sum(each.fired_at is not None for each in own),
        outcomes.count("inconclusive"),
        len(own),
    )


def _sustained(context: QuarterContext) -> list[IncidentHistory]:
    breaches = (case for case in context.incidents if case.incident.cause == "breach" and not case.incident.warning)
    return [case for case in breaches if case.incident.fired_at]


def _missing_days(context: QuarterContext) -> list[date]:
    return [day for day in context.expected_days if not context.measured or day not in context.measured.days]


def banner(context: QuarterContext) -> Banner:
    """A quarter passes only if every rule was measured and met, on every day, with no sustained breach."""
    model, quarter, verdict = context.model, context.quarter.title, context.verdict
    sustained, missing = _sustained(context), _missing_days(context)
    judged = [each for each in verdict.results if not each.warning] if verdict else []

    def rules(outcome: str) -> str:
        return joined(list(dict.fromkeys(each.rule for each in judged if each.outcome == outcome)), 8)

    facts = []
    if sustained:
        still_open = sum(case.incident.resolved_at is None for case in sustained)
        facts.append(f"Of these, {counted(still_open, 'is', 'are')} still open." if still_open else "Each has ended.")
    if context.open_reviews:
        facts.append(f"{counted(len(context.open_reviews), 'review is', 'reviews are')} still open.")
    for outcome, lead in (("fail", "Missed"), ("inconclusive", "Not settled"), ("waived", "Waived")):
        facts += [f"{lead} over the quarter as a whole: {rules(outcome)}."] if rules(outcome) else []
    if verdict and verdict.outcome == "pass" and not rules("waived"):
        facts.append("Taken as a whole, the quarter is within every limit.")
    facts += [f"There is no data for {counted(len(missing), 'day')}."] if missing else []
    unwatched = any(case.incident.cause not in ("breach", "dashboard") for case in context.incidents)
    facts += ["For a time the monitor could not watch."] if unwatched else []
    if sustained:
        breaches = counted(len(sustained), "sustained breach", "sustained breaches")
        outcome, headline = "fail", f"{model} had {breaches} in {quarter}."
    elif verdict is None:
        outcome, headline = "inconclusive", f"Nothing was measured for {model} in {quarter}."
    elif verdict.outcome == "fail":
        outcome, headline = "fail", f"{model} missed its limits in {quarter}."
    elif verdict.outcome == "inconclusive" or missing or unwatched or context.interim:
        outcome, headline = (
            "inconclusive",
            f"No sustained breach was seen in {quarter}, but the evidence is incomplete.",
        )
    else:
        met = "met or had a waiver for" if rules("waived") else "met"
        outcome, headline = "pass", f"{model} {met} its limits in {quarter}, with no sustained breach."
    if outcome == "fail" and (harmed := _who_was_harmed(context)):
        headline, facts = harmed, [headline, *facts]
    return Banner(outcome, "Breach" if sustained else OUTCOMES[outcome], headline, " ".join(facts))


def _who_was_harmed(context: QuarterContext) -> str | None:
    """In the gravest sustained breach, or else over the whole quarter. Only from figures that the page shows."""
    breaches = [each for each in context.breaches if not each.incident.warning]
    if harm := gravest(each.harm for each in breaches):
        alerted = next(each.incident.fired_at for each in breaches if each.harm is harm)
        assert alerted
        return f"{harm_in_words(harm, past=True)}, at the alert of {day_text(alerted)}."
    if context.verdict and (harm := gravest(map(harm_of, failures_of(context.verdict)))):
        return f"{harm_in_words(harm, past=True)}, over {context.quarter.title}."
    return None


def _tiles(context: QuarterContext) -> Tiles:
    entries = []
    if context.shown and not (everybody := context.shown.everybody).is_small:
        entries.append(("Applications", count_cell(everybody, "rows")))
        entries.append(("Approved", measure_cell(everybody, "approval_rate")))
    days, expected = len(context.measured.days) if context.measured else 0, len(context.expected_days)
    entries.append(("Days with data", TableCell(f"{days} of {expected}", "in production" if context.periods else "")))
    sustained = count(len(_sustained(context))) if days or context.incidents else NO_FIGURE
    reviews = count(len(context.open_reviews))
    return Tiles([*entries, ("Sustained breaches", TableCell(sustained)), ("Open reviews", TableCell(reviews))])


def _timeline(context: QuarterContext) -> Iterator[Block]:
    quarter, scale = context.quarter, time_scale(context)
    place, last = quarter.place, quarter.place(context.now)
    days = [int(place(day)) for day in context.measured.days] if context.measured else []
    strips: dict[str, list[tuple[float, float, str]]] = {
        "Data": [(0, len(quarter.days), "missing"), *((*run, "measured") for run in runs(days))]
    }
    for each in context.periods:
        stretch = (place(each.start), place(each.until) if each.until else last, "live")
        strips.setdefault(f"Version {each.version} live", []).append(stretch)
    for tally in context.measured.tallies if context.measured and not context.periods else ():
        if tally.version:
            day = place(tally.day)
            stretches = strips.setdefault(f"Version {tally.version} in the log", [])
            start = stretches.pop()[0] if stretches and stretches[-1][1] == day else day
            stretches.append((start, day + 1, "live"))
    for case in (case for case in context.incidents if case.incident.cause == "breach"):
        incident = case.incident
        end = place(incident.resolved_at) if incident.resolved_at else last
        fired = place(incident.fired_at) if incident.fired_at else end
        stretches = [(place(incident.since), fired, "pending")] + [(fired, end, "firing")] * bool(incident.fired_at)
        strips.setdefault(incidents.subject(incident), []).extend(stretches)
    for incident in (case.incident for case in context.incidents if case.incident.cause != "breach"):
        stretch = (place(incident.since), place(incident.resolved_at or context.now), "lapse")
        strips.setdefault(f"Lapse: {incidents.lapse_subject(context, incident)}", []).append(stretch)
    rows: list[list[str | TableCell]] = [
        [name, TableCell(chart=charts.period_strip(scale, each))] for name, each in strips.items()
    ]
    columns = [TableColumn("What", "text"), TableColumn("When", "chart", charts.strip_axis(scale))]
    yield Table("Data, versions and breaches", columns, rows, style="timeline")
    meanings = {"measured": "Data", "missing": "No data", "live": "In production"}
    meanings |= {"pending": "In breach, with no alert yet", "firing": "Sustained breach", "lapse": "Lapse"}
    used = {style for each in strips.values() for _, _, style in each}
    yield Key([(style, meaning) for style, meaning in meanings.items() if style in used])
    if gaps := runs([int(place(day)) for day in _missing_days(context)]):
        spans = [" to ".join(dict.fromkeys(day_text(quarter.days[at])[:-5] for at in (a, b - 1))) for a, b in gaps]
        yield Paragraph(f"No data for {joined(spans, 20)}.")
    yield _versions(context)


def _versions(context: QuarterContext) -> Block:
    if not context.periods:
        return Paragraph("The ledger has no promotion that covers this quarter.", "aside")
    rows: list[list[str | TableCell]] = [
        [
            each.version,
            moment_text(each.start),
            moment_text(each.until) if each.until else "Still live",
            TableCell(
                _HOW[each.by], f"record {each.record}{f', approved by {each.approved_by}' if each.approved_by else ''}"
            ),
        ]
        for each in context.periods
    ]
    return Table(
        "Versions in production", [TableColumn(each, "text") for each in ("Version", "From", "Until", "How")], rows
    )


def _since_before(context: QuarterContext, group: ShownGroup, measure: str) -> str:
    """How a figure differs from that of the same group in the quarter before."""
    before, attribute = context.shown_before, group.people.attribute
    if before is None:
        return ""
    earlier = before.breakdown(attribute) if attribute else None
    for twin in earlier.groups.values() if earlier else [before.everybody] * (attribute is None):
        was = twin.measured.metrics.get(measure)
        is_twin = name_key(twin.people.group) == name_key(group.people.group)
        if is_twin and was and twin.shows(measure) and not is_distorted(measure, twin.counts, context.needs):
            change = change_text(measure, was.value, group.measured.metrics[measure].value)
            return f"{change} from {figure_text(measure, was.value)}"
    return ""


def _by_group(context: QuarterContext, breakdown: Breakdown) -> Iterator[Block]:
    assert context.shown
    name = breakdown.name

    def with_change(group: ShownGroup, measure: str) -> TableCell:
        cell = error_rate(group, measure, context.needs) if measure in (TPR, FPR) else measure_cell(group, measure)
        has_figure = not cell.muted and cell.text != NO_FIGURE
        return TableCell(cell.text, _since_before(context, group, measure)) if has_figure else cell

    def decided(group: ShownGroup) -> RowCells:
        return [count_cell(group, "rows"), count_cell(group, "approved"), with_change(group, "approval_rate")]

    def repaid(group: ShownGroup) -> RowCells:
        return [with_change(group, each) for each in (TPR, FPR, BIAS, ECE)]

    note = f"Changes are from {context.quarter.before.title}." if context.before else ""
    columns = [TableColumn("Applicants"), TableColumn("Approved"), TableColumn("Approval rate")]
    yield group_table(f"Decisions by {name}", breakdown, columns, decided, context.shown, note)
    if context.shown.has_outcomes:
        columns = [TableColumn(each) for each in (TITLES[TPR], TITLES[FPR], TITLES[BIAS], "ECE")]
        yield group_table(
            f"Outcomes by {name}",
            breakdown,
            columns,
            repaid,
            context.shown,
            on_missing_outcomes(breakdown, context.needs),
        )


def _changes(context: QuarterContext) -> Iterator[Block]:
    assert context.shown
    names = [context.quarter.before.title, context.quarter.title]
    if context.shown_before is None:
        yield Paragraph(f"Nothing was measured in {names[0]}, so there is nothing to compare with.")
    else:
        yield from changes(context.shown_before, context.shown, context.policies, names)


def _about(context: QuarterContext) -> Iterator[Block]:
    yield Paragraph(
        f"Figures that rest on {TOO_FEW} people are withheld, and so are any from which they could be worked out."
        " A gap in a line means no data, or a figure withheld. An interval is left out where its width would give"
        " away too much. Days are in UTC. Outcomes arrive months after"
        " decisions, so figures that need them are as far as known on the date of this page.",
    )
    if context.measured:
        yield rows_used(context.measured.evidence)
    entries: list[tuple[str, str | TableCell]] = [*provenance.policy_hashes(context.policies)]
    if records := context.measured and context.measured.records:
        indices = [record.index for record in records]
        text = f"{counted(len(records), 'signed record')}, between {min(indices)} and {max(indices)}"
        entries.append(("Daily tallies", TableCell(text, f"of the ledger {records[0].origin}")))
    yield Facts(entries)
