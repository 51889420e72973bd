"""Two-sided p-values. SciPy has them too, but importing it would take longer than all the rest of the command."""

from collections.abc import Sequence
from math import erfc, exp, lgamma, log, log1p, sqrt

import numpy as np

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


def welch_p(gap: float, variances: Sequence[float], sizes: Sequence[float]) -> float:
    """Welch's test of a gap between two means. `variances` are those of the means themselves."""
    if not sum(variances):
        return 0.0 if gap else 1.0
    freedom = sum(variances) ** 2 / sum(each**2 / (size - 1) for each, size in zip(variances, sizes, strict=True))
    return student_p(gap / sqrt(sum(variances)), freedom)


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
