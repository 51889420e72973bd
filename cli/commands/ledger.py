"""`fairpolicy ledger`: read, look after, export and verify the ledger."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairpolicy.cli.exports import ExportOption, project_or_export
from fairpolicy.cli.options import ConfigOption, Format, FormatOption
from fairpolicy.cli.output.records import record_details, record_table
from fairpolicy.cli.terminal import bullets, fields, finish, new_app, paragraph, say, show, show_json
from fairpolicy.core.errors import InputError, NotFoundError, SettingError
from fairpolicy.core.escaping import printable
from fairpolicy.core.formatting import counted, joined, quoted, suggestion
from fairpolicy.project import Project
from fairpolicy.schemas.results.audit import LoggedRecord, Verification

app = new_app("Read, export and verify the signed ledger. FAIRPOLICY_LEDGER says where it is.")

ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="Only this model.")]
ModelVersion = Annotated[str | None, typer.Option("--model-version", metavar="V", help="Only this version.")]
Kind = Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Such as verdict or promotion.")]
Outcome = Annotated[str | None, typer.Option("--outcome", metavar="OUTCOME", help="Such as pass or fail.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="From this day or time on, in UTC.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including this day or time.")]
Last = Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the last N that match.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it to this file.")]

PAGE = 50


def _point_out_slips(project: Project, **filters: Any) -> None:
    """A value that no record has may be misspelt."""
    for name in ("kind", "model", "version", "outcome"):
        if (value := filters.get(name)) is not None and value not in (known := project.recorded_values(name)):
            say(f"No record has the {name} {quoted(value)}. {suggestion(value, known)}")


def _search(project: Project, **filters: Any) -> list[LoggedRecord]:
    if not (records := project.records(**filters)):
        _point_out_slips(project, **filters)
    return records


@app.command()
def log(
    model: ModelName = None,
    version: ModelVersion = None,
    kind: Kind = None,
    outcome: Outcome = None,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    everything: Annotated[bool, typer.Option("--all", help="Every record that matches.")] = False,
    export: ExportOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """List the records, oldest first. A table has the latest 50, unless --last or --all is given."""
    if everything and last:
        raise SettingError("give --last or --all, not both")
    is_paged = output_format is Format.table and not (everything or last)
    filters = {"model": model, "version": version, "kind": kind, "outcome": outcome, "since": since, "until": until}
    records = _search(project_or_export(export), **filters, last=PAGE + 1 if is_paged else last)
    if output_format is Format.json:
        show_json(records)
    elif records:
        show(record_table(records[-PAGE:] if is_paged else records))
        if is_paged and len(records) > PAGE:
            say(f"These are the latest {PAGE}. For more, give --last N or --all, or narrow the search.")
    else:
        say("No record matches.")


@app.command("show")
def show_record(
    index: Annotated[int | None, typer.Argument(help="The record's number. Default: the last that matches.")] = None,
    model: ModelName = None,
    version: ModelVersion = None,
    kind: Kind = None,
    outcome: Outcome = None,
    since: Since = None,
    until: Until = None,
    file: Annotated[str | None, typer.Option(metavar="NAME", help="Print this file of the record.")] = None,
    export: ExportOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Show one record in full, or one of its files."""
    filters = {"model": model, "version": version, "kind": kind, "outcome": outcome, "since": since, "until": until}
    if index is not None and any(filters.values()):
        raise SettingError("give a record's number or filters, not both")
    project = project_or_export(export)
    if not (found := _search(project, **filters, last=1) if index is None else [project.record(index)]):
        raise NotFoundError("no record matches")
    if file is not None:
        _print_file(project.record_file(found[0].index, file))
    elif output_format is Format.json:
        show_json(found[0])
    else:
        show(record_details(found[0]))


def _print_file(content: bytes) -> None:
    if typer.get_binary_stream("stdout").isatty():
        show(map(printable, content.decode(errors="replace").splitlines()))
    else:
        typer.echo(content, nl=False)


@app.command()
def key(
    rotate_to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Hand over to the key in this file, made if absent.")
    ] = None,
    lost: Annotated[
        bool,
        typer.Option("--lost", help="Carry on under a new key. Verification reports the break ever after."),
    ] = False,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="With --lost: what happened.")] = None,
    output: Output = None,
) -> None:
    """Print the ledger's public key, for `verify --key`, or change the key."""
    project = Project()
    if lost != (reason is not None) or (lost and rotate_to):
        raise InputError("give either --rotate-to FILE, or --lost with --reason TEXT")
    if rotate_to or lost:
        record = project.rotate_key(rotate_to) if rotate_to else project.replace_lost_key(reason=reason or "")
        say(f"{record.summary} (record {record.index}).")
        say(f"Set FAIRPOLICY_KEY to {rotate_to} wherever records are written." if rotate_to else "Tell your auditor.")
    public = project.public_key(output=output)
    if public.other_key_file and not rotate_to:
        say(f"warning: this is not the key in {public.other_key_file}. Confirm it before you pin it.")
    if output:
        say(f"Wrote {output}.")
    else:
        show([printable(public.key)])


@app.command()
def checkpoint(
    timestamp: Annotated[
        str | None, typer.Option(metavar="URL", help="Have this RFC 3161 authority stamp it. It is sent only a hash.")
    ] = None,
    output: Output = None,
) -> None:
    """Print a signed checkpoint, to keep outside the database for `verify --checkpoint`."""
    text = Project().checkpoint(timestamp=timestamp, output=output)
    if output:
        say(f"Wrote {output}.")
    else:
        typer.echo(text.encode(), nl=False)


@app.command()
def retention(
    months: Annotated[int | None, typer.Argument(help="Declare this period, in months.")] = None,
) -> None:
    """Show or declare for how long the bank keeps the ledger. Nothing is ever deleted."""
    if months is None:
        show([counted(Project().retention(), "month")])
    else:
        record = Project().declare_retention(months)
        show([f"{record.summary} (record {record.index})."])


@app.command()
def replay(
    model: ModelName = None,
    version: ModelVersion = None,
    since: Since = None,
    until: Until = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Judge each recorded verdict's inputs again. Exits with 1 if any comes out differently."""
    project = Project()
    _point_out_slips(project, model=model, version=version)
    found = project.replay(model=model, version=version, since=since, until=until)
    if output_format is Format.json:
        show_json(found)
    else:
        for each in found.differing:
            show([*paragraph(f"Record {each.record}: {each.name}"), *bullets(each.differences)])
        show([f"Verdicts replayed: {found.replayed:,}. Different now: {len(found.differing):,}."])
    finish(found.outcome)


@app.command()
def export(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The ZIP file to write.")],
    model: ModelName = None,
    since: Since = None,
    until: Until = None,
    config: ConfigOption = None,
) -> None:
    """Write one file that an auditor can verify alone: the whole ledger, or one model or period."""
    written = Project(config=config).export(output, model=model, since=since, until=until)
    say(f"Wrote {output}: {written.records:,} of {counted(written.ledger_records, 'record')}.")
    if written.caveat:
        say(f"This export is partial. {written.caveat}")
    say("Give the auditor the public key (`fairpolicy ledger key`) by another route.")


@app.command()
def verify(
    archive: Annotated[Path | None, typer.Argument(help="An export. Default: the ledger itself.")] = None,
    keys: Annotated[
        list[Path] | None, typer.Option("--key", metavar="FILE", help="The public key to trust. Repeatable.")
    ] = None,
    checkpoints: Annotated[
        list[Path] | None,
        typer.Option("--checkpoint", metavar="FILE", help="An earlier checkpoint. Repeatable."),
    ] = None,
    authorities: Annotated[
        list[Path] | None,
        typer.Option("--authority", metavar="FILE", help="The root certificate to trust for timestamps. Repeatable."),
    ] = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Check that nothing was changed. Needs no network and no private key.

    Exit codes: 0 verified, 1 changed, 2 unusable input, 3 consistent but with no --key to tell who signed.
    """
    verification = Project().verify(
        archive, keys=keys or (), checkpoints=checkpoints or (), authorities=authorities or ()
    )
    if output_format is Format.json:
        show_json(verification)
    else:
        show(verification_lines(verification))
        if lacking := [
            option for option, given in (("--key FILE", keys), ("--checkpoint FILE", checkpoints)) if not given
        ]:
            say(f"To check more, give {joined(lacking)}.")
    finish(verification.outcome)


def verification_lines(found: Verification) -> list[str]:
    verified = "VERIFIED, WITH A BREAK" if found.breaks else "VERIFIED"
    heading = {"pass": verified, "fail": "FAILED", "inconclusive": "INCONCLUSIVE"}[found.outcome]
    facts = [
        ("Ledger", found.origin),
        ("Records", None if found.outcome == "fail" else f"{found.records:,}"),
        ("Keys", ", then ".join(key.split("+")[1] for key in found.keys) or None),
        *(("BREAK", each) for each in found.breaks),
        *(("VOID", each) for each in found.void),
        *(("TIME", each) for each in found.false_times),
        *(("Note", each) for each in found.notes),
    ]
    return [*paragraph(f"{heading}: {found.message}"), *fields(facts, indent=2)]
