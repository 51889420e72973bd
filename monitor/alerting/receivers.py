"""Sending one alert to one receiver. A receiver's URL is a secret, so no library's message is passed on."""

import logging
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import wraps
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from fairpolicy.core.errors import InputError
from fairpolicy.core.formatting import quoted
from fairpolicy.schemas.monitor_settings import MonitorSettings
from fairpolicy.schemas.records.monitoring import Alert

if TYPE_CHECKING:
    from requests import Response

TERMINAL = "terminal"
_TIMEOUT_SECONDS = 10
_LONGEST_PAUSE = timedelta(days=1)
# Alertmanager takes an alert that is not sent again for resolved. A monitor that has died must not resolve anything.
_LIFETIME = timedelta(days=30)


class Attempt(NamedTuple):
    outcome: Literal["delivered", "failed", "refused"]
    cause: str | None = None
    not_before: datetime | None = None


class Receiver(ABC):
    def __init__(self, name: str, url: str) -> None:
        self.name, self._url = name, url

    @abstractmethod
    def send(self, model: str, alert: Alert, now: datetime) -> Attempt: ...

    def remind(self, model: str, firing: Sequence[Alert], now: datetime) -> None:
        """Called at each run, with the latest alert of each incident that still fires."""
        return

    def _bad_url(self, expected: str) -> InputError:
        return InputError(f"the URL of the receiver {quoted(self.name)} is not {expected}")


def open_receivers(settings: MonitorSettings, environment: Mapping[str, str]) -> dict[str, Receiver]:
    """Refuses a receiver that could never be reached now, and not at the first alert."""
    receivers: dict[str, Receiver] = {}
    for kind, named in ((Service, settings.alerts), (Alertmanager, settings.alertmanagers)):
        for name, url in named.items():
            if name in receivers or name == TERMINAL:
                raise InputError(f"the name {quoted(name)} is taken. Give each receiver a name of its own")
            variable = url[1:].strip("{}") if url.startswith("$") else None
            if variable is not None and not environment.get(variable):
                shown = variable if variable.isidentifier() else "its variable"
                raise InputError(f"the receiver {quoted(name)} has no URL: {shown} is not set")
            receivers[name] = kind(name, environment[variable].strip() if variable else url)
    return receivers


class Service(Receiver):
    """Mail, chat, a pager or a webhook, through Apprise."""

    def __init__(self, name: str, url: str) -> None:
        from apprise import Apprise, AppriseAsset

        super().__init__(name, url)
        logging.getLogger("apprise").disabled = True  # it logs URLs
        self._apprise = Apprise(asset=AppriseAsset(async_mode=False, app_id="fairpolicy", app_desc="fairpolicy"))
        if not self._apprise.add(url) or len(self._apprise) != 1:
            raise self._bad_url("one that Apprise knows, such as slack://..., mailtos://... or jsons://HOST/PATH")
        self._service = cast(Any, self._apprise[0])
        self._service.optional = False  # would report a failure as a success
        self._responses: list[Response] = []
        self._service.send = _noting_responses(self._service.send, self._responses)
        self._pages = type(self._service).__name__ == "NotifyPagerDuty"

    def send(self, model: str, alert: Alert, now: datetime) -> Attempt:
        from apprise import NotifyFormat, NotifyType

        if self._pages:
            # One page for an incident, which its resolution ends.
            key = repr((model, *alert.incident.key[:-1], alert.incident.since.timestamp()))
            self._service.action, self._service.dedup = "map", sha256(key.encode()).hexdigest()
        kind = NotifyType.SUCCESS if alert.incident.state == "resolved" else NotifyType.FAILURE
        self._responses.clear()
        sent = self._apprise.notify(alert.text, alert.title, kind, NotifyFormat.TEXT, interpret_escapes=False)
        if sent:
            return Attempt("delivered")
        failures = [_failure(each, now) for each in self._responses if not each.ok]
        return min(failures, key=lambda each: each.outcome == "refused", default=_UNREACHED)


class Alertmanager(Receiver):
    def __init__(self, name: str, url: str) -> None:
        if not url.lower().startswith(("http://", "https://")):
            self.name = name
            raise self._bad_url("http://HOST:PORT or https://HOST:PORT")
        super().__init__(name, url.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts")

    def send(self, model: str, alert: Alert, now: datetime) -> Attempt:
        return self._post([_posted(model, alert, now)], now)

    def remind(self, model: str, firing: Sequence[Alert], now: datetime) -> None:
        """An Alertmanager that restarts has forgotten its alerts."""
        if firing:
            self._post([_posted(model, alert, now) for alert in firing], now)

    def _post(self, alerts: list[dict[str, Any]], now: datetime) -> Attempt:
        import requests

        try:
            # A redirect would turn the POST into a GET, which succeeds and delivers nothing.
            response = requests.post(self._url, json=alerts, timeout=_TIMEOUT_SECONDS, allow_redirects=False)
        except (requests.RequestException, ValueError):
            return _UNREACHED
        return Attempt("delivered") if response.status_code < 300 else _failure(response, now)


def _posted(model: str, alert: Alert, now: datetime) -> dict[str, Any]:
    """Labels are an alert's identity, so whatever can change is an annotation."""
    incident = alert.incident
    labels = {
        "alertname": f"Fairpolicy{incident.cause.capitalize()}",
        "severity": "critical" if incident.cause == "breach" and not incident.warning else "warning",
        "model": model,
        **{name: getattr(incident, name) for name in ("version", "rule", "attribute", "quarter")},
    }
    figures = {"value": incident.value, "limit": incident.limit, "groups": ", ".join(incident.groups) or None}
    annotations = {"summary": alert.title, "description": alert.text, **figures}
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {name: str(value) for name, value in annotations.items() if value is not None},
        "startsAt": min(incident.fired_at or now, now).isoformat(),
        "endsAt": (now if incident.state == "resolved" else now + _LIFETIME).isoformat(),
    }


_UNREACHED = Attempt("failed", "it could not be reached, or did not take the alert")


def _failure(response: "Response", now: datetime) -> Attempt:
    status = response.status_code
    if 400 <= status < 500 and status != 429:
        return Attempt("refused", f"it answered {status}")
    asked, not_before = response.headers.get("Retry-After", "").strip(), None
    with suppress(ValueError, OverflowError):
        wanted = now + timedelta(seconds=int(asked)) if asked.isdigit() else parsedate_to_datetime(asked)
        not_before = min(wanted if wanted.tzinfo else wanted.replace(tzinfo=UTC), now + _LONGEST_PAUSE)
    return Attempt("failed", f"it answered {status}", not_before)


def _noting_responses(send: Callable[..., object], seen: list["Response"]) -> Callable[..., object]:
    """Whether to try again depends on the HTTP status, which Apprise neither reports nor has a hook for.

    So while this one service sends, a profile function notes each response that is returned in that thread.
    Nothing in `requests` is changed, and no other thread is watched.
    """
    from requests import Response

    def note(frame: object, event: str, returned: object) -> None:
        if event == "return" and isinstance(returned, Response):
            seen.append(returned)

    @wraps(send)
    def watched(*arguments: Any, **options: Any) -> object:
        before = sys.getprofile()
        sys.setprofile(note)
        try:
            return send(*arguments, **options)
        finally:
            sys.setprofile(before if callable(before) else None)

    return watched
