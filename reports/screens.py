"""The parts of the reports that the console's screens show. Small groups are hidden as they are there."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from fairpolicy.core.normalise import name_key
from fairpolicy.core.time import DAY, months_later
from fairpolicy.engine.messages import impact as impact_words
from fairpolicy.engine.messages import requests as request_words
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.policy.selection import watched_policies, with_rules
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.bank_status import open_breaches
from fairpolicy.monitor.state.incidents import incident_histories
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.dossier import DOSSIER_FILE
from fairpolicy.registry.policy_impact import Replacement
from fairpolicy.registry.standing import Assessment
from fairpolicy.registry.stored_policies import stored_policies
from fairpolicy.registry.verdicts import stored_evidence
from fairpolicy.registry.waivers import NO_VERSION
from fairpolicy.reports.context.quarter import Quarter, QuarterContext, read_quarter
from fairpolicy.reports.context.release import ReleaseContext, deciding_release
from fairpolicy.reports.dashboard import trouble
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import Block, Key, Section, Table, TableCell, TableColumn
from fairpolicy.reports.sections import grid, groups, incident_charts, incidents, results, rows, trends
from fairpolicy.reports.sections.group_tables import allowance
from fairpolicy.reports.sections.standing import reasons_without_figures
from fairpolicy.reports.suppression.redacted_verdict import segment_names
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.monitoring import IncidentReport
from fairpolicy.schemas.results.policies import ChangedVerdict, PolicyImpact, RuleChange
from fairpolicy.schemas.results.team import RequestItem
from fairpolicy.schemas.results.versions import ReviewItem, Standing

_MOST_STRIPS = 12
_MOST_EXPLAINED = 10
_EARLY_DAYS = 45
"""So far into a quarter, its charts go back into the quarter before."""
_STRIP_KEY = {"live": "In production", "pending": "In breach, with no alert yet", "firing": "Sustained breach"}


class ShownVerdict(NamedTuple):
    banner: Block
    findings: list[Block]
    """What did not pass, and what came closest."""
    grid: list[Block]
    rules: list[Block]
    """Each rule against its limit."""


class ShownVersion(NamedTuple):
    standing: Standing
    """Its `reasons` are not for a page."""
    objections: list[str]
    verdict: ShownVerdict | None
    """The deciding evidence, judged today."""
    breaches: list[IncidentReport]
    """Those that are open in production."""


class ShownTrends(NamedTuple):
    quarter: Quarter
    quarters: list[Quarter]
    """From the first that was monitored to the last."""
    incidents: list[Block]
    sections: list[Section]


class ShownImpact(NamedTuple):
    headline: str
    in_production: int
    """How many of the verdicts that would change are of a live version."""
    verdicts: list[tuple[ChangedVerdict, list[str]]]
    """Those that matter most, the first few with what changes in each rule. Their `results` are not for a page."""
    others: int
    """How many more would change."""


def shown_verdict(release: ReleaseContext) -> ShownVerdict:
    verdict = release.verdict
    findings = [*rows.selection(release.evidence), *results.findings(verdict), *results.closest(verdict)]
    findings += [*groups.tiles(release.shown, release.needs), *results.caveats(verdict)]
    rules = [*results.measured_rules(verdict), *results.other_rules(verdict)]
    return ShownVerdict(results.banner(release), findings, [*grid.rules_by_attribute(verdict)], rules)


def as_recorded(ledger: Reader, verdict: Record) -> ReleaseContext:
    """With the four inputs that the record keeps."""
    evidence, dossier = stored_evidence(ledger, verdict), ledger.parsed(verdict, DOSSIER_FILE, Dossier)
    return ReleaseContext(evidence, stored_policies(ledger, verdict), verdict.event_at, dossier, record=verdict)


def shown_version(ledger: Reader, found: Assessment, now: datetime) -> ShownVersion:
    standing, release = found.standing, deciding_release(ledger, found, now)
    objections = [] if standing.good_standing else [*reasons_without_figures(standing, release)]
    if not standing.good_standing and not objections:
        objections = ["A breach is firing, or a failure on newer data stands against it."]
    if standing.unchecked:
        objections.append("To be promoted, it has to pass a check under the policies that count today.")
    # A log that names no version is that of the live one.
    names = {standing.version, NO_VERSION} if standing.live else {standing.version}
    breaches = [it for it in open_breaches(ledger, standing.model, now) if (it.version or NO_VERSION) in names]
    return ShownVersion(standing, objections, shown_verdict(release) if release else None, breaches)


def shown_terms(item: RequestItem) -> list[tuple[str, str]]:
    """Without the standing and an override's objections, which can give figures of few people."""
    override = {"override": item.terms["override"] | {"objections": []}} if item.action == "override" else {}
    facts = request_words.facts(item.but(standing=None, terms=item.terms | override))
    return [(label, text) for label, text in facts if text]


def shown_impact(ledger: Reader, impact: PolicyImpact) -> ShownImpact:
    headline = " ".join(filter(None, [impact_words.headline(impact), impact_words.in_rules_only(impact)]))
    verdicts = [
        (each, _shown_changes(ledger, each, impact.asked) if number < _MOST_EXPLAINED else [])
        for number, each in enumerate(impact_words.shown(impact))
    ]
    in_production = sum(each.in_production for each in impact.changed)
    return ShownImpact(headline, in_production, verdicts, len(impact.changed) - len(verdicts))


def _shown_changes(ledger: Reader, changed: ChangedVerdict, drafts: Sequence[Policy]) -> list[str]:
    """With the figures and names that the release report would give under the drafts."""
    recorded = as_recorded(ledger, ledger.record(changed.record))
    release = replace(recorded, policies=Replacement(drafts).result(recorded.policies))
    redacted = dict(zip((each.key for each in release.judged.results), release.verdict.results, strict=True))
    names = segment_names(release.shown)
    changes = (
        RuleChange(
            was=each.was and each.was.but(segment=each.was.segment and names[each.was.segment]),
            would_be=each.would_be and redacted[each.would_be.key],
        )
        for each in changed.results
    )
    return [*map(impact_words.change_with_figures, changes)]


def life_strips(ledger: Reader, model: str, now: datetime) -> list[Block]:
    """When each version was live, and each rule in breach, on one axis."""
    strips: dict[str, list[tuple[datetime, datetime, str]]] = {}
    periods = production_history(ledger, model)
    latest = [*dict.fromkeys(each.version for each in reversed(periods))][:_MOST_STRIPS]
    for each in (each for each in periods if each.version in latest):
        strips.setdefault(f"Version {each.version}", []).append((each.start, each.until or now, "live"))
    for it in (case.incident for case in incident_histories(ledger, model) if case.incident.cause == "breach"):
        stretch = (it.since, it.resolved_at or now, "firing" if it.fired_at else "pending")
        strips.setdefault(incidents.subject(it), []).append(stretch)
    if not strips:
        return []
    scale = _months_from(min(start for each in strips.values() for start, _, _ in each), now)
    # An hour would be too thin to see.
    least = (scale.high - scale.low) / 200
    drawn: list[list[str | TableCell]] = []
    for name, stretches in strips.items():
        starts = [min(_day(start), scale.high - least) for start, _, _ in stretches]
        spans = [(at, max(_day(end), at + least), style) for at, (_, end, style) in zip(starts, stretches, strict=True)]
        drawn.append([name, TableCell(chart=charts.period_strip(scale, spans))])
    columns = [TableColumn("What", "text"), TableColumn("When", "chart", charts.strip_axis(scale))]
    used = {style for each in strips.values() for _, _, style in each}
    key = Key([each for each in _STRIP_KEY.items() if each[0] in used])
    return [Table("Versions in production, and breaches", columns, drawn, style="timeline"), key]


def _day(moment: datetime) -> float:
    return moment.timestamp() / DAY.total_seconds()


def _months_from(start: datetime, end: datetime) -> charts.Scale:
    first = datetime(start.year, start.month, 1, tzinfo=UTC)
    months = max(1, (end.year - first.year) * 12 + end.month - first.month + 1)
    marks = [months_later(first, number) for number in range(0, months, -(-months // 4))]
    labels = {_day(each): f"{each:%b %Y}" for each in marks}
    return charts.Scale([_day(first), _day(months_later(first, months))], labels.__getitem__, ticks=list(labels))


def shown_trends(
    ledger: Reader, model: str, quarter: Quarter | None, in_force: PolicySet, now: datetime
) -> ShownTrends | None:
    """By default of the last quarter that has data. None where the monitor has tallied nothing."""
    quarters = _monitored_quarters(ledger, model)
    if not quarters:
        return None
    context = _context(ledger, model, quarter or quarters[-1], in_force, now)
    if context.quarter.place(now) < _EARLY_DAYS and context.quarter.before in quarters:
        context = replace(context, leading_up=_context(ledger, model, context.quarter.before, in_force, now))
    return ShownTrends(context.quarter, quarters, [*incidents.incidents(context)], [*_by_attribute(context)])


def shown_review(ledger: Reader, review: ReviewItem, in_force: PolicySet, now: datetime) -> ShownTrends | None:
    """The breaches behind a review, and the trends of their attributes. None for a rollback that a person made."""
    if review.kind != kinds.INCIDENT or review.model is None:
        return None
    own = [case for case in incident_histories(ledger, review.model) if case.drift == review.review]
    context = _context(ledger, review.model, Quarter.of(review.event_at), in_force, now)
    breaches = [each for each in context.breaches if each.case.drift == review.review]
    told = incidents.incidents(replace(context, incidents=own, breaches=breaches))
    attributes = [name_key(case.incident.attribute) for case in own]
    return ShownTrends(context.quarter, [], [*told], [*_by_attribute(context, attributes)])


def _monitored_quarters(ledger: Reader, model: str) -> list[Quarter]:
    def has_data(since: datetime | None = None, until: datetime | None = None) -> bool:
        return bool(ledger.store.positions({"kind": [kinds.TALLY], "model": [model]}, since, until, last=1))

    # Late outcomes revise old days, so the last tally that was written need not be of the last day.
    known = ledger.latest(kind=kinds.TALLY, model=model)
    quarters = [Quarter.of(known.event_at)] if known else []
    while quarters and has_data(until=quarters[0].start):
        quarters.insert(0, quarters[0].before)
    while quarters and has_data(since=quarters[-1].end):
        quarters.append(Quarter.of(quarters[-1].end))
    return quarters


def _context(ledger: Reader, model: str, quarter: Quarter, in_force: PolicySet, now: datetime) -> QuarterContext:
    policies = with_rules(watched_policies(*in_force), lambda metric: bool(metric.measures))
    return read_quarter(ledger, model, quarter, policies, now, compare=False)


def _by_attribute(context: QuarterContext, only: Sequence[str] | None = None) -> Iterator[Section]:
    if not context.policies or context.shown is None:
        return
    if blocks := [*incident_charts.of_whole_model(context)]:
        yield Section("All applicants together", blocks)
    most = allowance(context.shown.breakdowns, trends.MOST_GROUPS_DRAWN)
    for each in sorted(context.shown.breakdowns, key=lambda it: trouble(context, it.name), reverse=True):
        if only is None or name_key(each.name) in only:
            yield Section(f"By {each.name}", [*trends.over_time(context, each, most)])
