"""A decision log: any source or, for a folder, just the files that a stretch of time needs.

The times that each file spans are kept in an index, so that a tick costs the same after a year as after
a month. The index is only a cache: without it, it is made again.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fairpolicy.core.errors import InputError, ReadError
from fairpolicy.core.files import write_text
from fairpolicy.evidence.sources.files.folders import files_in
from fairpolicy.evidence.sources.files.request import Request
from fairpolicy.evidence.sources.timestamps import AmbiguousDateError
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.lost_rows import Loss
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, HOUR_SECONDS
from fairpolicy.monitor.detection.tick_loop import LedgerSnapshot
from fairpolicy.monitor.ingest.log_query import LogQuery
from fairpolicy.monitor.ingest.log_sources import Opened, read_finished
from fairpolicy.monitor.ingest.lost_rows import lost_rows
from fairpolicy.monitor.ingest.spoilt_hours import Stretches, spoilt_hours
from fairpolicy.monitor.ingest.timed_rows import LATEST, Reading, Span, TimedRows, wanted_columns
from fairpolicy.monitor.ingest.unreadable import LeftOut, TooManyUnreadableError, Unreadable, by_column
from fairpolicy.monitor.ingest.whole_lines import has_a_line
from fairpolicy.schemas.results.rare_value import RareValue

T = TypeVar("T")

_UNTIMED = "untimed"


class _File(NamedTuple):
    path: Path
    size: int
    changed_at: int


def _files(data: object) -> list[_File]:
    if not isinstance(data, str | Path) or not os.path.exists(data):  # noqa: PTH110 (may be a URL)
        return []
    try:
        paths = files_in(Path(data)) if Path(data).is_dir() else [Path(data)]
        # Moving a file in keeps the time of its last write, but not that of its last change.
        return [_File(path, it.st_size, max(it.st_mtime_ns, it.st_ctime_ns)) for path in paths for it in [path.stat()]]
    except OSError as error:
        raise ReadError(f"cannot be read: {error.strerror}", error.filename or data) from None


def _batches(files: list[_File]) -> Iterator[list[_File]]:
    """Opening a file costs more than reading it. Those early by name, which ticks seldom need, share a span."""
    end = len(files)
    while end:
        start = max(0, end - 1 - (len(files) - end) // 4)
        yield files[start:end]
        end = start


def recent_seconds(plan: Plan) -> int:
    """The stretch in which unreadable rows are weighed. In less than a day, one row of a quiet night is too many."""
    return max(DAY_SECONDS, ceil(plan.monitoring.window_hours * HOUR_SECONDS))


class Log:
    def __init__(self, data: object, reading: Reading, index: Path | None = None) -> None:
        self._data, self._reading, self._plan = data, reading, reading.plan
        self._order = self._plan.settings.date_order
        self._files, self._outcome_files = _files(data), _files(self._plan.settings.outcomes)
        self._opened: dict[tuple[Path, ...] | None, tuple[LogQuery, Opened]] = {}
        self._spans: dict[_File, Span] | None = None
        self._untimed: list[_File] = []
        """Files of which no row has a time."""
        self._surveyed = LATEST, 0
        self.outcomes_error: InputError | None = None
        """Why the days could not be counted with their outcomes, though the decisions were."""
        self.undated = 0
        """The rows that cannot be dated at all, as those of a table that have no time."""
        self.rare_values: list[RareValue] = []
        self.unfinished: set[str] = set()
        """The names of the files that were read up to their last whole line."""
        self.unreadable: dict[str | None, LeftOut] = {}
        """By column, what was left out of the files that are new, and of the hours that are being judged."""
        if isinstance(data, str | Path) and os.path.isdir(data) and (index or not self._files):  # noqa: PTH112
            self._spans = self._indexed(index) if index else {}
            spans = self._spans.values()
            self.span = Span(min(it.first for it in spans), max(it.last for it in spans)) if spans else None
        else:
            self.span = self._open(None).rows.span

    def survey(self, since: int, until: int, judged_from: int = 0, undated_before: int = 0) -> list[str]:
        """Finds the rows of some time that cannot be read. Returns the attributes and selecting columns that it lacks.

        Only the latest hours can have too many: a bad day is a small share of a month, and a mended log must be judged.
        `undated_before` rows are known to be older than those hours.
        """
        paths, self._surveyed = self._paths(since, until), (since, until)
        query, opened = (self._open(paths), self._opened[paths][1]) if paths != () else (None, None)
        bad = query.checks.bad_values(since, until) if query else []
        recent = max(0, until - recent_seconds(self._plan))
        start = min(judged_from, recent)
        found = self._in_untimed_files(start, until)
        if query and opened:
            found += self._without_time(query, opened, start, until)
        untimed = list(found)
        if query and any(max(each.times) >= start for each in bad):
            found += query.checks.bad_values(start, until)

        def read(first: int) -> float:
            timed = query.rows.count(first, until) if query else 0
            return timed + sum(each.weight * _rows_since(each, first) for each in untimed)

        if found:
            allowed, total = self._plan.monitoring.unreadable_share_at_most, ceil(read(start))
            self._leave_out(found, total)
            lately = [_weighed(each._replace(rows=_rows_since(each, recent))) for each in found if each.times]
            # Those that cannot be dated may all be of the latest hours.
            undated = [_weighed(each) for each in found if not each.times]
            self.undated = sum(each.rows for each in undated)
            old = min(undated_before, self.undated)
            lately += [each._replace(rows=self.undated - old) for each in undated[-1:]]
            total = round(read(recent)) - old
            if error := _too_many([each for each in lately if not each.is_spare], total, allowed):
                raise error
            self.outcomes_error = _too_many(lately, total, allowed) if self._plan.columns.has_outcomes else None
        return query.rows.not_in_log if query else []

    def spoilt(self, *, with_outcomes: bool = False) -> Stretches:
        """Of the rows that were last asked for, up to the end of the survey."""
        ((query, opened),), plan, until = self._opened.values(), self._plan, self._surveyed[1]
        bad = query.checks.bad_values(0, until) if query.checks.has_bad_values else []
        bad = [each for each in bad if with_outcomes or not each.is_spare]
        first = query.rows.span.first - recent_seconds(plan) if query.rows.span else 0
        untimed = self._without_time(query, opened, 0, until) + self._in_untimed_files(first, until)
        lost = [_added_up((each.times, each.weight) for each in found) for found in (bad, untimed)]
        if not any(lost):
            return []
        allowed, timed = plan.monitoring.unreadable_share_at_most, query.rows.count_by_tick(until)
        between = _added_up((each.between, each.weight) for each in untimed)
        return spoilt_hours(timed, lost[0], lost[1], plan.step, recent_seconds(plan), allowed, between)

    def losses(self, snapshot: LedgerSnapshot, periods: range) -> list[Loss]:
        """What the approval rates of some ticks miss, of the rows that were last asked for."""
        ((query, opened),), step = self._opened.values(), self._plan.step
        since, until = periods.start * step, periods.stop * step
        losses = [
            Loss(at // step, rows * query.checks.usual_applicants)
            for each in self._broken_lines(query, opened, since, until) + self._in_untimed_files(since, until)
            for at, rows in each.times.items()
        ]
        if query.rows.span and (query.checks.has_bad_values or query.rows.rows_untimed):
            losses += lost_rows(query, snapshot, periods)
        return losses

    def _leave_out(self, found: list[Unreadable], read: int) -> None:
        self.unreadable |= {each.column: LeftOut(each.note(read), sorted(each.times)) for each in by_column(found)}

    def _without_time(self, query: LogQuery, opened: Opened, since: int, until: int) -> list[Unreadable]:
        """The broken lines and the untimed rows of some time."""
        return query.checks.untimed(since, until) + self._broken_lines(query, opened, since, until)

    def _broken_lines(self, query: LogQuery, opened: Opened, since: int, until: int) -> list[Unreadable]:
        found = []
        for path, mended in opened.broken.items():
            own = query if len(self._files) == 1 else self._read((path,))[0]
            found += own.checks.broken_lines(str(path), mended, since, until)
        return found

    def _in_untimed_files(self, since: int, until: int) -> list[Unreadable]:
        """Such a file is dated by the latest row that the log had when the file was written."""
        found, spans = [], self._spans or {}
        for file in self._untimed:
            earlier = [span.last for each, span in spans.items() if each.changed_at <= file.changed_at]
            at = max(earlier, default=self.span.first if self.span else 0) // self._plan.step * self._plan.step
            if since <= at < until:
                faults = self._without_time(*self._read((file.path,)), 0, LATEST)
                found += [each._replace(times={at: each.rows}) if at else each for each in faults]
        return found

    @property
    def changed_at(self) -> int:
        return max((each.changed_at for each in self._files + self._outcome_files), default=0)

    def first_changed(self, after: int) -> int:
        """The earliest time of which the files that have changed since `after` may hold news."""
        changed = [each for each in self._files if each.changed_at > after]
        if any(each.changed_at > after for each in self._outcome_files) or (changed and self._spans is None):
            return 0
        spans = self._spans or {}
        return min((spans[each].first for each in changed if each in spans), default=LATEST)

    @property
    def is_indexed(self) -> bool:
        """Whether its files are opened as they are needed, and not all at once."""
        return self._spans is not None

    @property
    def tells_changes(self) -> bool:
        """A table does not say which of its rows are new."""
        return bool(self._files)

    def rows(self, since: int, until: int) -> LogQuery | None:
        """At least the rows from `since` to just before `until`."""
        paths = self._paths(since, until)
        return self._open(paths) if self.span and paths != () else None

    def rows_with_latest(self, since: int, until: int) -> LogQuery | None:
        """With those that were surveyed too, since it takes more than a day to tell a rare label from a small group."""
        return self.rows(min(since, self._surveyed[0]), max(until, self._surveyed[1]))

    def _paths(self, since: int, until: int) -> tuple[Path, ...] | None:
        """None for all of the log."""
        if self._spans is None:
            return None
        # A row that brings an outcome repeats an id of months before, and must not count as a new application.
        settings = self._plan.settings
        everything = settings.id and self._plan.columns.has_outcomes and not settings.outcomes
        spans = self._spans.items()
        return tuple(it.path for it, span in spans if everything or (span.last >= since and span.first < until))

    def _open(self, paths: tuple[Path, ...] | None) -> LogQuery:
        if paths not in self._opened:
            try:
                query, opened = self._read(paths)
            except AmbiguousDateError:
                if paths is None:
                    raise
                self._open(None)
                query, opened = self._read(paths)
            self._opened, self._order = {paths: (query, opened)}, query.rows.order
            self.unfinished.update(opened.unfinished)
        return self._opened[paths][0]

    def _read(self, paths: tuple[Path, ...] | None) -> tuple[LogQuery, Opened]:
        def read(opened: Opened) -> LogQuery:
            return LogQuery(TimedRows(opened.source, self._reading, self._order, hold=opened.fits_in_memory))

        wanted = [*wanted_columns(self._plan, self._plan.columns), *self._reading.selecting]
        name = None if paths is None else str(self._data)
        request = Request(wanted, self._plan.columns.column_names, is_log=True)
        return read_finished(self._data if paths is None else paths, request, read, name)

    def _indexed(self, index: Path) -> dict[_File, Span]:
        settings = self._plan.settings
        read_as = [str(Path(str(self._data)).resolve()), settings.time, settings.time_zone, settings.date_order]
        read_as += [settings.model_column, *self._plan.columns.column_names]
        known: dict[str, Any] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads(index.read_bytes())
            if saved["read_as"] == read_as:
                known, self._order = dict(saved["files"]), saved["order"]
        names = {each: f"{each.path} {each.size} {each.changed_at}" for each in self._files}
        spans = {name: known[name] for name in names.values() if name in known}
        for batch in _batches([each for each in self._files if names[each] not in known and has_a_line(each.path)]):
            paths = tuple(each.path for each in batch)
            query = self._open(paths)
            faults = self._without_time(query, self._opened[paths][1], 0, LATEST)
            self._leave_out(faults, query.rows.rows_read)
            spans |= {names[each]: query.rows.span or (_UNTIMED if faults else None) for each in batch}
        if spans.keys() != known.keys():
            with suppress(InputError):
                write_text(index, json.dumps({"read_as": read_as, "order": self._order, "files": spans}))
        self._untimed = [each for each, name in names.items() if spans.get(name) == _UNTIMED]
        return {each: Span(*span) for each, name in names.items() if (span := spans.get(name)) and span != _UNTIMED}


def _weighed(found: Unreadable) -> Unreadable:
    return found._replace(rows=round(found.rows * found.weight), weight=1)


def _added_up(found: Iterable[tuple[Mapping[T, int], float]]) -> dict[T, float]:
    """Numbers of rows, each with their weight."""
    total: dict[T, float] = {}
    for counts, weight in found:
        for key, rows in counts.items():
            total[key] = total.get(key, 0) + weight * rows
    return total


def _rows_since(found: Unreadable, since: int) -> int:
    return sum(rows for at, rows in found.times.items() if at >= since) if found.times else found.rows


def _too_many(found: list[Unreadable], read: int, allowed: float) -> TooManyUnreadableError | None:
    if (rows := sum(each.rows for each in found)) <= allowed * read:
        return None
    return TooManyUnreadableError(max(by_column(found), key=lambda each: each.rows)._replace(rows=rows), read, allowed)
