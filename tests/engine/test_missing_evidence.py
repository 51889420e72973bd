"""Nothing passes for lack of evidence."""

import numpy as np
import pandas as pd
import pytest
from counts import NOW, bank_policy, causes, decisions, evidence_of, outcomes, results_on, split, verdict_on

import fairpolicy
from fairpolicy.core.errors import InputError
from fairpolicy.engine.judge import judge
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.schemas.records.dossier import Dossier

FAIR = {"a": (800, 1000, 300, 1000), "b": (800, 1000, 300, 1000)}


def test_a_small_group_makes_a_rule_inconclusive():
    result = results_on(decisions(a=(800, 1000), b=(800, 1000), tiny=(79, 99)))["four-fifths"]
    assert (result.outcome, causes(result)) == ("inconclusive", ["small-group"])
    assert '"tiny" has 99, and 100 are needed' in result.message


def test_a_small_group_beyond_the_limit_by_noise_does_not_fail():
    result = results_on(decisions(a=(800, 1000), tiny=(6, 10)))["four-fifths"]
    assert (result.outcome, result.value) == ("inconclusive", 0.75)


def test_the_larger_groups_can_fail_beside_a_small_one():
    result = results_on(decisions(a=(800, 1000), b=(600, 1000), tiny=(2, 4)))["four-fifths"]
    assert (result.outcome, result.groups, result.value) == ("fail", ["b", "a"], 0.75)


def test_a_small_group_fails_when_its_whole_interval_does():
    results = results_on(decisions(a=(800, 1000), tiny=(0, 90)))
    for rule in ("four-fifths", "demographic-parity"):
        assert (results[rule].outcome, results[rule].groups, results[rule].marginal) == ("fail", ["tiny", "a"], False)


def test_size_is_counted_in_those_whom_the_figure_rests_on():
    results = results_on(outcomes(a=(800, 1000, 300, 1000), b=(80, 99, 300, 1000)))
    assert results["four-fifths"].outcome == "fail"
    assert causes(results["equal-opportunity"]) == ["small-group"]
    assert (results["support"].outcome, results["support"].value) == ("inconclusive", 99)


def test_a_group_with_no_good_payer_is_not_passed_over():
    result = results_on(outcomes(**FAIR, c=(0, 0, 300, 1000)))["equal-opportunity"]
    assert (result.outcome, result.obstacles[0].groups) == ("inconclusive", ["c"])


@pytest.mark.parametrize(
    "setting", ["set_aside_below: 30", "set_aside: [{attribute: Group, group: TINY, reason: Closed branch}]"]
)
def test_a_policy_can_set_a_group_aside_in_the_open(setting):
    evidence = evidence_of(decisions(a=(800, 1000), b=(800, 1000), tiny=(1, 20)))
    verdict = verdict_on(evidence, bank_policy(f"evidence:\n  {setting}"))
    assert verdict.results[0].outcome == "pass"
    assert 'sets aside "tiny" of group (20 applicants)' in verdict.notes[0]
    assert verdict.policies[0].looser


def test_setting_all_groups_aside_passes_nothing():
    verdict = verdict_on(evidence_of(outcomes(**FAIR)), bank_policy("evidence: {set_aside_below: 5000}"))
    assert {result.outcome for result in verdict.results} == {"inconclusive"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (outcomes(a=(800, 1000, 300, 1000)), "one-group"),
        (outcomes(a=(1000, 1000, 1000, 1000), b=(1000, 1000, 1000, 1000)), "one-decision"),
        (outcomes(a=(0, 1000, 0, 1000), b=(0, 1000, 0, 1000)), "one-decision"),
    ],
    ids=["one group", "approvals only", "0 over 0"],
)
def test_nothing_to_compare(rows, cause):
    results = results_on(rows)
    for rule in ("four-fifths", "demographic-parity", "equal-opportunity", "equalized-odds"):
        assert (results[rule].outcome, causes(results[rule])) == ("inconclusive", [cause])


def test_decisions_alone_are_judged_on_approval_rates_only():
    verdict = verdict_on(evidence_of(decisions(a=(800, 1000), b=(800, 1000))))
    assert [causes(each) for each in verdict.results] == [[], [], *[["no-outcomes"]] * 6]
    assert verdict.outcome == "inconclusive"


def test_points_are_no_probabilities():
    rows = [
        (group, approved, repaid, 500 + 100 * repaid, count) for group, approved, repaid, _, count in outcomes(**FAIR)
    ]
    for results in (results_on(outcomes(**FAIR)), results_on(rows, score_means="points")):
        assert causes(results["calibration-ece"]) == causes(results["calibration-bias"]) == ["no-probabilities"]
        assert results["equal-opportunity"].outcome == "pass"


def production_log(declined_with_outcome, approved_without=0):
    return [
        row
        for group in "ab"
        for row in [
            (group, 1, 1, 0.9, 9000),
            (group, 1, 0, 0.9, 1000),
            (group, 1, None, 0.9, approved_without),
            (group, 0, 1, 0.5, declined_with_outcome // 2),
            (group, 0, 0, 0.5, declined_with_outcome // 2),
            (group, 0, None, 0.5, 4000 - declined_with_outcome),
        ]
    ]


@pytest.mark.parametrize("declined_with_outcome", [0, 200])
def test_outcomes_of_the_approved_alone_give_no_tpr(declined_with_outcome):
    results = results_on(production_log(declined_with_outcome))
    for rule in ("equal-opportunity", "equalized-odds"):
        assert (results[rule].outcome, results[rule].value) == ("inconclusive", None)
        assert causes(results[rule]) == ["one-sided-outcomes"]
    assert results["calibration-ece"].outcome == "pass"
    assert "among the approved" in results["calibration-ece"].message


def in_points(seed, rows, slope, odds, past_share=0.0, grade=1):
    """The result for a scorecard that approves half. Of the worst scores, a share was declined and coded as bad."""
    generator = np.random.default_rng(seed)
    merit = generator.standard_normal(rows)
    repaid = generator.random(rows) < 1 / (1 + np.exp(-np.log(odds) - slope * merit))
    points = (600 + 50 * merit) // grade * grade
    overridden = generator.random(rows) < 0.003
    repaid &= (points >= np.quantile(points, past_share)) | overridden
    frame = pd.DataFrame({"points": points, "repaid": repaid.astype(int), "group": generator.choice(["a", "b"], rows)})
    columns = {"score": "points", "score_means": "points", "cutoff": 600, "good_payer": "repaid=1", "groups": "group"}
    results = fairpolicy.check(fairpolicy.measure(frame, **columns), "credit-fairness", record=False).results
    return next(each for each in results if each.rule == "equal-opportunity")


@pytest.mark.parametrize(("rows", "past_share", "grade"), [(2000, 0.3, 1), (50_000, 0.05, 1), (50_000, 0.3, 25)])
def test_declines_coded_as_defaults_show_in_points_with_no_odds(rows, past_share, grade):
    result = in_points(0, rows, 1, 9, past_share, grade)
    assert (result.outcome, "record a decline as a default" in result.message) == ("inconclusive", True)


@pytest.mark.parametrize(("slope", "odds"), [(1, 9), (3, 1), (3, 200), (6, 1), (6, 2000)])
@pytest.mark.parametrize(("rows", "grade"), [(2000, 1), (50_000, 1), (50_000, 25)])
def test_a_sharp_score_with_real_outcomes_is_not_taken_for_that(rows, grade, slope, odds):
    assert "one-sided-outcomes" not in causes(in_points(0, rows, slope, odds, grade=grade))


def test_the_bundle_states_no_gap_of_zero_for_them():
    attribute = evidence_of(production_log(0)).attributes[0]
    assert "equal_opportunity_difference" not in attribute.gaps
    assert "true_positive_rate" not in attribute.groups[0].metrics


def test_outcomes_missing_alike_on_both_sides_can_be_judged_once_they_are_declared_a_sample():
    rows = production_log(2000, approved_without=10_000)
    result = results_on(rows)["equal-opportunity"]
    assert causes(result) == ["missing-outcomes"]
    assert "--outcomes-sampled" in result.message
    assert results_on(rows, outcomes_sampled=True)["equal-opportunity"].outcome == "pass"


@pytest.mark.parametrize(
    ("unknown", "other", "outcome"), [(1000, 1200, "pass"), (1001, 1200, "inconclusive"), (9000, 600, "fail")]
)
def test_past_a_quarter_unknown_an_attribute_can_fail_but_not_pass(unknown, other, outcome):
    rows = decisions(a=(1200, 1500), b=(other, 1500), Withheld=(0, unknown - 10)) + split(None, None, None, 0, 10)
    evidence = evidence_of(rows, unknown=["group=withheld"])
    assert evidence.attributes[0].unknown.counts.rows == unknown
    assert verdict_on(evidence).results[0].outcome == outcome


def test_a_few_rows_with_no_group_may_stand_for_too_many():
    groups = ["a", "b"] * 500 + [None] * 10
    evidence = fairpolicy.measure(approved=[1, 1, 0, 0] * 252 + [1, 0], groups=groups, weight=[1] * 1000 + [100] * 10)
    result = verdict_on(evidence).results[0]
    assert (causes(result), "50.0%" in result.message) == (["unknown-groups"], True)


def test_a_required_attribute_must_be_present():
    result = results_on(outcomes(**FAIR), bank_policy("require_attributes: [GROUP, race]"))["required-attributes"]
    assert (result.outcome, result.attribute) == ("inconclusive", "race")


def test_a_rule_confined_to_some_attributes_judges_those_and_misses_none():
    evidence = evidence_of(outcomes(**FAIR), groups=["group", "repaid"])
    verdict = verdict_on(evidence, bank_policy("rules:\n- {id: four-fifths, attributes: [group, rcae]}"))
    judged = [(each.attribute, each.outcome) for each in verdict.results if each.rule == "four-fifths"]
    assert judged == [("group", "pass"), ("rcae", "inconclusive")]


def test_warnings_alone_are_no_pass():
    policy = bank_policy("rules:\n- {id: four-fifths, warning: true}")
    assert verdict_on(evidence_of(outcomes(**FAIR)), policy.but(rules=policy.rules[:1])).outcome == "inconclusive"


def test_no_policy_is_no_pass():
    with pytest.raises(InputError, match="no policy"):
        judge(evidence_of(outcomes(**FAIR)), [], Dossier(), NOW)


def test_no_attribute_is_no_pass():
    verdict = verdict_on(evidence_of(outcomes(**FAIR)).but(attributes=[]), load_policy("credit-fairness"))
    assert {tuple(causes(each)) for each in verdict.results} == {("missing-attribute",)}
