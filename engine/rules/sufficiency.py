"""Each reason why evidence is not enough for a pass. `check`, the searches, the pages and the monitor all ask here."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import sqrt
from operator import add

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.limits import as_written
from fairpolicy.engine.rules.results import new_reason
from fairpolicy.evidence.metrics.arithmetic import Numbers
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import MEASURES, RATES
from fairpolicy.evidence.metrics.sums import (
    APPROVED,
    APPROVED_WITH_OUTCOME,
    DECLINED,
    DECLINED_BAD,
    DECLINED_GOOD,
    EXCUSED,
    WITH_OUTCOME,
    ScoreBin,
    WeightedSums,
)
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import NO_SEGMENT, Evidence
from fairpolicy.schemas.policy import EvidenceNeeds
from fairpolicy.schemas.verdict import InconclusiveReason


def no_outcomes() -> InconclusiveReason:
    return new_reason("no-outcomes", Note.of("no-outcomes"))


# So many declined applicants would not all be bad payers by chance: in all groups together, and in any one.
_LIKELY_CODED, _SURELY_CODED = 10, 50
_GOOD_AFTER_A_CUTOFF = 1 / 3
"""The least share of good payers just past a cut-off that anybody lent at."""


def has_support(size: Numbers, needs: EvidenceNeeds) -> Numbers:
    """Whether a figure rests on enough applicants."""
    return size >= needs.group_size_at_least


def is_set_aside(attribute: str, group: str, rows: Numbers, needs: EvidenceNeeds) -> Numbers:
    return (rows < needs.set_aside_below) | (_stated_reason(attribute, group, needs) is not None)


def _stated_reason(attribute: str, group: str, needs: EvidenceNeeds) -> str | None:
    named = (it for it in reversed(needs.set_aside) if name_key(it.attribute) == name_key(attribute))
    return next((each.reason for each in named if name_key(each.group) == name_key(group)), None)


def set_aside(attribute: AttributeCounts, needs: EvidenceNeeds) -> dict[str, str]:
    """The groups that the policy does not compare, each with the reason."""
    return {
        name: _stated_reason(attribute.name, name, needs) or f"it has fewer than {needs.set_aside_below:,} applicants"
        for name, counts in attribute.groups.items()
        if (needs.set_aside or needs.set_aside_below) and is_set_aside(attribute.name, name, counts.rows_of(), needs)
    }


def of_coverage(attribute: AttributeCounts, compared: list[str], needs: EvidenceNeeds) -> list[InconclusiveReason]:
    """What keeps any rule on this attribute from passing."""
    reasons = []
    if len(compared) < 2:
        note = Note.of("one-group", group=compared[0]) if compared else Note.of("no-group")
        reasons.append(new_reason("one-group", note, groups=compared))
    if (share := attribute.unknown_share()) > as_written(needs.unknown_share_at_most):
        note = Note.of("unknown-groups", share=float(share), percent=needs.unknown_share_at_most * 100)
        reasons.append(new_reason("unknown-groups", note))
    return reasons


def judged_segments(evidence: Evidence, needs: EvidenceNeeds) -> list[str]:
    """A few applicants whose segment is blank are no product of their own. They count in the total."""
    segments = ((each.name, each.overall.counts.rows) for each in evidence.segments)
    return [name for name, rows in segments if name != NO_SEGMENT or has_support(rows, needs)]


def of_data(measure: str, groups: list[GroupCounts]) -> InconclusiveReason | None:
    """What keeps a figure from meaning anything, for all groups alike."""
    needs = MEASURES[measure].needs
    if needs != "decisions" and not any(each.rows_of(WITH_OUTCOME) for each in groups):
        return no_outcomes()
    if needs == "probabilities" and not any(each.bins for each in groups):
        return new_reason("no-probabilities", Note.of("no-probabilities"))
    if measure in RATES and needs != "outcomes":
        for kinds, decision, other in ((DECLINED, "approved", "declined"), (APPROVED, "declined", "approved")):
            if not any(each.weight_of(kinds) for each in groups):
                return new_reason("one-decision", Note.of("one-decision", decision=decision, other=other))
    return None


def lacking_outcomes(counts: GroupCounts, needs: EvidenceNeeds) -> str | None:
    """The side, declined or approved, whose outcomes are known much less often than those of the other."""
    approved, declined = counts.outcome_share(APPROVED), counts.outcome_share(DECLINED)
    if approved is None or declined is None or approved == declined:
        return None
    side, kinds = ("declined", DECLINED) if declined < approved else ("approved", APPROVED)
    fewer, more = sorted((approved, declined))
    # Where outcomes are missing at random, a small group's shares differ by chance.
    noise = 2 * sqrt(more * (1 - more) / counts.rows_of(kinds))
    return side if not fewer or fewer < needs.outcome_balance_at_least * more - noise else None


def is_distorted(measure: str, counts: GroupCounts, needs: EvidenceNeeds) -> bool:
    """Whether a group's figure would mislead, because outcomes are known mostly for one decision."""
    return MEASURES[measure].needs == "outcomes of both decisions" and (
        lacking_outcomes(counts, needs) is not None or _is_coded_bad([counts], _SURELY_CODED)
    )


def _is_coded_bad(groups: Sequence[GroupCounts], least: int) -> bool:
    good, bad = (sum(each.rows[kind] for each in groups) for kind in (DECLINED_GOOD, DECLINED_BAD))
    # A cut-off other than the past one mixes real outcomes in. The scores of those once declined still give them away.
    unrepaid = sum(
        it.bad.rows for each in groups for it in each.bins.values() if not it.good.rows and _should_repay(it)
    )
    return bool(bad >= least and good < bad / 100) or unrepaid >= _SURELY_CODED


def _should_repay(scores: ScoreBin) -> bool:
    """Whether the score expects a fifth or more of its bad payers to."""
    return bool(scores.bad.total >= scores.bad.weight / 5)


def worst_scores_coded_bad(evidence: Evidence) -> bool:
    """Points with no odds say nothing of how many should repay. But real risk falls by degrees as scores improve.

    So it is a past cut-off that shows, where the worst scores are all bad payers and the next ones suddenly are not.
    """
    ranking, totals = evidence.ranking, GroupCounts.of(evidence.overall.cells)
    if ranking is None or totals.bins:
        return False
    # Running sums from the worst score on, with weights brought to effective applicants.
    scale = totals.sums_of(WITH_OUTCOME).size / totals.weight_of(WITH_OUTCOME)
    good, bad = ([0, *accumulate(scale * each for each in side)] for side in (ranking.good, ranking.bad))
    everyone = list(map(add, good, bad))

    def good_share(start: int, end: int) -> float:
        return float((good[end] - good[start]) / (everyone[end] - everyone[start]))

    for edge, before in enumerate(everyone):
        if bad[edge] < _SURELY_CODED or good[edge] >= bad[edge] / 100:
            continue
        start = bisect_right(everyone, before - _SURELY_CODED) - 1
        width = max(_SURELY_CODED, before / 20)
        near = bisect_left(everyone, before + width, hi=len(everyone) - 1)
        far = bisect_left(everyone, everyone[near] + width)
        # A score that parts the good from the bad exactly has no bad payers after its edge.
        if far == len(everyone) or bad[-1] - bad[far] < _LIKELY_CODED:
            return False
        jump = good_share(edge, near)
        # A sharp score goes on rising after the edge, and a cut-off is one step.
        is_one_step = jump >= _GOOD_AFTER_A_CUTOFF and good_share(near, far) - jump < jump / 3
        if is_one_step and good_share(start, edge) <= 1 / _SURELY_CODED:
            return True
    return False


def declined_coded_bad(groups: Mapping[str, GroupCounts], *, by_scores: bool = False) -> InconclusiveReason | None:
    """Where a decline is itself recorded as a bad outcome, every good payer looks approved.

    `by_scores` is what `worst_scores_coded_bad` says of the evidence.
    """
    in_all = by_scores or _is_coded_bad(list(groups.values()), _LIKELY_CODED)
    coded = [name for name, counts in groups.items() if in_all or _is_coded_bad([counts], _SURELY_CODED)]
    return new_reason("one-sided-outcomes", Note.of("declined-coded-bad"), groups=coded) if coded else None


def missing_outcomes(groups: Mapping[str, GroupCounts], needs: EvidenceNeeds) -> InconclusiveReason | None:
    """Defaults come early, and repayments late. So loans that lack an outcome are not like those that have one."""
    shares = {}
    for name, counts in groups.items():
        excused, known = counts.quantities.get(EXCUSED, WeightedSums()), counts.sums_of(APPROVED_WITH_OUTCOME)
        due = counts.applicants.weight_of(APPROVED) - (excused.rows if counts.weighs_outcomes_only else excused.weight)
        # Weights that stand for the other loans add up to them only roughly.
        noise = 2 * sqrt(max(0, known.squared_weight - known.weight)) if counts.weighs_outcomes_only else 0
        if known.weight + noise < needs.outcome_share_at_least * due - 1e-6:
            shares[name] = known.weight / due
    if not shares:
        return None
    note = Note.of("missing-outcomes", shares=shares, least=needs.outcome_share_at_least)
    return new_reason("missing-outcomes", note, Note.of("explain-missing-outcomes"), groups=shares)


def one_sided(attribute: AttributeCounts, sides: dict[str, str]) -> InconclusiveReason:
    name, side = next(iter(sides.items()))
    approved, declined = (attribute.groups[name].outcome_share(kinds) for kinds in (APPROVED, DECLINED))
    note = Note.of("one-sided-outcomes", groups=list(sides), side=side, approved=approved, declined=declined)
    return new_reason("one-sided-outcomes", note, groups=sides)


def small_groups(sizes: dict[str, float], counted: str, least: float) -> InconclusiveReason:
    return new_reason("small-group", Note.of("small-groups", counted=counted, sizes=sizes, least=least), groups=sizes)
