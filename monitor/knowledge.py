"""What a pass over the log needs from the ledger, read once and handed over as plain data."""

from datetime import UTC, datetime
from functools import partial

from fairpolicy.engine.waivers import apply_waivers
from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader
from fairpolicy.ledger.dossiers import read_dossier
from fairpolicy.ledger.history import production_history
from fairpolicy.monitor.gauge import Waive
from fairpolicy.monitor.history import cases
from fairpolicy.monitor.timeline import moment
from fairpolicy.monitor.watching import Handover, Knowledge
from fairpolicy.schemas.verdict import Result
from fairpolicy.schemas.waiver import Waiver

_ALWAYS = datetime.min.replace(tzinfo=UTC)


def read_knowledge(ledger: Reader, model: str, now: datetime) -> Knowledge:
    # The monitor writes that step just after its rollback, in one transaction.
    own = {each.index - 1 for each in ledger.records(kind=kinds.ACTION, model=model, outcome="rolled-back")}
    handovers = [
        Handover(each.record.index, each.start, each.version, each.record.index in own)
        for each in production_history(ledger, model)
    ]
    cleared = {case.incident.key for case in cases(ledger, model) if any(review.clears for _, review in case.reviews)}
    waivers: dict[str | None, Waive] = {}
    for version in {record.version for record in ledger.records(kind=kinds.WAIVER, model=model)}:
        # One that is in force also covers ticks that are caught up on: nobody is woken for what is allowed.
        granted = [
            each.but(granted_at=_ALWAYS) if each.state(now) == "in force" else each
            for each in read_dossier(ledger, model, version).waivers
        ]
        waivers[version] = partial(_waive, granted, model, version)
    registered = [record.version or "" for record in ledger.records(kind=kinds.REGISTRATION, model=model)]
    return Knowledge(handovers, cleared, waivers, registered)


def _waive(waivers: list[Waiver], model: str, version: str | None, result: Result, seconds: int) -> Result:
    return apply_waivers(result, waivers, model, version, moment(seconds))


def published_quarters(ledger: Reader, model: str) -> set[str]:
    return {each.body["quarter"] for each in ledger.records(kind=kinds.DASHBOARD) if each.model in (None, model)}
