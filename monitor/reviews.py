"""Reviews. Each incident that fires, and each rollback, holds its version back until a person decides on it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader, Writer
from fairpolicy.monitor import wording
from fairpolicy.schemas.errors import InputError, quoted
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.monitoring import Decision, Incident, Review


class Matter(NamedTuple):
    """What a review is about. The number of its record is the review's."""

    record: Record
    about: str
    done: str | None = None
    review: Review | None = None
    """The latest decision."""

    @property
    def state(self) -> Literal["open", "cleared", "upheld"]:
        return self.review.decision if self.review else "open"


def matters(ledger: Reader, model: str | None = None) -> list[Matter]:
    found: dict[int, Matter] = {}
    for record in ledger.records(kind=(kinds.INCIDENT, kinds.ROLLBACK, kinds.ACTION, kinds.REVIEW), model=model):
        body = record.body
        if record.kind == kinds.ROLLBACK:
            found[record.index] = Matter(record, f"Rolled back to version {body['live']}: {body['reason']}")
        elif record.kind == kinds.INCIDENT:
            incident = Incident.model_validate(body)
            about = f"{wording.subject(incident)}. {wording.alert_text(incident, None)}"
            if incident.state == "firing" and not incident.warning:
                found[record.index] = Matter(record, about)
            for number in found.keys() & record.refers_to:
                found[number] = found[number]._replace(about=about)
        elif record.kind == kinds.ACTION:
            found[body["incident"]] = found[body["incident"]]._replace(done=body["message"])
        elif record.kind == kinds.REVIEW:
            for number in found.keys() & body.get("closes", []):
                found[number] = found[number]._replace(review=Review.model_validate(body))
    return list(found.values())


def close_reviews(ledger: Writer, numbers: Sequence[int], by: str, decision: Decision, reason: str) -> list[Record]:
    """One record for each version. What was upheld can be cleared later; what was cleared is final."""
    if not by.strip() or not reason.strip():
        raise InputError("a review needs the name of the person who decides, and a reason")
    known = {matter.record.index: matter for matter in matters(ledger)}
    by_version: dict[tuple[str | None, str | None], list[int]] = {}
    for number in sorted(set(numbers)):
        if number not in known:
            raise InputError(f"there is no review {number}. `fairpolicy review list` shows those that are open")
        record, _, _, review = known[number]
        if review and review.decision in ("cleared", decision):
            raise InputError(f"review {number} was {review.decision} by {quoted(review.by)} already")
        by_version.setdefault((record.model, record.version), []).append(number)
    return [
        ledger.append(
            kinds.REVIEW,
            f"Review {', '.join(map(str, closes))} {decision} by {by}: {reason}",
            Review(
                closes=closes, clears=closes if decision == "cleared" else [], by=by, decision=decision, reason=reason
            ),
            model=model,
            version=version,
            outcome=decision,
            refers_to=closes,
        )
        for (model, version), closes in by_version.items()
    ]
