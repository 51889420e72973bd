"""The Policies page: its forms with no server in between, and then the whole way in a real Chromium."""

from io import BytesIO
from pathlib import Path

from consoles import signed_in
from releases import register
from teams import person, start_team

from fairpolicy import Project

CHANGE = "/policies/change?name=credit-fairness"
LIMIT = "rules/four-fifths/at_least"
OURS = """\
# Agreed by the board.
policy: <b>ours</b>
title: |
  On two
  lines
extends: credit-fairness
rules:
  - id: four-fifths
    limit_for: {age band: 0.9}  # in March
  - id: a/b <i>c
    metric: auc
    at_least: 0.6
"""


def upload(browser, text, path="/policies", name="ours.yaml"):
    return browser.send(path, file=(BytesIO(text.encode()), name), upload="")


def rules_of(draft):
    return {each.id: each for each in Project().preview_draft(draft.draft).policy.rules}


def test_the_page_says_what_the_command_line_explains():
    text = signed_in().open("/policies").text
    for policy in Project().explain_policy(["credit-fairness", "credit-governance", "credit-production"]):
        for sentence in (*sum(policy.rules.values(), []), *policy.evidence, *policy.monitoring):  # noqa: RUF017
            assert sentence in text


def test_a_form_that_is_sent_untouched_changes_nothing_and_one_field_changes_one_line():
    browser = signed_in()
    page = upload(browser, OURS)
    assert page.tags.isdisjoint({"b", "i"})
    [draft] = Project().drafts()
    form, download = f"/policies/change?draft={draft.draft}", f"/policies/download?draft={draft.draft}"
    browser.send(form)
    assert Project().drafts() == [draft]
    browser.send(form, **{"rules/a%2Fb%20%3Ci%3Ec/at_least": "65%"})
    response = browser.client.get(download)
    assert response.text == OURS.replace("0.6\n", "65%\n")
    assert response.headers["Content-Disposition"] == "attachment; filename=ours.yaml"
    browser.send(form, **{"rules/a%2Fb%20%3Ci%3Ec/remove": "yes", "rules/four-fifths/limit_for/age%20band": ""})
    assert "a/b <i>c" not in rules_of(draft)
    assert rules_of(draft)["four-fifths"].limit_for == {}


def test_mistakes_are_beside_their_fields_and_what_was_typed_stays():
    typed = {
        LIMIT: "85",
        "rules/support/attribute": "sex",
        "rules/overrides/attribute": "sex",
        "rules/overrides/its_limit": "5",
        "evidence/group_size_at_least": "many",
        "add/metric": "auc",
        "add/limit": "0.7",
    }
    page = signed_in().send(CHANGE, **typed)
    assert page.status == 422
    assert {each[1:] for each in page.links if each.startswith("#")} - {"main"} == {
        LIMIT,
        "rules/support/its_limit",
        "rules/overrides/its_limit",
        "evidence/group_size_at_least",
        "add/id",
        "add/limit",
    }
    assert typed.items() <= page.fields.items()
    assert Project().drafts() == []


def test_an_upload_with_mistakes_names_their_lines_and_reads_no_file():
    Path("secret.yaml").write_text("policy: secret\nextends: credit-fairness\n")
    browser = signed_in()
    for text, said in [
        ("policy: mine\nextends: secret.yaml\n", 'line 2: it extends "secret.yaml", which is neither'),
        ("policy: mine\n\trules: x", "line 2: is not valid YAML"),
        ("- a list", "should be a section"),
        ("", "is empty"),
        ("#" * 3_000_000, "larger than the limit of 2 MB"),
    ]:
        page = upload(browser, text)
        assert (page.status, said in page.text, "#file" in page.links) == (422, True, True), said
    assert Project().drafts() == []


def test_a_form_that_was_open_during_an_adoption_does_not_undo_it():
    Path("ours.yaml").write_text("policy: ours\nextends: credit-fairness\n")
    Project().adopt_policies("ours.yaml")
    browser = signed_in()
    form = browser.open("/policies/change?name=ours")
    Project().submit_draft(Project().save_draft("ours", changes={"rules": {"support": {"at_least": 200}}}).draft)
    page = browser.send(form, **{LIMIT: "0.85"})
    assert "were adopted after this draft was made" in page.text
    [draft] = Project().drafts()
    assert rules_of(draft)["support"].limit == 200
    page = browser.send(browser.send(page, renew=draft.overtaken_by), submit="")
    assert "It is adopted." in page.text


def test_what_is_submitted_is_what_was_shown_and_counts_once(monkeypatch):
    start_team("modeller", "reader")
    assert signed_in("reader").send(CHANGE, **{LIMIT: "0.85"}).status == 403
    browser = signed_in("modeller")
    page = browser.send(CHANGE, **{LIMIT: "0.85"})
    [draft] = Project().drafts()
    assert "cannot be backdated" in browser.send(page, starts="2020-01-01").text
    person("approver").save_draft(draft.draft, changes={"version": "2"})
    assert "was changed meanwhile, by approver" in browser.send(page).text
    page = browser.open(page.path)
    for each in (browser, browser, signed_in("modeller")):
        each.send(page, csrf_token=each.open("/policies").fields["csrf_token"])
    [request] = Project().requests()
    assert "must be at least 0.85" in browser.open(f"/policies/records/{request.request}").text
    assert browser.open("/policies/records/0").status == 404


def test_a_policy_for_production_and_one_models_own():
    register()
    browser = signed_in()
    typed = {"rules/sustained-breach/at_most": "12", "monitoring/action": "rollback"}
    page = browser.send("/policies/change?name=credit-production&model=scorecard", **typed)
    assert 'Stricter our-production : action is "rollback", not "review"' in page.text
    browser.send(page)
    assert "in breach must be at most 12" in browser.open("/policies?model=scorecard").text
    assert "in breach must be at most 12" not in browser.open("/policies").text
