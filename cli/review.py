"""`fairpolicy review`: a person's decision on an incident or a rollback."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fairpolicy.cli.output.records import Format, FormatOption, model_version, show_json
from fairpolicy.cli.terminal import new_app, paragraph, say, show
from fairpolicy.ledger.times import readable

if TYPE_CHECKING:
    from fairpolicy.monitor.reviews import Matter

app = new_app("List and close the reviews that incidents and rollbacks open.")


@app.command("list")
def list_reviews(
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Those that are closed too.")] = False,
    output_format: FormatOption = Format.table,
) -> None:
    """List the open reviews. Each keeps its version from being promoted, or rolled back to."""
    from fairpolicy.ledger.access import read_ledger
    from fairpolicy.monitor.reviews import matters

    with read_ledger() as ledger:
        found = [each for each in matters(ledger, model) if every or each.state == "open"]
    if output_format is Format.json:
        show_json([_json(each) for each in found])
    elif found:
        show([line for each in found for line in ["", *_lines(each)]][1:])
    else:
        say("There is no review." if every else "No review is open.")


@app.command()
def close(
    reviews: Annotated[list[int], typer.Argument(metavar="REVIEW...", help="Numbers from `review list`.")],
    by: Annotated[str, typer.Option(metavar="PERSON", help="Who decides.")],
    decision: Annotated[
        Literal["cleared", "upheld"],
        typer.Option(case_sensitive=False, help="cleared lifts the hold on the version; upheld keeps it."),
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
) -> None:
    """Record who decided what, and why."""
    from fairpolicy.ledger.access import write_ledger
    from fairpolicy.ledger.dossiers import read_dossier
    from fairpolicy.monitor.reviews import close_reviews

    lines = []
    with write_ledger(create=False) as ledger:
        for record in close_reviews(ledger, reviews, by, decision, reason):
            holds = ", ".join(str(hold.record) for hold in read_dossier(ledger, record.model, record.version).holds)
            held = f"is still held back by review {holds}" if holds else "is not held back any more"
            closed = ", ".join(map(str, record.body["closes"]))
            lines += paragraph(f"Review {closed} {decision} (record {record.index}). {model_version(record)} {held}.")
    show(lines)


def _lines(matter: "Matter") -> list[str]:
    record, about, done, review = matter
    heading = f"Review {record.index}, {matter.state}: {model_version(record)}, {readable(record.event_at)[:16]} UTC"
    texts = [about, done, review and f"{review.decision.capitalize()} by {review.by}: {review.reason}"]
    return [*paragraph(heading), *(line for text in texts if text for line in paragraph(text, indent=2))]


def _json(matter: "Matter") -> dict[str, Any]:
    record, about, done, review = matter
    return {
        "review": record.index,
        "state": matter.state,
        **record.model_dump(mode="json", include={"kind", "model", "version", "event_at"}),
        "about": about,
        "done": done,
        "by": review.by if review else None,
        "reason": review.reason if review else None,
    }
