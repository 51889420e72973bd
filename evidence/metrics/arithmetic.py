"""Arithmetic that serves one number and a NumPy array of them alike, without loading NumPy.

So one formula gives `check` its figure, and a search its figures for a thousand cut-offs at once.
"""

import sys
from collections.abc import Sequence
from fractions import Fraction
from math import nan
from typing import Any, TypeAlias

Numbers: TypeAlias = Any
"""One number, or an array of them."""

Z_95 = 1.959963984540054


def _numpy(*values: Numbers) -> Any:
    for each in values:
        if getattr(each, "ndim", 0):
            return sys.modules["numpy"]
    return None


def least(one: Numbers, other: Numbers) -> Numbers:
    return np.minimum(one, other) if (np := _numpy(one, other)) else min(one, other)


def most(one: Numbers, other: Numbers) -> Numbers:
    return np.maximum(one, other) if (np := _numpy(one, other)) else max(one, other)


def quotient(top: Numbers, bottom: Numbers, otherwise: float = nan, *, exact: bool = False) -> Numbers:
    """`otherwise` stands where there is nothing to divide by. With `exact`, one number comes as a Fraction."""
    if np := _numpy(top, bottom):
        return np.divide(top, bottom, out=np.full(np.broadcast(top, bottom).shape, float(otherwise)), where=bottom > 0)
    if not bottom:
        return otherwise
    if not exact:
        return top / bottom
    return (
        Fraction(top, bottom) if isinstance(top, int) and isinstance(bottom, int) else Fraction(top) / Fraction(bottom)
    )


def effective_size(rows: Numbers, weight: Numbers, squared_weight: Numbers) -> Numbers:
    """Kish's effective sample size. A weight never adds support."""
    if not _numpy(weight) and weight == squared_weight:
        return min(rows, weight)
    return least(rows, weight * quotient(weight, squared_weight, 0))


def score_interval(rate: Numbers, size: Numbers) -> tuple[Numbers, Numbers]:
    """Wilson's 95% interval."""
    pull = Z_95 * Z_95 / size
    reach = Z_95 * (most(0, rate * (1 - rate)) / size + pull / size / 4) ** 0.5
    return most(0.0, (rate + pull / 2 - reach) / (1 + pull)), least(1.0, (rate + pull / 2 + reach) / (1 + pull))


def area_under_curve(good: Sequence[float], bad: Sequence[float]) -> tuple[float, float]:
    """The AUC of bins in rising order of score, and the most by which ties within a bin can have moved it."""
    worse = ordered = tied = 0.0
    for good_here, bad_here in zip(good, bad, strict=True):
        ordered += good_here * worse
        tied += good_here * bad_here / 2
        worse += bad_here
    pairs = sum(good) * worse
    return (ordered + tied) / pairs, tied / pairs
