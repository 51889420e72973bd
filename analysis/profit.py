"""What a set of decisions is worth to the lender."""

from math import sqrt

from fairpolicy.core.errors import SettingError
from fairpolicy.core.validation_errors import validated
from fairpolicy.evidence.metrics.arithmetic import Z_95, Numbers, quotient
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.sums import APPROVED_BAD, APPROVED_GOOD, WITH_OUTCOME
from fairpolicy.schemas.evidence import Figure
from fairpolicy.schemas.results.remediation import Stakes


def stakes_of(gain: float | str | None, loss: float | str | None) -> Stakes | None:
    if gain is None and loss is None:
        return None
    if gain is None or loss is None:
        raise SettingError("profit needs both the gain on a good loan and the loss on a bad one: {@gain:X} {@loss:Y}")
    return validated(Stakes, {"gain": gain, "loss": loss})


UTILITY_LABELS = {
    **{name: METRICS[name].label for name in ("approval_rate", "accuracy", "bad_rate_among_approved")},
    "bad_rate": METRICS["bad_rate_among_approved"].label,
    "profit": "profit per applicant",
}


def _mean_per_applicant(counts: GroupCounts, of_good_loan: float, of_bad_loan: float) -> Numbers:
    lent = counts.weight[APPROVED_GOOD] * of_good_loan + counts.weight[APPROVED_BAD] * of_bad_loan
    return quotient(lent, counts.weight_of(WITH_OUTCOME))


def mean_profit(counts: GroupCounts, stakes: Stakes) -> Numbers:
    """Per applicant with an outcome."""
    return _mean_per_applicant(counts, stakes.gain, -stakes.loss)


def profit(counts: GroupCounts, stakes: Stakes) -> Figure | None:
    """With its interval. Like accuracy, it needs the outcomes of the declined too."""
    if counts.value("accuracy") is None:
        return None
    mean = mean_profit(counts, stakes)
    variance = max(0.0, _mean_per_applicant(counts, stakes.gain**2, stakes.loss**2) - mean**2)
    reach = Z_95 * sqrt(variance / counts.sums_of(WITH_OUTCOME).size)
    return Figure(value=mean, interval=(mean - reach, mean + reach))
