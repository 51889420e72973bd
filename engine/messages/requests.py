"""A request in words. They come from the terms that an approver signs, and never from the requester's summary."""

from collections.abc import Iterator, Sequence

from fairpolicy.core.formatting import joined, sentence, version_name
from fairpolicy.core.time import to_the_minute
from fairpolicy.engine.messages.standing import reproduction_text, waiver_text
from fairpolicy.engine.waivers import extent, until
from fairpolicy.schemas.records.bodies import Adopted, Promoted
from fairpolicy.schemas.records.monitoring import LogPlace, Review
from fairpolicy.schemas.records.team import PersonChange
from fairpolicy.schemas.records.waiver import WaiverTerms
from fairpolicy.schemas.results.policies import PolicyChange
from fairpolicy.schemas.results.team import RequestItem

Fact = tuple[str, str | None]


def headline(item: RequestItem) -> str:
    name, terms = version_name(item.model, item.version), item.terms
    match item.action:
        case "promotion":
            return f"Promote {name}"
        case "override":
            return f"Promote {name} by OVERRIDE"
        case "already live":
            return f"Record {name} as live since {terms['live_since'][:10]}"
        case "waiver":
            return f"Waive {terms['rule']} for {name}"
        case "review":
            return f"Clear the review of {name}"
        case "adoption":
            return f"Adopt {joined([*terms['release'], *terms['monitor']], 10)} for {name or 'the whole bank'}"
        case "log":
            return f"Change the log of {name}"
    return f"Enrol {terms['person']['name']} as {terms['person']['role']}"


def facts(item: RequestItem) -> Iterator[Fact]:
    yield "Asked by", f"{item.by}, {to_the_minute(item.at)} UTC"
    yield from _terms(item)
    yield "Outdated", item.outdated and f"{item.outdated}."
    yield from (("Rejected before", each) for each in item.rejected_before)
    if (standing := item.standing) is not None:
        yield "Registered by", standing.dossier.registered_by
        yield "Standing today", "Good" if standing.good_standing else "Not good"
        yield from (
            ("Objection", each) for each in [*standing.unchecked, *standing.reasons] if item.action != "override"
        )
        yield from (("Waiver", waiver_text(each)) for each in standing.waivers)
        yield from (
            ("Earlier failure", f"Record {it.index}, {it.version}: {it.summary}") for it in standing.earlier_failures
        )
        yield "Reproduced", reproduction_text(standing.reproductions)
    if item.decided_by and item.decided_at:
        yield (
            "Decided by",
            f"{item.decided_by}, {to_the_minute(item.decided_at)} UTC{f': {item.reason}' if item.reason else ''}",
        )
    elif item.state == "waiting":
        yield "May approve", joined(item.approvers, 20) or "Nobody who is enrolled. It takes another approver."


def _terms(item: RequestItem) -> Iterator[Fact]:
    if item.action == "waiver":
        waiver = WaiverTerms.model_validate(item.terms | {"approver": "-"})
        yield from (("Attribute", waiver.attribute), ("Covers", extent(waiver)), ("Term", until(waiver)))
        yield "Not enough", item.shortfall and f"The latest verdict would stand, since the waiver {item.shortfall}."
        yield "Reason", waiver.reason
    elif item.action == "review":
        review = Review.model_validate(item.terms)
        yield from (
            ("Clears", f"the holds in records {joined([*map(str, review.clears)], 20)}"),
            ("Reason", review.reason),
        )
    elif item.action == "adoption":
        yield from adoption_facts(Adopted.model_validate(item.terms), item.changes)
    elif item.action == "log":
        log = LogPlace.model_validate(item.terms)
        yield "Log", log.place
        yield "Judged again", f"from {to_the_minute(log.judge_from)} UTC" if log.judge_from else None
        yield "Reason", log.reason
    elif item.action == "enrolment":
        person = PersonChange.model_validate(item.terms).person
        yield from (("Key", person.key), ("Signs in as", person.sign_in))
    else:
        promoted = Promoted.model_validate(item.terms | {"verdict": None, "earlier_failures": []})
        yield from (("Replaces", promoted.replaced), ("Evidence", promoted.evidence or "None"))
        yield "Policies", f"{joined(promoted.required_policies, 10)} (record {promoted.adoption})"
        if promoted.override:
            yield "Reason", promoted.override.reason
            yield from (("Sets aside", each) for each in promoted.override.objections)


def adoption_facts(adopted: Adopted, changes: Sequence[PolicyChange] = ()) -> Iterator[Fact]:
    yield "Release", ", ".join(adopted.release)
    yield "Monitor", ", ".join(adopted.monitor) or None
    yield "From", f"{to_the_minute(adopted.starts)} UTC" if adopted.starts else "its approval"
    yield from (("Cancels", f"the adoption in record {each}, which was still to start") for each in adopted.cancels)
    yield "Reason", adopted.reason
    # The changes are worked out from the policies themselves, and hold all that the record says is looser than before.
    for than, found in (
        ("shipped", adopted.looser_than_shipped),
        ("before", [] if changes else adopted.looser_than_before),
    ):
        yield from ((f"Looser than {than}", f"{each.rule or 'Every rule'}: {each.change}.") for each in found)
    yield from change_facts(changes)


def change_facts(changes: Sequence[PolicyChange]) -> Iterator[tuple[str, str]]:
    labels = {"looser": "Looser than before", "stricter": "Stricter than before", "other": "Changed"}
    yield from ((labels[each.direction], sentence(f"{each.subject}: {each.change}")) for each in changes)
