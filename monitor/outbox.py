"""Alerts are ledger records, written with their incident and sent afterwards: at least once, and in order."""

from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader, Writer, read_ledger, write_ledger
from fairpolicy.ledger.location import Location
from fairpolicy.monitor import wording
from fairpolicy.monitor.receivers import TERMINAL, Attempt, Receiver
from fairpolicy.schemas.monitoring import Alert, Delivery, Incident
from fairpolicy.schemas.text import printable


class Undelivered(NamedTuple):
    record: int
    alert: Alert
    receiver: str
    latest: Delivery | None

    @property
    def is_refused(self) -> bool:
        return self.latest is not None and self.latest.outcome == "refused"


def post(
    ledger: Writer, model: str, incident: Incident, done: str | None, receivers: Collection[str], about: int
) -> None:
    title, text = printable(wording.title(model, incident)), printable(wording.alert_text(incident, done))
    alert = Alert(incident=incident, title=title, text=text, receivers=[TERMINAL, *receivers])
    version, state = incident.version, incident.state
    ledger.append(kinds.ALERT, title, alert, model=model, version=version, outcome=state, refers_to=[about])


def read_outbox(ledger: Reader, model: str) -> tuple[list[Undelivered], list[Alert]]:
    """What has not arrived, oldest first, and the latest alert of each incident that still fires."""
    waiting: dict[tuple[int, str], Undelivered] = {}
    latest: dict[object, Alert] = {}
    for record in ledger.records(kind=(kinds.ALERT, kinds.DELIVERY), model=model):
        if record.kind == kinds.ALERT:
            alert = Alert.model_validate(record.body)
            latest[alert.incident.key] = alert
            waiting |= {(record.index, name): Undelivered(record.index, alert, name, None) for name in alert.receivers}
        elif (key := (record.body["alert"], record.body["receiver"])) in waiting:
            waiting[key] = waiting[key]._replace(latest=Delivery.model_validate(record.body))
            if record.outcome == "delivered":
                del waiting[key]
    return list(waiting.values()), [alert for alert in latest.values() if alert.incident.state == "firing"]


def deliver(
    location: Location, model: str, receivers: Mapping[str, Receiver], announce: Callable[[Alert], None]
) -> list[Undelivered]:
    """One attempt at all that is due. Returns what is still to be tried again, or has just been refused."""
    with read_ledger(location) as ledger:
        waiting, firing = read_outbox(ledger, model)
    left: list[Undelivered] = []
    stalled: set[str] = set()
    for each in (each for each in waiting if not each.is_refused):
        now, name = datetime.now(UTC), each.receiver
        asked_to_wait = each.latest and each.latest.not_before and each.latest.not_before > now
        if name == TERMINAL:
            announce(each.alert)
            _record(location, model, each, Attempt("delivered"))
        elif name in stalled or name not in receivers or asked_to_wait:
            stalled.add(name)
            left.append(each)
        else:
            delivery = _record(location, model, each, receivers[name].send(model, each.alert, now))
            if delivery.outcome != "delivered":
                left.append(each._replace(latest=delivery))
            if delivery.outcome == "failed":
                stalled.add(name)
    for name in receivers.keys() - stalled:
        receivers[name].remind(model, firing, datetime.now(UTC))
    return left


def _record(location: Location, model: str, sent: Undelivered, attempt: Attempt) -> Delivery:
    delivery = Delivery(alert=sent.record, receiver=sent.receiver, **attempt._asdict())
    # A receiver that is down for a week gets one record, not one a minute.
    if delivery != sent.latest:
        summary = f"Alert {sent.record} to {sent.receiver}: {', '.join(filter(None, attempt[:2]))}"
        with write_ledger(location) as ledger:
            whose = {"model": model, "version": sent.alert.incident.version, "outcome": delivery.outcome}
            ledger.append(kinds.DELIVERY, summary, delivery, refers_to=[sent.record], **whose)  # type: ignore[arg-type]
    return delivery
