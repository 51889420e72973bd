"""`fairpolicy ledger`: read, look after, export and verify the ledger."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from fairpolicy.cli.output.records import (
    Format,
    FormatOption,
    bullets,
    fields,
    model_version,
    record_details,
    record_json,
    record_table,
    show_json,
)
from fairpolicy.cli.terminal import EXIT_CODES, new_app, paragraph, printable, say, show
from fairpolicy.ledger.times import parse_span
from fairpolicy.schemas.errors import InputError, quoted, suggestion

if TYPE_CHECKING:
    from fairpolicy.ledger.access import Reader, Search
    from fairpolicy.ledger.verify import Verification

app = new_app("Read, export and verify the signed ledger. FAIRPOLICY_LEDGER says where it is.")

ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="Only this model.")]
ModelVersion = Annotated[str | None, typer.Option("--model-version", metavar="V", help="Only this version.")]
Kind = Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Such as verdict or promotion.")]
Outcome = Annotated[str | None, typer.Option("--outcome", metavar="OUTCOME", help="Such as pass or fail.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="From this day or time on, in UTC.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including this day or time.")]
Last = Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the last N that match.")]


def _period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    start = None if since is None else parse_span(since)[0]
    end = None if until is None else parse_span(until)[1]
    if start and end and start >= end:
        raise InputError(f"--since {since} is after --until {until}")
    return start, end


def _search(ledger: "Reader", since: str | None, until: str | None, **columns: str | None) -> "Search":
    """The filters. A value that no record has is pointed out, since it may be a slip."""
    for name, value in columns.items():
        if value is not None and value not in (known := ledger.store.values(name)):
            say(f"No record has the {name} {quoted(value)}. {suggestion(value, known)}")
    start, end = _period(since, until)
    return cast("Search", {**columns, "since": start, "until": end})


@app.command()
def log(
    model: ModelName = None,
    version: ModelVersion = None,
    kind: Kind = None,
    outcome: Outcome = None,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    output_format: FormatOption = Format.table,
) -> None:
    """List the records, oldest first."""
    from fairpolicy.ledger.access import read_ledger

    with read_ledger() as ledger:
        search = _search(ledger, since, until, kind=kind, model=model, version=version, outcome=outcome)
        records = list(ledger.records(last=last, **search))
    if output_format is Format.json:
        show_json([record_json(each) for each in records])
    elif records:
        show(record_table(records))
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
    output_format: FormatOption = Format.table,
) -> None:
    """Show one record in full, or one of its files."""
    from fairpolicy.ledger.access import read_ledger

    if index is not None and any((model, version, kind, outcome, since, until)):
        raise InputError("give a record's number or filters, not both")
    with read_ledger() as ledger:
        search = _search(ledger, since, until, kind=kind, model=model, version=version, outcome=outcome)
        record = ledger.latest(**search) if index is None else ledger.record(index)
        if record is None:
            raise InputError("no record matches")
        if file is not None:
            if file not in record.files:
                raise InputError(f"record {record.index} has no file {quoted(file)}. {suggestion(file, record.files)}")
            _print_file(ledger.file(record, file))
        elif output_format is Format.json:
            show_json(record_json(record))
        else:
            show(record_details(record))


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
) -> None:
    """Print the ledger's public key, for `verify --key`, or change the key."""
    from fairpolicy.ledger import custody
    from fairpolicy.ledger.access import read_ledger

    if lost != (reason is not None) or (lost and rotate_to):
        raise InputError("give either --rotate-to FILE, or --lost with --reason TEXT")
    if rotate_to or lost:
        record = custody.rotate_key(rotate_to) if rotate_to else custody.replace_lost_key(reason or "")
        say(f"{record.summary} (record {record.index}).")
        say(f"Set FAIRPOLICY_KEY to {rotate_to} wherever records are written." if rotate_to else "Tell your auditor.")
        show([record.body["key"]])
        return
    with read_ledger() as ledger:
        current = ledger.keys.current
        if custody.holds_another_key(ledger):
            say(f"warning: this is not the key in {ledger.store.location.key_file}. Confirm it before you pin it.")
    show([printable(str(current))])


@app.command()
def checkpoint() -> None:
    """Print a signed checkpoint, to keep outside the database for `verify --checkpoint`."""
    from fairpolicy.ledger import custody
    from fairpolicy.ledger.access import read_ledger

    with read_ledger() as ledger:
        typer.echo(str(custody.checkpoint(ledger)).encode(), nl=False)


@app.command()
def retention(
    months: Annotated[int | None, typer.Argument(help="Declare this period, in months.")] = None,
) -> None:
    """Show or declare for how long the bank keeps the ledger. Nothing is ever deleted."""
    from fairpolicy.ledger.access import read_ledger, write_ledger
    from fairpolicy.ledger.custody import declare_retention

    if months is None:
        with read_ledger() as reader:
            show([f"{reader.retention_months} months"])
        return
    with write_ledger() as ledger:
        record = declare_retention(ledger, months)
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
    from fairpolicy.ledger import kinds, verdicts
    from fairpolicy.ledger.access import read_ledger

    count, differing = 0, []
    with read_ledger() as ledger:
        search = _search(ledger, since, until, model=model, version=version)
        search["kind"] = kinds.VERDICT
        for each in verdicts.replay(ledger, ledger.records(**search)):
            count += 1
            differing += [each] if each.differences else []
    if not count:
        raise InputError("there is no recorded verdict to replay")
    if output_format is Format.json:
        found = [{"record": record.index, "differences": differences} for record, differences in differing]
        show_json({"outcome": "fail" if differing else "pass", "replayed": count, "differing": found})
    else:
        for record, differences in differing:
            show([*paragraph(f"Record {record.index}: {model_version(record)}"), *bullets(differences)])
        show([f"Verdicts replayed: {count:,}. Different now: {len(differing):,}."])
    raise typer.Exit(EXIT_CODES["fail" if differing else "pass"])


@app.command()
def export(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The ZIP file to write.")],
    model: ModelName = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Write one file that an auditor can verify alone: the whole ledger, or one model or period."""
    from fairpolicy.ledger.access import read_ledger
    from fairpolicy.ledger.export import export as write_export
    from fairpolicy.ledger.instructions import PARTIAL_PROVES
    from fairpolicy.schemas.ledger import Scope

    start, end = _period(since, until)
    scope = Scope(model=model, since=start, until=end)
    with read_ledger() as ledger:
        written = write_export(ledger, output, scope)
    say(f"Wrote {output}: {written.records:,} of {written.checkpoint.size:,} records.")
    if not scope.whole:
        say(f"This export is partial. {PARTIAL_PROVES}")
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
    output_format: FormatOption = Format.table,
) -> None:
    """Check that nothing was changed. Needs no network and no private key.

    Exit codes: 0 verified, 1 changed, 2 unusable input, 3 consistent but with no --key to tell who signed.
    """
    from fairpolicy.ledger.verify import Trust, verify_ledger

    trust = Trust.read(keys or (), checkpoints or ())
    if archive is None:
        from fairpolicy.ledger.access import read_ledger

        with read_ledger() as ledger:
            verification = verify_ledger(ledger, trust)
    else:
        from fairpolicy.ledger.verify_export import verify_export

        verification = verify_export(archive, trust)
    if output_format is Format.json:
        show_json(asdict(verification))
    else:
        show(verification_lines(verification))
    raise typer.Exit(EXIT_CODES[verification.outcome])


def verification_lines(found: "Verification") -> list[str]:
    verified = "VERIFIED, WITH A BREAK" if found.breaks else "VERIFIED"
    heading = {"pass": verified, "fail": "FAILED", "inconclusive": "INCONCLUSIVE"}[found.outcome]
    facts = [
        ("Ledger", found.origin),
        ("Records", None if found.outcome == "fail" else f"{found.records:,}"),
        ("Keys", ", then ".join(key.split("+")[1] for key in found.keys) or None),
        *(("BREAK", each) for each in found.breaks),
        *(("Note", each) for each in found.notes),
    ]
    return [*paragraph(f"{heading}: {found.message}"), *fields(facts, indent=2)]
