"""Refusing a score or decision that runs clearly against the outcome: a direction was stated backwards."""

from math import sqrt

from fairpolicy.evidence.totals import BAD, GOOD, Totals
from fairpolicy.schemas.evidence import Evidence

_STANDARD_ERRORS = 3.3


def backwards_direction(evidence: Evidence) -> str | None:
    """What runs against the outcome and which option to check, or None."""
    totals = Totals.of(evidence.overall.cells)
    good, bad = totals.size(GOOD), totals.size(BAD)
    true_positive, false_positive = totals.value("true_positive_rate"), totals.value("false_positive_rate")
    findings = {}
    if true_positive is not None and false_positive is not None:
        pooled = (good * true_positive + bad * false_positive) / (good + bad)
        if false_positive - true_positive > _STANDARD_ERRORS * sqrt(pooled * (1 - pooled) * (1 / good + 1 / bad)):
            rates = f"{float(false_positive):.0%} against {float(true_positive):.0%}"
            findings["decision"] = f"bad payers are approved more often than good payers ({rates})"
    if evidence.ranking:
        auc = evidence.ranking.auc
        # The 95% interval reaches about two standard errors.
        if 0.5 - auc.value > _STANDARD_ERRORS * (auc.interval[1] - auc.value) / 2:
            findings["score"] = f"the score ranks bad payers above good payers (AUC {auc.value:.2f})"
    if not findings:
        return None

    columns = evidence.settings.columns
    recorded = "--approved" if columns.approved else "--declined" if columns.declined else None
    suspects = dict.fromkeys(recorded if each == "decision" and recorded else "--score-means" for each in findings)
    outcome = "--good-payer" if columns.good_payer else "--bad-payer"
    check = outcome if len(suspects) == 2 else f"{next(iter(suspects))} and {outcome}"
    return f"{', and '.join(findings.values())}. Check {check}"
