"""Reviews. Each incident that fires, and each rollback, holds its version back until a person decides on it."""

from collections.abc import Iterable, Sequence

from fairpolicy.core.errors import NotFoundError, RefusedError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import require_real
from fairpolicy.core.validation_errors import validated
from fairpolicy.engine.messages import incidents as wording
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.dossier import read_dossier
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import RolledBack
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Action, Incident, Review, ReviewDecision
from fairpolicy.schemas.results.versions import ClosedReviews, ReviewItem


def review_items(ledger: Reader, model: str | None = None) -> list[ReviewItem]:
    found: dict[int, ReviewItem] = {}

    def open_review(record: Record, about: str) -> None:
        facts = record.model_dump(include={"kind", "model", "version", "event_at"})
        found[record.index] = ReviewItem(review=record.index, about=about, **facts)

    def change(numbers: Iterable[int], **changes: str) -> None:
        found.update({number: found[number].but(**changes) for number in numbers if number in found})

    for record in ledger.records(kind=(kinds.INCIDENT, kinds.ROLLBACK, kinds.ACTION, kinds.REVIEW), model=model):
        if record.kind == kinds.ROLLBACK:
            rollback = record.read(RolledBack)
            open_review(record, f"Rolled back to version {rollback.live}: {rollback.reason}")
        elif record.kind == kinds.INCIDENT:
            incident = record.read(Incident)
            about = f"{wording.subject(incident)}. {wording.alert_text(incident, None)}"
            if incident.holds_back:
                open_review(record, about)
            change(record.refers_to, about=about)
        elif record.kind == kinds.ACTION:
            action = record.read(Action)
            change([action.incident], done=action.message)
        else:
            review = record.read(Review)
            change(review.closes, state=review.decision, by=review.by, reason=review.reason)
    return list(found.values())


def close_reviews(
    ledger: Writer, numbers: Sequence[int], by: str, decision: ReviewDecision, reason: str
) -> list[ClosedReviews]:
    """One record for each version. What was upheld can be cleared later; what was cleared is final."""
    require_real("a review", reason, by=by)
    decided = validated(Review, {"closes": [], "clears": [], "by": by, "decision": decision, "reason": reason})
    known = {each.review: each for each in review_items(ledger)}
    by_version: dict[tuple[str | None, str | None], list[int]] = {}
    for number in sorted(set(numbers)):
        if not (item := known.get(number)):
            raise NotFoundError(f"there is no review {number}. `fairpolicy review list` shows those that are open")
        if item.state in ("cleared", decision):
            raise RefusedError(f"review {number} was {item.state} by {quoted(item.by)} already")
        by_version.setdefault((item.model, item.version), []).append(number)
    closed = []
    for (model, version), closes in by_version.items():
        record = ledger.append(
            kinds.REVIEW,
            f"Review {', '.join(map(str, closes))} {decision} by {by}: {reason}",
            decided.but(closes=closes, clears=closes if decision == "cleared" else []),
            model=model,
            version=version,
            outcome=decision,
            refers_to=closes,
        )
        holds = [hold.record for hold in read_dossier(ledger, model, version).holds]
        closed.append(ClosedReviews(record=record, reviews=closes, still_held_by=holds))
    return closed
