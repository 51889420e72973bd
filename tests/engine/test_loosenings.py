"""Where policies ask less than others, and limits for one attribute."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ledgers import words
from releases import check, evidence, write_yaml
from running import run

from fairpolicy import InputError, Project
from fairpolicy.engine.judge import judge_figures
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.engine.policy.relaxations import loosenings

SHIPPED = load_policy("credit-fairness")


def extending(*rules, name="bank"):
    return write_yaml(f"{name}.yaml", {"policy": name, "extends": "credit-fairness", "rules": list(rules)})


def changes(*policies):
    return [(each.rule, each.change) for each in loosenings(policies, [SHIPPED])]


def test_names_and_ids_do_not_matter():
    renamed = SHIPPED.but(name="ours", rules=[rule.but(id=f"our-{rule.id}") for rule in reversed(SHIPPED.rules)])
    assert changes(renamed) == []
    assert changes(renamed.but(rules=renamed.rules[:3]), renamed.but(rules=renamed.rules[3:])) == []
    assert changes(SHIPPED.but(rules=SHIPPED.rules[1:])) == [("four-fifths", "it is left out")]


def test_a_limit_for_one_attribute_leaves_the_rule_on_for_the_others():
    file = extending({"id": "four-fifths", "limit_for": {"Sex": "99.99%"}})
    results = [each for each in Project().check(evidence(), file, record=False).results if each.rule == "four-fifths"]
    assert {each.attribute: each.limit for each in results} == {"sex": 0.9999, "race": 0.8, "age": 0.8}
    assert Project().lint_policy(file).warnings == []


def test_a_misspelt_attribute_with_its_own_limit_does_not_pass():
    file = extending({"id": "four-fifths", "limit_for": {"sxe": 0.9}})
    assert Project().check(evidence(), file, record=False).outcome == "inconclusive"


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"attributes": ["sex"], "at_least": 0.9}, "it applies only to sex. To give one attribute a limit of its own"),
        ({"limit_for": {"race": 0.7}}, "for race, the limit is at least 0.7, not at least 0.8"),
    ],
)
def test_lint_and_impact_report_a_loosening(rule, said):
    file = extending({"id": "four-fifths", **rule})
    [warning] = Project().lint_policy(file).warnings
    assert said in warning
    check()
    assert said.partition(". ")[0] in words(run("policy", "impact", file))


def test_lint_sees_through_a_copy_that_keeps_the_shipped_name():
    rule = {"id": "four-fifths", "metric": "disparate_impact_ratio", "at_least": 0.5}
    warnings = Project().lint_policy(write_yaml("copy.yaml", {"policy": "credit-fairness", "rules": [rule]})).warnings
    assert "at least 0.5, not at least 0.8" in warnings[0]
    assert "demographic-parity is looser than in credit-fairness: it is left out" in warnings[1]


@pytest.mark.parametrize(
    "rule",
    [
        {"id": "four-fifths", "limit_for": {"sex": 80}},
        {"id": "four-fifths", "limit_for": {"sex": 0.9}, "attributes": ["race"]},
        {"id": "equalized-odds", "limit_for": {"sex": 0.1}},
        {"id": "auc", "metric": "auc", "at_least": 0.7, "limit_for": {"sex": 0.8}},
        {"id": "four-fifths", "prohibited": ["race"]},
    ],
)
def test_a_limit_that_could_never_apply_is_a_mistake(rule):
    with pytest.raises(InputError, match="line"):
        load_policy(extending(rule))


LIMITS = st.sampled_from([0.001, 0.02, 0.5])
ATTRIBUTES = st.sampled_from(["sex", "race", "age"])
RULES = st.builds(
    lambda limit, own, only, warning: SHIPPED.rules[1].but(
        at_most=limit, limit_for={} if only else own, attributes=only or None, warning=warning, marginal_breach="fail"
    ),
    LIMITS,
    st.dictionaries(ATTRIBUTES, LIMITS, max_size=2),
    st.lists(ATTRIBUTES, max_size=2, unique=True),
    st.sampled_from([False, False, False, True]),
)


@given(st.lists(RULES, min_size=1, max_size=3), RULES)
def test_policies_that_are_no_looser_fail_whatever_the_others_fail(rules, before):
    def failed(policy):
        return {it.attribute for it in judge_figures(evidence(), [policy]) if it.outcome == "fail" and not it.warning}

    now, earlier = SHIPPED.but(rules=rules), SHIPPED.but(rules=[before])
    assert loosenings([earlier], [earlier]) == []
    assert loosenings([now], [earlier]) or failed(now) >= failed(earlier)
