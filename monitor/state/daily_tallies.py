"""Recording each day's tally, and revising it when late rows or outcomes change it."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, TypeVar

from fairpolicy.core.formatting import counted
from fairpolicy.core.normalise import name_key
from fairpolicy.evidence.tally.model import UNIT, GroupTally, Tally, amount, reading_order
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, moment
from fairpolicy.monitor.detection.tick_loop import Tallies
from fairpolicy.monitor.detection.version_watch import is_labelled
from fairpolicy.monitor.ingest.row_checks import BINS
from fairpolicy.monitor.state.incidents import TALLY_FILE, day_records
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import LeftOut
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Tallied
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import AttributeTally, DayTally

# Outcomes trickle in for years, and a record for each would swamp the ledger.
_OUTCOMES_WORTH_A_RECORD = 0.05
_LONGEST_WAIT = timedelta(days=30)

T = TypeVar("T")
ByDay = dict[int, dict[str | None, T]]
"""By the number of the day, and then by version."""


class Draft(NamedTuple):
    day: int
    version: str | None
    applicants: float
    with_outcome: float
    bad_payers: float
    content: bytes
    revises: int | None


class RecordedDays:
    """A model's daily tallies in the ledger, read only as far as they are needed, and those counted in this run."""

    def __init__(self, ledger: Ledger, plan: Plan, now: datetime) -> None:
        self._ledger, self._plan, self._now = ledger, plan, now
        self._counted: ByDay[Tally] = {}
        self.columns_of: Callable[[str | None], Columns] = lambda _: plan.columns
        """Those with which a version's days are counted."""

    @cached_property
    def _records(self) -> ByDay[Record]:
        found: ByDay[Record] = {}
        with self._ledger.read_if_any() as reader:
            for record in day_records(reader, self._plan.model) if reader else ():
                found.setdefault(int(record.event_at.timestamp()) // DAY_SECONDS, {})[record.version] = record
        return found

    @property
    def has_outcomes(self) -> bool:
        return any(record.read(Tallied).with_outcome for day in self._records.values() for record in day.values())

    def out_of_date(self, totals: Tallies) -> list[int]:
        """The days whose totals have changed by enough for a new record."""
        with self._ledger.read_if_any() as reader:
            return [
                day
                for day, tallies in _by_day(totals).items()
                if _may_revise(tallies, recorded := self._records.get(day, {}), self._now)
                and {version: _counts(tally) for version, tally in tallies.items()}
                != {version: _recorded_counts(reader, record) for version, record in recorded.items() if reader}
            ]

    def add(self, days: Tallies, replaces_from: int | None) -> None:
        """From the day `replaces_from` on, even one that has fewer applicants than its record."""
        for day, tallies in _by_day(days).items():
            recorded, replaces = self._records.get(day, {}), replaces_from is not None and day >= replaces_from
            if (replaces or _may_revise(tallies, recorded, self._now)) and not self._loses_attribute(tallies, recorded):
                self._counted[day] = tallies

    def _loses_attribute(self, tallies: dict[str | None, Tally], recorded: dict[str | None, Record]) -> bool:
        """A run that leaves an attribute out must not erase what the dashboard shows of it."""
        if not recorded:
            return False
        kept = {name_key(name) for each in tallies.values() for name, groups in each.attributes.items() if any(groups)}
        with self._ledger.read() as reader:
            days = [reader.parsed(record, TALLY_FILE, DayTally) for record in recorded.values()]
        return any(each.groups and name_key(each.name) not in kept for day in days for each in day.attributes)

    def drafts(self) -> list[Draft]:
        """What is to be recorded. Made before the ledger is locked, since a year of days takes a while."""
        days = sorted(self._counted.items())
        return [each for day, tallies in days for each in self._drafts_of(day, tallies)]

    def _drafts_of(self, day: int, tallies: dict[str | None, Tally]) -> Iterator[Draft]:
        recorded = self._records.get(day, {})
        for version in sorted(tallies.keys() | recorded.keys(), key=lambda each: each or ""):
            tally, earlier = tallies.get(version, Tally()), recorded.get(version)
            content = _content(self._plan, self.columns_of(version), day, version, tally)
            if earlier.files[TALLY_FILE] != sha256(content).hexdigest() if earlier else tally.overall:
                yield Draft(day, version, *_counts(tally), content, earlier.index if earlier else None)

    def sample(self, first: int, end: int) -> Tallies:
        """The days with outcomes that the ticks of the days `first` to `end` need."""
        monitoring, found = self._plan.monitoring, dict[str | None, dict[int, Tally]]()
        freshest: dict[str | None, int] = {}
        with self._ledger.read_if_any() as reader:
            for day in sorted(self._records.keys() | self._counted.keys(), reverse=True):
                if not first - monitoring.longest_outcome_window_days <= day < end:
                    continue
                for version, each in (self._counted.get(day) or self._records[day]).items():
                    if day <= freshest.get(version, day) - monitoring.outcome_window_days:
                        continue
                    tally = each if isinstance(each, Tally) else _read_tally(reader, each)
                    if is_labelled(tally.overall, self._plan):
                        found.setdefault(version, {})[day] = tally
                        freshest |= {version: day} if day < first and version not in freshest else {}
        return found


def _by_day(days: Tallies) -> ByDay[Tally]:
    found: ByDay[Tally] = {}
    for version, tallies in days.items():
        for day, tally in tallies.items():
            found.setdefault(day, {})[version] = tally
    return found


def _read_tally(ledger: Reader | None, record: Record) -> Tally:
    """Empty for a day with no outcome, which no sample needs."""
    if ledger is None or not record.read(Tallied).with_outcome:
        return Tally()
    day = ledger.parsed(record, TALLY_FILE, DayTally)
    attributes = {
        each.name: {name: GroupTally.of(cells) for name, cells in [*each.groups.items(), (None, each.unknown)] if cells}
        for each in day.attributes
    }
    ranking = Counter({(score, outcome): round(weight * UNIT) for score, outcome, weight in day.ranking})
    return Tally(GroupTally.of(day.overall), attributes, ranking)


def _recorded_counts(ledger: Reader, record: Record) -> tuple[float, float, float]:
    body = record.read(Tallied)
    bad_payers = _counts(_read_tally(ledger, record))[2] if body.bad_payers is None else body.bad_payers
    return body.applicants, body.with_outcome, bad_payers


def record_tallies(ledger: Writer, model: str, drafts: list[Draft]) -> None:
    for day, version, applicants, with_outcome, bad_payers, content, revises in drafts:
        start = moment(day * DAY_SECONDS)
        summary = f"{start:%Y-%m-%d}: {counted(applicants, 'applicant')}, {with_outcome:,.0f} with an outcome"
        ledger.append(
            kinds.TALLY,
            summary if revises is None else f"{summary}, in place of record {revises}",
            Tallied(applicants=applicants, with_outcome=with_outcome, revises=revises, bad_payers=bad_payers),
            model=model,
            version=version,
            files={TALLY_FILE: content},
            event_at=start,
        )


def _may_revise(tallies: dict[str | None, Tally], recorded: dict[str | None, Record], now: datetime) -> bool:
    applicants, with_outcome, _ = map(sum, zip(*map(_counts, tallies.values()), strict=True))
    bodies = [record.read(Tallied) for record in recorded.values()]
    had_applicants, had_outcome = sum(it.applicants for it in bodies), sum(it.with_outcome for it in bodies)
    # A log that is rotated loses rows, which is no reason for the ledger to lose them.
    if applicants < had_applicants or with_outcome < had_outcome:
        return False
    recent = all(now - record.recorded_at < _LONGEST_WAIT for record in recorded.values())
    is_trickle = 0 < with_outcome - had_outcome < _OUTCOMES_WORTH_A_RECORD * had_outcome
    return not (recent and applicants == had_applicants and is_trickle)


def _counts(tally: Tally) -> tuple[float, float, float]:
    overall = tally.overall
    return amount(overall.rows()), amount(overall.rows("good", "bad")), amount(overall.rows("bad"))


def _content(plan: Plan, columns: Columns, day: int, version: str | None, tally: Tally) -> bytes:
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
        columns=columns.but(as_of=None),
        bins=BINS,
        overall=tally.overall.cells(),
        attributes=attributes,
        ranking=[(*key, amount(weight)) for key, weight in sorted(tally.ranking.items()) if plan.watches_ranking],
        left_out=[LeftOut(reason=reason, rows=amount(rows)) for reason, rows in sorted(tally.left_out.items())],
    )
    return b'{"format_version":1,' + content.model_dump_json(exclude_defaults=True).encode()[1:]
