"""Every page opens, and a waiver goes from one person's request to another's approval."""

from datetime import UTC, datetime, timedelta

from consoles import signed_in
from pages import decision_log, watch
from releases import MODEL
from teams import ask_to_promote, start_team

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
