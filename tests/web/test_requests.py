"""What an approver is shown before deciding, and what a draft is said to change."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from consoles import signed_in
from pages import DECISIONS, decision_log, watch
from releases import MODEL, check, evidence, register
from teams import act_as, person, start_team

from fairpolicy import Project

STRICT = "policy: strict\nextends: credit-fairness\nrules: [{id: four-fifths, at_least: 0.999}]"


def ask_for_waiver(model, version):
    expires = f"{datetime.now(UTC) + timedelta(days=7):%Y-%m-%d}"
    terms = {"rule": "four-fifths", "attribute": "race", "worst": 0.1, "reason": "A new version is being trained."}
    return f"/requests/{person('modeller').grant_waiver(model, version, expires=expires, **terms).record}"


def test_a_waivers_approver_sees_the_breach_that_it_would_silence():
    watch(decision_log("2026-07-01", 8, drift=range(3, 8)), model="watched", columns=DECISIONS, groups=["race"])
    start_team("modeller")
    text = signed_in("approver").open(ask_for_waiver(*Project().waivable_versions()[0])).text
    assert "It is in breach in production." in text
    assert "four-fifths is in breach for race" in text


def test_a_waivers_approver_sees_the_verdict_of_a_version_that_is_not_registered(monkeypatch):
    check()
    start_team("modeller")
    browser, path = signed_in("approver"), ask_for_waiver(MODEL, "1")
    shown = browser.open(path)
    assert "Each rule against its limit" in shown.text
    assert "in breach in production" not in shown.text

    act_as(monkeypatch, "modeller")
    check(cutoff=0.12)
    assert "has changed since it was shown" in browser.send(path, decision="approve", seal=shown.fields["seal"]).text
    assert browser.send(path, decision="approve").status == 200
    assert [each.state for each in Project().waivers()] == ["in force"]


def test_a_draft_for_the_bank_leaves_out_a_model_with_its_own_policies():
    register()
    check()
    other = evidence()
    Project().check(other.but(model=other.model.but(name="other")))
    Path("strict.yaml").write_text(STRICT)

    def affected(**settings):
        impact = Project().policy_impact("strict.yaml", **settings)
        return {each.model for each in impact.changed + impact.changed_in_rules_only}, impact.left_out

    assert affected() == ({MODEL, "other"}, [])
    Project().adopt_policies(["credit-fairness", "credit-governance"], model=MODEL)
    assert affected() == ({"other"}, [MODEL])
    assert affected(model=MODEL) == ({MODEL}, [])
    text = signed_in().open(f"/policies/drafts/{Project().save_draft(file='strict.yaml').draft}").text
    assert f"Models with policies of their own are left out: {MODEL}." in text


def test_a_policys_approver_is_led_to_its_impact_and_told_what_it_cuts_off():
    register()
    check()
    start_team("modeller")
    Path("strict.yaml").write_text(STRICT)
    draft = person("modeller").save_draft(file="strict.yaml", model=MODEL).draft
    browser = signed_in("approver")
    request = browser.open(f"/requests/{person('modeller').submit_draft(draft).submitted_in}")
    assert f"They no longer apply to {MODEL}" in request.text
    [impact] = [each for each in request.links if each.endswith("#impact")]
    assert "1 of 1 recorded verdicts would change" in browser.open(impact.removesuffix("#impact")).text
