"""Every page opens, says what is so, and withholds what rests on few people."""

from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path

from consoles import signed_in
from pages import DECISIONS, decision_log, saved, watch
from releases import FAIR_CUTOFF, MODEL, applications, evidence, register
from teams import ask_to_promote, person, start_team

import fairpolicy
from fairpolicy import Project


def test_the_screens_of_a_team(monkeypatch):
    start_team("modeller", "reader")
    number = ask_to_promote(monkeypatch)
    watch(decision_log("2026-07-01", 8, drift=range(3, 7)))
    review = Project().reviews()[0].review
    modeller, approver, reader = map(signed_in, ("modeller", "approver", "reader"))
    new, verdict = f"/waivers/new?model={MODEL}&version=1", Project().records(kind="verdict")[0].index
    paths = ["/", "/inbox", "/check", "/audit", "/audit?before=3", "/audit/verify", "/audit/export", "/waivers", new]
    paths += [f"/model?model={MODEL}&at=2026-07-02", f"/version?model={MODEL}&version=1", f"/reviews/{review}"]
    paths += [
        f"/requests/{number}",
        f"/records/{verdict}",
        f"/records/{verdict}/report",
        f"/records/{verdict}/download",
    ]
    assert {path: approver.open(path).status for path in paths} == dict.fromkeys(paths, 200)

    terms = {"rule": "four-fifths", "attribute": "race", "worst": "0.7", "reason": "A new version is being trained."}
    terms["expires"] = f"{datetime.now(UTC) + timedelta(days=9):%Y-%m-%d}"
    assert reader.send(new, **terms).status == 403
    asked, shown_before = modeller.send(new, **terms), approver.open(f"/requests/{number}")
    assert modeller.send(asked, decision="approve").status == 403
    assert "is approved" in approver.send(asked.path, decision="approve").text
    assert "has changed since it was shown" in approver.send(shown_before, decision="approve").text
    (waiver,) = Project().waivers()
    assert "is revoked" in approver.send(f"/waivers/{waiver.record}", reason="It is not needed.").text
    assert "records are sound" in reader.send("/audit/verify").text
    assert approver.client.get("/audit/export?download=yes").data.startswith(b"PK")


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
    assert all("1 group has fewer than 10" in it and "withheld" in it for it in (version, screens[0].text))


def test_an_impact_withholds_the_figures_of_few_people_and_the_name_of_their_segment():
    frame = applications().assign(product="card")
    frame.loc[frame.index[:8], ["product", "sex"]] = [("yacht", sex) for sex in ("female", "male") * 4]
    frame.loc[frame.index[:8], "decision"] = ["declined", *["approved"] * 7]
    Path("ours.yaml").write_text(
        "policy: ours\nrules: [{id: gap, metric: demographic_parity_difference, at_most: 0.9}]"
    )
    Project().check(fairpolicy.measure(frame, groups=["sex"], by="product", **DECISIONS), policy="ours.yaml")
    Path("ours.yaml").write_text(Path("ours.yaml").read_text() + "\nevidence: {group_size_at_least: 2}")
    [exact] = Project().policy_impact("ours.yaml").changed
    assert [(each.would_be.segment, each.would_be.value) for each in exact.results] == [("yacht", 0.25)]
    text = signed_in().open(f"/policies/drafts/{Project().save_draft(file='ours.yaml').draft}").text
    assert "by sex in small segment 1 was inconclusive" in text
    assert [each for each in ("yacht", "0.25", "75.0%") if each in text] == []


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


def test_models_that_nobody_monitors_share_a_card():
    for name in ("cards", "loans", "mortgages"):
        register(name=name)
        Project().check(evidence().but(model=evidence().model.but(name=name)))
        assert Project().promote(name, "1")
    text = signed_in().open("/").text
    assert text.count("nobody monitors") == 1
    assert "start the monitor for cards , loans , mortgages ." in text


def test_a_review_is_called_overdue_only_after_its_day():
    first = datetime.now(UTC) - timedelta(days=9)
    for model, start in (("recent", f"{first:%Y-%m-%d}"), ("forgotten", "2026-01-05")):
        watch(decision_log(start, 8, drift=range(3, 7)), model=model, columns=DECISIONS, groups=["race"])
    browser = signed_in()
    shown = {each.model: "Overdue" in browser.open(f"/reviews/{each.review}").text for each in Project().reviews()}
    assert shown == {"recent": False, "forgotten": True}
    assert browser.open("/inbox").text.count("Overdue") == browser.open("/").text.count("Review overdue") == 1
