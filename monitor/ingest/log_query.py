"""A log's rows made ready for the tally: timed, without repeats, and joined to their outcomes."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from fairpolicy.core.errors import InputError, LimitError, SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import column_key, name_key
from fairpolicy.evidence.sources.base import Column, Source, number_literal, text_literal
from fairpolicy.evidence.sources.timestamps import TimeColumn, find_zone, zone_offset
from fairpolicy.evidence.tally.labels import rare_labels, written
from fairpolicy.evidence.tally.model import Tally, add_up
from fairpolicy.evidence.tally.result_rows import Check
from fairpolicy.evidence.tally.run import OnRare, count_in_parts
from fairpolicy.evidence.tally.selection import has_repeated_ids, known_id, known_number, values_by_side
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS
from fairpolicy.monitor.detection.tick_loop import DeploymentEvent, LedgerSnapshot
from fairpolicy.monitor.ingest.log_sources import Held, TallyView, View, open_finished
from fairpolicy.monitor.ingest.unreadable import Unreadable, checked_rows
from fairpolicy.monitor.ingest.whole_lines import Mended
from fairpolicy.schemas.columns import Columns, DateOrder, Selection

BINS = 10
MOST_VERSIONS = 200
EARLIEST, LATEST = 631_152_000, 4_102_444_800  # 1990 and 2100
_USUAL_MODEL_COLUMNS = ("model", "model_name", "model_id")

Detail = Literal["decisions", "outcomes", "scores", "ranking"]
"""Of a tally. Each costs more than the one before. That of "outcomes" is good only for its totals."""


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


def wanted_columns(plan: Plan, columns: Columns) -> list[str]:
    settings = plan.settings
    named = settings.time, settings.id, settings.version_column, settings.model_column, columns.weight
    own = columns.but(good_payer=None, bad_payer=None) if settings.outcomes else columns
    return [*own.names_read, *filter(None, named)]


class LogRows:
    def __init__(self, source: Source, reading: Reading, order: DateOrder | None, *, hold: bool) -> None:
        """With `hold`, the columns that are needed are read into memory once, and not at each query."""
        self._plan, self._horizon, settings = reading.plan, reading.horizon, reading.plan.settings
        self._known_versions = set(map(name_key, reading.versions))
        self._columns = columns = _columns_in(source, reading)
        self.not_in_log = [name for name in self._plan.columns.attribute_names if name not in columns.attribute_names]
        self._outcome = columns.outcome_column
        self._own = _without_outcomes(columns) if settings.outcomes else columns
        self._wanted = wanted_columns(self._plan, columns)
        source.require(self._wanted)
        source.use_decimal_mark(columns.decimal_mark)
        self._file = source
        self._kept = list(dict.fromkeys([*map(source.column, self._wanted), *self._unnamed_model_columns(source)]))
        self._source = source = Held(source, self._kept) if hold else source
        self._time = source.column(settings.time or "")
        times = TimeColumn(source, self._time, order)
        self.order = times.order
        clock, offset = f"CAST({times.clock} AS DOUBLE)", f"CAST({times.offset} AS BIGINT)"
        self._clocked = f"SELECT *, {clock} AS fp_clock, {offset} AS fp_offset FROM {times.relation}"
        self._id_sql = settings.id and _id_in(source, settings.id)
        if isinstance(source, Held):
            # Times and ids are slow to parse, so they are held as they come out.
            named = source.column(settings.id).sql if settings.id else None
            kept = ", ".join(f"{self._id_sql} AS {it.sql}" if it.sql == named else it.sql for it in self._kept)
            self._clocked = source.hold(f"SELECT {kept}, fp_clock, fp_offset FROM ({self._clocked}) AS clocked")
            self._id_sql = named
        self._has_repeats: bool | None = None
        self._has_faults = False
        self._outcomes: Source | None = None
        self.rows_read = 0
        self.rows_untimed = 0
        """The rows that have no time, or no model."""
        self._refuse_pooling()
        self.span = self._survey()

    def _unnamed_model_columns(self, source: Source) -> list[Column]:
        named = list(map(column_key, self._wanted))
        usual = [key for key in map(column_key, _USUAL_MODEL_COLUMNS) if key not in named]
        return [] if self._plan.settings.model_column else [it for it in source.columns if column_key(it.name) in usual]

    def _is_model(self, column: Column) -> str:
        return self._source.is_one_of(f"COALESCE(CAST({column.sql} AS VARCHAR), '')", {self._plan.model.lower()})

    def _refuse_pooling(self) -> None:
        for column in self._unnamed_model_columns(self._file):
            ours, blank = self._is_model(column), self._source.is_blank(column.sql)
            kinds = f"SELECT DISTINCT {ours} FROM {self._source.relation} WHERE NOT {blank}"
            if len(self._source.run(kinds)) > 1:
                cause = "names other models beside {model!q}, whose rows would be pooled. Give {@model_column:{column}}"
                place = f"column {quoted(column.name)}"
                raise SettingError(cause, self._source.name, place, model=self._plan.model, column=column.name)

    def _survey(self) -> Span | None:
        source, settings = self._source, self._plan.settings
        zone, model = find_zone(settings.time_zone), settings.model_column and source.column(settings.model_column)
        empty = " AND ".join(source.is_blank(source.column(name).sql) for name in self._wanted)
        timely = f"fp_clock BETWEEN {EARLIEST} AND {self._horizon}"
        ours, nobodys = (self._is_model(model), source.is_blank(model.sql)) if model else ("TRUE", "FALSE")
        self._usable = f"{timely} AND {ours}"
        fault = f"CASE WHEN {self._usable} THEN FALSE WHEN {ours} OR {nobodys} THEN NOT ({empty}) ELSE FALSE END"
        at = f"CASE WHEN {self._usable} THEN fp_clock - COALESCE(fp_offset, 0) END"
        timed = f"SELECT {at} AS fp_at, CASE WHEN {fault} THEN 1 END AS fp_fault FROM ({self._clocked}) AS clocked"
        totals = "COUNT(fp_fault), COUNT(fp_at), MIN(fp_at), MAX(fp_at)"
        faulty, usable, first, last = source.run(f"SELECT {totals} FROM ({timed}) AS timed")[0]
        self.rows_read, self.rows_untimed = faulty + usable, faulty
        self._is_untimed, self._is_nobodys, self._at = fault, nobodys, "CAST(NULL AS BIGINT)"
        if first is None:
            return None
        offset = zone_offset(zone, "fp_clock", int(first) - 2 * DAY_SECONDS, int(last) + 30 * DAY_SECONDS)
        at = f"CASE WHEN {self._usable} THEN CAST(FLOOR(fp_clock) AS BIGINT) - COALESCE(fp_offset, {offset}) END"
        self._at, kept = at, ", ".join(each.sql for each in self._kept)
        self._in_order = f"SELECT {kept}, {at} AS fp_at FROM ({self._clocked}) AS clocked"
        """Every row, so that each keeps its place. One that is not to be read has no time."""
        self._timed = self._in_order
        if faulty or model:
            self._timed = f"SELECT * FROM ({self._in_order}) AS in_order WHERE fp_at IS NOT NULL"
        if zone:
            first, last = source.run(f"SELECT MIN(fp_at), MAX(fp_at) FROM ({self._timed}) AS timed")[0]
        return Span(int(first), int(last))

    @property
    def has_neighbours(self) -> bool:
        """Whether a row with no time can be dated by those around it. A table's rows have no order."""
        return self.span is not None and not self._source.is_remote

    def _with_neighbours(self) -> str:
        """Every row, with the later of the times next to it: an old row that came late must not hide a new fault."""
        numbered = f"SELECT *, {self._at} AS fp_at, ROW_NUMBER() OVER () AS fp_row FROM ({self._clocked}) AS clocked"
        above, below = (f"LAST_VALUE(fp_at IGNORE NULLS) OVER (ORDER BY fp_row {way})" for way in ("ASC", "DESC"))
        return f"SELECT *, {self._tick_of(f'GREATEST({above}, {below})')} AS fp_near FROM ({numbered}) AS numbered"

    def _tick_of(self, time: str) -> str:
        return f"(({time} // {self._plan.step}) * {self._plan.step})"

    def count(self, since: int, until: int) -> int:
        """Of the rows that have a time."""
        if self.span is None:
            return 0
        wanted = f"fp_at >= {since} AND fp_at < {until}"
        return int(self._source.run(f"SELECT COUNT(*) FROM ({self._timed}) AS timed WHERE {wanted}")[0][0])

    def broken_lines(self, file: str, mended: Mended, since: int, until: int) -> list[Unreadable]:
        """Those of some time, where these rows are all of the file's. If they cannot be dated, all."""
        lines, times = mended.lines, Counter[int]()
        if self.has_neighbours:
            # A broken line takes the date of the row below it or, at the file's end, of the last.
            places = [max(1, each) for each in mended.rows_below]
            rows = f"SELECT COUNT(*) OVER () - fp_row + 1 AS place, fp_near FROM ({self._with_neighbours()}) AS near"
            wanted = f"place IN (SELECT UNNEST({sorted(set(places))}))"
            near = dict(self._source.run(f"SELECT * FROM ({rows}) AS placed WHERE {wanted}"))
            first = self.span.first if self.span else 0
            dated = sorted((int(near.get(place, first)), line) for place, line in zip(places, lines, strict=True))
            dated = [(at, line) for at, line in dated if since <= at < until]
            lines, times = [line for _, line in dated], Counter(at for at, _ in dated)
        cause = "is no whole row: it was cut short, or has run into the next"
        return [Unreadable(len(lines), file, f"line {lines[-1]}", None, cause, times=times)] if lines else []

    @cached_property
    def _untimed_ticks(self) -> list[tuple[int, int, int, str]]:
        """Each tick that has untimed rows, with their number, and the position and the fault of the last."""
        totals = f"fp_near, COUNT(*), MAX(fp_row), ARG_MAX({self._untimed_fault}, fp_row)"
        rows = f"({self._with_neighbours()}) AS near WHERE {self._is_untimed}"
        return self._source.run(f"SELECT {totals} FROM {rows} GROUP BY fp_near ORDER BY fp_near")

    @property
    def _untimed_fault(self) -> str:
        """SQL for a letter that says what is wrong, and then the time as it is written."""
        sorts = f"WHEN fp_clock < {EARLIEST} THEN 'e' WHEN fp_clock > {self._horizon} THEN 'l' ELSE 'u'"
        return f"CASE WHEN {self._is_nobodys} THEN 'm' {sorts} END || COALESCE(CAST({self._time.sql} AS VARCHAR), '')"

    def untimed(self, since: int, until: int) -> list[Unreadable]:
        """The rows that have no time or no model, and stand among those of some time. If they cannot be dated, all."""
        if not self.rows_untimed:
            return []
        if not self.has_neighbours:
            first = self._source.first(self._clocked, self._untimed_fault, self._is_untimed)
            return [self._untimed(self.rows_untimed, *first)]
        ticks = [each for each in self._untimed_ticks if since <= each[0] < until]
        if not ticks:
            return []
        times, (*_, position, fault) = {int(at): rows for at, rows, *_ in ticks}, ticks[-1]
        return [self._untimed(sum(times.values()), self._source.place_of_row(position), fault)._replace(times=times)]

    def _untimed(self, rows: int, place: str, found: str) -> Unreadable:
        sort, value, file = found[0], found[1:], self._source.name
        if sort == "m":
            return Unreadable(rows, file, place, self._plan.settings.model_column, "is blank")
        causes = {
            "e": "is before 1990, so it cannot be the time of a decision",
            "l": "is in the future. If that is meant, give an {@until} that is in the future too",
            "u": "is not a time. Write it as 2026-03-31T14:00:00Z, or with an offset such as -05:00",
        }
        return Unreadable(
            rows, file, place, self._time.name, Message(causes[sort] if value.strip() else "is blank"), value
        )

    def bad_values(self, since: int, until: int) -> list[Unreadable]:
        """By column, the rows of some time that hold a value which cannot be used."""
        if self.span is None:
            return []
        source = self._source
        wanted = f"fp_at >= {since} AND fp_at < {until}"
        rows, checks = self._checked(self._timed)
        counts = "".join(f", COUNT(CASE WHEN {check.condition} THEN 1 END)" for check in checks)
        _, *found = source.run(f"SELECT COUNT(*){counts} FROM ({rows}) AS checked WHERE {wanted}")[0]
        failed = [check for check, count in zip(checks, found, strict=True) if count]
        self._has_faults |= bool(failed)
        faults = []
        for column in dict.fromkeys(check.column for check in failed):
            own = [check for check in failed if check.column == column]
            which = " ".join(f"WHEN {check.condition} THEN {number}" for number, check in enumerate(own))
            ticks = f"SELECT {self._tick_of('fp_at')} AS fp_tick, CASE {which} END AS fp_check FROM ({rows}) AS checked"
            totals = f"SELECT fp_tick, COUNT(*), MIN(fp_check) FROM ({ticks} WHERE {wanted}) AS ticks"
            counted = source.run(f"{totals} WHERE fp_check IS NOT NULL GROUP BY fp_tick ORDER BY fp_tick")
            if not counted:
                continue  # a table that was mended meanwhile
            times, check = {int(at): count for at, count, _ in counted}, own[counted[-1][2]]
            latest = f"{wanted} AND fp_at >= {max(times)} AND {check.condition}"
            place, value = source.first(self._checked(self._in_order)[0], check.value, latest)
            faults.append(
                Unreadable(sum(times.values()), source.name, place, column, check.cause, str(value or ""), times)
            )
        return faults

    def _checked(self, rows: str) -> tuple[str, list[Check]]:
        checked, checks = checked_rows(View(self._source, rows, []), self._own, BINS)
        return checked, [*checks, *self._version_checks]

    @cached_property
    def _version_checks(self) -> list[Check]:
        """Refuses too many versions. One that nobody knows and hardly any row has may be a person's name."""
        source, name = self._source, self._plan.settings.version_column
        if not name:
            return []
        sql, count = source.column(name).sql, self._columns.count
        applicants = f"SUM(GREATEST(COALESCE({known_number(source, self._columns, count)}, 1), 1))" if count else None
        text, timed = f"CAST({sql} AS VARCHAR)", f"({self._timed}) AS timed"
        totals = f"SELECT {text}, {applicants or 'COUNT(*)'} FROM {timed} GROUP BY {sql} LIMIT {MOST_VERSIONS + 2}"
        found = Counter(dict(source.run(totals)))
        if len(found.keys() - {None}) > MOST_VERSIONS:
            (versions,) = source.run(f"SELECT COUNT(DISTINCT {sql}) FROM {timed}")[0]
            cause = f"names {versions:,} versions; the limit is {MOST_VERSIONS}"
            raise LimitError(cause, source.name, f"column {quoted(name)}")
        names = {value: name_key(written(value)) for value in found}
        rare = rare_labels(found, names, self._known_versions, 0)
        values = ", ".join(text_literal(value) for value in found if names[value] in rare)
        cause = "is no registered version, and too few rows have it to tell it from a slip"
        return [Check(name, text, f"{text} IN ({values})", cause)] if values else []

    def _readable(self) -> str:
        """The rows of this model that have a time, and no value that cannot be used."""
        if not (self._has_faults or self._version_checks):
            return self._timed
        rows, checks = self._checked(self._timed)
        kept = ", ".join(each.sql for each in self._kept)
        faulty = " OR ".join([*(f"({check.condition})" for check in checks), "FALSE"])
        return f"SELECT {kept}, fp_at FROM ({rows}) AS checked WHERE CASE WHEN {faulty} THEN FALSE ELSE TRUE END"

    def tally(
        self,
        step: int,
        periods: Collection[int],
        snapshot: LedgerSnapshot,
        detail: Detail,
        on_rare: OnRare | None = None,
    ) -> dict[str | None, dict[int, Tally]]:
        """By version and period, the applications of some periods of `step` seconds."""
        if self.span is None or not periods:
            return {}
        try:
            counted = self._count(step, periods, snapshot, detail, on_rare)
        except InputError:
            # Most logs have no bad value, and to look for one costs a pass of its own.
            if self._has_faults or not self.bad_values(0, LATEST):
                raise
            counted = self._count(step, periods, snapshot, detail, on_rare)
        tallies: dict[str | None, dict[int, Tally]] = {}
        version_named = cache(snapshot.version_named)
        for (period, *named), tally in counted.items():
            if period is None:
                continue
            own = tallies.setdefault(version_named(named[0]) if named else self._plan.version, {})
            own[int(period)] = add_up([own[int(period)], tally]) if int(period) in own else tally
        return tallies

    def _count(
        self, step: int, periods: Collection[int], snapshot: LedgerSnapshot, detail: Detail, on_rare: OnRare | None
    ) -> dict[tuple[Any, ...], Tally]:
        columns, rows, replaced = self._columns, self._without_repeats(), list[Column]()
        if detail == "decisions" or not self._outcome:
            columns, replaced = self._without_scores(_without_outcomes(columns))
        elif detail == "outcomes":
            # One attribute, since a tally must have one.
            columns, replaced = self._without_scores(_with_attributes(columns, columns.attribute_names[:1]))
        if detail != "decisions" and self._outcome and self._plan.settings.id:
            rows, replaced = self._with_outcomes(rows), [*replaced, Column(self._outcome, "fp_outcome", "text")]
        wanted = f"fp_at >= {min(periods) * step} AND fp_at < {(max(periods) + 1) * step}"
        if len(periods) <= max(periods) - min(periods):
            wanted += f" AND fp_at // {step} IN ({', '.join(map(str, sorted(periods)))})"
        # DuckDB would copy a filter down into a file's scan, and parse each time several times over.
        if self._source.is_remote or isinstance(self._source, Held):
            # The days before are counted too, under no period, to tell a rare label from a small group.
            end, longest = (max(periods) + 1) * step, self._plan.monitoring.longest_window_days * DAY_SECONDS
            rows = f"SELECT * FROM ({rows}) AS every_row WHERE {wanted} OR fp_at BETWEEN {end - longest} AND {end}"
        version = self._version(snapshot.deployments)
        keys = [f"CASE WHEN {wanted} THEN fp_at // {step} END", *filter(None, [version])]
        view = TallyView(self._source, rows, replaced, self._in_order)
        # A look at the first rows would join all the outcomes once more, and the decisions have had that look.
        view.is_large &= detail == "decisions"
        return count_in_parts(
            view, columns, BINS, keys, may_lack_a_side=True, on_rare=on_rare, ranks=detail == "ranking"
        )

    def _version(self, deployments: Sequence[DeploymentEvent]) -> str | None:
        """SQL for a row's version: as the log names it or, failing that, the one that was live."""
        if name := self._plan.settings.version_column:
            return self._source.column(name).sql
        if self._plan.version or not deployments:
            return None
        latest_first = [
            f"WHEN fp_at >= {each.at.timestamp():.0f} THEN {text_literal(each.live)}" for each in deployments
        ]
        return f"CASE {' '.join(reversed(latest_first))} END"

    def _without_scores(self, columns: Columns) -> tuple[Columns, list[Column]]:
        """Scores in bins would make a tally for each tick a hundred times larger, so only their side is kept."""
        source, name = self._source, columns.score
        if name is None or columns.cutoff is None:
            return columns.but(score=None, score_means=None, odds=None), []
        score, cutoff = known_number(source, columns, name), number_literal(columns.cutoff)
        lowest, highest = ("-1e15", "1e15") if columns.score_is_points else (0, 1)
        side = (
            f"CASE WHEN {score} = {cutoff} THEN {cutoff} WHEN {score} BETWEEN {lowest} AND {cutoff} THEN {lowest}"
            f" WHEN {score} BETWEEN {cutoff} AND {highest} THEN {highest} END"
        )
        unknown = [each for each in columns.unknown if column_key(Selection.parse(each).column) != column_key(name)]
        replaced = Column(source.column(name).name, f"CAST({side} AS DOUBLE)", "number", "DOUBLE")
        return columns.but(odds=None, unknown=unknown), [replaced]

    def _without_repeats(self) -> str:
        """Of the rows with one id, the earliest that has a decision stays."""
        source, columns = self._source, self._columns
        if not self._plan.settings.id:
            return self._readable()
        if self._has_repeats is None:
            ids = f"SELECT {self._id_sql} AS fp_id FROM ({self._timed}) AS timed"
            repeats = source.run(f"SELECT COUNT(fp_id) - COUNT(DISTINCT fp_id) FROM ({ids}) AS ids")[0][0]
            # It also refuses a column whose repeats are different people.
            self._has_repeats = repeats > 0 and has_repeated_ids(
                View(source, self._timed, []), columns, self._plan.settings.id
            )
        rows = f"SELECT *, {self._id_sql} AS fp_id FROM ({self._readable()}) AS timed"
        if not self._has_repeats:
            return rows
        order = ["fp_at", *(source.column(name).sql for name in self._wanted)]
        if decision := columns.decision_column:
            named = {"approved": columns.approved, "declined": columns.declined}
            text, sides = values_by_side(View(source, self._readable(), []), decision, named, columns)
            order.insert(0, f"CASE WHEN {text} IN ({sides[True]}, {sides[False]}) THEN 0 ELSE 1 END")
        turn = f"ROW_NUMBER() OVER (PARTITION BY fp_id ORDER BY {', '.join(order)})"
        numbered = f"SELECT *, {turn} AS fp_turn FROM ({rows}) AS identified"
        return f"SELECT * FROM ({numbered}) AS numbered WHERE fp_turn = 1 OR fp_id IS NULL"

    def _with_outcomes(self, rows: str) -> str:
        is_apart = self._plan.settings.outcomes
        own = "NULL" if is_apart else f"CAST({self._source.column(self._outcome or '').sql} AS VARCHAR)"
        if not is_apart and not self._has_repeats:
            return f"SELECT *, {own} AS fp_outcome FROM ({rows}) AS decided"
        joined = f"({rows}) AS decided LEFT JOIN ({self._known_outcomes}) AS known ON fp_id = fp_of"
        return f"SELECT decided.*, COALESCE(fp_known, {own}) AS fp_outcome FROM {joined}"

    @cached_property
    def _known_outcomes(self) -> str:
        """An id has the outcome that any of its rows gives. Where they differ, the loan has gone bad."""
        settings, columns, name = self._plan.settings, self._columns, self._outcome or ""
        holder: Source = View(self._source, self._readable(), [])
        if settings.outcomes:
            # Kept, since the source may own a copy of its rows.
            holder = self._outcomes = open_finished(settings.outcomes, [settings.id or "", name]).source
            holder.require([settings.id or "", name])
            if holder.is_remote or self._source.is_remote:
                raise SettingError("{@outcomes} joins files. In a database, join the outcomes in the log's query")
        named = {"good_payer": columns.good_payer, "bad_payer": columns.bad_payer}
        text, sides = values_by_side(holder, name, named, columns)
        worst = ", ".join(f"MAX(CASE WHEN fp_value IN ({sides[side]}) THEN fp_value END)" for side in (False, True))
        given = f"SELECT {_id_in(holder, settings.id or '')} AS fp_of, {text} AS fp_value FROM {holder.relation}"
        known = f"SELECT fp_of, COALESCE({worst}) AS fp_known FROM ({given}) AS given GROUP BY fp_of"
        return self._source.hold(known, "fp_outcomes") if isinstance(self._source, Held) else known


def _id_in(source: Source, name: str) -> str:
    """SQL for a row's id. Most need no tidying, and to see that is several times quicker than to tidy them."""
    text = f"CAST({source.column(name).sql} AS VARCHAR)"
    is_tidy = f"REGEXP_MATCHES({text}, '^([1-9][0-9]*|[A-Za-z]+[-_]?[0-9]+|[0-9a-f]{{8}}-[-0-9a-f]+)$')"
    return f"CASE WHEN {is_tidy} THEN {text} ELSE {known_id(source, name)} END"


def _columns_in(source: Source, reading: Reading) -> Columns:
    columns, there = reading.plan.columns, {column_key(each.name) for each in source.columns}
    confirmed = [value for each in reading.registered for value in each.confirm_value]
    columns = columns.but(confirm_value=[*columns.confirm_value, *confirmed]) if confirmed else columns
    needs = {each.name: [part.column for part in each.parts] for each in columns.groupings}
    needs |= {each.column: list(each.values) for each in columns.proxies}
    kept = [name for name in needs if name not in reading.may_lack or there >= set(map(column_key, needs[name]))]
    return _with_attributes(columns, kept) if 0 < len(kept) < len(needs) else columns


def _with_attributes(columns: Columns, names: Collection[str]) -> Columns:
    groups = [str(each) for each in columns.groupings if each.name in names]
    estimated = [
        text for text, it in zip(columns.group_probabilities, columns.proxies, strict=True) if it.column in names
    ]
    return columns.overridden_by({"groups": groups, "group_probabilities": estimated})


def _without_outcomes(columns: Columns) -> Columns:
    """Weights for reject inference go with them."""
    weights = {"weight": None, "weight_means": None} if columns.weight_means == "outcomes" else {}
    return columns.but(good_payer=None, bad_payer=None, booked=None, opened=None, matures_after=None, **weights)
