"""What was in production when."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader
from fairpolicy.ledger.dossiers import DOSSIER_FILE
from fairpolicy.ledger.versions import registrations
from fairpolicy.schemas.dossier import Dossier
from fairpolicy.schemas.ledger import Record


class Period(NamedTuple):
    """A stretch of time for which one version was live."""

    version: str
    start: datetime
    end: datetime | None
    """The moment at which the next took over. None while it is live."""
    record: Record
    """The promotion or rollback that began it."""

    @property
    def verdict(self) -> int | None:
        """The record of the verdict that it went live on. Only an override can have none."""
        index: int | None = self.record.body["verdict"]
        return index

    @property
    def how(self) -> str:
        return "override" if self.record.body.get("override") else self.record.kind


def production_history(ledger: Reader, model: str) -> list[Period]:
    """Oldest first, so the last is live. The order of the records decides, should two clocks disagree."""
    periods: list[Period] = []
    for record in ledger.records(kind=kinds.PRODUCTION_KINDS, model=model):
        start = max(record.event_at, periods[-1].start) if periods else record.event_at
        if periods:
            periods[-1] = periods[-1]._replace(end=start)
        periods.append(Period(record.body["live"], start, None, record))
    return periods


def live_during(history: Iterable[Period], since: datetime, until: datetime) -> list[Period]:
    """The periods that cover some of the time from `since` to just before `until`."""
    return [each for each in history if each.start < until and (each.end is None or each.end > since)]


class Live(NamedTuple):
    period: Period
    verdict: Record | None
    dossier: Dossier
    """As it stood when the version went live."""


def what_was_live(ledger: Reader, period: Period) -> Live:
    verdict = None if period.verdict is None else ledger.record(period.verdict)
    return Live(period, verdict, ledger.parsed(period.record, DOSSIER_FILE, Dossier))


class VersionState(NamedTuple):
    model: str
    version: str
    registered_at: datetime
    verdict: str | None
    """The outcome of its latest verdict."""
    state: str


def version_states(ledger: Reader, model: str | None = None) -> list[VersionState]:
    """Every registered version, by model and then in the order of registration."""
    states = []
    in_order = sorted(registrations(ledger, model), key=lambda record: record.model or "")
    for name, records in groupby(in_order, lambda record: record.model or ""):
        named: dict[str | None, str] = {}
        for period in production_history(ledger, name):
            withdrawn = "rolled back" if period.record.kind == kinds.ROLLBACK else "replaced"
            named[period.record.body["replaced"]] = withdrawn
            named[period.version] = "live, by override" if period.how == "override" else "live"
        for each in records:
            verdict = ledger.latest(kind=kinds.VERDICT, model=name, version=each.version)
            outcome, state = verdict.outcome if verdict else None, named.get(each.version, "registered")
            states.append(VersionState(name, each.version or "", each.event_at, outcome, state))
    return states
