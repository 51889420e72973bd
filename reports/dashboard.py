"""The quarterly dashboard of one model."""

from collections.abc import Iterator
from datetime import date

from fairpolicy.engine.wording import figure_text, joined
from fairpolicy.monitor.history import Case
from fairpolicy.reports import charts, groups, provenance, results, trends
from fairpolicy.reports.blocks import (
    Banner,
    Block,
    Cell,
    Column,
    Facts,
    Finding,
    Key,
    Page,
    Paragraph,
    Section,
    Table,
    Tiles,
)
from fairpolicy.reports.phrases import (
    NO_FIGURE,
    OUTCOMES,
    change_text,
    count,
    counted,
    day_text,
    figure_cell,
    moment_text,
    sentence,
)
from fairpolicy.reports.quarters import Review
from fairpolicy.reports.shown import TOO_FEW, Breakdown
from fairpolicy.schemas.evidence import Group
from fairpolicy.schemas.spelling import name_key

MOST_INCIDENTS = 100
_LAPSES = {
    "unmeasured": "A rule could not be measured",
    "silence": "The decision log went silent",
    "dashboard": "A dashboard was overdue",
}
_ENDINGS: dict[str | None, str] = {
    "recovered": "it recovered",
    "waived": "it was waived",
    "withdrawn": "the version was withdrawn",
    "reviewed": "it was reviewed",
    "published": "it was published",
}
_HOW = {"promotion": "Promoted", "override": "Promoted by override", "rollback": "Restored by a rollback"}


def dashboard_page(review: Review) -> Page:
    quarter, measured, verdict = review.quarter, review.measured, review.verdict
    opening: list[Block] = [banner(review)]
    if review.interim:
        opening.append(Paragraph(f"Interim: {quarter.title} has not ended.", "notice"))
    opening.append(_tiles(review))
    sections = {"The quarter, day by day": [*_timeline(review)], "Incidents, and what was done": [*_incidents(review)]}
    if measured and verdict:
        shown = measured.shown
        most = groups.allowance(shown.decisions, trends.MOST_GROUPS_DRAWN)
        for fine, coarse in zip(shown.decisions, shown.outcomes, strict=True):
            outcomes = coarse if shown.has_outcomes and coarse.groups else None
            drawn = trends.over_time(review, fine, outcomes, most) if fine.groups else []
            sections[f"By {fine.attribute.name}"] = [*drawn, *_by_group(review, fine, outcomes)]
        sections["The quarter against each limit"] = [
            Paragraph("All of the quarter's applications are judged together here, whichever version decided them."),
            *results.measured_rules(verdict),
            *results.caveats(verdict),
        ]
        sections["Since the quarter before"] = [*_changes(review)]
    sections["About this page"] = [*_about(review)]
    byline = [
        ("Period", f"{day_text(quarter.days[0])} to {day_text(quarter.days[-1])}"),
        ("Limits of", ", ".join(policy.name for policy in review.policies)),
        ("Date", day_text(review.now)),
    ]
    filled = [Section(title, blocks) for title, blocks in sections.items()]
    return Page("Quarterly dashboard", f"{review.model}, {quarter.title}", byline, opening, filled)


def _sustained(review: Review) -> list[Case]:
    breaches = (case for case in review.cases if case.incident.cause == "breach" and not case.incident.warning)
    return [case for case in breaches if case.incident.fired_at]


def _missing_days(review: Review) -> list[date]:
    return [day for day in review.expected_days if not review.measured or day not in review.measured.days]


def banner(review: Review) -> Banner:
    """A quarter passes only if every rule was measured and met, on every day, with no sustained breach."""
    model, quarter, verdict = review.model, review.quarter.title, review.verdict
    sustained, missing = _sustained(review), _missing_days(review)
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
    unwatched = any(case.incident.cause in ("silence", "unmeasured") for case in review.cases)
    facts += ["For a time the monitor could not watch."] if unwatched and not missing else []
    if sustained:
        breaches = counted(len(sustained), "sustained breach", "sustained breaches")
        outcome, headline = "fail", f"{model} had {breaches} in {quarter}."
    elif verdict is None:
        outcome, headline = "inconclusive", f"Nothing was measured for {model} in {quarter}."
    elif verdict.outcome == "fail":
        outcome, headline = "fail", f"{model} missed its limits in {quarter}."
    elif verdict.outcome == "inconclusive" or missing or unwatched or review.interim:
        outcome, headline = (
            "inconclusive",
            f"No sustained breach was seen in {quarter}, but the evidence is incomplete.",
        )
    else:
        met = "met or had a waiver for" if rules("waived") else "met"
        outcome, headline = "pass", f"{model} {met} its limits in {quarter}, with no sustained breach."
    return Banner(outcome, "Breach" if sustained else OUTCOMES[outcome], headline, " ".join(facts))


def _tiles(review: Review) -> Tiles:
    entries = []
    if review.measured and not review.measured.shown.hides_decisions:
        overall = review.measured.shown.evidence.overall
        entries.append(("Applications", Cell(count(overall.counts.rows))))
        entries.append(("Approved", figure_cell("approval_rate", overall.metrics.get("approval_rate"))))
    days, expected = len(review.measured.days) if review.measured else 0, len(review.expected_days)
    entries.append(("Days with data", Cell(f"{days} of {expected}", "in production" if review.periods else "")))
    sustained = count(len(_sustained(review))) if days or review.cases else NO_FIGURE
    return Tiles([*entries, ("Sustained breaches", Cell(sustained))])


def _subject(case: Case) -> str:
    incident = case.incident
    scope = (
        f", by {incident.attribute}" if incident.attribute else f", for {incident.quarter}" if incident.quarter else ""
    )
    return incident.rule + scope


def _timeline(review: Review) -> Iterator[Block]:
    quarter, scale = review.quarter, trends.time_scale(review.quarter)
    place, last = quarter.place, quarter.place(review.now)
    days = [int(place(day)) for day in review.measured.days] if review.measured else []
    strips: dict[str, list[tuple[float, float, str]]] = {
        "Data": [(0, len(quarter.days), "missing"), *((*run, "measured") for run in trends.runs(days))]
    }
    for each in review.periods:
        stretch = (place(each.start), place(each.end) if each.end else last, "live")
        strips.setdefault(f"Version {each.version} live", []).append(stretch)
    for tally in review.measured.tallies if review.measured and not review.periods else ():
        if tally.version:
            day = place(tally.day)
            stretches = strips.setdefault(f"Version {tally.version} in the log", [])
            start = stretches.pop()[0] if stretches and stretches[-1][1] == day else day
            stretches.append((start, day + 1, "live"))
    for case in (case for case in review.cases if case.incident.cause == "breach"):
        incident = case.incident
        end = place(incident.resolved_at) if incident.resolved_at else last
        fired = place(incident.fired_at) if incident.fired_at else end
        stretches = [(place(incident.since), fired, "pending")] + [(fired, end, "firing")] * bool(incident.fired_at)
        strips.setdefault(_subject(case), []).extend(stretches)
    rows: list[list[str | Cell]] = [
        [name, Cell(chart=charts.period_strip(scale, each))] for name, each in strips.items()
    ]
    columns = [Column("What", "text"), Column("When", "chart", charts.strip_axis(scale))]
    yield Table("Data, versions and breaches", columns, rows, style="timeline")
    meanings = {"measured": "Data", "missing": "No data", "live": "In production"}
    meanings |= {"pending": "In breach, with no alert yet", "firing": "Sustained breach"}
    used = {style for each in strips.values() for _, _, style in each}
    yield Key([(style, meaning) for style, meaning in meanings.items() if style in used])
    if gaps := trends.runs([int(place(day)) for day in _missing_days(review)]):
        spans = [" to ".join(dict.fromkeys(day_text(quarter.days[at])[:-5] for at in (a, b - 1))) for a, b in gaps]
        yield Paragraph(f"No data for {joined(spans, 20)}.")
    yield _versions(review)


def _versions(review: Review) -> Block:
    if not review.periods:
        return Paragraph("The ledger has no promotion that covers this quarter.", "aside")
    rows: list[list[str | Cell]] = [
        [
            each.version,
            moment_text(each.start),
            moment_text(each.end) if each.end else "Still live",
            Cell(_HOW[each.how], f"record {each.record.index}"),
        ]
        for each in review.periods
    ]
    return Table("Versions in production", [Column(each, "text") for each in ("Version", "From", "Until", "How")], rows)


def _incidents(review: Review) -> Iterator[Block]:
    """An incident's own message is not repeated: its figures are of a window that may hold few people."""
    fired = [case for case in review.cases if case.incident.fired_at]
    fired.sort(key=lambda case: case.incident.cause != "breach")
    titles = {rule.id: rule.title for policy in review.policies for rule in policy.rules}
    for case in fired[:MOST_INCIDENTS]:
        incident = case.incident
        assert incident.fired_at
        is_breach = incident.cause == "breach"
        story = [f"Began on {moment_text(incident.since)}, and raised an alert on {moment_text(incident.fired_at)}."]
        if is_breach and len(incident.groups) == 2:
            story.insert(0, f"{incident.groups[0]} was disadvantaged against {incident.groups[1]}.")
        if incident.resolved_at:
            how = _ENDINGS.get(incident.resolution, incident.resolution)
            story.append(f"Ended on {moment_text(incident.resolved_at)}: {how}.")
        else:
            story.append("It is still open.")
        # Why a rollback failed may quote figures, or the bank's own systems.
        done = [sentence(case.what_was_done.partition(": ")[0])] if case.what_was_done else []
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
            "No alert was raised." if review.measured else "With nothing measured, no breach could be seen."
        )
    if brief := [case for case in review.cases if not case.incident.fired_at]:
        subjects = joined(list(dict.fromkeys(map(_subject, brief))), 6)
        yield Paragraph(f"{counted(len(brief), 'breach', 'breaches')} raised no alert: {subjects}.")


def _since_before(review: Review, attribute: str, group: Group, measure: str) -> str:
    """How a figure differs from that of the same group in the quarter before."""
    earlier = review.before.shown.breakdown(attribute, measure) if review.before else None
    if not (review.before and earlier and earlier.groups):
        return ""
    for each in (*earlier.groups, review.before.shown.evidence.overall):
        if name_key(each.name) == name_key(group.name) and measure in each.metrics:
            one_sided = groups.error_rate(each, measure, review.policies[0].evidence).text == NO_FIGURE
            if not (one_sided and measure in (groups.TPR, groups.FPR)):
                was = each.metrics[measure].value
                return f"{change_text(measure, was, group.metrics[measure].value)} from {figure_text(measure, was)}"
    return ""


def _by_group(review: Review, decisions: Breakdown, outcomes: Breakdown | None) -> Iterator[Block]:
    assert review.measured
    name, needs, before = decisions.attribute.name, review.policies[0].evidence, review.before
    everybody = review.measured.shown.evidence.overall

    def change(group: Group, measure: str, cell: Cell) -> Cell:
        return cell if cell.text == NO_FIGURE else Cell(cell.text, _since_before(review, name, group, measure))

    def decided(group: Group) -> list[str | Cell]:
        rate = figure_cell("approval_rate", group.metrics.get("approval_rate"))
        return [count(group.counts.rows), count(group.counts.approved), change(group, "approval_rate", rate)]

    def repaid(group: Group) -> list[str | Cell]:
        cells = {each: groups.error_rate(group, each, needs) for each in (groups.TPR, groups.FPR)}
        cells |= {each: figure_cell(each, group.metrics.get(each)) for each in (groups.BIAS, groups.ECE)}
        return [change(group, measure, cell) for measure, cell in cells.items()]

    note = f"Changes are from {review.quarter.before.title}." if before else ""
    columns = [Column("Applicants"), Column("Approved"), Column("Approval rate")]
    yield groups.group_table(f"Decisions by {name}", decisions, columns, decided, everybody, note)
    if outcomes:
        titles = ("Good payers approved (TPR)", "Bad payers approved (FPR)", "Observed minus predicted", "ECE")
        yield groups.group_table(f"Outcomes by {name}", outcomes, [Column(each) for each in titles], repaid, everybody)


def _changes(review: Review) -> Iterator[Block]:
    assert review.measured
    names = [review.quarter.before.title, review.quarter.title]
    if review.before is None:
        yield Paragraph(f"Nothing was measured in {names[0]}, so there is nothing to compare with.")
    else:
        yield from provenance.changes(review.before.shown, review.measured.shown, review.policies, names)


def _about(review: Review) -> Iterator[Block]:
    yield Paragraph(
        f"Figures that rest on {TOO_FEW} people are withheld, and so are any from which they could be worked out."
        " A gap in a line means no data, or a figure withheld. Days are in UTC. Outcomes arrive months after"
        " decisions, so figures that need them are as far as known on the date of this page.",
    )
    entries: list[tuple[str, str | Cell]] = [*provenance.policy_hashes(review.policies)]
    if records := review.measured and review.measured.records:
        indices = [record.index for record in records]
        text = f"{counted(len(records), 'signed record')}, between {min(indices)} and {max(indices)}"
        entries.append(("Daily tallies", Cell(text, f"of the ledger {records[0].origin}")))
    yield Facts(entries)
