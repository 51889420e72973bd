"""`fairpolicy monitor`: the release's rules, watched in production."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.options import PolicyOption
from fairpolicy.cli.output.records import Format, FormatOption, show_json
from fairpolicy.cli.terminal import EXIT_CODES, UNUSABLE, new_app, paragraph, say, show
from fairpolicy.ledger.times import parse_span
from fairpolicy.schemas.configuration import Configuration
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.mistakes import validated
from fairpolicy.schemas.monitor_settings import MonitorSettings

if TYPE_CHECKING:
    from fairpolicy.monitor.running import Monitor, Run
    from fairpolicy.monitor.status import Status
    from fairpolicy.schemas.monitoring import Alert

app = new_app("Watch a model's decisions in production, and alert on a breach that lasts.")

DEFAULT_METRICS = "127.0.0.1:9464"


def _option(name: str, placeholder: str, text: str) -> Any:
    return typer.Option(name, metavar=placeholder, help=text)


@app.command("run")
@with_columns
def run_monitor(
    configuration: Configuration,
    log: Annotated[str, typer.Argument(metavar="LOG", help="The decisions: a file, a folder or a table.")],
    model: Annotated[str | None, _option("--model", "NAME", "The model that decided.")] = None,
    time: Annotated[str | None, _option("--time", "COL", "The time of the decision.")] = None,
    time_zone: Annotated[str | None, _option("--time-zone", "ZONE", "Of times with no offset. Default: UTC.")] = None,
    date_order: Annotated[str | None, _option("--date-order", "dmy|mdy|ymd", "How to read 03/04/2026.")] = None,
    id: Annotated[str | None, _option("--id", "COL", "The application's id. A repeated one counts once.")] = None,
    outcomes: Annotated[str | None, _option("--outcomes", "FILE", "Outcomes, to be joined on the id.")] = None,
    version_column: Annotated[str | None, _option("--version-column", "COL", "The version that decided.")] = None,
    model_version: Annotated[str | None, _option("--model-version", "V", "The version, of the whole log.")] = None,
    policy: PolicyOption = None,
    since: Annotated[str | None, _option("--since", "TIME", "Where the first run starts.")] = None,
    until: Annotated[str | None, _option("--until", "TIME", "The last tick, or `now` for the wall clock.")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep running, and serve metrics.")] = False,
    backtest: Annotated[bool, typer.Option("--backtest", help="Show what would have fired. Records nothing.")] = False,
    metrics: Annotated[str | None, _option("--metrics", "[HOST:]PORT|off", f"Default: {DEFAULT_METRICS}.")] = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Catch up on every tick since the last run, record, alert and act.

    Exits with 1 if a breach has fired or a dashboard is overdue, and 3 if the log is silent or cannot be measured.
    """
    from fairpolicy.ledger.location import Location
    from fairpolicy.monitor import running
    from fairpolicy.monitor.plan import Plan
    from fairpolicy.monitor.status import is_failure
    from fairpolicy.monitor.survey import Times

    if follow and (backtest or until or log == "-"):
        raise InputError("--follow reads the log again at each tick: it takes no --backtest, --until or standard input")
    if metrics and not follow:
        raise InputError("--metrics goes with --follow")
    given = {"model": model, "time": time, "time_zone": time_zone, "date_order": date_order and date_order.lower()}
    given |= {"id": id, "outcomes": outcomes, "version_column": version_column}
    stated = validated(MonitorSettings, given | {"policies": policy})
    settings = (configuration.monitor or MonitorSettings()).but(**stated.model_dump(exclude_unset=True))
    if model_version and not version_column:
        settings = settings.but(version_column=None)
    plan = Plan.of(configuration.but(monitor=settings), model_version)
    for each in (plan.production, *plan.watched):
        for looser in each.looser:
            change = ": ".join(filter(None, (looser.rule, looser.change)))
            say(f"note: {each.name} is looser than {looser.than}: {change}.")
    now = datetime.now(UTC)
    times = Times(now, _time(until, now), _time(since, now))

    if backtest:
        status, changes = running.backtest(plan, log, Location.find(), times)
        _show([status], output_format, every_incident=True)
        say("This was a back-test: nothing was recorded or sent.")
    else:
        monitor = running.Monitor(plan, log, Location.find(), _announce)
        if follow:
            return _follow(monitor, times.since, metrics or DEFAULT_METRICS)
        run = monitor.run(times)
        status, changes = run.status, run.changes
        _show([status], output_format)
        _warn(run)
        if run.log_error:
            raise typer.Exit(UNUSABLE)
    fired = any(change.incident.state == "firing" and is_failure(change.incident) for change in changes)
    raise typer.Exit(EXIT_CODES["fail" if fired else status.outcome])


@app.command("status")
def show_status(
    model: Annotated[str | None, _option("--model", "NAME", "Only this model.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every past incident, not just the latest.")] = False,
    output_format: FormatOption = Format.table,
) -> None:
    """Show what is ok, pending, firing and unwatched, and for how long."""
    from fairpolicy.ledger.access import read_ledger
    from fairpolicy.monitor.status import read_statuses

    with read_ledger() as ledger:
        _show(read_statuses(ledger, model), output_format, every_incident=every)


def _time(text: str | None, now: datetime) -> datetime | None:
    return None if text is None else now if text.strip().lower() == "now" else parse_span(text)[0]


def _show(statuses: "Sequence[Status]", output_format: Format, *, every_incident: bool = False) -> None:
    from fairpolicy.cli.output.monitoring import status_json, status_lines

    if output_format is Format.json:
        show_json(status_json(statuses))
    else:
        show([line for status in statuses for line in ["", *status_lines(status, every_incident)]][1:])


def _announce(alert: "Alert") -> None:
    for line in [*paragraph(f"{alert.title}."), *paragraph(alert.text, indent=2)]:
        say(line)


def _warn(run: "Run") -> None:
    from fairpolicy.cli.output.monitoring import undelivered_text

    for each in run.undelivered:
        say(f"warning: {undelivered_text(each)}")
    for problem in run.log_error.problems if run.log_error else ():
        say(f"error: {problem}")


def _follow(monitor: "Monitor", since: datetime | None, address: str) -> None:
    from fairpolicy.cli.output.monitoring import headline
    from fairpolicy.monitor.following import follow, sleeping_until_signal
    from fairpolicy.monitor.metrics import Metrics, serving

    metrics = Metrics(monitor.plan.model)
    with sleeping_until_signal() as sleep, nullcontext() if address == "off" else serving(metrics, address) as url:
        say(f"Following the log. Metrics are at {url}" if url else "Following the log.")
        for run in follow(monitor, since, sleep):
            if isinstance(run, InputError):
                say(f"error: {run}")
            else:
                metrics.update(run.status, succeeded=run.log_error is None)
                _warn(run)
                say(headline(run.status))
    say("Stopped.")
