import json
from pathlib import Path

import pytest
from counts import NOW, evidence_of, outcomes
from ledgers import read_ledger, write_ledger
from running import run

from fairpolicy import Project
from fairpolicy.engine.judge import judge
from fairpolicy.engine.policy.load import load_policies
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.registry import waivers
from fairpolicy.registry.verdicts import record_verdict
from fairpolicy.schemas.evidence import ModelIdentity
from fairpolicy.schemas.records.dossier import Dossier

GAPS = {"1": 10, "2": 40, "3": 70}
RULES = """rules:
  - {id: tpr, metric: equal_opportunity_difference, at_most: 0.05}
  - {id: n, metric: good_and_bad_payers, at_least: 100}
"""


def bundle(version):
    rows = outcomes(a=(900 - GAPS[version], 1000, 50, 150), b=(900, 1000, 50, 150))
    return evidence_of(rows).but(model=ModelIdentity(name="card", version=version))


def record_all(*references):
    Path("bank.yaml").write_text(f"policy: bank\n{RULES}")
    with write_ledger(at=NOW) as ledger:
        for version in GAPS:
            record_verdict(ledger, bundle(version), load_policies(["bank.yaml", *references]))


def impact(text, *options):
    Path("draft.yaml").write_text(f"policy: draft\n{text}")
    result = run("policy", "impact", "draft.yaml", "--format", "json", *options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def changes(found):
    return {each["version"]: (each["was"], each["would_be"]) for each in found["changed"]}


@pytest.mark.parametrize(
    "draft",
    [
        "extends: bank.yaml",
        "extends: bank.yaml\nrules: [{id: tpr, at_most: 0.03}]",
        "extends: bank.yaml\nrules: [{id: tpr, at_most: 0.08}]",
        "extends: bank.yaml\nrules: [{id: tpr, warning: true}]",
        "extends: bank.yaml\nrules: [{id: new, metric: accuracy, at_least: 0.86}]",
        "extends: bank.yaml\nevidence: {group_size_at_least: 2000}",
        "extends: bank.yaml\nrequire_attributes: race",
        "rules: [{id: n, metric: good_and_bad_payers, at_least: 100}]",
    ],
)
def test_the_changes_are_those_of_checking_each_bundle_afresh(draft):
    record_all()
    found = impact(draft)
    both = {
        version: tuple(
            judge(bundle(version), load_policies([name]), Dossier(), NOW).outcome
            for name in ("bank.yaml", "draft.yaml")
        )
        for version in GAPS
    }
    assert found["judged"] == 3
    assert changes(found) == {version: pair for version, pair in both.items() if pair[0] != pair[1]}


def test_it_says_which_rule_changes_and_records_nothing():
    record_all()
    impact("extends: bank.yaml\nrules: [{id: tpr, at_most: 0.03}]")
    printed = " ".join(run("policy", "impact", "draft.yaml").stdout.split())
    assert "1 of 3 recorded verdicts would change" in printed
    assert "card 2 (record 2, 2026-01-01): pass would be fail - tpr, by group was pass, and would be fail" in printed
    with read_ledger() as ledger:
        assert ledger.size == 4


def test_the_results_of_other_policies_stand():
    record_all("credit-governance")
    assert changes(impact("extends: bank.yaml\nrules: [{id: tpr, at_most: 0.08}]")) == {"3": ("fail", "inconclusive")}


def test_the_waivers_of_the_day_count():
    record_all()
    terms = {"model": "card", "version": "3", "rule": "tpr", "attribute": "group", "worst": 0.07}
    signed = {"approver": "Head of Model Risk", "reason": "For now.", "expires_at": NOW.replace(month=2)}
    with write_ledger(at=NOW) as ledger:
        waivers.grant(ledger, terms | signed, [], PolicySet.shipped())
        assert record_verdict(ledger, bundle("3"), load_policies(["bank.yaml"]))[0].outcome == "pass"
    assert changes(impact("extends: bank.yaml\nrules: [{id: tpr, at_most: 0.045}]")) == {}


def test_nothing_to_judge_is_an_error_and_not_an_all_clear():
    assert run("policy", "impact", "credit-fairness").exit_code == 2
    record_all()
    for options in (["--model", "loan"], ["--since", "2026-01-02"]):
        assert "no recorded verdict matches" in run("policy", "impact", "credit-fairness", *options).stderr
    assert "--backtest" in run("policy", "impact", "credit-production").stderr


STATE = "policy: state\nrules: [{id: tpr, metric: equal_opportunity_difference, at_most: 0.03}]"


@pytest.mark.parametrize(
    ("draft", "then_in_force"),
    [
        ("extends: bank.yaml\nrules: [{id: tpr, at_most: 0.08}]", ["draft", "state"]),
        ("extends: state.yaml\nrules: [{id: tpr, at_most: 0.08}]", ["bank", "draft"]),
        ("rules: [{id: new, metric: accuracy, at_least: 0.99}]", ["bank", "state", "draft"]),
    ],
)
def test_the_impact_of_a_file_is_that_of_its_draft_and_of_adopting_it(draft, then_in_force):
    Path("state.yaml").write_text(STATE)
    record_all("state.yaml")
    project = Project()
    project.adopt_policies(["bank.yaml", "state.yaml"], only=True)
    found = impact(draft)
    assert project.preview_draft(file="draft.yaml", impact=True).impact == project.policy_impact("draft.yaml")

    assert project.adopt_policies("draft.yaml").release == then_in_force
    afresh = {version: project.check(bundle(version), record=False).outcome for version in GAPS}
    recorded = {"1": "pass", "2": "fail", "3": "fail"}
    assert changes(found) == {it: (recorded[it], afresh[it]) for it in GAPS if recorded[it] != afresh[it]}


def test_only_drops_the_policies_that_are_not_named():
    Path("state.yaml").write_text(STATE)
    record_all("state.yaml")
    Project().adopt_policies(["bank.yaml", "state.yaml"], only=True)
    assert changes(impact("extends: bank.yaml")) == {}
    assert changes(impact("extends: bank.yaml", "--only")) == {"2": ("fail", "pass")}
    assert run("policy", "adopt", "draft.yaml", "--only").exit_code == 0
    assert [each.name for each in Project().policies()] == ["draft"]


def test_two_files_never_take_the_place_of_one_another():
    Path("state.yaml").write_text(STATE)
    record_all()
    Project().adopt_policies("bank.yaml", only=True)
    assert Project().adopt_policies(["state.yaml", "bank.yaml"]).release == ["bank", "state"]
    Path("twin.yaml").write_text(STATE.replace("0.03", "0.04"))
    assert 'two of the policies are called "state"' in run("policy", "adopt", "state.yaml", "twin.yaml").stderr


def test_an_edit_to_a_file_of_the_configuration_has_an_impact():
    record_all()
    Path("fairpolicy.yaml").write_text("policies: [bank.yaml]")
    Path("bank.yaml").write_text(f"policy: bank\n{RULES.replace('0.05', '0.08')}")
    assert [each.version for each in Project().policy_impact("bank.yaml").changed] == ["3"]
    assert [each.version for each in Project().preview_draft(file="bank.yaml", impact=True).impact.changed] == ["3"]


def adopt_with_limits_for_the_monitor():
    record_all()
    Path("watch.yaml").write_text(STATE.replace("state", "watch").replace("0.03", "0.09"))
    config = {"policies": ["bank.yaml"], "monitor": {"policies": ["watch.yaml", "credit-production"]}}
    Project(config=config).adopt_policies()


def test_a_file_for_a_release_does_not_take_the_place_of_the_monitors_limits():
    adopt_with_limits_for_the_monitor()
    Path("state.yaml").write_text(STATE)
    assert Project().preview_draft(file="state.yaml").replaces == "bank"
    adoption = Project().adopt_policies("state.yaml")
    assert (adoption.release, adoption.monitor) == (["state"], ["watch", "credit-production"])


def test_a_change_to_the_monitors_limits_changes_no_verdict():
    adopt_with_limits_for_the_monitor()
    Path("watch.yaml").write_text(STATE.replace("state", "watch"))
    preview = Project().preview_draft(file="watch.yaml", impact=True)
    assert preview.impact is None
    assert [each.change for each in preview.changes] == ["in production, the limit is at most 0.03, not at most 0.09"]
    assert "monitor run --backtest" in run("policy", "impact", "watch.yaml").stderr


def test_a_monitor_that_goes_back_to_the_limits_for_a_release_leaves_none_out():
    adopt_with_limits_for_the_monitor()
    changed = Project().adopt_policies("credit-production", only=True).changes
    assert [(each.direction, each.change) for each in changed if each.subject == "tpr"] == [
        ("stricter", "in production, the limit is at most 0.05, not at most 0.09")
    ]
