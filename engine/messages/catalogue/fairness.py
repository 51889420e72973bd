"""The words for figures, for the reasons why a result is inconclusive, and for caveats."""

from math import floor

from fairpolicy.core.formatting import count, joined, percent, quoted
from fairpolicy.core.formatting import counted as number_of
from fairpolicy.engine.messages.catalogue.wording import MORE_DATA, Wording
from fairpolicy.engine.messages.results import describe_figure

_MARGINAL = "This is marginal: the 95% interval crosses the limit"
_WITHIN_REACH = 10
"""Times the applicants at hand. Past that, the number that would settle a result is no plan, and is very rough."""


def _marginal_until(needed: int, rows: float) -> str:
    if needed > _WITHIN_REACH * rows:
        return f"{_MARGINAL}, and only more than {_WITHIN_REACH} times as many applicants would settle it."
    return f"{_MARGINAL}, and about {number_of(needed, 'applicant')}, in place of {count(rows)}, would settle it."


def _small_groups(counted: str, sizes: dict[str, float], least: float) -> str:
    phrases = [f"{quoted(name)} has {int(size):,}" for name, size in sizes.items()]
    return f"Too few {counted}: {joined(phrases, more='more groups fall short')}, and {least:,g} are needed."


def _fewest_payers(size: int, counted: str, group: str) -> str:
    return f"The fewest are {number_of(size, counted.removesuffix('s'))}, in {quoted(group)}."


def _not_known(attribute: str, rows: float, share: float) -> str:
    who = "who is" if count(rows) == "1" else "who are"
    return f"{attribute} is not known for {number_of(rows, 'applicant')} ({share:.1%}), {who} not compared."


def _one_sided(groups: list[str], side: str, approved: float, declined: float) -> str:
    others = f", and {len(groups) - 1} more like it" if len(groups) > 1 else ""
    return (
        f"Outcomes are known for {approved:.0%} of the approved and {declined:.0%} of the declined "
        f"(in {quoted(groups[0])}{others}), which distorts this figure. "
        f"Give outcomes for the {side} too, or weights that let those known stand for the rest."
    )


def _missing_outcomes(shares: dict[str, float], least: float) -> str:
    groups = joined([f"{floor(share * 100)}% for {quoted(name)}" for name, share in shares.items()])
    return f"Too few loans have an outcome: {groups}, and {percent(least)} are needed. Those known may not be typical."


FIGURES = {
    "figure": Wording(describe_figure),
    "tied": Wording("{group!q} ties with {others!l}."),
    "linear-estimate": Wording("That weights applicants by their groups' probabilities. By the linear estimate:"),
    "could-be-chance": Wording("That could be chance: the 95% interval holds no gap at all."),
    "fewest-payers": Wording(_fewest_payers),
    "calibration-of-one-side": Wording("This is calibration among the {side}: few others, or none, have an outcome."),
    "marginal": Wording(f"{_MARGINAL}."),
    "marginal-until": Wording(_marginal_until),
    "waived": Wording("Waived by {approver} {until}, for {extent} (record {record}): {reason}"),
    "not-waived": Wording("The waiver in record {record} {shortfall}."),
}

REASONS = {
    "no-attribute": Wording("The evidence has no protected attribute.", "Make it again with {@groups:COL}."),
    "missing-attribute": Wording("The evidence has no attribute {name!q}.", "Make it again with {@groups:{name}}."),
    "no-group": Wording("There is no group to compare. Give data with at least two groups."),
    "one-group": Wording("There is only the group {group!q} to compare. Give data with at least two groups."),
    "unknown-groups": Wording(
        "The group is not known for {share:.1%} of applicants.",
        advice="A pass needs that share to be at most {percent:g}%.",
    ),
    "no-outcomes": Wording(
        "No outcome is known.",
        "Give data with repayment outcomes, and {@good_payer:COL=VALUE}."
        " To judge the decisions alone, give {@policy:credit-decisions}.",
    ),
    "no-ranking": Wording("An AUC needs scores of both good and bad payers.", "Give {@score} and {@good_payer}."),
    "no-probabilities": Wording(
        "No probability is known.", "Give {@score:COL} with {@score_means:repay} or default, or a scorecard's {@odds}."
    ),
    "no-mean-score": Wording("The evidence has no mean score.", "Make it again with {@score:COL}."),
    "no-mean-price": Wording("No approved applicant has a price.", "Make the evidence with {@price:COL}."),
    "no-mean-amount": Wording("No approved applicant has an amount.", "Make the evidence with {@amount:COL}."),
    "no-overrides-counted": Wording(
        "The evidence does not say whose decisions differ from the cut-off.",
        "Make it again with {@approved:COL=VALUE}, {@score:COL} and {@cutoff:X}.",
    ),
    "one-decision": Wording("Every applicant compared was {decision}. Give data that holds the {other} too."),
    "one-sided-outcomes": Wording(_one_sided),
    "declined-coded-bad": Wording(
        "Nearly every declined applicant is a bad payer, so the data seems to record a decline as a default, which"
        " hides the good payers who were declined. Leave their outcome blank, or give real ones from a bureau."
    ),
    "missing-outcomes": Wording(_missing_outcomes),
    "explain-missing-outcomes": Wording(
        "The rest may be too young, never taken up, or not in a sample.",
        "To say which, give {@opened:COL} with {@matures_after:MONTHS}, {@booked:COL=VALUE}, or {@outcomes_sampled}.",
    ),
    "estimates-differ": Wording(
        "A pass needs both estimates within the limit. Only applicants' true groups can settle it."
    ),
    "weak-proxy": Wording("The probabilities tell {groups!j} from the other groups too poorly for so few applicants."),
    "no-linear-estimate": Wording(
        "Weighting by probabilities narrows a gap, and this evidence lacks the sums for a second estimate."
        " Measure the data again."
    ),
    "small-groups": Wording(_small_groups, advice=MORE_DATA),
    "not-computable": Wording("It cannot be computed from these counts."),
    "judged-in-production": Wording("This rule is judged by the monitor, not at release."),
}

CAVEATS = {
    "only-where": Wording("Only the rows where {column} is {values!l} are measured."),
    "matured-only": Wording("Outcomes count only for loans that were {months:#month} old on {as_of}."),
    "booked-only": Wording("Outcomes count only for loans that were taken up ({booked})."),
    "outcomes-sampled": Wording("The loans with an outcome are stated to be a random sample of all."),
    "left-out": Wording("Left out, {rows:,.0f} of {read:#row}: {reason}."),
    "without-outcome": Wording(
        "No outcome is known for {rows:#applicant, who counts|applicants, who count} in approval rates alone."
    ),
    "without-score": Wording(
        "There is no score for {rows:#applicant, who counts|applicants, who count} in neither calibration nor AUC."
    ),
    "without-quantity": Wording(
        "There is no {quantity} for {rows:#of the approved, who does|of the approved, who do} not count in its mean."
    ),
    "against-cutoff": Wording(
        "The recorded decision differs from the cut-off's for {rows:#applicant}. The recorded one was used."
    ),
    "decided-by-cutoff": Wording("The cut-off decided for {rows:#applicant} with no recorded decision."),
    "direction-confirmed": Wording(
        "The check that the score and decision run with the outcome was overridden by {@confirm_direction}."
    ),
    "weights-for-outcomes": Wording(
        "The weights in {column!q} are read as reject inference: approval rates count each applicant once. "
        "In the other figures, the {rows:#with an outcome gives|with an outcome give} as much"
        " support as {size:,.0f} unweighted."
    ),
    "weights": Wording(
        "Every figure is weighted by {column!q}. "
        "The {rows:#applicant gives|applicants give} as much support as {size:,.0f} unweighted."
    ),
    "estimated-groups": Wording(
        "The groups of {attribute} are estimated from probabilities, not known. "
        "Weighting by them narrows a gap, and the linear estimate can widen it, so a pass needs both."
    ),
    "not-known": Wording(_not_known),
    "set-aside": Wording("{policy} sets aside {group!q} of {attribute} ({rows:#applicant}): {reason}."),
    "reference-groups": Wording("{policy} compares the groups of {attribute} with {groups!l}, not with each other."),
    "no-reference-group": Wording(
        "{policy} would compare the groups of {attribute} with {groups!l}. No such group is judged, so all pairs are."
    ),
    "may-be-favoured": Wording("{policy} lets {groups!l} of {attribute} fare better than other groups, but not worse."),
    "none-favoured": Wording("{policy} would let some groups of {attribute} fare better, but no such group is judged."),
    "joint": Wording('HMDA\'s "Joint" is two applicants who differ. No group is held to its figures.'),
    "only-warnings": Wording("Every rule is only a warning, so nothing was required of the model."),
}
