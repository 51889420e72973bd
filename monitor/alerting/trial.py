"""A test alert, to show that a receiver works before it is needed."""

from datetime import datetime

from fairpolicy.monitor.alerting.receivers import Receiver
from fairpolicy.schemas.records.monitoring import Alert, Incident
from fairpolicy.schemas.results.monitoring import TestDelivery

_TEXT = "This is a test of the fairness monitor's alerts. Nothing is in breach."


def send_test(receiver: Receiver, model: str, now: datetime) -> TestDelivery:
    """It takes the route of a real breach. A receiver that keeps alerts open is sent its resolution too."""
    incident = Incident(cause="breach", version=None, rule="test", state="firing", since=now, message=_TEXT)
    alert = Alert(incident=incident, title=f"[TEST] {model}: a test alert", text=_TEXT, receivers=[receiver.name])
    attempt = receiver.send(model, alert, now, is_brief=True)
    if attempt.outcome == "delivered" and receiver.needs_resolution:
        attempt = receiver.send(model, alert.but(incident=incident.but(state="resolved")), now, is_brief=True)
    return TestDelivery(receiver=receiver.name, delivered=attempt.outcome == "delivered", cause=attempt.cause)
