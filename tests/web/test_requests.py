"""What an approver is shown before deciding, and what a draft is said to change."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from consoles import signed_in
from ledgers import write_ledger
from pages import DECISIONS, decision_log, watch
from releases import MODEL, UNFAIR_CUTOFF, applications, check, evidence, register, release
from teams import act_as, ask_to_promote, enrol, person, start_team

from fairpolicy import Project
from fairpolicy.schemas.records.bodies import Ticked

STRICT = "policy: strict\nextends: credit-fairness\nrules: [{id: four-fifths, at_least: 0.999}]"


def waiver_form(worst=0.1):
    expires = f"{datetime.now(UTC) + timedelta(days=7):%Y-%m-%d}"
    return {"rule": "four-fifths", "attribute": "race", "worst": worst, "expires": expires}


def ask_for_waiver(model, version, worst=0.1):
    asked = person("modeller").grant_waiver(model, version, **waiver_form(worst), reason="A new one is being trained.")
    return f"/requests/{asked.record}"


def test_a_waivers_approver_sees_the_breach_that_it_would_silence():
    watch(decision_log("2026-07-01", 8, drift=range(3, 8)), model="watched", columns=DECISIONS, groups=["race"])
    start_team("modeller")
    for path in ("/waivers/new?model=watched&version=-", ask_for_waiver(*Project().waivable_versions()[0])):
        text = signed_in("approver").open(path).text
        assert "It is in breach in production." in text
        assert "four-fifths is in breach for race" in text


def test_a_breach_in_a_log_without_versions_is_the_live_versions():
    release("1")
    register("2")
    watch(decision_log("2026-07-01", 8, drift=range(3, 8)), columns=DECISIONS, groups=["race"])
    pages = [signed_in().open(f"/version?model={MODEL}&version={each}") for each in "123"]
    shown = [(each.status, "It is in breach in production." in each.text) for each in pages]
    assert shown == [(200, True), (200, False), (404, False)]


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


def test_a_policys_approver_sees_its_impact_and_what_it_cuts_off():
    register()
    check()
    start_team("modeller")
    Path("strict.yaml").write_text(STRICT)
    draft = person("modeller").save_draft(file="strict.yaml", model=MODEL).draft
    browser = signed_in("approver")
    request = browser.open(f"/requests/{person('modeller').submit_draft(draft).submitted_in}")
    assert f"They no longer apply to {MODEL}" in request.text

    rates = applications().groupby("race")["decision"].apply(lambda each: (each == "approved").mean())
    for page in (request, browser.open(f"/policies/drafts/{draft}")):
        assert "1 of 1 recorded verdict would change" in page.text
        assert f"{rates.min() / rates.max():.3f}" in page.text.partition("four-fifths, by race was pass")[2][:400]


def test_an_adoption_from_a_file_shows_the_impact_of_a_policy_that_it_drops():
    register(documented=False)
    assert check().exit_code != 0
    start_team("modeller")
    asked = person("modeller").adopt_policies("credit-fairness", only=True)
    text = signed_in("approver").open(f"/requests/{asked.record}").text
    assert "Under credit-fairness, 1 of 1 recorded verdict would change" in text
    assert "would not be judged" in text


def test_an_impact_follows_the_draft_and_each_new_verdict():
    register()
    check()

    def changed(limit):
        Path("strict.yaml").write_text(STRICT.replace("0.999", limit))
        return len(Project().policy_impact("strict.yaml").changed)

    assert [changed("0.999"), changed("0.81"), changed("0.999")] == [1, 0, 1]
    register("2")
    check("2")
    assert changed("0.999") == 2


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_decided_adoption_keeps_its_changes(decision):
    start_team("modeller")
    Path("strict.yaml").write_text(STRICT)
    number = person("modeller").adopt_policies(["strict.yaml", "credit-governance"]).record
    asked = Project().request(number).changes
    assert ("stricter", "four-fifths") in [(each.direction, each.subject) for each in asked]
    assert getattr(person("approver"), decision)(number, reason="The committee has met.").changes == asked
    Path("strict.yaml").write_text(STRICT.replace("0.999", "0.9"))
    person("approver").approve(person("modeller").adopt_policies("strict.yaml").record)
    assert "at least 0.999, not at least 0.80" in signed_in("approver").open(f"/requests/{number}").text


def test_everybody_sees_that_a_waiver_is_not_enough():
    register(cutoff=UNFAIR_CUTOFF)
    check(cutoff=UNFAIR_CUTOFF)
    start_team("modeller")
    browser, said = signed_in("approver"), "since the waiver covers no value worse than 0.79"
    assert "Not enough" not in browser.open(ask_for_waiver(MODEL, "1")).text
    path = ask_for_waiver(MODEL, "1", worst=0.79)
    assert said in browser.open(path).text
    browser.send(path, decision="approve")
    assert said in browser.open(f"/waivers/{Project().waivers()[0].record}").text


def impacts_shown(draft):
    """On the draft's page, and on that of the request to adopt it."""
    paths = (f"/policies/drafts/{draft}", f"/requests/{person('modeller').submit_draft(draft).submitted_in}")
    texts = (signed_in("approver").open(each).text for each in paths)
    return [re.search(r"\d+ of \d+ recorded verdicts? would change", each)[0] for each in texts]


def test_a_draft_that_shares_no_rule_with_the_policy_that_it_replaces_drops_that_policy():
    register(cutoff=UNFAIR_CUTOFF)
    assert check(cutoff=UNFAIR_CUTOFF).exit_code != 0
    start_team("modeller")
    lax = b"policy: lax\nrules: [{id: useful, metric: auc, at_least: 0.51}]"
    draft = person("modeller").save_draft("credit-fairness", file=("lax.yaml", lax)).draft
    assert impacts_shown(draft) == ["1 of 1 recorded verdict would change"] * 2


def test_a_policy_that_stays_in_force_still_counts_though_a_draft_shares_a_rule_with_it():
    Path("state.yaml").write_text(
        "policy: state\nrules: [{id: four-fifths, metric: disparate_impact_ratio, at_least: 0.999}]"
    )
    Project().adopt_policies(["credit-fairness", "state.yaml"], only=True)
    register()
    assert check().exit_code != 0
    for role in ("admin", "approver", "modeller"):
        enrol(role, role)
    changes = {"rules": {"four-fifths": {"at_least": 0.81}}}
    draft = person("modeller").save_draft("credit-fairness", changes=changes).draft
    assert impacts_shown(draft) == ["0 of 1 recorded verdict would change"] * 2


def test_an_address_cannot_change_what_a_form_sends(monkeypatch):
    start_team("modeller")
    browser, number = signed_in("approver"), ask_to_promote(monkeypatch)
    page = browser.open(f"/requests/{number}?decision=approve&reason=Agreed")
    assert "Agreed" not in page.source
    browser.send(page, decision="reject", reason="The committee has not met.")
    assert (Project().request(number).state, Project().request(number).reason) == (
        "rejected",
        "The committee has not met.",
    )


def roll_back_twice():
    release("1")
    register("2", hashes={"artefact": "c" * 64, "code": "4f2a9c1", "training_data": "b" * 64}, same_scores_as="1")
    check("2")
    for reason in ("Its feed is wrong.", "It declines all students."):
        Project().promote(MODEL, "2", override="Head of Risk", reason="The committee has agreed.")
        Project().rollback(MODEL, reason=reason)
    return [each.review for each in Project().reviews()]


def test_the_approver_sees_every_review_that_a_request_would_clear():
    reviews = roll_back_twice()
    Project().close_review(reviews[1], decision="upheld", reason="The gap is real.", by="Head of Risk")
    start_team("modeller")
    [asked] = person("modeller").close_review(*reviews, decision="cleared", reason="The feed was mended.")
    page = signed_in("approver").open(f"/requests/{asked.record.index}")
    assert [each for each in page.links if each.startswith("/reviews/")] == [f"/reviews/{each}" for each in reviews]
    assert ("Its feed is wrong." in page.text, "It declines all students." in page.text) == (True, True)
    assert "Upheld by Head of Risk: The gap is real." in page.text


def test_a_reason_is_not_lost_when_its_form_has_gone():
    review, reason = roll_back_twice()[0], "Three paragraphs that took an hour."
    browser = signed_in()
    page = browser.open(f"/reviews/{review}")
    Project().close_review(review, decision="cleared", reason="The feed was mended.", by="Head of Risk")
    assert reason in browser.send(page, decision="upheld", reason=reason, by="Auditor").text
    browser.app.extensions["sessions"]._open.clear()
    expired = browser.send(page, decision="upheld", reason=reason)
    assert (expired.status, reason in expired.text) == (401, True)
    assert reason not in browser.app.test_client().post(page.path, data={"reason": reason}).text


def test_a_review_is_overdue_by_the_projects_clock_wherever_it_is_shown():
    review = roll_back_twice()[0]
    for days, is_overdue in ((1, False), (100, True)):
        clock = partial(lambda days: datetime.now(UTC) + timedelta(days=days), days)
        browser, project = signed_in(clock=clock), Project(clock=clock)
        assert project.reviews()[0].overdue == ("review overdue" in project.status().models[0].attention) == is_overdue
        for path, word in (("/", "Review overdue"), ("/inbox", "Overdue"), (f"/reviews/{review}", "Overdue")):
            assert (word in browser.open(path).text) == is_overdue


def test_a_form_that_is_sent_again_after_back_counts_once_though_the_monitor_has_ticked():
    register()
    check()
    browser, path = signed_in(), f"/waivers/new?model={MODEL}&version=1"
    terms = waiver_form() | {"approver": "Head of Risk", "reason": "A new version is being trained."}
    browser.send(path, **terms)
    with write_ledger() as ledger:
        ledger.append("tick", "Watched up to noon", Ticked(), model="watched")
    assert "is not recorded twice" in browser.send(path, **terms).text
    [waiver] = Project().waivers()
    Project().revoke_waiver(waiver.record, reason="It was granted by mistake.")
    browser.send(path, **terms)
    assert [each.state for each in Project().waivers()] == ["revoked", "in force"]


def test_a_reason_keeps_its_lines_and_stays_text():
    review = roll_back_twice()[0]
    start_team("modeller")
    modeller, approver, typed = signed_in("modeller"), signed_in("approver"), "The <b>feed\r\nwas mended.\u202e"
    modeller.send(f"/reviews/{review}", decision="cleared", reason=typed)
    modeller.send(f"/waivers/new?model={MODEL}&version=1", **waiver_form(), reason=typed)
    pages = [approver.send(f"/requests/{each.request}", decision="approve") for each in Project().requests()]
    pages += map(approver.open, (f"/reviews/{review}", f"/waivers/{Project().waivers()[0].record}"))
    assert ["The &lt;b&gt;feed<br>was mended.\\u202e" in each.source for each in pages] == [True] * 4
    assert [path for path in ("/inbox", "/audit") if "\\n" in approver.open(path).text] == []
