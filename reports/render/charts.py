"""Every chart of every page, as inline SVG. page.css gives the look.

A chart holds only what its caller may show: there is no tooltip or hidden data in it.
"""

import xml.etree.ElementTree as ET
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from math import ceil, floor, log10
from typing import NamedTuple

from markupsafe import Markup

from fairpolicy.core.escaping import printable
from fairpolicy.schemas.base import Interval

Point = tuple[float, float | None]
"""No y is a gap."""


def _round_marks(low: float, high: float) -> list[float]:
    """The finest steps of 1, 2, 2.5 or 5 times a power of ten of which at most seven span the values."""
    unit = 10 ** floor(log10((high - low) / 7))
    for step in (unit * each for each in (1, 2, 2.5, 5, 10, 20)):
        first, last = floor(round(low / step, 6)), ceil(round(high / step, 6))
        if last - first <= 7:
            break
    return [float(f"{number * step:.12g}") for number in range(first, last + 1)]


class Scale:
    """From round number to round number, around all of the values."""

    def __init__(
        self,
        values: Iterable[float],
        label: Callable[[float], str] = "{:g}".format,
        ticks: Sequence[float] | None = None,
        least_span: float = 0.02,
    ) -> None:
        found = list(values) or [0.0]
        low, high = min(found), max(found)
        least_span = max(least_span, abs(high) / 1000)
        if high - low < least_span:
            low, high = (high - least_span, high) if high >= least_span else (low, low + least_span)
        self.marks = _round_marks(low, high) if ticks is None else list(ticks)
        self.low, self.high = (self.marks[0], self.marks[-1]) if ticks is None else (low, high)
        self.label = label

    def ticks(self) -> list[float]:
        """Of too many, every other one: those that are the rounder."""
        if len(self.marks) <= 5:
            return self.marks
        return self.marks[round(self.marks[0] / (self.marks[1] - self.marks[0])) % 2 :: 2]

    def project(self, value: float, start: float, end: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(start + share * (end - start), 1)

    def across(self, value: float) -> str:
        return f"{self.project(value, 0, 100)}%"


class Limit(NamedTuple):
    value: float
    bound: str
    """at_least or at_most: the side on which the rule holds."""


def around(limit: Limit | None, *, ratio: bool) -> list[float]:
    """What a scale must hold: perfect parity, the limit, and some of its far side."""
    parity = 1.0 if ratio else 0.0
    if limit is None:
        return [parity]
    room = 0.25 * abs(limit.value - parity)
    return [parity, limit.value - room if limit.bound == "at_least" else limit.value + room]


def _add(parent: ET.Element, tag: str, style: str = "", text: str = "", **attributes: object) -> ET.Element:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    element = ET.SubElement(parent, tag, named | ({"class": style} if style else {}))
    element.text = printable(text)
    return element


def _svg(style: str, description: str = "", **attributes: str) -> ET.Element:
    """Without a description it repeats the text beside it, and screen readers skip it."""
    role = {"role": "img", "aria-label": printable(description)} if description else {"aria-hidden": "true"}
    return ET.Element("svg", {"class": style, **role, **attributes})


def _markup(root: ET.Element) -> Markup:
    return Markup(ET.tostring(root, encoding="unicode"))


def _span(root: ET.Element, style: str, scale: Scale, start: float, end: float, y: float, height: float) -> None:
    width = scale.project(end, 0, 100) - scale.project(start, 0, 100)
    _add(root, "rect", style, x=scale.across(start), width=f"{max(width, 0.3):.1f}%", y=y, height=height)


def _strip(scale: Scale, limit: Limit | None) -> ET.Element:
    root = _svg("strip")
    if limit:
        beyond = (scale.low, limit.value) if limit.bound == "at_least" else (limit.value, scale.high)
        _span(root, "beyond", scale, *beyond, y=2, height=22)
    _add(root, "line", "track", x2="100%", y1=13, y2=13)
    if limit:
        _add(root, "line", "limit", x1=scale.across(limit.value), x2=scale.across(limit.value), y2=26)
    return root


def interval_strip(scale: Scale, value: float, interval: Interval | None, limit: Limit | None = None) -> Markup:
    """A value and its interval, in a table's row."""
    root = _strip(scale, limit)
    if interval:
        _span(root, "interval", scale, *interval, y=10, height=6)
    _add(root, "circle", "estimate", cx=scale.across(value), cy=13, r=5)
    return _markup(root)


def bar_strip(scale: Scale, value: float, limit: Limit | None = None) -> Markup:
    root = _strip(scale, limit)
    _span(root, "interval", scale, scale.low, value, y=8, height=10)
    return _markup(root)


def signed_bar(scale: Scale, value: float, style: str) -> Markup:
    """From 0, in either direction."""
    root = _strip(scale, None)
    _span(root, style, scale, min(0, value), max(0, value), y=7, height=12)
    _add_parity(root, scale)
    return _markup(root)


def gap_strip(scale: Scale, gap: float, interval: Interval) -> Markup:
    """A signed gap and its interval, against a line at 0."""
    root = _strip(scale, None)
    _span(root, "interval", scale, *interval, y=10, height=6)
    _add_parity(root, scale)
    _add(root, "circle", "estimate", cx=scale.across(gap), cy=13, r=5)
    return _markup(root)


def _add_parity(root: ET.Element, scale: Scale) -> None:
    _add(root, "line", "line guide", x1=scale.across(0), x2=scale.across(0), y1=-4, y2=30)


def period_strip(scale: Scale, periods: Iterable[tuple[float, float, str]]) -> Markup:
    """Stretches of time, each in its style."""
    root = _strip(scale, None)
    for tick in scale.ticks():
        _add(root, "line", "track", x1=scale.across(tick), x2=scale.across(tick), y2=26)
    for start, end, style in periods:
        _span(root, style, scale, start, end, y=6, height=14)
    return _markup(root)


def strip_axis(scale: Scale) -> Markup:
    """The ticks that a column of strips shares."""
    root = _svg("strip-axis")
    for tick in scale.ticks():
        anchor = {scale.low: "start", scale.high: "end"}.get(tick, "middle")
        _add(root, "text", text=scale.label(tick), x=scale.across(tick), y=11, text_anchor=anchor)
    return _markup(root)


class Bubble(NamedTuple):
    x: float
    y: float
    radius: float
    style: str
    text: str


_LETTER, _LINE, _LONGEST_LABEL = 7.2, 14, 24
"""The room that a label's letter and line take, and the most letters."""


class Plot:
    """A chart with two axes. Later layers lie on top."""

    def __init__(
        self,
        description: str,
        x: Scale,
        y: Scale,
        size: tuple[int, int],
        x_title: str = "",
        y_title: str = "",
        top: int = 8,
    ) -> None:
        self.x, self.y = x, y
        left = 10 + 6 * max(len(y.label(tick)) for tick in y.ticks()) + (24 if y_title else 0)
        self.width, self.height = size[0] - left - 16, size[1] - top - (40 if x_title else 24)
        self._root = _svg("plot", description, viewBox=f"0 0 {size[0]} {size[1]}")
        self._canvas = _add(self._root, "g", transform=f"translate({left} {top})")
        self._add_axes()
        if x_title:
            _add(self._canvas, "text", "title", x_title, x=self.width / 2, y=self.height + 36)
        if y_title:
            _add(self._canvas, "text", "title", y_title, x=-self.height / 2, y=11 - left, transform="rotate(-90)")

    def _add_axes(self) -> None:
        bottom, left = (_add(self._canvas, "g", f"axis {side}") for side in ("bottom", "left"))
        for value in self.x.ticks():
            tick, x = _add(bottom, "g"), self.x.project(value, 0, self.width)
            _add(tick, "line", x1=x, x2=x, y2=self.height + 4)
            _add(tick, "text", text=self.x.label(value), x=x, y=self.height + 8, dy="1em", text_anchor="middle")
        for value in self.y.ticks():
            tick, y = _add(left, "g"), self.y.project(value, self.height, 0)
            _add(tick, "line", x1=-4, x2=self.width, y1=y, y2=y)
            _add(tick, "text", text=self.y.label(value), x=-8, y=y, dy="0.32em", text_anchor="end")

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return self.x.project(x, 0, self.width), self.y.project(y, self.height, 0)

    def line(self, points: Sequence[Point], style: str = "series") -> None:
        """Broken at each gap."""
        runs = (
            [self._at(x, y) for x, y in run if y is not None] for _, run in groupby(points, lambda it: it[1] is None)
        )
        if outlines := ["M " + " L ".join(f"{x:g} {y:g}" for x, y in run) for run in runs if run]:
            group = _add(self._canvas, "g", f"line {style}")
            for outline in outlines:
                _add(group, "path", d=outline)

    def dots(self, points: Sequence[Point], style: str = "series", radius: float = 2.6) -> None:
        if centres := [self._at(x, y) for x, y in points if y is not None]:
            group = _add(self._canvas, "g", f"dots {style}")
            for x, y in centres:
                _add(group, "circle", cx=x, cy=y, r=radius)

    def band(self, points: Sequence[tuple[float, Interval | None]]) -> None:
        outline = ""
        for known, run in groupby(points, lambda point: point[1] is not None):
            ends = [(x, interval) for x, interval in run if known and interval]
            corners = [self._at(x, low) for x, (low, _) in ends] + [self._at(x, high) for x, (_, high) in ends[::-1]]
            outline += "M" + " ".join(f"{x:g} {y:g}" for x, y in corners) + "Z" if corners else ""
        _add(self._canvas, "path", "band", d=outline)

    def shade(self, style: str, boxes: Iterable[tuple[Interval | None, Interval | None]]) -> None:
        """Behind all that is drawn so far. A box with no x or no y runs the whole way."""
        outline = ""
        for x, y in boxes:
            (left, right), (low, high) = x or (self.x.low, self.x.high), y or (self.y.low, self.y.high)
            (x1, y1), (x2, y2) = self._at(left, high), self._at(right, low)
            outline += f"M{x1:g} {y1:g}H{x2:g}V{y2:g}H{x1:g}Z"
        self._canvas.insert(0, ET.Element("path", {"class": style, "d": outline}))

    def limit(self, limit: Limit) -> None:
        """Across the chart, with the side that breaches it shaded."""
        beyond = (self.y.low, limit.value) if limit.bound == "at_least" else (limit.value, self.y.high)
        self.shade("beyond", [(None, beyond)])
        self.line([(self.x.low, limit.value), (self.x.high, limit.value)], "limit")

    def mark(self, x: float, y: float, text: str, style: str, *, below: bool = False) -> None:
        self.dots([(x, y)], style, 6)
        left, top = self._at(x, y)
        anchor = "start" if left < 30 else "end" if left > self.width - 30 else "middle"
        offset = 20 if (below and top < self.height - 24) or top < 16 else -12
        _add(self._canvas, "text", "label", text, x=left, y=top + offset, text_anchor=anchor)

    def bubbles(self, bubbles: Sequence[Bubble]) -> None:
        """The first lie on top, and get their labels first. A label that finds no free room is left out."""
        for each in reversed(bubbles):
            self.dots([(each.x, each.y)], each.style, round(each.radius, 1))
        placed = [(*self._at(each.x, each.y), each) for each in bubbles]
        taken = [(x - it.radius, y - it.radius, x + it.radius, y + it.radius) for x, y, it in placed]
        for x, y, each in (it for it in placed if it[2].text):
            text = each.text if len(each.text) <= _LONGEST_LABEL else f"{each.text[: _LONGEST_LABEL - 3]}..."
            width, reach = _LETTER * len(text), each.radius + 3
            beside = [(x + reach, y - _LINE / 2), (x - reach - width, y - _LINE / 2)]
            for left, top in (*beside, (x - width / 2, y - reach - _LINE), (x - width / 2, y + reach)):
                box = left, top, left + width, top + _LINE
                is_free = not any(
                    box[0] < it[2] and it[0] < box[2] and box[1] < it[3] and it[1] < box[3] for it in taken
                )
                if is_free and left >= 0 and box[2] <= self.width + 14 and box[3] <= self.height + 7:
                    middle = {"x": round(left + width / 2, 1), "y": round(top + _LINE / 2, 1)}
                    _add(self._canvas, "text", "label", text, **middle, dy="0.35em", text_anchor="middle")
                    taken.append(box)
                    break

    def event(self, x: float, style: str, text: str = "") -> None:
        """A moment, as a line from top to bottom. Its label needs room above the chart."""
        left = self.x.project(x, 0, self.width)
        group = _add(self._canvas, "g", f"event {style}")
        _add(group, "line", x1=left, x2=left, y1=-3, y2=self.height)
        if text:
            anchor = "start" if left < 20 else "end" if left > self.width - 20 else "middle"
            _add(group, "text", text=text, x=left, y=-6, text_anchor=anchor)

    def level(self, span: Interval, y: float, text: str = "") -> None:
        """A value that was reached at some time within a span."""
        (left, top), (right, _) = self._at(span[0], y), self._at(span[1], y)
        group = _add(self._canvas, "g", "worst")
        _add(group, "line", x1=left, x2=right, y1=top, y2=top)
        if text:
            x, anchor = (right + 6, "start") if right < self.width - 45 else (left - 6, "end")
            _add(group, "text", "label", text, x=x, y=top, dy="0.35em", text_anchor=anchor)

    def along_top(self, labels: Sequence[tuple[float, str]]) -> None:
        group = _add(self._canvas, "g", "counts", transform="rotate(-90)")
        for x, text in labels:
            _add(group, "text", text=text, x=5, y=self.x.project(x, 3, self.width + 3))

    def svg(self) -> Markup:
        return _markup(self._root)
