"""Writing a page, and keeping it in the ledger by its hash."""

from pathlib import Path

from fairpolicy.ledger import kinds
from fairpolicy.ledger.location import Location
from fairpolicy.reports.blocks import Page
from fairpolicy.reports.rendering import as_html, as_markdown
from fairpolicy.reports.subject import Subject
from fairpolicy.schemas.files import refuse_overwriting, replacing


def save(page: Page, path: Path, subject: Subject, *, markdown: bool = False, record: bool = True) -> int | None:
    """Returns its record, which only a page about a registered version has. If that fails, nothing is written."""
    location = Location.find()
    refuse_overwriting(path, location.database, location.key_file)
    content = (as_markdown if markdown else as_html)(page).encode()
    with replacing(path) as scratch:
        scratch.write_bytes(content)
        if not record or subject.dossier.registration is None:
            return None
        from fairpolicy.ledger.access import write_ledger

        name, model = page.kind.lower().replace(" ", "-"), subject.evidence.model
        with write_ledger(location, create=False) as ledger:
            return ledger.append(
                kinds.REPORT,
                f"{page.kind} as {'Markdown' if markdown else 'HTML'}",
                {"page": name},
                model=model.name,
                version=model.version,
                files={f"{name}.{'md' if markdown else 'html'}": content},
                refers_to=[*subject.dossier.records, *([subject.record.index] if subject.record else [])],
            ).index
