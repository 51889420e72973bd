"""Finding the rows of a log that cannot be read, and when they were written."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from fairpolicy.core.errors import LimitError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import column_key, name_key
from fairpolicy.evidence.sources.base import text_literal
from fairpolicy.evidence.tally.labels import rare_labels, written
from fairpolicy.evidence.tally.result_rows import Check
from fairpolicy.evidence.tally.selection import known_number
from fairpolicy.monitor.ingest.log_sources import View
from fairpolicy.monitor.ingest.timed_rows import EARLIEST, TimedRows
from fairpolicy.monitor.ingest.unreadable import Unreadable, checked_rows
from fairpolicy.monitor.ingest.whole_lines import Mended

BINS = 10
MOST_VERSIONS = 200
OF_ITS_VERSION, OF_ANY_VERSION, OF_ANY_MODEL, FOR_ONE_ATTRIBUTE = range(4)
"""The kinds of lost row. The last is still judged on its other attributes."""


class _Untimed(NamedTuple):
    """The rows with no time or no model that have the same neighbours, with the position and the fault of the last."""

    near: int
    earlier: int | None
    has_no_model: bool
    rows: int
    position: int
    fault: str


class RowChecks:
    def __init__(self, rows: TimedRows) -> None:
        self._rows, self._plan, self._source = rows, rows.plan, rows.source
        self.has_failed = False

    @property
    def has_bad_values(self) -> bool:
        """As far as is known. Most logs have none, and to look for one costs a pass of its own."""
        return self.has_failed or bool(self._version_checks)

    @property
    def has_neighbours(self) -> bool:
        """Whether a row with no time can be dated by those around it. A table's rows have no order."""
        return self._rows.span is not None and not self._source.is_remote

    def _with_neighbours(self) -> str:
        """Every row, with the later of the times next to it: an old row that came late must not hide a new fault."""
        numbered = (
            f"SELECT *, {self._rows.at} AS fp_at, ROW_NUMBER() OVER () AS fp_row FROM ({self._rows.clocked}) AS clocked"
        )
        above, below = (f"LAST_VALUE(fp_at IGNORE NULLS) OVER (ORDER BY fp_row {way})" for way in ("ASC", "DESC"))
        sides = f"SELECT *, {above} AS fp_above, {below} AS fp_below FROM ({numbered}) AS numbered"
        later, earlier = (self._tick_of(f"{end}(fp_above, fp_below)") for end in ("GREATEST", "LEAST"))
        earlier = f"CASE WHEN fp_above IS NOT NULL AND fp_below IS NOT NULL THEN {earlier} END"
        return f"SELECT *, {later} AS fp_near, {earlier} AS fp_earlier FROM ({sides}) AS sides"

    def _tick_of(self, time: str) -> str:
        return f"(({time} // {self._plan.step}) * {self._plan.step})"

    def broken_lines(self, file: str, mended: Mended, since: int, until: int) -> list[Unreadable]:
        """Those of some time, where these rows are all of the file's. If they cannot be dated, all."""
        lines, times, between = mended.lines, Counter[int](), Counter[tuple[int, int]]()
        if self.has_neighbours:
            places = [each + above for each in mended.rows_below for above in (0, 1)]
            rows = f"SELECT COUNT(*) OVER () - fp_row + 1 AS place, fp_near FROM ({self._with_neighbours()}) AS near"
            wanted = f"place IN (SELECT UNNEST({sorted(set(places))}))"
            near = dict(self._source.run(f"SELECT * FROM ({rows}) AS placed WHERE {wanted}"))
            first = self._rows.span.first if self._rows.span else 0
            dated = []
            for place, line in zip(mended.rows_below, lines, strict=True):
                sides = [int(near[each]) for each in (place, place + 1) if each in near]
                if since <= (at := max(sides, default=first)) < until:
                    dated.append((at, line))
                    between.update([(min(sides), at)] if len(sides) == 2 else [])
            dated.sort()
            lines, times = [line for _, line in dated], Counter(at for at, _ in dated)
        cause = "is no whole row: it was cut short, or has run into the next"
        return (
            [Unreadable(len(lines), file, f"line {lines[-1]}", None, cause, times=times, between=between)]
            if lines
            else []
        )

    @cached_property
    def _untimed_ticks(self) -> list[_Untimed]:
        keys = f"fp_near, fp_earlier, {self._rows.is_nobodys}"
        totals = f"{keys}, COUNT(*), MAX(fp_row) AS fp_last, ARG_MAX({self._untimed_fault}, fp_row)"
        rows = f"({self._with_neighbours()}) AS near WHERE {self._rows.is_untimed}"
        found = self._source.run(f"SELECT {totals} FROM {rows} GROUP BY 1, 2, 3 ORDER BY fp_near, fp_last")
        return list(map(_Untimed._make, found))

    @property
    def _untimed_fault(self) -> str:
        """SQL for a letter that says what is wrong, and then the time as it is written."""
        sorts = f"WHEN fp_clock < {EARLIEST} THEN 'e' WHEN fp_clock > {self._rows.horizon} THEN 'l' ELSE 'u'"
        as_written = f"COALESCE(CAST({self._rows.time.sql} AS VARCHAR), '')"
        return f"CASE WHEN {self._rows.is_nobodys} THEN 'm' {sorts} END || {as_written}"

    def untimed(self, since: int, until: int) -> list[Unreadable]:
        """The rows that have no time or no model, and stand among those of some time. If they cannot be dated, all."""
        if not self._rows.rows_untimed:
            return []
        found = (self._untimed_of(since, until, has_no_model=each) for each in (False, True))
        return [each for each in found if each]

    def _untimed_of(self, since: int, until: int, *, has_no_model: bool) -> Unreadable | None:
        rows, source = self._rows, self._source
        if not self.has_neighbours:
            wanted = f"{rows.is_untimed} AND {'' if has_no_model else 'NOT'} {rows.is_nobodys}"
            (count,) = source.run(f"SELECT COUNT(*) FROM ({rows.clocked}) AS clocked WHERE {wanted}")[0]
            return self._untimed(count, *source.first(rows.clocked, self._untimed_fault, wanted)) if count else None
        ticks = [it for it in self._untimed_ticks if since <= it.near < until and it.has_no_model == has_no_model]
        if not ticks:
            return None
        times, between = Counter[int](), Counter[tuple[int, int]]()
        for each in ticks:
            times[int(each.near)] += each.rows
            if each.earlier is not None:
                between[int(each.earlier), int(each.near)] += each.rows
        found = self._untimed(times.total(), source.place_of_row(ticks[-1].position), ticks[-1].fault)
        return found._replace(times=times, between=between)

    def _untimed(self, rows: int, place: str, found: str) -> Unreadable:
        sort, value, file = found[0], found[1:], self._source.name
        if sort == "m":
            return Unreadable(
                rows, file, place, self._plan.settings.model_column, "is blank", weight=self._rows.model_share
            )
        causes = {
            "e": "is before 1990, so it cannot be the time of a decision",
            "l": "is in the future. If that is meant, give an {@until} that is in the future too",
            "u": "is not a time. Write it as 2026-03-31T14:00:00Z, or with an offset such as -05:00",
        }
        return Unreadable(
            rows, file, place, self._rows.time.name, Message(causes[sort] if value.strip() else "is blank"), value
        )

    def bad_values(self, since: int, until: int) -> list[Unreadable]:
        """By column, the rows of some time that hold a value which cannot be used."""
        if self._rows.span is None:
            return []
        source = self._source
        wanted = f"fp_at >= {since} AND fp_at < {until}"
        rows, checks = self._checked(self._rows.timed)
        counts = "".join(f", COUNT(CASE WHEN {check.condition} THEN 1 END)" for check in checks)
        _, *found = source.run(f"SELECT COUNT(*){counts} FROM ({rows}) AS checked WHERE {wanted}")[0]
        failed = [check for check, count in zip(checks, found, strict=True) if count]
        self.has_failed |= bool(failed)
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
            place, value = source.first(self._checked(self._rows.in_order)[0], check.value, latest)
            faults.append(
                Unreadable(
                    sum(times.values()),
                    source.name,
                    place,
                    column,
                    check.cause,
                    str(value or ""),
                    times,
                    is_spare=column_key(column) in self._spare,
                )
            )
        return faults

    def _checked(self, rows: str) -> tuple[str, list[Check]]:
        checked, checks = checked_rows(View(self._source, rows, []), self._rows.own, BINS)
        return checked, [*checks, *self._version_checks]

    @cached_property
    def _version_checks(self) -> list[Check]:
        """Refuses too many versions. One that nobody knows and hardly any row has may be a person's name."""
        source, name = self._source, self._plan.settings.version_column
        if not name:
            return []
        sql, count = source.column(name).sql, self._rows.columns.count
        applicants = (
            f"SUM(GREATEST(COALESCE({known_number(source, self._rows.columns, count)}, 1), 1))" if count else None
        )
        text, timed = f"CAST({sql} AS VARCHAR)", f"({self._rows.timed}) AS timed"
        totals = f"SELECT {text}, {applicants or 'COUNT(*)'} FROM {timed} GROUP BY {sql} LIMIT {MOST_VERSIONS + 2}"
        found = Counter(dict(source.run(totals)))
        if len(found.keys() - {None}) > MOST_VERSIONS:
            (versions,) = source.run(f"SELECT COUNT(DISTINCT {sql}) FROM {timed}")[0]
            cause = f"names {versions:,} versions; the limit is {MOST_VERSIONS}"
            raise LimitError(cause, source.name, f"column {quoted(name)}")
        names = {value: name_key(written(value)) for value in found}
        rare = rare_labels(found, names, self._rows.known_versions, 0)
        values = ", ".join(text_literal(value) for value in found if names[value] in rare)
        cause = "is no registered version, and too few rows have it to tell it from a slip"
        return [Check(name, text, f"{text} IN ({values})", cause)] if values else []

    @cached_property
    def _spare(self) -> set[str]:
        """The keys of the columns that no approval rate needs."""
        own = self._rows.own
        return self._not_otherwise_needed([own.outcome_column, own.opened, own.decision_column and own.score])

    @cached_property
    def _banded(self) -> set[str]:
        """Those that only the approval rates of their own attributes need."""
        parts = (part for each in self._rows.own.groupings for part in each.parts)
        return self._not_otherwise_needed([part.column for part in parts if part.edges])

    def _not_otherwise_needed(self, names: list[str | None]) -> set[str]:
        own = self._rows.own
        needed = [own.decision_column or own.score, own.count, own.weight, *self._rows.selecting]
        return {column_key(each) for each in names if each} - {column_key(each) for each in needed if each}

    def _mended(self, checks: list[Check], blanked: set[str]) -> str:
        """SQL for the columns that are kept. In some, a value that cannot be used is not known."""
        selected = []
        for column in self._rows.kept:
            own = [it for it in checks if column_key(it.column) == column_key(column.name) in blanked]
            selected.append(
                f"CASE WHEN {_any(own)} THEN NULL ELSE {column.sql} END AS {column.sql}" if own else column.sql
            )
        return ", ".join(selected)

    def _needed(self, checks: list[Check]) -> list[Check]:
        return [each for each in checks if column_key(each.column) not in self._spare | self._banded]

    def readable(self) -> str:
        """The rows of this model that have a time, and all that an approval rate needs."""
        if not self.has_bad_values:
            return self._rows.timed
        rows, checks = self._checked(self._rows.timed)
        kept, faulty = self._mended(checks, self._spare | self._banded), _any(self._needed(checks))
        return f"SELECT {kept}, fp_at FROM ({rows}) AS checked WHERE CASE WHEN {faulty} THEN FALSE ELSE TRUE END"

    def lost(self, since: int, until: int) -> str:
        """The rows of some time that an approval rate misses, each with its `fp_kind` and `fp_count` of applicants."""
        own, source = self._rows, self._source
        dated = f"SELECT *, FALSE AS fp_untimed FROM ({own.timed}) AS timed"
        if own.rows_untimed and self.has_neighbours:
            times = f"COALESCE(fp_at, fp_near) AS fp_at, {own.is_untimed} AS fp_untimed"
            dated = f"SELECT {self._mended([], set())}, {times} FROM ({self._with_neighbours()}) AS near"
            dated += f" WHERE fp_at IS NOT NULL OR {own.is_untimed}"
        rows, checks = self._checked(dated)
        kinds = {
            OF_ANY_MODEL: own.is_nobodys,
            OF_ANY_VERSION: _any(self._version_checks),
            OF_ITS_VERSION: f"fp_untimed OR {_any(self._needed(checks))}",
            FOR_ONE_ATTRIBUTE: _any([each for each in checks if column_key(each.column) in self._banded]),
        }
        kind = " ".join(f"WHEN {condition} THEN {number}" for number, condition in kinds.items())
        count = "1"
        if name := own.own.count:
            bad = _any([each for each in checks if each.column == name])
            count = f"CASE WHEN {bad} THEN {self.usual_applicants} ELSE {source.number(source.column(name))} END"
        bands = {column_key(part.column) for each in own.own.groupings for part in each.parts if part.edges}
        selected = f"{self._mended(checks, bands)}, fp_at, CASE {kind} END AS fp_kind, {count} AS fp_count"
        wanted = f"fp_kind IS NOT NULL AND fp_at >= {since} AND fp_at < {until}"
        return f"SELECT * FROM (SELECT {selected} FROM ({rows}) AS checked) AS sorted WHERE {wanted}"

    @cached_property
    def usual_applicants(self) -> int:
        """Those of the average row, for one whose count cannot be read."""
        source, name = self._source, self._rows.own.count
        if not name:
            return 1
        count = source.number(source.column(name))
        (mean,) = source.run(f"SELECT AVG({count}) FROM ({self.readable()}) AS readable")[0]
        return max(1, round(mean or 0))


def _any(checks: list[Check]) -> str:
    return " OR ".join([*(f"({check.condition})" for check in checks), "FALSE"])
