"""A candidate's decisions, put before the engine and priced."""

from collections.abc import Sequence

from fairpolicy.engine.fairness import judge_sample
from fairpolicy.engine.obstacles import set_aside
from fairpolicy.evidence.bootstrap import draw_intervals
from fairpolicy.remediation.cells import Cells, Flags
from fairpolicy.remediation.limits import Question
from fairpolicy.remediation.utility import profit
from fairpolicy.schemas.catalog import METRICS
from fairpolicy.schemas.evidence import Settings
from fairpolicy.schemas.policy import SetAside
from fairpolicy.schemas.remediation import Stakes, Utility
from fairpolicy.schemas.verdict import Result


def judge_cells(asked: Sequence[Question], cells: Cells, approved: Flags, settings: Settings) -> list[Result]:
    samples = {}
    for attribute in dict.fromkeys(each.attribute for each in asked):
        metrics = [METRICS[each.rule.metric] for each in asked if each.attribute == attribute]
        measures = sorted({measure for metric in metrics for measure in metric.measures})
        sample = cells.sample(attribute, approved)
        intervals = draw_intervals(sample.groups, settings.seed, settings.resamples, measures)
        samples[attribute] = sample._replace(intervals=intervals)
    return [judge_sample(each.policy, each.rule, samples[each.attribute]) for each in asked]


def rule_of(result: Result) -> tuple[str, str, str | None]:
    return result.policy, result.rule, result.attribute


def same_rules(results: Sequence[Result], others: Sequence[Result]) -> list[Result]:
    """Those of `results` that are on a rule and attribute of `others`."""
    wanted = set(map(rule_of, others))
    return [each for each in results if rule_of(each) in wanted]


def for_a_half(question: Question, whole: Cells) -> Question:
    """Halving must not take a group below the size at which the policy sets it aside."""
    needs, attribute = question.policy.evidence, question.attribute
    if attribute is None or not needs.set_aside_below:
        return question
    reasons = set_aside(whole.sample(attribute, whole.was_approved), needs)
    named = [SetAside(attribute=attribute, group=group, reason=reason) for group, reason in reasons.items()]
    return question._replace(policy=question.policy.but(evidence=needs.but(set_aside_below=0, set_aside=named)))


def utility_of(cells: Cells, approved: Flags, stakes: Stakes | None, *, outcomes: bool, present: bool) -> Utility:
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
