"""Publishing dashboards: a page for each model, recorded in the ledger, in a folder with an index of all quarters."""

import re
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader, Writer, read_ledger, write_ledger
from fairpolicy.ledger.history import live_during, production_history
from fairpolicy.monitor.history import day_records, watched_models
from fairpolicy.reports.blocks import Link, Page
from fairpolicy.reports.dashboard import banner, dashboard_page
from fairpolicy.reports.phrases import day_text
from fairpolicy.reports.quarters import Quarter, Review, read_review
from fairpolicy.reports.rendering import DISCLAIMER, as_html
from fairpolicy.schemas.errors import InputError, quoted, suggestion
from fairpolicy.schemas.files import MEGABYTE, read_bytes, write_text
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.policy import Policy

INDEX = "index.html"
PAGE_FILE = "dashboard.html"
_INTERIM = "interim-dashboard"


class Published(NamedTuple):
    path: Path
    record: int | None = None
    interim: bool = False


def file_name(model: str, quarter: str) -> str:
    """Safe in any URL and file system, and different for different models."""
    plain = re.sub(r"[^a-z0-9]+", "-", model.lower())[:60].strip("-")
    stem = model if plain == model else f"{plain or 'model'}_{sha256(model.encode()).hexdigest()[:8]}"
    return f"{stem}-{quarter}.html"


def publish(
    folder: Path,
    quarter: Quarter,
    models: Sequence[str],
    policies: Sequence[Policy],
    now: datetime,
    *,
    record: bool = True,
) -> list[Published]:
    """The folder is written from the ledger, so a new one gets every earlier quarter too."""
    if not policies:
        raise InputError("no policy has a rule on fairness, so a dashboard has no limits to show. Give --policy")
    if now < quarter.start:
        raise InputError(f"{quarter.name} has not begun")
    if record and (folder / INDEX).exists() and DISCLAIMER.encode() not in read_bytes(folder / INDEX, 50 * MEGABYTE):
        raise InputError("is not an index of dashboards, and would be lost. Name another folder", folder / INDEX)
    if not record and (folder / INDEX).exists():
        raise InputError("is a published folder, and a preview could replace its pages. Name another with -o", folder)
    with read_ledger() as reader:
        reviews = [read_review(reader, each, quarter, policies, now) for each in _models(reader, models, quarter)]
    pages = [(review, as_html(dashboard_page(review))) for review in reviews]
    paths = [folder / file_name(review.model, quarter.name) for review in reviews]
    if not record:
        for path, (_, page) in zip(paths, pages, strict=True):
            write_text(path, page)
        return [Published(path) for path in paths]
    # Inside the transaction: a page that cannot be written is not recorded as published.
    with write_ledger(create=False) as ledger:
        records = [_record(ledger, review, page) for review, page in pages]
        _write_folder(ledger, folder, now)
    written = zip(paths, records, reviews, strict=True)
    return [*(Published(path, each.index, review.interim) for path, each, review in written), Published(folder / INDEX)]


def _models(ledger: Reader, named: Sequence[str], quarter: Quarter) -> list[str]:
    promoted = (each.model or "" for each in ledger.records(kind=kinds.PROMOTION))
    known = sorted({*watched_models(ledger), *promoted})
    for name in named:
        if name not in known:
            raise InputError(f"no model {quoted(name)} was watched or in production. {suggestion(name, known)}")
    active = list(dict.fromkeys(named)) or [
        name
        for name in known
        if live_during(production_history(ledger, name), quarter.start, quarter.end)
        or day_records(ledger, name, quarter.start.date(), quarter.end.date())
    ]
    if not active:
        latest = ledger.latest(kind=kinds.TALLY)
        hint = f"There is data for {Quarter.of(latest.event_at).name}" if latest else "Run `fairpolicy monitor run`"
        raise InputError(f"no model was watched or in production in {quarter.name}. {hint}")
    return active


def _record(ledger: Writer, review: Review, page: str) -> Record:
    """A page made before its quarter ends is kept, but is not the dashboard that the policy asks for."""
    found = banner(review)
    body = {"quarter": review.quarter.name, "headline": found.headline, "label": found.label}
    return ledger.append(
        kinds.REPORT if review.interim else kinds.DASHBOARD,
        f"{'Interim dashboard' if review.interim else 'Dashboard'} for {review.quarter.name}. {found.headline}",
        body | ({"page": _INTERIM} if review.interim else {}),
        model=review.model,
        outcome=found.outcome,
        files={PAGE_FILE: page.encode()},
        refers_to=review.rests_on,
    )


def _write_folder(ledger: Reader, folder: Path, now: datetime) -> None:
    latest = {
        (each.body["quarter"], each.model or ""): each
        for each in ledger.records(kind=(kinds.DASHBOARD, kinds.REPORT))
        if PAGE_FILE in each.files
    }
    links = []
    for (quarter, model), record in sorted(sorted(latest.items()), key=lambda each: each[0][0], reverse=True):
        path, content = folder / file_name(model, quarter), ledger.file(record, PAGE_FILE)
        if not path.is_file() or path.read_bytes() != content:
            write_text(path, content.decode())
        title = f"{model}, {Quarter(quarter).title}{' (interim)' * (record.kind == kinds.REPORT)}"
        links.append(Link(path.name, title, record.body["headline"], record.outcome or "", record.body["label"]))
    index = Page("Quarterly dashboards", "Fair lending, by quarter", [("Updated", day_text(now))], [], [], links)
    write_text(folder / INDEX, as_html(index))
