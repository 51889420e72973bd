"""`policy lint`, `explain` and `test`."""

from pathlib import Path

import pytest
from running import run

from fairpolicy.engine.policy.load import load_policy, shipped_names
from fairpolicy.engine.policy.tests import find_case_files, run_suites
from fairpolicy.evidence.metrics.registry import METRICS

LIMITS = [(name, rule) for name in shipped_names() for rule in load_policy(name).rules if rule.limit is not None]


def bank(*rules, extends="credit-fairness", more=""):
    listed = "".join(f"  - {{{rule}}}\n" for rule in rules)
    parent = f"extends: {extends}" if extends else "title: Ours"
    Path("bank.yaml").write_text(f"policy: bank\n{parent}\n" + (f"rules:\n{listed}" if rules else "") + more)
    return "bank.yaml"


def said(*arguments, code=0):
    result = run("policy", *arguments)
    assert result.exit_code == code, result.output
    return " ".join(result.output.split())


def test_the_shipped_policies_have_no_warning():
    assert said("lint", *shipped_names()).endswith("no mistakes, 0 warnings.")


def test_lint_refuses_exactly_what_check_refuses():
    policy = bank("id: four-fifths, at_least: 80", "id: x, metric: dispirate_impact")
    Path("evidence.json").write_text("{}")
    linted = run("policy", "lint", policy)
    assert linted.exit_code == 2
    assert linted.stderr == run("check", "evidence.json", "--policy", policy).stderr
    assert linted.stderr.count("error:") == 2


@pytest.mark.parametrize(
    ("rules", "warning"),
    [
        (["id: four-fifths, at_least: 0"], "line 4: four-fifths can never fail"),
        (["id: demographic-parity, at_most: 100%"], "line 4: demographic-parity can never fail"),
        (["id: new, metric: precision_difference"], "new can never fail: it has no limit"),
        (["id: equal-opportunity, at_most: 0"], "will hardly ever pass"),
        (["id: mine, metric: disparate_impact_ratio, at_least: 0.7"], "To change that limit, use the id four-fifths"),
        (["id: support, at_least: 30"], "group_size_at_least asks for 100"),
        (
            ["id: a, metric: group_approval_rate, at_least: 0.6", "id: b, metric: approval_rate, at_most: 0.5"],
            "line 5: a and b contradict each other",
        ),
        (
            ["id: a, metric: precision, at_most: 0.9", "id: b, metric: bad_rate_among_approved, at_most: 0.05"],
            "b and a contradict each other",
        ),
    ],
)
def test_lint_warns_and_still_exits_with_0(rules, warning):
    printed = said("lint", bank(*rules))
    assert warning in printed
    assert printed.count("warning: ") - printed.count("is looser than") == 1


@pytest.mark.parametrize(
    "rules",
    [
        ["id: a, metric: approval_rate, at_least: 0.5", "id: b, metric: approval_rate, at_most: 0.5"],
        ["id: a, metric: precision, at_most: 0.93", "id: b, metric: bad_rate_among_approved, at_most: 0.07"],
        ["id: early, metric: disparate_impact_ratio, at_least: 0.9, warning: true"],
        ["id: race, metric: disparate_impact_ratio, at_least: 0.9, attributes: race"],
    ],
)
def test_rules_that_go_together_raise_no_warning(rules):
    assert said("lint", bank(*rules)).endswith("0 warnings.")


def test_lint_looks_at_the_whole_policy_and_across_policies():
    assert "every rule is only a warning" in said(
        "lint", bank("id: a, metric: auc, at_least: 0.7, warning: true", extends=None)
    )
    assert "large enough to be judged" in said("lint", bank(more="evidence: {set_aside_below: 5000}"))
    Path("other.yaml").write_text("policy: other\nrules: [{id: b, metric: approval_rate, at_most: 0.4}]")
    assert "contradict" in said("lint", bank("id: a, metric: approval_rate, at_least: 0.6"), "other.yaml")


def test_explain_gives_each_limit_and_where_it_comes_from():
    aside = "evidence: {set_aside: [{attribute: race, group: Joint, reason: Two applicants}]}"
    printed = said("explain", bank("id: equal-opportunity, at_most: 7%, attributes: race", more=aside))
    chance = "A breach that cannot be told from no gap at all is inconclusive."
    assert f"the highest group's, must be at least 0.80. {chance} The limit comes from credit-fairness." in printed
    assert (
        "For race, the gap between any two groups in the approval rate of good payers must be at most 0.07." in printed
    )
    assert "The limit comes from bank. It is looser than in credit-fairness" in printed
    assert '"Joint" of race is not compared: Two applicants.' in printed


def test_every_metric_can_be_explained_in_words():
    rules = [
        f"id: r{i}, metric: {name}, {each.limits[0]}: 1"
        for i, (name, each) in enumerate(METRICS.items())
        if each.limits
    ]
    printed = said("explain", bank(*rules, extends=None), *shipped_names())
    assert printed.count("must be at") >= len(rules)
    assert not [name for name in METRICS if "_" in name and name in printed]


def test_the_shipped_policies_pass_their_tests_on_both_sides_of_each_limit():
    assert said("test", *shipped_names()).endswith(" 0 wrong.")
    assert not run_suites(find_case_files(shipped_names())).warnings


@pytest.mark.parametrize("factor", [0.985, 1.015])
@pytest.mark.parametrize(("name", "rule"), LIMITS, ids=[rule.id for _, rule in LIMITS])
def test_the_shipped_tests_notice_any_limit_that_moves(name, rule, factor):
    limit = rule.limit + (1 if factor > 1 else -1) if rule.limit > 1 else rule.limit * factor
    limit = limit or 1  # a count that must be 0 can only move up
    draft = bank(f"id: {rule.id}, {'at_least' if rule.at_least else 'at_most'}: {limit}", extends=name)
    assert f"{rule.id} is" in said("test", name, "--policy", draft, code=1).partition("WRONG")[2]


def cases(*entries):
    Path("cases.yaml").write_text(
        "policy: bank.yaml\ncases:\n" + "".join(f"  - {{name: x, {each}}}\n" for each in entries)
    )
    return "cases.yaml"


GROUPS = "groups: {a: {approved: 500, declined: 500}, b: {approved: 600, declined: 400}}"


def test_a_wrong_expectation_is_shown_with_its_line_and_the_figures():
    bank("id: four-fifths, at_least: 0.85")
    printed = said("test", cases(f"{GROUPS}, expect: {{four-fifths: Pass}}"), code=1)
    assert "four-fifths is fail, but line 3 expects pass" in printed
    assert "a ratio of 0.833" in printed
    assert "the limit of four-fifths has no case that misses it" in printed


@pytest.mark.parametrize(
    ("entry", "error"),
    [
        (f"{GROUPS}, expect: {{four-fifth: pass}}", 'Did you mean "four-fifths"?'),
        (f"{GROUPS}, expect: {{four-fifths: passes}}", 'Did you mean "pass"?'),
        (GROUPS, '"expect" is missing'),
        ("expect: {four-fifths: inconclusive}", 'needs "groups"'),
        ("groups: {a: {aproved: 1}}, expect: {four-fifths: pass}", 'Did you mean "approved"?'),
        ("groups: {a: {approved: 0}}, expect: {four-fifths: pass}", "at least one applicant"),
        ("groups: {a: {approved: 1}, A: {declined: 1}}, expect: {four-fifths: pass}", "a name of its own"),
        (f"{GROUPS}, expect: {{by-race: fail}}", "applies only to race"),
    ],
)
def test_a_mistake_in_a_case_is_named_with_its_line(entry, error):
    bank("id: by-race, metric: disparate_impact_ratio, at_least: 0.9, attributes: race")
    printed = said("test", cases(entry), code=2)
    assert "cases.yaml, line 3" in printed
    assert error in printed


def test_no_cases_are_never_a_pass():
    Path("empty").mkdir()
    assert "name a file of cases" in said("test", code=2)
    assert "holds no YAML file" in said("test", "empty", code=2)
    assert "is a policy, not a file of cases" in said("test", bank(), code=2)
    assert '"cases" is empty' in said("test", cases(), code=2)
