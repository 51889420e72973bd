"""Seeded 95% intervals, drawn from the tally's counts within each group.

A resample gives each cell a gamma-distributed weight: the Bayesian bootstrap, whose cost does not
grow with rows. Half an applicant is added to each side of a rate (Jeffreys' prior), so that a rate
of 0 or 1 still has an interval.
"""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from fairpolicy.evidence.sample import Intervals
from fairpolicy.evidence.totals import RATES, Totals, among, area_under_curve, effective_size
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.catalog import GAPS, MEASURES

Draws = NDArray[np.float64]

_PRIOR = 0.5
_TAIL = 0.025
_AUC_BINS = 40
_ECE = "expected_calibration_error"
_COMPARED = {measure for gap in GAPS.values() for measure in gap.measures}


def draw_intervals(
    groups: dict[str, Totals], seed: int, resamples: int, measures: Collection[str] = MEASURES
) -> Intervals:
    """Each group's own intervals, and the factors that make them hold for all pairs at once."""
    generator = np.random.default_rng(seed)
    by_group: dict[str, dict[str, Interval]] = {}
    draws: dict[str, list[Draws]] = {measure: [] for measure in measures}
    for name, totals in groups.items():
        values = {measure: float(value) for measure in measures if (value := totals.value(measure)) is not None}
        drawn = {each: _draw_rate(totals.basis(each), each, generator, resamples) for each in values if each in RATES}
        ends = {measure: _ends(each) for measure, each in drawn.items()}
        if values.keys() - RATES.keys():
            calibration, calibration_ends = _draw_calibration(totals, generator, resamples)
            drawn |= calibration
            ends |= calibration_ends
        by_group[name] = {each: _around(value, ends[each], MEASURES[each].lowest) for each, value in values.items()}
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
    goods, bads = np.random.default_rng(seed).standard_gamma(shape[..., None], (*shape.shape, resamples))
    drawn = (goods * (bads.cumsum(axis=0) - bads / 2)).sum(axis=0) / (goods.sum(axis=0) * bads.sum(axis=0))
    value = area_under_curve(good, bad)[0]
    return _around(value, _ends(drawn + value - area_under_curve(*coarse.tolist())[0]), 0)


def _quantile(draws: Draws, share: float) -> Draws:
    rank = round(share * (draws.shape[-1] + 1)) - 1
    return np.partition(draws, rank)[..., rank]


def _ends(draws: Draws) -> Interval:
    return float(_quantile(draws, _TAIL)), float(_quantile(draws, 1 - _TAIL))


def _around(value: float, ends: Interval, lowest: float) -> Interval:
    """Within the figure's range, and holding its estimate. Rounding hides the last bits, which vary by machine."""
    low, high = (round(end, 10) for end in ends)
    return min(value, max(lowest, low)), max(value, min(1.0, high))


def _draw_rate(totals: Totals, measure: str, generator: np.random.Generator, resamples: int) -> Draws:
    counted, everyone = RATES[measure]
    rest = tuple(kind for kind in everyone if kind not in counted)
    usual = among(totals.weight, everyone) / totals.size(everyone)
    efficiency = totals.size(everyone) / among(totals.rows, everyone)
    sides = []
    for kinds in (counted, rest):
        weight, size = among(totals.weight, kinds), totals.size(kinds)
        # A side with few rows tends to miss the rare large weights, so its own are taken to vary as all do.
        size = min(size, max(among(totals.rows, kinds) * efficiency, weight / usual))
        scale = weight / size if size else usual
        sides.append(scale * generator.standard_gamma(size + _PRIOR, resamples))
    return sides[0] / (sides[0] + sides[1])


def _draw_calibration(
    totals: Totals, generator: np.random.Generator, resamples: int
) -> tuple[dict[str, Draws], dict[str, Interval]]:
    # Arrays run over bins, then good and bad payers, then resamples.
    cells = np.array(list(totals.bins.values()), dtype=float)[..., None]
    sizes = np.array([[effective_size(*side[:3]) for side in each] for each in totals.bins.values()])[..., None]
    weight = cells[:, :, 1]
    whole_bin = cells.sum(axis=1, keepdims=True)
    # An outcome that nobody in a bin has may still be drawn, with that bin's scores.
    _, like_weight, _, like_score, like_square = np.moveaxis(np.where(weight[:, :, None] > 0, cells, whole_bin), 2, 0)
    scale = like_weight / np.where(weight > 0, sizes, sizes.sum(axis=1, keepdims=True))
    score, square = like_score / like_weight, like_square / like_weight
    repaid = np.array([1.0, 0.0])[:, None]

    shape = sizes + _PRIOR * whole_bin[:, :, 1] / weight.sum()
    drawn = scale * generator.standard_gamma(shape, (len(cells), 2, resamples))
    # Scores also vary within a cell, which matters when bins are wide.
    spread = np.sqrt(np.maximum(0, square - score**2) * weight * scale) * generator.standard_normal(drawn.shape)
    total = drawn.sum(axis=(0, 1))
    residuals = (drawn * (repaid - score) - spread).sum(axis=1) / total
    squared_errors = drawn * (repaid - 2 * repaid * score + square) - 2 * (repaid - score) * spread

    draws = {
        "brier_score": squared_errors.sum(axis=(0, 1)) / total,
        "observed_minus_predicted": residuals.sum(axis=0),
        _ECE: np.abs(residuals).sum(axis=0),
    }
    ends = {measure: _ends(each) for measure, each in draws.items()}
    return draws, ends | {_ECE: _ece_ends(totals, residuals, generator)}


def _ece_ends(totals: Totals, residuals: Draws, generator: np.random.Generator) -> Interval:
    """Noise only ever adds to an ECE, so percentiles of its resamples would lie above the truth.

    The lower end is the least miscalibration, of the shape observed, that noise lifts to the observed
    ECE in 2.5% of resamples. The upper end is the estimate plus the noise of the bins' signed sum.
    """
    observed = np.array([each.residual for each in totals.bins.values()])[:, None] / totals.scored.weight
    ece = float(np.abs(observed).sum())
    # A thin bin can look steadier than its probabilities allow.
    deviations = np.maximum(residuals.std(axis=1), totals.calibrated_deviations())
    noise = deviations[:, None] * generator.standard_normal(residuals.shape)
    shares = np.linspace(0, 1, 11)
    lifted = [_quantile(np.abs(share * observed + noise).sum(axis=0), 1 - _TAIL) for share in shares]
    lower = ece * float(np.interp(ece, np.maximum.accumulate(lifted), shares))
    return lower, ece + float(_quantile(noise.sum(axis=0), 1 - _TAIL))


def _widening(draws: Draws) -> float:
    """The 95th percentile of the largest signed pair difference, in units of that pair's own 95% reach (max-t)."""
    middle = _quantile(draws, 0.5)
    down, up = middle - _quantile(draws, _TAIL), _quantile(draws, 1 - _TAIL) - middle
    deviations = (draws - middle[:, None]).astype(np.float32)
    reaches = np.maximum(np.hypot(up[:, None], down), 1e-12).astype(np.float32)
    worst = np.zeros(draws.shape[1])
    for deviation, reach in zip(deviations, reaches, strict=True):
        worst = np.maximum(worst, ((deviation - deviations) / reach[:, None]).max(axis=0))
    return max(1.0, round(float(_quantile(worst, 1 - 2 * _TAIL)), 4))
