"""Groups that were in the log, and have gone from it or become unknown. No I/O."""

from datetime import datetime
from math import ceil

import numpy as np

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.rules.sufficiency import is_set_aside
from fairpolicy.evidence.metrics.arithmetic import quotient
from fairpolicy.monitor.detection.incident_state import IncidentChange, resolved
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, HOUR_SECONDS, Positions, Timeline, seconds_of
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import EvidenceNeeds
from fairpolicy.schemas.policy_monitoring import Monitoring
from fairpolicy.schemas.records.monitoring import Incident, Resolution, WatchedVersion

_EXPECTED_AT_LEAST = 25
_GONE_BELOW = 0.1
"""Of those expected. Where 25 are, chance gives so few about once in 200 million."""
_BACK_AT = 0.5


class VanishedGroups:
    def __init__(
        self, state: WatchedVersion, timeline: Timeline, ticks: Positions, monitoring: Monitoring, needs: EvidenceNeeds
    ) -> None:
        self._state, self._timeline, self._needs = state, timeline, needs
        self._places = {name_key(group): place for place, group in enumerate(timeline.groups)}
        self._end, longest = timeline.positions(ticks), monitoring.longest_window_days * DAY_SECONDS
        # A large group is missed within a day. A small one takes longer.
        soonest = ceil(monitoring.silent_hours * HOUR_SECONDS / timeline.step) * timeline.step
        self._spans = [min(soonest, longest // 4), longest // 4]
        self._starts = [timeline.positions(ticks - span) for span in self._spans]
        self._gone: dict[int, dict[int, tuple[int, float]]] = {}
        """By tick and group: the span that shows it, and the share that it had."""
        rows, earliest = timeline.rows, timeline.positions(ticks - longest)
        for number, start in reversed(list(enumerate(self._starts))):
            before, lately = rows[start] - rows[earliest], rows[self._end] - rows[start]
            shares = quotient(before, before.sum(axis=1, keepdims=True), 0)
            expected = np.minimum(before, shares * lately.sum(axis=1, keepdims=True))
            gone = (expected >= _EXPECTED_AT_LEAST) & (lately < _GONE_BELOW * expected)
            for tick, place in np.argwhere(gone[:, :-1]).tolist():
                self._gone.setdefault(tick, {})[place] = number, float(shares[tick, place])

    def tick(self, tick: int, now: datetime) -> list[IncidentChange]:
        state, attribute, changes = self._state, self._timeline.attribute, []
        if tick not in self._gone and not state.blind_spots:
            return []
        own = [each for each in state.blind_spots if (each.cause, each.attribute) == ("group", attribute)]
        missed = {name_key(each.groups[0]) for each in own}
        for place, (span, share) in self._gone.get(tick, {}).items():
            group = self._timeline.groups[place]
            is_back = self._is_back(tick, place, share)
            if (
                name_key(group) not in missed
                and not is_back
                and not self._is_set_aside(group, self._timeline.rows[self._end[tick], place])
            ):
                state.blind_spots.append(lapse := self._lapse(tick, now, place, span, share))
                changes.append(IncidentChange(lapse))
        for lapse in own:
            if resolution := self._resolution(tick, lapse):
                state.blind_spots.remove(lapse)
                changes.append(IncidentChange(resolved(lapse, now, resolution)))
        return changes

    def _is_set_aside(self, group: str, rows: float) -> bool:
        return bool(is_set_aside(self._timeline.attribute, group, rows, self._needs))

    def _resolution(self, tick: int, lapse: Incident) -> Resolution | None:
        if self._is_set_aside(lapse.groups[0], np.inf):
            return "no longer watched"
        place = self._places.get(name_key(lapse.groups[0]))
        is_missed = place is None or (place in self._gone.get(tick, {}) and self._gone[tick][place][0] == 0)
        return None if is_missed or not self._is_back(tick, place or 0, lapse.value or 0) else "recovered"

    def _is_back(self, tick: int, place: int, share: float) -> bool:
        """Whether the latest window has it at about the share that it had."""
        lately = self._timeline.rows[self._end[tick]] - self._timeline.rows[self._starts[0][tick]]
        return bool(lately[place] >= max(_BACK_AT * share * lately.sum(), _GONE_BELOW * _EXPECTED_AT_LEAST))

    def _lapse(self, tick: int, now: datetime, place: int, span: int, share: float) -> Incident:
        timeline, group = self._timeline, self._timeline.groups[place]
        lately = timeline.rows[self._end[tick]] - timeline.rows[self._starts[span][tick]]
        figures = {"found": lately[place], "expected": share * lately.sum(), "unknown": lately[-1] / lately.sum()}
        note = Note.of("group-vanished", group=group, share=share, hours=self._spans[span] / HOUR_SECONDS, **figures)
        return Incident(
            cause="group",
            version=self._state.version,
            rule=f"missing-group/{group}",
            attribute=timeline.attribute,
            state="firing",
            since=datetime.fromtimestamp(seconds_of(now) - self._spans[span], now.tzinfo),
            fired_at=now,
            value=round(share, 6),
            groups=[group],
            message=in_words(note),
        )
