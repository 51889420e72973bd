"""Promotion, rollback and what was live when."""

import json
from datetime import UTC, datetime

import pytest
from ledgers import log, succeed, unzip, words, write_ledger
from releases import MODEL, UNFAIR_CUTOFF, check, register, release, write_yaml
from running import run

from fairpolicy.project import Project
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.monitoring import Review

pytestmark = pytest.mark.usefixtures("database")
OVERRIDE = ("--override", "Chief Risk Officer", "--reason", "Ordered by the board")


def promote(version="1", *options):
    return run("model", "promote", MODEL, version, *options)


def assert_refused(cause, version="1"):
    before = len(log())
    result = promote(version)
    assert (result.exit_code, len(log())) == (1, before)
    assert cause in words(result)


def states():
    return [each["state"] for each in json.loads(succeed("model", "list", "--format", "json").stdout)]


def policy(name, **rule):
    rules = [{"id": "four-fifths", **rule}]
    return write_yaml(f"{name}.yaml", {"policy": name, "extends": "credit-fairness", "rules": rules})


def test_a_promotion_shows_and_records_earlier_failures():
    register()
    assert_refused("no recorded verdict")
    assert check(cutoff=UNFAIR_CUTOFF).exit_code == 1
    assert check().exit_code == 0
    assert "record 5: Fails four-fifths" in words(promote())
    body = log()[-1]["body"]
    assert (body["live"], body["verdict"], body["earlier_failures"]) == ("1", 6, [5])
    assert "already" in promote().stdout
    assert len(log()) == 8


@pytest.mark.parametrize(
    ("registered", "measured", "cause"),
    [
        (UNFAIR_CUTOFF, {}, "not the registered 0.12"),
        (UNFAIR_CUTOFF, {"approved": "decision=approved", "cutoff": UNFAIR_CUTOFF}, "differ from what it gives"),
        (UNFAIR_CUTOFF, {"cutoff": UNFAIR_CUTOFF, "groups": ("sex", "age:40")}, 'attribute "race"'),
        (0.4, {"unknown": "race=Black"}, 'treats "black"'),
    ],
    ids=["another cut-off", "the cut-off named but not used", "an attribute left out", "a group declared unknown"],
)
def test_a_pass_on_other_evidence_does_not_promote(registered, measured, cause):
    register(cutoff=registered)
    # Decisions that are not the cut-off's are overrides, and here they favour some groups.
    assert check("1", "--policy", "credit-fairness", **measured).exit_code == ("approved" in measured)
    assert_refused(cause)
    assert check(**measured).exit_code == 1
    assert_refused(cause)


def test_a_pass_under_a_laxer_policy_of_the_same_name_does_not_promote():
    register()
    lax = policy("credit-fairness", at_least=0.5)
    assert check("1", "--policy", lax, "--policy", "credit-governance").exit_code == 0
    assert_refused('under other rules than those of the required policy "credit-fairness"')


def test_the_same_rules_under_another_name_do():
    register()
    check("1", "--policy", policy("ours", title="In our words"), "--policy", "credit-governance")
    assert promote().exit_code == 0


def test_the_configuration_says_what_is_required():
    register()
    check()
    write_yaml("fairpolicy.yaml", {"policies": [policy("bank", at_least=0.85), "credit-governance"]})
    assert_refused('without the required policy "bank"')
    check()
    assert promote().exit_code == 0


def test_only_the_latest_verdict_counts_and_todays_dossier():
    assert check().exit_code == 3
    register()
    succeed("ledger", "retention", 12)
    assert_refused("retention fails")
    succeed("ledger", "retention", 24)
    assert promote().exit_code == 0
    assert "Judged again" in succeed("model", "show", MODEL, "--at", "2999-01-01").stdout
    register("2")
    check("2")
    check("2", cutoff=UNFAIR_CUTOFF)
    assert_refused("four-fifths fails", "2")


def test_an_override_needs_a_person_and_a_reason_and_is_recorded_as_one():
    register()
    for half in (OVERRIDE[:2], OVERRIDE[2:], (*OVERRIDE[:3], " ")):
        assert promote("1", *half).exit_code == 2
    assert promote("9", *OVERRIDE).exit_code == 2
    assert "OVERRIDE" in promote("1", *OVERRIDE).stdout
    [record] = log("--outcome", "override")
    assert record["body"]["override"]["by"] == "Chief Risk Officer"
    assert "no recorded verdict" in record["body"]["override"]["objections"][0]
    assert states() == ["live, by override"]
    assert "OVERRIDE by Chief Risk Officer" in words(succeed("model", "show", MODEL, "--at", "2999-01-01"))


def test_rollback_passes_over_versions_that_are_not_in_good_standing():
    register("0")
    check("0")
    assert run("model", "rollback", MODEL).exit_code == 2
    release("1")
    assert run("model", "rollback", MODEL).exit_code == 1
    release("2")
    release("3")
    check("2", cutoff=UNFAIR_CUTOFF)
    assert "Version 2 was passed over" in succeed("model", "rollback", MODEL, "--reason", "Drift").stdout
    assert states() == ["registered", "live", "replaced", "rolled back"]
    assert run("model", "rollback", MODEL).exit_code == 1


def test_a_version_that_was_rolled_back_waits_for_a_review():
    release("1")
    release("2")
    succeed("model", "rollback", MODEL, "--reason", "Drift")
    rollback = log()[-1]["index"]
    assert check("2").exit_code == 0
    assert_refused("No review has cleared the rollback", "2")
    shown = json.loads(succeed("model", "show", MODEL, "2", "--format", "json").stdout)
    assert (shown["good_standing"], shown["live"]) == (False, False)
    for clears, exit_code in (([], 1), ([rollback], 0)):
        with write_ledger() as ledger:
            review = Review(closes=[rollback], clears=clears, by="Head of Risk", decision="upheld", reason="Seen.")
            ledger.append(kinds.REVIEW, "Closed", review, model=MODEL, version="2")
        assert promote("2").exit_code == exit_code


@pytest.mark.parametrize(("limit", "exit_code"), [(0.85, 0), (0.99, 1)])
def test_rollback_holds_old_evidence_to_a_policy_that_was_tightened_since(limit, exit_code):
    release("1")
    release("2")
    write_yaml("fairpolicy.yaml", {"policies": [policy("bank", at_least=limit)]})
    assert run("model", "rollback", MODEL).exit_code == exit_code


def test_what_was_live_when():
    def live(when):
        shown = json.loads(succeed("model", "show", MODEL, "--at", when, "--format", "json").stdout)
        return [(each["version"], each["verdict"]["index"]) for each in shown["live"]]

    for version in "12":
        register(version)
        check(version)
    assert Project(clock=lambda: datetime(2020, 1, 10, 12, tzinfo=UTC)).promote(MODEL, "1")
    assert Project(clock=lambda: datetime(2020, 3, 1, 12, tzinfo=UTC)).promote(MODEL, "2")
    assert Project(clock=lambda: datetime(2020, 6, 1, tzinfo=UTC)).rollback(MODEL, reason="Drift")
    check("1")
    assert live("2020-01-09") == []
    assert live("2020-03-01T11:59:59Z") == [("1", 5)]
    assert live("2020-03-01T12:00:00Z") == [("2", 9)]
    assert live("2020-03-01") == [("1", 5), ("2", 9)]
    assert live("2020-06-01") == [("1", 5)]
    assert 'Did you mean "scorecard"?' in run("model", "show", "scorcard").stderr

    succeed("ledger", "export", "-o", "april.zip", "--since", "2020-04-01", "--until", "2020-04-30")
    records = [json.loads(line) for line in unzip("april.zip")["records.jsonl"].splitlines()]
    held = [(each["kind"], each["version"]) for each in records[1:]]
    assert held == [
        ("split", None),
        ("registration", "2"),
        *[("attachment", "2")] * 2,
        ("verdict", "2"),
        ("promotion", "2"),
    ]
