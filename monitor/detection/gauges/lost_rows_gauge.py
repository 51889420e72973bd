"""A rule on approval rates, where some rows could not be read. No I/O.

Rows are seldom lost at random, so each result is tried with the decisions that would most change it.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairpolicy.engine.rules.results import new_reason
from fairpolicy.engine.rules.sufficiency import has_support
from fairpolicy.evidence.metrics.arithmetic import quotient
from fairpolicy.monitor.detection.gauges.accounts import Breach, Entries
from fairpolicy.monitor.detection.gauges.gauge import TickState
from fairpolicy.monitor.detection.gauges.rate_gauge import RateGauge
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, Floats, Positions
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.records.monitoring import Measurement

_MATTERS_FROM = 0.1
"""Of a full account. Less than that only moves a result by a tick or two."""


class LostRowsGauge(RateGauge):
    def __init__(self, *arguments: Any, lost: Floats, **options: Any) -> None:
        """`lost` are the `running_losses` of the timeline."""
        super().__init__(*arguments, **options)
        self._lost = lost
        self._explained = set(self._breaches)
        """The ticks whose breach may be no more than the rows that its own groups have lost."""
        standing = {
            tick: [each for each in found if self._stands(tick, each, with_unknown=False)]
            for tick, found in self._breaches.items()
        }
        self._breaches = {tick: found for tick, found in standing.items() if found}
        self._explained -= self._breaches.keys()

    def reading(self, tick: int) -> TickState:
        return TickState.UNMEASURED if self.is_hidden_by_lost_rows(tick) else super().reading(tick)

    def measure(self, tick: int) -> Measurement:
        if self.is_hidden_by_lost_rows(tick):
            return self._unmeasured(tick, new_reason("not-measured", Note.of("lost-rows-matter")))
        return super().measure(tick)

    def is_hidden_by_lost_rows(self, tick: int) -> bool:
        is_in_doubt = tick in self._explained or (self._windows.measured[tick] and self._may_hide_a_breach[tick])
        return tick not in self._breaches and is_in_doubt

    def rests_on_lost_rows(self, tick: int) -> bool:
        return not any(self._stands(tick, each, with_unknown=True) for each in self._breaches[tick])

    def _stands(self, tick: int, breach: Breach, *, with_unknown: bool) -> bool:
        """Whether it would be one with the best decisions. `with_unknown` takes in the lost rows of no known group."""
        at = slice(tick, tick + 1)
        start = np.maximum(self._timeline.positions(np.array([breach.onset])), self._windows.earliest[at])
        seen, best = self._as_seen_and_changed(breach.group, at, start, is_worse=False, with_unknown=with_unknown)
        seen_amounts, full, amounts = (each[:, 0, breach.reference] for each in (*seen, best))
        return bool((amounts >= full).any() or (seen_amounts - amounts < _MATTERS_FROM * full).all())

    @cached_property
    def _may_hide_a_breach(self) -> list[bool]:
        """By tick, whether a group has lost too many rows, or the worst decisions would fill an account."""
        found = self._has_lost_too_many()
        for group in range(len(self._timeline.groups)):
            for start in self._starts():
                seen, worst = self._as_seen_and_changed(group, slice(None), start, is_worse=True, with_unknown=True)
                matters = worst - seen.amounts >= _MATTERS_FROM * seen.full
                found |= ((seen.amounts < seen.full) & (worst >= seen.full) & matters).any(axis=(0, 2))
        return list(found.tolist())

    def _starts(self) -> Iterator[Positions]:
        windows = self._windows
        yield from (
            self._last_day,
            self._timeline.positions(self.ticks - windows.longest // 4),
            windows.earliest,
        )

    @property
    def _last_day(self) -> Positions:
        return np.minimum(self._windows.recent, self._timeline.positions(self.ticks - DAY_SECONDS))

    def _has_lost_too_many(self) -> NDArray[np.bool_]:
        """A group that is too small in the last day is weighed over the longest window."""
        windows = self._windows
        needs, allowed = self.subject.policy.evidence, self.monitoring.unreadable_share_at_most
        lost, rows = (
            [each[windows.end] - each[start] for start in (self._last_day, windows.earliest)]
            for each in (self._lost[:, :-1], windows.base[0] + self._lost[:, :-1])
        )
        lately = has_support(rows[0], needs)
        too_many = np.where(lately, lost[0] > allowed * rows[0], lost[1] > allowed * rows[1])
        return np.asarray((too_many & has_support(rows[1], needs) & ~windows.aside).any(axis=1))

    def _as_seen_and_changed(
        self, group: int, ticks: slice, start: Positions, *, is_worse: bool, with_unknown: bool
    ) -> tuple[Entries, Floats]:
        """What some windows add to a group's accounts, and what they would with the lost rows all on one side."""
        windows = self._windows
        end = windows.end[ticks]
        lost = self._lost[end] - self._lost[start]
        rows, weight = (each[end] - each[start] for each in windows.base[:2])
        added = (lost[:, :-1] + with_unknown * lost[:, -1:]) * quotient(weight, rows, 0)
        own_are_counted = is_worse == (self.subject.rule.at_least is None and not self._metric.is_gap)
        are_counted = (np.arange(added.shape[1]) == group) == own_are_counted
        seen = windows.entries(ticks, *windows.excess(group, ticks, start, end))
        changed = windows.excess(group, ticks, start, end, added, added * are_counted)
        return seen, windows.entries(ticks, *changed).amounts
