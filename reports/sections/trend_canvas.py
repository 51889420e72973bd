"""What all charts over time share: their axis, the days with no data, the incidents and changes of version."""

from collections.abc import Sequence
from datetime import datetime
from math import ceil
from typing import NamedTuple

from fairpolicy.core.formatting import beside_limit
from fairpolicy.core.normalise import name_key
from fairpolicy.core.time import DAY
from fairpolicy.reports.context.incidents import Breach
from fairpolicy.reports.context.periods import runs
from fairpolicy.reports.context.quarter import QuarterContext
from fairpolicy.reports.render import charts
from fairpolicy.schemas.base import Interval

WORST_KEY = ("worst", "An incident's worst figure")
_LABEL_ROOM = 0.17
"""Of a chart's width. Of two incidents that end closer than this, only the worse has its figure beside it."""
_LETTER = 0.026
"""Of a chart's width."""
_DAYS_FOR_MONTHS = 60


def time_scale(context: QuarterContext) -> charts.Scale:
    """In days from the quarter's start. The days that are still to come get no room."""
    start, low, high = context.quarter.start, context.first_drawn, max(1, ceil(context.quarter.place(context.now)))
    days = {number: start + number * DAY for number in range(low, high)}
    if len(days) >= _DAYS_FOR_MONTHS:
        ticks = [number for number, day in days.items() if day.day == 1]
    else:
        ticks = list(range(low, high, ceil(len(days) / 4)))
    return charts.Scale([low, high], lambda tick: f"{days[int(tick)].day} {days[int(tick)]:%b}", ticks=ticks)


class _Event(NamedTuple):
    day: float
    style: str
    version: str

    @property
    def label(self) -> str:
        name = f"v{self.version}" if self.version[:1].isdigit() else self.version
        name = name if len(name) <= 14 else f"{name[:13]}\N{HORIZONTAL ELLIPSIS}"
        return f"back to {name}" if self.style == "rollback" else name


class Canvas:
    """What all the charts of one attribute share: the days with no data, the breaches, and changes of version."""

    def __init__(self, context: QuarterContext, attribute: str | None) -> None:
        """With no attribute, those of the whole model."""
        self._context, self.x = context, time_scale(context)
        with_data: set[int] = set()
        self.events: list[_Event] = []
        for offset, part in context.drawn:
            assert part.measured
            quarter = part.quarter
            by_group = part.measured.cells.get(attribute, {}).values() if attribute else [part.measured.days]
            with_data |= {offset + int(quarter.place(day)) for days in by_group for day in days}
            self.events += [
                _Event(self._place(each.start), "rollback" if each.by == "rollback" else "promotion", each.version)
                for each in part.periods
                if each.start >= quarter.start and self._place(each.start) >= self.x.low
            ]
        self.missing = runs([at for at in range(int(self.x.low), int(self.x.high)) if at not in with_data])
        # One that runs into this quarter is told as this quarter has it.
        breaches = {it.case.changes[0].index: it for _, part in context.drawn for it in part.breaches}.values()
        # An incident on the whole model has no attribute, and concerns every group.
        self.breaches = [
            each
            for each in breaches
            if name_key(each.incident.attribute or attribute) == name_key(attribute)
            and self._place(each.incident.resolved_at or context.now) >= self.x.low
        ]

    def _place(self, moment: datetime) -> float:
        return (moment - self._context.quarter.start) / DAY

    def span(self, breach: Breach) -> Interval:
        """Wide enough to be seen."""
        incident, least = breach.incident, (self.x.high - self.x.low) / 180
        start = min(max(self._place(incident.since), self.x.low), self.x.high - least)
        return start, max(start + least, min(self._place(incident.resolved_at or self._context.now), self.x.high))

    def worst(self, breaches: Sequence[Breach]) -> list[tuple[Interval, float]]:
        return [(self.span(each), each.worst) for each in breaches if each.worst is not None]

    def plot(
        self, description: str, y: charts.Scale, size: tuple[int, int], breaches: Sequence[Breach], *, labels: bool
    ) -> charts.Plot:
        plot = charts.Plot(description, self.x, y, size, top=18 if labels and self.events else 8)
        if breaches:
            plot.shade("incident", [(self.span(each), None) for each in breaches])
        plot.shade("missing", [(span, None) for span in self.missing])
        free_until = float("inf")
        for each in reversed(self.events):
            reach = len(each.label) * _LETTER * (self.x.high - self.x.low) / 2
            has_room = labels and each.day + reach <= free_until
            free_until = each.day - reach if has_room else free_until
            plot.event(each.day, each.style, each.label if has_room else "")
        return plot

    def key(self) -> list[tuple[str, str]]:
        styles = {each.style for each in self.events} | {"missing"} | ({"incident"} if self.breaches else set())
        meanings = {"incident": "Incident", "promotion": "Promotion", "rollback": "Rollback", "missing": "No data"}
        return [(style, meaning) for style, meaning in meanings.items() if style in styles]


def mark_worst(plot: charts.Plot, worst: Sequence[tuple[Interval, float]], limit: float) -> None:
    labelled: list[float] = []
    for span, value in sorted(worst, key=lambda each: -abs(each[1] - limit)):
        has_room = all(abs(span[1] - end) >= _LABEL_ROOM * (plot.x.high - plot.x.low) for end in labelled)
        labelled += [span[1]] * has_room
        plot.level(span, value, beside_limit(value, limit) if has_room else "")
