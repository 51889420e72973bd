"""`fairpolicy policy`: reading, checking and trying a policy before it is adopted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.options import ConfigOption
from fairpolicy.cli.output.records import Format, FormatOption, bullets, show_json
from fairpolicy.cli.progress import progress_bar
from fairpolicy.cli.terminal import EXIT_CODES, new_app, paragraph, say, show
from fairpolicy.engine.loading import DEFAULT_POLICIES, load_policies
from fairpolicy.schemas.configuration import load_configuration
from fairpolicy.schemas.errors import InputError

app = new_app("Lint, explain and test a policy, and see what a draft would change.")

Policies = Annotated[
    list[str] | None,
    typer.Argument(metavar="[NAME_OR_FILE]...", help="Default: the policies that `check` would apply."),
]
_USUAL_TESTS = "policies/tests"


def _named(policies: list[str] | None, config: Path | None) -> Sequence[str]:
    return policies or load_configuration(config).policies or DEFAULT_POLICIES


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


@app.command()
def lint(policies: Policies = None, config: ConfigOption = None) -> None:
    """Find mistakes, and warn of rules that can never fail or that contradict each other.

    Exits with 2 for a mistake, and with 0 if there are only warnings.
    """
    from fairpolicy.engine.lint import lint as find_warnings

    named = _named(policies, config)
    warnings = find_warnings(named)
    lines = [line for each in warnings for line in paragraph(str(each), lead="warning: ")]
    show([*lines, *paragraph(f"{', '.join(named)}: no mistakes, {_count(len(warnings), 'warning')}.")])


@app.command()
def explain(policies: Policies = None, config: ConfigOption = None) -> None:
    """Say in plain sentences what a policy asks, and where each limit comes from."""
    from fairpolicy.engine import explain as words

    def bold(text: str) -> list[str]:
        return ["", *(typer.style(line, bold=True) for line in paragraph(text))]

    lines = []
    for policy in load_policies(_named(policies, config)):
        lines += bold(words.introduction(policy))
        for rule in policy.rules:
            lines += bold(f"{rule.id}: {rule.title}" if rule.title else rule.id)
            lines += [line for each in words.explain_rule(policy, rule) for line in paragraph(each, 2)]
        if needs := bullets(words.explain_evidence(policy)):
            lines += [*bold("How much evidence is enough"), *needs]
        if policy.monitoring:
            lines += [*bold("How production is watched"), *bullets(words.explain_monitoring(policy.monitoring))]
    show(lines[1:])


@app.command("test")
def run_cases(
    tests: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TESTS]...", help=f"Files of cases, folders, or shipped policies' names. Default: {_USUAL_TESTS}."
        ),
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FILE", help="Try the cases on this policy, not on their own.")
    ] = None,
) -> None:
    """Run cases: a few counts for each group, and the outcomes expected. Exits with 1 if any differs."""
    from fairpolicy.engine.cases import find_case_files, run_suites, untested_sides

    if not tests and not Path(_USUAL_TESTS).is_dir():
        raise InputError(f"name a file of cases, or put some in {_USUAL_TESTS}. `fairpolicy init` writes an example")
    suites = run_suites(find_case_files(tests or [_USUAL_TESTS]), policy)
    lines = []
    for suite in suites:
        lines += paragraph(f"{suite.file.name}, on {suite.policy.name}")
        for trial in suite.trials:
            result = trial.result
            if trial.holds:
                lines += paragraph(f"{trial.case}: {result.rule} is {result.outcome}", 2, "ok     ")
            else:
                found = f"{result.rule} is {result.outcome}, but line {trial.line} expects {trial.expected}"
                lines += [*paragraph(f"{trial.case}: {found}.", 2, "WRONG  "), *paragraph(result.message, 9)]
    trials = [trial for suite in suites for trial in suite.trials]
    wrong = sum(not trial.holds for trial in trials)
    show([*lines, "", f"{len(trials) - wrong:,} as expected, {wrong:,} wrong."])
    for warning in untested_sides(suites):
        say(f"warning: {warning}")
    raise typer.Exit(EXIT_CODES["fail" if wrong else "pass"])


@app.command()
def impact(
    drafts: Annotated[list[str], typer.Argument(metavar="DRAFT...", help="The policy to try.")],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model's verdicts.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only verdicts from this day on.")] = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Judge the ledger's past evidence by a draft, and list the verdicts that would change. Records nothing."""
    from fairpolicy.cli.output.impact import impact_json, impact_lines
    from fairpolicy.ledger.access import read_ledger
    from fairpolicy.ledger.impact import impact_of
    from fairpolicy.ledger.times import parse_span

    policies, start = load_policies(drafts), parse_span(since)[0] if since else None
    with read_ledger() as ledger, progress_bar("Judging past evidence") as progress:
        found = impact_of(ledger, policies, model, start, progress)
    if output_format is Format.json:
        show_json(impact_json(found))
    else:
        show(impact_lines(found, [each.name for each in policies]))
