"""`fairpolicy model`: a version's way from registration to production, and back."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from fairpolicy.cli.options import ConfigOption
from fairpolicy.cli.output.records import Format, FormatOption, bullets, show_json
from fairpolicy.cli.terminal import EXIT_CODES, new_app, paragraph, say, show
from fairpolicy.ledger.times import parse_span, readable
from fairpolicy.schemas.errors import InputError, quoted, suggestion

if TYPE_CHECKING:
    from fairpolicy.schemas.policy import Policy

app = new_app("Register model versions, and record which one is in production.")

Name = Annotated[str, typer.Argument(help="The model's name.")]
Version = Annotated[str, typer.Argument(help="Its version.")]


def _required_policies(config: Path | None) -> "list[Policy]":
    from fairpolicy.engine.loading import DEFAULT_POLICIES, load_policies
    from fairpolicy.schemas.configuration import load_configuration

    return load_policies(load_configuration(config).policies or DEFAULT_POLICIES)


@app.command()
def register(file: Annotated[Path, typer.Argument(help="The version's YAML file.")]) -> None:
    """Register a version: its features, thresholds, attributes, mitigation and hashes. These cannot change."""
    from fairpolicy.ledger import versions
    from fairpolicy.ledger.access import write_ledger

    registration = versions.load_registration(file)
    with write_ledger() as ledger:
        record = versions.register(ledger, registration)
    show(paragraph(f"{record.model} {record.version} is registered (record {record.index})."))


@app.command()
def attach(
    name: Name,
    version: Version,
    file: Annotated[Path, typer.Argument(help="Stored for good, so it must hold no applicant's data.")],
    kind: Annotated[
        str,
        typer.Option("--kind", metavar="KIND", help="mitigation, model-card or datasheet (all YAML), or other."),
    ] = "other",
) -> None:
    """Attach a document to a version. A later one of the same kind revises it, and both are kept."""
    from fairpolicy.engine.documents import shortfall
    from fairpolicy.ledger import versions
    from fairpolicy.ledger.access import write_ledger
    from fairpolicy.schemas.dossier import ATTACHMENT_KINDS

    if kind not in ATTACHMENT_KINDS:
        raise InputError(f"--kind cannot be {quoted(kind)}. {suggestion(kind, ATTACHMENT_KINDS)}")
    paper = versions.load_paper(file, kind)
    with write_ledger(create=False) as ledger:
        record = versions.attach(ledger, name, version, paper)
    show(paragraph(f"{record.summary} to {name} {version} (record {record.index})."))
    if kind == "other":
        say("No rule reads a file of kind other. For one that a rule needs, give --kind.")
    elif kind != "mitigation" and (unwritten := shortfall(kind, paper.parsed or {})):
        say(f"{unwritten} The rule {kind} fails until a complete one is attached.")


@app.command()
def promote(
    name: Name,
    version: Version,
    override: Annotated[
        str | None,
        typer.Option(metavar="PERSON", help="Promote in spite of objections, in this person's name."),
    ] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for an override.")] = None,
    config: ConfigOption = None,
) -> None:
    """Record that a version goes into production. Exits with 1 unless it is in good standing."""
    from fairpolicy.ledger import production
    from fairpolicy.ledger.access import write_ledger

    required = _required_policies(config)
    asked = None if override is None and reason is None else production.Override(override or "", reason or "")
    with write_ledger(create=False) as ledger:
        promotion = production.promote(ledger, name, version, required, asked)
    if promotion.refused:
        heading = f"REFUSED: {name} {version} is not in good standing."
    elif promotion.record is None:
        heading = f"{name} {version} is in production already. Nothing was recorded."
    else:
        how = f", by the OVERRIDE of {override}" if promotion.objections else ""
        heading = f"{name} {version} is in production{how} (record {promotion.record.index})."
    lines = [*paragraph(heading), *bullets(promotion.objections)]
    if promotion.earlier_failures:
        failures = promotion.earlier_failures
        lines += ["", "Its verdicts that did not pass:"]
        lines += bullets(f"{readable(r.event_at)[:16]} UTC, record {r.index}: {r.summary}" for r in failures)
    show(lines)
    raise typer.Exit(EXIT_CODES["fail" if promotion.refused else "pass"])


@app.command()
def rollback(
    name: Name,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")] = "No reason was given.",
    config: ConfigOption = None,
) -> None:
    """Record a return to the last version in production that is still in good standing.

    Exits with 1 if there is none. The version withdrawn cannot return until a review clears it.
    """
    from fairpolicy.ledger.access import write_ledger
    from fairpolicy.ledger.production import roll_back

    required = _required_policies(config)
    with write_ledger(create=False) as ledger:
        fallback, record = roll_back(ledger, name, required, reason)
    if record and fallback.target:
        back = f"{name} {fallback.target.version} is in production again"
        lines = paragraph(f"{back}, in place of {fallback.live} (record {record.index}).")
    else:
        cause = "is in good standing" if fallback.passed_over else "has been in production"
        lines = paragraph(f"REFUSED: no other version of {name} {cause}. {fallback.live} stays in production.")
    for each in fallback.passed_over:
        lines += [*paragraph(f"Version {each.version} was passed over:"), *bullets(each.reasons)]
    show(lines)
    raise typer.Exit(EXIT_CODES["pass" if record else "fail"])


@app.command("list")
def list_versions(
    name: Annotated[str | None, typer.Argument(help="Only this model.")] = None,
    output_format: FormatOption = Format.table,
) -> None:
    """List the registered versions, with their latest verdicts."""
    from fairpolicy.cli.output.versions import version_table
    from fairpolicy.ledger.access import read_ledger
    from fairpolicy.ledger.history import version_states

    with read_ledger() as ledger:
        states = version_states(ledger, name)
    if output_format is Format.json:
        show_json([each._asdict() | {"registered_at": each.registered_at.isoformat()} for each in states])
    elif states:
        show(version_table(states))
    else:
        say("No version is registered. Run `fairpolicy model register FILE`.")


@app.command("show")
def show_model(
    name: Name,
    version: Annotated[str | None, typer.Argument(help="Default: the version in production.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="DATE", help="Say what was live on this day, or at this time (UTC).")
    ] = None,
    config: ConfigOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Show a version and its standing, or what was live at some time and on which verdict."""
    from fairpolicy.cli.output import versions as output
    from fairpolicy.ledger.access import read_ledger
    from fairpolicy.ledger.history import live_during, production_history, what_was_live
    from fairpolicy.ledger.production import standing
    from fairpolicy.ledger.versions import registration_of, registrations

    if at is not None and version is not None:
        raise InputError("give a version or --at, not both")
    with read_ledger() as ledger:
        newest = cast(str, registrations(ledger, name)[-1].version)
        history = production_history(ledger, name)
        if at is not None:
            live = [what_was_live(ledger, period) for period in live_during(history, *parse_span(at))]
            data, lines = output.live_json(name, live), output.live_lines(name, at, live)
        else:
            version = version or (history[-1].version if history else newest)
            registration_of(ledger, name, version)
            found = standing(ledger, name, version, _required_policies(config), datetime.now(UTC))
            data, lines = output.version_json(found, history), output.version_lines(found, history)
    if output_format is Format.json:
        show_json(data)
    else:
        show(lines)
