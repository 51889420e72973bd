"""The curve of fairness against utility, over all common cut-offs, with one choice marked."""

from collections.abc import Sequence

import numpy as np

from fairpolicy.analysis.cutoffs.constraints import Constraint
from fairpolicy.analysis.cutoffs.score_histogram import Flags, ScoreHistogram
from fairpolicy.analysis.mitigation import point
from fairpolicy.analysis.profit import mean_profit
from fairpolicy.engine.limits import allowance_used
from fairpolicy.schemas.records.tradeoff import TradeOff, TradeOffPoint, UtilityMeasure
from fairpolicy.schemas.results.remediation import Candidate, Present, Stakes, Utility

_POINTS = 40


def trade_off(
    candidate: Candidate,
    present: Present | None,
    cells: ScoreHistogram,
    limits: Sequence[Constraint],
    offered: Flags,
    stakes: Stakes | None,
) -> TradeOff | None:
    """On the rule that binds the choice most tightly, of those that failed before if any did."""
    by_rule: dict[tuple[str, str, str | None, str | None], list[Constraint]] = {}
    for limit in (each for each in limits if not each.is_linear and each.target.segment is None):
        policy, rule, attribute, _ = limit.target
        by_rule.setdefault((policy.name, rule.id, attribute, None), []).append(limit)
    before, after = (
        {each.key: each for each in results if each.key in by_rule}
        for results in (present.results if present else [], candidate.results)
    )
    keys = [key for key, each in after.items() if each.attribute and each.value is not None]
    if not keys:
        return None
    key = max(keys, key=lambda key: (key in before and before[key].outcome == "fail", allowance_used(after[key])))
    result = after[key]
    assert result.attribute is not None
    assert result.value is not None

    measure: UtilityMeasure = "profit" if stakes else "approval_rate" if candidate.accuracy is None else "accuracy"
    counts = cells.curves()
    rates = counts.estimate("approval_rate")[0]
    utility = (mean_profit(counts, stakes) if stakes else counts.estimate(measure))[0]
    fairness = (np.min if result.bound == "at_least" else np.max)([each.values() for each in by_rule[key]], axis=0)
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
