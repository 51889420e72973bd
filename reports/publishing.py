"""Publishing dashboards: a page for each model, recorded in the ledger, in a folder with an index of all quarters."""

import re
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from fairpolicy.core.errors import NotFoundError, RefusedError, SettingError, WriteError
from fairpolicy.core.files import MEGABYTE, read_bytes, write_text
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.engine.policy.selection import with_rules
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.monitor.state.incidents import day_records, watched_models
from fairpolicy.registry.deployment_history import live_during, production_history
from fairpolicy.reports.context.quarter import Quarter, QuarterContext, read_quarter
from fairpolicy.reports.dashboard import banner, dashboard_page
from fairpolicy.reports.render.blocks import Link, Page
from fairpolicy.reports.render.formats import DISCLAIMER, as_html
from fairpolicy.reports.render.phrases import day_text
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Published
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.files import Report

INDEX = "index.html"
PAGE_FILE = "dashboard.html"
_INTERIM = "interim-dashboard"


def file_name(model: str, quarter: str) -> str:
    """Safe in any URL and file system, and different for different models."""
    plain = re.sub(r"[^a-z0-9]+", "-", model.lower())[:60].strip("-")
    stem = model if plain == model else f"{plain or 'model'}_{sha256(model.encode()).hexdigest()[:8]}"
    return f"{stem}-{quarter}.html"


def publish(
    ledger: Ledger,
    folder: Path,
    quarter: Quarter,
    models: Sequence[str],
    policies: Sequence[Policy],
    *,
    record: bool = True,
) -> list[Report]:
    """The folder is written from the ledger, so a new one gets every earlier quarter too."""
    # Daily tallies keep no fine score bins, so they give no AUC.
    now, policies = ledger.clock(), with_rules(policies, lambda metric: bool(metric.measures))
    if not policies:
        raise SettingError("no policy has a rule on fairness, so a dashboard has no limits to show. Give {@policy}")
    if now < quarter.start:
        raise RefusedError(f"{quarter.name} has not begun")
    if record and (folder / INDEX).exists() and DISCLAIMER.encode() not in read_bytes(folder / INDEX, 50 * MEGABYTE):
        raise WriteError("is not an index of dashboards, and would be lost. Name another folder", folder / INDEX)
    if not record and (folder / INDEX).exists():
        raise SettingError(
            "is a published folder, and a preview could replace its pages. Name another with {@output}", folder
        )
    with ledger.read() as reader:
        contexts = [read_quarter(reader, each, quarter, policies, now) for each in _models(reader, models, quarter)]
    pages = [(context, as_html(dashboard_page(context))) for context in contexts]
    paths = [folder / file_name(context.model, quarter.name) for context in contexts]
    if not record:
        for path, (_, page) in zip(paths, pages, strict=True):
            write_text(path, page)
        return [Report(path=path) for path in paths]
    # Inside the transaction: a page that cannot be written is not recorded as published.
    with ledger.write(create=False) as writer:
        records = [_record(writer, context, page) for context, page in pages]
        _write_folder(writer, folder, now)
    interim_of = quarter.name if contexts[0].interim else None
    written = [
        Report(path=path, record=it.index, interim_of=interim_of) for path, it in zip(paths, records, strict=True)
    ]
    return [*written, Report(path=folder / INDEX)]


def _models(ledger: Reader, named: Sequence[str], quarter: Quarter) -> list[str]:
    promoted = (each.model or "" for each in ledger.records(kind=kinds.PROMOTION))
    known = sorted({*watched_models(ledger), *promoted})
    for name in named:
        if name not in known:
            raise NotFoundError(f"no model {quoted(name)} was watched or in production. {suggestion(name, known)}")
    active = list(dict.fromkeys(named)) or [
        name
        for name in known
        if live_during(production_history(ledger, name), quarter.start, quarter.end)
        or day_records(ledger, name, quarter.start.date(), quarter.end.date())
    ]
    if not active:
        latest = ledger.latest(kind=kinds.TALLY)
        hint = f"There is data for {Quarter.of(latest.event_at).name}" if latest else "Run `fairpolicy monitor run`"
        raise NotFoundError(f"no model was watched or in production in {quarter.name}. {hint}")
    return active


def _record(ledger: Writer, context: QuarterContext, page: str) -> Record:
    """A page made before its quarter ends is kept, but is not the dashboard that the policy asks for."""
    found = banner(context)
    body = Published(quarter=context.quarter.name, headline=found.headline, label=found.label)
    return ledger.append(
        kinds.REPORT if context.interim else kinds.DASHBOARD,
        f"{'Interim dashboard' if context.interim else 'Dashboard'} for {context.quarter.name}. {found.headline}",
        body.but(page=_INTERIM) if context.interim else body,
        model=context.model,
        outcome=found.outcome,
        files={PAGE_FILE: page.encode()},
        refers_to=context.rests_on,
    )


def _write_folder(ledger: Reader, folder: Path, now: datetime) -> None:
    latest = {
        (each.read(Published).quarter, each.model or ""): each
        for each in ledger.records(kind=(kinds.DASHBOARD, kinds.REPORT))
        if PAGE_FILE in each.files
    }
    links = []
    for (quarter, model), record in sorted(sorted(latest.items()), key=lambda each: each[0][0], reverse=True):
        path, content = folder / file_name(model, quarter), ledger.file(record, PAGE_FILE)
        if not path.is_file() or path.read_bytes() != content:
            write_text(path, content.decode())
        title = f"{model}, {Quarter(quarter).title}{' (interim)' * (record.kind == kinds.REPORT)}"
        body = record.read(Published)
        links.append(Link(path.name, title, body.headline, record.outcome or "", body.label))
    index = Page("Quarterly dashboards", "Fair lending, by quarter", [("Updated", day_text(now))], [], [], links)
    write_text(folder / INDEX, as_html(index))
