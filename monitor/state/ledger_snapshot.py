"""What a pass over the log needs from the ledger, read once and handed over as plain data."""

from datetime import UTC, datetime
from functools import partial

from fairpolicy.engine.waivers import apply_waivers
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.detection.gauge import Waive
from fairpolicy.monitor.detection.running_totals import moment
from fairpolicy.monitor.detection.tick_loop import DeploymentEvent, LedgerSnapshot
from fairpolicy.monitor.state.incidents import incident_histories
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.dossier import read_dossier
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Published
from fairpolicy.schemas.records.waiver import Waiver
from fairpolicy.schemas.verdict import Result

_ALWAYS = datetime.min.replace(tzinfo=UTC)


def read_snapshot(ledger: Reader, model: str, now: datetime) -> LedgerSnapshot:
    # A rollback is the monitor's own if the next record, of the same transaction, is its step "rolled-back".
    own = {each.index - 1 for each in ledger.records(kind=kinds.ACTION, model=model, outcome="rolled-back")}
    deployments = [
        DeploymentEvent(each.record, each.start, each.version, each.record in own)
        for each in production_history(ledger, model)
    ]
    cleared = {
        case.incident.key
        for case in incident_histories(ledger, model)
        if any(review.clears for _, review in case.reviews)
    }
    waivers: dict[str | None, Waive] = {}
    for version in {record.version for record in ledger.records(kind=kinds.WAIVER, model=model)}:
        # One that is in force also covers ticks that are caught up on: nobody is woken for what is allowed.
        granted = [
            each.but(granted_at=_ALWAYS) if each.state_at(now) == "in force" else each
            for each in read_dossier(ledger, model, version).waivers
        ]
        waivers[version] = partial(_waive, granted, model, version)
    registered = [record.version or "" for record in ledger.records(kind=kinds.REGISTRATION, model=model)]
    return LedgerSnapshot(deployments, cleared, waivers, registered)


def _waive(waivers: list[Waiver], model: str, version: str | None, result: Result, seconds: int) -> Result:
    return apply_waivers(result, waivers, model, version, moment(seconds))


def published_quarters(ledger: Reader, model: str) -> set[str]:
    return {
        each.read(Published).quarter for each in ledger.records(kind=kinds.DASHBOARD) if each.model in (None, model)
    }
