"""The latest status, for Prometheus."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from fairpolicy.core.errors import SettingError
from fairpolicy.schemas.records.monitoring import LAPSE_CAUSES
from fairpolicy.schemas.results.monitoring import RULE_STATES, MonitorStatus

_OF_A_RULE = ("version", "rule", "attribute")
_GAUGES = {
    "rule_state": ("1 for the state that a rule is in, else 0.", (*_OF_A_RULE, "state")),
    "rule_value": ("The worst pair's gap or ratio. Absent where it could not be measured.", _OF_A_RULE),
    "rule_limit": ("The rule's limit.", _OF_A_RULE),
    "breach_seconds": ("How long a rule has been in breach, or 0.", _OF_A_RULE),
    "unwatched_groups": ("Groups that are too small to watch, or set aside.", _OF_A_RULE),
    "lapses": ("Open lapses: what the monitor expects and does not get.", ("cause",)),
    "undelivered_alerts": ("Alerts that a receiver has not taken yet, refusals apart.", ()),
    "refused_alerts": ("Alerts that a receiver has refused.", ()),
    "last_tick_timestamp_seconds": ("The latest tick that was judged, in the log's time.", ()),
    "last_success_timestamp_seconds": ("When a run last ended without an error.", ()),
}


class Metrics(Collector):
    def __init__(self, models: Sequence[str]) -> None:
        self._models = models
        self._status: MonitorStatus | None = None
        self._succeeded_at = 0.0

    def update(self, status: MonitorStatus, *, succeeded: bool) -> None:
        self._status = status
        if succeeded:
            self._succeeded_at = time.time()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(f"fairpolicy_{name}", text, labels=["model", *labels])
            for name, (text, labels) in _GAUGES.items()
        }
        for model in self._models:
            for name, labels, value in self._samples(model):
                if value is not None:
                    families[name].add_metric([model, *labels], value)
        yield from families.values()

    def _samples(self, model: str) -> Iterator[tuple[str, list[str], float | None]]:
        yield "last_success_timestamp_seconds", [], self._succeeded_at
        if (status := self._status) is None:
            return
        tick = next((each.tick for each in status.models if each.model == model), None)
        for watch in (each for each in status.watches if each.model == model):
            labels = [watch.version or "", watch.rule, watch.attribute or ""]
            yield from (("rule_state", [*labels, each], each == watch.state) for each in RULE_STATES)
            yield "rule_value", labels, watch.value
            yield "rule_limit", labels, watch.limit
            lasted = (tick - watch.since).total_seconds() if watch.in_breach and tick and watch.since else 0
            yield "breach_seconds", labels, lasted
            yield "unwatched_groups", labels, len(watch.unwatched_groups)
        causes = [each.cause for each in status.lapses if each.model == model and each.state != "resolved"]
        yield from (("lapses", [str(cause)], causes.count(cause)) for cause in LAPSE_CAUSES)
        refused = [each.refused for each in status.undelivered if each.model == model]
        yield "undelivered_alerts", [], refused.count(False)
        yield "refused_alerts", [], refused.count(True)
        yield "last_tick_timestamp_seconds", [], tick.timestamp() if tick else None


@contextmanager
def serving(metrics: Metrics, address: str) -> Iterator[str]:
    """`address` is [HOST:]PORT, and port 0 takes a free one. Yields the URL."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or int(port) > 65_535:
        raise SettingError("{@metrics} should be PORT, HOST:PORT or off, not {address!q}", address=address)
    host = host or "127.0.0.1"
    registry = CollectorRegistry()
    registry.register(metrics)
    try:
        server, thread = start_http_server(int(port), host.strip("[]"), registry)
    except OSError as error:
        cause = "metrics cannot be served at {host}:{port}: {why}. Give {@metrics} another port, or off"
        raise SettingError(cause, host=host, port=port, why=error.strerror) from None
    try:
        yield f"http://{host}:{server.server_port}/metrics"
    finally:
        server.shutdown()
        server.server_close()
        thread.join()
