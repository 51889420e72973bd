"""fairpolicy check"""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from fairpolicy.cli.options import ConfigOption, PolicyOption
from fairpolicy.cli.terminal import EXIT_CODES, new_app
from fairpolicy.engine.judge import judge
from fairpolicy.engine.loading import DEFAULT_POLICIES, load_policies
from fairpolicy.evidence.bundle import read_evidence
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
    """Judge evidence against policies.

    Exits with 0 for a pass, 1 for a fail and 3 if inconclusive. Of several bundles, the worst counts.
    """
    policies = load_policies(policy or load_configuration(config).policies or DEFAULT_POLICIES)
    evidence = {str(path): read_evidence(path) for path in bundles}
    verdicts = {file: judge(each, policies) for file, each in evidence.items()}
    typer.echo(import_module(f"fairpolicy.cli.output.{format}").render(verdicts))
    outcomes = {verdict.outcome for verdict in verdicts.values()}
    raise typer.Exit(EXIT_CODES[next(each for each in ("fail", "inconclusive", "pass") if each in outcomes)])
