"""How far the difference between two entrants may be off, when both are measured on the same applicants.

The applicants are dealt into buckets, and a resample gives each bucket one random weight for both entrants. So the
noise that they share cancels, and a thousand resamples cost little more than one pass over the rows.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from fairpolicy.analysis.contest.entrants import Applicants, Entrant
from fairpolicy.analysis.profit import mean_profit
from fairpolicy.analysis.rows import BAD, GOOD, NOT_KNOWN, Floats
from fairpolicy.evidence.metrics.arithmetic import Z_95
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.sums import KINDS, ScoreBin, WeightedSums
from fairpolicy.schemas.results.remediation import Stakes

_BUCKETS, _RESAMPLES = 1000, 1000


class Pairing:
    def __init__(self, applicants: Applicants, baseline: Entrant, stakes: Stakes | None) -> None:
        self._applicants, self._baseline, self._stakes = applicants, baseline, stakes
        rows, generator = applicants.rows, np.random.default_rng(0)
        self._buckets = generator.permutation(len(rows)) % _BUCKETS
        self._draws = generator.standard_exponential((_BUCKETS, _RESAMPLES))
        self._outcomes = np.select([rows.outcome == GOOD, rows.outcome == BAD], [0, 1], 2)
        # Enough to keep the baseline's, and not so many that every entrant's scores stay in memory.
        self._counts, self._auc = lru_cache(32)(self._draw_counts), lru_cache(2)(self._draw_auc)

    def reach(
        self,
        entrant: Entrant,
        metric: str,
        attribute: str | None = None,
        groups: Iterable[str] = (),
        segment: str | None = None,
    ) -> float | None:
        """Half the width of the 95% interval of a change from the baseline. None where the rows cannot give it.

        For a gap, `groups` are those between which either entrant has it.
        """
        named = sorted(set(groups))
        before, after = (self._figure(each, metric, attribute, named, segment) for each in (self._baseline, entrant))
        spread = float(np.std(after - before))
        return Z_95 * spread if np.isfinite(spread) else None

    def _figure(
        self, entrant: Entrant, name: str, attribute: str | None, groups: list[str], segment: str | None
    ) -> Floats:
        if name == "auc":
            return self._auc(entrant)
        if name == "profit" and self._stakes:
            return np.asarray(mean_profit(self._counts(entrant, None, "", segment), self._stakes))
        metric, gaps = METRICS[name], []
        if not metric.is_gap:
            return np.asarray(self._counts(entrant, None, "", segment).estimate(metric.measures[0]))
        for measure in metric.measures:
            figures = np.array([self._counts(entrant, attribute, it, segment).estimate(measure) for it in groups])
            low, high = figures.min(axis=0), figures.max(axis=0)
            gaps.append(low / np.where(high > 0, high, np.nan) if metric.kind == "ratio" else high - low)
        return np.asarray(np.max(gaps, axis=0))

    def _resampled(self, rows: np.ndarray, slots: np.ndarray, amounts: Floats, size: int) -> Floats:
        """By slot and resample, the sum of an amount over some rows."""
        sums = np.bincount(slots * _BUCKETS + self._buckets[rows], amounts, size * _BUCKETS)
        return np.asarray(sums.reshape(size, _BUCKETS) @ self._draws)

    def _draw_counts(self, entrant: Entrant, attribute: str | None, group: str, segment: str | None) -> GroupCounts:
        applicants = self._applicants
        shares = applicants.members(attribute, group, segment)
        rows = np.flatnonzero(shares)
        kinds = self._outcomes[rows] + 3 * ~entrant.approved[rows]
        people, weight = (
            list(self._resampled(rows, kinds, each, len(KINDS)))
            for each in (shares[rows], shares[rows] * applicants.weights[rows])
        )
        bins = {}
        if entrant.score and (repay := entrant.score.repay) is not None:
            rows = rows[(self._outcomes[rows] < 2) & ~np.isnan(repay[rows])]
            count, repay, weights = entrant.evidence.settings.bins, repay[rows], shares[rows] * applicants.weights[rows]
            slots = 2 * np.clip(np.ceil(repay * count).astype(int) - 1, 0, count - 1) + self._outcomes[rows]
            sums = [self._resampled(rows, slots, weights * repay**power, 2 * count) for power in range(3)]
            sides = [WeightedSums(each, each, each, total, squared) for each, total, squared in zip(*sums, strict=True)]
            bins = {number + 1: ScoreBin(*sides[2 * number : 2 * number + 2]) for number in range(count)}
        return GroupCounts(people, weight, weight, bins, weighs_outcomes_only=applicants.rows.weighs_outcomes_only)

    def _draw_auc(self, entrant: Entrant) -> Floats:
        """How far each resample moves the AUC, from each applicant's place among those with the other outcome."""
        if entrant.score is None:
            return np.full(_RESAMPLES, np.nan)
        outcome, merit = self._applicants.rows.outcome, entrant.score.merit
        rows = np.flatnonzero((outcome != NOT_KNOWN) & ~np.isnan(merit))
        is_good, weights = outcome[rows] == GOOD, self._applicants.weights[rows]
        places = np.unique(merit[rows], return_inverse=True)[1]
        good, bad = (np.bincount(places, weights * side) for side in (is_good, ~is_good))
        if not (good.any() and bad.any()):
            return np.full(_RESAMPLES, np.nan)
        bad_below, good_above = (bad.cumsum() - bad / 2) / bad.sum(), 1 - (good.cumsum() - good / 2) / good.sum()
        auc = good @ bad_below / good.sum()
        pull = np.where(is_good, (bad_below[places] - auc) / good.sum(), (good_above[places] - auc) / bad.sum())
        return np.asarray(self._resampled(rows, np.zeros_like(rows), weights * pull, 1)[0])
