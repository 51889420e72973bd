"""`fairpolicy policy draft`: the drafts in the ledger, which the console shows too."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairpolicy.cli.options import Format, FormatOption
from fairpolicy.cli.output.requests import waiting_lines
from fairpolicy.cli.terminal import bullets, fields, new_app, paragraph, say, section, show, show_json, table
from fairpolicy.core.time import to_the_minute
from fairpolicy.project import Project

if TYPE_CHECKING:
    from fairpolicy.schemas.results.drafts import PolicyDraft

app = new_app("List, fetch, save and submit the drafts that the ledger keeps.")

Number = Annotated[int, typer.Argument(metavar="DRAFT", help="Its number.")]


@app.command("list")
def list_drafts(
    closed: Annotated[bool, typer.Option("--all", help="Also those that were adopted or discarded.")] = False,
    output_format: FormatOption = Format.table,
) -> None:
    """List the drafts that are open, or wait for an approver."""
    found = Project().drafts(closed=closed)
    if output_format is Format.json:
        show_json(found)
    elif found:
        rows = [
            (str(it.draft), it.name, it.model or "the bank", _state(it), it.by, f"{it.at:%Y-%m-%d}") for it in found
        ]
        show(table(("Draft", "Policy", "For", "State", "Saved by", "On"), rows))
    else:
        say("There is no draft. Make one in the console, or with `fairpolicy policy draft save FILE`.")


@app.command("show")
def show_draft(draft: Number) -> None:
    """Say how a draft differs from the policies in force, and which past verdicts it would change."""
    from fairpolicy.cli.output.impact import impact_lines
    from fairpolicy.wording import requests

    found = Project().preview_draft(draft, impact=True)
    saved = found.saved
    assert saved is not None
    facts = [("Replaces", found.replaces), ("Saved by", f"{saved.by}, {to_the_minute(saved.at)} UTC")]
    show(
        [
            *paragraph(f"Draft {draft} of {saved.name}, for {saved.model or 'the whole bank'}: {_state(saved)}"),
            *fields([*facts, *requests.change_facts(found.changes)], 2),
            *section("Mistakes", bullets(each.cause for each in found.mistakes)),
            *section("Warnings", bullets(found.warnings)),
            *section("Past verdicts", impact_lines(found.impact.but(looser=[])) if found.impact else []),
        ]
    )


@app.command()
def fetch(
    draft: Number, output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A folder.")] = Path()
) -> None:
    """Write a draft as YAML, with its comments and the files that it extends."""
    project = Project()
    show([line for each in project.fetch_draft(draft, output) for line in paragraph(f"Wrote {each}.")])


@app.command()
def save(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A policy.")],
    draft: Annotated[int | None, typer.Option(metavar="N", help="As the new text of this draft.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="For this model alone.")] = None,
) -> None:
    """Keep a policy's file in the ledger as a draft. It puts nothing in force."""
    saved = Project().save_draft(draft, file=file, model=model)
    place = f"in place of {saved.replaces}" if saved.replaces else "beside the policies in force"
    show(paragraph(f"Saved draft {saved.draft} of {saved.name}, {place}."))


@app.command()
def renew(draft: Number) -> None:
    """Keep a draft, once you have seen what it changes in the policies that were adopted after it."""
    project = Project()
    saved = project.preview_draft(draft).saved
    assert saved is not None
    show(paragraph(f"Draft {draft} is {_state(project.save_draft(draft, follows=saved.overtaken_by))}."))


@app.command()
def submit(
    draft: Number,
    starts: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Default: now. Never earlier.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why.")] = None,
) -> None:
    """Adopt a draft in place of one policy. The others stay in force."""
    found = Project().submit_draft(draft, starts=starts, reason=reason)
    assert found.submitted_in is not None
    if found.state == "waiting":
        show(waiting_lines(found.submitted_in, f"adopting {found.name}"))
    else:
        show(paragraph(f"Adopted {found.name} (record {found.submitted_in})."))


@app.command()
def discard(draft: Number) -> None:
    """Take a draft off the list. Its records stay in the ledger."""
    show(paragraph(f"Discarded draft {draft} of {Project().discard_draft(draft).name}."))


def _state(draft: "PolicyDraft") -> str:
    if draft.overtaken_by is not None:
        return f"older than the policies in record {draft.overtaken_by}"
    return f"{draft.state} (record {draft.submitted_in})" if draft.state in ("waiting", "adopted") else draft.state
