"""The quarterly dashboard of one model."""

from collections.abc import Iterator
from datetime import date

from fairpolicy.core.formatting import count, counted, joined
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.messages.incidents import ENDINGS
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.engine.rules.sufficiency import is_distorted
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import BIAS, ECE, FPR, TPR
from fairpolicy.monitor.state.incidents import IncidentHistory
from fairpolicy.reports.context.quarter import QuarterContext
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import (
    Banner,
    Block,
    Facts,
    Finding,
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
    figure_cell,
    moment_text,
)
from fairpolicy.reports.sections import groups, provenance, results, trends
from fairpolicy.reports.suppression.redacted_view import TOO_FEW, PooledGroups
from fairpolicy.schemas.evidence import Group
from fairpolicy.schemas.records.monitoring import Action

MOST_INCIDENTS = 100
_LAPSES = {
    "unmeasured": "A rule could not be measured",
    "silence": "The decision log went silent",
    "dashboard": "A dashboard was overdue",
}
_HOW = {"promotion": "Promoted", "override": "Promoted by override", "rollback": "Restored by a rollback"}


def dashboard_page(context: QuarterContext) -> Page:
    quarter, measured, verdict = context.quarter, context.measured, context.verdict
    opening: list[Block] = [banner(context)]
    if context.interim:
        opening.append(Paragraph(f"Interim: {quarter.title} has not ended.", "notice"))
    opening.append(_tiles(context))
    sections = {
        "The quarter, day by day": [*_timeline(context)],
        "Incidents, and what was done": [*_incidents(context)],
    }
    if measured and verdict:
        shown = measured.shown
        most = groups.allowance(shown.decisions, trends.MOST_GROUPS_DRAWN)
        for fine, coarse in zip(shown.decisions, shown.outcomes, strict=True):
            outcomes = coarse if shown.has_outcomes and coarse.groups else None
            drawn = trends.over_time(context, fine, outcomes, most) if fine.groups else []
            sections[f"By {fine.attribute.name}"] = [*drawn, *_by_group(context, fine, outcomes)]
        sections["The quarter against each limit"] = [
            Paragraph("All of the quarter's applications are judged together here, whichever version decided them."),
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
        facts.append(
            f"Of these, {counted(still_open, 'is', 'are')} still open." if still_open else "None is still open."
        )
    for outcome, lead in (("fail", "Missed"), ("inconclusive", "Not settled"), ("waived", "Waived")):
        facts += [f"{lead} over the quarter as a whole: {rules(outcome)}."] if rules(outcome) else []
    if verdict and verdict.outcome == "pass" and not rules("waived"):
        facts.append("Taken as a whole, the quarter is within every limit.")
    facts += [f"There is no data for {counted(len(missing), 'day')}."] if missing else []
    unwatched = any(case.incident.cause in ("silence", "unmeasured") for case in context.incidents)
    facts += ["For a time the monitor could not watch."] if unwatched and not missing else []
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
    return Banner(outcome, "Breach" if sustained else OUTCOMES[outcome], headline, " ".join(facts))


def _tiles(context: QuarterContext) -> Tiles:
    entries = []
    if context.measured and not context.measured.shown.hides_decisions:
        overall = context.measured.shown.evidence.overall
        entries.append(("Applications", TableCell(count(overall.counts.rows))))
        entries.append(("Approved", figure_cell("approval_rate", overall.metrics.get("approval_rate"))))
    days, expected = len(context.measured.days) if context.measured else 0, len(context.expected_days)
    entries.append(("Days with data", TableCell(f"{days} of {expected}", "in production" if context.periods else "")))
    sustained = count(len(_sustained(context))) if days or context.incidents else NO_FIGURE
    return Tiles([*entries, ("Sustained breaches", TableCell(sustained))])


def _subject(case: IncidentHistory) -> str:
    incident = case.incident
    scope = (
        f", by {incident.attribute}" if incident.attribute else f", for {incident.quarter}" if incident.quarter else ""
    )
    return incident.rule + scope


def _timeline(context: QuarterContext) -> Iterator[Block]:
    quarter, scale = context.quarter, trends.time_scale(context.quarter)
    place, last = quarter.place, quarter.place(context.now)
    days = [int(place(day)) for day in context.measured.days] if context.measured else []
    strips: dict[str, list[tuple[float, float, str]]] = {
        "Data": [(0, len(quarter.days), "missing"), *((*run, "measured") for run in trends.runs(days))]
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
        strips.setdefault(_subject(case), []).extend(stretches)
    rows: list[list[str | TableCell]] = [
        [name, TableCell(chart=charts.period_strip(scale, each))] for name, each in strips.items()
    ]
    columns = [TableColumn("What", "text"), TableColumn("When", "chart", charts.strip_axis(scale))]
    yield Table("Data, versions and breaches", columns, rows, style="timeline")
    meanings = {"measured": "Data", "missing": "No data", "live": "In production"}
    meanings |= {"pending": "In breach, with no alert yet", "firing": "Sustained breach"}
    used = {style for each in strips.values() for _, _, style in each}
    yield Key([(style, meaning) for style, meaning in meanings.items() if style in used])
    if gaps := trends.runs([int(place(day)) for day in _missing_days(context)]):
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
            TableCell(_HOW[each.by], f"record {each.record}"),
        ]
        for each in context.periods
    ]
    return Table(
        "Versions in production", [TableColumn(each, "text") for each in ("Version", "From", "Until", "How")], rows
    )


def _incidents(context: QuarterContext) -> Iterator[Block]:
    """An incident's own message is not repeated: its figures are of a window that may hold few people."""
    fired = [case for case in context.incidents if case.incident.fired_at]
    fired.sort(key=lambda case: case.incident.cause != "breach")
    titles = {rule.id: rule.title for policy in context.policies for rule in policy.rules}
    for case in fired[:MOST_INCIDENTS]:
        incident = case.incident
        assert incident.fired_at
        is_breach = incident.cause == "breach"
        story = [f"Began on {moment_text(incident.since)}, and raised an alert on {moment_text(incident.fired_at)}."]
        if is_breach and len(incident.groups) == 2:
            story.insert(0, f"{incident.groups[0]} was disadvantaged against {incident.groups[1]}.")
        if incident.resolved_at:
            how = ENDINGS[incident.resolution]
            story.append(f"Ended on {moment_text(incident.resolved_at)}: {how}.")
        else:
            story.append("It is still open.")
        done = [_action_text(action) for _, action in case.actions[-1:]]
        done += [f"Reviewed by {each.by}, and {each.decision}: {each.reason}" for _, each in case.reviews]
        yield Finding(
            "fail" if is_breach and not incident.warning else "inconclusive",
            "Warning" if incident.warning else "Breach" if is_breach else "Lapse",
            _LAPSES.get(incident.cause) or f"Not met: {titles.get(incident.rule) or incident.rule}",
            _subject(case) + (f", version {incident.version}" if incident.version else ""),
            " ".join(story),
            " ".join(done),
        )
    if len(fired) > MOST_INCIDENTS:
        yield Paragraph(f"{count(len(fired) - MOST_INCIDENTS)} more are in the ledger.", "notice")
    if not fired:
        yield Paragraph(
            "No alert was raised." if context.measured else "With nothing measured, no breach could be seen."
        )
    if brief := [case for case in context.incidents if not case.incident.fired_at]:
        subjects = joined(list(dict.fromkeys(map(_subject, brief))), 6)
        yield Paragraph(f"{counted(len(brief), 'breach', 'breaches')} raised no alert: {subjects}.")


def _action_text(action: Action) -> str:
    """Without the reason why a rollback failed, which may quote figures or the bank's own systems."""
    if action.step != "review-opened":
        return action.message
    return f"Review {action.incident} was opened{' in place of a rollback' * action.in_place_of_rollback}."


def _since_before(context: QuarterContext, attribute: str, group: Group, measure: str) -> str:
    """How a figure differs from that of the same group in the quarter before."""
    earlier = context.before.shown.breakdown(attribute, measure) if context.before else None
    if not (context.before and earlier and earlier.groups):
        return ""
    for each in (*earlier.groups, context.before.shown.evidence.overall):
        is_twin = name_key(each.name) == name_key(group.name) and measure in each.metrics
        if is_twin and not is_distorted(measure, GroupCounts.of(each.cells), context.needs):
            was = each.metrics[measure].value
            return f"{change_text(measure, was, group.metrics[measure].value)} from {figure_text(measure, was)}"
    return ""


def _by_group(context: QuarterContext, decisions: PooledGroups, outcomes: PooledGroups | None) -> Iterator[Block]:
    assert context.measured
    name, needs, before = decisions.attribute.name, context.needs, context.before
    everybody = context.measured.shown.evidence.overall

    def change(group: Group, measure: str, cell: TableCell) -> TableCell:
        return cell if cell.text == NO_FIGURE else TableCell(cell.text, _since_before(context, name, group, measure))

    def decided(group: Group) -> list[str | TableCell]:
        rate = figure_cell("approval_rate", group.metrics.get("approval_rate"))
        return [count(group.counts.rows), count(group.counts.approved), change(group, "approval_rate", rate)]

    def repaid(group: Group) -> list[str | TableCell]:
        cells = {each: groups.error_rate(group, each, needs) for each in (TPR, FPR)}
        cells |= {each: figure_cell(each, group.metrics.get(each)) for each in (BIAS, ECE)}
        return [change(group, measure, cell) for measure, cell in cells.items()]

    note = f"Changes are from {context.quarter.before.title}." if before else ""
    columns = [TableColumn("Applicants"), TableColumn("Approved"), TableColumn("Approval rate")]
    yield groups.group_table(f"Decisions by {name}", decisions, columns, decided, everybody, note)
    if outcomes:
        titles = (TITLES[TPR], TITLES[FPR], TITLES[BIAS], "ECE")
        yield groups.group_table(
            f"Outcomes by {name}", outcomes, [TableColumn(each) for each in titles], repaid, everybody
        )


def _changes(context: QuarterContext) -> Iterator[Block]:
    assert context.measured
    names = [context.quarter.before.title, context.quarter.title]
    if context.before is None:
        yield Paragraph(f"Nothing was measured in {names[0]}, so there is nothing to compare with.")
    else:
        yield from provenance.changes(context.before.shown, context.measured.shown, context.policies, names)


def _about(context: QuarterContext) -> Iterator[Block]:
    yield Paragraph(
        f"Figures that rest on {TOO_FEW} people are withheld, and so are any from which they could be worked out."
        " A gap in a line means no data, or a figure withheld. Days are in UTC. Outcomes arrive months after"
        " decisions, so figures that need them are as far as known on the date of this page.",
    )
    entries: list[tuple[str, str | TableCell]] = [*provenance.policy_hashes(context.policies)]
    if records := context.measured and context.measured.records:
        indices = [record.index for record in records]
        text = f"{counted(len(records), 'signed record')}, between {min(indices)} and {max(indices)}"
        entries.append(("Daily tallies", TableCell(text, f"of the ledger {records[0].origin}")))
    yield Facts(entries)
