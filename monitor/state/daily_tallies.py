"""Recording each day's tally, and revising it when late rows or outcomes change it."""

from collections.abc import Iterator
from datetime import timedelta
from hashlib import sha256
from typing import NamedTuple

from fairpolicy.evidence.tally.model import Tally, amount, reading_order
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, moment
from fairpolicy.monitor.detection.tick_loop import Tallies
from fairpolicy.monitor.ingest.log_query import BINS
from fairpolicy.monitor.state.incidents import TALLY_FILE, day_records
from fairpolicy.schemas.evidence import LeftOut
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Tallied
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import AttributeTally, DayTally

# Outcomes trickle in for years, and a record for each would swamp the ledger.
_OUTCOMES_WORTH_A_RECORD = 0.05
_LONGEST_WAIT = timedelta(days=30)


class Draft(NamedTuple):
    day: int
    version: str | None
    applicants: float
    with_outcome: float
    content: bytes
    revises: int | None


def draft_tallies(ledger: Reader | None, plan: Plan, days: Tallies, now: float) -> list[Draft]:
    """What is to be recorded. Made before the ledger is locked, since a year of days takes a while."""
    by_day: dict[int, dict[str | None, Tally]] = {}
    for version, tallies in days.items():
        for day, tally in tallies.items():
            by_day.setdefault(day, {})[version] = tally
    recorded: dict[int, dict[str | None, Record]] = {}
    for record in (
        day_records(ledger, plan.model, moment(min(by_day) * DAY_SECONDS).date()) if ledger and by_day else ()
    ):
        recorded.setdefault(int(record.event_at.timestamp()) // DAY_SECONDS, {})[record.version] = record
    return [each for day in sorted(by_day) for each in _of_day(plan, day, by_day[day], recorded.get(day, {}), now)]


def record_tallies(ledger: Writer, model: str, drafts: list[Draft]) -> None:
    for day, version, applicants, with_outcome, content, revises in drafts:
        start = moment(day * DAY_SECONDS)
        summary = f"{start:%Y-%m-%d}: {applicants:,.0f} applicants, {with_outcome:,.0f} with an outcome"
        ledger.append(
            kinds.TALLY,
            summary if revises is None else f"{summary}, in place of record {revises}",
            Tallied(applicants=applicants, with_outcome=with_outcome, revises=revises),
            model=model,
            version=version,
            files={TALLY_FILE: content},
            event_at=start,
        )


def _of_day(
    plan: Plan, day: int, tallies: dict[str | None, Tally], recorded: dict[str | None, Record], now: float
) -> Iterator[Draft]:
    counts = {version: _counts(tally) for version, tally in tallies.items()}
    applicants, with_outcome = map(sum, zip(*counts.values(), strict=True))
    bodies = [record.read(Tallied) for record in recorded.values()]
    had_applicants, had_outcome = sum(it.applicants for it in bodies), sum(it.with_outcome for it in bodies)
    # A log that is rotated loses rows, which is no reason for the ledger to lose them.
    if applicants < had_applicants or with_outcome < had_outcome:
        return
    recent = all(moment(now) - record.recorded_at < _LONGEST_WAIT for record in recorded.values())
    if (
        recent
        and applicants == had_applicants
        and 0 < with_outcome - had_outcome < _OUTCOMES_WORTH_A_RECORD * had_outcome
    ):
        return
    for version in sorted(tallies.keys() | recorded.keys(), key=lambda each: each or ""):
        content, earlier = _content(plan, day, version, tallies.get(version, Tally())), recorded.get(version)
        if earlier.files[TALLY_FILE] != sha256(content).hexdigest() if earlier else counts[version][0]:
            yield Draft(day, version, *counts.get(version, (0, 0)), content, earlier.index if earlier else None)


def _counts(tally: Tally) -> tuple[float, float]:
    return amount(tally.overall.rows()), amount(tally.overall.rows("good", "bad"))


def _content(plan: Plan, day: int, version: str | None, tally: Tally) -> bytes:
    attributes = [
        AttributeTally(
            name=name,
            groups={group: groups[group].cells() for group in sorted(filter(None, groups), key=reading_order)},
            unknown=groups[None].cells() if None in groups else [],
        )
        for name, groups in tally.attributes.items()
    ]
    content = DayTally(
        format_version=1,
        day=moment(day * DAY_SECONDS).date(),
        version=version,
        columns=plan.columns,
        bins=BINS,
        overall=tally.overall.cells(),
        attributes=attributes,
        left_out=[LeftOut(reason=reason, rows=amount(rows)) for reason, rows in sorted(tally.left_out.items())],
    )
    return b'{"format_version":1,' + content.model_dump_json(exclude_defaults=True).encode()[1:]
