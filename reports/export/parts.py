"""The tables that the pages of an export share.

No summary or message that the product wrote into a record is repeated: it may give a figure of few people.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from fairpolicy.core.formatting import capitalised, count, joined
from fairpolicy.core.time import to_the_minute
from fairpolicy.engine.messages.incidents import ENDINGS
from fairpolicy.engine.messages.standing import standing_word
from fairpolicy.ledger.audit import layout
from fairpolicy.ledger.audit.readme import PARTIAL_PROVES, describe_scope
from fairpolicy.monitor.state.incidents import IncidentHistory
from fairpolicy.reports.export.context import ExportedModel, ExportedVersion, page_name
from fairpolicy.reports.render.blocks import Block, Paragraph, Section, Table, TableCell, TableColumn
from fairpolicy.reports.render.phrases import moment_text
from fairpolicy.reports.sections.incidents import subject
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Published
from fairpolicy.schemas.records.entry import SIGNED, ExportFacts, Record
from fairpolicy.schemas.results.versions import Period

Row = Sequence[str | TableCell]

KIND = "Audit export"
MOST_ROWS = 1000
_WAYS = {"promotion": "Promotion", "override": "OVERRIDE", "rollback": "Rollback", "recorded late": "Recorded late"}


def byline(facts: ExportFacts) -> list[tuple[str, str]]:
    return [("Ledger", facts.origin), ("Exported", moment_text(facts.exported_at)), ("By", facts.exported_by)]


def partial_notice(facts: ExportFacts) -> Iterator[Block]:
    if not facts.scope.whole:
        yield Paragraph(
            f"This export is partial. It holds the {describe_scope(facts.scope)}. {PARTIAL_PROVES}", "notice"
        )


def sections(blocks: Mapping[str, Iterable[Block]]) -> list[Section]:
    """Those that have something to show."""
    return [Section(title, found) for title, each in blocks.items() if (found := [*each])]


def table(
    caption: str, titles: Sequence[str], rows: Iterable[Row], note: str = "", most: int | None = MOST_ROWS
) -> Iterator[Block]:
    """Nothing where there are no rows."""
    if found := [*rows]:
        if most and len(found) > most:
            note = f"These are the last {count(most)} of {count(len(found))}: see {layout.SPREADSHEET}. {note}"
            found = found[-most:]
        yield Table(caption, [TableColumn(each, "text") for each in titles], found, note=note, style="log")


def when(moment: datetime, record: int) -> TableCell:
    return TableCell(to_the_minute(moment), f"record {record}")


def file_link(record: Record, name: str, text: str) -> TableCell:
    return TableCell(text, link=f"../{layout.stored_path(name, record.files[name])}")


def version_link(model: ExportedModel, version: str | None, folder: str = "") -> TableCell:
    link = folder + page_name(model.name, version) if version in model.versions and version else ""
    return TableCell(version or "", link=link)


def standing_cell(version: ExportedVersion | None) -> TableCell:
    if version is None or version.assessment is None:
        return TableCell("Not judged", muted=True)
    found = version.assessment.standing
    outcome = "fail" if not found.good_standing else "waived" if found.waivers else "pass"
    return TableCell(capitalised(standing_word(found.good_standing, found.waivers)), outcome=outcome)


def approver_cell(model: ExportedModel, period: Period) -> TableCell:
    if period.approved_by:
        return TableCell(period.approved_by, f"signed in record {period.approval}")
    if period.by != "rollback":
        return TableCell("No second person", muted=True)
    # A rollback never waits, and rests on the approval under which the version was live before.
    before = [it for it in model.history if it.version == period.version and it.approval and it.record < period.record]
    if not before:
        return TableCell("A rollback needs none", muted=True)
    return TableCell(before[-1].approved_by or "", f"when it was live before, in record {before[-1].approval}")


def timeline(model: ExportedModel, periods: Sequence[Period]) -> Iterator[Block]:
    def row(period: Period) -> Row:
        late = f", written {to_the_minute(period.recorded_at)}" * (period.by == "recorded late")
        is_open = period.until is None or period.until > model.end
        return [
            to_the_minute(period.start),
            TableCell("Still live", f"at {to_the_minute(model.end)}")
            if is_open
            else to_the_minute(period.until or model.end),
            version_link(model, period.version),
            TableCell(_WAYS[period.by], f"record {period.record}{late}"),
            TableCell(period.actor, "" if _is_signed(model, period) else "as stated"),
            approver_cell(model, period),
        ]

    if not periods:
        yield Paragraph("No time in production is on record in this export.")
    titles = ("From (UTC)", "Until (UTC)", "Version", "Went live by", "Asked for by", "Approved by")
    yield from table("In production", titles, map(row, periods), most=None)


def _is_signed(model: ExportedModel, period: Period) -> bool:
    return period.approval is not None or SIGNED in model.ledger.record(period.record).body


def incidents(model: ExportedModel, cases: Iterable[IncidentHistory]) -> Iterator[Block]:
    def row(case: IncidentHistory) -> Row:
        incident = case.incident
        # The rule of a lapse may hold the name of a small group.
        what = TableCell("Lapse", f"cause: {incident.cause}")
        if incident.cause == "breach":
            what = TableCell("Warning" if incident.warning else "Breach", subject(incident))
        end = TableCell("No end on record")
        if incident.resolved_at:
            end = TableCell(to_the_minute(incident.resolved_at), ENDINGS.get(incident.resolution, ""))
        return [
            when(incident.since, case.changes[0].index),
            version_link(model, incident.version),
            what,
            to_the_minute(incident.fired_at) if incident.fired_at else TableCell("None", muted=True),
            end,
        ]

    note = "Their figures are on the dashboards, which withhold those that rest on few people."
    yield from table(
        "What the monitor found", ("Began (UTC)", "Version", "What", "Alert", "Ended"), map(row, cases), note
    )


def archived_pages(records: Iterable[Record]) -> Iterator[Block]:
    def title(record: Record) -> str:
        body = record.read(Published)
        return f"Dashboard for {body.quarter}" if record.kind == kinds.DASHBOARD else capitalised(body.page or "page")

    rows: Iterator[Row] = (
        [when(each.recorded_at, each.index), file_link(each, name, title(each)), each.actor]
        for each in records
        for name in each.files
        if name.endswith((".html", ".md"))
    )
    yield from table("As they were published", ("Recorded (UTC)", "Page", "By"), rows)


def void_notice(model: ExportedModel) -> Iterator[Block]:
    if model.void:
        numbers = joined([*map(str, model.void)], 20)
        yield Paragraph(f"Some records of this model are void, and the first page says why: {numbers}.", "notice")
