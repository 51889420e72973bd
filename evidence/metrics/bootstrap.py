"""Seeded 95% intervals, drawn from the tally's counts within each group.

A resample gives each cell a gamma-distributed weight: the Bayesian bootstrap, whose cost does not
grow with rows. Half an applicant is added to each side of a rate (Jeffreys' prior), so that a rate
of 0 or 1 still has an interval.
"""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache, reduce
from math import sqrt
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from fairpolicy.evidence.metrics.arithmetic import area_under_curve
from fairpolicy.evidence.metrics.attribute import Intervals
from fairpolicy.evidence.metrics.formulas import Mean, Rate
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import ECE, GAPS, MEASURES, METRICS
from fairpolicy.evidence.metrics.sums import WeightedSums
from fairpolicy.schemas.base import Interval

Draws = NDArray[np.float64]

_PRIOR = 0.5
_TAIL = 0.025
_AUC_BINS = 40
_FEW_GROUPS = 10
_SHARES = np.linspace(0, 1, 11)
_COMPARED = {measure for gap in GAPS.values() for measure in gap.measures}


def draw_intervals(
    groups: dict[str, GroupCounts], seed: int, resamples: int, measures: Collection[str] = MEASURES
) -> Intervals:
    """Each group's own intervals, and the factors that make them hold for all pairs at once."""
    # Each measure has its own stream, so its interval is the same whichever others are drawn beside it.
    stream = cache(lambda measure: _generator(seed, measure))
    everyone = cache(lambda mean: WeightedSums().plus(*map(mean.base, groups.values())))
    by_group: dict[str, dict[str, Interval]] = {}
    draws: dict[str, list[Draws]] = {measure: [] for measure in measures}
    for name, totals in groups.items():
        values = {measure: float(value) for measure in measures if (value := totals.value(measure)) is not None}
        drawn: dict[str, Draws] = {}
        for measure in values:
            match MEASURES[measure].formula:
                case Rate() as rate:
                    drawn[measure] = _draw_rate(rate, rate.weighted(totals), stream(measure), resamples)
                case Mean() as mean:
                    drawn[measure] = _draw_mean(mean.base(totals), everyone(mean), stream(measure), resamples)
        ends = {measure: _ends(each) for measure, each in drawn.items()}
        if values.keys() - drawn.keys():
            calibration, residuals = _draw_calibration(totals, stream(ECE), resamples)
            drawn |= calibration
            ends |= {measure: _ends(each) for measure, each in calibration.items()}
            ends[ECE] = _ece_ends(totals, residuals, seed)
        by_group[name] = {each: _around(value, ends[each], each) for each, value in values.items()}
        for measure in values:
            draws[measure].append(drawn[measure])
    widening = {name: _widening(np.array(each)) for name, each in draws.items() if name in _COMPARED and len(each) > 1}
    return Intervals(by_group, widening)


def draw_auc_interval(good: Sequence[float], bad: Sequence[float], size: float, seed: int, resamples: int) -> Interval:
    """`size` is the effective number of applicants. A few coarse bins carry nearly all of the AUC's noise."""
    fine = np.array([good, bad], dtype=float)
    shares = (fine / fine.sum(axis=1, keepdims=True)).mean(axis=0)
    places = ((shares.cumsum() - shares / 2) * _AUC_BINS).astype(int)
    coarse = np.array([np.bincount(places, side) for side in fine]) * size / fine.sum()
    coarse = coarse[:, coarse.sum(axis=0) > 0]
    shape = coarse + _PRIOR / coarse.shape[1]
    goods, bads = _gammas(_generator(seed, "auc"), shape, resamples)
    drawn = (goods * (bads.cumsum(axis=0) - bads / 2)).sum(axis=0) / (goods.sum(axis=0) * bads.sum(axis=0))
    value = area_under_curve(good, bad)[0]
    return _around(value, _ends(drawn + value - area_under_curve(*coarse.tolist())[0]), "auc")


def _generator(seed: int, name: str) -> np.random.Generator:
    """SFC64 is NumPy's fastest, and drawing is most of the work where there are many groups."""
    return np.random.Generator(np.random.SFC64([seed, crc32(name.encode())]))


def _gammas(generator: np.random.Generator, shapes: Draws, resamples: int) -> Draws:
    """One shape at a time, which NumPy draws a fifth faster than an array of them."""
    drawn = np.empty((*shapes.shape, resamples))
    for shape, row in zip(shapes.flat, drawn.reshape(-1, resamples), strict=True):
        generator.standard_gamma(float(shape), out=row)
    return drawn


def _quantile(draws: Draws, share: float) -> Draws:
    rank = round(share * (draws.shape[-1] + 1)) - 1
    return np.partition(draws, rank)[..., rank]


def _ends(draws: Draws) -> Interval:
    return float(_quantile(draws, _TAIL)), float(_quantile(draws, 1 - _TAIL))


def _around(value: float, ends: Interval, metric: str) -> Interval:
    """Within the figure's range, and holding its estimate. Rounding hides the last bits, which vary by machine."""
    low, high = (round(end, 10) for end in ends)
    return min(value, max(METRICS[metric].lowest, low)), max(value, min(METRICS[metric].highest, high))


def _draw_rate(rate: Rate, counts: GroupCounts, generator: np.random.Generator, resamples: int) -> Draws:
    everyone = counts.sums_of(rate.among)
    usual, efficiency = everyone.weight / everyone.size, everyone.size / everyone.rows
    sides: list[Draws] = []
    for side in map(counts.sums_of, (rate.counted, tuple(kind for kind in rate.among if kind not in rate.counted))):
        # A side with few rows tends to miss the rare large weights, so its own are taken to vary as all do.
        size = min(side.size, max(side.rows * efficiency, side.weight / usual))
        scale = side.weight / size if size else usual
        sides.append(scale * generator.standard_gamma(size + _PRIOR, resamples))
    return sides[0] / (sides[0] + sides[1])


def _draw_mean(sums: WeightedSums, everyone: WeightedSums, generator: np.random.Generator, resamples: int) -> Draws:
    """Student's t. One more applicant is taken to vary as all do, so that a few equal values never look certain."""
    size = max(1.0, float(sums.size))
    variance = sums.deviation**2 + everyone.deviation**2 / size
    return float(sums.total / sums.weight) + sqrt(variance / size) * generator.standard_t(size, resamples)


def _draw_calibration(
    totals: GroupCounts, generator: np.random.Generator, resamples: int
) -> tuple[dict[str, Draws], Draws]:
    """The draws of each measure of calibration, and those of each bin's part in the ECE."""
    # Arrays run over bins, then good and bad payers, then resamples.
    cells = np.array(list(totals.bins.values()), dtype=float)[..., None]
    sizes = np.array([[side.size for side in each] for each in totals.bins.values()])[..., None]
    weight = cells[:, :, 1]
    whole_bin = cells.sum(axis=1, keepdims=True)
    # An outcome that nobody in a bin has may still be drawn, with that bin's scores.
    _, like_weight, _, like_score, like_square = np.moveaxis(np.where(weight[:, :, None] > 0, cells, whole_bin), 2, 0)
    scale = like_weight / np.where(weight > 0, sizes, sizes.sum(axis=1, keepdims=True))
    score, square = like_score / like_weight, like_square / like_weight
    repaid = np.array([1.0, 0.0])[:, None]

    shape = sizes + _PRIOR * whole_bin[:, :, 1] / weight.sum()
    drawn = scale * _gammas(generator, shape[..., 0], resamples)
    total = drawn.sum(axis=(0, 1))
    residual, squared_error = repaid - score, repaid - 2 * repaid * score + square
    # Scores also vary within a cell, which matters when bins are wide.
    variance = np.maximum(0, square - score**2) * weight * scale
    normal = generator.standard_normal((len(cells) + 1, resamples))
    residuals = (np.einsum("bor,bo->br", drawn, residual[..., 0]) + np.sqrt(variance.sum(axis=1)) * normal[1:]) / total
    squared_errors = np.einsum("bor,bo->r", drawn, squared_error[..., 0])
    squared_errors += 2 * sqrt((residual**2 * variance).sum()) * normal[0]
    draws = {
        "brier_score": squared_errors / total,
        "observed_minus_predicted": residuals.sum(axis=0),
        ECE: np.abs(residuals).sum(axis=0),
    }
    return draws, residuals


@lru_cache(maxsize=16)
def _noise(seed: int, shape: tuple[int, ...]) -> Draws:
    """Groups can share this, since it serves each one's own interval and no comparison."""
    return _generator(seed, "noise").standard_normal(shape)


def _ece_ends(totals: GroupCounts, residuals: Draws, seed: int) -> Interval:
    """Noise only ever adds to an ECE, so percentiles of its resamples would lie above the truth.

    The lower end is the least miscalibration, of the shape observed, that noise lifts to the observed
    ECE in 2.5% of resamples. The upper end is the estimate plus the noise of the bins' signed sum.
    """
    observed = np.array([each.residual() for each in totals.bins.values()])[:, None] / totals.scored.weight
    ece = float(np.abs(observed).sum())
    # A thin bin can look steadier than its probabilities allow.
    deviations = np.maximum(residuals.std(axis=1), totals.calibrated_deviations())
    noise = deviations[:, None] * _noise(seed, residuals.shape)
    # Single precision is plenty for a percentile, and keeps this in the processor's cache.
    errors = (_SHARES[:, None, None] * observed).astype(np.float32) + noise.astype(np.float32)
    lifted = _quantile(np.abs(errors, out=errors).sum(axis=1), 1 - _TAIL)
    lower = ece * float(np.interp(ece, np.maximum.accumulate(lifted), _SHARES))
    return lower, ece + float(_quantile(noise.sum(axis=0), 1 - _TAIL))


def _widening(draws: Draws) -> float:
    """The 95th percentile of the largest signed pair difference, in units of that pair's own 95% reach (max-t)."""
    middle = _quantile(draws, 0.5)
    down, up = middle - _quantile(draws, _TAIL), _quantile(draws, 1 - _TAIL) - middle
    down, up = np.maximum(down, 1e-12), np.maximum(up, 1e-12)
    deviations, reaches = draws - middle[:, None], np.hypot(up[:, None], down)

    def worst_pair(among: Draws) -> Draws:
        among, single = among.astype(np.float32), reaches.astype(np.float32)
        pairs = (((own - among) / reach[:, None]).max(axis=0) for own, reach in zip(among, single, strict=True))
        return np.asarray(reduce(np.maximum, pairs), dtype=np.float64)

    if len(draws) <= _FEW_GROUPS:
        worst = worst_pair(deviations)
    else:
        # The pair of the highest and the lowest group gives a floor, and no pair can exceed the hypotenuse of the two.
        above, below = deviations / up[:, None], -deviations / down[:, None]
        high, low, resample = above.argmax(axis=0), below.argmax(axis=0), np.arange(draws.shape[1])
        worst = (deviations[high, resample] - deviations[low, resample]) / reaches[high, low]
        ceiling = np.hypot(above[high, resample], below[low, resample])
        # So all pairs are tried only in the few resamples that could reach the percentile.
        in_reach = ceiling >= _quantile(worst, 1 - 2 * _TAIL)
        worst[in_reach] = worst_pair(deviations.compress(in_reach, axis=1))
    return max(1.0, round(float(_quantile(worst, 1 - 2 * _TAIL)), 4))
