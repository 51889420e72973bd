"""`fairpolicy approval`: the second person."""

from typing import Annotated

import typer

from fairpolicy.cli.options import Format, FormatOption
from fairpolicy.cli.terminal import fields, new_app, paragraph, say, show, show_each, show_json
from fairpolicy.project import Project
from fairpolicy.schemas.results.team import RequestItem
from fairpolicy.wording import requests as wording

app = new_app("List, approve and reject what waits for a second person.")

Number = Annotated[int, typer.Argument(metavar="REQUEST", help="Its number, which `approval list` shows.")]


@app.command("list")
def list_requests(
    every: Annotated[bool, typer.Option("--all", help="Those that are closed or outdated too.")] = False,
    output_format: FormatOption = Format.table,
) -> None:
    """List the open requests, each with all that an approver should know."""
    found = Project().requests(closed=every)
    if output_format is Format.json:
        show_json(found)
    elif found:
        show_each(map(_lines, found))
    else:
        say("There is no request." if every else "No request is waiting.")


@app.command()
def approve(
    number: Number, reason: Annotated[str | None, typer.Option(metavar="TEXT", help="A remark for the record.")] = None
) -> None:
    """Sign a request's exact content with your own key."""
    item = Project().approve(number, reason=reason)
    show(_lines(item))
    if item.carried_out_in is None:
        command = "record-live" if item.action == "already live" else "promote"
        say(f"It is carried out when `fairpolicy model {command}` is run again.")
    else:
        say(f"It counts from now on (record {item.carried_out_in}).")


@app.command()
def reject(number: Number, reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")]) -> None:
    """Reject a request, or withdraw one of your own."""
    show(_lines(Project().reject(number, reason=reason)))


def _lines(item: RequestItem) -> list[str]:
    heading = f"Request {item.request}, {item.state}: {wording.headline(item)}"
    return [*paragraph(heading), *fields(wording.facts(item), 2)]
