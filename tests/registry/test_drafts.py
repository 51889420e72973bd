"""Drafts of policies, from a first change to their adoption."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from releases import MODEL, check, register
from running import run
from teams import act_as, forge, person, start_team

from fairpolicy import InputError, Project
from fairpolicy.engine.policy.differences import differences
from fairpolicy.engine.policy.drafts import attempt
from fairpolicy.engine.policy.load import SHIPPED_FOLDER, load_documents, load_policy, shipped_names
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.policy.written import PlacedDocument, WrittenFile, starting_point
from fairpolicy.registry.stored_policies import policy_content
from fairpolicy.schemas.records import kinds

GROUP = "policy: group\nextends: credit-fairness\nrules:\n  - {id: four-fifths, limit_for: {race: 0.82}}\n"
BANK = """\
# Agreed by the board.
policy: bank
version: 1.10
title: no
extends: ../group/base.yaml   # the group's

rules:
  # Minutes of March.
  - id: four-fifths
    at_least: 0.81  # was 0.80

  # Our own.
  - id: useful
    metric: auc
    at_least: 0.60
  # The last word.
"""
STRICTER = {"rules": {"four-fifths": {"at_least": "0.85"}}}


def adopt_files():
    """They are gone afterwards, as they would be from a console's machine."""
    files = {"group/base.yaml": GROUP, "bank/bank.yaml": BANK}
    files["watch.yaml"] = "policy: watch\nextends: credit-production\nmonitoring: {action: rollback}  # ours\n"
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Project().adopt_policies(["credit-governance", "bank/bank.yaml", "watch.yaml"], only=True)
    for name in files:
        Path(name).unlink()


def in_force(project=None):
    return {each.policy.name: each.policy for each in (project or Project()).policies_in_force().policies}


def rule(policy, name):
    return next(each for each in policy.rules if each.id == name)


def test_a_change_touches_only_its_line_and_the_draft_works_from_a_folder():
    adopt_files()
    draft = Project().save_draft("bank", changes=STRICTER)
    assert [each["draft"] for each in json.loads(run("policy", "draft", "list", "--format", "json").stdout)] == [
        draft.draft
    ]
    assert run("policy", "draft", "fetch", draft.draft, "-o", "out").exit_code == 0
    expected = BANK.replace("0.81", "0.85").replace("../group/base.yaml", "base.yaml")
    assert Path("out/bank.yaml").read_text() == expected
    assert load_policy("out/bank.yaml") == Project().preview_draft(draft.draft).policy
    Path("out/bank.yaml").write_text("mine")
    assert run("policy", "draft", "fetch", draft.draft, "-o", "out").exit_code == 2


def test_submitting_one_policy_keeps_the_others_and_their_text():
    adopt_files()
    before = in_force()
    assert Project().submit_draft(Project().save_draft("bank", changes=STRICTER).draft).state == "adopted"
    assert list(in_force()) == ["credit-governance", "bank", "watch"]
    assert rule(in_force()["bank"], "four-fifths").limit == 0.85
    assert policy_content(in_force()["watch"]) == policy_content(before["watch"])
    draft = Project().save_draft("watch", changes={"rules": {"sustained-breach": {"at_most": 12}}})
    Project().submit_draft(draft.draft)
    assert rule(in_force()["bank"], "four-fifths").limit == 0.85
    assert "# ours" in Project().preview_draft("watch").files[0].text
    Project().adopt_policies("credit-production")
    assert [each.name for each in Project().preview_draft("bank").files] == ["bank.yaml", "base.yaml"]


def test_what_is_kept_is_what_will_be_in_force_on_that_day():
    adopt_files()
    now = datetime.now(UTC)
    Project().submit_draft(Project().save_draft("bank", changes=STRICTER).draft, starts=now + timedelta(10))
    Project().adopt_policies("credit-production", starts=now + timedelta(20))
    assert rule(in_force()["bank"], "four-fifths").limit == 0.81
    assert rule(in_force(Project(clock=lambda: now + timedelta(21)))["bank"], "four-fifths").limit == 0.85


@pytest.mark.parametrize("extends", ["secret.yaml", "./secret.yaml", "{here}/secret.yaml"])
def test_an_upload_reads_no_file(extends):
    Path("secret.yaml").write_text(GROUP)
    extends = extends.format(here=Path.cwd())
    uploaded = Project().preview_draft(file=("mine.yaml", f"policy: mine\nextends: {extends}\n".encode()))
    changed = Project().preview_draft("credit-fairness", changes={"extends": extends})
    for found in (uploaded, changed):
        assert found.policy is None
        assert "neither a shipped policy nor the file of one in force" in found.mistakes[0].cause


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_upload_finds_the_file_that_it_extends_in_the_ledger(encoding):
    adopt_files()
    text = BANK.replace("0.81", "0.83").replace("\n", "\r\n")
    draft = Project().save_draft(file=("C:\\Users\\me\\bank (1).yaml", text.encode(encoding)))
    found = Project().preview_draft(draft.draft, changes={"version": "2"})
    assert (found.replaces, rule(found.policy, "four-fifths").limit_for) == ("bank", {"race": 0.82})
    assert "# Minutes of March.\r\n" in found.files[0].text


def test_each_mistake_has_its_place_and_nothing_is_saved():
    adopt_files()
    rules = {"four-fifths": {"at_least": "85", "limit_for": {"sex": "high"}}, "useful": {"attributes": ["sex"]}}
    asked = {
        "changes": {"rules": rules, "evidence": {"group_size_at_least": "0"}},
        "add": {"id": "useful", "metric": "auc", "at_most": "1"},
    }
    assert {each.place for each in Project().preview_draft("bank", **asked).mistakes} == {
        ("rules", "four-fifths", "at_least"),
        ("rules", "four-fifths", "limit_for", "sex"),
        ("rules", "useful", "attributes"),
        ("evidence", "group_size_at_least"),
        ("add", "id"),
        ("add", "at_most"),
    }
    with pytest.raises(InputError, match=r"Did you mean 0\.85"):
        Project().save_draft("bank", **asked)
    inherited = {"rules": {"support": None, "four-fifths": {"at_least": None, "limit_for": {"race": None}}}}
    assert [each.place[1:] for each in Project().preview_draft("bank", changes=inherited).mistakes] == [
        ("four-fifths", "at_least"),
        ("four-fifths", "limit_for", "race"),
        ("support",),
    ]
    assert Project().preview_draft("bank", changes={"policy": "watch"}).mistakes[0].place == ("policy",)
    assert Project().drafts(closed=True) == []


def test_a_draft_from_before_another_adoption_says_so_until_it_is_renewed():
    adopt_files()
    draft = Project().save_draft("bank", changes={"rules": {"useful": {"at_least": "0.7"}}})
    adoption = Project().submit_draft(Project().save_draft("bank", changes=STRICTER).draft).submitted_in
    assert Project().save_draft(draft.draft, changes={"version": "2"}).overtaken_by == adoption
    assert "other policies were adopted after" in run("policy", "draft", "submit", draft.draft).stderr
    shown = " ".join(run("policy", "draft", "show", draft.draft).stdout.split())
    assert "Looser than before four-fifths: the limit is at least 0.81, not at least 0.85" in shown
    assert run("policy", "draft", "renew", draft.draft).exit_code == 0
    assert run("policy", "draft", "submit", draft.draft).exit_code == 0


def test_nothing_is_saved_twice_or_over_anothers_work():
    first = Project().save_draft("credit-fairness", changes=STRICTER)
    assert Project().save_draft("credit-fairness", changes=STRICTER) == first
    second = Project().save_draft(first.draft, changes={"version": "2"}, revision=first.revision)
    assert Project().save_draft(first.draft, changes={"version": "2"}, revision=first.revision) == second
    for stale in (
        lambda: Project().save_draft(first.draft, changes={"version": "3"}, revision=first.revision),
        lambda: Project().submit_draft(first.draft, revision=first.revision),
    ):
        with pytest.raises(InputError, match="was changed meanwhile"):
            stale()
    assert Project().discard_draft(first.draft).state == "discarded"
    assert Project().drafts() == []


def test_in_a_team_the_approver_sees_every_change_and_the_verdicts_are_those_of_impact(monkeypatch):
    start_team("modeller", "reader")
    act_as(monkeypatch, "modeller")
    register()
    assert check().exit_code == 0
    changes = {
        "rules": {
            "four-fifths": {"limit_for": {"sex": "0.9999"}, "marginal_breach": "fail"},
            "support": {"attributes": ["sex"]},
        }
    }
    with pytest.raises(InputError, match="reader"):
        person("reader").save_draft("credit-fairness", changes=changes)
    draft = Project().save_draft(
        "credit-fairness", changes=changes, add={"id": "useful", "metric": "auc", "at_least": "60%"}
    )
    impact = Project().preview_draft(draft.draft, impact=True).impact
    assert [(each.model, each.would_be) for each in impact.changed] == [(MODEL, "fail")]
    assert impact == Project().policy_impact(Project().fetch_draft(draft.draft))

    request = Project().submit_draft(draft.draft, reason="Agreed in March").submitted_in
    shown = " ".join(run("approval", "list").stdout.split())
    assert "Stricter than before four-fifths: for sex, the limit is at least 0.9999, not at least 0.80." in shown
    assert "Stricter than before useful: it is new. The AUC of the score must be at least 0.60." in shown
    assert "Looser than before support: it applies to sex only, and applied to every attribute." in shown
    assert "our-fairness" in [each.policy.name for each in Project().policies_in_force(record=request).policies]
    with pytest.raises(InputError, match="waits for an approver"):
        Project().save_draft(draft.draft, changes={"version": "2"})
    person("approver").reject(request, reason="Not before April")
    assert [each.state for each in Project().drafts()] == ["open"]
    person("approver").approve(Project().submit_draft(draft.draft).submitted_in)
    assert [each.state for each in Project().drafts(closed=True)] == ["adopted"]
    assert list(in_force()) == ["our-fairness", "credit-governance", "credit-production"]
    assert run("ledger", "verify").exit_code in (0, 3)


def test_a_request_cannot_hide_what_is_looser():
    start_team("modeller")
    modeller = person("modeller")
    draft = modeller.save_draft("credit-fairness", changes={"rules": {"four-fifths": {"at_least": "0.5"}}})
    with modeller.ledger.read() as ledger:
        honest = ledger.record(modeller.submit_draft(draft.draft).submitted_in)
    body = honest.content | {"terms": honest.content["terms"] | {"looser_than_before": [], "looser_than_shipped": []}}
    forged = forge(kinds.REQUEST, body, key_of="modeller", model=None, version=None, files=honest.files)
    assert [each.subject for each in modeller.request(forged.index).changes if each.direction == "looser"] == [
        "four-fifths"
    ]


@pytest.mark.parametrize("name", shipped_names())
def test_a_policy_with_no_file_is_spelt_out_to_the_same_effect(name):
    policy = load_policy(name).but(name="ours")
    assert policy_content(load_documents([*map(PlacedDocument, starting_point(policy, []))])) == policy_content(policy)


GAPS = st.sampled_from(["demographic-parity", "equal-opportunity", "calibration-ece", "overrides"])
LIMITS = st.sampled_from(["0.01", "2%", "0,05", "0.3"])
CHANGE = st.none() | st.fixed_dictionaries(
    {},
    optional={
        "at_most": st.none() | LIMITS,
        "limit_for": st.fixed_dictionaries({"sex": LIMITS}),
        "attributes": st.just(["sex", "a: b, #c"]),
        "warning": st.booleans(),
        "marginal_breach": st.none(),
        "title": st.text("ab #:'\"-é", min_size=1).filter(lambda text: text == text.strip()),
    },
)


@given(st.dictionaries(GAPS, CHANGE))
def test_any_change_keeps_every_comment_and_is_told(rules):
    file = WrittenFile("copy.yaml", (SHIPPED_FOLDER / "credit-fairness.yaml").read_bytes())
    found = attempt([file], {"rules": rules}, None)
    for comment in (line.strip() for line in file.text.split("\n") if line.strip().startswith("#")):
        assert found.chain[0].text.count(comment) == 1
    if found.policy is None:
        assert all("needs a limit for the other" in each.cause for each in found.mistakes)
        return
    now, before = PolicySet([found.policy], []), PolicySet([load_documents([PlacedDocument(file)])], [])
    for name, change in rules.items():
        for key in {"title", "attributes", "warning"} & set(change or ()):
            assert getattr(rule(found.policy, name), key) == change[key]
    asked, were = ({it.id: it.but(limit_from="") for it in each.release[0].rules} for each in (now, before))
    told = differences(now, before)
    assert {each.subject for each in told} <= {name for name in were if asked.get(name) != were[name]}
    assert {it.subject for it in told} >= {
        it for it in were if it not in asked or asked[it].but(limit_for={}) != were[it]
    }
    assert {each.subject for each in told if each.direction == "looser"} >= {
        each.rule for each in now.looser_than(before)
    }
