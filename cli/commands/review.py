"""`fairpolicy review`: a person's decision on an incident or a rollback."""

from typing import Annotated, Literal

import typer

from fairpolicy.cli.options import Format, FormatOption
from fairpolicy.cli.output.requests import waiting_lines
from fairpolicy.cli.terminal import new_app, paragraph, say, show, show_each, show_json
from fairpolicy.core.formatting import version_name
from fairpolicy.core.time import to_the_minute
from fairpolicy.project import Project
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.results.versions import ReviewItem

app = new_app("List, assign and close the reviews that incidents and rollbacks open.")


@app.command("list")
def list_reviews(
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Those that are closed too.")] = False,
    output_format: FormatOption = Format.table,
) -> None:
    """List the open reviews. Each keeps its version from being promoted, or rolled back to."""
    found = Project().reviews(model, closed=every)
    if output_format is Format.json:
        show_json(found)
    elif found:
        show_each(map(_lines, found))
    else:
        say("There is no review." if every else "No review is open.")


@app.command()
def close(
    reviews: Annotated[list[int], typer.Argument(metavar="REVIEW...", help="Numbers from `review list`.")],
    decision: Annotated[
        Literal["cleared", "upheld"],
        typer.Option(case_sensitive=False, help="cleared lifts the hold on the version; upheld keeps it."),
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    by: Annotated[str | None, typer.Option(metavar="PERSON", help="Who decides. In a team, that is you.")] = None,
) -> None:
    """Record who decided what, and why."""
    for each in Project().close_review(*reviews, by=by, decision=decision, reason=reason):
        if each.record.kind == kinds.REQUEST:
            show(waiting_lines(each.record.index, f"clearing review {', '.join(map(str, each.reviews))}"))
            continue
        record, holds = each.record, ", ".join(map(str, each.still_held_by))
        held = f"is still held back by review {holds}" if holds else "is not held back any more"
        closed = f"Review {', '.join(map(str, each.reviews))} {decision} (record {record.index})"
        show(paragraph(f"{closed}. {version_name(record.model, record.version)} {held}."))


@app.command()
def assign(
    review: Annotated[int, typer.Argument(help="Its number, from `review list`.")],
    owner: Annotated[str | None, typer.Option(metavar="PERSON", help="Who is to decide it.")] = None,
    due: Annotated[str | None, typer.Option(metavar="DATE", help="An earlier day than the policy's.")] = None,
) -> None:
    """Give a review another owner than the version's, or an earlier date."""
    record = Project().assign_review(review, owner=owner, due=due)
    show(paragraph(f"{record.summary} (record {record.index})."))


def _lines(item: ReviewItem) -> list[str]:
    name = version_name(item.model, item.version)
    heading = f"Review {item.review}, {item.state}: {name}, {to_the_minute(item.event_at)} UTC"
    waiting = f"It is with {item.owner or 'nobody'}{f', and due by {item.due:%Y-%m-%d}' if item.due else ''}."
    waiting += " It is overdue." * item.overdue
    approved = f", with the approval of {item.approved_by}" if item.approved_by else ""
    texts = [
        item.about,
        item.done,
        f"{item.state.capitalize()} by {item.by}{approved}: {item.reason}" if item.by else waiting,
    ]
    return [*paragraph(heading), *(line for text in texts if text for line in paragraph(text, indent=2))]
