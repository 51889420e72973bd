"""From rows to drivers: what the features are to explain, which fit explains it, and what each adds to each gap."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from fairpolicy.analysis.investigation.drivers import (
    GapSplit,
    Members,
    auc_alone,
    binned,
    binned_together,
    contrast_of,
    fit_best,
)
from fairpolicy.analysis.rows import BAD, GOOD, Categories, Codes, Feature, Floats, Rows
from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.evidence.metrics.arithmetic import Z_95
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.results.investigation import (
    IDLE_BELOW,
    PROXY_FROM,
    Driver,
    DriverFit,
    ExplainedGap,
    Pair,
    TangledPair,
)

Scale = Literal["score", "log_odds", "decision"]

FEWEST_ROWS = 30
"""Of a group, and of good and of bad payers."""
POOR_FIT_BELOW = 0.7
_NOTABLE_SHARE = 0.05
_ROWS_FOR_A_BIN = 3
_ROWS_FOR_PROXIES = 100_000
_ALMOST_EXACT = 0.995
"""Short of this share of the variance, a factor would credit the features that are given with those left out."""


class Attribution(NamedTuple):
    drivers: list[Driver]
    fit: DriverFit | None
    caveats: list[Note]


class _Explanation(NamedTuple):
    scale: Scale
    r_squared: float
    split_gap: Callable[[Members, Members], GapSplit]
    tangled: Sequence[tuple[str, str, float]] = ()
    factor: float = 1
    """By which contributions were multiplied, apart from their sign."""


def find_drivers(
    rows: Rows, columns: Columns, features: Sequence[str], prefix: str | None, pairs: Sequence[Pair], seed: int
) -> Attribution:
    """With `prefix`, the rows also have each feature's own contribution to the score, under that and its name."""
    kept = slice(None) if rows.score is None or not (is_blank := np.isnan(rows.score)).any() else ~is_blank
    counts = None if rows.count is None else rows.count[kept]
    applicants = np.ones(len(rows))[kept] if counts is None else counts
    weighted = applicants if rows.weight is None else applicants * rows.weight[kept]
    weights = applicants if rows.weighs_outcomes_only else weighted
    if not weights.any():
        return Attribution([], None, [Note.of("too-few-for-drivers")])
    targets = _targets(rows, columns, kept)
    bins = binned_together({name: _cut(rows.features[name], kept) for name in features}, counts)
    if prefix is not None:
        given = {name: _contribution(rows, prefix + name, kept) for name in features}
        found = _by_contributions(given, targets, weights, has_own_unit=columns.score_is_points)
        if found.r_squared < POOR_FIT_BELOW / 2:
            return Attribution([], None, [Note.of("contributions-do-not-add-up", r_squared=found.r_squared)])
    elif applicants.sum() < _ROWS_FOR_A_BIN * sum(each.size for each in bins.values()):
        return Attribution([], None, [Note.of("too-few-for-drivers")])
    else:
        scale, fit = fit_best(bins, targets, None if (weights == 1).all() else weights, counts)
        found = _Explanation(scale, fit.r_squared, fit.split_gap, fit.tangled)

    good, bad = (rows.outcome[kept] == each for each in (GOOD, BAD))
    has_outcomes = min(applicants @ good, applicants @ bad) >= FEWEST_ROWS
    good_weights, bad_weights = good * weighted, bad * weighted
    repayment = {
        name: auc_alone(it, good_weights, bad_weights, counts) if has_outcomes else None for name, it in bins.items()
    }
    drivers, gaps = list[Driver](), []
    for pair in pairs:
        own, other = (
            rows.groups[pair.attribute].holds(it)[kept] & (weights > 0) for it in (pair.group, pair.reference)
        )
        if min(applicants @ own, applicants @ other) >= FEWEST_ROWS:
            split = found.split_gap(own, other)
            is_sure = abs(split.gap) > Z_95 * _error(targets[found.scale], (own, other), weights, applicants) + 1e-12
            gaps.append(ExplainedGap(**vars(pair), gap=split.gap, unexplained=split.unexplained if is_sure else None))
            proxies = {name: auc_alone(it, own * weights, other * weights, counts) or 0.5 for name, it in bins.items()}
            drivers += _drivers(pair, split, is_sure, proxies, repayment)
    described = DriverFit(
        method="additive" if prefix is None else "contributions",
        target=found.scale,
        r_squared=found.r_squared,
        rows=len(weights),
        is_sample=rows.share < 1,
        seed=seed,
        tangled=[TangledPair(features=(one, other), correlation=it) for one, other, it in found.tangled],
        gaps=gaps,
    )
    rescaled = [] if found.factor == 1 else [Note.of("contributions-rescaled", factor=found.factor)]
    return Attribution(drivers, described, [*rescaled, *_caveats(described, has_outcomes, len(pairs))])


def proxies_among(rows: Rows, pairs: Sequence[Pair], seed: int) -> Iterator[Note]:
    """For each pair, the controls that tell its groups apart, the most telling first."""
    is_large = len(rows) > _ROWS_FOR_PROXIES
    kept = np.random.default_rng(seed).choice(len(rows), _ROWS_FOR_PROXIES, replace=False) if is_large else slice(None)
    counts = None if rows.count is None else rows.count[kept]
    weights = (1.0 if counts is None else counts) * (
        1.0 if rows.weight is None or rows.weighs_outcomes_only else rows.weight[kept]
    )
    bins = {name: binned(_cut(each, kept), counts=counts) for name, each in rows.features.items()}
    for attribute, group, reference in dict.fromkeys((it.attribute, it.group, it.reference) for it in pairs):
        groups = Categories(rows.groups[attribute].codes[kept], rows.groups[attribute].names)
        own, other = groups.holds(group), groups.holds(reference)
        if min(it.sum() if counts is None else counts @ it for it in (own, other)) < FEWEST_ROWS:
            continue
        aucs = {name: auc_alone(it, own * weights, other * weights, counts) or 0.5 for name, it in bins.items()}
        if proxies := [[name, auc] for name, auc in sorted(aucs.items(), key=lambda it: -it[1]) if auc >= PROXY_FROM]:
            yield Note.of("controls-are-proxies", attribute=attribute, group=group, reference=reference, aucs=proxies)


def _cut(feature: Feature, kept: slice | Members | Codes) -> Feature:
    return Categories(feature.codes[kept], feature.names) if isinstance(feature, Categories) else feature[kept]


def _targets(rows: Rows, columns: Columns, kept: slice | Members) -> dict[Scale, Floats]:
    """Each is higher where it is better for the applicant."""
    if rows.score is None:
        return {"decision": rows.approved.astype(float)}
    score, sign = rows.score[kept], 1 if columns.higher_score_is_better else -1
    if columns.score_is_points:
        return {"score": sign * score}
    inside = np.clip(score, 1e-6, 1 - 1e-6)
    return {"score": sign * score, "log_odds": sign * np.log(inside / (1 - inside))}


def _contribution(rows: Rows, name: str, kept: slice | Members) -> Floats:
    values = rows.features[name]
    if isinstance(values, Categories) or np.isnan(values[kept]).any():
        raise DataError("should hold a number for each applicant who has a score", None, f"column {quoted(name)}")
    return values[kept]


def _by_contributions(
    given: Mapping[str, Floats], targets: Mapping[Scale, Floats], weights: Floats, *, has_own_unit: bool
) -> _Explanation:
    """They may run either way, on the score or on its log-odds: their sum shows which.

    Points may be in another unit than the contributions, but only a fit that is almost exact shows that.
    """
    total = np.sum(list(given.values()), axis=0, dtype=float)

    def explanation(scale: Scale) -> _Explanation:
        (own, shared), (_, variance) = np.cov(total, targets[scale], aweights=weights, bias=True)

        def explained(factor: float) -> float:
            return float((2 * factor * shared - factor**2 * own) / variance) if variance else 0

        factor = float(np.sign(shared)) or 1
        if has_own_unit and own and explained(factor) < _ALMOST_EXACT <= explained(shared / own):
            factor = float(shared / own)

        def split_gap(group: Members, reference: Members) -> GapSplit:
            contrast = contrast_of(group, reference, weights)
            parts = {name: factor * float(contrast @ each) for name, each in given.items()}
            return GapSplit(float(contrast @ targets[scale]), parts)

        return _Explanation(scale, float(np.clip(explained(factor), 0, 1)), split_gap, factor=abs(factor))

    return max(map(explanation, targets), key=lambda each: each.r_squared)


def _error(target: Floats, groups: Sequence[Members], weights: Floats, applicants: Floats) -> float:
    """The standard error of the gap between two groups' means."""
    variance = 0.0
    for members in groups:
        values, own = target[members], weights[members]
        variance += (own**2 / applicants[members]) @ (values - np.average(values, weights=own)) ** 2 / own.sum() ** 2
    return float(variance**0.5)


def _drivers(
    pair: Pair,
    split: GapSplit,
    is_sure: bool,
    proxies: Mapping[str, float],
    repayment: Mapping[str, float | None],
) -> Iterator[Driver]:
    shares = split.shares if is_sure else {}
    for name in sorted(proxies, key=lambda it: -split.parts[it] * np.sign(split.gap)):
        proxy, repays = proxies[name], repayment[name]
        is_idle = proxy >= PROXY_FROM and repays is not None and repays < IDLE_BELOW
        yield Driver(
            **vars(pair),
            feature=name,
            part=split.parts[name],
            share=shares.get(name),
            proxy_auc=proxy,
            repayment_auc=repays,
            is_idle_proxy=is_idle and shares.get(name, 0) >= _NOTABLE_SHARE,
        )


def _caveats(fit: DriverFit, has_outcomes: bool, pairs: int) -> Iterator[Note]:
    if fit.is_sample:
        yield Note.of("drivers-sampled", rows=fit.rows, seed=fit.seed)
    if fit.r_squared < POOR_FIT_BELOW:
        yield Note.of("poor-fit-of-decisions" if fit.target == "decision" else "poor-fit", r_squared=fit.r_squared)
    if fit.tangled:
        yield Note.of("tangled-features", pairs=[" with ".join(each.features) for each in fit.tangled])
    if not has_outcomes:
        yield Note.of("no-repayment-auc")
    if len(fit.gaps) < pairs:
        yield Note.of("groups-without-drivers", least=FEWEST_ROWS)
