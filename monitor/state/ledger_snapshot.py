"""What a pass over the log needs from the ledger, read once and handed over as plain data."""

from datetime import UTC, datetime

from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.detection.tick_loop import DeploymentEvent, LedgerSnapshot
from fairpolicy.monitor.state.incidents import incident_histories
from fairpolicy.monitor.state.progress import read_progress
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.dossier import REGISTRATION_FILE, read_dossier
from fairpolicy.registry.waivers import NO_VERSION
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Published
from fairpolicy.schemas.records.registration import Registration
from fairpolicy.schemas.records.waiver import Waiver

_ALWAYS = datetime.min.replace(tzinfo=UTC)


def read_snapshot(ledger: Reader, model: str, now: datetime) -> LedgerSnapshot:
    # A rollback is the monitor's own if the next record, of the same transaction, is its step "rolled-back".
    own = {each.index - 1 for each in ledger.records(kind=kinds.ACTION, model=model, outcome="rolled-back")}
    deployments = [
        DeploymentEvent(
            each.record,
            each.start,
            each.version,
            read_progress(ledger, model, each.record)[1].tick if each.record in own else None,
            each.recorded_at if each.by == "recorded late" else None,
        )
        for each in production_history(ledger, model)
    ]
    cleared = {
        case.incident.key
        for case in incident_histories(ledger, model)
        if any(review.clears for _, review in case.reviews)
    }
    waivers: dict[str | None, list[Waiver]] = {}
    for version in {record.version for record in ledger.records(kind=kinds.WAIVER, model=model)}:
        # One that is in force also covers ticks that are caught up on: nobody is woken for what is allowed.
        waivers[None if version == NO_VERSION else version] = [
            each.but(granted_at=_ALWAYS) if each.state_at(now) == "in force" else each
            for each in read_dossier(ledger, model, version).waivers
        ]
    registered = {
        record.version or "": registration.columns
        for record in ledger.records(kind=kinds.REGISTRATION, model=model)
        for registration in [ledger.parsed(record, REGISTRATION_FILE, Registration)]
    }
    models = {each.model for kind in (kinds.REGISTRATION, kinds.LOG) for each in ledger.records(kind=kind)}
    return LedgerSnapshot(deployments, cleared, waivers, registered, [it for it in models if it and it != model])


def published_quarters(ledger: Reader, model: str) -> set[str]:
    return {
        each.read(Published).quarter for each in ledger.records(kind=kinds.DASHBOARD) if each.model in (None, model)
    }
