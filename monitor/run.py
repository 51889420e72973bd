"""One run of the monitor: catch up on the log, record, alert and act."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from pydantic import TypeAdapter

from fairpolicy.core.errors import InputError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.time import to_the_minute
from fairpolicy.engine.messages import incidents as wording
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.ledger.log.location import NoLedgerError
from fairpolicy.ledger.log.transactions import Writer
from fairpolicy.monitor.alerting.outbox import Undelivered, deliver, post
from fairpolicy.monitor.alerting.receivers import open_receivers
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.catch_up import CatchUp, Times, catch_up
from fairpolicy.monitor.detection.incident_state import IncidentChange
from fairpolicy.monitor.detection.running_totals import moment
from fairpolicy.monitor.detection.tick_loop import LedgerSnapshot
from fairpolicy.monitor.ingest.log_files import Log
from fairpolicy.monitor.ingest.log_query import LATEST
from fairpolicy.monitor.lock import own_file, turn
from fairpolicy.monitor.rollback.targets import Shell, open_target
from fairpolicy.monitor.rollback.workflow import RollbackWorkflow
from fairpolicy.monitor.state.daily_tallies import draft_tallies, record_tallies
from fairpolicy.monitor.state.incidents import (
    MEASUREMENT_FILE,
    PROGRESS_FILE,
    IncidentHistory,
    incident_histories,
    read_progress,
)
from fairpolicy.monitor.state.ledger_snapshot import published_quarters, read_snapshot
from fairpolicy.monitor.status import open_incidents, outcome_of, read_status, status_of
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Ticked
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Alert, Incident, Progress
from fairpolicy.schemas.results.monitoring import MonitorRun, MonitorStatus
from fairpolicy.schemas.verdict import AppliedPolicy

POLICIES_FILE = "policies.json"


class Monitor:
    def __init__(
        self, plan: Plan, data: object, ledger: Ledger, shell: Shell, announce: Callable[[Alert], None]
    ) -> None:
        """`announce` shows an alert to whoever runs the monitor."""
        self.plan, self.ledger, self._data, self._announce = plan, ledger, data, announce
        rollback = plan.settings.rollback if plan.monitoring.action == "rollback" else None
        if plan.monitoring.action == "rollback" and rollback is None:
            raise InputError(
                f"the policy {quoted(plan.production.name)} says to roll back, but fairpolicy.yaml does not say how."
                " Under `monitor:`, give `rollback:` an mlflow_alias or a command"
            )
        self._deployment = open_target(rollback, plan.model, shell) if rollback else None
        self._receivers = open_receivers(plan.settings, shell.environment)

    def run(self, times: Times) -> MonitorRun:
        plan, location = self.plan, self.ledger.location
        with turn(location, plan.model):
            start, before, snapshot, published = None, Progress(), LedgerSnapshot(), set[str]()
            with suppress(NoLedgerError), self.ledger.read() as ledger:
                start, before = read_progress(ledger, plan.model)
                snapshot = read_snapshot(ledger, plan.model, times.now)
                published = published_quarters(ledger, plan.model)
            log, problems = None, []
            try:
                log = Log(self._data, plan, times.horizon, own_file(location, plan.model, ".json"))
                found = catch_up(plan, log, before, snapshot, times, published)
            except InputError as error:
                if start is None:
                    raise
                log, problems = None, error.problems
                found = catch_up(plan, None, before, snapshot, times, published)

            @cache
            def latest() -> set[object]:
                ahead = (
                    found if found.reached_the_end else catch_up(plan, log, found.progress, snapshot, Times(times.now))
                )
                return {each.key for each in open_incidents(ahead.progress) if each.state == "firing"}

            if self._deployment and any(change.incident.state == "firing" for change in found.changes):
                latest()
            actions = RollbackWorkflow(
                plan, self.ledger, self._deployment, self._receivers, lambda it: it.key in latest()
            )
            if found.progress != before or found.changes or start is None:
                self._record(found, actions, start.index if start else None, times)
            undelivered = self._deliver()
            if actions.finish():
                undelivered = [each for each in undelivered if each.is_refused] + self._deliver()
            with self.ledger.read() as ledger:
                run = _run_of(plan, read_status(ledger, plan.model), found.changes)
            return run.but(unsent=[each.report(plan.model) for each in undelivered], log_problems=problems)

    def _deliver(self) -> list[Undelivered]:
        return deliver(self.ledger, self.plan.model, self._receivers, self._announce)

    def _record(self, found: CatchUp, actions: RollbackWorkflow, start: int | None, times: Times) -> None:
        """All of a run is one transaction, so it is either done or yet to do."""
        plan, progress = self.plan, found.progress
        with self.ledger.read_if_any() as reader:
            drafts = draft_tallies(reader, plan, found.days, times.now.timestamp())
        policies = {POLICIES_FILE: TypeAdapter(list[Policy]).dump_json([plan.production, *plan.watched])}
        with self.ledger.write() as ledger:
            head = ledger.latest(kind=kinds.TICK, model=plan.model)
            if (head.index if head else None) != start:
                return  # a monitor that does not share our lock has got there first
            record_tallies(ledger, plan.model, drafts)
            known = (
                {case.incident.key: case for case in incident_histories(ledger, plan.model)} if found.changes else {}
            )
            earlier = {key: case.changes[-1].index for key, case in known.items()}
            done = {key: case.what_was_done for key, case in known.items()}
            for change in found.changes:
                incident, key = change.incident, change.incident.key
                record = _append(ledger, plan.model, change, policies, earlier.get(key))
                earlier[key] = record.index
                if incident.holds_back:
                    done[key] = actions.begin(ledger, record, incident)
                if incident.fired_at:
                    post(ledger, plan.model, incident, done.get(key), self._receivers, record.index)
            ledger.append(
                kinds.TICK,
                f"Watched up to {to_the_minute(progress.tick)} UTC" if progress.tick else "The log has no tick yet",
                Ticked(),
                model=plan.model,
                outcome=outcome_of(progress),
                files={PROGRESS_FILE: TypeAdapter(Progress).dump_json(progress), **policies},
                event_at=progress.clock,
            )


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
    snapshot = snapshot._replace(deployments=[each._replace(is_own=False) for each in snapshot.deployments], cleared=())
    log = Log(data, plan, LATEST)
    if log.span is None:
        raise InputError(
            "has no applications to test on", data if isinstance(data, str) and "://" not in data else None
        )
    end = moment((log.span.last // plan.step + 1) * plan.step)
    found = catch_up(plan, log, Progress(), snapshot, times._replace(now=end, until=min(times.until or end, end)))
    final: dict[object, Incident] = {change.incident.key: change.incident for change in found.changes}
    final |= {each.key: each for each in open_incidents(found.progress)}
    histories = [IncidentHistory(each, [], [], []) for each in final.values()]
    return _run_of(plan, status_of(plan.model, found.progress, histories, []), found.changes)


def _run_of(plan: Plan, status: MonitorStatus, changes: list[IncidentChange]) -> MonitorRun:
    fired = any(each.incident.state == "firing" and each.incident.is_failure for each in changes)
    policies = [
        AppliedPolicy(name=it.name, version=it.version, looser=it.looser) for it in (plan.production, *plan.watched)
    ]
    return MonitorRun(**vars(status), fired=fired, policies=policies)
