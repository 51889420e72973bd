"""Ledger records, for the terminal."""

import json
from collections.abc import Sequence

from fairpolicy.cli.terminal import bullets, fields, paragraph, section, table
from fairpolicy.core.formatting import version_name
from fairpolicy.core.time import readable, to_the_minute
from fairpolicy.schemas.records.entry import SIGNED
from fairpolicy.schemas.results.audit import LoggedRecord


def record_table(records: Sequence[LoggedRecord]) -> list[str]:
    header = ["#", "When (UTC)", "Kind", "Model", "Outcome"]
    rows = [
        [
            str(each.index),
            to_the_minute(each.event_at),
            each.kind,
            version_name(each.model, each.version),
            "VOID" if each.void else each.outcome or "",
        ]
        for each in records
    ]
    if any(each.signed_by or each.approved_by for each in records):
        header.append("Signed by")
        for row, each in zip(rows, records, strict=True):
            row.append(f"{each.asked_by}, approved by {each.approved_by}" if each.approved_by else each.signed_by or "")
    void = (f"Record {each.index}: {each.void}." for each in records if each.void)
    return [*table(header, rows, right=[0]), *section("Void, and so counting for nothing", bullets(void))]


def _by(record: LoggedRecord) -> str:
    if record.signed_by is None:
        return record.actor if record.void else f"{record.actor}, as stated"
    return f"{record.signed_by}, " + (f"for whom {record.console} signed" if record.console else "who signed it")


def record_details(record: LoggedRecord) -> list[str]:
    late = record.recorded_at != record.event_at
    lines = [f"Record {record.index}"]
    lines += fields(
        [
            ("VOID", record.void and f"It counts for nothing: {record.void}."),
            ("Kind", record.kind),
            ("Model", version_name(record.model, record.version) or None),
            ("Outcome", record.outcome),
            ("When", f"{readable(record.event_at)} UTC"),
            ("Recorded", f"{readable(record.recorded_at)} UTC" if late else None),
            ("By", _by(record)),
            ("Asked by", record.asked_by),
            ("Approved by", record.approved_by),
            ("Summary", record.summary),
            ("Rests on", ", ".join(map(str, record.refers_to)) or None),
            ("Files", ", ".join(record.files) or None),
            ("Hash", record.hash),
        ],
        indent=2,
    )
    for key, value in record.body.items():
        if key != SIGNED and value not in (None, [], {}):
            lines += paragraph(
                f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}", 4
            )
    return lines
