"""Each feature's share of a gap, from an additive fit on binned features. No model is loaded.

The target, such as a score, is fitted by least squares as a sum of one step function for each feature. A feature's
part in a gap is the difference between the two groups' means of its function. What the parts leave is unexplained.

    fit = fit_additive(binned_together(features), score)
    split = fit.split_gap(group=is_young, reference=is_middle_aged)
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairpolicy.analysis.rows import MOST_FEATURES, Categories, Feature, Floats
from fairpolicy.core.errors import LimitError
from fairpolicy.evidence.metrics.arithmetic import area_under_curve, quotient

Members = NDArray[Any]
"""For each row, whether it is in a group, or its weight there."""
Key = TypeVar("Key")

MOST_BINS = 32
MOST_BINS_IN_ALL = 4200
TANGLED_ABOVE = 0.9
"""The correlation past which a fit cannot tell two features apart."""
# Where features repeat each other, this shares their effect evenly. It is too small to move any other fit.
_RIDGE = 1e-6


class Binned(NamedTuple):
    codes: NDArray[np.intp]
    size: int
    """The last bin holds the values that are not known."""
    is_ordered: bool

    def totals(self, weights: Members | None) -> Floats:
        return np.bincount(self.codes, weights, self.size).astype(float)


def bins_for(rows: int, features: int = MOST_FEATURES) -> int:
    """Wide bins flatten a steep effect, and narrow ones fit noise."""
    return int(np.clip(max(rows**0.5 / 5, min(rows / 25, rows / 5 / features)), 4, MOST_BINS))


def _applicants(rows: int, counts: Floats | None) -> int:
    return rows if counts is None else int(counts.sum())


def binned(feature: Feature, bins: int | None = None, counts: Floats | None = None) -> Binned:
    """Numbers go into bins of about equal size, and finer at both ends, where a long tail would hide in one bin.

    Here and below, `counts` are the applicants that each row stands for.
    """
    if isinstance(feature, Categories):
        size = len(feature.names) + 1
        return Binned(feature.codes.astype(np.intp) % size, size, False)
    bins, is_missing = bins or bins_for(_applicants(len(feature), counts)), np.isnan(feature)
    known = np.sort(feature[~is_missing])
    edges = known[np.flatnonzero(np.diff(known)) + 1]
    if len(edges) >= bins:
        shares = np.r_[1 / 4, 1:bins, bins - 1 / 4] / bins
        ends = None if counts is None else counts[~is_missing][np.argsort(feature[~is_missing])].cumsum()
        size = len(known) if ends is None else int(ends[-1])
        ranks = (shares * size).astype(int)
        places, earlier = (
            each if ends is None else np.searchsorted(ends, each, "right")
            for each in (ranks, np.maximum(ranks - size // (2 * bins), 0))
        )
        # A value that many share, such as 0, gets a bin of its own.
        tied = known[places][known[places] == known[earlier]]
        after = edges[np.minimum(np.searchsorted(edges, tied, "right"), len(edges) - 1)]
        edges = np.unique(np.r_[known[places], after])
    codes = np.zeros(len(feature), np.uint8)
    for edge in edges:
        # For so few edges, this is several times as fast as a binary search.
        codes += feature >= edge
    codes[is_missing] = len(edges) + 1
    return Binned(codes.astype(np.intp), len(edges) + 2, True)


def binned_together(features: Mapping[str, Feature], counts: Floats | None = None) -> dict[str, Binned]:
    """The more features there are, the fewer bins each gets, so that their fit stays small."""
    room = MOST_BINS_IN_ALL // 2 // len(features)

    def bins(numbers: Floats) -> int:
        return min(room, bins_for(_applicants(len(numbers), counts), len(features)))

    return {name: binned(it, None if isinstance(it, Categories) else bins(it), counts) for name, it in features.items()}


class GapSplit(NamedTuple):
    gap: float
    """The reference's mean of the target, less the group's."""
    parts: dict[str, float]
    """By feature, in the target's unit."""

    @property
    def shares(self) -> dict[str, float]:
        """With `unexplained`, they add up to 1. There are none of a gap of 0."""
        return {name: part / self.gap for name, part in self.parts.items()} if self.gap else {}

    @property
    def unexplained(self) -> float:
        return 1 - sum(self.shares.values())


@dataclass(frozen=True)
class AdditiveFit:
    features: Mapping[str, Binned]
    target: Floats
    weights: Floats | None
    steps: dict[str, Floats]
    """By feature, what each of its bins adds to the target."""
    r_squared: float
    """The share of the target's variance that the fit explains, less what so many bins would explain by chance."""
    tangled: list[tuple[str, str, float]]
    """The pairs of features whose functions are too correlated to tell apart, with that correlation."""

    def split_gap(self, group: Members, reference: Members) -> GapSplit:
        contrast = contrast_of(group, reference, self.weights)
        parts = {name: float(self.steps[name] @ each.totals(contrast)) for name, each in self.features.items()}
        return GapSplit(float(contrast @ self.target), parts)


def contrast_of(group: Members, reference: Members, weights: Floats | None = None) -> Floats:
    """The factors that turn a number of each row into the reference's mean of it, less the group's."""
    own, other = (each * (1.0 if weights is None else weights) for each in (group, reference))
    contrast: Floats = other / other.sum() - own / own.sum()
    return contrast


def fit_additive(features: Mapping[str, Binned], target: Floats, weights: Floats | None = None) -> AdditiveFit:
    """The target has no NaN."""
    return fit_best(features, {None: target}, weights)[1]


def fit_best(
    features: Mapping[str, Binned],
    targets: Mapping[Key, Floats],
    weights: Floats | None = None,
    counts: Floats | None = None,
) -> tuple[Key, AdditiveFit]:
    """Of several scales of one target, the one that fits best.

    The normal equations are tables of counts, so no design matrix is built. `weights` include the `counts`.
    """
    ends = np.cumsum([each.size for each in features.values()])
    places = {name: slice(end - each.size, end) for (name, each), end in zip(features.items(), ends, strict=True)}
    if ends[-1] > MOST_BINS_IN_ALL:
        raise LimitError(f"the features have {ends[-1]:,} bins and categories; the limit is {MOST_BINS_IN_ALL:,}")
    rows = len(next(iter(targets.values())))
    total = float(rows if weights is None else weights.sum())
    sizes = np.concatenate([each.totals(weights) for each in features.values()])
    products = np.diag(sizes)
    for index, (name, one) in enumerate(features.items()):
        others = list(features.items())[index + 1 :]
        widest = max((other.size for _, other in others), default=0)
        shifted = one.codes * widest
        for other_name, other in others:
            table = np.bincount(shifted + other.codes, weights, one.size * widest).reshape(one.size, widest)
            products[places[name], places[other_name]] = table[:, : other.size]
            products[places[other_name], places[name]] = table[:, : other.size].T
    covariance = products - np.outer(sizes, sizes) / total
    centred = {key: each - np.average(each, weights=weights) for key, each in targets.items()}
    weighted = [each if weights is None else each * weights for each in centred.values()]
    with_targets = np.array([np.concatenate([each.totals(it) for each in features.values()]) for it in weighted])
    solutions = np.linalg.solve(covariance + np.diag(_RIDGE * sizes + (sizes == 0)), with_targets.T).T
    variances = np.array([one @ other for one, other in zip(weighted, centred.values(), strict=True)])
    explained = quotient((solutions * with_targets).sum(axis=1), variances, 0)
    best = int(explained.round(4).argmax())
    key, solved, variance = list(targets)[best], solutions[best], variances[best]

    terms = int((sizes > 0).sum()) - len(features)
    freedom = _applicants(rows, counts) - 1
    r_squared = max(0.0, 1 - (1 - float(explained[best])) * freedom / max(1, freedom - terms))
    steps = {name: solved[place] for name, place in places.items()}

    def together(one: str, other: str) -> float:
        return float(steps[one] @ covariance[places[one], places[other]] @ steps[other])

    spreads = {name: max(0.0, together(name, name)) ** 0.5 for name in features}
    varied = [name for name in features if spreads[name] ** 2 > 1e-4 * variance]
    pairs = ((one, two, abs(together(one, two)) / spreads[one] / spreads[two]) for one, two in combinations(varied, 2))
    tangled = [(one, two, min(1.0, correlation)) for one, two, correlation in pairs if correlation > TANGLED_ABOVE]
    return key, AdditiveFit(features, targets[key], weights, steps, r_squared, tangled)


def auc_alone(feature: Binned, one: Members, other: Members, counts: Floats | None = None) -> float | None:
    """How well a feature alone tells two sets of rows apart: from 0.5, not at all, to 1. None if a set is empty.

    Bins are ranked by how the sets mix in them, on half of the applicants, and that ranking is measured on the other.
    So many small categories earn nothing by chance, and a group that sits in the middle of a range is still found.
    """
    random = np.random.default_rng(0)
    if counts is None:
        halves = feature.codes * 2 + random.integers(2, size=len(feature.codes), dtype=np.bool_)
        first, second = (np.bincount(halves, each, 2 * feature.size).reshape(-1, 2) for each in (one, other))
    else:
        whole = np.ceil(counts).astype(np.int64)
        share = random.binomial(whole, 0.5) / whole
        first, second = (np.c_[feature.totals(it * share), feature.totals(it * (1 - share))] for it in (one, other))
    if not first.sum() or not second.sum():
        return None
    found = [0.5]
    if feature.is_ordered:
        ranked = np.roll(first.sum(axis=1), 1).tolist(), np.roll(second.sum(axis=1), 1).tolist()
        found.append(0.5 + abs(area_under_curve(*ranked)[0] - 0.5))
    if first.sum(axis=0).all() and second.sum(axis=0).all():
        base, crossed = first.sum() / (first.sum() + second.sum()), []
        for learn, test in ((0, 1), (1, 0)):
            order = np.argsort((first[:, learn] + base) / (first[:, learn] + second[:, learn] + 1), kind="stable")
            crossed.append(area_under_curve(first[order, test].tolist(), second[order, test].tolist())[0])
        found.append(sum(crossed) / 2)
    return float(max(found))
