"""`fairpolicy model`: a version's way from registration to production, and back."""

from pathlib import Path
from typing import Annotated, cast

import typer

from fairpolicy.cli.exports import ExportOption, project_or_export
from fairpolicy.cli.options import ConfigOption, Format, FormatOption
from fairpolicy.cli.output.requests import waiting_lines
from fairpolicy.cli.output.versions import live_lines, version_lines, version_table
from fairpolicy.cli.terminal import bullets, finish, new_app, paragraph, say, show, show_json
from fairpolicy.core.errors import SettingError
from fairpolicy.core.time import to_the_minute
from fairpolicy.project import Project
from fairpolicy.schemas.records.bodies import AttachmentKind
from fairpolicy.schemas.results.versions import Standing

app = new_app("Register model versions, and record which one is in production.")

Name = Annotated[str, typer.Argument(help="The model's name.")]
Version = Annotated[str, typer.Argument(help="Its version.")]


@app.command()
def register(file: Annotated[Path, typer.Argument(help="The version's YAML file.")]) -> None:
    """Register a version: its features, thresholds, attributes, mitigation and hashes. These cannot change."""
    record = Project().register(file)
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
    attached = Project().attach(name, version, file, kind=cast(AttachmentKind, kind))
    show(paragraph(f"{attached.record.summary} to {name} {version} (record {attached.record.index})."))
    if kind == "other":
        say("No rule reads a file of kind other. For one that a rule needs, give --kind.")
    elif attached.unwritten:
        say(f"{attached.unwritten} The rule {kind} fails until a complete one is attached.")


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
    """Record that a version goes into production. Exits with 1 unless it is in good standing.

    In a team it asks for an approval and exits with 1. Run it again once that is given.
    """
    promotion = Project(config=config).promote(name, version, override=override, reason=reason)
    if promotion.request is not None:
        show([*waiting_lines(promotion.request, f"promoting {name} {version}"), *bullets(promotion.objections)])
        finish(promotion.outcome)
    if not promotion:
        heading = f"REFUSED: {name} {version} is not in good standing."
    elif promotion.record is None:
        heading = f"{name} {version} is in production already. Nothing was recorded."
    else:
        overridden = promotion.record.body.get("override")
        how = f", by the OVERRIDE of {overridden['by']}" if overridden else ""
        heading = f"{name} {version} is in production{how} (record {promotion.record.index})."
    lines = [*paragraph(heading), *bullets(promotion.objections)]
    if promotion.earlier_failures:
        failures = promotion.earlier_failures
        lines += ["", "Verdicts on its artefact that did not pass:"]
        lines += bullets(
            f"{r.model} {r.version}, {to_the_minute(r.event_at)} UTC, record {r.index}: {r.summary}" for r in failures
        )
    show(lines)
    finish(promotion.outcome)


@app.command("record-live")
def record_live(
    name: Name,
    version: Version,
    since: Annotated[str, typer.Option(metavar="DATE", help="When it really went live (UTC).")],
    config: ConfigOption = None,
) -> None:
    """Record a version that was live before the ledger began. It shows as recorded late. Several go oldest first."""
    done = Project(config=config).record_live(name, version, since=since)
    if done.request is not None:
        show(waiting_lines(done.request, f"recording {name} {version} as live"))
    elif done.record is None:
        show(paragraph(f"{name} {version} is on record as live since then already."))
    else:
        start = to_the_minute(done.record.event_at)
        show(paragraph(f"{name} {version} is recorded late, as live since {start} UTC (record {done.record.index})."))
    finish(done.outcome)


@app.command()
def rollback(
    name: Name,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why.")] = None,
    config: ConfigOption = None,
) -> None:
    """Record a return to the last version in production that is still in good standing.

    Exits with 1 if there is none. The version withdrawn cannot return until a review clears it.
    """
    done = Project(config=config).rollback(name, reason=reason)
    if done.record:
        back = f"{name} {done.restored} is in production again"
        lines = paragraph(f"{back}, in place of {done.withdrawn} (record {done.record.index}).")
    else:
        cause = "is in good standing" if done.passed_over else "has been in production"
        lines = paragraph(f"REFUSED: no other version of {name} {cause}. {done.withdrawn} stays in production.")
    for version, reasons in done.passed_over.items():
        lines += [*paragraph(f"Version {version} was passed over:"), *bullets(reasons)]
    show(lines)
    finish(done.outcome)


@app.command("list")
def list_versions(
    name: Annotated[str | None, typer.Argument(help="Only this model.")] = None,
    config: ConfigOption = None,
    export: ExportOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """List the registered versions, with their standing today and the waivers that it rests on."""
    states = project_or_export(export, config).versions(name)
    if output_format is Format.json:
        show_json(states)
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
    export: ExportOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Show a version and its standing, or what was live at some time and on which verdict."""
    if at is not None and version is not None:
        raise SettingError("give a version or --at, not both")
    project = project_or_export(export, config)
    found = project.standing(name, version) if at is None else project.live_at(name, at)
    if output_format is Format.json:
        show_json(found)
    else:
        show(version_lines(found) if isinstance(found, Standing) else live_lines(found, at or ""))
