"""Why a rule cannot pass on the evidence at hand, and what would change that."""

from math import sqrt

from fairpolicy.engine.limits import as_written
from fairpolicy.engine.wording import joined
from fairpolicy.evidence.sample import Sample
from fairpolicy.evidence.totals import APPROVED, DECLINED, WITH_OUTCOME, Totals, among
from fairpolicy.schemas.catalog import MEASURES
from fairpolicy.schemas.errors import quoted
from fairpolicy.schemas.policy import EvidenceNeeds
from fairpolicy.schemas.spelling import name_key
from fairpolicy.schemas.verdict import Obstacle

NO_OUTCOMES = "No outcome is known. Give data with repayment outcomes, and --good-payer COL=VALUE."


def set_aside(sample: Sample, needs: EvidenceNeeds) -> dict[str, str]:
    """The groups that the policy does not compare, each with the reason."""
    if not needs.set_aside and not needs.set_aside_below:
        return {}
    named = {
        name_key(each.group): each.reason
        for each in needs.set_aside
        if name_key(each.attribute) == name_key(sample.name)
    }
    reasons = {}
    for name, totals in sample.groups.items():
        if name_key(name) in named:
            reasons[name] = named[name_key(name)]
        elif sum(totals.rows) < needs.set_aside_below:
            reasons[name] = f"it has fewer than {needs.set_aside_below:,} applicants"
    return reasons


def of_coverage(sample: Sample, compared: list[str], needs: EvidenceNeeds) -> list[Obstacle]:
    """What keeps any rule on this attribute from passing."""
    obstacles = []
    if len(compared) < 2:
        only = f"only the group {quoted(compared[0])}" if compared else "no group"
        message = f"There is {only} to compare. Give data with at least two groups."
        obstacles.append(Obstacle(cause="one-group", message=message, groups=compared))
    if (share := sample.unknown_share()) > as_written(needs.unknown_share_at_most):
        message = (
            f"The group is not known for {float(share):.1%} of applicants. "
            f"A pass needs that share to be at most {needs.unknown_share_at_most * 100:g}%."
        )
        obstacles.append(Obstacle(cause="unknown-groups", message=message))
    return obstacles


def of_data(measure: str, groups: list[Totals]) -> Obstacle | None:
    """What keeps a figure from meaning anything, for all groups alike."""
    needs = MEASURES[measure].needs
    if needs != "decisions" and not any(among(each.rows, WITH_OUTCOME) for each in groups):
        return Obstacle(cause="no-outcomes", message=NO_OUTCOMES)
    if needs == "probabilities" and not any(each.bins for each in groups):
        message = "No probability is known. Give --score COL with --score-means repay or default."
        return Obstacle(cause="no-probabilities", message=message)
    if needs in ("decisions", "outcomes of both decisions"):
        for kinds, decision, other in (
            (DECLINED, "approved", "declined"),
            (APPROVED, "declined", "approved"),
        ):
            if not any(among(each.weight, kinds) for each in groups):
                message = f"Every applicant compared was {decision}. Give data that holds the {other} too."
                return Obstacle(cause="one-decision", message=message)
    return None


def lacking_outcomes(totals: Totals, needs: EvidenceNeeds) -> str | None:
    """ "declined" or "approved", if outcomes are known much less often for those than for the others."""
    approved, declined = totals.outcome_share(APPROVED), totals.outcome_share(DECLINED)
    if approved is None or declined is None or approved == declined:
        return None
    side, kinds = ("declined", DECLINED) if declined < approved else ("approved", APPROVED)
    fewer, more = sorted((approved, declined))
    # Where outcomes are missing at random, a small group's shares differ by chance.
    noise = 2 * sqrt(more * (1 - more) / among(totals.rows, kinds))
    return side if not fewer or fewer < needs.outcome_balance_at_least * more - noise else None


def one_sided(sample: Sample, sides: dict[str, str]) -> Obstacle:
    name, side = next(iter(sides.items()))
    approved, declined = (sample.groups[name].outcome_share(kinds) for kinds in (APPROVED, DECLINED))
    others = f", and {len(sides) - 1} more like it" if len(sides) > 1 else ""
    message = (
        f"Outcomes are known for {approved:.0%} of the approved and {declined:.0%} of the declined "
        f"(in {quoted(name)}{others}), which distorts this figure. "
        f"Give outcomes for the {side} too, or weights that let those known stand for the rest."
    )
    return Obstacle(cause="one-sided-outcomes", message=message, groups=list(sides))


def small_groups(sizes: dict[str, float], counted: str, least: float) -> Obstacle:
    groups = joined([f"{quoted(name)} has {int(size):,}" for name, size in sizes.items()])
    message = (
        f"Too few {counted}: {groups}, and {least:,g} are needed. "
        "Gather more data, merge groups, or set the group aside in the policy."
    )
    return Obstacle(cause="small-group", message=message, groups=list(sizes))
