"""A candidate's decisions, put before the engine and priced."""

from collections.abc import Sequence

from fairpolicy.analysis.cutoffs.constraints import RuleOnAttribute
from fairpolicy.analysis.cutoffs.score_histogram import Flags, ScoreHistogram
from fairpolicy.analysis.profit import profit
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.engine.rules.sufficiency import set_aside
from fairpolicy.evidence.metrics.bootstrap import draw_intervals
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.evidence import Settings
from fairpolicy.schemas.policy import SetAside
from fairpolicy.schemas.results.remediation import Stakes, Utility
from fairpolicy.schemas.verdict import Result


def judge_cells(
    asked: Sequence[RuleOnAttribute], cells: ScoreHistogram, approved: Flags, settings: Settings
) -> list[Result]:
    counted = {}
    for scope in dict.fromkeys(each.scope for each in asked):
        measures = sorted(
            {measure for it in asked if it.scope == scope for measure in METRICS[it.rule.metric].measures}
        )
        counts = cells.within(scope[0]).counts_by(scope[1], approved)
        counted[scope] = counts._replace(
            intervals=draw_intervals(counts.groups, settings.seed, settings.resamples, measures)
        )
    return [judge_attribute(each.policy, each.rule, counted[each.scope]).but(segment=each.segment) for each in asked]


def for_a_half(target: RuleOnAttribute, whole: ScoreHistogram) -> RuleOnAttribute:
    """Halving must not take a group below the size at which the policy sets it aside."""
    needs, attribute = target.policy.evidence, target.attribute
    if attribute is None or not needs.set_aside_below:
        return target
    reasons = set_aside(whole.within(target.segment).counts_by(attribute, whole.was_approved), needs)
    named = [SetAside(attribute=attribute, group=group, reason=reason) for group, reason in reasons.items()]
    return target._replace(policy=target.policy.but(evidence=needs.but(set_aside_below=0, set_aside=named)))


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
