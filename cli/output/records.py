"""Ledger records, for the terminal."""

import json
from collections.abc import Iterable

from fairpolicy.cli.terminal import fields, paragraph, table
from fairpolicy.core.formatting import version_name
from fairpolicy.core.time import readable, to_the_minute
from fairpolicy.schemas.records.entry import Record


def record_table(records: Iterable[Record]) -> list[str]:
    header = ("#", "When (UTC)", "Kind", "Model", "Outcome")
    shown = list(records)
    rows = [
        (str(r.index), to_the_minute(r.event_at), r.kind, version_name(r.model, r.version), r.outcome or "")
        for r in shown
    ]
    return table(header, rows, right=[0])


def record_details(record: Record) -> list[str]:
    late = record.recorded_at != record.event_at
    lines = [f"Record {record.index}"]
    lines += fields(
        [
            ("Kind", record.kind),
            ("Model", version_name(record.model, record.version) or None),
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
