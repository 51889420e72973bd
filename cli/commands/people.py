"""`fairpolicy people`: who is in the team, and in which role."""

from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.options import Format, FormatOption
from fairpolicy.cli.output.requests import waiting_lines
from fairpolicy.cli.terminal import fields, new_app, paragraph, say, show, show_json, table
from fairpolicy.core.errors import SettingError
from fairpolicy.project import Project
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.team import Role

app = new_app("Enrol and remove people. With an admin and an approver, the ledger is a team's for good.")

Name = Annotated[str, typer.Argument(help="As records will show it.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why.")]


@app.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(case_sensitive=False, help="What they may do.")],
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY_OR_FILE", help="What their `people key` prints.")
    ] = None,
    sign_in: Annotated[str | None, typer.Option(metavar="NAME", help="Their sign-in name for a console.")] = None,
    service: Annotated[bool, typer.Option("--service", help="A program, which can never approve.")] = False,
    recover: Annotated[
        bool, typer.Option("--recover", help="Keys are lost: do without approval. Verification reports the break.")
    ] = False,
    reason: Reason = None,
) -> None:
    """Enrol a person or a service. In a team an admin does so, with a second for an admin, approver or console."""
    if reason and not recover:
        raise SettingError("{@reason} goes with {@recover}")
    project = Project()
    record = project.add_person(
        name, role=role, key=key, sign_in=sign_in, service=service, recover=recover, reason=reason
    )
    if record.kind == kinds.REQUEST:
        show(waiting_lines(record.index, f"enrolling {name} as {role}"))
        return
    show(paragraph(f"{record.summary} (record {record.index})."))
    since = project.people().team_since
    if since is None:
        say("The ledger becomes a team's once it has an admin and an approver.")
    elif since == record.index:
        say("The ledger is a team's from now on. Whoever writes to it needs to be enrolled, with a key of their own.")


@app.command()
def remove(name: Name, reason: Reason = None) -> None:
    """Remove a person or a service. What they signed before stands."""
    project = Project()
    record = project.remove_person(name, reason=reason)
    show(paragraph(f"{record.summary} (record {record.index})."))
    left = project.people()
    if left.team_since is not None and all(each.role != "approver" for each in left.people):
        say("warning: the team has no approver now. Enrolling one takes two admins, or `people add --recover`.")


@app.command("list")
def list_people(output_format: FormatOption = Format.table) -> None:
    """List who is enrolled."""
    found = Project().people()
    if output_format is Format.json:
        show_json(found)
    elif found.people:
        rows = [
            (it.name, it.role + ", service" * it.service, it.key.split("+")[1] if it.key else "", it.sign_in or "")
            for it in found.people
        ]
        show([*table(("Name", "Role", "Key", "Signs in as"), rows), *fields(("BREAK", each) for each in found.breaks)])
    else:
        say("Nobody is enrolled, so one person can do everything. To start a team, run `fairpolicy people add`.")


@app.command("key")
def own_key(
    rotate_to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From now on sign with the key in this file, made if absent.")
    ] = None,
) -> None:
    """Print your public key, for an admin to enrol. FAIRPOLICY_PERSON_KEY names the private one, made if absent."""
    if rotate_to:
        record = Project().rotate_person_key(rotate_to)
        say(f"{record.summary} (record {record.index}). Set FAIRPOLICY_PERSON_KEY to {rotate_to}.")
    show([Project(person_key=rotate_to).person_key()])
