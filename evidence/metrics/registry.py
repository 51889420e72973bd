"""Every metric, once: its formula, range and labels, what it needs, and the format of evidence that brought it.

A measure is a figure of one group. A metric is what a rule limits: a measure, a gap in it between groups, or a fact
about a version. docs/architecture.md shows how to add one.
"""

from math import inf
from typing import Literal, NamedTuple

from fairpolicy.core.errors import NotFoundError
from fairpolicy.core.formatting import limit_text, quoted, suggestion
from fairpolicy.evidence.metrics.formulas import Calibration, Formula, Mean, OverrideRate, Rate
from fairpolicy.evidence.metrics.sums import (
    AMOUNT,
    APPROVED,
    APPROVED_BAD,
    APPROVED_GOOD,
    APPROVED_WITH_OUTCOME,
    BAD,
    DECLINED,
    DECLINED_BAD,
    EVERYONE,
    GOOD,
    PRICE,
    SCORE,
    WITH_OUTCOME,
    ScoreBin,
)

Needs = Literal["decisions", "outcomes", "outcomes of both decisions", "probabilities"]

TPR, FPR = "true_positive_rate", "false_positive_rate"
ECE, BIAS = "expected_calibration_error", "observed_minus_predicted"
OVERRIDES = "override_up_rate", "override_down_rate"


class Measure(NamedTuple):
    formula: Formula
    label: str
    """In a sentence."""
    short_label: str
    """Where there is little room."""
    counted: str
    """Whom the figure rests on."""
    needs: Needs
    higher_is_worse: bool = False
    """For the applicants. Decides which of a pair is named as disadvantaged."""
    lowest: float = 0
    highest: float = 1
    since: int = 1


_BOTH: Needs = "outcomes of both decisions"
_LENT_TO = "approved with an outcome"


def _calibration(formula: Calibration, label: str, short_label: str, lowest: float = 0) -> Measure:
    return Measure(formula, label, short_label, "scored applicants with an outcome", "probabilities", True, lowest)


def _mean(quantity: str, counted: str, *, higher_is_worse: bool = False) -> Measure:
    label = f"mean {quantity}"
    return Measure(Mean(quantity), label, label, counted, "decisions", higher_is_worse, -inf, inf, since=2)


def _overrides(counted: tuple[int, ...], label: str, among: str, *, within: bool) -> Measure:
    return Measure(
        OverrideRate(counted, EVERYONE, within), f"rate of {label}", label, among, "decisions", within, since=2
    )


MEASURES = {
    "approval_rate": Measure(Rate(APPROVED, EVERYONE), "approval rate", "approval rate", "applicants", "decisions"),
    TPR: Measure(Rate((APPROVED_GOOD,), GOOD), "approval rate of good payers", "TPR", "good payers", _BOTH),
    FPR: Measure(Rate((APPROVED_BAD,), BAD), "approval rate of bad payers", "FPR", "bad payers", _BOTH),
    "precision": Measure(
        Rate((APPROVED_GOOD,), APPROVED_WITH_OUTCOME),
        "repayment rate of the approved",
        "precision",
        _LENT_TO,
        "outcomes",
    ),
    "bad_rate_among_approved": Measure(
        Rate((APPROVED_BAD,), APPROVED_WITH_OUTCOME), "bad rate of the approved", "bad rate", _LENT_TO, "outcomes", True
    ),
    "accuracy": Measure(
        Rate((APPROVED_GOOD, DECLINED_BAD), WITH_OUTCOME), "accuracy", "accuracy", "applicants with an outcome", _BOTH
    ),
    "brier_score": _calibration(Calibration(ScoreBin.squared_error), "Brier score", "Brier score"),
    ECE: _calibration(Calibration(ScoreBin.residual, absolute=True), "calibration error (ECE)", "ECE"),
    BIAS: _calibration(Calibration(ScoreBin.residual), "observed minus predicted repayment", "calibration bias", -1),
    "mean_score": _mean(SCORE, "scored applicants"),
    "mean_price": _mean(PRICE, "approved with a price", higher_is_worse=True),
    "mean_amount": _mean(AMOUNT, "approved with an amount"),
    OVERRIDES[0]: _overrides(APPROVED, "overrides to approve", "applicants whom the cut-off declines", within=False),
    OVERRIDES[1]: _overrides(DECLINED, "overrides to decline", "applicants whom the cut-off approves", within=True),
}
RATES = {name: each.formula for name, each in MEASURES.items() if type(each.formula) is Rate}
"""Those that follow from decisions and outcomes alone."""
MEANS = {name: each.formula for name, each in MEASURES.items() if isinstance(each.formula, Mean)}


class Metric(NamedTuple):
    kind: Literal["difference", "ratio", "group", "model", "support", "governance", "production"]
    label: str
    measures: tuple[str, ...] = ()
    limits: tuple[str, ...] = ("at_least", "at_most")
    """The keys that may hold a rule's limit."""
    lowest: float = 0
    highest: float = 1
    since: int = 1
    standardized: bool = False
    """A difference, in standard deviations of all applicants."""

    @property
    def is_gap(self) -> bool:
        return self.kind in ("difference", "ratio")

    @property
    def is_measured(self) -> bool:
        """Whether it is a figure of the applications, and not a fact about a version or its time in production."""
        return self.kind not in ("governance", "production")

    @property
    def is_by_attribute(self) -> bool:
        return self.is_measured and self.kind != "model"

    @property
    def needs(self) -> set[Needs]:
        """The AUC and the support have no measure, and count good and bad payers."""
        return {MEASURES[each].needs for each in self.measures} or ({"outcomes"} if self.is_measured else set())

    @property
    def needs_outcomes(self) -> bool:
        return bool(self.needs - {"decisions"})

    @property
    def is_on_quantities(self) -> bool:
        """Whether it is about a mean or overrides, which evidence has only if it is given their columns."""
        return any(each in MEANS or each in OVERRIDES for each in self.measures)

    @property
    def depends_on_cutoff(self) -> bool:
        return bool(self.measures) and RATES.keys() >= set(self.measures)

    def out_of_range(self, name: str, value: float) -> str | None:
        """Why no limit can have this value, if none can."""
        if self.lowest <= value <= self.highest:
            return None
        if self.highest == inf:
            return f"{value:g} is out of range: {name} is never below {self.lowest:g}."
        meant = f" Did you mean {limit_text(value / 100)}?" if self.highest == 1 < value <= 100 else ""
        return f"{value:g} is out of range: {name} lies between {self.lowest:g} and {self.highest:,.0f}.{meant}"


def difference(label: str, *measures: str, since: int = 1) -> Metric:
    """The largest difference between two groups, in any of these measures."""
    return Metric("difference", label, measures, ("at_most",), 0, max(MEASURES[it].highest for it in measures), since)


def ratio(label: str, measure: str, *, since: int = 1) -> Metric:
    """The lowest group's figure, divided by the highest group's."""
    return Metric("ratio", label, (measure,), ("at_least",), since=since)


def _standardized(quantity: str) -> Metric:
    return difference(f"standardized {quantity} gap", f"mean_{quantity}", since=2)._replace(standardized=True)


GAPS = {
    "disparate_impact_ratio": ratio("approval ratio", "approval_rate"),
    "demographic_parity_difference": difference("approval gap", "approval_rate"),
    "equal_opportunity_difference": difference("TPR gap", TPR),
    "false_positive_rate_difference": difference("FPR gap", FPR),
    "equalized_odds_difference": difference("equalized odds gap", TPR, FPR),
    "precision_difference": difference("precision gap", "precision"),
    "accuracy_difference": difference("accuracy gap", "accuracy"),
    "brier_score_difference": difference("Brier gap", "brier_score"),
    "expected_calibration_error_difference": difference("ECE gap", ECE),
    "calibration_bias_difference": difference("calibration bias gap", BIAS),
    "score_standardized_mean_difference": _standardized(SCORE),
    "price_standardized_mean_difference": _standardized(PRICE),
    "amount_standardized_mean_difference": _standardized(AMOUNT),
    "override_rate_difference": difference("override gap", *OVERRIDES, since=2),
}


def _of_measure(kind: Literal["model", "group"], name: str) -> Metric:
    each = MEASURES[name]
    return Metric(kind, each.short_label, (name,), lowest=each.lowest, highest=each.highest, since=each.since)


_AT_LEAST, _AT_MOST = ("at_least",), ("at_most",)
METRICS = {
    **GAPS,
    **{name: _of_measure("model", name) for name in MEASURES},
    **{f"group_{name}": _of_measure("group", name) for name in MEASURES},
    "auc": Metric("model", "AUC", (), _AT_LEAST),
    "good_and_bad_payers": Metric(
        "support", "number of good payers in every group, and that of bad payers,", (), _AT_LEAST, 1, 1e9
    ),
    "matches_registration": Metric("governance", "match with the registration", limits=()),
    "held_out_split": Metric(
        "governance", "share by which any group's held-out payers are out of proportion, beyond chance,", (), _AT_MOST
    ),
    "mitigation_documented": Metric("governance", "record of the mitigation", limits=()),
    "model_card": Metric("governance", "model card", limits=()),
    "datasheet": Metric("governance", "datasheet", limits=()),
    "retention_months": Metric(
        "governance", "number of months for which the ledger declares that it keeps records", (), _AT_LEAST, 1, 1200
    ),
    "prohibited_inputs": Metric("governance", "number of features that are a prohibited basis", (), _AT_MOST, 0, 1000),
    "narrowings_of_test": Metric(
        "governance", "number of ways in which the test is narrower than the version before had", (), _AT_MOST, 0, 1000
    ),
    "waiver_days": Metric("governance", "number of days for which a waiver is granted", (), _AT_MOST, 0, 3660),
    "alternatives_searched": Metric("governance", "record of a search for a fairer model", limits=()),
    "months_between_validations": Metric(
        "production", "number of months from one validation on new data to the next", (), _AT_MOST, 1, 1200
    ),
    "days_until_review": Metric(
        "production", "number of days from the opening of a review to its decision", (), _AT_MOST, 0, 366
    ),
    "hours_in_breach": Metric(
        "production", "number of hours for which a fairness rule stays in breach", (), _AT_MOST, 0, 8784
    ),
    "days_until_dashboard": Metric(
        "production", "number of days from a quarter's end to the publishing of its dashboard", (), _AT_MOST, 0, 366
    ),
}

EVIDENCE_FORMAT = max(each.since for each in METRICS.values())
"""The format in which new bundles are written. A stored one has the metrics of its own format, and no later ones."""


def measure_named(name: str) -> Measure:
    if name not in MEASURES:
        raise NotFoundError(f"unknown measure {quoted(name)}. {suggestion(name, MEASURES)}")
    return MEASURES[name]


def unknown_metric(name: str) -> str:
    return f"unknown metric {quoted(name)}. {suggestion(name, METRICS)}"
