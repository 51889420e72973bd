"""Reviews. Each drift that fires, and each rollback, holds its version back until a person decides on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from fairpolicy.core.errors import NotFoundError, RefusedError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import require_real
from fairpolicy.core.validation_errors import validated
from fairpolicy.engine.messages import incidents as wording
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.dossier import read_dossier
from fairpolicy.registry.waivers import NO_VERSION
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import RolledBack, Ticked
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Action, Incident, Review, ReviewDecision
from fairpolicy.schemas.results.versions import ClosedReviews, ReviewItem


def review_items(ledger: Reader, model: str | None = None) -> list[ReviewItem]:
    return [each.item for each in _reviews(ledger, model).values()]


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

    for record in ledger.records(kind=(kinds.INCIDENT, kinds.ROLLBACK, kinds.ACTION, kinds.REVIEW), model=model):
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
                    state=decided.decision, by=decided.by, reason=decided.reason
                )
    return found


def close_reviews(
    ledger: Writer, numbers: Sequence[int], by: str, decision: ReviewDecision, reason: str
) -> list[ClosedReviews]:
    """One record for each version. What was upheld can be cleared later; what was cleared is final."""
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
        if decision == "cleared":
            _refuse_while_firing(ledger, covering[number])
        by_version.setdefault((item.model, item.version), {})[item.review] = covering[number]
    closed = []
    for (model, version), reviews in by_version.items():
        closes = sorted(number for each in reviews.values() for number in each.holds)
        record = ledger.append(
            kinds.REVIEW,
            f"Review {', '.join(map(str, reviews))} {decision} by {by}: {reason}",
            decided.but(closes=closes, clears=closes if decision == "cleared" else []),
            model=model,
            version=version,
            outcome=decision,
            refers_to=closes,
        )
        holds = {covering[hold.record].item.review for hold in read_dossier(ledger, model, version).holds}
        closed.append(ClosedReviews(record=record, reviews=list(reviews), still_held_by=sorted(holds)))
    return closed


def _refuse_while_firing(ledger: Reader, review: _OpenedReview) -> None:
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
    if firing:
        cause = (
            "review {review} cannot be cleared while {breach}. Mend the cause, or roll back. To live with it takes a"
            " waiver (`fairpolicy waiver grant {model} {version}`), which ends the incident at the monitor's next run"
        )
        fields = {"review": review.item.review, "model": model, "version": version or NO_VERSION}
        raise RefusedError(Message(cause, breach=wording.subject(*firing), **fields))
