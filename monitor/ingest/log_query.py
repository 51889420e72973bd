"""A log's rows made ready for the tally: timed, without repeats, and joined to their outcomes."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fairpolicy.core.errors import DataError, InputError, LimitError, SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.holdout.ids import id_text
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.sources.base import Column, Source, number_literal, text_literal
from fairpolicy.evidence.sources.timestamps import TimeColumn, find_zone, zone_offset
from fairpolicy.evidence.tally.labels import read_sides, refuse_identifiers
from fairpolicy.evidence.tally.model import Tally, add_up
from fairpolicy.evidence.tally.query import columns_read, sides_column
from fairpolicy.evidence.tally.run import count_in_parts
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS
from fairpolicy.monitor.detection.tick_loop import DeploymentEvent, LedgerSnapshot, Tallies
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import DataIdentity
from fairpolicy.schemas.monitor_settings import DateOrder

BINS = 10
MOST_VERSIONS = 200
MOST_ROWS_OF_AN_ID = 500
_SHARED_IDS_AT_MOST = 0.25
EARLIEST, LATEST = 631_152_000, 4_102_444_800  # 1990 and 2100


class Span(NamedTuple):
    """The times of the first and the last application, in seconds."""

    first: int
    last: int


class _View(Source):
    """A source's rows, through a subquery."""

    def __init__(self, source: Source, rows: str, replaced: Sequence[Column]) -> None:
        self._source, self.name, self.relation = source, source.name, f"({rows}) AS log_rows"
        self.marks, self.is_remote, self.is_large = source.marks, source.is_remote, source.is_large
        names = {column_key(column.name) for column in replaced}
        self.columns = [*(each for each in source.columns if column_key(each.name) not in names), *replaced]

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        return self._source.run(sql)

    def total(self, whole_number: str) -> str:
        return self._source.total(whole_number)

    def identify(self) -> Callable[[], DataIdentity]:
        return self._source.identify()


class LogRows:
    def __init__(self, data: object, plan: Plan, order: DateOrder | None, horizon: int) -> None:
        """Refuses a time that cannot be read, or that is later than `horizon`."""
        self._plan, settings, columns = plan, plan.settings, plan.columns
        self._outcome = sides_column(columns.good_payer, columns.bad_payer)
        self._own = _without_outcomes(columns) if settings.outcomes else columns
        named = settings.time, settings.id, settings.version_column, columns.weight
        self._wanted = [*columns_read(self._own), *filter(None, named)]
        self._source = source = open_source(data, self._wanted)
        source.require(self._wanted)
        source.use_decimal_mark(columns.decimal_mark)
        self._time = source.column(settings.time or "")
        times = TimeColumn(source, self._time, order)
        self.order = times.order
        clock, offset = f"CAST({times.clock} AS DOUBLE)", f"CAST({times.offset} AS BIGINT)"
        self._clocked = f"SELECT *, {clock} AS fp_clock, {offset} AS fp_offset FROM {times.relation}"
        self._has_repeats: bool | None = None
        self.span = self._survey(horizon)

    def _survey(self, horizon: int) -> Span | None:
        source, zone = self._source, find_zone(self._plan.settings.time_zone)
        empty = " AND ".join(source.is_blank(source.column(name).sql) for name in self._wanted)
        fault = f"CASE WHEN fp_clock BETWEEN {EARLIEST} AND {horizon} THEN FALSE ELSE NOT ({empty}) END"
        totals = f"MAX(CASE WHEN {fault} THEN 1 ELSE 0 END), MIN(fp_at), MAX(fp_at)"
        timed = f"SELECT *, fp_clock - COALESCE(fp_offset, 0) AS fp_at FROM ({self._clocked}) AS clocked"
        faulty, first, last = source.run(f"SELECT {totals} FROM ({timed}) AS timed")[0]
        if faulty:
            raise self._bad_time(fault, horizon)
        if first is None:
            return None
        offset = zone_offset(zone, "fp_clock", int(first) - 2 * DAY_SECONDS, int(last) + 30 * DAY_SECONDS)
        at = f"CAST(FLOOR(fp_clock) AS BIGINT) - COALESCE(fp_offset, {offset})"
        self._timed = f"SELECT *, {at} AS fp_at FROM ({self._clocked}) AS clocked"
        if zone:
            first, last = source.run(f"SELECT MIN(fp_at), MAX(fp_at) FROM ({self._timed}) AS timed")[0]
        return Span(int(first), int(last))

    def _bad_time(self, fault: str, horizon: int) -> InputError:
        text = f"COALESCE(CAST({self._time.sql} AS VARCHAR), '')"
        sort = f"CASE WHEN fp_clock < {EARLIEST} THEN 'e' WHEN fp_clock > {horizon} THEN 'l' ELSE 'u' END"
        place, found = self._source.first(self._clocked, f"{sort} || {text}", fault)
        causes = {
            "e": "is before 1990, so it cannot be the time of a decision",
            "l": "is in the future. If that is meant, give an {@until} that is in the future too",
            "u": "is not a time. Write it as 2026-03-31T14:00:00Z, or with an offset such as -05:00",
        }
        cause = (
            Message("{time} " + causes[found[0]], time=quoted(found[1:], 40))
            if found[1:].strip()
            else "the time is blank"
        )
        return DataError(cause, self._source.name, f"{place}, column {quoted(self._time.name)}")

    def tally(self, step: int, since: int, until: int, snapshot: LedgerSnapshot, *, outcomes: bool) -> Tallies:
        """By version and period, the applications from `since` to just before `until`."""
        if self.span is None:
            return {}
        columns = self._plan.columns
        rows, replaced = self._without_repeats(), []
        if outcomes and self._outcome and self._plan.settings.id:
            rows, replaced = self._with_outcomes(rows), [Column(self._outcome, "fp_outcome", "text")]
        elif not (outcomes and self._outcome):
            columns, replaced = self._decisions_only()
        wanted = f"fp_at >= {since} AND fp_at < {until}"
        # DuckDB would copy a filter down into the scan, and parse each time several times over.
        rows = f"SELECT * FROM ({rows}) AS every_row WHERE {wanted}" if self._source.is_remote else rows
        version = self._version(snapshot.deployments)
        keys = [f"CASE WHEN {wanted} THEN fp_at // {step} END", *filter(None, [version])]
        try:
            counted = count_in_parts(_View(self._source, rows, replaced), columns, BINS, keys, may_lack_a_side=True)
        except InputError:
            # Only the rows as they lie can give a mistake its line.
            count_in_parts(self._source, self._own, BINS, may_lack_a_side=True)
            raise

        tallies: dict[str | None, dict[int, Tally]] = {}
        for (period, *named), tally in counted.items():
            if period is None:
                continue
            own = tallies.setdefault(snapshot.version_named(named[0]) if named else self._plan.version, {})
            own[int(period)] = add_up([own[int(period)], tally]) if int(period) in own else tally
        return tallies

    def _version(self, deployments: Sequence[DeploymentEvent]) -> str | None:
        """SQL for a row's version: as the log names it or, failing that, the one that was live."""
        if name := self._plan.settings.version_column:
            sql = self._source.column(name).sql
            (count,) = self._source.run(f"SELECT COUNT(DISTINCT {sql}) FROM {self._source.relation}")[0]
            if count > MOST_VERSIONS:
                cause = f"names {count:,} versions; the limit is {MOST_VERSIONS}"
                raise LimitError(cause, self._source.name, f"column {quoted(name)}")
            return sql
        if self._plan.version or not deployments:
            return None
        latest_first = [
            f"WHEN fp_at >= {each.at.timestamp():.0f} THEN {text_literal(each.live)}" for each in deployments
        ]
        return f"CASE {' '.join(reversed(latest_first))} END"

    def _decisions_only(self) -> tuple[Columns, list[Column]]:
        """Scores in bins would make a tally for each tick a hundred times larger, so only their side is kept."""
        source, columns = self._source, _without_outcomes(self._plan.columns)
        if columns.score is None or columns.cutoff is None:
            return columns.but(score=None, score_means=None), []
        column = source.column(columns.score)
        score, cutoff = source.number(column), number_literal(columns.cutoff)
        lowest, highest = (0, 1) if columns.has_probabilities else ("-1e15", "1e15")
        side = (
            f"CASE WHEN {score} = {cutoff} THEN {cutoff} WHEN {score} BETWEEN {lowest} AND {cutoff} THEN {lowest}"
            f" WHEN {score} BETWEEN {cutoff} AND {highest} THEN {highest}"
            f" WHEN NOT {source.is_blank(column.sql)} THEN 1e300 END"
        )
        return columns, [Column(column.name, side, "number", "DOUBLE")]

    def _id(self, source: Source) -> str:
        column = source.column(self._plan.settings.id or "")
        return f"CASE WHEN NOT {source.is_blank(column.sql)} THEN {id_text(column)} END"

    def _without_repeats(self) -> str:
        """Of the rows with one id, the earliest that has a decision stays."""
        source, columns = self._source, self._plan.columns
        if not self._plan.settings.id:
            return self._timed
        if self._has_repeats is None:
            ids = f"SELECT {self._id(source)} AS fp_id FROM {source.relation}"
            self._has_repeats = bool(
                source.run(f"SELECT COUNT(fp_id) - COUNT(DISTINCT fp_id) FROM ({ids}) AS ids")[0][0]
            )
            if self._has_repeats:
                self._refuse_shared_ids(self._plan.settings.id)
        rows = f"SELECT *, {self._id(source)} AS fp_id FROM ({self._timed}) AS timed"
        if not self._has_repeats:
            return rows
        order = ["fp_at", *(source.column(name).sql for name in self._wanted)]
        if decision := sides_column(columns.approved, columns.declined):
            named = {"approved": columns.approved, "declined": columns.declined}
            text, sides = _sides(source, decision, named)
            order.insert(0, f"CASE WHEN {text} IN ({sides[True]}, {sides[False]}) THEN 0 ELSE 1 END")
        turn = f"ROW_NUMBER() OVER (PARTITION BY fp_id ORDER BY {', '.join(order)})"
        numbered = f"SELECT *, {turn} AS fp_turn FROM ({rows}) AS identified"
        return f"SELECT * FROM ({numbered}) AS numbered WHERE fp_turn = 1 OR fp_id IS NULL"

    def _refuse_shared_ids(self, name: str) -> None:
        """A number that starts again each day, say, would have most applications dropped as repeats."""
        source, columns = self._source, self._plan.columns
        # An age may move on between an application and its outcome.
        fixed = [source.column(part.column).sql for each in columns.groupings for part in each.parts if not part.edges]
        groups = [f"CASE WHEN NOT {source.is_blank(it)} THEN LOWER(TRIM(CAST({it} AS VARCHAR))) END" for it in fixed]
        differ = " OR ".join([*(f"MIN({each}) <> MAX({each})" for each in groups), f"COUNT(*) > {MOST_ROWS_OF_AN_ID}"])
        identified = f"SELECT *, {self._id(source)} AS fp_id FROM {source.relation}"
        ids = f"SELECT {differ} AS shared FROM ({identified}) AS identified WHERE fp_id IS NOT NULL GROUP BY fp_id"
        count, shared = source.run(f"SELECT COUNT(*), COUNT(CASE WHEN shared THEN 1 END) FROM ({ids}) AS ids")[0]
        if shared > count * _SHARED_IDS_AT_MOST:
            cause = (
                "{shared:,} of its {count:,} values stand for applicants of different groups, or for more than"
                " {most} rows, so it is no application's id. Give {@id} another column, or none"
            )
            raise DataError(
                Message(cause, shared=shared, count=count, most=MOST_ROWS_OF_AN_ID),
                source.name,
                f"column {quoted(name)}",
            )

    def _with_outcomes(self, rows: str) -> str:
        """An id has the outcome that any of its rows gives. Where they differ, the loan has gone bad."""
        settings, columns, name = self._plan.settings, self._plan.columns, self._outcome or ""
        holder = self._source
        if settings.outcomes:
            # Kept, since the source may own a copy of its rows.
            holder = self._outcomes = open_source(settings.outcomes, [settings.id or "", name])
            holder.require([settings.id or "", name])
            if holder.is_remote or self._source.is_remote:
                raise SettingError("{@outcomes} joins files. In a database, join the outcomes in the log's query")
        own = "NULL" if settings.outcomes else f"CAST({holder.column(name).sql} AS VARCHAR)"
        if not settings.outcomes and not self._has_repeats:
            return f"SELECT *, {own} AS fp_outcome FROM ({rows}) AS decided"
        text, sides = _sides(holder, name, {"good_payer": columns.good_payer, "bad_payer": columns.bad_payer})
        worst = ", ".join(f"MAX(CASE WHEN fp_value IN ({sides[side]}) THEN fp_value END)" for side in (False, True))
        given = f"SELECT {self._id(holder)} AS fp_of, {text} AS fp_value FROM {holder.relation}"
        known = f"SELECT fp_of, COALESCE({worst}) AS fp_known FROM ({given}) AS given GROUP BY fp_of"
        joined = f"({rows}) AS decided LEFT JOIN ({known}) AS known ON fp_id = fp_of"
        return f"SELECT decided.*, COALESCE(fp_known, {own}) AS fp_outcome FROM {joined}"


def _without_outcomes(columns: Columns) -> Columns:
    """Weights for reject inference go with them."""
    weights = {"weight": None, "weight_means": None} if columns.weight_means == "outcomes" else {}
    return columns.but(good_payer=None, bad_payer=None, **weights)


def _sides(source: Source, name: str, named: dict[str, str | None]) -> tuple[str, dict[bool, str]]:
    """SQL for a column as text, and for the lists of its favourable and unfavourable values."""
    text = f"CAST({source.column(name).sql} AS VARCHAR)"
    found = Counter(dict(source.run(f"SELECT {text}, COUNT(*) FROM {source.relation} GROUP BY 1 LIMIT 5000")))
    refuse_identifiers(name, len(found), found.total(), source.name)
    sides = read_sides(found, named, source.name, may_lack_a_side=True)
    lists = {side: [text_literal(value) for value in found if value and sides[value] is side] for side in (True, False)}
    return text, {side: ", ".join(values) or "NULL" for side, values in lists.items()}
