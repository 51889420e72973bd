from pathlib import Path

import pytest
from counts import bank_policy

from fairpolicy.core.errors import InputError
from fairpolicy.engine.policy.load import load_policy

EXTENDS = "policy: bank\nextends: credit-fairness\n"
LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 8)}]\n" for level in range(1, 12)
)
REFUSALS = {
    "unknown key": (
        EXTENDS + "rules:\n- id: four-fifths\n  at_leest: 0.9",
        'bank.yaml, line 5: unknown key "at_leest". Did you mean "at_least"?',
    ),
    "key in capitals": (EXTENDS + "Rules: []", 'line 3: unknown key "Rules". Did you mean "rules"?'),
    "repeated key": (
        EXTENDS + "rules:\n- id: four-fifths\n  at_least: 0.9\n  at_least: 0.1",
        'line 6: the key "at_least" is repeated from line 5',
    ),
    "repeated rule": (
        EXTENDS + "rules:\n- id: support\n- id: support",
        'line 5: the rule "support" is repeated from line 4',
    ),
    "misspelt metric": (
        "policy: bank\nrules:\n- id: a\n  metric: demografic_parity_diference",
        'line 4: unknown metric "demografic_parity_diference". Did you mean "demographic_parity_difference"?',
    ),
    "misspelt rule": (EXTENDS + "rules:\n- {id: four-fifth, at_least: 0.9}", 'Did you mean "four-fifths"?'),
    "misspelt parent": ("policy: bank\nextends: credit-fairnes", 'line 2: no policy called "credit-fairnes"'),
    "missing parent": ("policy: bank\nextends: base.yaml", 'line 2: it extends "base.yaml", but there is no such'),
    "misspelt choice": (EXTENDS + "rules:\n- {id: support, marginal_pass: inconclusiv}", 'mean "inconclusive"?'),
    "percent without its sign": (
        EXTENDS + "rules:\n- id: demographic-parity\n  at_most: 10",
        "line 5: the limit 10 is out of range: demographic_parity_difference lies between 0 and 1. Did you mean 0.10?",
    ),
    "limit the wrong way": (EXTENDS + "rules:\n- {id: four-fifths, at_most: 0.8}", "its limit is written at_least"),
    "two limits": (EXTENDS + "rules:\n- {id: a, metric: accuracy, at_most: 1, at_least: 0}", "a rule has one limit"),
    "blank limit": (EXTENDS + "rules:\n- id: four-fifths\n  at_least:", 'line 5: "at_least" is empty'),
    "no attributes": (EXTENDS + "rules:\n- {id: support, attributes: []}", '"attributes" is empty'),
    "too many rules": (EXTENDS + "rules:\n" + "".join(f"- id: r{n}\n" for n in range(501)), "limit of 500"),
    "limit in words": (EXTENDS + "rules:\n- {id: four-fifths, at_least: high}", 'should be a number, not "high"'),
    "limit that is no number": (EXTENDS + "rules:\n- {id: four-fifths, at_least: nan}", "a finite number"),
    "ambiguous comma": (EXTENDS + 'rules:\n- {id: support, at_least: "1,000"}', "is ambiguous"),
    "support without a limit": ("policy: b\nrules:\n- {id: a, metric: good_and_bad_payers}", "needs a limit"),
    "no rules": ("policy: bank", "the policy has no rules"),
    "empty rules": ("policy: bank\nrules: []", "line 2: the policy has no rules"),
    "extends itself": ("policy: bank\nextends: bank.yaml", "line 2: the policies extend each other in a cycle"),
    "empty file": ("# nothing\n", "bank.yaml: is empty"),
    "a list": ("- a\n- b", "the file should be a section of keys and values, not a list"),
    "a tab": ("policy: bank\nrules:\n\t- id: a", "line 3: is not valid YAML: the line has a tab"),
    "a pasted space": ("policy: bank\nversion:\u00a01\nrules: []", "has a non-breaking space"),
    "two documents": (EXTENDS + "---\nrules: []", "line 3: is not valid YAML"),
    "deep nesting": ("policy: " + "[" * 21 + "]" * 21, "nested deeper than the limit of 20"),
    "endless nesting": ("policy: " + "[" * 100_000, "nest"),
    "alias of itself": ("policy: &a [*a]", "nested deeper than the limit of 20"),
    "aliases that multiply": (LAUGHS, "more than the limit of 100,000 values"),
    "huge file": ("#" * 2_000_001, "larger than the limit of 2 MB"),
}


@pytest.mark.parametrize(("text", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(text, message):
    Path("bank.yaml").write_text(text)
    with pytest.raises(InputError) as refusal:
        load_policy("bank.yaml")
    assert message in str(refusal.value)


def test_every_mistake_is_given_at_once_across_files():
    Path("base.yaml").write_text(EXTENDS + "titel: Base\n")
    Path("bank.yaml").write_text(
        "policy: bank\nextends: base.yaml\nrules:\n"
        "- id: demographic-parity\n  at_most: 10\n  warnng: true\n"
        "- id: own\n  metric: acuracy\n  metric: auc\n"
    )
    with pytest.raises(InputError) as refusal:
        load_policy("bank.yaml")
    places = [(problem.file, problem.place) for problem in refusal.value.problems]
    assert places == [*(("bank.yaml", f"line {line}") for line in (5, 6, 8, 9)), ("base.yaml", "line 3")]


def test_a_cycle_is_named():
    Path("a.yaml").write_text("policy: a\nextends: b.yaml")
    Path("b.yaml").write_text("policy: b\nextends: a.yaml")
    with pytest.raises(InputError, match=r"b\.yaml, line 2: .* a\.yaml extends b\.yaml extends a\.yaml"):
        load_policy("a.yaml")


def test_text_stays_as_typed():
    policy = bank_policy("version: 1.10\nevidence:\n  set_aside: [{attribute: on, group: no, reason: 2026-01-01}]")
    assert policy.version == "1.10"
    assert dict(policy.evidence.set_aside[0]) == {"attribute": "on", "group": "no", "reason": "2026-01-01"}


@pytest.mark.parametrize("limit", ["0.85", ".85", "85%", "85 %", "0,85", '"0.85"', "8.5e-1"])
def test_a_limit_as_people_type_it(limit):
    assert bank_policy(f"rules:\n- id: four-fifths\n  at_least: {limit}").rules[0].at_least == 0.85


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_policy_as_editors_save_it(encoding):
    Path("bank.yaml").write_bytes((EXTENDS + "title: Équité für alle\n").replace("\n", "\r\n").encode(encoding))
    assert load_policy("bank.yaml").title == "Équité für alle"


@pytest.mark.parametrize("title", ["数据", "東京都 São", "Ελλάδα", "é", "€5 ½", "Привет 😀"])
def test_utf_8_is_never_taken_for_another_encoding(title):
    assert bank_policy(f"title: {title}").title == title


def test_extending_changes_only_what_is_named():
    shipped = load_policy("credit-fairness")
    policy = bank_policy("rules:\n- {id: four-fifths, at_least: 0.9}")
    assert policy.rules[0] == shipped.rules[0].but(at_least=0.9, limit_from="bank")
    assert (policy.rules[1:], policy.evidence, policy.looser) == (shipped.rules[1:], shipped.evidence, [])


def test_a_file_extends_one_beside_it():
    Path("policies").mkdir()
    Path("policies/base.yaml").write_text("policy: base\nextends: credit-fairness\nrequire_attributes: race")
    Path("policies/cards.yaml").write_text("policy: cards\nextends: base.yaml\nrequire_attributes: [sex]")
    policy = load_policy("policies/cards.yaml")
    assert (policy.extends, policy.require_attributes) == (["base", "credit-fairness"], ["race", "sex"])


def test_a_policy_that_stands_alone_still_needs_evidence():
    Path("own.yaml").write_text("policy: own\nrules:\n- {id: a, metric: disparate_impact_ratio, at_least: 0.8}")
    assert load_policy("own.yaml").evidence == load_policy("credit-fairness").evidence


def test_a_local_file_cannot_stand_in_for_a_shipped_policy():
    for name in ("credit-fairness", "credit-fairness.yaml"):
        Path(name).write_text("policy: credit-fairness\nrules:\n- {id: a, metric: accuracy}")
    assert len(bank_policy("").rules) == 9


@pytest.mark.parametrize(
    ("change", "rule", "words"),
    [
        ("rules: [{id: four-fifths, at_least: 0.7}]", "four-fifths", "the limit is at least 0.7, not at least 0.8"),
        ("rules: [{id: demographic-parity, at_most: 0.2}]", "demographic-parity", "at most 0.2, not at most 0.1"),
        ("rules: [{id: support, warning: yes}]", "support", "only a warning"),
        ("rules: [{id: four-fifths, attributes: sex}]", "four-fifths", "applies only to sex"),
        ("rules: [{id: four-fifths, marginal_breach: inconclusive}]", "four-fifths", "marginal breach"),
        ("rules: [{id: calibration-ece, metric: brier_score_difference}]", "calibration-ece", "in place of"),
        ("evidence: {group_size_at_least: 30}", None, "group_size_at_least is 30, not 100"),
        ("evidence: {unknown_share_at_most: 50%}", None, "unknown_share_at_most is 0.5, not 0.25"),
    ],
)
def test_what_is_looser_is_named_even_through_a_policy_in_between(change, rule, words):
    Path("child.yaml").write_text("policy: child\nextends: bank.yaml")
    for policy in (bank_policy(change), load_policy("child.yaml")):
        (looser,) = policy.looser
        assert (looser.rule, looser.than) == (rule, "credit-fairness")
        assert words in looser.change
