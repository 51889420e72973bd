from fractions import Fraction

import pytest
from counts import bank_policy, causes, decisions, evidence_of, outcomes, results_on, split, verdict_on
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("rule", "low", "high", "outcome"),
    [
        ("four-fifths", 600, 750, "pass"),
        ("four-fifths", 599, 750, "fail"),
        ("four-fifths", 600, 751, "fail"),
        ("demographic-parity", 700, 800, "pass"),
        ("demographic-parity", 699, 800, "fail"),
        ("demographic-parity", 700, 801, "fail"),
    ],
)
def test_a_limit_met_exactly_holds_and_one_applicant_more_fails(rule, low, high, outcome):
    result = results_on(decisions(a=(high, 1000), b=(low, 1000)))[rule]
    assert (result.outcome, result.groups) == (outcome, ["b", "a"])


def test_one_applicant_in_a_billion_fails_and_shows():
    result = results_on(decisions(a=(800_000_000, 10**9), b=(699_999_999, 10**9)))["demographic-parity"]
    assert result.outcome == "fail"
    assert "0.100000001" in result.message


def test_a_calibration_gap_exactly_at_its_limit_holds():
    good = {"a": 700_000, "b": 720_000}
    rows = [row for it in good for row in split(it, 1, 0.7, 600_000, good[it]) + split(it, 0, 0.7, 0, 10**6 - good[it])]
    results = results_on(rows)
    assert [results[rule].outcome for rule in ("calibration-ece", "calibration-bias")] == ["pass", "pass"]


def test_the_gap_is_between_the_extremes_not_from_the_mean():
    result = results_on(decisions(a=(420, 1000), b=(500, 1000), c=(580, 1000)))["demographic-parity"]
    assert (result.value, result.groups, result.outcome) == (0.16, ["a", "c"], "fail")


def test_opposite_gaps_in_tpr_and_fpr_do_not_cancel():
    rows = outcomes(a=(900, 1000, 200, 1000), b=(800, 1000, 300, 1000))
    policy = bank_policy("rules:\n- {id: equalized-odds, at_most: 0.05}")
    result = results_on(rows, policy)["equalized-odds"]
    assert (result.outcome, result.value) == ("fail", 0.1)
    gaps = evidence_of(rows).attributes[0].gaps
    assert gaps["equal_opportunity_difference"].groups == ("b", "a")
    assert gaps["false_positive_rate_difference"].groups == ("a", "b")


def test_a_recorded_decision_wins_over_the_score():
    rows = [("a", 1, None, 0.1, 80), ("a", 0, None, 0.9, 20), ("a", None, None, 0.5, 10), ("a", None, None, None, 3)]
    evidence = evidence_of(rows, cutoff=0.5)
    assert (evidence.overall.counts.approved, evidence.overall.counts.declined) == (90, 20)
    assert (evidence.rows.against_cutoff, evidence.rows.decided_by_cutoff, evidence.rows.read) == (100, 10, 113)


@given(
    st.lists(
        st.integers(100, 400).flatmap(lambda n: st.tuples(st.integers(1, n - 1), st.just(n))), min_size=2, max_size=5
    )
)
def test_outcomes_follow_from_exact_fractions(groups):
    results = results_on(decisions(**{f"g{index}": each for index, each in enumerate(groups)}))
    rates = [Fraction(*each) for each in groups]
    assert (results["four-fifths"].outcome == "pass") == (min(rates) * 5 >= max(rates) * 4)
    assert (results["demographic-parity"].outcome == "pass") == ((max(rates) - min(rates)) * 10 <= 1)
    for result in (results["four-fifths"], results["demographic-parity"]):
        assert result.interval[0] <= result.value <= result.interval[1]


def test_a_marginal_pass_can_be_made_inconclusive():
    policy = bank_policy("rules:\n- {id: four-fifths, marginal_pass: inconclusive}")
    result = results_on(decisions(a=(75, 100), b=(62, 100)), policy)["four-fifths"]
    assert (result.outcome, result.marginal, causes(result)) == ("inconclusive", True, ["noise"])
    assert results_on(decisions(a=(7500, 10_000), b=(6200, 10_000)), policy)["four-fifths"].outcome == "pass"


def test_a_warning_keeps_its_outcome_and_does_not_count():
    policy = bank_policy("rules:\n- {id: four-fifths, warning: true}")
    policy = policy.but(rules=policy.rules[:2])
    verdict = verdict_on(evidence_of(decisions(a=(200, 1000), b=(150, 1000))), policy)
    assert [(each.outcome, each.warning) for each in verdict.results] == [("fail", True), ("pass", False)]
    assert verdict.outcome == "pass"


@pytest.mark.parametrize(
    ("rule", "outcome", "value", "groups"),
    [
        ("metric: accuracy, at_least: 0.8", "pass", 0.8, []),
        ("metric: accuracy, at_least: 0.81", "fail", 0.8, []),
        ("metric: bad_rate_among_approved, at_most: 0.2", "fail", 500 / 2200, []),
        ("metric: group_true_positive_rate, at_least: 0.85", "fail", 0.8, ["b"]),
        ("metric: group_false_positive_rate, at_most: 0.3", "pass", 0.3, ["b"]),
        ("metric: precision_difference, at_most: 0.05", "fail", 9 / 11 - 8 / 11, ["b", "a"]),
        ("metric: auc, at_least: 0.7", "inconclusive", None, []),
    ],
)
def test_a_bank_can_add_a_rule_on_any_metric(rule, outcome, value, groups):
    rows = outcomes(a=(900, 1000, 200, 1000), b=(800, 1000, 300, 1000))
    result = results_on(rows, bank_policy(f"rules:\n- {{id: own, {rule}}}"))["own"]
    assert (result.outcome, result.value, result.groups) == (outcome, pytest.approx(value), groups)


def test_a_rule_on_the_auc():
    rows = [("a", 1, 1, 0.9, 300), ("a", 1, 0, 0.9, 100), ("b", 0, 1, 0.4, 100), ("b", 0, 0, 0.4, 300)]
    text = "rules:\n- {id: met, metric: auc, at_least: 0.75}\n- {id: missed, metric: auc, at_least: 0.76}"
    results = results_on(rows, bank_policy(text))
    assert (results["met"].outcome, results["missed"].outcome, results["met"].value) == ("pass", "fail", 0.75)
