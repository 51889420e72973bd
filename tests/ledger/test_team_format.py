"""A verifier that follows the document finds the same void records as ours, and the log marks them."""

from datetime import UTC, datetime, timedelta

import pytest
from ledgers import log, succeed, unzip, verify, words
from releases import MODEL
from second_verifier import void_records
from teams import ask_to_promote, enrol, forge, person, start_team

from fairpolicy import Project


@pytest.fixture
def asked(monkeypatch):
    start_team("modeller")
    return Project().record(ask_to_promote(monkeypatch))


def approval_of(request, **changes):
    return {"request": request.index, "request_hash": request.hash, "decision": "approved", "reason": None} | changes


def carry_out(request, approval, **fields):
    filled_in = {"verdict": None, "earlier_failures": [], "approval": approval}
    return forge("promotion", request.body["terms"] | filled_in, key_of="modeller", **fields)


def agreed_void(**scope):
    Project().export("audit.zip", **scope)
    theirs = void_records("audit.zip")
    for found in (verify(), verify("audit.zip")):
        assert [int(each.split()[1].rstrip(":")) for each in found["void"]] == theirs
    for options in ((), ("--export", "audit.zip")):
        assert [each["index"] for each in log(*options) if "void" in each] == theirs
    return theirs


def test_honest_work_all_counts(asked):
    enrolment = enrol("console", "console")
    person("approver").approve(enrolment.index)
    enrolment = person("admin").add_person("Second", role="approver", sign_in="Second@Bank")
    person("approver").approve(enrolment.index)
    person("console", signed_in="second@bank").approve(asked.index)
    person("admin").remove_person("Second")
    person("modeller").rotate_person_key("next.pem")
    promotion = person("next").promote(MODEL, "1").record
    waiver = person("next").grant_waiver(
        MODEL, "1", rule="four-fifths", attribute="race", worst=0.7, reason="Known", days=9
    )
    person("approver").approve(waiver.record)
    Project().add_person("Stand-in", role="admin", key=person("spare").person_key(), recover=True, reason="Keys lost")
    assert agreed_void() == []

    shown = words(succeed("ledger", "show", promotion.index))
    assert "By modeller, who signed it Asked by modeller Approved by Second" in shown
    assert "By Second, for whom console signed" in words(succeed("ledger", "show", promotion.body["approval"]))
    assert "approved by" in succeed("ledger", "log", "--kind", "promotion").stdout
    assert "The ledger carried on under a key for which nobody vouched" in unzip()["index.html"].decode()


@pytest.mark.parametrize("how", ["unsigned", "forged", "moved", "copied", "self-given", "removed", "no approver"])
def test_an_approval_that_counts_for_nothing(asked, how, monkeypatch):
    body, signer = approval_of(asked), {"actor": "approver", "key_of": "approver"}
    if how in ("moved", "copied"):
        other = ask_to_promote(monkeypatch, "2")
        person("approver").approve(other)
        genuine = Project().records(kind="approval")[-1].body
        body = approval_of(asked, request_hash=genuine["request_hash"])
        if how == "copied":
            body, signer = approval_of(asked, signed=genuine["signed"]), {"actor": "approver"}
    elif how == "removed":
        person("admin").remove_person("approver")
    elif how == "self-given":
        asked = Project().record(ask_to_promote(monkeypatch, "2", by="approver"))
        body = approval_of(asked)
    else:
        signers = {"unsigned": {"actor": "approver"}, "forged": {"actor": "approver", "key_of": "modeller"}}
        signer = signers.get(how, {"actor": "admin", "key_of": "admin"})
    approval = forge("approval", body, **signer)
    promotion = carry_out(asked, approval.index, version=asked.version)
    assert agreed_void() == [approval.index, promotion.index]
    assert "VOID It counts for nothing: it rests on no approval" in words(succeed("ledger", "show", promotion.index))
    assert succeed("ledger", "log").stdout.count("VOID") == 2
    assert "2 records count for nothing" in unzip()["index.html"].decode()
    assert not Project().open_export("audit.zip").standing(MODEL, asked.version).live


def test_an_approval_serves_once_and_only_for_what_was_asked(asked):
    person("approver").approve(asked.index)
    approval = Project().records(kind="approval")[-1].index
    other_version = carry_out(asked, approval, version="2")
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert person("modeller").promote(MODEL, "1")
    again = carry_out(asked, approval, event_at=tomorrow, refers_to=[approval])
    note = forge("note", {}, actor="approver", key_of="modeller", event_at=tomorrow)
    assert agreed_void() == [other_version.index, again.index, note.index]
    assert agreed_void(since=tomorrow) == [other_version.index, again.index, note.index]


def test_a_rollback_goes_only_to_a_version_that_was_live_and_is_not_withdrawn(asked, monkeypatch):
    for version, request in (("1", lambda: asked.index), ("2", lambda: ask_to_promote(monkeypatch, "2"))):
        person("approver").approve(request())
        assert person("modeller").promote(MODEL, version)
    rollback = person("modeller").rollback(MODEL).record
    forged = [forge("rollback", rollback.content | {"live": live}).index for live in ("2", "3")]
    [clearing] = person("modeller").close_review(rollback.index, decision="cleared", reason="A false alarm.")
    person("approver").approve(clearing.record.index)
    assert person("modeller").rollback(MODEL).restored == "2"
    assert agreed_void() == forged
