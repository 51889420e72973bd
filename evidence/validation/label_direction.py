"""Refusing a score or decision that runs clearly against the outcome: a direction was stated backwards."""

from math import sqrt

from fairpolicy.core.errors import SettingError
from fairpolicy.core.messages import Setting
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.sums import BAD, GOOD
from fairpolicy.schemas.evidence import Evidence

_STANDARD_ERRORS = 3.3


def refuse_backwards(evidence: Evidence, file: str) -> None:
    columns = evidence.settings.columns
    totals = GroupCounts.of(evidence.overall.cells)
    good, bad = totals.sums_of(GOOD).size, totals.sums_of(BAD).size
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
    if not findings or columns.confirm_direction:
        return
    recorded = "approved" if columns.approved else "declined" if columns.declined else None
    suspects = {recorded if each == "decision" and recorded else "score_means" for each in findings}
    # Where both the decision and the score run against the outcome, it is the outcome that is backwards.
    check = [*(suspects if len(suspects) == 1 else ()), "good_payer" if columns.good_payer else "bad_payer"]
    cause = (
        "a direction seems to be stated backwards: {found}. Check {check!j}. If it is true, give {@confirm_direction}"
    )
    raise SettingError(cause, file, found=", and ".join(findings.values()), check=list(map(Setting, check)))
