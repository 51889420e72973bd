"""A ledger that 0.1.0 wrote, under the rules and defaults that came later."""

import shutil
from hashlib import sha256

import pytest
from running import ROOT

from fairpolicy import Project
from fairpolicy.schemas.policy import Policy

MODEL = "scorecard"


@pytest.fixture
def project():
    shutil.copy(ROOT / "tests/fixtures/format-1/older-rules.db", "ledger.db")
    project = Project(ledger="ledger.db")
    project.replace_lost_key(reason="It was not kept")
    return project


def stored_evidence(project, version):
    [verdict] = project.records(kind="verdict", version=version)
    (project.folder / "stored.json").write_bytes(project.record_file(verdict.index, "evidence.json"))
    return "stored.json"


def test_its_verdicts_replay_and_its_policies_keep_their_hashes(project):
    assert (project.replay().replayed, project.replay().outcome) == (3, "pass")
    for verdict in project.records(kind="verdict"):
        for name in ("policy-1.json", "policy-2.json"):
            policy = Policy.model_validate_json(project.record_file(verdict.index, name))
            assert sha256(policy.model_dump_json(indent=2).encode()).hexdigest() == verdict.files[name]


@pytest.mark.parametrize("checked_again", [False, True])
def test_a_new_rule_flags_a_version_and_never_bars_a_rollback_to_it(project, checked_again):
    if checked_again:
        assert project.check(stored_evidence(project, "1")).outcome == "fail"
    standing = project.standing(MODEL, "1")
    assert not standing
    assert [each.partition(" fails")[0] for each in standing.reasons] == ["calibration-each-group", "no-narrower-test"]
    assert not project.promote(MODEL, "1")
    assert project.rollback(MODEL).restored == "1"


def test_a_rule_that_the_bank_tightened_still_bars_it(project):
    (project.folder / "bank.yaml").write_text(
        "policy: bank\nextends: credit-fairness\nrules: [{id: support, at_least: 50000}]"
    )
    assert not Project(ledger="ledger.db", config={"policies": "bank.yaml"}).rollback(MODEL)


def test_a_released_bundle_of_estimated_groups_earns_no_new_promotion(project):
    assert [each.outcome for each in project.records(kind="verdict", version="3")] == ["pass"]
    assert not project.promote(MODEL, "3")
    verdict = project.check(stored_evidence(project, "3"))
    assert {reason.cause for result in verdict.results for reason in result.obstacles} == {"estimated-groups"}
    assert not project.promote(MODEL, "3")
