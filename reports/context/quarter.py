"""A quarter of one model's life in production, as the ledger has it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cached_property
from hashlib import sha256
from itertools import chain
from typing import NamedTuple, Self

from fairpolicy.core.errors import SettingError
from fairpolicy.core.normalise import name_key
from fairpolicy.core.time import DAY
from fairpolicy.engine.judge import judge, judge_figures
from fairpolicy.engine.policy.selection import strictest_needs
from fairpolicy.engine.rules.production import quarter_end, quarter_of
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.tally.model import UNIT, GroupTally, Tally
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.state.incidents import TALLY_FILE, IncidentHistory, day_records, incident_histories
from fairpolicy.registry.deployment_history import live_during, production_history
from fairpolicy.registry.dossier import read_dossier
from fairpolicy.registry.reviews import review_items
from fairpolicy.reports.context.incidents import Breach, read_breaches
from fairpolicy.reports.context.periods import Periods, periods_of
from fairpolicy.reports.suppression.figures import NOT_KNOWN, People
from fairpolicy.reports.suppression.redacted_verdict import redacted_verdict
from fairpolicy.reports.suppression.redacted_view import RedactedEvidence, redact
from fairpolicy.reports.suppression.withholding import FigureOf
from fairpolicy.schemas.evidence import Cell, DataIdentity, Evidence, ModelIdentity, Outcome, Settings
from fairpolicy.schemas.policy import EvidenceNeeds, Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import DayTally, Incident
from fairpolicy.schemas.results.versions import Period, ReviewItem
from fairpolicy.schemas.verdict import Verdict

CellsByDay = dict[str, dict[date, list[Cell]]]
"""By group, then by day."""
_SPELLINGS = (r"(?P<year>\d{4})[ /-]?Q(?P<number>[1-4])", r"Q(?P<number>[1-4])[ /-]?(?P<year>\d{4})")


class Quarter(NamedTuple):
    name: str
    """Such as 2026Q3. Quarters are of the calendar, in UTC."""

    @classmethod
    def parse(cls, text: str) -> Self:
        for spelling in _SPELLINGS:
            if (found := re.fullmatch(spelling, text.strip().upper(), re.ASCII)) and 1900 < int(found["year"]) < 9999:
                return cls(f"{found['year']}Q{found['number']}")
        raise SettingError("{text!q} is not a quarter. Write it as 2026Q3", text=text)

    @classmethod
    def of(cls, moment: datetime) -> Self:
        return cls(quarter_of(moment))

    @property
    def before(self) -> "Quarter":
        return Quarter.of(self.start - DAY)

    @property
    def start(self) -> datetime:
        return datetime(int(self.name[:4]), 3 * int(self.name[-1]) - 2, 1, tzinfo=UTC)

    @property
    def end(self) -> datetime:
        return quarter_end(self.name)

    @property
    def title(self) -> str:
        return f"{self.name[4:]} {self.name[:4]}"

    @property
    def days(self) -> list[date]:
        return [(self.start + number * DAY).date() for number in range((self.end - self.start).days)]

    def place(self, moment: datetime | date) -> float:
        """In days from its start, and within it."""
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time(), UTC)
        return (min(max(moment, self.start), self.end) - self.start) / DAY


@dataclass(frozen=True)
class Measured:
    """The days of a quarter that the monitor tallied, and all of them together."""

    records: list[Record]
    tallies: list[DayTally]
    cells: dict[str, CellsByDay]
    """By attribute."""
    evidence: Evidence

    @cached_property
    def days(self) -> list[date]:
        """Those with a decision. A day whose rows were all left out has no data."""
        return sorted({each.day for each in self.tallies if each.overall})


def read_measured(ledger: Reader, model: str, quarter: Quarter) -> Measured | None:
    records = day_records(ledger, model, quarter.start.date(), quarter.end.date())
    tallies = [ledger.parsed(record, TALLY_FILE, DayTally) for record in records]
    if not any(each.overall for each in tallies):
        return None
    latest = tallies[-1]
    tallies = [each if each.bins == latest.bins else _without_bins(each) for each in tallies]
    versions = {each.version for each in tallies}
    identity = ModelIdentity(name=model, version=latest.version if len(versions) == 1 else None)
    digest = sha256("".join(record.files[TALLY_FILE] for record in records).encode()).hexdigest()
    data = DataIdentity(source=quarter.name, kind="rows", sha256=digest)
    settings = Settings(columns=latest.columns, bins=latest.bins)
    cells = _cells_by_day(tallies)
    tally = Tally(GroupTally.of(cell for each in tallies for cell in each.overall))
    for attribute, groups in cells.items():
        tally.attributes[attribute] = {
            name or None: GroupTally.of(chain.from_iterable(days.values())) for name, days in groups.items()
        }
    for each in chain.from_iterable(day.left_out for day in tallies):
        tally.left_out[each.reason] += round(each.rows * UNIT)
    return Measured(records, tallies, cells, measure_tally(tally, settings, data, identity))


def ranking_of(tallies: Sequence[DayTally]) -> Counter[tuple[float, Outcome]]:
    """Empty unless every day with outcomes has one, as it does while a limit on the AUC is watched."""
    ranking = Counter[tuple[float, Outcome]]()
    if all(day.ranking or all(cell.outcome == "unknown" for cell in day.overall) for day in tallies):
        for score, outcome, weight in chain.from_iterable(day.ranking for day in tallies):
            ranking[score, outcome] += round(weight * UNIT)
    return ranking


def _cells_by_day(tallies: Sequence[DayTally]) -> dict[str, CellsByDay]:
    """An attribute or group keeps the first of its spellings."""
    cells: dict[str, CellsByDay] = {}
    spellings: dict[tuple[str, ...], str] = {}
    for tally in tallies:
        for each in tally.attributes:
            attribute = spellings.setdefault((name_key(each.name),), each.name)
            groups = cells.setdefault(attribute, {})
            for name, found in (*each.groups.items(), (NOT_KNOWN, each.unknown)):
                if found:
                    group = spellings.setdefault((attribute, name_key(name)), name)
                    groups.setdefault(group, {}).setdefault(tally.day, []).extend(found)
    return cells


def _without_bins(day: DayTally) -> DayTally:
    """Bins of different widths cannot be added, so such a day counts in everything but calibration."""

    def plain(cells: list[Cell]) -> list[Cell]:
        return [cell.but(bin=None, score_sum=0, squared_score_sum=0) for cell in cells]

    attributes = [
        each.but(groups={name: plain(cells) for name, cells in each.groups.items()}, unknown=plain(each.unknown))
        for each in day.attributes
    ]
    return day.but(overall=plain(day.overall), attributes=attributes)


@dataclass(frozen=True)
class QuarterContext:
    """All that one dashboard is drawn from."""

    model: str
    quarter: Quarter
    now: datetime
    policies: Sequence[Policy]
    measured: Measured | None
    before: Measured | None
    periods: list[Period]
    incidents: list[IncidentHistory]
    breaches: list[Breach]
    """Those of the incidents that raised an alert, with their figures."""
    open_reviews: list[ReviewItem]
    """Opened before the quarter's end, and open now."""
    reviewed: dict[int, Incident]
    """The incident of each open review, by the review's number."""
    dossier: Dossier
    leading_up: "QuarterContext | None" = None
    """The quarter before, where charts go back into it. It withholds what its own page would, so nothing new shows."""

    @property
    def drawn(self) -> list[tuple[int, "QuarterContext"]]:
        """The quarters that the charts draw, each with the day on which it starts, counted from this one's start."""
        earlier = self.leading_up
        return [*([(-len(earlier.quarter.days), earlier)] if earlier and earlier.measured else []), (0, self)]

    @cached_property
    def first_drawn(self) -> int:
        """With the quarter before, the charts span as many days as a quarter has, or as many as there is data for."""
        offset, first = self.drawn[0]
        if not offset:
            return 0
        starts = (start + offset for start, _ in first.over_time.of_outcomes)
        return next((each for each in starts if each >= offset + self.quarter.place(self.now)), 0)

    @cached_property
    def _judged(self) -> Verdict:
        assert self.measured
        return judge(self.measured.evidence, self.policies, self.dossier, min(self.now, self.quarter.end))

    @cached_property
    def over_time(self) -> Periods:
        assert self.measured
        cells: dict[People, dict[int, list[Cell]]] = {People(): {}}
        number = {day: at for at, day in enumerate(self.quarter.days)}
        for tally in (each for each in self.measured.tallies if each.overall):
            cells[People()].setdefault(number[tally.day], []).extend(tally.overall)
        for attribute, groups in self.measured.cells.items():
            for name, days in groups.items():
                cells[People(attribute, name)] = {number[day]: found for day, found in days.items()}
        return periods_of(self.measured.evidence, cells, self.needs)

    @cached_property
    def shown(self) -> RedactedEvidence | None:
        if self.measured is None:
            return None
        periods, harmed = self.over_time, [figure for each in self.breaches for figure in each.harmed]
        charted = periods.charted(self.policies) + self._charted_for_breaches()
        return redact(self.measured.evidence, self._judged.results, self.policies, periods.counts, charted, harmed)

    def _charted_for_breaches(self) -> list[FigureOf]:
        """The figures of all applicants together are drawn only where they had an incident."""
        metrics = (each.metric for each in self.breaches if each.metric and each.incident.attribute is None)
        measures = dict.fromkeys(measure for each in metrics for measure in METRICS[each].measures)
        return [(People(part=span), each) for each in measures for span in self.over_time.of_outcomes]

    @cached_property
    def shown_before(self) -> RedactedEvidence | None:
        if self.before is None:
            return None
        return redact(self.before.evidence, judge_figures(self.before.evidence, self.policies), self.policies)

    @cached_property
    def verdict(self) -> Verdict | None:
        """On the quarter's applications together."""
        return redacted_verdict(self._judged, self.shown, self.policies) if self.shown else None

    @property
    def interim(self) -> bool:
        return self.now < self.quarter.end

    @property
    def needs(self) -> EvidenceNeeds:
        return strictest_needs(self.policies)

    @cached_property
    def expected_days(self) -> list[date]:
        """Those with data, and whole days in production. With no promotion on record, every day that has ended."""
        measured = set(self.measured.days if self.measured else ())
        first = self.quarter.place(self.periods[0].start) if self.periods else 0
        last = self.quarter.place(self.now) - 1
        return [day for at, day in enumerate(self.quarter.days) if day in measured or first <= at <= last]

    @property
    def rests_on(self) -> list[int]:
        tallies = [record for each in (self.measured, self.before) if each for record in each.records]
        told = [record for case in self.incidents for record in (*case.changes, *(each for each, _ in case.actions))]
        told += [record for case in self.incidents for record, _ in case.reviews]
        others = [each.record for each in self.periods] + [each.review for each in self.open_reviews]
        return list(dict.fromkeys([*(record.index for record in (*tallies, *told)), *others]))


def read_quarter(
    ledger: Reader, model: str, quarter: Quarter, policies: Sequence[Policy], now: datetime, *, compare: bool = True
) -> QuarterContext:
    """Without `compare`, the quarter before is not read."""
    measured = read_measured(ledger, model, quarter)
    version = measured.evidence.model.version if measured else None
    cases = incident_histories(ledger, model, quarter.start, quarter.end)
    reviews = [it for it in review_items(ledger, model, now) if it.state == "open" and it.event_at < quarter.end]
    return QuarterContext(
        model,
        quarter,
        now,
        policies,
        measured,
        read_measured(ledger, model, quarter.before) if compare else None,
        live_during(production_history(ledger, model), quarter.start, quarter.end),
        cases,
        read_breaches(ledger, model, cases, policies, now),
        reviews,
        {it.review: ledger.record(it.review).read(Incident) for it in reviews if it.kind == kinds.INCIDENT},
        read_dossier(ledger, model, version),
    )
