"""`fairpolicy waiver`: exceptions that are named, bounded and on the record."""

from typing import Annotated, Any

import typer

from fairpolicy.cli.options import ConfigOption, Format, FormatOption, PolicyOption
from fairpolicy.cli.output.requests import waiting_lines
from fairpolicy.cli.terminal import fields, new_app, paragraph, say, show, show_each, show_json
from fairpolicy.project import Project
from fairpolicy.schemas.records.waiver import MOST_WAIVER_DAYS, WAIVABLE_CAUSES
from fairpolicy.schemas.results.versions import WaiverStatus
from fairpolicy.wording import extent, until

app = new_app("Allow one version to miss one rule, by so much, for a while.")


@app.command()
def grant(
    name: Annotated[str, typer.Argument(help="The model's name.")],
    version: Annotated[str, typer.Argument(help="Its version.")],
    rule: Annotated[str, typer.Option(metavar="ID", help="The rule that is waived.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    approver: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Who answers for it. In a team, that is whoever approves it.")
    ] = None,
    attribute: Annotated[str | None, typer.Option(metavar="NAME", help="The attribute it is waived for.")] = None,
    worst: Annotated[str | None, typer.Option(metavar="VALUE", help="The worst value that is covered.")] = None,
    cause: Annotated[
        list[str] | None,
        typer.Option(
            "--cause", metavar="CAUSE", help=f"Why it is inconclusive: {', '.join(WAIVABLE_CAUSES)}. Repeatable."
        ),
    ] = None,
    expires: Annotated[str | None, typer.Option(metavar="DATE", help="The last day on which it counts (UTC).")] = None,
    days: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MOST_WAIVER_DAYS, help="Or: it expires so many days from today."),
    ] = None,
    policy: PolicyOption = None,
    config: ConfigOption = None,
) -> None:
    """Record a waiver. It counts from now until it expires or is revoked."""
    covers: dict[str, Any] = {"attribute": attribute, "worst": worst, "causes": cause, "expires": expires, "days": days}
    waiver = Project(config=config).grant_waiver(
        name, version, rule=rule, approver=approver, reason=reason, policy=policy, **covers
    )
    show(
        waiting_lines(waiver.record, f"a waiver for {name} {version}") if waiver.state == "waiting" else _lines(waiver)
    )
    if waiver.shortfall:
        say(f"warning: it is not enough for the latest verdict, since it {waiver.shortfall}.")
    elif waiver.state != "waiting":
        say("Run `fairpolicy check` again to record a verdict that shows it.")


@app.command()
def revoke(
    number: Annotated[int, typer.Argument(help="The waiver's number, which `waiver list` shows.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
) -> None:
    """End a waiver now. Verdicts that were recorded under it stay as they are."""
    record = Project().revoke_waiver(number, reason=reason)
    show(paragraph(f"Waiver {number} for {record.model} {record.version} is revoked (record {record.index})."))


@app.command("list")
def list_waivers(
    name: Annotated[str | None, typer.Argument(help="Only this model.")] = None,
    output_format: FormatOption = Format.table,
) -> None:
    """List the waivers: those in force, and those that expired or were revoked."""
    found = Project().waivers(name)
    if output_format is Format.json:
        show_json(found)
    elif found:
        show_each(map(_lines, found))
    else:
        say(f"No waiver has been granted{f' for {name}' if name else ''}.")


def _lines(waiver: WaiverStatus) -> list[str]:
    rule = f"{waiver.rule}, by {waiver.attribute}" if waiver.attribute else waiver.rule
    details = [
        ("Rule", rule),
        ("Covers", extent(waiver)),
        ("Term", f"from {waiver.granted_at:%Y-%m-%d} {until(waiver)}"),
        ("Revoked", waiver.revoked_at and f"{waiver.revoked_at:%Y-%m-%d %H:%M} UTC"),
        ("Approver", waiver.approver_text),
        ("Reason", waiver.reason),
    ]
    heading = f"Waiver {waiver.record} for {waiver.model} {waiver.version} is {waiver.state}."
    return [*paragraph(heading), *fields(details, 2)]
