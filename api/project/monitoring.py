"""Watching a model's decisions in production."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from fairpolicy.core.errors import InputError, SettingError
from fairpolicy.core.time import Moment
from fairpolicy.core.validation_errors import validated
from fairpolicy.project.base import Policies, ProjectBase
from fairpolicy.schemas.monitor_settings import MonitorSettings

if TYPE_CHECKING:
    from fairpolicy.monitor.config import Plan
    from fairpolicy.monitor.run import Monitor
    from fairpolicy.schemas.records.monitoring import Alert
    from fairpolicy.schemas.results.monitoring import MonitorRun, MonitorStatus

DEFAULT_METRICS = "127.0.0.1:9464"


def _ignore(_: object) -> None:
    pass


class MonitoringMethods(ProjectBase):
    def monitor(
        self,
        log: object,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        backtest: bool = False,
        announce: Callable[[Alert], None] = _ignore,
        **settings: Any,
    ) -> MonitorRun:
        """Catches up on every tick since the last run, records, alerts and acts. A `backtest` only reads.

        `settings` are `model_version`, `policy`, the columns as for `measure`, and the keys under `monitor:` in
        fairpolicy.yaml, such as `model` and `time`. `announce` is called with each alert.
        """
        from fairpolicy.monitor import run
        from fairpolicy.monitor.detection.catch_up import Times

        plan, times = self._plan(**settings), Times.of(self._now(), since, until)
        if backtest:
            return run.backtest(plan, self._data(log), self.ledger, times)
        return self._monitor(plan, log, announce).run(times)

    def follow(
        self,
        log: object,
        sleep: Callable[[float], bool],
        *,
        since: Moment | None = None,
        metrics: str | None = None,
        announce: Callable[[Alert], None] = _ignore,
        on_start: Callable[[str | None], None] = _ignore,
        **settings: Any,
    ) -> Iterator[MonitorRun | InputError]:
        """Runs the monitor at each tick of the clock, and yields each run or, after the first, its error.

        `sleep` waits for some seconds and says whether to stop, as `threading.Event().wait` does. `metrics` is
        where to serve them for Prometheus, [HOST:]PORT or "off", and `on_start` gets their URL.
        """
        from fairpolicy.monitor.alerting.prometheus import Metrics, serving
        from fairpolicy.monitor.daemon import follow
        from fairpolicy.monitor.detection.catch_up import Times

        if isinstance(log, str) and log == "-":
            raise SettingError("the log is read again at each tick, so {@follow} takes no standard input")
        monitor, start = self._monitor(self._plan(**settings), log, announce), Times.of(self._now(), since, None).since
        gauges = Metrics(monitor.plan.model)
        with nullcontext() if metrics == "off" else serving(gauges, metrics or DEFAULT_METRICS) as url:
            on_start(url)
            for run in follow(monitor, start, sleep):
                if not isinstance(run, InputError):
                    gauges.update(run, succeeded=not run.log_problems)
                yield run

    def monitor_status(self, model: str | None = None) -> MonitorStatus:
        """What is ok, pending, firing and unwatched, from the ledger alone."""
        from fairpolicy.monitor.status import read_statuses

        with self.ledger.read() as ledger:
            return read_statuses(ledger, model)

    def _plan(self, model_version: str | None = None, policy: Policies = None, **given: Any) -> Plan:
        from fairpolicy.monitor.config import Plan

        configuration = self.configuration
        settings = configuration.monitor or MonitorSettings()
        own = {name: given.pop(name) for name in MonitorSettings.model_fields.keys() & given.keys() - {"policies"}}
        folder = self._config_file.parent if own.get("outcomes") is None else self.folder
        stated = validated(MonitorSettings, own | {"outcomes": own.get("outcomes") and str(own["outcomes"])})
        if model_version and not stated.version_column:
            settings = settings.but(version_column=None)
        settings = settings.but(**{name: getattr(stated, name) for name in stated.model_fields_set})
        if settings.outcomes:
            from fairpolicy.evidence.sources import seen_from

            settings = settings.but(outcomes=seen_from(folder, settings.outcomes))
        columns = configuration.columns.overridden_by(given)
        return Plan.of(columns, settings, self.policies(), self._monitor_policies(policy), model_version)

    def _monitor(self, plan: Plan, log: object, announce: Callable[[Alert], None]) -> Monitor:
        from fairpolicy.monitor.rollback.targets import Shell
        from fairpolicy.monitor.run import Monitor

        return Monitor(plan, self._data(log), self.ledger, Shell(self.folder, self._environment), announce)
