"""What was in production when."""

from collections.abc import Iterable
from datetime import datetime

from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.dossier import DOSSIER_FILE, read_dossier
from fairpolicy.registry.requests import who_acted
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Promoted, RolledBack
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import APPROVED_IN, Record
from fairpolicy.schemas.results.versions import LivePeriod, Period


def deployment_of(record: Record) -> Promoted | RolledBack:
    return record.read(RolledBack) if record.kind == kinds.ROLLBACK else record.read(Promoted)


def production_history(ledger: Reader, model: str) -> list[Period]:
    """Oldest first, so the last is live. The order of the records decides, should two clocks disagree."""
    periods: list[Period] = []
    for record in ledger.records(kind=kinds.PRODUCTION_KINDS, model=model):
        body = deployment_of(record)
        start = max([_went_live_at(ledger, record, body), *(each.start for each in periods[-1:])])
        if periods:
            periods[-1] = periods[-1].but(until=start)
        recorded = {"record": record.index, "recorded_at": record.recorded_at, **who_acted(ledger, record)._asdict()}
        period = Period(version=body.live, start=start, by="rollback", **recorded)
        if isinstance(body, Promoted):
            by = "recorded late" if body.live_since else "override" if body.override else "promotion"
            period = period.but(by=by, override=body.override)
        periods.append(period)
    return periods


def _went_live_at(ledger: Reader, record: Record, body: Promoted | RolledBack) -> datetime:
    """Nobody approves a record's own time, so it counts from no earlier than its approval."""
    if isinstance(body, Promoted) and body.live_since:
        return body.live_since
    request = ledger.team.request_behind(record) if APPROVED_IN in record.body else None
    return max(record.event_at, request.decided_in.recorded_at if request and request.decided_in else record.event_at)


def live_version(ledger: Reader, model: str) -> str | None:
    latest = ledger.latest(kind=kinds.PRODUCTION_KINDS, model=model)
    return deployment_of(latest).live if latest else None


def live_during(history: Iterable[Period], since: datetime, until: datetime) -> list[Period]:
    """The periods that cover some of the time from `since` to just before `until`."""
    return [each for each in history if each.start < until and (each.until is None or each.until > since)]


def what_was_live(ledger: Reader, period: Period) -> LivePeriod:
    record = ledger.record(period.record)
    basis, dossier = deployment_of(record).verdict, ledger.parsed(record, DOSSIER_FILE, Dossier)
    if period.approval is not None:
        # The approver signed for the version as it is registered, and not for this record's copy of that.
        dossier = dossier.but(registration=read_dossier(ledger, record.model, period.version).registration)
    verdict = None if basis is None else ledger.record(basis)
    return LivePeriod(**vars(period), verdict=verdict, dossier=dossier)
