"""The charts of a search for alternatives: the gap against each measure of utility."""

from collections.abc import Callable, Iterator

from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import Block, Charts, Key, Panel
from fairpolicy.reports.render.phrases import percent_tick
from fairpolicy.schemas.records.search import Search

# By field of a trial: its title, the text of a tick, and 1 where more is better.
_MEASURES: dict[str, tuple[str, Callable[[float], str], int]] = {
    "auc": ("AUC", "{:g}".format, 1),
    "bad_rate": ("Bad rate of the approved", percent_tick, -1),
    "profit": ("Profit per applicant", "{:,.12g}".format, 1),
}


def frontier_charts(search: Search, gap: str) -> Iterator[Block]:
    if panels := [panel for measure in _MEASURES if (panel := _panel(search, gap, measure))]:
        yield Charts(panels, "medium")
        marks = [("estimate", "Passes all rules"), ("partial", "Does not")]
        yield Key([*marks, ("series", "The frontier"), ("beyond", "Beyond the limit")])


def _panel(search: Search, gap: str, measure: str) -> Panel | None:
    (title, tick, sign), focus = _MEASURES[measure], search.focus
    points = {
        each.number: (getattr(each, measure), each.gap)
        for each in search.trials
        if each.gap is not None and getattr(each, measure) is not None
    }
    if not points:
        return None
    limit = charts.Limit(focus.limit, focus.bound)
    is_ratio = focus.metric in METRICS and METRICS[focus.metric].kind == "ratio"
    x = charts.Scale([worth for worth, _ in points.values()], tick, least_span=0.004)
    y = charts.Scale([*(value for _, value in points.values()), *charts.around(limit, ratio=is_ratio)])
    plot = charts.Plot(f"{gap} against {title}. The table has the figures.", x, y, (360, 230), title, gap, top=14)
    plot.limit(limit)
    fairer, frontier = 1 if focus.bound == "at_least" else -1, list[tuple[float, float]]()
    for worth, value in sorted(points.values(), key=lambda point: (-sign * point[0], -fairer * point[1])):
        if not frontier or fairer * value > fairer * frontier[-1][1]:
            frontier.append((worth, value))
    plot.line(frontier)
    for style, passes in (("partial", False), ("series", True)):
        plot.dots([at for it, at in points.items() if (search.trials[it].outcome == "pass") == passes], style, 3.2)
    if 0 in points:
        plot.mark(*points[0], "Baseline", "before")
    if search.shown and search.shown in points:
        is_passing = search.trials[search.shown].outcome == "pass"
        plot.mark(*points[search.shown], f"No. {search.shown}", "chosen" if is_passing else "partial", below=True)
    return Panel(f"The gap against the {title if title == 'AUC' else title.lower()}", plot.svg())
