"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Settings. Default: fairpolicy.yaml, if present."),
]
PolicyOption = Annotated[
    list[str] | None,
    typer.Option("--policy", metavar="NAME_OR_FILE", help="A shipped policy or a file. Repeatable."),
]
GainOption = Annotated[str | None, typer.Option("--gain", metavar="X", help="The gain on a good loan, for profit.")]
LossOption = Annotated[str | None, typer.Option("--loss", metavar="Y", help="The loss on a bad loan, for profit.")]


class Format(StrEnum):
    table = "table"
    json = "json"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print it.")]
