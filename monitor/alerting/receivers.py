"""Sending one alert to one receiver. A receiver's URL is a secret, so no library's message is passed on."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from fairpolicy.core.errors import InputError
from fairpolicy.core.formatting import quoted
from fairpolicy.monitor.alerting.deadline import Exchange
from fairpolicy.schemas.monitor_settings import ModelSettings
from fairpolicy.schemas.records.monitoring import Alert

if TYPE_CHECKING:
    from requests import Response

TERMINAL = "terminal"
_LONGEST_PAUSE = timedelta(days=1)
# Alertmanager takes an alert that is not sent again for resolved. A monitor that has died must not resolve anything.
_LIFETIME = timedelta(days=30)
# It announces nothing that ends before its group is flushed, which by default can take five minutes.
_BRIEF_LIFETIME = timedelta(minutes=6)


class Attempt(NamedTuple):
    outcome: Literal["delivered", "failed", "refused"]
    cause: str | None = None
    not_before: datetime | None = None


class Receiver(ABC):
    needs_resolution = False
    """Whether an alert stays open until it is resolved, however brief."""

    def __init__(self, name: str, url: str, seconds: float) -> None:
        """No delivery takes longer than `seconds`."""
        self.name, self._url, self._exchange = name, url, Exchange(seconds)

    @abstractmethod
    def send(self, model: str, alert: Alert, now: datetime, *, is_brief: bool = False) -> Attempt:
        """With `is_brief`, the alert and its resolution are sent together."""

    def _attempt(self, send: Callable[[], object], now: datetime) -> Attempt:
        """`send` says whether it has succeeded."""
        sent, responses = self._exchange.run(send)
        if sent is None:
            return Attempt("failed", f"it did not finish answering within {self._exchange.seconds:g} seconds")
        failures = [_failure(each, now) for each in responses if each.status_code >= 300]
        if sent and not any(each.is_redirect for each in responses):
            return Attempt("delivered")
        return min(failures, key=lambda each: each.outcome == "refused", default=_UNREACHED)

    def remind(self, model: str, firing: Sequence[Alert], now: datetime) -> None:
        """Called at each run, with the latest alert of each incident that still fires."""
        return

    def _bad_url(self, expected: str) -> InputError:
        return InputError(f"the URL of the receiver {quoted(self.name)} is not {expected}")


class Unopened(Receiver):
    """Its alerts wait for a run that has its URL."""

    def send(self, model: str, alert: Alert, now: datetime, *, is_brief: bool = False) -> Attempt:
        return Attempt("failed", "its URL is not set, or cannot be used")


def open_receivers(
    settings: ModelSettings, environment: Mapping[str, str]
) -> tuple[dict[str, Receiver], list[InputError]]:
    """With the faults of those that could never be reached, to be told now and not at the first alert."""
    receivers: dict[str, Receiver] = {}
    faults = []
    for kind, named in ((Service, settings.alerts), (Alertmanager, settings.alertmanagers)):
        for name, url in named.items():
            if name in receivers or name == TERMINAL:
                faults.append(InputError(f"the name {quoted(name)} is taken. Give each receiver a name of its own"))
                continue
            try:
                receivers[name] = kind(name, _url_of(name, url, environment), settings.alert_timeout_seconds)
            except InputError as error:
                receivers[name] = Unopened(name, "", 0)
                faults.append(error)
    return receivers, faults


def _url_of(name: str, given: str, environment: Mapping[str, str]) -> str:
    if not given.startswith("$"):
        return given
    variable = given[1:].strip("{}")
    if not environment.get(variable):
        shown = variable if variable.isidentifier() else "its variable"
        raise InputError(f"the receiver {quoted(name)} has no URL: {shown} is not set")
    return environment[variable].strip()


class Service(Receiver):
    """Mail, chat, a pager or a webhook, through Apprise."""

    def __init__(self, name: str, url: str, seconds: float) -> None:
        from apprise import Apprise, AppriseAsset

        super().__init__(name, url, seconds)
        logging.getLogger("apprise").disabled = True  # it logs URLs
        self._apprise = Apprise(asset=AppriseAsset(async_mode=False, app_id="fairpolicy", app_desc="fairpolicy"))
        if not self._apprise.add(url) or len(self._apprise) != 1:
            raise self._bad_url("one that Apprise knows, such as slack://..., mailtos://... or jsons://HOST/PATH")
        self._service = cast(Any, self._apprise[0])
        self._service.optional = False  # would report a failure as a success
        self._service.redirects = False  # would turn the POST into a GET, which succeeds and delivers nothing
        self._service.send = self._exchange.watched(self._service.send)
        self._pages = self.needs_resolution = type(self._service).__name__ == "NotifyPagerDuty"

    def send(self, model: str, alert: Alert, now: datetime, *, is_brief: bool = False) -> Attempt:
        from apprise import NotifyFormat, NotifyType

        if self._pages:
            # One page for an incident, which its resolution ends.
            key = repr((model, *alert.incident.key[:-1], alert.incident.since.timestamp()))
            self._service.action, self._service.dedup = "map", sha256(key.encode()).hexdigest()
        kind = NotifyType.SUCCESS if alert.incident.state == "resolved" else NotifyType.FAILURE
        notify = partial(
            self._apprise.notify, alert.text, alert.title, kind, NotifyFormat.TEXT, interpret_escapes=False
        )
        return self._attempt(notify, now)


class Alertmanager(Receiver):
    def __init__(self, name: str, url: str, seconds: float) -> None:
        if not url.lower().startswith(("http://", "https://")):
            self.name = name
            raise self._bad_url("http://HOST:PORT or https://HOST:PORT")
        super().__init__(name, url.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts", seconds)

    def send(self, model: str, alert: Alert, now: datetime, *, is_brief: bool = False) -> Attempt:
        lifetime = timedelta() if alert.incident.state == "resolved" else _LIFETIME
        return self._post([_posted(model, alert, now, _BRIEF_LIFETIME if is_brief else lifetime)], now)

    def remind(self, model: str, firing: Sequence[Alert], now: datetime) -> None:
        """An Alertmanager that restarts has forgotten its alerts."""
        if firing:
            self._post([_posted(model, alert, now, _LIFETIME) for alert in firing], now)

    def _post(self, alerts: list[dict[str, Any]], now: datetime) -> Attempt:
        import requests

        def post() -> bool:
            try:
                # A redirect would turn the POST into a GET, which succeeds and delivers nothing.
                response = requests.post(self._url, json=alerts, timeout=self._exchange.seconds, allow_redirects=False)
            except (requests.RequestException, ValueError):
                return False
            return response.status_code < 300

        return self._attempt(self._exchange.watched(post), now)


def _posted(model: str, alert: Alert, now: datetime, lifetime: timedelta) -> dict[str, Any]:
    """Labels are an alert's identity, so whatever can change is an annotation."""
    incident = alert.incident
    labels = {
        "alertname": f"Fairpolicy{incident.cause.capitalize()}",
        "severity": "critical" if incident.cause == "breach" and not incident.warning else "warning",
        "model": model,
        **{name: getattr(incident, name) for name in ("version", "rule", "attribute", "quarter")},
    }
    figures = {"value": incident.value, "limit": incident.limit, "groups": ", ".join(incident.groups) or None}
    rules = ", ".join(dict.fromkeys(each.rule for each in (incident, *alert.others)))
    annotations = {"summary": alert.title, "description": alert.text, "rules": rules, **figures}
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {name: str(value) for name, value in annotations.items() if value is not None},
        "startsAt": min(incident.fired_at or now, now).isoformat(),
        "endsAt": (now + lifetime).isoformat(),
    }


_UNREACHED = Attempt("failed", "it could not be reached, or did not take the alert")


def _failure(response: "Response", now: datetime) -> Attempt:
    status = response.status_code
    if status < 400:
        return Attempt("failed", f"it answered {status}, a redirect. Give the URL that it leads to")
    if status < 500 and status not in (408, 429):
        return Attempt("refused", f"it answered {status}")
    asked, not_before = response.headers.get("Retry-After", "").strip(), None
    with suppress(ValueError, OverflowError):
        wanted = now + timedelta(seconds=int(asked)) if asked.isdigit() else parsedate_to_datetime(asked)
        not_before = min(wanted if wanted.tzinfo else wanted.replace(tzinfo=UTC), now + _LONGEST_PAUSE)
    return Attempt("failed", f"it answered {status}", not_before)
