"""A log's rows, each with its time, and without those of other models."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from fairpolicy.core.normalise import name_key
from fairpolicy.evidence.sources.base import Column, Source
from fairpolicy.evidence.sources.timestamps import TimeColumn, find_zone, zone_offset
from fairpolicy.evidence.tally.selection import known_id
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS
from fairpolicy.monitor.ingest.log_sources import Held, View
from fairpolicy.monitor.ingest.shared_log import ModelColumns, names_one_of
from fairpolicy.schemas.columns import Columns, DateOrder, Selection

EARLIEST, LATEST = 631_152_000, 4_102_444_800  # 1990 and 2100
_FIRST_ROWS = 1000


class Span(NamedTuple):
    """The times of the first and the last application, in seconds."""

    first: int
    last: int


class Reading(NamedTuple):
    """How a log's rows are read."""

    plan: Plan
    horizon: int
    """A time that is later is wrong."""
    may_lack: Collection[str] = ()
    """Attributes that the log once had. If their columns have gone, the rest is still read."""
    registered: Iterable[Columns] = ()
    """Of each version. A group that they confirm keeps its name, however rare."""
    versions: Collection[str] = ()
    """Those that are registered or watched, and so are no slip, however rare."""
    other_models: Collection[str] = ()
    """Those that the ledger or the configuration knows, whose rows must not be taken for this one's."""

    @property
    def selecting(self) -> list[str]:
        """The columns that choose the rows of a version as it was registered, where the monitor is given no `where`."""
        named = (Selection.parse(text).column for each in self.registered for text in each.where)
        return [] if self.plan.columns.where else list(dict.fromkeys(named))


def wanted_columns(plan: Plan, columns: Columns) -> list[str]:
    settings = plan.settings
    named = settings.time, settings.id, settings.version_column, settings.model_column, columns.weight
    own = columns.but(good_payer=None, bad_payer=None) if settings.outcomes else columns
    return [*own.names_read, *filter(None, named)]


class TimedRows:
    def __init__(self, source: Source, reading: Reading, order: DateOrder | None, *, hold: bool) -> None:
        """With `hold`, the columns that are needed are read into memory once, and not at each query."""
        self.plan, self.horizon, settings = reading.plan, reading.horizon, reading.plan.settings
        self.known_versions = set(map(name_key, reading.versions))
        self.columns = columns = _columns_in(source, reading)
        self.not_in_log = [name for name in self.plan.columns.attribute_names if name not in columns.attribute_names]
        self.own = without_outcomes(columns) if settings.outcomes else columns
        self.wanted = wanted_columns(self.plan, columns)
        self.selecting = list(filter(source.has_column, reading.selecting))
        self.wanted += self.selecting
        self.selecting += [Selection.parse(each).column for each in columns.where]
        self.not_in_log += [name for name in reading.selecting if not source.has_column(name)]
        source.require(self.wanted)
        source.use_decimal_mark(columns.decimal_mark)
        model_columns = ModelColumns(source, self.plan, self.wanted, reading.other_models)
        self.kept = list(dict.fromkeys([*map(source.column, self.wanted), *model_columns.suspects]))
        self.source: Source
        self.time, self.is_held = source.column(settings.time or ""), hold
        self.id_sql = settings.id and self.id_in(source, settings.id)
        if hold:
            self._hold(source, order)
        else:
            times = TimeColumn(source, self.time, order)
            self.source, self.order, self.clocked = source, times.order, _clocked(times)
        self.rows_read = 0
        self.rows_untimed = 0
        """The rows that have no time, or no model."""
        self.model_share = 1.0
        """This model's, of the rows that name one."""
        model_columns.refuse_pooling(self.source)
        self.span = self._survey(source)

    def _hold(self, files: Source, order: DateOrder | None) -> None:
        """Times and ids are slow to parse, so they are held as they come out."""
        raw = ", ".join(each.sql for each in self.kept)
        if self.id_sql:
            self.kept.append(Column("fp_key", "fp_key", "text"))
        held = Held(files, self.kept, f"SELECT {raw} FROM {files.relation} LIMIT {_FIRST_ROWS}")
        kept = f"{raw}, {self.id_sql} AS fp_key" if self.id_sql else raw
        self.source, self.order, self.id_sql = held, order, self.id_sql and "fp_key"
        text = f"CAST({self.time.sql} AS VARCHAR)"

        def hold(rows: str) -> None:
            self.clocked = held.hold(f"SELECT {kept}, fp_clock, fp_offset FROM ({rows}) AS clocked")

        def has_any(condition: str) -> bool:
            return bool(held.run(f"SELECT 1 FROM {held.relation} WHERE {condition} LIMIT 1"))

        # Most logs write every time as their first rows do, with the year first. Those take one pass, and not two.
        if has_any(f"NOT REGEXP_MATCHES({text}, '^[0-9]{{4}}-')"):
            held.hold(f"SELECT {raw} FROM {files.relation}")
        else:
            hold(_clocked(TimeColumn(held, self.time, order)).replace(held.relation, files.relation))
            if not has_any(f"fp_clock IS NULL AND {text} IS NOT NULL"):
                return
        times = TimeColumn(View(held, f"SELECT {raw} FROM {held.relation}", []), self.time, order)
        self.order = times.order
        hold(_clocked(times))

    def id_in(self, source: Source, name: str) -> str:
        """SQL for a row's id, in the log or in its outcomes. Most need no tidying, and to see that is much quicker."""
        text = f"CAST({source.column(name).sql} AS VARCHAR)"
        is_tidy = f"REGEXP_MATCHES({text}, '^([1-9][0-9]*|[A-Za-z]+[-_]?[0-9]+|[0-9a-f]{{8}}-[-0-9a-f]+)$')"
        # Never by DuckDB's HASH, which is the same for 2026030200000002 and 2026030500000009.
        return f"CASE WHEN {is_tidy} THEN {text} ELSE {known_id(source, name)} END"

    def _survey(self, files: Source) -> Span | None:
        source, settings = self.source, self.plan.settings
        zone, model = find_zone(settings.time_zone), settings.model_column and source.column(settings.model_column)
        empty = " AND ".join(source.is_blank(source.column(name).sql) for name in self.wanted)
        timely = f"fp_clock BETWEEN {EARLIEST} AND {self.horizon}"
        ours, nobodys = (
            (names_one_of(source, model, [self.plan.model]), source.is_blank(model.sql)) if model else ("TRUE", "FALSE")
        )
        self._usable = f"{timely} AND {ours}"
        fault = f"CASE WHEN {self._usable} THEN FALSE WHEN {ours} OR {nobodys} THEN NOT ({empty}) ELSE FALSE END"
        at = f"CASE WHEN {self._usable} THEN fp_clock - COALESCE(fp_offset, 0) END"
        theirs = f"CASE WHEN NOT ({ours} OR {nobodys}) THEN 1 END AS fp_theirs"
        found = f"{at} AS fp_at, CASE WHEN {fault} THEN 1 END AS fp_fault, {theirs}, fp_clock"
        timed = f"SELECT {found} FROM ({self.clocked}) AS clocked"
        totals = "COUNT(fp_fault), COUNT(fp_at), COUNT(fp_theirs), MIN(fp_at), MAX(fp_at), COUNT(*) - COUNT(fp_clock)"
        faulty, usable, others, first, last, timeless = source.run(f"SELECT {totals} FROM ({timed}) AS timed")[0]
        if timeless:
            # In a log, the same header again stays as an unreadable row. One with other columns is refused.
            files.drop_repeated_headers()
        self.model_share = usable / (usable + others) if usable else 1
        self.rows_read, self.rows_untimed = faulty + usable, faulty
        self.is_untimed, self.is_nobodys, self.at = fault, nobodys, "CAST(NULL AS BIGINT)"
        if first is None:
            return None
        offset = zone_offset(zone, "fp_clock", int(first) - 2 * DAY_SECONDS, int(last) + 30 * DAY_SECONDS)
        at = f"CASE WHEN {self._usable} THEN CAST(FLOOR(fp_clock) AS BIGINT) - COALESCE(fp_offset, {offset}) END"
        self.at, kept = at, ", ".join(each.sql for each in self.kept)
        self.in_order = f"SELECT {kept}, {at} AS fp_at FROM ({self.clocked}) AS clocked"
        """Every row, so that each keeps its place. One that is not to be read has no time."""
        self.timed = self.in_order
        if faulty or model:
            self.timed = f"SELECT * FROM ({self.in_order}) AS in_order WHERE fp_at IS NOT NULL"
        if zone:
            first, last = source.run(f"SELECT MIN(fp_at), MAX(fp_at) FROM ({self.timed}) AS timed")[0]
        return Span(int(first), int(last))

    def count_by_tick(self, until: int) -> dict[int, int]:
        """Of the rows that have an earlier time, by the start of their tick."""
        if self.span is None:
            return {}
        ticks = f"SELECT fp_at // {self.plan.step} AS fp_tick FROM ({self.timed}) AS timed WHERE fp_at < {until}"
        counted = self.source.run(f"SELECT fp_tick, COUNT(*) FROM ({ticks}) AS ticks GROUP BY fp_tick")
        return {int(tick) * self.plan.step: rows for tick, rows in counted}

    def count(self, since: int, until: int) -> int:
        """Of the rows that have a time."""
        if self.span is None:
            return 0
        wanted = f"fp_at >= {since} AND fp_at < {until}"
        return int(self.source.run(f"SELECT COUNT(*) FROM ({self.timed}) AS timed WHERE {wanted}")[0][0])


def _clocked(times: TimeColumn) -> str:
    clock, offset = f"CAST({times.clock} AS DOUBLE)", f"CAST({times.offset} AS BIGINT)"
    return f"SELECT *, {clock} AS fp_clock, {offset} AS fp_offset FROM {times.relation}"


def _columns_in(source: Source, reading: Reading) -> Columns:
    columns = reading.plan.columns
    confirmed = [value for each in reading.registered for value in each.confirm_value]
    columns = columns.but(confirm_value=[*columns.confirm_value, *confirmed]) if confirmed else columns
    needs = {each.name: [part.column for part in each.parts] for each in columns.groupings}
    needs |= {each.column: list(each.values) for each in columns.proxies}
    kept = [name for name in needs if name not in reading.may_lack or all(map(source.has_column, needs[name]))]
    return with_attributes(columns, kept) if 0 < len(kept) < len(needs) else columns


def with_attributes(columns: Columns, names: Collection[str]) -> Columns:
    groups = [str(each) for each in columns.groupings if each.name in names]
    estimated = [
        text for text, it in zip(columns.group_probabilities, columns.proxies, strict=True) if it.column in names
    ]
    return columns.overridden_by({"groups": groups, "group_probabilities": estimated})


def without_outcomes(columns: Columns) -> Columns:
    """Weights for reject inference go with them."""
    weights = {"weight": None, "weight_means": None} if columns.weight_means == "outcomes" else {}
    return columns.but(good_payer=None, bad_payer=None, booked=None, opened=None, matures_after=None, **weights)
