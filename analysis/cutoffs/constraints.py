"""A policy's limits, as conditions on every cut-off at once. They steer the search; the engine decides."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairpolicy.analysis.cutoffs.score_histogram import Flags, Floats, Histograms, Indexes, ScoreHistogram
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.limits import excess
from fairpolicy.engine.rules.pairs import pairs_of
from fairpolicy.engine.rules.sufficiency import has_support, set_aside
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.linear import Unmixing
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS
from fairpolicy.schemas.policy import Policy, Rule

ROUNDING = 1e-12
"""A limit that is met exactly holds, though floats may say otherwise."""


class RuleOnAttribute(NamedTuple):
    """A rule that a cut-off can change, on one attribute or (with None) on all applicants."""

    policy: Policy
    rule: Rule
    attribute: str | None
    segment: str | None = None

    @property
    def scope(self) -> tuple[str | None, str | None]:
        return self.segment, self.attribute

    @property
    def is_fitted(self) -> bool:
        """Whether the search aims at it."""
        return self.rule.limit is not None and not self.rule.warning


def rules_on_attributes(policies: Sequence[Policy], attributes: Sequence[str]) -> Iterator[RuleOnAttribute]:
    by_key = {name_key(name): name for name in attributes}
    for policy in policies:
        for rule in policy.rules:
            if not METRICS[rule.metric].depends_on_cutoff:
                continue
            if METRICS[rule.metric].kind == "model":
                yield RuleOnAttribute(policy, rule, None)
                continue
            keys = map(name_key, rule.attributes or attributes)
            yield from (RuleOnAttribute(policy, rule.for_attribute(key), by_key[key]) for key in keys if key in by_key)


class Constraint(NamedTuple):
    """What one rule asks of one measure, on one attribute."""

    target: RuleOnAttribute
    groups: Indexes
    """Those that are compared. Groups too small to be judged are left out, if enough others remain."""
    rates: Floats
    """By compared group and cut-off. NaN where there is nobody to count."""
    errors: Floats
    highs: Flags
    lows: Flags
    """By compared group, whether the policy lets it be the higher of a pair, and the lower."""
    is_linear: bool = False
    """Of the second estimate for estimated groups, which a pass needs too."""

    @property
    def kind(self) -> str:
        return METRICS[self.target.rule.metric].kind

    def ends(self, margin: float) -> tuple[Floats, Floats]:
        """The lowest and highest that each rate may be."""
        reach = margin * self.errors
        return np.maximum(0, self.rates - reach), np.minimum(1, self.rates + reach)

    def values(self, margin: float = 0) -> Floats:
        """At each common cut-off, the rule's metric with every rate off in the worst direction."""
        low, high = self.ends(margin)
        if self.kind not in ("difference", "ratio"):
            return np.asarray(high.max(axis=0) if self.target.rule.at_least is None else low.min(axis=0))
        high, low = np.where(self.highs[:, None], high, -np.inf), np.where(self.lows[:, None], low, np.inf)
        # A group is not set against itself. So the highest meets the lowest of the others, and the other way round.
        groups = np.arange(len(high))[:, None]
        highest = np.array([high.max(axis=0), np.where(groups == low.argmin(axis=0), -np.inf, high).max(axis=0)])
        lowest = np.array([np.where(groups == high.argmax(axis=0), np.inf, low).min(axis=0), low.min(axis=0)])
        if self.kind == "difference":
            return np.asarray(np.maximum(0, (highest - lowest).max(axis=0)))
        ratios = np.divide(lowest, highest, out=np.ones(lowest.shape), where=highest > 0)
        return np.asarray(np.where(self.rates.max(axis=0) > 0, np.minimum(1, ratios.min(axis=0)), np.nan))

    def excess(self, margin: float = 0) -> Floats:
        """How far each common cut-off is beyond the limit. Negative within it."""
        return np.asarray(np.nan_to_num(excess(self.target.rule, self.values(margin)), nan=np.inf))


def constraints_of(
    asked: Sequence[RuleOnAttribute],
    histograms: Histograms,
    has_outcomes: bool,
    varied: Callable[[ScoreHistogram], GroupCounts] | None = None,
) -> list[Constraint]:
    """What cannot be measured sets no limit. `varied` gives other counts to stand in place of the cut-offs."""
    limits = []
    for segment, attribute in dict.fromkeys(each.scope for each in asked):
        cells = histograms[attribute].within(segment)
        by_cutoff, counts, names = cells.curves(), cells.counts(cells.was_approved), cells.names
        curves = varied(cells) if varied else by_cutoff
        for target in (each for each in asked if each.scope == (segment, attribute) and each.is_fitted):
            metric, needs = METRICS[target.rule.metric], target.policy.evidence
            aside = set_aside(counts, needs) if attribute else {}
            fewest = 2 if metric.is_gap else 1
            for measure in metric.measures:
                sizes, support = curves.support(measure), by_cutoff.support(measure).max(axis=1)
                compared = [at for at, name in enumerate(names) if name not in aside and support[at]]
                large = [index for index in compared if has_support(support[index], needs)]
                groups = large if len(large) >= fewest else compared
                if len(groups) < fewest or not (has_outcomes or MEASURES[measure].needs == "decisions"):
                    continue
                rates = curves.estimate(measure)[groups]
                estimates = [(rates, _errors(rates, sizes[groups]), False)]
                if counts.estimated and (unmixing := Unmixing.of(counts.as_measured)):
                    mixed = {name: _of_group(curves, at) for at, name in enumerate(names)}
                    rates = np.clip([unmixing.counts(names[at], mixed).estimate(measure) for at in groups], 0, 1)
                    firm = np.array([sizes[at] / unmixing.inflation(names[at]) for at in groups])
                    estimates.append((rates, _errors(rates, firm), True))
                limits += [
                    Constraint(target, np.array(groups), rates, errors, highs, lows, is_linear)
                    for highs, lows in _sides(target, counts, [names[at] for at in groups], measure)
                    for rates, errors, is_linear in estimates
                ]
    return limits


def _sides(
    target: RuleOnAttribute, counts: AttributeCounts, names: list[str], measure: str
) -> Iterator[tuple[Flags, Flags]]:
    is_gap = METRICS[target.rule.metric].is_gap
    for side in pairs_of(counts, target.policy).sides(names) if is_gap else [(set(names), set(names))]:
        worse, better = (np.array([name in each for name in names]) for each in side)
        yield (worse, better) if MEASURES[measure].higher_is_worse else (better, worse)


def _of_group(curves: GroupCounts, place: int) -> GroupCounts:
    rows, weight = ([each[place] for each in sums] for sums in (curves.rows, curves.weight))
    return GroupCounts(rows, weight, weight, weighs_outcomes_only=curves.weighs_outcomes_only)


def _errors(rates: Floats, sizes: Floats) -> Floats:
    # One applicant more on each side keeps a rate of 0 or 1 from looking certain.
    smoothed = (rates * sizes + 1) / (sizes + 2)
    return np.asarray(np.sqrt(smoothed * (1 - smoothed) / (sizes + 2)))
