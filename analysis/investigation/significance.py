"""Two-sided p-values. SciPy has them too, but importing it would take longer than all the rest of the command."""

from collections.abc import Sequence
from math import erfc, exp, lgamma, log, log1p, sqrt

import numpy as np

from fairpolicy.evidence.metrics.arithmetic import Z_95
from fairpolicy.evidence.metrics.sums import WeightedSums
from fairpolicy.schemas.base import Interval

_WIDEST_EXACT = 2000
"""The standard deviation of a count past which the exact distribution is the normal one, to three digits."""


def normal_p(z: float) -> float:
    return erfc(abs(z) / sqrt(2))


def fisher_p(yes: int, size: int, other_yes: int, other_size: int) -> float:
    """Fisher's exact test: the chance of all tables with these margins that are no more likely than this one."""
    total, all_yes = size + other_size, yes + other_yes
    lowest, highest = max(0, all_yes - other_size), min(size, all_yes)
    if lowest == highest:
        return 1.0
    expected = size * all_yes / total
    deviation = sqrt(expected * other_size / total * (total - all_yes) / (total - 1))
    if deviation > _WIDEST_EXACT:
        return normal_p(max(0, abs(yes - expected) - 0.5) / deviation)
    # Beyond this reach, a probability is too small for a double.
    reach = 40 * deviation + 800
    lowest, highest = max(lowest, int(expected - reach)), min(highest, int(expected + reach))
    if not lowest <= yes <= highest:
        return 0.0
    counts = np.arange(lowest, highest, dtype=float)
    ratios = (size - counts) * (all_yes - counts) / ((counts + 1) * (other_size - all_yes + counts + 1))
    logs = np.r_[0, np.log(ratios).cumsum()]
    chances = np.exp(logs - logs.max())
    return float(min(1, chances[logs <= logs[yes - lowest] + 1e-7].sum() / chances.sum()))


def student_p(t: float, freedom: float) -> float:
    if freedom > 1e7 or not t:
        return normal_p(t)
    return _incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t))


def student_reach(freedom: float) -> float:
    """The standard errors that a 95% interval reaches to either side."""
    if freedom > 200:
        # Abramowitz and Stegun 26.7.5, which is right to six digits here.
        z = Z_95
        return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    low, high = Z_95, 13.0
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if student_p(middle, freedom) > 0.05 else (low, middle)
    return high


def welch_test(gap: float, one: WeightedSums, other: WeightedSums) -> tuple[float, Interval]:
    """The p-value and the 95% interval of a gap between two means, each of at least two applicants."""
    variances = [each.deviation**2 / (each.size - 1) for each in (one, other)]
    # Where all have the same value, what is left of the gap and its noise is rounding.
    rounding = 1e-7 * max(abs(each.total / each.weight) for each in (one, other))
    if (error := sqrt(sum(variances))) <= rounding:
        return float(abs(gap) <= rounding), (gap, gap)
    freedom = error**4 / sum(it**2 / (each.size - 1) for it, each in zip(variances, (one, other), strict=True))
    reach = student_reach(freedom) * error
    return student_p(gap / error, freedom), (gap - reach, gap + reach)


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """Regularised, by its continued fraction (DLMF 8.17.22) and Lentz's method."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)
    fraction, above, below = 1.0, 1.0, 0.0
    for step in range(1, 100_000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        above, below = (1 + term / above) or 1e-300, 1 / ((1 + term * below) or 1e-300)
        fraction *= above * below
        if step % 2 and abs(above * below - 1) < 1e-14:
            break
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / a / fraction


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that, with no true gap, any one of them is below 0.05 in at most 5% of runs."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = highest = min(1.0, max(highest, p_values[place] * (len(p_values) - rank)))
    return adjusted
