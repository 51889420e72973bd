"""One run of the monitor: catch up on the log, record, alert and act."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter

from fairpolicy.core.errors import InputError, Problem, RefusedError
from fairpolicy.core.formatting import quoted
from fairpolicy.engine.messages import incidents as wording
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.ledger.log.location import NoLedgerError
from fairpolicy.ledger.log.transactions import Writer
from fairpolicy.monitor.alerting.notifications import due_alerts, post
from fairpolicy.monitor.alerting.outbox import deliver
from fairpolicy.monitor.alerting.receivers import open_receivers
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.catch_up import CatchUp, Times, after_rollback, catch_up
from fairpolicy.monitor.detection.incident_state import IncidentChange
from fairpolicy.monitor.detection.judge_again import judge_again, judge_again_from
from fairpolicy.monitor.detection.running_totals import moment
from fairpolicy.monitor.detection.tick_loop import LedgerSnapshot
from fairpolicy.monitor.detection.unreadable_log import settle_unreadable
from fairpolicy.monitor.faults import Faults
from fairpolicy.monitor.ingest.log_files import Log
from fairpolicy.monitor.ingest.timed_rows import LATEST, Reading
from fairpolicy.monitor.ingest.unreadable import TooManyUnreadableError
from fairpolicy.monitor.lock import own_file, turn
from fairpolicy.monitor.rollback.targets import RollbackTarget, Shell, open_target
from fairpolicy.monitor.rollback.workflow import RollbackWorkflow
from fairpolicy.monitor.state.daily_tallies import Draft, RecordedDays, record_tallies
from fairpolicy.monitor.state.drifts import can_share_a_drift
from fairpolicy.monitor.state.incidents import (
    MEASUREMENT_FILE,
    IncidentHistory,
    incident_histories,
)
from fairpolicy.monitor.state.ledger_snapshot import published_quarters, read_snapshot
from fairpolicy.monitor.state.log_place import place_of, record_place, recorded_place, refuse_another_place
from fairpolicy.monitor.state.progress import POLICIES_FILE, read_progress, record_progress
from fairpolicy.monitor.status import combined, open_incidents, outcome_of, read_status, status_of
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import UNREADABLE_LOG, UNREADABLE_OUTCOMES, Alert, Incident, Progress, Watch
from fairpolicy.schemas.results.monitoring import MonitorRun, MonitorStatus
from fairpolicy.schemas.results.rare_value import RareValue
from fairpolicy.schemas.verdict import AppliedPolicy

_MOST_FILES_NAMED = 5


class Judged(NamedTuple):
    changes: list[IncidentChange]
    problems: list[Problem]
    """Why the log could not be read."""
    rare_values: list[RareValue]


class Monitor:
    def __init__(
        self, plan: Plan, data: object, ledger: Ledger, shell: Shell, announce: Callable[[Alert], None]
    ) -> None:
        """`announce` shows an alert to whoever runs the monitor."""
        self.plan, self.ledger, self._data, self._announce = plan, ledger, data, announce
        self.receivers, faults = open_receivers(plan.settings, shell.environment)
        self.faults: list[InputError] = [*faults]
        """In the receivers and the way to roll back. None keeps the log from being judged."""
        self._deployment = None
        try:
            self._deployment = _open_deployment(plan, shell)
        except InputError as error:
            self.faults.append(error)

    def judge(self, times: Times) -> Judged:
        """Catches up, records and acts."""
        plan, location = self.plan, self.ledger.location
        with turn(location, plan.model):
            start, before, snapshot, published, place = None, Progress(), LedgerSnapshot(), set[str](), None
            known: list[IncidentHistory] = []
            again = None
            with suppress(NoLedgerError), self.ledger.read() as ledger:
                start, before = read_progress(ledger, plan.model)
                snapshot = read_snapshot(ledger, plan.model, times.now)
                published, place = published_quarters(ledger, plan.model), recorded_place(ledger, plan.model)
                again = judge_again_from(ledger, plan.model, before)
                known = incident_histories(ledger, plan.model) if again else []
            days, log, problems = RecordedDays(self.ledger, plan, times.now), None, list[Problem]()
            try:
                if place:
                    refuse_another_place(plan.model, place[1], place_of(self._data, location))
                log = self._open_log(before, snapshot, times)
                if again:
                    found = judge_again(
                        plan, log, before, snapshot, times._replace(since=again), days, published, known
                    )
                else:
                    found = catch_up(plan, log, before, snapshot, times, days, published)
                found.progress.log_seen = place[0].index if place else -1
                found.progress.unfinished = sorted(log.unfinished)[:_MOST_FILES_NAMED]
                whole = (UNREADABLE_OUTCOMES, log.outcomes_error) if log.outcomes_error else None
                settle_unreadable(plan, found, log.unreadable, whole, times.now)
                problems = log.outcomes_error.problems if log.outcomes_error else []
            except InputError as error:
                if start is None:
                    raise
                days, log, problems = RecordedDays(self.ledger, plan, times.now), None, error.problems
                # A log that is refused for its rows has rows, and must not be called silent.
                has_rows = isinstance(error, TooManyUnreadableError)
                found = catch_up(plan, None, before, snapshot, times, days, published, may_be_silent=not has_rows)
                # A run that was given the wrong log says nothing about the right one.
                if not isinstance(error, RefusedError):
                    settle_unreadable(plan, found, None, (UNREADABLE_LOG, error), times.now)

            @cache
            def latest() -> dict[object, Watch]:
                now = Times(times.now)
                ahead = found if found.reached_the_end else catch_up(plan, log, found.progress, snapshot, now, days)
                watches = (watch for each in ahead.progress.versions for watch in each.watches)
                return {it.incident.key: it for it in watches if it.incident and it.incident.state == "firing"}

            drafts = days.drafts()
            if self._deployment and any(change.incident.state == "firing" for change in found.changes):
                latest()
            actions = RollbackWorkflow(plan, self.ledger, self._deployment, lambda it: latest().get(it.key))
            if found.progress != before or found.changes or drafts or start is None or (log and not place):
                self._record(
                    found, drafts, actions, start.index if start else None, has_new_place=bool(log and not place)
                )
            actions.finish()
            if actions.has_rolled_back:
                self._end_what_was_withdrawn(actions, times)
            self._post_alerts()
            return Judged(found.changes, problems, log.rare_values if log else [])

    def _end_what_was_withdrawn(self, actions: RollbackWorkflow, times: Times) -> None:
        """Takes the monitor's own rollback in at once, so that its incident is not left open until the next run."""
        with self.ledger.read() as ledger:
            start, before = read_progress(ledger, self.plan.model)
            snapshot = read_snapshot(ledger, self.plan.model, times.now)
        found = after_rollback(self.plan, before, snapshot)
        self._record(found, [], actions, start.index if start else None, has_new_place=False)

    def _open_log(self, before: Progress, snapshot: LedgerSnapshot, times: Times) -> Log:
        watched = {
            watch.attribute or "" for version in before.versions for watch in version.watches if watch.was_measured
        }
        index = own_file(self.ledger.location, self.plan.model, ".json")
        versions = [*snapshot.registered, *(each.version for each in before.versions if each.version)]
        registered = snapshot.registered.values()
        reading = Reading(self.plan, times.horizon, watched, registered, versions, snapshot.other_models)
        return Log(self._data, reading, index)

    def _post_alerts(self) -> None:
        with self.ledger.read() as reader:
            if not due_alerts(reader, self.plan.model):
                return
        with self.ledger.write() as ledger:
            for due in due_alerts(ledger, self.plan.model):
                post(ledger, self.plan.model, due, self.receivers)

    def report(self, judged: Judged) -> MonitorRun:
        """Sends the alerts that wait, and says where the model stands."""
        model = self.plan.model
        with turn(self.ledger.location, model):
            unsent = deliver(self.ledger, model, self.receivers, self._announce)
            with self.ledger.read() as ledger:
                run = _run_of(self.plan, read_status(ledger, model), judged.changes)
        return run.but(
            unsent=[each.report(model) for each in unsent], log_problems=judged.problems, rare_values=judged.rare_values
        )

    def _record(
        self, found: CatchUp, drafts: list[Draft], actions: RollbackWorkflow, start: int | None, *, has_new_place: bool
    ) -> None:
        """All that a run has found is one transaction, so it is either done or yet to do."""
        plan, progress = self.plan, found.progress
        policies = TypeAdapter(list[Policy]).dump_json([plan.production, *plan.watched])
        with self.ledger.write() as ledger:
            head = ledger.latest(kind=kinds.TICK, model=plan.model)
            if (head.index if head else None) != start:
                return  # a monitor that does not share our lock has got there first
            if has_new_place:
                progress.log_seen = record_place(ledger, plan.model, place_of(self._data, self.ledger.location)).index
            record_tallies(ledger, plan.model, drafts)
            known = incident_histories(ledger, plan.model) if found.changes else []
            earlier = {case.incident.key: case.changes[-1].index for case in known}
            # A review that a person has decided on takes in nothing new.
            firing = {
                case.incident.key: (case.incident, case.drift)
                for case in known
                if case.incident.state == "firing" and not case.reviews
            }
            for incident, measurement in found.changes:
                firing.pop(incident.key, None)
                if incident.state == "firing":
                    drifts = (drift for other, drift in firing.values() if can_share_a_drift(incident, other))
                    incident = incident.but(joins=next(drifts, None))
                change = IncidentChange(incident, measurement)
                record = _append(ledger, plan.model, change, {POLICIES_FILE: policies}, earlier.get(incident.key))
                earlier[incident.key] = record.index
                if incident.state == "firing":
                    firing[incident.key] = incident, incident.joins or record.index
                if incident.holds_back:
                    actions.begin(ledger, record, incident)
            record_progress(ledger, plan.model, progress, policies, outcome_of(progress))


def _open_deployment(plan: Plan, shell: Shell) -> RollbackTarget | None:
    if plan.monitoring.action != "rollback":
        return None
    if plan.settings.rollback is None:
        raise InputError(
            f"the policy {quoted(plan.production.name)} says to roll back, but fairpolicy.yaml does not say how."
            " Under `monitor:`, give `rollback:` an mlflow_alias or a command"
        )
    return open_target(plan.settings.rollback, plan.model, shell)


def run_all(monitors: Sequence[Monitor], times: Times, faults: Faults) -> MonitorRun:
    """Every model is judged and acted on before any alert is sent, and one model's error does not stop another."""
    judged = faults.each(lambda monitor: (monitor, monitor.judge(times)), monitors)
    return faults.told_in(combined_runs([monitor.report(found) for monitor, found in judged]))


def combined_runs(runs: Sequence[MonitorRun]) -> MonitorRun:
    run = combined(runs)
    policies = list({each.name: each for each in run.policies}.values())
    return run.but(fired=any(each.fired for each in runs), policies=policies)


def _append(
    ledger: Writer, model: str, change: IncidentChange, policies: dict[str, bytes], earlier: int | None
) -> Record:
    incident, measurement = change
    return ledger.append(
        kinds.INCIDENT if incident.cause == "breach" else kinds.LAPSE,
        wording.summary(incident),
        incident,
        model=model,
        version=incident.version,
        outcome=incident.state,
        files=policies | ({MEASUREMENT_FILE: measurement.model_dump_json().encode()} if measurement else {}),
        event_at=change.at,
        refers_to=[] if earlier is None else [earlier],
    )


def backtest(plan: Plan, data: object, ledger: Ledger, times: Times) -> MonitorRun:
    """What a monitor that had run all along would have found. It reads the ledger, if there is one, and no more."""
    with ledger.read_if_any() as reader:
        snapshot = read_snapshot(reader, plan.model, times.now) if reader else LedgerSnapshot()
    snapshot = snapshot.replayed()
    reading = Reading(plan, times.horizon, (), snapshot.registered.values(), snapshot.registered, snapshot.other_models)
    log = Log(data, reading)
    if log.span is None:
        log = Log(data, reading._replace(horizon=LATEST))  # one that is set in the future
        log.survey(0, LATEST)
    if log.span is None:
        raise InputError(
            "has no applications to test on", data if isinstance(data, str) and "://" not in data else None
        )
    end = moment((log.span.last // plan.step + 1) * plan.step)
    found = catch_up(plan, log, Progress(), snapshot, times._replace(now=end, until=min(times.until or end, end)))
    found.progress.unfinished = sorted(log.unfinished)[:_MOST_FILES_NAMED]
    settle_unreadable(plan, found, log.unreadable, None, end)
    final: dict[object, Incident] = {change.incident.key: change.incident for change in found.changes}
    final |= {each.key: each for each in open_incidents(found.progress)}
    histories = [IncidentHistory(each, [], [], []) for each in sorted(final.values(), key=lambda it: it.order)]
    return _run_of(plan, status_of(plan.model, found.progress, histories, []), found.changes).but(
        rare_values=log.rare_values
    )


def _run_of(plan: Plan, status: MonitorStatus, changes: list[IncidentChange]) -> MonitorRun:
    fired = any(each.incident.state == "firing" and each.incident.is_failure for each in changes)
    policies = [*map(AppliedPolicy.of, (plan.production, *plan.watched))]
    return MonitorRun(**vars(status), fired=fired, policies=policies)
