"""`fairpolicy waiver`: exceptions that are named, bounded and on the record."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from fairpolicy.cli.options import ConfigOption, PolicyOption
from fairpolicy.cli.output.records import Format, FormatOption, fields, show_json
from fairpolicy.cli.terminal import new_app, paragraph, say, show
from fairpolicy.engine.waivers import extent, shortfall, until
from fairpolicy.ledger.times import parse_span
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.waiver import WAIVABLE_CAUSES, Waiver

app = new_app("Allow one version to miss one rule, by so much, for a while.")

_MOST_DAYS = 3660


@app.command()
def grant(
    name: Annotated[str, typer.Argument(help="The model's name.")],
    version: Annotated[str, typer.Argument(help="Its version.")],
    rule: Annotated[str, typer.Option(metavar="ID", help="The rule that is waived.")],
    approver: Annotated[str, typer.Option(metavar="PERSON", help="Who answers for the waiver.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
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
        int | None, typer.Option(metavar="N", min=1, max=_MOST_DAYS, help="Or: it expires so many days from today.")
    ] = None,
    policy: PolicyOption = None,
    config: ConfigOption = None,
) -> None:
    """Record a waiver. It counts from now until it expires or is revoked."""
    from fairpolicy.engine.loading import DEFAULT_POLICIES, load_policies
    from fairpolicy.ledger import waivers
    from fairpolicy.ledger.access import write_ledger
    from fairpolicy.schemas.configuration import load_configuration

    policies = load_policies(policy or load_configuration(config).policies or DEFAULT_POLICIES)
    asked = {"model": name, "version": version, "rule": rule, "attribute": attribute, "worst": worst, "causes": cause}
    signed = {"approver": approver.strip(), "reason": reason.strip(), "expires_at": _expiry(expires, days)}
    with write_ledger(create=False) as ledger:
        waiver, latest = waivers.grant(ledger, asked | signed, policies)
    show(_lines(waiver, waiver.granted_at))
    if latest and latest.outcome != "pass" and (why := shortfall(waiver, latest, waiver.granted_at)):
        say(f"warning: it is not enough for the latest verdict, since it {why}.")
    else:
        say("Run `fairpolicy check` again to record a verdict that shows it.")


def _expiry(expires: str | None, days: int | None) -> datetime:
    if (expires is None) == (days is None):
        raise InputError("a waiver needs one expiry: --expires 2031-03-31, or --days 90")
    start, end = parse_span(f"{datetime.now(UTC) + timedelta(days):%Y-%m-%d}" if days else expires or "")
    return end if end - start == timedelta(days=1) else start


@app.command()
def revoke(
    number: Annotated[int, typer.Argument(help="The waiver's number, which `waiver list` shows.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
) -> None:
    """End a waiver now. Verdicts that were recorded under it stay as they are."""
    from fairpolicy.ledger import waivers
    from fairpolicy.ledger.access import write_ledger

    with write_ledger(create=False) as ledger:
        record = waivers.revoke(ledger, number, reason)
    show(paragraph(f"Waiver {number} for {record.model} {record.version} is revoked (record {record.index})."))


@app.command("list")
def list_waivers(
    name: Annotated[str | None, typer.Argument(help="Only this model.")] = None,
    output_format: FormatOption = Format.table,
) -> None:
    """List the waivers: those in force, and those that expired or were revoked."""
    from fairpolicy.ledger.access import read_ledger
    from fairpolicy.ledger.waivers import all_waivers

    with read_ledger() as ledger:
        found = all_waivers(ledger, name)
    now = datetime.now(UTC)
    if output_format is Format.json:
        show_json([each.model_dump(mode="json") | {"state": each.state(now)} for each in found])
    elif found:
        show([line for each in found for line in ["", *_lines(each, now)]][1:])
    else:
        say(f"No waiver has been granted{f' for {name}' if name else ''}.")


def _lines(waiver: Waiver, now: datetime) -> list[str]:
    rule = f"{waiver.rule}, by {waiver.attribute}" if waiver.attribute else waiver.rule
    details = [
        ("Rule", rule),
        ("Covers", extent(waiver)),
        ("Term", f"from {waiver.granted_at:%Y-%m-%d} {until(waiver)}"),
        ("Revoked", waiver.revoked_at and f"{waiver.revoked_at:%Y-%m-%d %H:%M} UTC"),
        ("Approver", waiver.approver),
        ("Reason", waiver.reason),
    ]
    heading = f"Waiver {waiver.record} for {waiver.model} {waiver.version} is {waiver.state(now)}."
    return [*paragraph(heading), *fields(details, 2)]
