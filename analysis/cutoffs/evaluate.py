"""A candidate's decisions, put before the engine and priced."""

from collections.abc import Mapping, Sequence

import numpy as np

from fairpolicy.analysis.cutoffs.candidates import Proposal
from fairpolicy.analysis.cutoffs.constraints import RuleOnAttribute, constraints_of
from fairpolicy.analysis.cutoffs.optimiser import worst_excess
from fairpolicy.analysis.cutoffs.score_histogram import Flags, Histograms, ScoreHistogram
from fairpolicy.analysis.profit import profit
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.evidence.metrics.arithmetic import effective_size
from fairpolicy.evidence.metrics.bootstrap import draw_intervals
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.sums import ROUNDING
from fairpolicy.schemas.evidence import Settings
from fairpolicy.schemas.results.remediation import Stakes, Utility
from fairpolicy.schemas.verdict import Result

_NEW_SAMPLES = 2000


def judge_proposal(
    asked: Sequence[RuleOnAttribute],
    histograms: Histograms,
    proposal: Proposal,
    settings: Settings,
    coded_bad: Mapping[str | None, bool],
) -> list[Result]:
    """`coded_bad` says, by segment, whether the scores show that declines were recorded as defaults."""
    counted = {}
    for segment, attribute in dict.fromkeys(each.scope for each in asked):
        metrics = (METRICS[each.rule.metric] for each in asked if each.scope == (segment, attribute))
        measures = sorted({measure for metric in metrics for measure in metric.measures})
        cells = histograms[attribute].within(segment)
        counts = cells.counts(proposal.approves(cells))
        intervals = draw_intervals(counts.groups, settings.seed, settings.resamples, measures)
        counted[segment, attribute] = counts._replace(intervals=intervals)
    return [
        judge_attribute(each.policy, each.rule, counted[each.scope], coded_bad=coded_bad[each.segment]).but(
            segment=each.segment
        )
        for each in asked
    ]


def chance_of_passing(
    asked: Sequence[RuleOnAttribute], histograms: Histograms, proposal: Proposal, has_outcomes: bool
) -> float:
    """The share of new samples, as large as this one, in which every limit holds.

    Both samples are noisy, so the counts are drawn with twice their variance. Attributes are drawn apart.
    """
    generator = np.random.default_rng(0)

    def new_samples(cells: ScoreHistogram) -> GroupCounts:
        sums = cells.by_kind(proposal.approves(cells))[..., None]
        shape = np.maximum(effective_size(*sums) / 2, 1e-9)
        return cells.as_counts(sums * generator.standard_gamma(shape, (*shape.shape[:-1], _NEW_SAMPLES)) / shape)

    limits = constraints_of(asked, histograms, has_outcomes, new_samples)
    return round(float(np.mean(worst_excess(limits, 0, _NEW_SAMPLES) <= ROUNDING)), 2)


def utility_of(
    cells: ScoreHistogram, approved: Flags, stakes: Stakes | None, *, outcomes: bool, present: bool
) -> Utility:
    """`outcomes` says whether they can be relied on, and `present` whether there are decisions to change."""
    totals, weights = cells.totals(approved), cells.applicants

    def rate(measure: str) -> float | None:
        value = totals.value(measure) if outcomes else None
        return None if value is None else float(value)

    earned = profit(totals, stakes) if stakes else None
    return Utility(
        approval_rate=weights[approved].sum() / weights.sum(),
        accuracy=rate("accuracy"),
        bad_rate=rate("bad_rate_among_approved"),
        profit=earned.value if earned else None,
        changed=weights[approved != cells.was_approved].sum() / weights.sum() if present else None,
    )
