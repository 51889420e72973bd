"""What was in production when."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby, pairwise

from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.dossier import DOSSIER_FILE
from fairpolicy.registry.versions import registrations
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Promoted, RolledBack
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.versions import LivePeriod, Period, VersionSummary


def deployment_of(record: Record) -> Promoted | RolledBack:
    return record.read(RolledBack) if record.kind == kinds.ROLLBACK else record.read(Promoted)


def production_history(ledger: Reader, model: str) -> list[Period]:
    """Oldest first, so the last is live. The order of the records decides, should two clocks disagree."""
    periods: list[Period] = []
    for record in ledger.records(kind=kinds.PRODUCTION_KINDS, model=model):
        start, body = max([record.event_at, *(each.start for each in periods[-1:])]), deployment_of(record)
        if periods:
            periods[-1] = periods[-1].but(until=start)
        period = Period(version=body.live, start=start, by="rollback", record=record.index)
        if isinstance(body, Promoted):
            period = period.but(by="override" if body.override else "promotion", override=body.override)
        periods.append(period)
    return periods


def live_version(ledger: Reader, model: str) -> str | None:
    latest = ledger.latest(kind=kinds.PRODUCTION_KINDS, model=model)
    return deployment_of(latest).live if latest else None


def live_during(history: Iterable[Period], since: datetime, until: datetime) -> list[Period]:
    """The periods that cover some of the time from `since` to just before `until`."""
    return [each for each in history if each.start < until and (each.until is None or each.until > since)]


def what_was_live(ledger: Reader, period: Period) -> LivePeriod:
    record = ledger.record(period.record)
    basis, dossier = deployment_of(record).verdict, ledger.parsed(record, DOSSIER_FILE, Dossier)
    verdict = None if basis is None else ledger.record(basis)
    return LivePeriod(**vars(period), verdict=verdict, dossier=dossier, actor=record.actor)


def version_summaries(ledger: Reader, model: str | None = None) -> list[VersionSummary]:
    """Every registered version, by model and then in the order of registration."""
    summaries = []
    in_order = sorted(registrations(ledger, model), key=lambda record: record.model or "")
    for name, records in groupby(in_order, lambda record: record.model or ""):
        history = production_history(ledger, name)
        states = {
            it.version: "rolled back" if after.by == "rollback" else "replaced" for it, after in pairwise(history)
        }
        states |= {each.version: "live, by override" if each.override else "live" for each in history[-1:]}
        for each in records:
            verdict = ledger.latest(kind=kinds.VERDICT, model=name, version=each.version)
            found = {"verdict": verdict and verdict.outcome, "state": states.get(each.version or "", "registered")}
            named = {"model": name, "version": each.version, "registered_at": each.event_at}
            summaries.append(VersionSummary.model_validate(named | found))
    return summaries
