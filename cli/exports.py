"""`--export`, with which a command reads an export in place of the ledger."""

from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.terminal import paragraph, say
from fairpolicy.core.errors import SettingError
from fairpolicy.core.time import to_the_minute
from fairpolicy.project import Project

ExportOption = Annotated[
    Path | None, typer.Option("--export", metavar="FILE", help="Read this export, and not the ledger.")
]


def project_or_export(export: Path | None, config: Path | None = None) -> Project:
    if export is None:
        return Project(config=config)
    if config is not None:
        raise SettingError("give --config or --export, not both: an export is judged by its own policies")
    project = Project().open_export(export)
    found = project.verification
    notes = [f"Exported at {to_the_minute(project.facts.exported_at)} UTC. `ledger verify --key` tells who signed it."]
    if not project.facts.scope.whole:
        notes.append("The export is partial, and what it leaves out could change the answer.")
    if found.void or found.breaks:
        notes.append(f"Void records: {len(found.void):,}. Breaks: {len(found.breaks):,}.")
    for line in paragraph(" ".join(notes)):
        say(line)
    return project
