"""One run of the monitor: catch up on the log, record, alert and act."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter

from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Writer, read_ledger, write_ledger
from fairpolicy.ledger.location import Location, NoLedgerError
from fairpolicy.monitor import wording
from fairpolicy.monitor.actions import Actions
from fairpolicy.monitor.clock import Change
from fairpolicy.monitor.deployments import open_deployment
from fairpolicy.monitor.history import MEASUREMENT_FILE, PROGRESS_FILE, Case, cases, read_progress
from fairpolicy.monitor.knowledge import published_quarters, read_knowledge
from fairpolicy.monitor.lock import own_file, turn
from fairpolicy.monitor.log import Log
from fairpolicy.monitor.outbox import Undelivered, deliver, post
from fairpolicy.monitor.plan import Plan
from fairpolicy.monitor.receivers import open_receivers
from fairpolicy.monitor.rows import LATEST
from fairpolicy.monitor.status import Status, open_incidents, outcome_of, read_status
from fairpolicy.monitor.survey import Survey, Times, survey
from fairpolicy.monitor.tallies import draft_tallies, record_tallies
from fairpolicy.monitor.timeline import moment
from fairpolicy.monitor.watching import Knowledge
from fairpolicy.schemas.errors import InputError, quoted
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.monitoring import Alert, Incident, Progress
from fairpolicy.schemas.policy import Policy

POLICIES_FILE = "policies.json"


class Run(NamedTuple):
    status: Status
    changes: list[Change]
    undelivered: list[Undelivered]
    log_error: InputError | None
    """Silence is judged and alerts are sent even where the log cannot be read."""


class Monitor:
    def __init__(self, plan: Plan, data: object, location: Location, announce: Callable[[Alert], None]) -> None:
        """`announce` shows an alert on the terminal."""
        self.plan, self._data, self._location, self._announce = plan, data, location, announce
        rollback = plan.settings.rollback if plan.monitoring.action == "rollback" else None
        if plan.monitoring.action == "rollback" and rollback is None:
            raise InputError(
                f"the policy {quoted(plan.production.name)} says to roll back, but fairpolicy.yaml does not say how."
                " Under `monitor:`, give `rollback:` an mlflow_alias or a command"
            )
        self._deployment = open_deployment(rollback, plan.model) if rollback else None
        self._receivers = open_receivers(plan.settings)

    def run(self, times: Times) -> Run:
        plan, location = self.plan, self._location
        with turn(location, plan.model):
            start, before, knowledge, published = None, Progress(), Knowledge(), set[str]()
            with suppress(NoLedgerError), read_ledger(location) as ledger:
                start, before = read_progress(ledger, plan.model)
                knowledge = read_knowledge(ledger, plan.model, times.now)
                published = published_quarters(ledger, plan.model)
            log, log_error = None, None
            try:
                log = Log(self._data, plan, times.horizon, own_file(location, plan.model, ".json"))
                found = survey(plan, log, before, knowledge, times, published)
            except InputError as error:
                if start is None:
                    raise
                log, log_error = None, error
                found = survey(plan, None, before, knowledge, times, published)

            @cache
            def latest() -> set[object]:
                ahead = (
                    found if found.reached_the_end else survey(plan, log, found.progress, knowledge, Times(times.now))
                )
                return {each.key for each in open_incidents(ahead.progress) if each.state == "firing"}

            if self._deployment and any(change.incident.state == "firing" for change in found.changes):
                latest()
            actions = Actions(plan, location, self._deployment, self._receivers, lambda it: it.key in latest())
            if found.progress != before or found.changes or start is None:
                self._record(found, actions, start.index if start else None, times)
            undelivered = self._deliver()
            if actions.finish():
                undelivered = [each for each in undelivered if each.is_refused] + self._deliver()
            with read_ledger(location) as ledger:
                return Run(read_status(ledger, plan.model), found.changes, undelivered, log_error)

    def _deliver(self) -> list[Undelivered]:
        return deliver(self._location, self.plan.model, self._receivers, self._announce)

    def _record(self, found: Survey, actions: Actions, start: int | None, times: Times) -> None:
        """All of a run is one transaction, so it is either done or yet to do."""
        plan, progress = self.plan, found.progress
        try:
            with read_ledger(self._location) as reader:
                drafts = draft_tallies(reader, plan, found.days, times.now.timestamp())
        except NoLedgerError:
            drafts = draft_tallies(None, plan, found.days, times.now.timestamp())
        policies = {POLICIES_FILE: TypeAdapter(list[Policy]).dump_json([plan.production, *plan.watched])}
        with write_ledger(self._location) as ledger:
            head = ledger.latest(kind=kinds.TICK, model=plan.model)
            if (head.index if head else None) != start:
                return  # a monitor that does not share our lock has got there first
            record_tallies(ledger, plan.model, drafts)
            known = {case.incident.key: case for case in cases(ledger, plan.model)} if found.changes else {}
            earlier = {key: case.changes[-1].index for key, case in known.items()}
            done = {key: case.what_was_done for key, case in known.items()}
            for change in found.changes:
                incident, key = change.incident, change.incident.key
                record = _append(ledger, plan.model, change, policies, earlier.get(key))
                earlier[key] = record.index
                if incident.state == "firing" and incident.cause == "breach" and not incident.warning:
                    done[key] = actions.begin(ledger, record, incident)
                if incident.fired_at:
                    post(ledger, plan.model, incident, done.get(key), self._receivers, record.index)
            ledger.append(
                kinds.TICK,
                f"Watched up to {wording.when(progress.tick)} UTC" if progress.tick else "The log has no tick yet",
                {"format_version": 1},
                model=plan.model,
                outcome=outcome_of(progress),
                files={PROGRESS_FILE: TypeAdapter(Progress).dump_json(progress), **policies},
                event_at=progress.clock,
            )


def _append(ledger: Writer, model: str, change: Change, policies: dict[str, bytes], earlier: int | None) -> Record:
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


def backtest(plan: Plan, data: object, location: Location, times: Times) -> tuple[Status, list[Change]]:
    """What a monitor that had run all along would have found. It reads the ledger, if there is one, and no more."""
    knowledge = Knowledge()
    with suppress(NoLedgerError), read_ledger(location) as ledger:
        knowledge = read_knowledge(ledger, plan.model, times.now)
    knowledge = knowledge._replace(handovers=[each._replace(is_own=False) for each in knowledge.handovers], cleared=())
    log = Log(data, plan, LATEST)
    if log.span is None:
        raise InputError(
            "has no applications to test on", data if isinstance(data, str) and "://" not in data else None
        )
    end = moment((log.span.last // plan.step + 1) * plan.step)
    found = survey(plan, log, Progress(), knowledge, times._replace(now=end, until=min(times.until or end, end)))
    final: dict[object, Incident] = {change.incident.key: change.incident for change in found.changes}
    final |= {each.key: each for each in open_incidents(found.progress)}
    return Status(plan.model, found.progress, [Case(each, [], [], []) for each in final.values()], []), found.changes
