"""An officer's work through the screens of a real Chromium."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from chromium import assert_fits, assert_usable
from ledgers import succeed
from pages import DECISIONS, dashboard, decision_log, saved, watch
from releases import MODEL, UNFAIR_CUTOFF, applications, check, evidence, register, release
from teams import act_as, ask_to_promote, enrol, person, start_team

from fairpolicy import Project
from fairpolicy.project.base import USUAL_CLOCK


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


def needs(page):
    """The labels of what the overview says needs attention."""
    return {each.strip() for each in page.locator(".needs .badge").all_text_contents()}


def listed(*command):
    return json.loads(succeed(*command, "--format", "json").stdout)


def test_an_officer_works_the_inbox_in_chromium(console_in_chromium, monkeypatch):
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


def test_an_approver_decides_each_kind_of_request_in_chromium(console_in_chromium, monkeypatch):
    watch(decision_log("2026-07-01", 12, drift=range(3, 6)), model="watched", columns=DECISIONS, groups=["race"])
    start_team("modeller")
    act_as(monkeypatch, "modeller")
    register(cutoff=UNFAIR_CUTOFF)
    check(cutoff=UNFAIR_CUTOFF)
    modeller, why = person("modeller"), "A new version is being trained."
    modeller.promote(MODEL, "1", override="modeller", reason=why)
    for worst in (0.5, 0.79):
        modeller.grant_waiver(MODEL, "1", rule="four-fifths", attribute="race", worst=worst, days=7, reason=why)
    Path("ours.yaml").write_text("policy: ours\nextends: credit-fairness\nrules: [{id: four-fifths, at_least: 0.5}]")
    modeller.adopt_policies("ours.yaml")
    with console_in_chromium() as page:
        assert {"Request", "Review overdue", "Dashboard overdue", "Monitor stale"} <= needs(page)
        follow(page, "Review")
        press(page, "Ask to clear it", "waits for an approver", Reason="The feed was mended.")

    def decide(request, *shown):
        follow(page, "Inbox", request)
        text = page.inner_text("main")
        assert [each for each in ("Asked by", "modeller", *shown) if each not in text] == []
        assert_usable(page)
        press(page, "Approve", "is approved")

    act_as(monkeypatch, "approver")
    with console_in_chromium() as page:
        decide("by OVERRIDE", why, "Sets aside", "Earlier failures", "The evidence, judged today")
        assert modeller.promote(MODEL, "1", override="modeller", reason=why)
        decide("Clear the review", "The feed was mended.", "What the monitor found")
        decide("Waive four-fifths", "no worse than 0.50", "The evidence, judged today")
        follow(page, "Inbox", "Waive four-fifths")
        press(page, "Reject", "is rejected", Reason="It would not be enough.")
        decide("Adopt ours", "Looser than before", "of 1 recorded verdict would change")

    with console_in_chromium() as page:
        assert {"Standing", "Not monitored", "Waiver ending"} <= needs(page)
        assert needs(page).isdisjoint({"Request", "Review overdue"})
        follow(page, "Inbox")
        text = page.inner_text("main")
        assert [each for each in ("No request is", "No review is", "four-fifths (race) for") if each not in text] == []
        follow(page, "Policies")
        assert "Adopted by modeller, and approved by approver" in page.inner_text("main")
        follow(page, "Overview", MODEL)
        assert "Live, by override" in page.inner_text("main")
        follow(page, "Audit")
        page.get_by_label("Kind").select_option("review")
        press(page, "Search", "cleared by modeller", **{"With the text": "APPROVER"})

    assert [each["state"] for each in listed("model", "list")] == ["live, by override"]
    assert [(each["worst"], each["state"]) for each in listed("waiver", "list")] == [(0.5, "in force")]
    [review] = listed("review", "list", "--all")
    assert (review["state"], review["approved_by"]) == ("cleared", "approver")
    assert "ours" in listed("policy", "list")[-1]["release"]


def test_an_officer_follows_a_rollback_and_opens_reports_in_chromium(console_in_chromium):
    long_ago = USUAL_CLOCK.set(lambda: datetime.now(UTC) - timedelta(days=400))
    release("1")
    USUAL_CLOCK.reset(long_ago)
    register("2", hashes={"artefact": "c" * 64, "code": "4f2a9c1", "training_data": "b" * 64}, same_scores_as="1")
    check("2")
    succeed("model", "promote", MODEL, "2")
    succeed("model", "rollback", MODEL, "--reason", "Its feed is wrong.")
    watch(decision_log("2026-07-01", 8, drift=range(3, 8)), columns=DECISIONS, groups=["race"])
    dashboard()
    with console_in_chromium() as page:
        assert {"Breach", "Validation overdue"} <= needs(page)
        follow(page, MODEL)
        timeline = page.locator("#timeline + .entries").inner_text()
        events = ("Registration", "Verdict", "Promotion", "Incident", "Version 2 withdrawn: Its feed is wrong.")
        assert [each for each in events if each not in timeline] == []
        assert "Black" in page.locator("details", has_text="By race").inner_text()
        assert page.locator("details svg.plot").first.is_visible()
        follow(page, "Open it")
        assert "2026" in page.inner_text("body")
        assert page.url.endswith("/report")
        page.go_back()
        follow(page, "Version 1", "Open the release report")
        assert "version 1" in page.title()
        page.go_back()
        follow(page, "Inbox", "Review the rollback")
        press(page, "Clear it", "is cleared", **{"Reason": "The feed was mended.", "Decided by": "Head of Risk"})
    assert [each["by"] for each in listed("review", "list", "--all") if each["kind"] == "rollback"] == ["Head of Risk"]


def test_an_officer_checks_a_bundle_and_audits_it_in_chromium(console_in_chromium):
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


def test_an_officer_changes_a_policy_in_chromium(console_in_chromium, monkeypatch):
    start_team("modeller")
    act_as(monkeypatch, "modeller")
    register()
    check()
    with console_in_chromium() as page:
        page.get_by_role("link", name="Policies").click()
        assert_usable(page)
        page.get_by_role("link", name="Change credit-fairness").click()
        rule = page.get_by_role("group", name="at least four-fifths")
        rule.get_by_label("At least").fill("85")
        rule.get_by_text("Attributes, and more").click()
        rule.get_by_label("One attribute").fill("sex")
        rule.get_by_label("Its own limit").fill("0.9")
        support = page.get_by_role("group", name="enough good and bad payers")
        support.get_by_text("Attributes, and more").click()
        support.get_by_label("Confine the rule to").fill("sex")
        page.get_by_label("What it measures").select_option("auc")
        page.get_by_label("It must be").select_option("at_least")
        page.get_by_label("Limit", exact=True).fill("0.99")
        page.get_by_label("Short name").fill("useful")
        page.keyboard.press("Enter")
        rule.get_by_text("Did you mean 0.85?").wait_for()
        assert_usable(page)
        rule.get_by_label("At least").fill("0.85")
        page.get_by_role("button", name="See what would change").click()
        page.get_by_text("1 of 1 recorded verdict would change").wait_for()
        assert_usable(page)
        assert Project().drafts() == []
        page.get_by_role("button", name="Save the draft").dblclick()
        page.get_by_role("heading", name="Submit it for adoption").wait_for()

    [draft] = listed("policy", "draft", "list")
    with console_in_chromium() as page:
        page.get_by_role("link", name="Policies").click()
        page.get_by_role("link", name=f"Draft {draft['draft']}").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download our-fairness.yaml").click()
        Path("mine.yaml").write_text("# For the April meeting.\n" + Path(download.value.path()).read_text())
        page.get_by_label("Replace it with a file").set_input_files("mine.yaml")
        page.get_by_role("button", name="Upload").click()
        page.get_by_text("# For the April meeting.").wait_for()
        assert_usable(page)
        page.get_by_label("In force from").fill("2099-04-01")
        page.get_by_role("button", name="Submit for approval").click()
        page.get_by_text("It is submitted").wait_for()

    [request] = Project().requests()
    assert {(each.direction, each.subject) for each in request.changes if each.direction != "other"} == {
        ("stricter", "four-fifths"),
        ("stricter", "useful"),
        ("looser", "support"),
    }
    person("approver").approve(request.request)
    assert [each.state for each in Project().adoptions()] == ["in force", "scheduled"]


def test_pages_fit_with_no_models_and_with_long_names(console_in_chromium):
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
