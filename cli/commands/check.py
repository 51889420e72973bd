"""fairpolicy check"""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from fairpolicy.cli.options import ConfigOption, PolicyOption
from fairpolicy.cli.terminal import finish, new_app, say, show, show_json
from fairpolicy.project import Project
from fairpolicy.schemas.verdict import worst_outcome

app = new_app()


@app.command()
def check(
    bundles: Annotated[list[Path], typer.Argument(metavar="EVIDENCE...", help="Evidence bundles.")],
    policy: PolicyOption = None,
    format: Annotated[Literal["table", "json", "junit", "markdown"], typer.Option(help="How to print.")] = "table",
    no_record: Annotated[bool, typer.Option("--no-record", help="Leave the verdict out of the ledger.")] = False,
    config: ConfigOption = None,
) -> None:
    """Judge evidence against policies, and record the verdict in the ledger.

    Exits with 0 for a pass, 1 for a fail and 3 if inconclusive. Of several bundles, the worst counts.
    """
    files = list(dict.fromkeys(bundles))
    project = Project(config=config)
    verdicts = project.check_all(files, policy, record=not no_record)
    if format == "json":
        show_json(verdicts if len(verdicts) > 1 else verdicts[0])
    else:
        typer.echo(
            import_module(f"fairpolicy.cli.output.{format}").render(dict(zip(map(str, files), verdicts, strict=True)))
        )
    for file, verdict in zip(files, verdicts, strict=True):
        if format == "table" and verdict.outcome == "fail":
            from fairpolicy.cli.output.next_step import investigate_lines

            if lines := investigate_lines(verdict, file, project.configuration.columns, config, policy):
                show(lines)
    if (
        policy is None
        and not all(it.adopted_in for each in verdicts for it in each.policies)
        and project.configuration.policies
    ):
        say("These policies are those of the configuration, and are not adopted: see `fairpolicy policy adopt`.")
    if not no_record:
        say(f"Recorded in the ledger: {', '.join(f'record {each.record}' for each in verdicts)}.")
    finish(worst_outcome(each.outcome for each in verdicts))
