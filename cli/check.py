"""fairpolicy check"""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from fairpolicy.cli.options import ConfigOption, PolicyOption
from fairpolicy.cli.terminal import EXIT_CODES, new_app, say
from fairpolicy.engine.loading import DEFAULT_POLICIES, load_policies
from fairpolicy.evidence.bundle import read_evidence
from fairpolicy.ledger.checking import check_releases
from fairpolicy.schemas.configuration import load_configuration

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
    policies = load_policies(policy or load_configuration(config).policies or DEFAULT_POLICIES)
    evidence = {str(path): read_evidence(path) for path in bundles}
    checked = check_releases(list(evidence.values()), policies, record=not no_record)
    verdicts = {file: each.verdict for file, each in zip(evidence, checked, strict=True)}
    typer.echo(import_module(f"fairpolicy.cli.output.{format}").render(verdicts))
    if not no_record:
        say(f"Recorded in the ledger: {', '.join(f'record {each.record}' for each in checked)}.")
    outcomes = {verdict.outcome for verdict in verdicts.values()}
    raise typer.Exit(EXIT_CODES[next(each for each in ("fail", "inconclusive", "pass") if each in outcomes)])
