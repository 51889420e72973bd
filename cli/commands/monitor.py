"""`fairpolicy monitor`: the release's rules, watched in production."""

from typing import Annotated, Any

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.options import ConfigOption, Format, FormatOption, PolicyOption
from fairpolicy.cli.output.monitoring import headline, status_lines, undelivered_text
from fairpolicy.cli.output.requests import waiting_lines
from fairpolicy.cli.signals import sleeping_until_signal
from fairpolicy.cli.terminal import (
    UNUSABLE,
    finish,
    new_app,
    paragraph,
    say,
    say_problems,
    show,
    show_each,
    show_json,
)
from fairpolicy.core.errors import InputError, SettingError
from fairpolicy.core.messages import as_option
from fairpolicy.project import Project
from fairpolicy.project.monitoring import DEFAULT_METRICS
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.monitoring import Alert
from fairpolicy.schemas.results.monitoring import MonitorRun, MonitorStatus

app = new_app("Watch a model's decisions in production, and alert on a breach that lasts.")


def _option(name: str, placeholder: str, text: str) -> Any:
    return typer.Option(name, metavar=placeholder, help=text)


@app.command("run")
@with_columns
def run_monitor(
    columns: dict[str, Any],
    log: Annotated[
        str | None, typer.Argument(metavar="[LOG]", help="The decisions: a file, a folder or a table.")
    ] = None,
    model: Annotated[str | None, _option("--model", "NAME", "Default: all those of the configuration.")] = None,
    model_column: Annotated[str | None, _option("--model-column", "COL", "The model, in a shared log.")] = None,
    time: Annotated[str | None, _option("--time", "COL", "The time of the decision.")] = None,
    time_zone: Annotated[str | None, _option("--time-zone", "ZONE", "Of times with no offset. Default: UTC.")] = None,
    date_order: Annotated[str | None, _option("--date-order", "dmy|mdy|ymd", "How to read 03/04/2026.")] = None,
    id: Annotated[str | None, _option("--id", "COL", "The application's id. A repeated one counts once.")] = None,
    outcomes: Annotated[str | None, _option("--outcomes", "FILE", "Outcomes, to be joined on the id.")] = None,
    version_column: Annotated[str | None, _option("--version-column", "COL", "The version that decided.")] = None,
    model_version: Annotated[str | None, _option("--model-version", "V", "The version, of the whole log.")] = None,
    policy: PolicyOption = None,
    since: Annotated[str | None, _option("--since", "TIME", "Where the first run starts.")] = None,
    until: Annotated[str | None, _option("--until", "TIME", "Up to and including this day or time, or `now`.")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep running, and serve metrics.")] = False,
    backtest: Annotated[bool, typer.Option("--backtest", help="Show what would have fired. Records nothing.")] = False,
    metrics: Annotated[str | None, _option("--metrics", "[HOST:]PORT|off", f"Default: {DEFAULT_METRICS}.")] = None,
    config: ConfigOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Catch up on every tick since the last run, record, alert and act.

    Exits with 1 if a breach has fired or a dashboard is overdue, and 3 if the log is silent or cannot be measured.
    """
    if follow and (backtest or until):
        raise SettingError("--follow reads the log again at each tick: it takes no --backtest or --until")
    if metrics and not follow:
        raise SettingError("--metrics goes with --follow")
    settings: dict[str, Any] = columns | {
        "model": model,
        "model_column": model_column,
        "time": time,
        "time_zone": time_zone,
        "date_order": date_order and date_order.lower(),
    }
    settings |= {"id": id, "outcomes": outcomes, "version_column": version_column, "model_version": model_version}
    settings |= {"policy": policy, "since": since, "announce": _announce}
    if follow:
        _follow(Project(config=config), log, metrics, settings)
        return
    run = Project(config=config).monitor(log, until=until, backtest=backtest, **settings)
    _note_looser(run)
    _show(run, output_format, every_incident=backtest)
    _warn(run)
    if backtest:
        say("This was a back-test: nothing was recorded or sent.")
    if run.log_problems:
        raise typer.Exit(UNUSABLE)
    finish(run.outcome)


@app.command("status")
def show_status(
    model: Annotated[str | None, _option("--model", "NAME", "Only this model.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every past incident, not just the latest.")] = False,
    output_format: FormatOption = Format.table,
) -> None:
    """Show what is ok, pending, firing and unwatched, and for how long."""
    _show(Project().monitor_status(model), output_format, every_incident=every)


@app.command("set-log")
def set_log(
    log: Annotated[str, typer.Argument(metavar="LOG", help="Where the decisions are from now on.")],
    reason: Annotated[str, _option("--reason", "TEXT", "Why.")],
    model: Annotated[str | None, _option("--model", "NAME", "Default: that of the configuration.")] = None,
    start: Annotated[str | None, _option("--from", "TIME", "Judge the hours since then again.")] = None,
    config: ConfigOption = None,
) -> None:
    """Record that a model's log has moved. No incident is erased."""
    record = Project(config=config).set_log(log, reason=reason, model=model, judge_from=start)
    done = f"{record.summary.removesuffix('.')} (record {record.index}). The next `monitor run` takes it up."
    show(waiting_lines(record.index, "changing the log") if record.kind == kinds.REQUEST else paragraph(done))


@app.command("test-alert")
def send_test_alert(
    model: Annotated[str | None, _option("--model", "NAME", "Only this model's receivers.")] = None,
    config: ConfigOption = None,
) -> None:
    """Send each receiver a test alert. Exits with 1 if one does not take it."""
    results = Project(config=config).test_alert(model)
    show(line for it in results for line in paragraph(f"{it.receiver}: {it.cause or 'delivered'}."))
    finish("pass" if all(each.delivered for each in results) else "fail")


def _show(status: MonitorStatus, output_format: Format, *, every_incident: bool) -> None:
    if output_format is Format.json:
        show_json(status)
    else:
        show_each(status_lines(status, each, every_incident) for each in status.models)


def _note_looser(run: MonitorRun) -> None:
    for policy in run.policies:
        for looser in policy.looser:
            change = ": ".join(filter(None, (looser.rule, looser.change)))
            name = policy.name if policy.adopted_in else f"{policy.name}, which is not adopted,"
            say(f"note: {name} is looser than {looser.than}: {change}.")


def _announce(alert: Alert) -> None:
    for line in [*paragraph(f"{alert.title}."), *paragraph(alert.text, indent=2)]:
        say(line)


def _warn(run: MonitorRun) -> None:
    for each in run.unsent:
        say(f"warning: {undelivered_text(each)}")
    for rare in run.rare_values:
        say(f"warning: {rare.text(as_option)}")
    say_problems(run.log_problems)


def _follow(project: Project, log: str | None, metrics: str | None, settings: dict[str, Any]) -> None:
    def started(url: str | None) -> None:
        say(f"Following the log. Metrics are at {url}" if url else "Following the log.")

    with sleeping_until_signal() as sleep:
        for number, run in enumerate(project.follow(log, sleep, metrics=metrics, on_start=started, **settings)):
            if isinstance(run, InputError):
                say_problems(run.problems)
                continue
            if number == 0:
                _note_looser(run)
            _warn(run)
            for model in run.models:
                say(headline(run, model))
    say("Stopped.")
