"""Kamiran and Calders' weights, raised to a power.

At power 1 they make repayment independent of the group. A model that cannot see the group is moved only a little by
that, so higher powers push further, and together they trace a curve from the unchanged model to no gap at all.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from fairpolicy.analysis.alternatives.recipes import Recipe
from fairpolicy.analysis.contest.entrants import Applicants
from fairpolicy.analysis.reweighing import kamiran_calders
from fairpolicy.analysis.rows import BAD, Flags, Floats
from fairpolicy.engine.rules.sufficiency import has_support
from fairpolicy.schemas.policy import EvidenceNeeds

POINTS = 5
_FIRST, _MOST_STRENGTH = 2.0, 100
_CLOSED = 0.1
"""The share of a gap that is as good as none."""
_MOST_FACTOR = 100


def with_weights(applicants: Applicants, attributes: Sequence[str], needs: EvidenceNeeds, strength: float) -> Recipe:
    settings = {"strength": int(strength) if strength.is_integer() else strength, "attributes": list(attributes)}
    return Recipe("reweighing", settings, weights=partial(raised_weights, applicants, attributes, needs, strength))


def raised_weights(
    applicants: Applicants, attributes: Sequence[str], needs: EvidenceNeeds, strength: float, rows: Flags
) -> Floats:
    """Of some rows, and from them alone. Those of several attributes multiply: crossed groups would be too small."""
    is_bad, given = (applicants.rows.outcome[rows] == BAD).astype(int), applicants.weights[rows]
    logs = sum(_log_weights(applicants, attribute, needs, rows, is_bad) for attribute in attributes)
    weights = np.exp(np.clip(strength * logs, -np.log(_MOST_FACTOR), np.log(_MOST_FACTOR)))
    # Each outcome keeps its total weight, so that the model's mean probability stays right.
    return np.asarray(weights * (np.bincount(is_bad, given) / np.bincount(is_bad, given * weights))[is_bad])


def _log_weights(
    applicants: Applicants, attribute: str, needs: EvidenceNeeds, rows: Flags, is_bad: np.ndarray
) -> Floats:
    def table(counts: Floats, people: Floats) -> Floats:
        """A high power would blow up the noise in a small group's weights, so it keeps a weight of 1."""
        return np.asarray(
            np.nan_to_num(np.log(kamiran_calders(counts.astype(float)))) * has_support(people, needs)[:, None]
        )

    given = applicants.weights[rows]
    if estimated := applicants.rows.probabilities.get(attribute):
        known = np.array([each[rows] for each in estimated.values()])
        shares = np.vstack([known, np.maximum(0, 1 - known.sum(axis=0))])
        counts = np.array([np.bincount(is_bad, each * given, 2) for each in shares], float)
        return np.asarray((shares * table(counts, shares.sum(axis=1))[:, is_bad]).sum(axis=0))
    codes, names = applicants.rows.groups[attribute]
    size = len(names) + 1
    group = codes[rows].astype(np.intp) % size
    counts = np.bincount(group * 2 + is_bad, given, 2 * size).astype(float).reshape(size, 2)
    return np.asarray(table(counts, np.bincount(group, minlength=size).astype(float))[group, is_bad])


def only_widens(left: Mapping[float, float]) -> bool:
    """Whether the highest power so far has clearly widened the gap, and none has clearly narrowed it."""
    return left[max(left)] > 1 + _CLOSED and min(left.values()) > 1 - _CLOSED


def next_strength(left: Mapping[float, float], allowed: float) -> float | None:
    """`left` gives, for each power that was tried, the share of the gap that remains: below 0 if it is reversed.

    The power grows until the gap is closed, or opens again. Then the curve is filled in: where it ends, where it
    crosses the share that is `allowed`, and where its steps are largest.
    """
    points = sorted(left.items())
    steps = list(pairwise(points))
    if not steps:
        return _FIRST
    (before, then), (highest, now) = steps[-1]
    least = min(left.values())
    if least > _CLOSED and (now <= least + _CLOSED or least > 1 - _CLOSED) and highest < _MOST_STRENGTH:
        # The curve flattens, so this aims well past where its last step would meet 0.
        aim = highest + 1.5 * now * (highest - before) / (then - now) if now < then else np.inf
        return min(_MOST_STRENGTH * 1.0, float(f"{np.clip(aim, 1.5 * highest, 4 * highest):.2g}"))

    def between(share: float, near: float) -> list[float]:
        crossing = [(low, high) for low, high in steps if low[1] > share > high[1]]
        if not crossing or any(abs(each - share) <= near for each in left.values()):
            return []
        (low, above), (high, below) = crossing[0]
        return [low + (high - low) * (above - share) / (above - below)]

    by_size = sorted(steps, key=lambda step: max(0, step[1][1]) - max(0, step[0][1]))
    wanted = [*between(0.85 * allowed, 0.1 * allowed)[: len(left) < POINTS], *between(0, _CLOSED)]
    wanted += [(low + high) / 2 for (low, _), (high, _) in by_size]
    return next((each for each in (float(f"{it:.2g}") for it in wanted) if each not in left), None)
