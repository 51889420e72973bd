"""Searching and verifying the ledger from the console."""

from io import BytesIO

import pytest
from consoles import signed_in
from pages import decision_log, watch
from releases import MODEL
from teams import ask_to_promote, enrol, person, start_team

from fairpolicy import Project


def kinds_found(text, **search):
    return [each.record.kind for each in Project().record_lines(holding=text, **search).lines]


def test_a_search_ignores_case_and_finds_what_somebody_approved(database, monkeypatch):
    start_team("modeller")
    person("approver").approve(enrol("Émile Müller", "approver").index)
    person("Émile Müller").approve(ask_to_promote(monkeypatch), reason='The "March" file, in C:\\risk.')
    person("modeller").promote(MODEL, "1")
    for name in ("Müller", "MÜLLER", "émile müller"):
        assert kinds_found(name, model=MODEL) == ["promotion", "approval"]
    assert kinds_found("müller", kind=["promotion"]) == ["promotion"]
    assert kinds_found("müller", kind=["verdict"]) == kinds_found("mu%er") == kinds_found("\0") == []
    assert kinds_found("m_ller") == kinds_found("müller" * 10_000) == []
    assert kinds_found('"march" FILE, in c:\\risk') == ["approval"]


def test_ticks_are_listed_only_when_they_are_asked_for():
    watch(decision_log("2026-07-01", 2, daily=300))
    browser = signed_in()
    shown = {kind: "Watched up to" in browser.open(f"/audit?kind={kind}").text for kind in ("", "any", "tick")}
    assert shown == {"": False, "any": True, "tick": True}
    assert set(Project().recorded_values("outcome")) <= set(Project().search_choices()["outcome"])


@pytest.mark.parametrize("field", ["key", "checkpoint"])
def test_a_wrong_file_is_named_beside_its_field(field):
    Project().adopt_policies()
    page = signed_in().send("/audit/verify", **{field: (BytesIO(b"Dear auditor"), "letter.txt")})
    assert (page.status, f"#{field}" in page.links) == (422, True)
    assert f"That was not done. letter.txt: is not a {field} as" in page.text
