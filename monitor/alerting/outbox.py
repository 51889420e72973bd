"""Alerts are ledger records, written first and sent afterwards: at least once, and in order."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.alerting.receivers import TERMINAL, Attempt, Receiver
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.monitoring import Alert, Delivery
from fairpolicy.schemas.results.monitoring import UndeliveredAlert


class Undelivered(NamedTuple):
    record: int
    alert: Alert
    receiver: str
    latest: Delivery | None

    @property
    def is_refused(self) -> bool:
        return self.latest is not None and self.latest.outcome == "refused"

    def report(self, model: str) -> UndeliveredAlert:
        cause = self.latest.cause if self.latest else None
        return UndeliveredAlert(
            model=model, alert=self.record, receiver=self.receiver, refused=self.is_refused, cause=cause
        )


def read_outbox(ledger: Reader, model: str) -> tuple[list[Undelivered], list[Alert]]:
    """What has not arrived, oldest first, and the latest alert of each incident that still fires."""
    waiting: dict[tuple[int, str], Undelivered] = {}
    latest: dict[object, Alert] = {}
    for record in ledger.records(kind=(kinds.ALERT, kinds.DELIVERY), model=model):
        if record.kind == kinds.ALERT:
            alert = record.read(Alert)
            latest[alert.incident.key] = alert
            waiting |= {(record.index, name): Undelivered(record.index, alert, name, None) for name in alert.receivers}
        elif (key := ((delivery := record.read(Delivery)).alert, delivery.receiver)) in waiting:
            waiting[key] = waiting[key]._replace(latest=delivery)
            if record.outcome == "delivered":
                del waiting[key]
    return list(waiting.values()), [alert for alert in latest.values() if alert.incident.state == "firing"]


def deliver(
    ledger: Ledger, model: str, receivers: Mapping[str, Receiver], announce: Callable[[Alert], None]
) -> list[Undelivered]:
    """One attempt at all that is due. Returns what is still to be tried again, or has just been refused."""
    with ledger.read() as reader:
        waiting, firing = read_outbox(reader, model)
    left: list[Undelivered] = []
    stalled: set[str] = set()
    # What has fired and ended since the last delivery.
    ended = {(it.receiver, it.alert.incident.key) for it in waiting if it.alert.incident.state == "resolved"}
    brief = ended & {(it.receiver, it.alert.incident.key) for it in waiting if it.alert.incident.state == "firing"}
    for each in (each for each in waiting if not each.is_refused):
        now, name = ledger.clock(), each.receiver
        asked_to_wait = each.latest and each.latest.not_before and each.latest.not_before > now
        if name == TERMINAL:
            announce(each.alert)
            _record(ledger, model, each, Attempt("delivered"))
        elif name in stalled or name not in receivers or asked_to_wait:
            stalled.add(name)
            left.append(each)
        else:
            attempt = receivers[name].send(model, each.alert, now, is_brief=(name, each.alert.incident.key) in brief)
            delivery = _record(ledger, model, each, attempt)
            if delivery.outcome != "delivered":
                left.append(each._replace(latest=delivery))
            if delivery.outcome == "failed":
                stalled.add(name)
    for name in receivers.keys() - stalled:
        receivers[name].remind(model, firing, ledger.clock())
    return left


def _record(ledger: Ledger, model: str, sent: Undelivered, attempt: Attempt) -> Delivery:
    delivery = Delivery(alert=sent.record, receiver=sent.receiver, **attempt._asdict())
    # A receiver that is down for a week gets one record, not one a minute.
    if delivery != sent.latest:
        summary = f"Alert {sent.record} to {sent.receiver}: {', '.join(filter(None, attempt[:2]))}"
        version, outcome = sent.alert.incident.version, delivery.outcome
        with ledger.write() as writer:
            writer.append(
                kinds.DELIVERY,
                summary,
                delivery,
                model=model,
                version=version,
                outcome=outcome,
                refers_to=[sent.record],
            )
    return delivery
