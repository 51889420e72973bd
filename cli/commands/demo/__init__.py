"""fairpolicy demo"""

from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.terminal import new_app, show
from fairpolicy.core.shell import command_line

# Each is a module of this package with a function `tell(story)`.
CHAPTERS = ("release", "remediation", "ledger", "monitor", "reports", "team", "audit", "bank")
_DEFAULT_FOLDER = "fairpolicy-demo"

app = new_app()


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help=f"A new or empty folder. Default: {_DEFAULT_FOLDER}.")
    ] = None,
) -> None:
    """Run the whole flow on a generated portfolio."""
    from fairpolicy.cli.commands.demo.story import Story

    if folder is None:
        names = (_DEFAULT_FOLDER + (f"-{number}" if number > 1 else "") for number in count(1))
        folder = next(Path(name) for name in names if not Path(name).exists())
    with Story.in_folder(folder) as story:
        for chapter in CHAPTERS:
            import_module(f"{__name__}.{chapter}").tell(story)
        story.say(
            f"All of this is in {folder}, to read and to try commands on. With the extra `web`, this opens the bank in "
            "a browser, with a link for each role:"
        )
    show(["", f"fairpolicy serve --demo {command_line(str(folder))}"])
