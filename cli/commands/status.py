"""fairpolicy status"""

from collections.abc import Iterator

from fairpolicy.cli.options import ConfigOption, Format, FormatOption
from fairpolicy.cli.terminal import bullets, new_app, say, section, show, show_json, table
from fairpolicy.core.formatting import counted, joined
from fairpolicy.core.time import to_the_minute
from fairpolicy.project import Project
from fairpolicy.schemas.results.status import BankStatus, ModelStatus
from fairpolicy.schemas.results.team import RequestItem
from fairpolicy.wording import incidents, requests
from fairpolicy.wording import standing as wording

app = new_app()

_MOST_REASONS = 3
_IN_WORDS = {"standing": "not in good standing", "request": "request open", "review": "review open"}


@app.command()
def status(config: ConfigOption = None, output_format: FormatOption = Format.table) -> None:
    """Show every model, and what needs attention."""
    found = Project(config=config).status()
    if output_format is Format.json:
        show_json(found)
        return
    header = ("Model", "Live", "Standing", "Last tick (UTC)", "Dashboard", "Validation")
    lines = table(header, map(_row, found.models)) if found.models else []
    for model in found.models:
        lines += section(f"{model.model}: {_needs(model) or 'in order'}", bullets(_details(model)))
    show([*lines, *section("The bank", bullets(_of_bank(found)))] if lines else bullets(_of_bank(found)))
    if not found.models:
        say("No model is registered or monitored. Run `fairpolicy model register FILE`.")


def _needs(model: ModelStatus) -> str:
    needs = (each for each in model.attention if each != "review" or "review overdue" not in model.attention)
    return joined([_IN_WORDS.get(each, each) for each in needs], 20)


def _row(model: ModelStatus) -> list[str]:
    return [
        model.model,
        model.live or "none",
        "" if model.good_standing is None else wording.standing_word(model.good_standing, model.waivers),
        to_the_minute(model.last_tick) if model.last_tick else "not monitored",
        f"{model.dashboard.due:%Y-%m-%d}" if model.dashboard else "",
        f"{model.validation_due:%Y-%m-%d}" if model.validation_due else "",
    ]


def _details(model: ModelStatus) -> Iterator[str]:
    for each in (*model.breaches, *model.lapses):
        subject = incidents.subject(each) + incidents.other_version(each, model.live)
        yield f"{each.state.capitalize()} since {to_the_minute(each.since)} UTC: {subject}."
    yield from model.reasons[:_MOST_REASONS]
    if len(model.reasons) > _MOST_REASONS:
        yield f"`fairpolicy model show` has {counted(len(model.reasons) - _MOST_REASONS, 'more reason')}."
    if "monitor stale" in model.attention:
        yield "Its last tick is too old to say anything of the present."
    if "not monitored" in model.attention:
        yield "It is live, and nobody monitors it. Run `fairpolicy monitor run`."
    if model.dashboard and "dashboard overdue" in model.attention:
        yield f"The dashboard of {model.dashboard.quarter} is overdue."
    for review in model.reviews:
        due = f", due by {review.due:%Y-%m-%d}" if review.due else ""
        yield f"Review {review.review} is with {review.owner or 'nobody'}{due}." + " It is overdue." * review.overdue
    yield from map(_request_text, model.requests)
    yield from (f"Waived: {wording.waiver_text(each)}." for each in model.waivers)


def _request_text(item: RequestItem) -> str:
    state = "is waiting" if item.state == "waiting" else "is approved, and has to be run again"
    return f"Request {item.request} {state}: {requests.headline(item)}."


def _of_bank(found: BankStatus) -> Iterator[str]:
    yield from (f"BREAK: {each}" for each in found.breaks)
    if found.void:
        yield f"VOID: {counted(len(found.void), 'record')} that nobody approved. Run `fairpolicy ledger verify`."
    yield from map(_request_text, found.requests)
    for each in found.adoptions:
        looser = f", looser than shipped in {counted(len(each.looser_than_shipped), 'way')}" * bool(
            each.looser_than_shipped
        )
        whose, names = f" for {each.model}" if each.model else "", joined([*each.release, *each.monitor], 10)
        yield f"{each.state.capitalize()}{whose} from {each.starts:%Y-%m-%d}: {names}{looser} (record {each.record})."
    if not any(each.model is None and each.state == "in force" for each in found.adoptions):
        yield "The policies are those of the configuration, and are not adopted. Run `fairpolicy policy adopt`."
    if found.is_team and not found.has_approver:
        yield "The team has no approver, so nothing can be promoted or waived."
    if not found.is_team:
        yield "The ledger is not a team's, so nothing needs a second person."
