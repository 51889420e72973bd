"""Reference groups, groups that may be favoured, overrides and files with no outcomes, under a policy."""

import json
from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import run, shared

import fairpolicy
from fairpolicy import InputError
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.engine.policy.relaxations import loosenings
from fairpolicy.evidence.metrics.disparities import GroupFigure, Pairs, worst_pair

SHARES = st.integers(1, 100).map(lambda percent: percent / 100)
NAMES = st.frozensets(st.sampled_from("abcdef"), max_size=3)


@settings(max_examples=200)
@given(
    st.lists(st.tuples(SHARES, SHARES, SHARES).map(sorted), min_size=2, max_size=6),
    st.sampled_from([("ratio", "approval_rate"), ("difference", "approval_rate"), ("difference", "mean_price")]),
    NAMES,
    NAMES,
)
def test_the_worst_pair_is_that_of_trying_each_pair_that_is_compared(readings, metric, references, favoured):
    figures = [
        GroupFigure(name, mid, 0, (low, high)) for name, (low, mid, high) in zip("abcdef", readings, strict=False)
    ]
    kind, measure = metric
    compared = [
        (worse, better)
        for worse, better in permutations(figures, 2)
        if better.group not in favoured and (not references or references & {worse.group, better.group})
    ]
    found = worst_pair(kind, measure, figures, pairs=Pairs(references, favoured))
    if not compared:
        assert found is None
        return
    sign, worst = -1 if measure == "mean_price" else 1, min if kind == "ratio" else max
    gaps = (min(1, a.value / b.value) if kind == "ratio" else max(0, sign * (b.value - a.value)) for a, b in compared)
    assert found.value == pytest.approx(worst(gaps))
    assert found.figures in compared
    alone = (worst_pair(kind, measure, it, pairs=Pairs(favoured=frozenset(it[0].group))).interval for it in compared)
    assert found.interval == pytest.approx(tuple(map(worst, zip(*alone, strict=True))))


def policy(name="bank", extends="credit-decisions", rules=(), **evidence):
    stated = {"policy": name, "extends": extends, "evidence": evidence, "rules": list(rules)}
    Path(f"{name}.yaml").write_text(json.dumps(stated))
    return f"{name}.yaml"


def parity(approved, size=None, **evidence):
    sizes = dict.fromkeys(approved, 10_000) | (size or {})
    rows = [
        (name, ok, round(sizes[name] * (rate if ok else 1 - rate))) for name, rate in approved.items() for ok in (0, 1)
    ]
    measured = fairpolicy.measure(
        pd.DataFrame(rows, columns=["race", "ok", "n"]), approved="ok=1", groups="race", count="n"
    )
    verdict = fairpolicy.check(measured, policy(**evidence), record=False)
    [result] = (each for each in verdict.results if each.rule == "demographic-parity")
    return (result.outcome, round(result.value, 6), *result.groups), result.message, " ".join(verdict.notes)


def test_groups_are_compared_with_the_reference_in_both_directions():
    rates, white = {"Asian": 0.78, "Black": 0.63, "White": 0.7}, {"reference_groups": {"Race": "white"}}
    assert parity(rates)[0] == ("fail", 0.15, "Black", "Asian")
    found, _, notes = parity(rates, **white)
    assert (found, "not with each other" in notes) == (("pass", 0.08, "White", "Asian"), True)
    assert parity(rates | {"Black": 0.55}, **white)[0] == ("fail", 0.15, "Black", "White")
    assert parity(rates, {"White": 50}, **white)[0][0] == "inconclusive"


def test_a_reference_that_is_misspelt_or_set_aside_switches_nothing_off():
    rates, aside = (
        {"Asian": 0.78, "Black": 0.63, "White": 0.7},
        [{"attribute": "race", "group": "White", "reason": "x"}],
    )
    for evidence in (
        {"reference_groups": {"race": "Wite"}},
        {"reference_groups": {"race": "White"}, "set_aside": aside},
    ):
        found, _, notes = parity(rates, **evidence)
        assert (found, "No such group is judged" in notes) == (("fail", 0.15, "Black", "Asian"), True)


def test_a_group_may_be_favoured_but_not_harmed():
    favoured = {"may_be_favoured": {"race": "old"}}
    found, message, _ = parity({"old": 0.9, "young": 0.6}, **favoured)
    assert (found, '"old" may fare better' in message) == (("pass", 0, "old", "young"), True)
    assert parity({"old": 0.6, "young": 0.9}, **favoured)[0] == ("fail", 0.3, "old", "young")
    assert parity({"old": 0.1, "young": 0.9}, {"old": 60}, **favoured)[0][0] == "fail"
    assert parity({"old": 0.9, "young": 0.1}, {"old": 60}, **favoured)[0][0] == "inconclusive"


def test_each_shows_as_looser_and_more_references_do_not():
    one = policy(reference_groups={"race": "White"}, may_be_favoured={"age": "62 and over"})
    assert [each.change for each in load_policy(one).looser] == [
        'the groups of race are compared only with "White"',
        'the group "62 and over" of age may be favoured',
    ]
    assert "may fare better" in run("policy", "explain", one).stdout
    two = load_policy(policy("two", one, reference_groups={"race": ["White", "Asian"]}))
    assert loosenings([two], [load_policy(one)]) == []
    assert len(loosenings([load_policy(one)], [two])) == 1
    price = {"id": "price", "metric": "price_standardized_mean_difference", "at_most": 0.3}
    skipping = policy("skipping", policy(rules=[price]), [{"id": "price", "skip_if_absent": True}])
    assert "skipped" in load_policy(skipping).looser[0].change
    with pytest.raises(InputError, match="can be skipped"):
        load_policy(policy(rules=[{"id": "four-fifths", "skip_if_absent": True}]))


def test_a_case_can_test_a_limit_on_prices():
    bank = policy(rules=[{"id": "price", "metric": "price_standardized_mean_difference", "at_most": 0.5}])

    def case(mean, expected):
        # With means 2 apart, the variance of all is 15 + 1, so the gap is half a standard deviation.
        groups = {
            name: {"approved": 500, "price": {"mean": it, "standard_deviation": 15**0.5}}
            for name, it in (("A", 5), ("B", mean))
        }
        return {"name": expected, "groups": groups, "expect": {"price": expected}}

    Path("cases.yaml").write_text(json.dumps({"policy": bank, "cases": [case(7, "pass"), case(7.01, "fail")]}))
    assert "2 as expected, 0 wrong" in run("policy", "test", "cases.yaml").stdout


@pytest.mark.parametrize("shipped", ["credit-fairness", "credit-decisions"])
def test_overriding_179_declines_for_men_and_none_for_women_fails(shipped):
    table = pd.read_csv(shared("data/taiwan_scored.csv"))
    columns = {"approved": "decision=approved", "good_payer": "default=0", "score": "pd", "score_means": "default"}

    def overrides():
        verdict = fairpolicy.check(
            fairpolicy.measure(table, **columns, cutoff=0.25, groups="sex"), shipped, record=False
        )
        return verdict.outcome, [(it.outcome, it.value, it.groups) for it in verdict.results if it.rule == "overrides"]

    assert overrides() == ("pass", [])
    declined = table.query("sex == 'male' and decision == 'declined'")
    table.loc[declined.nsmallest(179, "pd").index, "decision"] = "approved"
    assert overrides() == ("fail", [("fail", pytest.approx(179 / len(declined)), ["female", "male"])])


def test_hmda_is_told_once_that_it_has_no_outcomes_and_joint_is_no_reference():
    fairpolicy.measure(shared("data/hmda_2024_register.csv"), preset="hmda").save("hmda.json")
    printed = " ".join(run("check", "hmda.json", "--no-record").stdout.split())
    assert (printed.count("No outcome is known"), printed.count("--policy credit-decisions")) == (1, 1)
    assert printed.count("support") == 1
    results = fairpolicy.check("hmda.json", "credit-decisions", record=False).results
    assert [each.groups for each in results if each.outcome == "fail"] == [
        ["Hispanic or Latino", "Not Hispanic or Latino"]
    ]
    assert len(results) == 10
    assert not [each for each in results if each.value is None or each.groups[1] == "Joint"]
