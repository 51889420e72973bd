"""Reading back what the monitor recorded: each day's tally, and incidents with what came of them."""

from datetime import UTC, date, datetime, time
from typing import Literal, NamedTuple

from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Tallied
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Action, Incident, Review

TALLY_FILE = "tally.json"
MEASUREMENT_FILE = "measurement.json"
"""A `Measurement`, in each record of an incident that a tick decided."""


def day_records(ledger: Reader, model: str, first: date | None = None, end: date | None = None) -> list[Record]:
    """The record that counts for each day and version, from `first` to the day before `end`, in order of day.

    A tally is always of the whole day. Late rows and outcomes give a new one, so the last that was written counts.
    """
    since, until = (datetime.combine(day, time(), UTC) if day else None for day in (first, end))
    records = ledger.records(kind=kinds.TALLY, model=model, since=since, until=until)
    latest = {(record.event_at, record.version or ""): record for record in records}
    return [latest[key] for key in sorted(latest) if latest[key].read(Tallied).applicants]


def watched_models(ledger: Reader) -> list[str]:
    recorded = (kinds.TALLY, kinds.TICK)  # one at a time, since finding the last of a year's ticks reads them all
    return [name for name in ledger.store.values("model") if any(ledger.latest(kind=it, model=name) for it in recorded)]


class IncidentHistory(NamedTuple):
    """An incident as it stands now, and what came of it."""

    incident: Incident
    changes: list[Record]
    """A record for each change of state, with that state as its outcome."""
    actions: list[tuple[Record, Action]]
    reviews: list[tuple[Record, Review]]

    @property
    def fired(self) -> Record | None:
        return next((record for record in self.changes if record.outcome == "firing"), None)

    @property
    def drift(self) -> int | None:
        """The number of the review and the alerts that it shares with the incidents that fired beside it."""
        return (self.fired.read(Incident).joins or self.fired.index) if self.fired else None

    @property
    def action(self) -> Literal["review", "rollback"] | None:
        if not self.actions:
            return None
        return "review" if self.actions[-1][1].step == "review-opened" else "rollback"

    @property
    def what_was_done(self) -> str | None:
        return self.actions[-1][1].message if self.actions else None


def incident_histories(
    ledger: Reader, model: str, since: datetime | None = None, until: datetime | None = None
) -> list[IncidentHistory]:
    """Those that were open at some time from `since` to just before `until`, oldest first.

    Breaches have the cause "breach", and one with no `fired_at` ended within the time allowed. The rest are lapses.
    """
    found: dict[object, IncidentHistory] = {}
    key_of: dict[int, object] = {}
    for record in ledger.records(kind=(kinds.INCIDENT, kinds.LAPSE, kinds.ACTION, kinds.REVIEW), model=model):
        if record.kind == kinds.ACTION:
            action = record.read(Action)
            found[key_of[action.incident]].actions.append((record, action))
        elif record.kind == kinds.REVIEW:
            review = record.read(Review)
            for index in key_of.keys() & review.closes:
                found[key_of[index]].reviews.append((record, review))
        else:
            incident = record.read(Incident)
            key = key_of[record.index] = incident.key
            before = found.get(key, IncidentHistory(incident, [], [], []))
            found[key] = before._replace(incident=incident, changes=[*before.changes, record])

    def overlaps(incident: Incident) -> bool:
        ended_before = since is not None and incident.resolved_at is not None and incident.resolved_at < since
        return not ended_before and (until is None or incident.since < until)

    return sorted((case for case in found.values() if overlaps(case.incident)), key=lambda case: case.incident.order)
