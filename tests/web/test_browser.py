"""An officer's work through the screens of a real Chromium, and what those screens withhold."""

import json
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path

from chromium import assert_fits, console_in_chromium
from consoles import signed_in
from ledgers import succeed
from pages import DECISIONS, decision_log, saved, watch
from releases import FAIR_CUTOFF, MODEL, applications, evidence, register
from teams import act_as, ask_to_promote, enrol, person, start_team

import fairpolicy
from fairpolicy import Project


def assert_usable(page):
    from axe_playwright_python.sync_playwright import Axe

    assert_fits(page)
    found = [each for each in Axe().run(page).response["violations"] if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], page.url


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name).first.click()
        page.wait_for_load_state()


def press(page, button, until, **fields):
    """Fills in the fields by their labels, presses the button, and waits for some text."""
    for label, text in fields.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name=button, exact=True).click()
    page.get_by_text(until).first.wait_for()


def listed(*command):
    return json.loads(succeed(*command, "--format", "json").stdout)


def test_an_officer_works_the_inbox_in_chromium(monkeypatch):
    start_team("modeller")
    enrol("colleague", "approver")
    person("approver").approve(Project().requests()[0].request)
    ask_to_promote(monkeypatch)
    watch(decision_log("2026-07-01", 8, drift=range(3, 7)), model="watched", columns=DECISIONS, groups=["race"])
    act_as(monkeypatch, "approver")
    with console_in_chromium() as page:
        assert_usable(page)
        follow(page, "Inbox")
        assert_usable(page)
        follow(page, "Promote scorecard")
        press(page, "Reject", "is rejected", Reason="The committee has not met.")
        person("modeller").promote(MODEL, "1")
        follow(page, "Inbox", "Promote scorecard")
        assert "The committee has not met." in page.inner_text("main")
        assert_usable(page)
        press(page, "Approve", "is approved")
        person("modeller").promote(MODEL, "1")

        follow(page, "Inbox", "Review the breach")
        assert_usable(page)
        press(page, "Assign", "is assigned", Owner="colleague")
        press(page, "Uphold it", "is upheld", Reason="The gap is real.")

        follow(page, "Inbox", "Request a waiver", "scorecard Version 1")
        page.get_by_label("Rule", exact=True).select_option("four-fifths")
        terms = {"Attribute": "race", "Worst value covered": "0.7", "Reason": "A new version is being trained."}
        press(page, "Ask an approver", "Give the last day", **terms)
        assert_usable(page)
        in_a_week = f"{datetime.now(UTC) + timedelta(days=7):%Y-%m-%d}"
        press(page, "Ask an approver", "waits for an approver", **{"Last day": in_a_week})
        assert page.get_by_role("button", name="Approve").count() == 0
        person("colleague").approve(Project().requests()[0].request)
        follow(page, "Inbox", "four-fifths (race)")
        press(page, "Revoke the waiver", "is revoked", Reason="It is not needed.")
        assert_usable(page)

    with console_in_chromium() as page:
        follow(page, "watched")
        assert_usable(page)
        assert "The gap is real." in page.inner_text("main")
        follow(page, "Overview", MODEL)
        assert "Asked for by modeller, approved by approver" in page.inner_text("main")
        assert "Waiver revoked" in page.inner_text("main")
        press(page, "Look it up", "No version was live then", **{"What was live on": "2020-01-01"})
        press(page, "Look it up", "was live from", **{"What was live on": f"{datetime.now(UTC):%Y-%m-%d}"})
        assert_usable(page)
        follow(page, "Version 1")
        assert_usable(page)

    def outcomes(kind):
        return [(each["actor"], each["outcome"]) for each in listed("ledger", "log", "--kind", kind)]

    assert {("approver", "rejected"), ("approver", "approved")} <= set(outcomes("approval"))
    assert outcomes("review") == [("approver", "upheld")]
    assert [each["state"] for each in listed("waiver", "list")] == ["revoked"]


def test_an_officer_checks_a_bundle_and_audits_it_in_chromium():
    register()
    saved(evidence())
    applications()[:50].to_csv("applicants.csv")
    with console_in_chromium() as page:
        follow(page, "Check")
        sent = []
        page.on("request", lambda request: sent.append(request.method))
        field = page.get_by_label("Evidence bundle")
        field.set_input_files("applicants.csv")
        page.locator("#bundle-refusal", has_text="so it was not sent").wait_for()
        page.get_by_role("button", name="Check it").click()
        assert_usable(page)
        assert "POST" not in sent

        for record in (False, True):
            field.set_input_files("evidence.json")
            page.locator("#bundle:valid").wait_for()
            page.get_by_label("Record the verdict").set_checked(record)
            assert listed("ledger", "log", "--kind", "verdict") == []
            press(page, "Check it", "The verdict is recorded" if record else "This verdict is not recorded")
            assert_usable(page)

    [verdict] = listed("ledger", "log", "--kind", "verdict")
    assert verdict["outcome"] == "pass"
    with console_in_chromium() as page:
        follow(page, "Audit")
        press(page, "Search", "No record matches", Version="2")
        page.get_by_label("Kind").select_option("verdict")
        press(page, "Search", f"record {verdict['index']}", Version="1")
        assert page.locator(".entries > li").count() == 1
        assert_usable(page)
        follow(page, "Verify")
        press(page, "Verify", "records are sound")
        assert page.locator(".banner.inconclusive").count() == 1
        Project().public_key(output="key.txt")
        page.get_by_label("The public key").set_input_files("key.txt")
        press(page, "Verify", "as the pinned key signed them")
        assert page.locator(".banner.pass").count() == 1
        assert_usable(page)
        follow(page, "Export")
        assert_usable(page)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the export").click()
        download.value.save_as("audit.zip")
    succeed("ledger", "verify", "audit.zip", "--key", "key.txt")


def test_no_page_names_a_group_of_under_ten_people():
    def with_few(frame):
        frame = frame.copy()
        frame.loc[frame.index[:7], ["race", "decision"]] = "Sami", "declined"
        return frame

    register()
    columns = {"good_payer": "default=0", "score": "pd", "score_means": "default", "cutoff": FAIR_CUTOFF}
    groups = ("sex", "race", "age:40")
    saved(fairpolicy.measure(with_few(applications()), model=MODEL, model_version="1", groups=groups, **columns))
    watch(with_few(decision_log("2026-07-01", 8, drift=range(3, 7))), columns=DECISIONS, groups=["race"])
    content, browser = Path("evidence.json").read_bytes(), signed_in()
    assert b"Sami" in content
    screens = [browser.send("/check", bundle=(BytesIO(content), "evidence.json"), record=each) for each in ("", "yes")]
    paths = ["/", "/inbox", "/audit", f"/model?model={MODEL}", f"/reviews/{Project().reviews()[0].review}"]
    paths += [f"{start}?model={MODEL}&version=1" for start in ("/version", "/waivers/new")]
    paths += [f"/records/{each.index}" for each in Project().records()] + [f"{screens[1].path}/report"]
    other = fairpolicy.measure(with_few(applications()), model="other", model_version="1", groups=groups, **columns)
    ours = "policy: ours\nextends: credit-fairness\nrules: [{id: four-fifths, at_least: %s}]"
    Path("ours.yaml").write_text(ours % 0.999)
    Project().check(other, policy="ours.yaml")
    Path("ours.yaml").write_text(ours % 0.8)
    paths.append(f"/policies/drafts/{Project().save_draft(file='ours.yaml').draft}")
    screens += map(browser.open, paths)
    assert any("Sami" in it.would_be.message for it in Project().policy_impact("ours.yaml").changed[0].results)
    assert [(each.path, each.status) for each in screens if each.status != 200 or "Sami" in each.source] == []
    model, review, version = (browser.open(path).text for path in paths[3:6])
    assert "Black" in model
    assert "Black" in review
    assert all("withheld: it rests on fewer than 10 people" in each for each in (version, screens[0].text))


def test_whoever_decides_on_policies_can_read_their_rules():
    start_team("modeller")
    Path("ours.yaml").write_text("policy: ours\nextends: credit-fairness\nrules: [{id: four-fifths, at_least: 0.87}]")
    person("modeller").adopt_policies("ours.yaml")
    browser = signed_in("approver")
    request = browser.open(f"/requests/{Project().requests()[0].request}")
    adoption = browser.open(f"/records/{Project().records(kind='adoption')[0].index}")
    asked, adopted = (next(it for it in each.links if it.startswith("/policies/")) for each in (request, adoption))
    assert "0.87" in browser.open(asked).text
    assert "at least 0.8" in browser.open(adopted).text


def test_a_review_is_called_overdue_only_after_its_day():
    first = datetime.now(UTC) - timedelta(days=9)
    for model, start in (("recent", f"{first:%Y-%m-%d}"), ("forgotten", "2026-01-05")):
        watch(decision_log(start, 8, drift=range(3, 7)), model=model, columns=DECISIONS, groups=["race"])
    browser = signed_in()
    shown = {each.model: "Overdue" in browser.open(f"/reviews/{each.review}").text for each in Project().reviews()}
    assert shown == {"recent": False, "forgotten": True}
    assert browser.open("/inbox").text.count("Overdue") == browser.open("/").text.count("Review overdue") == 1


def test_pages_fit_with_no_models_and_with_long_names():
    name, version = "Ununterbrochen" * 4, "2027.01.02+" + "f" * 40
    with console_in_chromium() as page:
        assert "Nothing is recorded yet" in page.inner_text("main")
        Project().adopt_policies()
        for link in ("Overview", "Inbox", "Request a waiver"):
            follow(page, link)
            assert page.locator(".nothing").count() > 0
        register(version, name=name, documented=False)
        watch(decision_log("2026-07-01", 8, drift=range(3, 7)), model=name, columns=DECISIONS, groups=["race"])
        for link in ("Overview", name, version, "Inbox", "Review the breach", "Audit"):
            follow(page, link)
            assert_fits(page)
