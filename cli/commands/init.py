"""fairpolicy init"""

from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.terminal import new_app, say, show, table
from fairpolicy.project import Project
from fairpolicy.schemas.configuration import FILE_NAME

app = new_app()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Default: this folder.")] = Path()) -> None:
    """Write a configuration, a policy with tests, and model documents to edit. Your own files are kept."""
    rows = [
        [each.name, each.purpose, "written" if each.written else "kept as it was"] for each in Project().init(folder)
    ]
    show(table(["File", "For", ""], rows))
    say(f"An editor completes and checks them from {folder / 'schemas'}. Next: edit {folder / FILE_NAME}")
