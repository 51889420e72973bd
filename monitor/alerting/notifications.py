"""Which alerts are due: one when a drift fires, and one when it is over.

They follow from what the ledger holds, so a monitor that was stopped at any step loses none, and repeats none.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from fairpolicy.core.escaping import printable
from fairpolicy.engine.messages import incidents as wording
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.monitor.alerting.receivers import TERMINAL
from fairpolicy.monitor.state.drifts import Drift, can_share_a_drift, drifts_of
from fairpolicy.monitor.state.incidents import IncidentHistory, incident_histories
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.monitoring import Alert, Incident


class Due(NamedTuple):
    at: datetime
    drift: Drift
    incidents: list[Incident]
    """The first gives the alert its identity and its state."""


def due_alerts(ledger: Reader, model: str) -> list[Due]:
    """In the order of what they tell of."""
    histories = incident_histories(ledger, model)
    sent: dict[object, list[tuple[int, Alert]]] = {}
    for record in ledger.records(kind=kinds.ALERT, model=model):
        alert = record.read(Alert)
        sent.setdefault(alert.incident.key, []).append((record.index, alert))
    pending = [case for case in histories if not case.fired]
    due = [
        each
        for drift in drifts_of(histories)
        if not drift.awaits_rollback
        for each in _of_drift(drift, sent.get(drift.cases[0].incident.key, []), pending)
    ]
    return sorted(due, key=lambda each: each.at)


def _of_drift(drift: Drift, sent: Sequence[tuple[int, Alert]], pending: Sequence[IncidentHistory]) -> Iterator[Due]:
    fired = [case.fired.read(Incident) for case in drift.cases if case.fired]
    first, at = fired[0], max(each.fired_at or each.since for each in fired)
    has_news = _has_news(drift, sent)
    if has_news:
        # The rules that are about to fire are named now, so that they need no alert of their own.
        others = (case.incident for case in pending if case.incident.state == "pending")
        yield Due(at, drift, [*fired, *(each for each in others if can_share_a_drift(first, each))])
    if drift.is_over and (has_news or sent[-1][1].incident.state != "resolved"):
        ended = [case.incident for case in drift.cases]
        last = max(ended, key=lambda each: each.resolved_at or at)
        whole = ended[0].but(resolved_at=last.resolved_at, resolution=last.resolution)
        yield Due(max(at, last.resolved_at or at), drift, [whole, *ended[1:]])


def _has_news(drift: Drift, sent: Sequence[tuple[int, Alert]]) -> bool:
    """Whether it is new, a rollback has been made or has failed, or it has spread to another attribute."""
    if not sent:
        return True
    told = {each.attribute for _, alert in sent for each in (alert.incident, *alert.others)}
    acted = (
        record.index > sent[-1][0]
        for case in drift.cases
        for record, action in case.actions[1:]
        if action.step in ("rolled-back", "review-opened")
    )
    return any(acted) or any(case.incident.attribute not in told for case in drift.cases)


def post(ledger: Writer, model: str, due: Due, receivers: Collection[str]) -> None:
    first, *others = due.incidents
    title = printable(wording.title(model, first, *others))
    text = printable(wording.alert_text(first, due.drift.what_was_done, *others))
    alert = Alert(incident=first, others=others, title=title, text=text, receivers=[TERMINAL, *receivers])
    about = [case.changes[-1].index for case in due.drift.cases]
    ledger.append(kinds.ALERT, title, alert, model=model, version=first.version, outcome=first.state, refers_to=about)
