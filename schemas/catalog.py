"""The names of everything that a rule can be about."""

from typing import Literal, NamedTuple


class Measure(NamedTuple):
    """A figure of one group, or of all applicants."""

    label: str
    counted: str
    """Whom the figure rests on."""
    needs: Literal["decisions", "outcomes", "outcomes of both decisions", "probabilities"]
    higher_is_worse: bool = False
    """For the applicants. Decides which of a pair is named as disadvantaged."""
    lowest: float = 0


_BOTH: Literal["outcomes of both decisions"] = "outcomes of both decisions"
_SCORED = "scored applicants with an outcome"
MEASURES = {
    "approval_rate": Measure("approval rate", "applicants", "decisions"),
    "true_positive_rate": Measure("approval rate of good payers", "good payers", _BOTH),
    "false_positive_rate": Measure("approval rate of bad payers", "bad payers", _BOTH),
    "precision": Measure("repayment rate of the approved", "approved with an outcome", "outcomes"),
    "bad_rate_among_approved": Measure("bad rate of the approved", "approved with an outcome", "outcomes", True),
    "accuracy": Measure("accuracy", "applicants with an outcome", _BOTH),
    "brier_score": Measure("Brier score", _SCORED, "probabilities", True),
    "expected_calibration_error": Measure("calibration error (ECE)", _SCORED, "probabilities", True),
    "observed_minus_predicted": Measure("observed minus predicted repayment", _SCORED, "probabilities", True, -1),
}


class Metric(NamedTuple):
    """What a rule names under `metric`."""

    kind: Literal["difference", "ratio", "group", "model", "support", "governance", "production"]
    measures: tuple[str, ...] = ()
    limits: tuple[str, ...] = ("at_least", "at_most")
    """The keys that may hold the rule's limit."""
    lowest: float = 0
    highest: float = 1


def _difference(*measures: str) -> Metric:
    return Metric("difference", measures, ("at_most",))


GAPS = {
    "disparate_impact_ratio": Metric("ratio", ("approval_rate",), ("at_least",)),
    "demographic_parity_difference": _difference("approval_rate"),
    "equal_opportunity_difference": _difference("true_positive_rate"),
    "false_positive_rate_difference": _difference("false_positive_rate"),
    "equalized_odds_difference": _difference("true_positive_rate", "false_positive_rate"),
    "precision_difference": _difference("precision"),
    "accuracy_difference": _difference("accuracy"),
    "brier_score_difference": _difference("brier_score"),
    "expected_calibration_error_difference": _difference("expected_calibration_error"),
    "calibration_bias_difference": _difference("observed_minus_predicted"),
}

METRICS = {
    **GAPS,
    **{name: Metric("model", (name,), lowest=each.lowest) for name, each in MEASURES.items()},
    **{f"group_{name}": Metric("group", (name,), lowest=each.lowest) for name, each in MEASURES.items()},
    "auc": Metric("model", limits=("at_least",)),
    "good_and_bad_payers": Metric("support", limits=("at_least",), lowest=1, highest=1e9),
    "matches_registration": Metric("governance", limits=()),
    "held_out_split": Metric("governance", limits=("at_most",)),
    "mitigation_documented": Metric("governance", limits=()),
    "model_card": Metric("governance", limits=()),
    "datasheet": Metric("governance", limits=()),
    "retention_months": Metric("governance", limits=("at_least",), lowest=1, highest=1200),
    "hours_in_breach": Metric("production", limits=("at_most",), highest=8784),
    "days_until_dashboard": Metric("production", limits=("at_most",), highest=366),
}
