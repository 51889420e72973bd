"""Ledger records, for the terminal and as JSON."""

import json
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Any

import typer

from fairpolicy.cli.terminal import paragraph, table
from fairpolicy.ledger.times import readable
from fairpolicy.schemas.ledger import Record


class Format(StrEnum):
    table = "table"
    json = "json"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print it.")]


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))


def record_json(record: Record) -> dict[str, Any]:
    return record.model_dump(mode="json")


def model_version(record: Record) -> str:
    return " ".join(filter(None, (record.model, record.version)))


def record_table(records: Iterable[Record]) -> list[str]:
    header = ("#", "When (UTC)", "Kind", "Model", "Outcome")
    shown = list(records)
    rows = [(str(r.index), readable(r.event_at)[:16], r.kind, model_version(r), r.outcome or "") for r in shown]
    return table(header, rows, right=[0])


def fields(pairs: Iterable[tuple[str, object]], indent: int = 0) -> list[str]:
    """Labelled values, one under the other. Those that are None are left out."""
    given = [(label, str(value)) for label, value in pairs if value is not None]
    width = max((len(label) for label, _ in given), default=0) + 2
    return [line for label, value in given for line in paragraph(value, indent, label.ljust(width))]


def bullets(items: Iterable[str]) -> list[str]:
    return [line for item in items for line in paragraph(item, 2, "- ")]


def record_details(record: Record) -> list[str]:
    late = record.recorded_at != record.event_at
    lines = [f"Record {record.index}"]
    lines += fields(
        [
            ("Kind", record.kind),
            ("Model", model_version(record) or None),
            ("Outcome", record.outcome),
            ("When", f"{readable(record.event_at)} UTC"),
            ("Recorded", f"{readable(record.recorded_at)} UTC" if late else None),
            ("By", record.actor),
            ("Summary", record.summary),
            ("Rests on", ", ".join(map(str, record.refers_to)) or None),
            ("Files", ", ".join(record.files) or None),
            ("Hash", record.hash),
        ],
        indent=2,
    )
    for key, value in record.body.items():
        if value not in (None, [], {}):
            lines += paragraph(
                f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}", 4
            )
    return lines
