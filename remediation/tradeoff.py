"""The curve of fairness against utility, over all common cut-offs, with one choice marked."""

from collections.abc import Sequence

import numpy as np

from fairpolicy.evidence.totals import WITH_OUTCOME
from fairpolicy.remediation.cells import Cells, Flags
from fairpolicy.remediation.judging import rule_of
from fairpolicy.remediation.limits import Limit
from fairpolicy.schemas.remediation import Candidate, Present, Stakes, Utility
from fairpolicy.schemas.tradeoff import TradeOff, TradeOffPoint, UtilityMeasure
from fairpolicy.schemas.verdict import Result

_POINTS = 40


def pressure(result: Result) -> float:
    """The share of its allowance that a result uses: over 1 is a breach."""
    assert result.value is not None
    assert result.limit is not None
    used, allowed = (1 - result.value, 1 - result.limit) if result.bound == "at_least" else (result.value, result.limit)
    return used / max(allowed, 1e-9)


def point(fairness: float, utility: float, approval_rate: float, cutoff: float | None = None) -> TradeOffPoint:
    rounded = (float(f"{each:.5g}") for each in (fairness, utility, approval_rate))
    return TradeOffPoint(**dict(zip(("fairness", "utility", "approval_rate"), rounded, strict=True)), cutoff=cutoff)


def trade_off(
    candidate: Candidate,
    present: Present | None,
    cells: Cells,
    limits: Sequence[Limit],
    offered: Flags,
    stakes: Stakes | None,
) -> TradeOff | None:
    """On the rule that binds the choice most tightly, of those that failed before if any did."""
    by_rule: dict[tuple[str, str, str | None], list[Limit]] = {}
    for limit in limits:
        policy, rule, attribute = limit.question
        by_rule.setdefault((policy.name, rule.id, attribute), []).append(limit)
    before, after = (
        {rule_of(each): each for each in results if rule_of(each) in by_rule}
        for results in (present.results if present else [], candidate.results)
    )
    keys = [key for key, each in after.items() if each.attribute and each.value is not None]
    if not keys:
        return None
    key = max(keys, key=lambda key: (key in before and before[key].outcome == "fail", pressure(after[key])))
    result = after[key]
    assert result.attribute is not None
    assert result.value is not None

    measure: UtilityMeasure = "profit" if stakes else "approval_rate" if candidate.accuracy is None else "accuracy"
    weights = cells.curves(None)[1, :, 0]
    rates = cells.running(cells.applicants, None)[0] / cells.applicants.sum()
    utility = rates
    if measure != "approval_rate":
        won = weights[0] * stakes.gain - weights[1] * stakes.loss if stakes else weights[0] + weights[4]
        utility = won / weights[list(WITH_OUTCOME)].sum(axis=0)
    fairness = np.max([each.values() for each in by_rule[key]], axis=0)
    usable = np.flatnonzero(offered & ~np.isnan(fairness))
    wanted = np.linspace(0, 1, _POINTS + 1 if len(usable) else 0)
    places = {int(usable[np.abs(rates[usable] - share).argmin()]) for share in wanted}
    places |= {int(place) for place in usable if cells.cutoffs[place] == candidate.cutoff}

    def marked(value: float | None, worth: Utility, cutoff: float | None) -> TradeOffPoint | None:
        useful = getattr(worth, measure)
        return None if value is None or useful is None else point(value, useful, worth.approval_rate, cutoff)

    chosen = marked(result.value, candidate, None if candidate.cutoffs else candidate.cutoff)
    if chosen is None:
        return None
    return TradeOff(
        metric=result.metric,
        attribute=result.attribute,
        rule=result.rule,
        limit=result.limit,
        bound=result.bound,
        utility=measure,
        before=marked(before[key].value, present, present.cutoff) if present and key in before else None,
        chosen=chosen,
        curve=[point(fairness[at], utility[at], rates[at], cells.cutoffs[at]) for at in sorted(places)],
    )
