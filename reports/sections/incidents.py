"""What happened in a quarter: incidents with their figures, what was done, and the reviews that are still open.

The messages of incidents and reviews are not repeated: they may give figures of few people.
"""

from collections.abc import Iterator, Sequence

from fairpolicy.core.formatting import beside_limit, counted, joined, limit_text, quoted, rule_on
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.messages.incidents import ENDINGS
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS
from fairpolicy.monitor.state.incidents import IncidentHistory
from fairpolicy.reports.context.incidents import Breach
from fairpolicy.reports.context.quarter import QuarterContext
from fairpolicy.reports.render.blocks import Block, Finding, Paragraph, Table, TableCell, TableColumn
from fairpolicy.reports.render.phrases import moment_text
from fairpolicy.reports.suppression.figures import TOO_FEW
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.monitoring import UNREADABLE_OUTCOMES, Action, Incident
from fairpolicy.schemas.results.versions import Period, ReviewItem

MOST_INCIDENTS = 100
_LAPSES = {
    "unmeasured": "A rule could not be measured",
    "silence": "The decision log went silent",
    "dashboard": "A dashboard was overdue",
    "attribute": "An attribute was not watched as it should be",
    "group": "A group was missing from the log",
    "unreadable": "The log, or some of its rows, could not be read",
}
_OTHER_LAPSE = "The monitor could not watch in full"


def subject(incident: Incident) -> str:
    if incident.attribute:
        return f"{incident.rule}, by {incident.attribute}"
    return f"{incident.rule}, for {incident.quarter}" if incident.quarter else incident.rule


def lapse_title(incident: Incident) -> str:
    return _LAPSES.get(incident.cause, _OTHER_LAPSE)


def lapse_subject(context: QuarterContext, incident: Incident) -> str:
    """What was not watched. The rule of most lapses is an id of the monitor's own."""
    if incident.cause == "group":
        breakdown = context.shown.breakdown(incident.attribute) if context.shown else None
        small = {name_key(each.name) for each in breakdown.unnamed} if breakdown else set()
        group = "a small group" if name_key(incident.groups[0]) in small else f"the group {quoted(incident.groups[0])}"
        return f"{group} of {incident.attribute}"
    return {
        "silence": "the decision log",
        "unreadable": "the outcomes" if incident.rule == UNREADABLE_OUTCOMES else "the decision log",
        "attribute": f"the attribute {incident.attribute}",
        "dashboard": f"the dashboard for {incident.quarter}",
    }.get(incident.cause) or subject(incident)


def incidents(context: QuarterContext) -> Iterator[Block]:
    titles = {rule.id: rule.title for policy in context.policies for rule in policy.rules}
    breaches = sorted(context.breaches, key=lambda it: it.incident.warning)
    findings = [_breach(context, each, titles.get(each.incident.rule) or each.incident.rule) for each in breaches]
    findings += [
        _lapse(context, case)
        for case in context.incidents
        if case.incident.fired_at and case.incident.cause != "breach"
    ]
    yield from findings[:MOST_INCIDENTS]
    if len(findings) > MOST_INCIDENTS:
        yield Paragraph(f"{counted(len(findings) - MOST_INCIDENTS, 'more is', 'more are')} in the ledger.", "notice")
    brief = [case.incident for case in context.incidents if not case.incident.fired_at]
    if not findings and not brief:
        yield Paragraph(
            "No alert was raised." if context.measured else "With nothing measured, no breach could be seen."
        )
    if brief:
        subjects = joined([*dict.fromkeys(rule_on(each.rule, each.attribute) for each in brief)], 6)
        yield Paragraph(f"{counted(len(brief), 'breach', 'breaches')} raised no alert: {subjects}.")


def _breach(context: QuarterContext, breach: Breach, title: str) -> Finding:
    incident = breach.incident
    outcome, label = ("inconclusive", "Warning") if incident.warning else ("fail", "Breach")
    story = " ".join([*_worst(breach), _dates(incident, context.periods), *_at_alert(breach)])
    return Finding(outcome, label, f"Not met: {title}", _about(subject(incident), incident), story, _done(breach.case))


def _lapse(context: QuarterContext, case: IncidentHistory) -> Finding:
    incident = case.incident
    title, about = lapse_title(incident), _about(lapse_subject(context, incident), incident)
    return Finding("inconclusive", "Lapse", title, about, _dates(incident, context.periods), _done(case))


def _about(what: str, incident: Incident) -> str:
    return what + (f", version {incident.version}" if incident.version else "")


def _worst(breach: Breach) -> Iterator[str]:
    incident = breach.incident
    if breach.worst is None or breach.metric is None:
        yield f"Its figure and its groups are withheld: they may rest on {TOO_FEW} people."
        return
    metric = METRICS[breach.metric]
    when = "At its worst" if incident.resolved_at else "At its worst so far"
    whose = f" of {quoted(breach.groups[0])}" if len(breach.groups) == 1 and metric.kind == "group" else ""
    limit = "" if incident.limit is None else f", against a limit of {limit_text(incident.limit)}"
    figure = f"weighted estimate of the {metric.label}" if breach.is_estimated else metric.label
    yield f"{when}, the {figure}{whose} was {beside_limit(breach.worst, incident.limit)}{limit}."
    if len(breach.groups) == 2:
        yield f"{breach.groups[0]} was disadvantaged against {breach.groups[1]}."


def _at_alert(breach: Breach) -> Iterator[str]:
    for measure, groups in breach.at_alert.items():
        figures = joined([f"{figure_text(measure, value)} for {quoted(name)}" for name, value in groups.items()])
        yield f"At the alert, the {'weighted ' * breach.is_estimated}{MEASURES[measure].label} was {figures}."
    if breach.is_estimated:
        linear = breach.linear_at_alert
        figure = "is withheld" if linear is None else f"was {beside_limit(linear, breach.incident.limit)}"
        yield f"The groups are estimated, and weighting narrows a gap. The linear estimate at the alert {figure}."


def _dates(incident: Incident, periods: Sequence[Period]) -> str:
    assert incident.fired_at
    began = f"Began on {moment_text(incident.since)}, and raised an alert on {moment_text(incident.fired_at)}."
    if incident.resolved_at is None:
        return f"{began} It is still open."
    for each in periods if incident.resolution == "withdrawn" else ():
        # A run that catches up on a log ends the incident at the tick that it has reached, but rolls back only now.
        if each.version == incident.version and each.until and each.start < incident.resolved_at < each.until:
            followed, left = moment_text(incident.resolved_at), moment_text(each.until)
            return f"{began} It was followed until {followed}, and the version left production on {left}."
    how = ENDINGS.get(incident.resolution)
    return f"{began} Ended on {moment_text(incident.resolved_at)}{f': {how}' if how else ''}."


def _done(case: IncidentHistory) -> str:
    done = [_action_text(action, case.drift) for _, action in case.actions[-1:]]
    return " ".join(done + [f"Reviewed by {each.by}, and {each.decision}: {each.reason}" for _, each in case.reviews])


def _action_text(action: Action, review: int | None) -> str:
    """Without the reason why a rollback failed, which may quote figures or the bank's own systems."""
    if action.step != "review-opened":
        return action.message
    return f"Review {review} was opened{' in place of a rollback' * action.in_place_of_rollback}."


def open_reviews(context: QuarterContext) -> Iterator[Block]:
    def about(review: ReviewItem) -> str:
        drift = [case.incident for case in context.incidents if case.drift == review.review]
        if review.review in context.reviewed:
            subjects = dict.fromkeys(map(subject, drift or [context.reviewed[review.review]]))
            return f"A sustained breach of {'; '.join(subjects)}"
        return "A rollback" if review.kind == kinds.ROLLBACK else "A sustained breach"

    rows: list[list[str | TableCell]] = [
        [
            f"Review {each.review}",
            about(each),
            each.version or "",
            TableCell(moment_text(each.event_at), f"open for {counted((context.now - each.event_at).days, 'day')}"),
        ]
        for each in context.open_reviews[:MOST_INCIDENTS]
    ]
    if rows:
        columns = [TableColumn(each, "text") for each in ("Review", "About", "Version", "Opened")]
        note = "As of the date of this page. A version cannot return to production until its reviews are cleared."
        yield Table("Open reviews", columns, rows, note=note)
