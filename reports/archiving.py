"""Writing a page about a release, and keeping it in the ledger by its hash."""

from pathlib import Path

from fairpolicy.core.errors import SettingError
from fairpolicy.core.files import replacing
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render.blocks import Page
from fairpolicy.reports.render.formats import BY_SUFFIX, RENDERERS, PageFormat
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Published
from fairpolicy.schemas.results.files import Report


def format_of(path: Path) -> PageFormat:
    if (form := BY_SUFFIX.get(path.suffix.lower())) is None:
        raise SettingError("a page's name ends in .html or .md. For a PDF, print the HTML page from a browser", path)
    return form


def save(page: Page, path: Path, form: PageFormat | None, release: ReleaseContext, ledger: Ledger | None) -> Report:
    """Only a page about a registered version is recorded. If that fails, nothing is written."""
    form = form or format_of(path)
    markdown, content = form == "markdown", RENDERERS[form](page).encode()
    with replacing(path) as scratch:
        scratch.write_bytes(content)
        if ledger is None or release.dossier.registration is None:
            return Report(path=path)
        name, model = page.kind.lower().replace(" ", "-"), release.evidence.model
        with ledger.write(create=False) as writer:
            record = writer.append(
                kinds.REPORT,
                f"{page.kind} as {'Markdown' if markdown else 'HTML'}",
                Published(page=name),
                model=model.name,
                version=model.version,
                files={f"{name}.{'md' if markdown else 'html'}": content},
                refers_to=[*release.dossier.records, *([release.record.index] if release.record else [])],
            )
        return Report(path=path, record=record.index)
