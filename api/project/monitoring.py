"""Watching a model's decisions in production."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fairpolicy.core.errors import InputError, NotFoundError, SettingError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.time import Moment, parse_span
from fairpolicy.core.validation_errors import validated
from fairpolicy.project.arguments import Policies
from fairpolicy.project.base import ProjectBase
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.monitor_settings import ListedModel, MonitorSettings

if TYPE_CHECKING:
    from fairpolicy.monitor.config import Plan
    from fairpolicy.monitor.faults import Faults
    from fairpolicy.monitor.run import Monitor
    from fairpolicy.schemas.records.entry import Record
    from fairpolicy.schemas.records.monitoring import Alert
    from fairpolicy.schemas.results.monitoring import MonitorRun, MonitorStatus, TestDelivery

DEFAULT_METRICS = "127.0.0.1:9464"


def _ignore(_: object) -> None:
    pass


class MonitoringMethods(ProjectBase):
    def monitor(
        self,
        log: object = None,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        backtest: bool = False,
        announce: Callable[[Alert], None] = _ignore,
        **settings: Any,
    ) -> MonitorRun:
        """Catches up on every tick since the last run, records, alerts and acts. A `backtest` only reads.

        `settings` are `model_version`, `policy`, the columns as for `measure`, and the keys under `monitor:` in
        fairpolicy.yaml, such as `model` and `time`. `announce` is called with each alert. With no `model`, all those of
        the configuration are watched, and with no `log`, each where the configuration has it.
        """
        from fairpolicy.monitor import run
        from fairpolicy.monitor.detection.catch_up import Times
        from fairpolicy.monitor.faults import Faults

        faults = Faults()
        plans, times = self._plans(log is not None, faults, backtest, **settings), Times.of(self._now(), since, until)
        if backtest:
            tested = faults.each(lambda it: run.backtest(it, self._log(it, log), self.ledger, times), plans)
            return faults.told_in(run.combined_runs(tested))
        return run.run_all(self._monitors(plans, log, announce, faults), times, faults)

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
        from fairpolicy.monitor.faults import Faults

        if isinstance(log, str) and log == "-":
            raise SettingError("the log is read again at each tick, so {@follow} takes no standard input")
        faults = Faults()
        plans = self._plans(log is not None, faults, **settings)
        monitors = self._monitors(plans, log, announce, faults)

        def under_todays_policies() -> list[Monitor]:
            """Policies may be adopted, or come into force, while it runs."""
            with self.ledger.read_if_any() as ledger:
                adopted = [self._adopted(ledger, each.plan.model) for each in monitors]
            if any(now and now.release != it.plan.required for now, it in zip(adopted, monitors, strict=True)):
                faults.errors.clear()
                monitors[:] = self._monitors(self._plans(log is not None, faults, **settings), log, announce, faults)
            return monitors

        gauges, start = Metrics([each.model for each in plans]), Times.of(self._now(), since, None).since
        with nullcontext() if metrics == "off" else serving(gauges, metrics or DEFAULT_METRICS) as url:
            on_start(url)
            for run in follow(under_todays_policies, start, sleep):
                if not isinstance(run, InputError):
                    # Told at each tick, but no cause to try again sooner: only a restart mends the setup.
                    run = faults.told_in(run)
                    gauges.update(run, succeeded=not run.log_problems)
                yield run

    def monitor_status(self, model: str | None = None) -> MonitorStatus:
        """What is ok, pending, firing and unwatched, from the ledger alone. An old tick is never ok."""
        from fairpolicy.monitor.status import read_statuses

        with self.ledger.read() as ledger:
            return read_statuses(ledger, model, self._now())

    def set_log(
        self, log: object, *, reason: str, model: str | None = None, judge_from: Moment | None = None
    ) -> Record:
        """Records that a model's log is in another place. The next run judges the hours since `judge_from` again.

        In a team it is a request.
        """
        from fairpolicy.monitor.state.incidents import watched_models
        from fairpolicy.monitor.state.log_place import place_of, record_place

        model = model or (self.configuration.monitor or MonitorSettings()).model
        if not model:
            raise SettingError("name the model: {@model:NAME}")
        start = None if judge_from is None else parse_span(judge_from)[0]
        with self.ledger.write(create=False) as ledger:
            if model not in (models := watched_models(ledger)):
                raise NotFoundError(f"no model {quoted(model)} has been watched. {suggestion(model, models)}")
            return record_place(ledger, model, place_of(self._data(log), self.ledger.location), reason, start)

    def test_alert(self, model: str | None = None) -> list[TestDelivery]:
        """Sends each receiver an alert that says it is a test, and its resolution. Nothing is recorded."""
        from fairpolicy.monitor.alerting.receivers import open_receivers
        from fairpolicy.monitor.alerting.trial import send_test

        results: dict[tuple[str, str], TestDelivery] = {}
        for name, settings, _ in self._monitored(model):
            urls = settings.alerts | settings.alertmanagers
            receivers, faults = open_receivers(settings, self._environment)
            if faults:
                raise faults[0]
            for receiver in receivers.values():
                if (key := (receiver.name, urls[receiver.name])) not in results:
                    results[key] = send_test(receiver, name or "fairpolicy", self._now())
        if not results:
            raise SettingError(
                "no receiver is named. In fairpolicy.yaml, give `alerts:` or `alertmanagers:` under `monitor:`"
            )
        return list(results.values())

    def _monitored(self, model: str | None) -> Iterator[tuple[str | None, MonitorSettings, ListedModel]]:
        """The model that is named, or all those of the configuration, each with its settings and with its own."""
        shared = self.configuration.monitor or MonitorSettings()
        for name in [model] if model else [*dict.fromkeys(filter(None, [shared.model, *shared.models]))] or [""]:
            own = shared.models.get(name) or ListedModel()
            differing = {key: getattr(own, key) for key in own.model_fields_set - {"columns"}}
            yield name or None, shared.but(**differing, model=name or None), own

    def _plans(
        self,
        has_log: bool,
        faults: Faults,
        is_backtest: bool = False,
        /,
        model_version: str | None = None,
        policy: Policies = None,
        **given: Any,
    ) -> list[Plan]:
        from fairpolicy.evidence.sources import seen_from
        from fairpolicy.monitor.config import Plan

        keys = MonitorSettings.model_fields.keys() & given.keys() - {"policies", "models"}
        named = {name: value for name in keys if (value := given.pop(name)) is not None}
        stated = validated(
            MonitorSettings, named | ({"outcomes": str(named["outcomes"])} if "outcomes" in named else {})
        )

        def plan_of(settings: MonitorSettings, own: ListedModel) -> Plan:
            if model_version and not stated.version_column:
                settings = settings.but(version_column=None)
            settings = settings.but(**{name: getattr(stated, name) for name in stated.model_fields_set})
            if settings.outcomes:
                folder = self.folder if stated.outcomes else self._config_file.parent
                settings = settings.but(outcomes=seen_from(folder, settings.outcomes))
            columns = self.configuration.columns
            if own.columns:
                columns = columns.overridden_by(own.columns.model_dump(exclude_unset=True))
            with self.ledger.read_if_any() as ledger:
                in_force = self._in_force(ledger, settings.model)
            # An old line in a crontab must neither loosen the policies in force nor stop the monitor.
            is_overruled = bool(policy and in_force.adoption and not is_backtest)
            watched = self.policies(policy) if policy and not is_overruled else in_force.monitor
            plan = Plan.of(
                self._dated(columns.overridden_by(given)), settings, in_force.release, watched, model_version
            )
            overruled = [Note.of("policies-in-force", record=in_force.adoption)] * is_overruled
            return replace(plan, caveats=[*plan.caveats, *overruled])

        monitored = list(self._monitored(stated.model))
        plans = faults.each(lambda each: plan_of(*each[1:]), monitored)
        if len(monitored) > 1 and model_version:
            raise SettingError("{@model_version} is that of one model. Name it: {@model:NAME}")
        unfiltered = [each for each in plans if not each.settings.model_column]
        rows = [(None if has_log else each.settings.log, each.columns) for each in unfiltered]
        if sharing := [each.model for each, its in zip(unfiltered, rows, strict=True) if rows.count(its) > 1]:
            cause = (
                "{models!l} would be judged on the same rows. Give {@model_column:COL}, or each model its own `log:`"
            )
            raise SettingError(cause, models=sharing)
        return plans

    def _log(self, plan: Plan, given: object) -> object:
        from fairpolicy.evidence.sources import seen_from

        log = plan.settings.log
        if given is not None:
            return self._data(given)
        if log is None:
            raise SettingError("say where the log of {model!q} is, or give `log:` under `monitor:`", model=plan.model)
        if log.startswith("$") and not (log := self._environment.get(log[1:].strip("{}"))):
            raise SettingError("the variable that holds the log of {model!q} is not set", model=plan.model)
        return seen_from(self._config_file.parent, log)

    def _monitors(
        self, plans: list[Plan], log: object, announce: Callable[[Alert], None], faults: Faults
    ) -> list[Monitor]:
        from fairpolicy.monitor.rollback.targets import Shell
        from fairpolicy.monitor.run import Monitor

        shell = Shell(self.folder, self._environment)
        ledger = replace(self.ledger, admits_strangers=True)
        monitors = faults.each(lambda plan: Monitor(plan, self._log(plan, log), ledger, shell, announce), plans)
        faults.errors += [fault for each in monitors for fault in each.faults]
        return monitors
