"""What a dashboard may tell of a breach: its worst figure, and whose that was."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from fairpolicy.core.normalise import name_key
from fairpolicy.core.time import DAY
from fairpolicy.engine.messages.headline import Harm, harm_of
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.sums import FEWEST_PEOPLE
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.state.incidents import MEASUREMENT_FILE, TALLY_FILE, IncidentHistory, day_records
from fairpolicy.monitor.state.progress import read_progress
from fairpolicy.reports.suppression.figures import People, people_behind
from fairpolicy.reports.suppression.withholding import FigureOf
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records.monitoring import DayTally, Incident, Measurement


class Breach(NamedTuple):
    case: IncidentHistory
    metric: str | None
    """Absent if neither the records nor the dashboard's policies tell it."""
    bound: str | None
    """Whether its limit is "at_least" or "at_most"."""
    worst: float | None
    """Absent where it may rest on few people, and then so are the groups."""
    groups: Sequence[str] = ()
    """The disadvantaged group first."""
    at_alert: Mapping[str, Mapping[str, float]] = {}
    """By measure, the figure of each group in the measurement that raised the alert."""
    is_estimated: bool = False
    """The groups are known only as probabilities, so the figures above are weighted."""
    linear_at_alert: float | None = None
    harm: Harm | None = None
    """Absent unless its figures are among those at the alert."""

    @property
    def incident(self) -> Incident:
        return self.case.incident

    @property
    def harmed(self) -> list[FigureOf]:
        """The figures of the disadvantaged group that the breach is about."""
        measures = METRICS[self.metric].measures if self.metric else ()
        return [(People(self.incident.attribute, name), each) for name in self.groups[:1] for each in measures]


def read_breaches(
    ledger: Reader, model: str, cases: Sequence[IncidentHistory], policies: Sequence[Policy], now: datetime
) -> list[Breach]:
    """Those of the incidents that are breaches and raised an alert."""
    fired = [case for case in cases if case.incident.cause == "breach" and case.incident.fired_at]
    # An incident's worst tick reaches its records only when it ends. Until then the monitor carries it.
    versions = read_progress(ledger, model)[1].versions if any(not it.incident.resolved_at for it in fired) else []
    so_far = [watch.worst for each in versions for watch in each.watches if watch.worst]
    return [_breach(ledger, model, case, so_far, policies, now) for case in fired]


def _breach(
    ledger: Reader,
    model: str,
    case: IncidentHistory,
    so_far: Sequence[Incident],
    policies: Sequence[Policy],
    now: datetime,
) -> Breach:
    measurements = {
        record.outcome: ledger.parsed(record, MEASUREMENT_FILE, Measurement)
        for record in case.changes
        if MEASUREMENT_FILE in record.files
    }
    rules = [(each.result.metric, each.result.bound) for each in measurements.values()]
    rules += [(it.metric, it.bound) for policy in policies for it in policy.rules if it.id == case.incident.rule]
    metric, bound = next((each for each in rules if each[0] in METRICS), (None, None))
    states = [*(record.read(Incident) for record in case.changes), *so_far]
    states = [each for each in states if each.key == case.incident.key and each.value is not None]
    worst = (min if bound == "at_least" else max)(states, key=lambda each: each.value or 0, default=None)
    if worst is None or metric is None:
        return Breach(case, metric, bound, None)

    measures = METRICS[metric].measures
    in_breach = [each for state, each in measurements.items() if state != "resolved"]

    def has_enough(group: str | None) -> bool:
        samples = list(_samples(in_breach, group)) or list(_days(ledger, model, case.incident, group, now))
        return bool(samples) and all(people_behind(each, it) >= FEWEST_PEOPLE for each in samples for it in measures)

    if not (all(map(has_enough, worst.groups)) if worst.groups else has_enough(None)):
        return Breach(case, metric, bound, None)
    breach, alert = Breach(case, metric, bound, worst.value, worst.groups), measurements.get("firing")
    if alert is None:
        return breach
    figures, harm = _figures(alert, measures), harm_of(alert.result)
    is_shown = harm and harm.estimate != "linear" and harm.figures.keys() == figures.get(harm.measure, {}).keys()
    breach = breach._replace(at_alert=figures, harm=harm if is_shown else None)
    if alert.result.linear_value is None:
        return breach
    # The last figure is the linear one, whose worst pair may be another.
    *_, linear = (each for each in alert.result.statements if each.code == "figure")
    can_be_shown = all(map(has_enough, linear.fields["groups"]))
    return breach._replace(is_estimated=True, linear_at_alert=alert.result.linear_value if can_be_shown else None)


def _samples(measurements: Sequence[Measurement], group: str | None) -> Iterator[GroupCounts]:
    """With no group, of all who were measured."""
    for each in measurements:
        if cells := [cell for name, found in each.groups.items() if group in (name, None) for cell in found]:
            yield GroupCounts.of(cells)


def _days(ledger: Reader, model: str, incident: Incident, group: str | None, now: datetime) -> Iterator[GroupCounts]:
    """The worst tick has no measurement of its own. For a group that is in no other, its days stand in."""
    for record in day_records(ledger, model, incident.since.date(), ((incident.resolved_at or now) + DAY).date()):
        tally = ledger.parsed(record, TALLY_FILE, DayTally)
        attributes = (each for each in tally.attributes if name_key(each.name) == name_key(incident.attribute))
        found = [it for each in attributes for name, it in each.groups.items() if name_key(name) == name_key(group)]
        if tally.version == incident.version:
            yield from map(GroupCounts.of, found if group else [tally.overall])


def _figures(measurement: Measurement, measures: Sequence[str]) -> dict[str, dict[str, float]]:
    groups = {name: GroupCounts.of(measurement.groups.get(name, ())) for name in measurement.result.groups}
    return {
        measure: {name: float(each.value(measure) or 0) for name, each in groups.items()}
        for measure in measures
        if groups
        and all(it.value(measure) is not None and people_behind(it, measure) >= FEWEST_PEOPLE for it in groups.values())
    }
