"""Reviews. Each drift that fires, and each rollback, holds its version back until a person decides on it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from fairpolicy.core.errors import NotFoundError, RefusedError, SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import names_a_person, require_real
from fairpolicy.core.time import readable
from fairpolicy.core.validation_errors import validated
from fairpolicy.engine.messages import incidents as wording
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.rules.production import review_due, strictest
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.adoptions import adoptions_over_time
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.dossier import read_dossier
from fairpolicy.registry.requests import NewRecord, submit, who_acted
from fairpolicy.registry.waivers import NO_VERSION
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Assigned, Registered, RolledBack, Ticked
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Action, Incident, Review, ReviewDecision
from fairpolicy.schemas.results.versions import ClosedReviews, ReviewItem


def review_items(
    ledger: Reader, model: str | None, now: datetime, in_force: Callable[[str | None], PolicySet] | None = None
) -> list[ReviewItem]:
    """A review is due by the policies that were adopted when it opened, or else by those `in_force` for its model."""
    if not (opened := _reviews(ledger, model)):
        return []
    items, adopted = [], adoptions_over_time(ledger)
    for item in (each.item for each in opened.values()):
        policies = adopted(item.model, item.event_at)
        policies = policies or (in_force(item.model) if in_force else PolicySet.shipped())
        rule = strictest(policies.production, "days_until_review")
        registered = ledger.latest(kind=kinds.REGISTRATION, model=item.model, version=item.version)
        owner = item.owner or (registered.read(Registered).owner if registered else None)
        due = min(filter(None, [item.due, review_due(rule, item.event_at) if rule else None]), default=None)
        items.append(item.but(owner=owner, due=due, overdue=item.state == "open" and due is not None and due < now))
    return items


def assign_review(ledger: Writer, item: ReviewItem, owner: str | None, due: datetime | None) -> Record:
    if item.state != "open":
        raise RefusedError(f"review {item.review} was {item.state} already")
    if not names_a_person(owner) if owner is not None else due is None:
        raise SettingError("give a real {@owner:PERSON}, or {@due:DATE}, or both")
    if due and item.due and due > item.due:
        raise RefusedError(
            f"review {item.review} is due by {readable(item.due)} UTC, and that can only be brought forward"
        )
    summary = (
        f"Review {item.review}{f' assigned to {owner}' if owner else ''}{f' due by {readable(due)} UTC' if due else ''}"
    )
    body = Assigned(review=item.review, owner=owner, due=due)
    return ledger.append(
        kinds.ASSIGNMENT, summary, body, model=item.model, version=item.version, refers_to=[item.review]
    )


@dataclass
class _OpenedReview:
    item: ReviewItem
    holds: list[int]
    """The records that it covers: the incidents of one drift, and the rollback that they led to."""
    incidents: dict[int, Incident] = field(default_factory=dict)
    """Each as it stands now, by the record in which it fired."""


def _reviews(ledger: Reader, model: str | None) -> dict[int, _OpenedReview]:
    found: dict[int, _OpenedReview] = {}
    covering: dict[int, _OpenedReview] = {}

    def open_review(record: Record, about: str) -> _OpenedReview:
        facts = record.model_dump(include={"kind", "model", "version", "event_at"})
        found[record.index] = _OpenedReview(ReviewItem(review=record.index, about=about, **facts), [])
        return found[record.index]

    def cover(review: _OpenedReview, number: int) -> None:
        review.holds.append(number)
        covering[number] = review

    searched = (kinds.INCIDENT, kinds.ROLLBACK, kinds.ACTION, kinds.REVIEW, kinds.ASSIGNMENT)
    for record in ledger.records(kind=searched, model=model):
        if record.kind == kinds.ROLLBACK:
            rollback = record.read(RolledBack)
            cover(open_review(record, f"Rolled back to version {rollback.live}: {rollback.reason}"), record.index)
        elif record.kind == kinds.INCIDENT:
            incident = record.read(Incident)
            if incident.holds_back:
                cover(found[incident.joins] if incident.joins else open_review(record, ""), record.index)
            for number in covering.keys() & {record.index, *record.refers_to}:
                review = covering[number]
                review.incidents[number] = incident
                # While one of them still fires, the drift is not over.
                first, *others = sorted(review.incidents.values(), key=lambda each: each.state == "resolved")
                about = f"{wording.subject(first, *others)}. {wording.alert_text(first, None, *others)}"
                review.item = review.item.but(about=about)
        elif record.kind == kinds.ACTION and (action := record.read(Action)).incident in covering:
            review = covering[action.incident]
            if action.rollback in found and review.item.state == "open":
                cover(review, found.pop(action.rollback).item.review)
            is_news = action.step != "review-opened" or action.in_place_of_rollback or not review.item.done
            review.item = review.item.but(done=action.message) if is_news else review.item
        elif record.kind == kinds.REVIEW:
            decided = record.read(Review)
            for number in found.keys() & decided.closes:
                found[number].item = found[number].item.but(
                    state=decided.decision,
                    by=decided.by,
                    approved_by=who_acted(ledger, record).approved_by,
                    reason=decided.reason,
                )
        elif record.kind == kinds.ASSIGNMENT and (assigned := record.read(Assigned)).review in found:
            review = found[assigned.review]
            review.item = review.item.but(
                owner=assigned.owner or review.item.owner, due=assigned.due or review.item.due
            )
    return found


def close_reviews(
    ledger: Writer, numbers: Sequence[int], by: str | None, decision: ReviewDecision, reason: str
) -> list[ClosedReviews]:
    """One record for each version. What was upheld can be cleared later; what was cleared is final."""
    by = ledger.actor if ledger.team.has_started else by
    require_real("a review", reason, by=by)
    decided = validated(Review, {"closes": [], "clears": [], "by": by, "decision": decision, "reason": reason})
    covering = {number: each for each in _reviews(ledger, None).values() for number in each.holds}
    by_version: dict[tuple[str | None, str | None], dict[int, _OpenedReview]] = {}
    for number in sorted(set(numbers)):
        if number not in covering:
            raise NotFoundError(f"there is no review {number}. `fairpolicy review list` shows those that are open")
        item = covering[number].item
        if item.state in ("cleared", decision):
            raise RefusedError(f"review {number} was {item.state} by {quoted(item.by)} already")
        if decision == "cleared" and (cause := _still_firing(ledger, covering[number])):
            raise RefusedError(cause)
        by_version.setdefault((item.model, item.version), {})[item.review] = covering[number]
    closed = []
    for (model, version), reviews in by_version.items():
        closes = sorted(number for each in reviews.values() for number in each.holds)
        summary = f"Review {', '.join(map(str, reviews))} {decision} by {by}: {reason}"
        body = decided.but(closes=closes, clears=closes if decision == "cleared" else [])
        record = submit(ledger, NewRecord(kinds.REVIEW, summary, body, model, version, decision, refers_to=closes))
        holds = {covering[hold.record].item.review for hold in read_dossier(ledger, model, version).holds}
        closed.append(ClosedReviews(record=record, reviews=list(reviews), still_held_by=sorted(holds)))
    return closed


def why_not_cleared(ledger: Reader, holds: Collection[int]) -> str | None:
    """For a request that was made some time ago."""
    for review in (each for each in _reviews(ledger, None).values() if set(each.holds) & set(holds)):
        if review.item.state == "cleared":
            return f"review {review.item.review} was cleared already"
        if cause := _still_firing(ledger, review):
            return cause
    return None


def _still_firing(ledger: Reader, review: _OpenedReview) -> str | None:
    """Unless the breach cannot be measured any more, or its version has left production since."""
    model, version = review.item.model or "", review.item.version
    tick = ledger.latest(kind=kinds.TICK, model=model)
    unmeasured = tick.read(Ticked).unmeasured if tick else []
    left = (ends.record for live, ends in pairwise(production_history(ledger, model)) if live.version == version)
    left_in = max(left, default=-1)
    firing = [
        incident
        for number, incident in review.incidents.items()
        if incident.state == "firing" and number > left_in
        if (version, incident.rule, incident.attribute) not in unmeasured
    ]
    if not firing:
        return None
    return (
        f"review {review.item.review} cannot be cleared while {wording.subject(*firing)}. Mend the cause, or roll back."
        f" To live with it takes a waiver (`fairpolicy waiver grant {model} {version or NO_VERSION}`), which ends the"
        " incident at the monitor's next run"
    )
