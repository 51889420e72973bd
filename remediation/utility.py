"""What a set of decisions is worth to the lender."""

from math import sqrt

from fairpolicy.evidence.totals import WITH_OUTCOME, Z_95, Totals, among
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.evidence import Figure
from fairpolicy.schemas.mistakes import validated
from fairpolicy.schemas.remediation import Stakes


def stakes_of(gain: float | str | None, loss: float | str | None) -> Stakes | None:
    if gain is None and loss is None:
        return None
    if gain is None or loss is None:
        raise InputError("profit needs both the gain on a good loan and the loss on a bad one: --gain X --loss Y")
    return validated(Stakes, {"gain": gain, "loss": loss})


def profit(totals: Totals, stakes: Stakes) -> Figure | None:
    """Per applicant with an outcome. Like accuracy, it needs the outcomes of the declined too."""
    if totals.value("accuracy") is None:
        return None
    good, bad = (totals.weight[kind] / among(totals.weight, WITH_OUTCOME) for kind in (0, 1))
    mean = good * stakes.gain - bad * stakes.loss
    variance = max(0.0, good * stakes.gain**2 + bad * stakes.loss**2 - mean**2)
    reach = Z_95 * sqrt(variance / totals.size(WITH_OUTCOME))
    return Figure(value=mean, interval=(mean - reach, mean + reach))
