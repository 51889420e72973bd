"""fairpolicy investigate"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.options import ConfigOption, Format, FormatOption, PolicyOption
from fairpolicy.cli.output.investigation import investigation_lines
from fairpolicy.cli.progress import progress_bar
from fairpolicy.cli.terminal import new_app, say, show, show_json
from fairpolicy.project import Project

app = new_app()


@app.command()
@with_columns
def investigate(
    columns: dict[str, Any],
    data: Annotated[str, typer.Argument(metavar="DATA", help="The scored applications.")],
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="ATTR=GROUP", help="The control group of an attribute. Default: its largest. Repeatable."),
    ] = None,
    control: Annotated[
        list[str] | None,
        typer.Option(metavar="COL[:A,B]", help="A legitimate credit factor, or several with commas. Repeatable."),
    ] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="An input of the model, or several with commas. Default: those registered."),
    ] = None,
    contributions: Annotated[
        str | None,
        typer.Option(metavar="PREFIX", help="Use your own SHAP values: with shap_, shap_income is that of income."),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model that scored them.")] = None,
    model_version: Annotated[str | None, typer.Option(metavar="V", help="Its version.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the page, as .html or .md.")
    ] = None,
    no_record: Annotated[bool, typer.Option("--no-record", help="Leave the page out of the ledger.")] = False,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds intervals and samples. Default: 0.")] = None,
    policy: PolicyOption = None,
    config: ConfigOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Find why there is a gap, and whether it survives the legitimate explanations."""
    asked: dict[str, Any] = {"reference": reference, "controls": control, "features": feature}
    asked |= {"contributions": contributions, "model": model, "model_version": model_version}
    asked |= {"policy": policy, "seed": seed, "output": output, "record": not no_record}
    with progress_bar("Reading applications") as progress:
        found = Project(config=config).investigate(data, progress=progress, **asked, **columns)
    if output_format is Format.json:
        show_json(found)
    else:
        show(investigation_lines(found))
    if found.page:
        archived = "" if found.page.record is None else f", and archived it in the ledger (record {found.page.record})"
        say(f"Wrote {found.page.path}{archived}.")
