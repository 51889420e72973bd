"""A decision log: any source or, for a folder, just the files that a stretch of time needs.

The times that each file spans are kept in an index, so that a tick costs the same after a year as after
a month. The index is only a cache: without it, it is made again.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from fairpolicy.core.errors import InputError, ReadError
from fairpolicy.core.files import write_text
from fairpolicy.evidence.sources.files.source import files_in
from fairpolicy.evidence.sources.timestamps import AmbiguousDateError
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.ingest.log_query import LATEST, LogRows, Span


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


class Log:
    def __init__(self, data: object, plan: Plan, horizon: int, index: Path | None = None) -> None:
        self._data, self._plan, self._horizon = data, plan, horizon
        self._order = plan.settings.date_order
        self._files, self._outcome_files = _files(data), _files(plan.settings.outcomes)
        self._opened: dict[tuple[Path, ...] | None, LogRows] = {}
        self._spans: dict[_File, Span] | None = None
        if isinstance(data, str | Path) and os.path.isdir(data) and (index or not self._files):  # noqa: PTH112
            self._spans = self._indexed(index) if index else {}
            spans = self._spans.values()
            self.span = Span(min(it.first for it in spans), max(it.last for it in spans)) if spans else None
        else:
            self.span = self._open(None).span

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
    def tells_changes(self) -> bool:
        """A table does not say which of its rows are new."""
        return bool(self._files)

    def rows(self, since: int, until: int) -> LogRows | None:
        """At least the rows from `since` to just before `until`."""
        if self._spans is None:
            return self._open(None) if self.span else None
        # A row that brings an outcome repeats an id of months before, and must not count as a new application.
        settings = self._plan.settings
        everything = settings.id and self._plan.columns.has_outcomes and not settings.outcomes
        paths = [
            it.path for it, span in self._spans.items() if everything or (span.last >= since and span.first < until)
        ]
        return self._open(tuple(paths)) if paths else None

    def _open(self, paths: tuple[Path, ...] | None) -> LogRows:
        if paths not in self._opened:
            try:
                rows = LogRows(self._data if paths is None else paths, self._plan, self._order, self._horizon)
            except AmbiguousDateError:
                if paths is None:
                    raise
                self._open(None)
                rows = LogRows(paths, self._plan, self._order, self._horizon)
            self._opened, self._order = {paths: rows}, rows.order
        return self._opened[paths]

    def _indexed(self, index: Path) -> dict[_File, Span]:
        settings = self._plan.settings
        read_as = [str(Path(str(self._data)).resolve()), settings.time, settings.time_zone, settings.date_order]
        known: dict[str, Any] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads(index.read_bytes())
            if saved["read_as"] == read_as:
                known, self._order = dict(saved["files"]), saved["order"]
        names = {each: f"{each.path} {each.size} {each.changed_at}" for each in self._files}
        spans = {name: known[name] for name in names.values() if name in known}
        for batch in _batches([each for each in self._files if names[each] not in known]):
            span = self._open(tuple(each.path for each in batch)).span
            spans |= {names[each]: span for each in batch}
        if spans.keys() != known.keys():
            with suppress(InputError):
                write_text(index, json.dumps({"read_as": read_as, "order": self._order, "files": spans}))
        return {each: Span(*span) for each, name in names.items() if (span := spans[name])}
