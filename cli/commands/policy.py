"""`fairpolicy policy`: reading, checking and trying a policy, and adopting it."""

from typing import Annotated

import typer

from fairpolicy.cli.commands import policy_drafts
from fairpolicy.cli.options import ConfigOption, Format, FormatOption
from fairpolicy.cli.output.requests import waiting_lines
from fairpolicy.cli.progress import progress_bar
from fairpolicy.cli.terminal import (
    bullets,
    fields,
    finish,
    new_app,
    paragraph,
    say,
    section,
    show,
    show_each,
    show_json,
)
from fairpolicy.core.formatting import counted
from fairpolicy.project import Project
from fairpolicy.project.policies import USUAL_TESTS
from fairpolicy.schemas.results.policies import Adoption

app = new_app("Lint, explain and test a policy, see what a draft would change, and adopt it.")
app.add_typer(policy_drafts.app, name="draft")

Policies = Annotated[
    list[str] | None,
    typer.Argument(metavar="[NAME_OR_FILE]...", help="Default: the policies that `check` would apply."),
]


Configured = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME_OR_FILE]...", help="Default: those of the configuration.")
]
Only = Annotated[bool, typer.Option("--only", help="Drop the others of their kind: for a release, or for the monitor.")]


@app.command()
def lint(policies: Configured = None, config: ConfigOption = None) -> None:
    """Find mistakes, and warn of rules that can never fail or that contradict each other.

    Exits with 2 for a mistake, and with 0 if there are only warnings.
    """
    found = Project(config=config).lint_policy(policies)
    lines = [line for each in found.warnings for line in paragraph(each, lead="warning: ")]
    show([*lines, *paragraph(f"{', '.join(found.policies)}: no mistakes, {counted(len(found.warnings), 'warning')}.")])


@app.command()
def explain(policies: Policies = None, config: ConfigOption = None) -> None:
    """Say in plain sentences what a policy asks, and where each limit comes from."""
    lines = []
    for policy in Project(config=config).explain_policy(policies):
        lines += ["", *(typer.style(line, bold=True) for line in paragraph(policy.introduction))]
        for heading, sentences in policy.rules.items():
            lines += section(heading, [line for each in sentences for line in paragraph(each, 2)])
        lines += section("How much evidence is enough", bullets(policy.evidence))
        lines += section("How production is watched", bullets(policy.monitoring))
    show(lines[1:])


@app.command("test")
def run_cases(
    tests: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TESTS]...", help=f"Files of cases, folders, or shipped policies' names. Default: {USUAL_TESTS}."
        ),
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FILE", help="Try the cases on this policy, not on their own.")
    ] = None,
) -> None:
    """Run cases: a few counts for each group, and the outcomes expected. Exits with 1 if any differs."""
    run, lines = Project().test_policy(tests, policy=policy), []
    for suite in run.suites:
        lines += paragraph(f"{suite.file.name}, on {suite.policy}")
        for trial in suite.expectations:
            result = trial.result
            if trial.holds:
                lines += paragraph(f"{trial.case}: {result.rule} is {result.outcome}", 2, "ok     ")
            else:
                found = f"{result.rule} is {result.outcome}, but line {trial.line} expects {trial.expected}"
                lines += [*paragraph(f"{trial.case}: {found}.", 2, "WRONG  "), *paragraph(result.message, 9)]
    trials = [trial for suite in run.suites for trial in suite.expectations]
    wrong = sum(not trial.holds for trial in trials)
    show([*lines, "", f"{len(trials) - wrong:,} as expected, {wrong:,} wrong."])
    for warning in run.warnings:
        say(f"warning: {warning}")
    finish(run.outcome)


@app.command()
def impact(
    drafts: Annotated[list[str], typer.Argument(metavar="DRAFT...", help="The policy to try.")],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model's verdicts.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only verdicts from this day on.")] = None,
    only: Only = False,
    output_format: FormatOption = Format.table,
) -> None:
    """Judge the ledger's past evidence by a draft, and list the verdicts that would change. Records nothing."""
    from fairpolicy.cli.output.impact import impact_lines

    with progress_bar("Judging past evidence") as progress:
        found = Project().policy_impact(drafts, model=model, since=since, only=only, progress=progress)
    if output_format is Format.json:
        show_json(found)
    else:
        show(impact_lines(found))


@app.command()
def adopt(
    policies: Configured = None,
    starts: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Default: now. Never earlier.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="For this model alone.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why.")] = None,
    only: Only = False,
    config: ConfigOption = None,
) -> None:
    """Put policies in force. From then on, checks, promotions, rollbacks and the monitor take them from the ledger.

    Each takes the place of the policy with its name, or else with the most rules in common. The others stay.
    """
    adoption = Project(config=config).adopt_policies(policies, starts=starts, model=model, reason=reason, only=only)
    show(_adoption_lines(adoption))


@app.command("list")
def list_adoptions(output_format: FormatOption = Format.table) -> None:
    """List the policies that are, were or will be in force."""
    found = Project().adoptions()
    if output_format is Format.json:
        show_json(found)
    elif found:
        show_each(map(_adoption_lines, found))
    else:
        say("No policy is adopted, so those of the configuration apply. Run `fairpolicy policy adopt`.")


def _adoption_lines(adoption: Adoption) -> list[str]:
    from fairpolicy.wording import requests

    whose = adoption.model or "the whole bank"
    heading = paragraph(f"Policies for {whose}: {adoption.state} (record {adoption.record})")
    heading = (
        waiting_lines(adoption.record, f"adopting policies for {whose}") if adoption.state == "waiting" else heading
    )
    return [
        *heading,
        *fields(
            [
                *requests.adoption_facts(adoption, adoption.changes),
                ("By", adoption.by),
                ("Approved by", adoption.approved_by),
            ],
            2,
        ),
    ]
