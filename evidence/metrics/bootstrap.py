"""Seeded 95% intervals, drawn from the tally's counts within each group.

A resample gives each cell a gamma-distributed weight: the Bayesian bootstrap, whose cost does not
grow with rows. Half an applicant is added to each side of a rate (Jeffreys' prior), so that a rate
of 0 or 1 still has an interval.
"""

from collections.abc import Collection, Sequence
from functools import cache, partial, reduce

import numpy as np

from fairpolicy.evidence.metrics.arithmetic import area_under_curve, effective_size, quotient
from fairpolicy.evidence.metrics.attribute import Intervals
from fairpolicy.evidence.metrics.formulas import Mean, Rate
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.random_draws import Draws, Stream
from fairpolicy.evidence.metrics.registry import BIAS, ECE, GAPS, MEASURES, METRICS
from fairpolicy.evidence.metrics.sums import ScoreBin, WeightedSums
from fairpolicy.schemas.base import Interval

_PRIOR = 0.5
_TAIL = 0.025
_AUC_BINS = 40
_FEW_GROUPS = 10
_DRAWS_AT_ONCE = 100_000
"""Of bins times resamples. So many stay in the processor's cache."""
_SHARES = np.linspace(0, 1, 11)
_COMPARED = {measure for gap in GAPS.values() for measure in gap.measures}
_ECE_ENDS = "ends of the ECE"


def draw_intervals(
    groups: dict[str, GroupCounts], seed: int, resamples: int, measures: Collection[str] = MEASURES
) -> Intervals:
    """Each group's own intervals, and the factors that make them hold for all pairs at once."""
    stream = partial(Stream, seed, resamples=resamples)
    calibration = cache(lambda *scored: _draw_calibration(scored, stream(ECE)))
    intervals = Intervals({name: {} for name in groups}, {})
    for measure in measures:
        values = {name: value for name, each in groups.items() if (value := each.value(measure)) is not None}
        if not (having := [groups[name] for name in values]):
            continue
        # Draws run over groups, then resamples.
        match MEASURES[measure].formula:
            case Rate() as rate:
                draws = _draw_rates(rate, having, stream(measure))
            case Mean() as mean:
                everyone = WeightedSums().plus(*map(mean.base, groups.values()))
                draws = _draw_means(list(map(mean.base, having)), everyone, stream(measure))
            case _:
                draws = calibration(*having)[measure]
        low, middle, high = _ends_and_middle(draws)
        if measure in _COMPARED and len(having) > 1:
            intervals.widening[measure] = _widening(draws - middle[:, None], middle - low, high - middle)
        if measure == ECE:
            low, high = calibration(*having)[_ECE_ENDS].T
        estimates = np.array(list(values.values()), dtype=float)
        for name, interval in zip(values, _around(estimates, low, high, measure), strict=True):
            intervals.by_group[name][measure] = interval
    return intervals


def draw_auc_interval(good: Sequence[float], bad: Sequence[float], size: float, seed: int, resamples: int) -> Interval:
    """`size` is the effective number of applicants. A few coarse bins carry nearly all of the AUC's noise."""
    fine = np.array([good, bad], dtype=float)
    shares = (fine / fine.sum(axis=1, keepdims=True)).mean(axis=0)
    places = ((shares.cumsum() - shares / 2) * _AUC_BINS).astype(int)
    coarse = np.array([np.bincount(places, side) for side in fine]) * size / fine.sum()
    coarse = coarse[:, coarse.sum(axis=0) > 0]
    goods, bads = Stream(seed, "auc", resamples).gammas(coarse + _PRIOR / coarse.shape[1], np.ones(coarse.shape))
    drawn = (goods * (bads.cumsum(axis=0) - bads / 2)).sum(axis=0) / (goods.sum(axis=0) * bads.sum(axis=0))
    value = area_under_curve(good, bad)[0]
    low, _, high = _ends_and_middle(drawn + value - area_under_curve(*coarse.tolist())[0])
    return _around(np.array([value]), low, high, "auc")[0]


def _rank(draws: Draws, share: float) -> int:
    return round(share * (int(draws.shape[-1]) + 1)) - 1


def _quantile(draws: Draws, share: float) -> Draws:
    return np.partition(draws, _rank(draws, share))[..., _rank(draws, share)]


def _ends_and_middle(draws: Draws) -> list[Draws]:
    ordered = np.sort(draws)
    return [ordered[..., _rank(draws, share)] for share in (_TAIL, 0.5, 1 - _TAIL)]


def _around(values: Draws, low: Draws, high: Draws, metric: str) -> list[Interval]:
    """Within the figure's range, and holding its estimate. Rounding hides the last bits, which vary by machine."""
    low, high = np.clip(np.round([low, high], 10), METRICS[metric].lowest, METRICS[metric].highest)
    return list(zip(np.minimum(values, low).tolist(), np.maximum(values, high).tolist(), strict=True))


def _draw_rates(rate: Rate, groups: Sequence[GroupCounts], stream: Stream) -> Draws:
    others = tuple(kind for kind in rate.among if kind not in rate.counted)
    sizes_and_scales = []
    for counts in map(rate.weighted, groups):
        everyone = counts.sums_of(rate.among)
        usual, efficiency = everyone.weight / everyone.size, everyone.size / everyone.rows
        for side in map(counts.sums_of, (rate.counted, others)):
            # A side with few rows tends to miss the rare large weights, so its own are taken to vary as all do.
            size = min(side.size, max(side.rows * efficiency, side.weight / usual))
            sizes_and_scales.append((size, side.weight / size if size else usual))
    sizes, scales = np.array(sizes_and_scales, dtype=float).reshape(-1, 2, 2).T
    counted, rest = stream.gammas(sizes + _PRIOR, scales)
    rest += counted
    return np.asarray(counted / rest)


def _draw_means(groups: Sequence[WeightedSums], everyone: WeightedSums, stream: Stream) -> Draws:
    """Student's t. One more applicant is taken to vary as all do, so that a few equal values never look certain."""
    figures = [(max(1, each.size), each.total / each.weight, each.deviation) for each in groups]
    size, mean, deviation = np.array(figures, dtype=float).T
    error = np.sqrt((deviation**2 + everyone.deviation**2 / size) / size)
    return np.asarray(mean[:, None] + error[:, None] * stream.students(size))


def _draw_calibration(groups: Sequence[GroupCounts], stream: Stream) -> dict[str, Draws]:
    """The draws of each measure of calibration, and the ends of each group's ECE."""
    # Groups can share this, since it serves each one's own interval and no comparison.
    noise = stream.normals(max(len(each.bins) for each in groups)).astype(np.float32)
    step = max(1, _DRAWS_AT_ONCE // noise.size)
    parts = [_draw_bins(groups[start : start + step], stream, noise) for start in range(0, len(groups), step)]
    return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}


def _draw_bins(groups: Sequence[GroupCounts], stream: Stream, noise: Draws) -> dict[str, Draws]:
    # Arrays run over groups, bins, good and bad payers, and then resamples.
    bins = [[*each.bins.values()] + [ScoreBin()] * (len(noise) - len(each.bins)) for each in groups]
    rows, weight, squared_weight, total, squared_total = np.moveaxis(np.array(bins, dtype=float), -1, 0)
    sizes, is_filled = effective_size(rows, weight, squared_weight), weight > 0

    def own_or_bins(sums: Draws) -> Draws:
        """An outcome that nobody in a bin has may still be drawn, with that bin's scores."""
        return np.where(is_filled, sums, sums.sum(axis=2, keepdims=True))

    like_weight, whole = own_or_bins(weight), weight.sum(axis=(1, 2), keepdims=True)
    scale = quotient(like_weight, own_or_bins(sizes), 0)
    score, square = (quotient(own_or_bins(each), like_weight, 0) for each in (total, squared_total))
    repaid = np.array([1.0, 0.0])
    residual, squared_error = repaid - score, repaid - 2 * repaid * score + square
    # Scores also vary within a cell, which matters when bins are wide.
    variance = np.maximum(0, square - score**2) * weight * scale

    drawn = stream.gammas(sizes + _PRIOR * weight.sum(axis=2, keepdims=True) / whole, scale)
    everyone = drawn.sum(axis=(1, 2))
    residuals = stream.normals(len(groups), len(noise))
    residuals *= np.sqrt(variance.sum(axis=2))[..., None]
    residuals += np.einsum("gbor,gbo->gbr", drawn, residual)
    residuals /= everyone[:, None]
    squared_errors = np.einsum("gbor,gbo->gr", drawn, squared_error)
    squared_errors += 2 * np.sqrt((residual**2 * variance).sum(axis=(1, 2)))[:, None] * stream.normals(len(groups))
    return {
        "brier_score": squared_errors / everyone,
        BIAS: residuals.sum(axis=1),
        ECE: np.abs(residuals).sum(axis=1),
        _ECE_ENDS: np.array([_ece_ends(*each, noise) for each in zip(groups, residuals.std(axis=2), strict=True)]),
    }


def _ece_ends(totals: GroupCounts, deviations: Draws, normals: Draws) -> Interval:
    """Noise only ever adds to an ECE, so percentiles of its resamples would lie above the truth.

    The lower end is the least miscalibration, of the shape observed, that noise lifts to the observed
    ECE in 2.5% of resamples. The upper end is the estimate plus the noise of the bins' signed sum.
    """
    observed = np.array([each.residual() for each in totals.bins.values()])[:, None] / totals.scored.weight
    ece = float(np.abs(observed).sum())
    # A thin bin can look steadier than its probabilities allow.
    deviations = np.maximum(deviations[: len(observed)], totals.calibrated_deviations())
    # Single precision is plenty for a percentile, and keeps this in the processor's cache.
    noise = deviations[:, None].astype(np.float32) * normals[: len(observed)]
    lifted: list[float] = []
    for share in _SHARES:
        errors = noise + (share * observed).astype(np.float32)
        lifted.append(float(_quantile(np.abs(errors, out=errors).sum(axis=0), 1 - _TAIL)))
        if lifted[-1] >= ece:
            break
    lower = ece * float(np.interp(ece, np.maximum.accumulate(lifted), _SHARES[: len(lifted)]))
    return lower, ece + float(_quantile(noise.sum(axis=0), 1 - _TAIL))


def _widening(deviations: Draws, down: Draws, up: Draws) -> float:
    """The 95th percentile of the largest signed pair difference, in units of that pair's own 95% reach (max-t).

    Each group's deviations, and its reach down and up, are from the middle of its draws.
    """
    deviations = deviations.astype(np.float32)
    down, up = np.maximum([down, up], 1e-12).astype(np.float32)
    reaches = np.hypot(up[:, None], down)

    def worst_pair(among: Draws) -> Draws:
        pairs = (((own - among) / reach[:, None]).max(axis=0) for own, reach in zip(among, reaches, strict=True))
        return np.asarray(reduce(np.maximum, pairs))

    if len(deviations) <= _FEW_GROUPS:
        worst = worst_pair(deviations)
    else:
        # The pair of the highest and the lowest group gives a floor, and no pair can exceed the hypotenuse of the two.
        above, below = deviations / up[:, None], deviations / -down[:, None]
        high, low, resample = above.argmax(axis=0), below.argmax(axis=0), np.arange(deviations.shape[1])
        worst = (deviations[high, resample] - deviations[low, resample]) / reaches[high, low]
        ceiling = np.hypot(above[high, resample], below[low, resample])
        # So all pairs are tried only in the few resamples that could reach the percentile.
        in_reach = ceiling >= _quantile(worst, 1 - 2 * _TAIL)
        worst[in_reach] = worst_pair(deviations.compress(in_reach, axis=1))
    return max(1.0, round(float(_quantile(worst, 1 - 2 * _TAIL)), 4))
