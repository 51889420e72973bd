"""How much of a gap lies within segments, and how much comes from their mix (Kitagawa, 1955).

Within: each segment's gap, weighted by the two groups' mean share in it. Mix: the difference in their shares of each
segment, weighted by its mean rate. A segment with only one of the groups is all mix. Intervals are by the delta
method, so they allow for noise in the shares as well as in the rates.
"""

from collections.abc import Sequence

import numpy as np

from fairpolicy.evidence.metrics.arithmetic import Z_95, quotient
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.formulas import Rate
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import RATES
from fairpolicy.evidence.metrics.sums import WeightedSums
from fairpolicy.schemas.results.investigation import GroupComparison, SegmentSplit


def sides_of(rate: Rate, counts: GroupCounts) -> tuple[WeightedSums, WeightedSums]:
    """The applicants whom a rate counts, and the rest of its base."""
    rest = tuple(kind for kind in rate.among if kind not in rate.counted)
    return rate.weighted(counts).sums_of(rate.counted), rate.weighted(counts).sums_of(rest)


def split_by_segment(whole: GroupComparison, segments: Sequence[AttributeCounts], by: str) -> SegmentSplit:
    """For a rate that is better when higher. Arrays run over the reference and the group, segments, and sides."""
    rate, pair = RATES[whole.measure], (whole.reference, whole.group)
    sums = np.array(
        [[sides_of(rate, each.groups.get(name, GroupCounts())) for each in segments] for name in pair], dtype=float
    )
    weights, squared_weights = sums[..., 1], sums[..., 2]
    sizes = weights.sum(axis=2)
    shares, rates = sizes / sizes.sum(axis=1, keepdims=True), quotient(weights[..., 0], sizes, 0)
    is_shared = (sizes > 0).all(axis=0)
    gaps, mean_shares = (rates[0] - rates[1]) * is_shared, shares.mean(axis=0) * is_shared
    within = float(mean_shares @ gaps)

    # How far one more applicant of each kind would move each figure.
    sign, sides = np.array([1, -1])[:, None, None], np.array([1, 0])
    leverage = quotient(np.broadcast_to(mean_shares, shares.shape), shares, 0)
    through_shares = (gaps - (shares @ gaps)[:, None]) / 2
    on_within = sign * leverage[..., None] * (sides - rates[..., None]) + through_shares[..., None]
    on_gap = sign * (sides - (shares * rates).sum(axis=1)[:, None, None])
    # A rate of 0 or 1 would pass for certain, so it gets the variance that it would have with one more of each side.
    rows = sums[..., 0].sum(axis=2)
    unseen = (rates * (1 - rates) == 0) * (rows + 1) / (rows + 2) ** 2 * squared_weights.sum(axis=2)

    def interval(value: float, influence: np.ndarray, reach: np.ndarray) -> tuple[float, float]:
        spread = (influence**2 * squared_weights).sum(axis=(1, 2)) + (reach**2 * unseen).sum(axis=1)
        error = float(np.sqrt((spread / sizes.sum(axis=1) ** 2).sum()))
        return value - Z_95 * error, value + Z_95 * error

    return SegmentSplit(
        attribute=whole.attribute,
        group=whole.group,
        reference=whole.reference,
        by=by,
        measure=whole.measure,
        gap=whole.gap,
        within=within,
        within_interval=interval(within, on_within, leverage),
        mix=whole.gap - within,
        mix_interval=interval(whole.gap - within, on_gap - on_within, 1 - leverage),
    )
