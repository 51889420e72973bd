"""Finding the rows of a log that cannot be read, and when they were written."""

from collections import Counter
from functools import cached_property

from fairpolicy.core.errors import LimitError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import name_key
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
        return f"SELECT *, {self._tick_of(f'GREATEST({above}, {below})')} AS fp_near FROM ({numbered}) AS numbered"

    def _tick_of(self, time: str) -> str:
        return f"(({time} // {self._plan.step}) * {self._plan.step})"

    def broken_lines(self, file: str, mended: Mended, since: int, until: int) -> list[Unreadable]:
        """Those of some time, where these rows are all of the file's. If they cannot be dated, all."""
        lines, times = mended.lines, Counter[int]()
        if self.has_neighbours:
            # A broken line takes the date of the row below it or, at the file's end, of the last.
            places = [max(1, each) for each in mended.rows_below]
            rows = f"SELECT COUNT(*) OVER () - fp_row + 1 AS place, fp_near FROM ({self._with_neighbours()}) AS near"
            wanted = f"place IN (SELECT UNNEST({sorted(set(places))}))"
            near = dict(self._source.run(f"SELECT * FROM ({rows}) AS placed WHERE {wanted}"))
            first = self._rows.span.first if self._rows.span else 0
            dated = sorted((int(near.get(place, first)), line) for place, line in zip(places, lines, strict=True))
            dated = [(at, line) for at, line in dated if since <= at < until]
            lines, times = [line for _, line in dated], Counter(at for at, _ in dated)
        cause = "is no whole row: it was cut short, or has run into the next"
        return [Unreadable(len(lines), file, f"line {lines[-1]}", None, cause, times=times)] if lines else []

    @cached_property
    def _untimed_ticks(self) -> list[tuple[int, int, int, str]]:
        """Each tick that has untimed rows, with their number, and the position and the fault of the last."""
        totals = f"fp_near, COUNT(*), MAX(fp_row), ARG_MAX({self._untimed_fault}, fp_row)"
        rows = f"({self._with_neighbours()}) AS near WHERE {self._rows.is_untimed}"
        return self._source.run(f"SELECT {totals} FROM {rows} GROUP BY fp_near ORDER BY fp_near")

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
        if not self.has_neighbours:
            first = self._source.first(self._rows.clocked, self._untimed_fault, self._rows.is_untimed)
            return [self._untimed(self._rows.rows_untimed, *first)]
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
                Unreadable(sum(times.values()), source.name, place, column, check.cause, str(value or ""), times)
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

    def readable(self) -> str:
        """The rows of this model that have a time, and no value that cannot be used."""
        if not self.has_bad_values:
            return self._rows.timed
        rows, checks = self._checked(self._rows.timed)
        kept = ", ".join(each.sql for each in self._rows.kept)
        faulty = " OR ".join([*(f"({check.condition})" for check in checks), "FALSE"])
        return f"SELECT {kept}, fp_at FROM ({rows}) AS checked WHERE CASE WHEN {faulty} THEN FALSE ELSE TRUE END"
