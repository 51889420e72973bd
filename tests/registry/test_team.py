"""People, requests and approvals."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from ledgers import log, save, succeed, verify, words
from releases import MODEL, UNFAIR_CUTOFF, check, register, release, write_yaml
from running import run
from second_verifier import void_records
from teams import act_as, ask_to_promote, enrol, forge, person, start_team

from fairpolicy import InputError, Project
from fairpolicy.schemas.records import kinds


def live():
    return [each.version for each in Project().versions() if each.state.startswith("live")]


def go_live(monkeypatch, version):
    person("approver").approve(ask_to_promote(monkeypatch, version))
    assert person("modeller").promote(MODEL, version)


def findings():
    """What verification names, which must be the same on the database and on an export."""
    succeed("ledger", "export", "-o", "audit.zip")
    found = verify("--key", save("key.txt", "ledger", "key"))
    exported = verify("audit.zip", "--key", "key.txt")
    assert (exported["void"], exported["breaks"]) == (found["void"], found["breaks"])
    assert found["outcome"] == exported["outcome"] == ("fail" if found["void"] else "pass")
    return found["void"]


@pytest.mark.usefixtures("database")
def test_a_promotion_waits_for_an_approver_and_then_goes_through(monkeypatch):
    start_team("modeller")
    request = ask_to_promote(monkeypatch)
    again = run("model", "promote", MODEL, "1")
    assert (again.exit_code, live()) == (1, [])
    assert f"approval approve {request}" in words(again)
    assert "made the request" in run("approval", "approve", request).stderr

    act_as(monkeypatch, "approver")
    listed = words(succeed("approval", "list"))
    assert "Promote scorecard 1" in listed
    assert "Not by anybody but the modeller" in listed
    succeed("approval", "approve", request)
    assert live() == []
    act_as(monkeypatch, "modeller")
    succeed("model", "promote", MODEL, "1")
    [period] = Project().standing(MODEL).production
    assert (period.actor, period.approved_by, Project().requests()) == ("modeller", "approver", [])
    assert findings() == []
    succeed("ledger", "export", "-o", "part.zip", "--model", MODEL, "--since", "2999-01-01")
    assert verify("part.zip", "--key", "key.txt")["outcome"] == "pass"


def test_a_team_starts_with_adopted_policies_and_two_people():
    with pytest.raises(InputError, match="policy adopt"):
        enrol("admin", "admin")
    Project().adopt_policies()
    enrol("admin", "admin")
    release("1")
    with pytest.raises(InputError, match='that of "admin"'):
        Project().add_person("approver", role="approver", key=person("admin").person_key())
    enrol("approver", "approver")
    assert "the ledger is a team's" in run("ledger", "retention", 30).stderr
    assert live() == ["1"]


def test_whoever_registered_the_version_does_not_approve_it(monkeypatch):
    start_team("modeller")
    act_as(monkeypatch, "approver")
    register()
    check()
    request = person("modeller").promote(MODEL, "1").request
    assert Project().request(request).approvers == []
    for name, cause in (("approver", "registered the version"), ("admin", "takes an approver")):
        with pytest.raises(InputError, match=cause):
            person(name).approve(request)


def test_an_approval_is_of_what_was_asked(monkeypatch):
    start_team("modeller")
    request = ask_to_promote(monkeypatch)
    person("approver").approve(request)
    check(seed=1)
    assert Project().request(request).outdated == "other evidence was checked since it was made"
    second = person("modeller").promote(MODEL, "1").request
    assert second > request
    check(cutoff=UNFAIR_CUTOFF)
    with pytest.raises(InputError, match="outdated"):
        person("approver").approve(second)
    # The first evidence again is what was approved.
    check()
    assert person("modeller").promote(MODEL, "1")


def test_an_approver_sees_earlier_rejections_and_todays_objections(monkeypatch):
    start_team("modeller")
    act_as(monkeypatch, "modeller")
    register(cutoff=UNFAIR_CUTOFF)
    check(cutoff=UNFAIR_CUTOFF)
    ask = {"override": "modeller", "reason": "A deadline"}
    person("approver").reject(person("modeller").promote(MODEL, "1", **ask).request, reason="It is unfair")
    again = person("modeller").promote(MODEL, "1", **ask).request
    assert "by approver: It is unfair" in words(succeed("approval", "list"))
    person("modeller").declare_retention(12)
    assert "objections" in Project().request(again).outdated


def test_the_standing_is_checked_anew_and_an_approval_is_used_once(monkeypatch):
    start_team("modeller")
    go_live(monkeypatch, "1")
    person("approver").approve(ask_to_promote(monkeypatch, "2"))
    person("modeller").declare_retention(12)
    assert "retention fails" in person("modeller").promote(MODEL, "2").objections[0]
    person("modeller").declare_retention(25)
    assert person("modeller").promote(MODEL, "2")
    assert person("modeller").rollback(MODEL).restored == "1"
    [review] = Project().reviews()
    [asked] = person("modeller").close_review(review.review, by="The board", decision="cleared", reason="It was a slip")
    assert not Project().standing(MODEL, "2")
    person("approver").approve(asked.record.index)
    [review] = Project().reviews(closed=True)
    assert (review.state, review.by, review.approved_by) == ("cleared", "modeller", "approver")
    assert person("modeller").promote(MODEL, "2").request


def test_a_waiver_and_an_override_show_who_really_acted(monkeypatch):
    start_team("modeller")
    act_as(monkeypatch, "modeller")
    register(cutoff=UNFAIR_CUTOFF)
    check(cutoff=UNFAIR_CUTOFF)
    grant = ("waiver", "grant", MODEL, "1", "--rule", "four-fifths", "--attribute", "race", "--worst", "0.5")
    grant += ("--approver", "Chief Risk Officer", "--reason", "A deadline")
    assert "allows 366" in run(*grant, "--days", 3650).stderr
    assert "WAITING" in succeed(*grant, "--days", 366).stdout
    assert Project().waivers() == []
    person("approver").approve(Project().requests()[0].request)
    assert Project().waivers()[0].approver_text == "approver, at the request of modeller"

    promote = ("model", "promote", MODEL, "1", "--override", "Chief Risk Officer", "--reason", "A deadline")
    assert run(*promote).exit_code == 1
    person("approver").approve(Project().requests()[0].request)
    assert "OVERRIDE of modeller" in succeed(*promote).stdout
    assert "Chief Risk Officer" not in json.dumps(log())


def test_policies_are_adopted_by_two_and_a_rejection_stands(monkeypatch):
    start_team("modeller")
    lax = write_yaml(
        "lax.yaml", {"policy": "lax", "extends": "credit-fairness", "rules": [{"id": "four-fifths", "at_least": 0.5}]}
    )
    first, second = (person("modeller").adopt_policies(lax, only=each).record for each in (True, False))
    assert "four-fifths: the limit is at least 0.5, not at least 0.8" in words(succeed("approval", "list"))
    assert [each.name for each in Project().policies()] == ["credit-fairness", "credit-governance"]
    person("approver").approve(second)
    assert [each.name for each in Project().policies()] == ["lax", "credit-governance"]
    assert Project().request(first).state == "outdated"
    assert person("approver").reject(first, reason="It leaves out governance").state == "rejected"
    third = person("modeller").adopt_policies("credit-fairness").record
    assert person("modeller").reject(third, reason="A slip").state == "withdrawn"
    with pytest.raises(InputError, match="withdrawn already"):
        person("approver").approve(third)


def test_who_may_enrol_and_remove():
    start_team("modeller", "reader")
    with pytest.raises(InputError, match="takes an admin"):
        person("modeller").add_person("friend", role="modeller", key=person("friend").person_key())
    with pytest.raises(InputError, match="records nothing"):
        person("reader").declare_retention(30)
    with pytest.raises(InputError, match="service"):
        enrol("ci", "approver", service=True)
    with pytest.raises(InputError, match="last admin"):
        person("admin").remove_person("admin")
    with pytest.raises(InputError, match="ledger's own key"):
        person("admin").add_person(
            "all", role="modeller", key=Project(person_key=Project().ledger.location.key_file).person_key()
        )
    for role in ("admin", "approver", "console"):
        request = enrol(f"second {role}", role)
        assert request.kind == kinds.REQUEST
        with pytest.raises(InputError, match="second person"):
            person("admin").approve(request.index)
        person("approver").approve(request.index)
    person("second admin").remove_person("admin")
    assert "admin" not in [each.name for each in Project().people().people]
    assert findings() == []


def test_a_console_signs_only_for_those_who_sign_in(monkeypatch):
    start_team("modeller")
    person("approver").approve(enrol("console", "console").index)
    person("approver").approve(
        person("admin").add_person("officer", role="approver", sign_in="officer@example.com").index
    )
    request = ask_to_promote(monkeypatch)
    for name, signed_in in (("console", None), ("console", "approver"), ("modeller", "officer@example.com")):
        with pytest.raises(InputError):
            person(name, signed_in=signed_in).approve(request)
    assert person("console", signed_in="Officer@example.com").approve(request).decided_by == "officer"
    assert findings() == []


def test_a_rotated_key_replaces_the_one_before_and_a_recovery_is_a_break():
    start_team()
    person("approver").rotate_person_key("next.pem")
    with pytest.raises(InputError, match="nobody is enrolled with this key"):
        person("approver").declare_retention(30)
    assert person("next").declare_retention(30).actor == "approver"
    Project().add_person(
        "admin", role="admin", key=person("found").person_key(), recover=True, reason="A laptop was lost"
    )
    assert findings() == []
    assert "A laptop was lost" in verify()["breaks"][0]
    assert "BREAK" in succeed("status").stdout


def test_a_recovered_key_waits_a_week_and_marks_what_it_approves(monkeypatch):
    start_team("modeller")
    request = ask_to_promote(monkeypatch)
    key = person("puppet").person_key()
    Project(actor="admin").add_person("approver", role="approver", key=key, recover=True, reason="It was lost")
    assert 'somebody who gave the name "admin"' in verify()["breaks"][0]
    with pytest.raises(InputError, match="signs nothing before"):
        person("puppet").approve(request)
    early = forge(kinds.APPROVAL, approval_of(request), actor="approver", key_of="puppet")
    assert findings()[0].startswith(f"Record {early.index}: a key that was recovered")
    assert void_records("audit.zip") == [early.index]
    later = {"clock": lambda: datetime.now(UTC) + timedelta(8)}
    person("puppet", **later).approve(request)
    assert person("modeller", **later).promote(MODEL, "1")
    assert "approver (with a key that was recovered" in Project().standing(MODEL).production[0].approved_by


def approval_of(request):
    return {"request": request, "request_hash": Project().record(request).hash, "decision": "approved", "reason": None}


def forged(monkeypatch, request):
    return forge(kinds.APPROVAL, approval_of(request), actor="approver", key_of="modeller")


def unsigned(monkeypatch, request):
    return forge(kinds.APPROVAL, approval_of(request), actor="approver")


def moved(monkeypatch, request):
    other = person("approver").approve(ask_to_promote(monkeypatch, "2"))
    signed = Project().records(kind=kinds.APPROVAL)[-1].body["signed"]
    assert other.state == "approved"
    return forge(kinds.APPROVAL, approval_of(request) | {"signed": signed}, actor="approver")


def by_the_requester(monkeypatch, request):
    return forge(kinds.APPROVAL, approval_of(request), key_of="modeller")


def after_removal(monkeypatch, request):
    person("admin").remove_person("approver")
    return forge(kinds.APPROVAL, approval_of(request), actor="approver", key_of="approver")


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (forged, "is not that of"),
        (unsigned, "no enrolled person signed it"),
        (moved, "is not that of"),
        (by_the_requester, "made the request"),
        (after_removal, "is not enrolled at that place"),
    ],
)
def test_a_false_approval_counts_for_nothing_and_is_named(monkeypatch, attempt, cause):
    start_team("modeller")
    request = ask_to_promote(monkeypatch)
    approval = attempt(monkeypatch, request)
    assert person("modeller").promote(MODEL, "1").request == request
    terms = Project().request(request).terms | {"verdict": None, "earlier_failures": []}
    promotion = forge(kinds.PROMOTION, terms | {"approval": approval.index}, key_of="modeller")
    assert live() == []
    first, second = findings()
    assert first.startswith(f"Record {approval.index}:")
    assert cause in first
    assert second == f"Record {promotion.index}: it rests on no approval that counts."
    assert Project().status().void == [approval.index, promotion.index]


def test_the_ledgers_key_alone_changes_nothing(monkeypatch):
    start_team("modeller")
    go_live(monkeypatch, "1")
    request = ask_to_promote(monkeypatch, "2")
    person("approver").approve(request)
    register("3")
    approval, [registered, *_] = Project().records(kind=kinds.APPROVAL)[-1], Project().records(kind=kinds.REGISTRATION)
    terms = Project().request(request).terms | {"verdict": None, "earlier_failures": [], "live": "3"}
    rollback = {"live": "3", "replaced": "1", "verdict": None, "required_policies": [], "reason": "", "passed_over": []}
    friend = {"name": "friend", "role": "approver", "key": person("friend").person_key()}
    attempts = [
        forge(kinds.PROMOTION, terms | {"approval": approval.index}, version="3", key_of="modeller"),
        forge(kinds.ROLLBACK, rollback, key_of="modeller"),
        forge(kinds.REGISTRATION, {"owner": "Nobody"}, version="4", files=registered.files),
        forge(kinds.REGISTRATION, {"owner": "Nobody"}, files=registered.files, key_of="modeller"),
        forge(kinds.PERSON, {"change": "enrolled", "person": friend}, actor="admin", key_of="admin"),
        forge(kinds.PERSON, {"change": "rotated", "person": friend | {"name": "approver"}}, key_of="modeller"),
        forge(kinds.ADOPTION, {}, model=None, version=None),
        forge(kinds.WAIVER, {}),
        forge(kinds.REVIEW, {"decision": "upheld", "clears": [1]}),
    ]
    assert [each.partition(":")[0] for each in findings()] == [f"Record {each.index}" for each in attempts]
    assert (live(), Project().standing(MODEL).good_standing, len(Project().versions())) == (["1"], True, 3)


def test_a_leavers_earlier_approvals_stand(monkeypatch):
    start_team("modeller")
    person("approver").approve(ask_to_promote(monkeypatch))
    person("admin").remove_person("approver", reason="Left the bank")
    assert person("modeller").promote(MODEL, "1")
    assert (live(), findings()) == (["1"], [])


def test_a_request_written_by_hand_cannot_mislead_its_approver(monkeypatch):
    start_team("modeller")
    request = ask_to_promote(monkeypatch)
    register("2", UNFAIR_CUTOFF)
    asked = Project().record(request).content
    signed = {"key_of": "modeller"}
    independent = {"evidence": "", "same_data": True, "differences": [], "independent": True}
    attempts = [
        forge(kinds.REQUEST, asked | {"terms": asked["terms"] | {"live": "2"}}, **signed),
        forge(kinds.REQUEST, asked | {"kind": kinds.WAIVER, "terms": {}}, **signed),
        forge(kinds.REPRODUCTION, independent, actor="approver", outcome="pass"),
    ]
    assert [each.partition(":")[0] for each in findings()] == [f"Record {each.index}" for each in attempts]
    [item] = Project().requests()
    assert (item.request, item.standing.reproductions) == (request, [])

    approval = person("approver").approve(request)
    number = Project().records(kind=kinds.APPROVAL)[-1].index
    body = item.terms | {"verdict": None, "earlier_failures": [], "approval": number}
    forge(kinds.PROMOTION, body, event_at=datetime(2001, 1, 1, tzinfo=UTC), **signed)
    assert Project().standing(MODEL).production[0].start == approval.decided_at


def test_a_false_rollback_does_not_bring_back_what_was_withdrawn(monkeypatch):
    start_team("modeller")
    go_live(monkeypatch, "1")
    go_live(monkeypatch, "2")
    body = person("modeller").rollback(MODEL).record.content
    forge(kinds.ROLLBACK, body | {"live": "2", "replaced": "1"})
    assert live() == ["1"]
    assert "no review has cleared" in findings()[0]


def test_people_are_enrolled_from_the_command_line(monkeypatch):
    succeed("policy", "adopt")
    for role in ("admin", "approver"):
        act_as(monkeypatch, role)
        key = succeed("people", "key").stdout.strip()
        Path("key.txt").write_text(f"\ufeff{key}\r\n", encoding="utf-16-le")
        assert "private key" in run("people", "add", role, "--role", role, "--key", f"{role}.pem").stderr
        added = succeed(
            "people", "add", f"Head {role}", "--role", role.upper(), "--key", key if role == "admin" else "key.txt"
        )
    assert "a team's from now on" in added.stderr
    assert "Head approver approver" in words(succeed("people", "list"))
