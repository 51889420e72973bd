"""A policy's limits, as conditions on every cut-off at once. They steer the search; the engine decides."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairpolicy.engine.obstacles import set_aside
from fairpolicy.evidence.totals import RATES
from fairpolicy.remediation.cells import Cells, Floats, Indexes
from fairpolicy.schemas.catalog import MEASURES, METRICS
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.spelling import name_key

ROUNDING = 1e-12
"""A limit that is met exactly holds, though floats may say otherwise."""


class Question(NamedTuple):
    """A rule that a cut-off can change, on one attribute or (with None) on all applicants."""

    policy: Policy
    rule: Rule
    attribute: str | None

    @property
    def is_fitted(self) -> bool:
        """Whether the search aims at it."""
        return self.rule.limit is not None and not self.rule.warning


def depends_on_cutoff(metric: str) -> bool:
    measures = METRICS[metric].measures if metric in METRICS else ()
    return bool(measures) and RATES.keys() >= set(measures)


def questions(policies: Sequence[Policy], attributes: Sequence[str]) -> Iterator[Question]:
    by_key = {name_key(name): name for name in attributes}
    for policy in policies:
        for rule in policy.rules:
            if not depends_on_cutoff(rule.metric):
                continue
            if METRICS[rule.metric].kind == "model":
                yield Question(policy, rule, None)
                continue
            keys = map(name_key, rule.attributes or attributes)
            yield from (Question(policy, rule, by_key[key]) for key in keys if key in by_key)


class Limit(NamedTuple):
    """One measure of one question."""

    question: Question
    groups: Indexes
    """Those that are compared. Groups too small to be judged are left out, if enough others remain."""
    rates: Floats
    """By compared group and cut-off. NaN where there is nobody to count."""
    errors: Floats

    @property
    def kind(self) -> str:
        return METRICS[self.question.rule.metric].kind

    def ends(self, margin: float) -> tuple[Floats, Floats]:
        """The lowest and highest that each rate may be."""
        reach = margin * self.errors
        return np.maximum(0, self.rates - reach), np.minimum(1, self.rates + reach)

    def values(self, margin: float = 0) -> Floats:
        """At each common cut-off, the rule's metric with every rate off in the worst direction."""
        low, high = self.ends(margin)
        lowest, highest = low.min(axis=0), high.max(axis=0)
        if self.kind == "difference":
            return np.asarray(highest - lowest)
        if self.kind == "ratio":
            return np.asarray(lowest / np.where(highest > 0, highest, np.nan))
        return np.asarray(highest if self.question.rule.at_least is None else lowest)

    def excess(self, margin: float = 0) -> Floats:
        """How far each common cut-off is beyond the limit. Negative within it."""
        return np.nan_to_num(beyond(self.question.rule, self.values(margin)), nan=np.inf)


def beyond(rule: Rule, values: Floats) -> Floats:
    assert rule.limit is not None
    return values - rule.limit if rule.at_least is None else rule.limit - values


def limits_of(asked: Sequence[Question], cells: Cells, whole: Cells, has_outcomes: bool) -> list[Limit]:
    """On `cells`, which are some or all of `whole`. What cannot be measured sets no limit."""
    limits = []
    for attribute in dict.fromkeys(each.attribute for each in asked):
        weighted = cells.curves(attribute), whole.curves(attribute)
        sample = whole.sample(attribute, whole.was_approved)
        for question in (each for each in asked if each.attribute == attribute and each.is_fitted):
            metric, needs = METRICS[question.rule.metric], question.policy.evidence
            aside = set_aside(sample, needs) if attribute else {}
            fewest = 2 if metric.kind in ("ratio", "difference") else 1
            for measure in metric.measures:
                by_rows = cells.weighs_outcomes_only and measure == "approval_rate"
                curves, whole_curves = (each[[0, 0, 0]] if by_rows else each for each in weighted)
                support, seen = (_size(each, measure).max(axis=1) for each in (whole_curves, curves))
                compared = [index for index, name in enumerate(sample.groups) if name not in aside and seen[index]]
                large = [index for index in compared if support[index] >= needs.group_size_at_least]
                groups = large if len(large) >= fewest else compared
                if len(groups) >= fewest and (has_outcomes or MEASURES[measure].needs == "decisions"):
                    limits.append(Limit(question, np.array(groups), *_rates(curves[:, :, groups], measure)))
    return limits


def _size(curves: Floats, measure: str) -> Floats:
    """As `totals.effective_size`, for arrays."""
    rows, weight, squared_weight = curves[:, list(RATES[measure].among)].sum(axis=1)
    return np.asarray(np.minimum(rows, weight * (weight / np.where(squared_weight > 0, squared_weight, np.inf))))


def _rates(curves: Floats, measure: str) -> tuple[Floats, Floats]:
    counted, total = (curves[1, list(kinds)].sum(axis=0) for kinds in RATES[measure])
    rates, size = counted / np.where(total > 0, total, np.nan), _size(curves, measure)
    # One applicant more on each side keeps a rate of 0 or 1 from looking certain.
    smoothed = (rates * size + 1) / (size + 2)
    return rates, np.sqrt(smoothed * (1 - smoothed) / (size + 2))
