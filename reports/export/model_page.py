"""A model's page: which version decided when."""

from collections.abc import Iterator

from fairpolicy.ledger.audit import layout
from fairpolicy.reports.export import parts
from fairpolicy.reports.export.context import ExportedModel, ExportedVersion
from fairpolicy.reports.render.blocks import Block, Facts, Page, TableCell
from fairpolicy.schemas.records import kinds


def model_page(model: ExportedModel) -> Page:
    opening: list[Block] = [Facts([("Back to", TableCell("All models", link=f"../{layout.INDEX}"))])]
    opening += [*parts.partial_notice(model.facts), *parts.void_notice(model), *parts.timeline(model, model.periods)]
    blocks = {
        "Versions": _versions(model),
        "Incidents": parts.incidents(model, model.incidents),
        "Dashboards": parts.archived_pages(model.ledger.records(kind=kinds.DASHBOARD, model=model.name)),
    }
    return Page(parts.KIND, model.name, parts.byline(model.facts), opening, parts.sections(blocks))


def _versions(model: ExportedModel) -> Iterator[Block]:
    def row(version: ExportedVersion) -> parts.Row:
        record, mitigation = model.ledger.record(version.dossier.registration_record or 0), version.dossier.mitigation
        return [
            parts.when(record.recorded_at, record.index),
            parts.version_link(model, version.name),
            record.actor,
            mitigation.method if mitigation else "",
            parts.standing_cell(version),
        ]

    titles = ("Registered (UTC)", "Version", "By", "Mitigation", "Standing at the export")
    yield from parts.table("Registered versions", titles, map(row, model.versions.values()))
