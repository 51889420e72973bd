"""The words for figures, for the reasons why a result is inconclusive, and for caveats."""

from fairpolicy.core.formatting import joined, quoted
from fairpolicy.engine.messages.catalogue.wording import MORE_DATA, Wording
from fairpolicy.engine.messages.results import describe_figure

_MARGINAL = "This is marginal: the 95% interval crosses the limit"


def _small_groups(counted: str, sizes: dict[str, float], least: float) -> str:
    groups = joined([f"{quoted(name)} has {int(size):,}" for name, size in sizes.items()])
    return f"Too few {counted}: {groups}, and {least:,g} are needed. {MORE_DATA}"


def _one_sided(groups: list[str], side: str, approved: float, declined: float) -> str:
    others = f", and {len(groups) - 1} more like it" if len(groups) > 1 else ""
    return (
        f"Outcomes are known for {approved:.0%} of the approved and {declined:.0%} of the declined "
        f"(in {quoted(groups[0])}{others}), which distorts this figure. "
        f"Give outcomes for the {side} too, or weights that let those known stand for the rest."
    )


FIGURES = {
    "figure": Wording(describe_figure),
    "fewest-payers": Wording("The fewest are {size:,} {counted}, in {group!q}."),
    "calibration-of-one-side": Wording("This is calibration among the {side}: few others, or none, have an outcome."),
    "marginal": Wording(f"{_MARGINAL}."),
    "marginal-until": Wording(
        _MARGINAL + ", and about {needed:,} applicants, in place of {rows:,.0f}, would settle it."
    ),
    "waived": Wording("Waived by {approver} {until}, for {extent} (record {record}): {reason}"),
    "not-waived": Wording("The waiver in record {record} {shortfall}."),
}

REASONS = {
    "no-attribute": Wording("The evidence has no protected attribute.", "Make it again with {@groups:COL}."),
    "missing-attribute": Wording("The evidence has no attribute {name!q}.", "Make it again with {@groups:{name}}."),
    "no-group": Wording("There is no group to compare. Give data with at least two groups."),
    "one-group": Wording("There is only the group {group!q} to compare. Give data with at least two groups."),
    "unknown-groups": Wording(
        "The group is not known for {share:.1%} of applicants. A pass needs that share to be at most {percent:g}%."
    ),
    "no-outcomes": Wording("No outcome is known.", "Give data with repayment outcomes, and {@good_payer:COL=VALUE}."),
    "no-ranking": Wording("An AUC needs scores of both good and bad payers.", "Give {@score} and {@good_payer}."),
    "no-probabilities": Wording("No probability is known.", "Give {@score:COL} with {@score_means:repay} or default."),
    "one-decision": Wording("Every applicant compared was {decision}. Give data that holds the {other} too."),
    "one-sided-outcomes": Wording(_one_sided),
    "small-groups": Wording(_small_groups),
    "not-computable": Wording("It cannot be computed from these counts."),
    "judged-in-production": Wording("This rule is judged by the monitor, not at release."),
}

CAVEATS = {
    "left-out": Wording("Left out, {rows:,.0f} of {read:,.0f} rows: {reason}."),
    "without-outcome": Wording("No outcome is known for {rows:,.0f} applicants, who count in approval rates alone."),
    "without-score": Wording("There is no score for {rows:,.0f} applicants, who count in neither calibration nor AUC."),
    "against-cutoff": Wording(
        "The recorded decision differs from the cut-off's for {rows:,.0f} applicants. The recorded one was used."
    ),
    "decided-by-cutoff": Wording("The cut-off decided for {rows:,.0f} applicants with no recorded decision."),
    "direction-confirmed": Wording(
        "The check that the score and decision run with the outcome was overridden by {@confirm_direction}."
    ),
    "weights-for-outcomes": Wording(
        "The weights in {column!q} are read as reject inference: approval rates count each applicant once. "
        "In the other figures, the {rows:,.0f} with an outcome give as much support as {size:,.0f} unweighted."
    ),
    "weights": Wording(
        "Every figure is weighted by {column!q}. "
        "The {rows:,.0f} applicants give as much support as {size:,.0f} unweighted."
    ),
    "estimated-groups": Wording(
        "The groups of {attribute} are estimated from probabilities, not known. "
        "The true gaps may be wider or narrower than these, by more than the intervals show."
    ),
    "not-known": Wording("{attribute} is not known for {rows:,.0f} applicants ({share:.1%}), who are not compared."),
    "set-aside": Wording("{policy} sets aside {group!q} of {attribute} ({rows:,.0f} applicants): {reason}."),
    "only-warnings": Wording("Every rule is only a warning, so nothing was required of the model."),
}
