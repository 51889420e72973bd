"""The search for cut-offs, on arrays by group and cut-off. A cut-off is given by its index.

One cut-off for everybody is found by trying each. Cut-offs per group are found by branch and bound,
which is exact. Each group takes the best cut-off left to it. If two groups are then too far apart, a
level between their rates divides the problem: either every rate is at or above that level, or every
rate is within the limit of it. Both branches rule out that pair, and neither loses a solution.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairpolicy.analysis.cutoffs.constraints import ROUNDING, Constraint
from fairpolicy.analysis.cutoffs.score_histogram import Flags, Floats, Indexes
from fairpolicy.engine.limits import excess

MOST_BRANCHES = 50_000
_MOST_WORK = 1_000_000_000


def worst_excess(limits: Sequence[Constraint], margin: float, cutoffs: int) -> Floats:
    return np.asarray(np.max([np.full(cutoffs, -1.0), *(limit.excess(margin) for limit in limits)], axis=0))


def best_common(worth: Floats, limits: Sequence[Constraint], offered: Flags, margin: float) -> int | None:
    """The cut-off that is worth most, of those offered that keep every limit with a margin."""
    allowed = offered & (worst_excess(limits, margin, len(offered)) <= ROUNDING)
    return int(np.where(allowed, worth, -np.inf).argmax()) if allowed.any() else None


def fairest_common(limits: Sequence[Constraint], offered: Flags) -> int:
    """The cut-off that is furthest within its tightest limit, or least far beyond it."""
    places = np.flatnonzero(offered)
    return int(places[worst_excess(limits, 0, len(offered))[places].argmin()])


class _Window(NamedTuple):
    """Holds when the highest of `tops` is at most the lowest of `bottoms`. Both are by group and cut-off."""

    bottoms: Floats
    tops: Floats


class Found(NamedTuple):
    places: Indexes | None
    """Each group's cut-off. None if there is no way to keep the limits."""
    complete: bool
    """False if the search was cut short, so that something better may exist."""


def best_per_group(
    worth: Floats, limits: Sequence[Constraint], offered: Flags, margin: float, slack: float = 0
) -> Found:
    """`worth` and `offered` are by group and cut-off. `slack` loosens every limit by that much."""
    open_worth = np.where(offered, worth, -np.inf)
    windows = []
    for limit in limits:
        rule, (low, high) = limit.target.rule, limit.ends(margin)
        assert rule.limit is not None
        usable = ~np.isnan(low)
        if limit.kind == "group":
            usable &= excess(rule, high if rule.at_least is None else low) <= slack + ROUNDING
        else:
            window = _Window(np.full(worth.shape, np.inf), np.full(worth.shape, -np.inf))
            tops = high * (rule.limit - slack) if limit.kind == "ratio" else high - rule.limit - slack
            window.bottoms[limit.groups[limit.lows]] = low[limit.lows]
            window.tops[limit.groups[limit.highs]] = tops[limit.highs] - ROUNDING
            usable &= (tops - ROUNDING <= low) | ~(limit.highs & limit.lows)[:, None]
            windows.append(window)
        open_worth[limit.groups] = np.where(usable, open_worth[limit.groups], -np.inf)
    if not windows:
        windows.append(_Window(np.zeros(worth.shape), np.zeros(worth.shape)))
    return _branch_and_bound(open_worth, *map(np.array, zip(*windows, strict=True)))


def _branch_and_bound(worth: Floats, bottoms: Floats, tops: Floats) -> Found:
    groups = np.arange(len(worth))
    best, best_worth = None, -np.inf

    def branch(options: Floats) -> tuple[float, Floats, Indexes]:
        places = options.argmax(axis=1)
        return float(options[groups, places].sum()), options, places

    waiting = [branch(worth)]
    for _ in range(min(MOST_BRANCHES, _MOST_WORK // worth.size)):
        while waiting and waiting[-1][0] <= best_worth:
            waiting.pop()
        if not waiting:
            return Found(best, complete=True)
        bound, options, places = waiting.pop()
        lowest, highest = bottoms[:, groups, places].min(axis=1), tops[:, groups, places].max(axis=1)
        worst = int((highest - lowest).argmax())
        if highest[worst] <= lowest[worst]:
            best, best_worth = places, bound
            continue
        level = max((lowest[worst] + highest[worst]) / 2, np.nextafter(lowest[worst], np.inf))
        sides = (bottoms[worst] >= level, tops[worst] < level)
        waiting += sorted((branch(np.where(side, options, -np.inf)) for side in sides), key=lambda each: each[0])
    return Found(best, complete=False)
