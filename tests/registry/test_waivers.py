"""A waiver covers what it names, while it is in force, and nothing else."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from counts import NOW, decisions, evidence_of
from ledgers import succeed, write_ledger
from releases import MODEL, register
from running import run

import fairpolicy
from fairpolicy.engine.judge import judge
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.registry import waivers
from fairpolicy.registry.standing import assess
from fairpolicy.registry.verdicts import record_verdict
from fairpolicy.schemas.evidence import ModelIdentity
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.waiver import Waiver

DAY, INSTANT = timedelta(days=1), timedelta(microseconds=1)
RATIO_OF_THREE_QUARTERS = {"a": (600, 1000), "b": (800, 1000)}
TERMS = {"model": "card", "version": "1", "rule": "four-fifths", "attribute": "group", "worst": 0.75}
SIGNED = {"approver": "Head of Model Risk", "reason": "Retraining is under way."}
GRANT = {"--rule": "four-fifths", "--attribute": "Group", "--worst": "75%", "--days": "30"}
GRANT |= {f"--{key}": value for key, value in SIGNED.items()}


@pytest.fixture(autouse=True)
def one_rule():
    Path("fairpolicy.yaml").write_text("policies: [bank.yaml]\n")
    Path("bank.yaml").write_text(
        "policy: bank\nrules: [{id: four-fifths, metric: disparate_impact_ratio, at_least: 0.8}]"
    )


def bundle(groups=RATIO_OF_THREE_QUARTERS, version="1", more=()):
    evidence = evidence_of([*decisions(**groups), *more]).but(model=ModelIdentity(name="card", version=version))
    Path("evidence.json").write_text(evidence_json(evidence))
    return evidence


def judged(evidence, **changes):
    dates = {"record": 7, "granted_at": NOW - DAY, "expires_at": NOW + DAY}
    waiver = Waiver(**TERMS | SIGNED | dates | {"metric": "disparate_impact_ratio"} | changes)
    return judge(evidence, [load_policy("bank.yaml")], Dossier(waivers=[waiver]), NOW)


def grant(version="1", **changes):
    options = GRANT | {f"--{key}": value for key, value in changes.items()}
    return run("waiver", "grant", "card", version, *(part for pair in options.items() if pair[1] for part in pair))


@pytest.mark.parametrize("changes", [{}, {"expires_at": NOW + INSTANT}, {"granted_at": NOW}, {"revoked_at": NOW + DAY}])
def test_a_value_exactly_as_bad_as_the_waiver_covers_is_waived_and_stays_visible(changes):
    verdict = judged(bundle(), **changes)
    [result] = verdict.results
    assert (verdict.outcome, result.outcome, result.value, result.waiver.record) == ("pass", "waived", 0.75, 7)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"expires_at": NOW}, "counted only through 2025-12-31"),
        ({"revoked_at": NOW}, "is revoked"),
        ({"worst": 0.7501}, "covers no value worse than 0.7501"),
        ({"worst": None, "causes": ["small-group", "noise"]}, "does not cover a failure"),
        ({"metric": "demographic_parity_difference"}, "no longer measures"),
        ({"granted_at": NOW + INSTANT}, None),
        ({"version": "2"}, None),
        ({"model": "loan"}, None),
        ({"rule": "demographic-parity"}, None),
        ({"attribute": "sex"}, None),
        ({"attribute": None}, None),
    ],
)
def test_any_other_waiver_waives_nothing(changes, said):
    verdict = judged(bundle(), **changes)
    assert (verdict.outcome, verdict.results[0].waiver) == ("fail", None)
    assert said in verdict.results[0].message if said else "aiver" not in verdict.results[0].message


def test_an_inconclusive_result_is_waived_only_if_every_cause_is_named():
    evidence = bundle({"a": (40, 50), "b": (800, 1000)}, more=[(None, 1, None, None, 1000)])
    assert judged(evidence).outcome == "inconclusive"
    assert judged(evidence, worst=None, causes=["small-group"]).outcome == "inconclusive"
    assert judged(evidence, worst=None, causes=["small-group", "unknown-groups"]).outcome == "pass"


def test_waiving_a_value_does_not_also_waive_missing_evidence():
    evidence = bundle(RATIO_OF_THREE_QUARTERS | {"c": (35, 50)})
    assert judged(evidence).outcome == "fail"
    assert "does not cover small-group" in judged(evidence).results[0].message
    assert judged(evidence, causes=["small-group"]).outcome == "pass"


def test_a_waiver_shows_in_every_format_and_in_the_export():
    bundle()
    assert run("check", "evidence.json").exit_code == 1
    assert grant().exit_code == 0
    for form in ("table", "json", "junit", "markdown"):
        result = run("check", "evidence.json", "--format", form)
        assert result.exit_code == 0
        assert "Waived by Head of Model Risk" in " ".join(result.stdout.split())
        assert "0.750" in result.stdout
    assert "but for what is waived" in run("check", "evidence.json").stdout
    assert "Waived by Head of Model Risk" in repr(fairpolicy.check("evidence.json"))
    succeed("ledger", "export", "-o", "audit.zip", "--model", "card")
    with zipfile.ZipFile(io.BytesIO(Path("audit.zip").read_bytes())) as export:
        [sheet] = (export.read(name).decode() for name in export.namelist() if name.endswith(".csv"))
    assert "Waived four-fifths (group) through" in sheet
    assert "Waived: four-fifths (group)" in sheet


def test_revoking_ends_it_and_old_verdicts_replay_under_the_waivers_of_their_day():
    bundle()
    run("check", "evidence.json")
    grant()
    [listed] = json.loads(run("waiver", "list", "--format", "json").stdout)
    assert listed["state"] == "in force"
    assert run("check", "evidence.json").exit_code == 0
    succeed("waiver", "revoke", listed["record"], "--reason", "The gap grew.")
    assert run("check", "evidence.json").exit_code == 1
    assert "is revoked" in run("waiver", "list").stdout
    assert "already" in run("waiver", "revoke", listed["record"], "--reason", "Again.").stderr
    assert "not a waiver" in run("waiver", "revoke", 1, "--reason", "A slip.").stderr
    assert run("ledger", "replay").exit_code == 0


def test_an_expired_waiver_still_holds_for_a_replay_but_no_longer_for_standing():
    evidence, policies, then = bundle(), [load_policy("bank.yaml")], datetime.now(UTC) - 100 * DAY
    with write_ledger(at=then) as ledger:
        outcomes = [record_verdict(ledger, evidence, policies)[0].outcome]
    with write_ledger(at=then + DAY) as ledger:
        waivers.grant(ledger, TERMS | SIGNED | {"expires_at": then + 30 * DAY}, policies, PolicySet.shipped())
    with write_ledger(at=then + 2 * DAY) as ledger:
        outcomes.append(record_verdict(ledger, evidence, policies)[0].outcome)
        today = assess(ledger, "card", "1", PolicySet(policies, []), datetime.now(UTC)).standing
    assert outcomes == ["fail", "pass"]
    assert any("counted only until" in reason for reason in today.reasons)
    assert run("ledger", "replay").exit_code == 0
    assert run("check", "evidence.json").exit_code == 1
    assert "is expired" in run("waiver", "list", "card").stdout


def test_another_version_is_not_waived():
    bundle()
    run("check", "evidence.json")
    grant()
    bundle(version="2")
    assert run("check", "evidence.json").exit_code == 1


def test_the_last_day_counts_in_full_and_a_waiver_that_is_not_enough_says_so():
    bundle()
    run("check", "evidence.json")
    last = datetime.now(UTC).date() + 100 * DAY
    result = grant(days=None, expires=last, worst="0.78")
    assert f"through {last}" in result.stdout
    assert "not enough for the latest verdict" in result.stderr
    assert json.loads(run("waiver", "list", "--format", "json").stdout)[0]["expires_at"] == f"{last + DAY}T00:00:00Z"


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"version": "11"}, 'Did you mean "card 1"?'),
        ({"rule": "four-fifth"}, 'Did you mean "four-fifths"?'),
        ({"attribute": "grup"}, 'Did you mean "group"?'),
        ({"attribute": None}, "needs --attribute"),
        ({"worst": None}, "say what the waiver covers"),
        ({"worst": "75"}, "Did you mean 0.75?"),
        ({"worst": "0.8"}, "would waive nothing"),
        ({"worst": "nan"}, "finite"),
        ({"cause": "small"}, 'Did you mean "small-group"?'),
        ({"cause": "not-registered"}, "cannot be"),
        ({"days": None}, "needs one expiry"),
        ({"expires": "2099-01-01"}, "needs one expiry"),
        ({"days": None, "expires": "2020-01-01"}, "which is past"),
        ({"days": None, "expires": "03/04/2099"}, "Write the year first"),
        ({"approver": "TBD"}, "needs a real --approver"),
        ({"reason": " "}, "a real --reason"),
        ({"policy": "credit-governance", "rule": "matches-registration", "attribute": None}, "no value to waive"),
        ({"policy": "credit-production", "rule": "sustained-breach", "attribute": None}, "cannot be waived"),
    ],
)
def test_a_waiver_that_could_never_count_is_refused_and_not_recorded(changes, said):
    bundle()
    run("check", "evidence.json")
    result = grant(**changes)
    assert result.exit_code == 2
    assert said in result.stderr
    assert json.loads(run("waiver", "list", "--format", "json").stdout) == []


def test_the_worst_value_of_a_waiver_bounds_both_estimates():
    rows = {"a": [0.8, 0.8, 0.2, 0.2], "b": [0.2, 0.2, 0.8, 0.8], "d": [1, 0, 1, 0], "n": [7200, 2800, 6300, 3700]}
    columns = {"approved": "d=1", "count": "n", "group_probabilities": "race=a,b", "model": MODEL, "model_version": "1"}
    project, outcomes = fairpolicy.Project(), []
    Path("fairpolicy.yaml").write_text("policies: [credit-fairness]\n")
    register("1")
    for worst in (0.11, 0.16):
        terms = {"approver": "Chief Risk Officer", "reason": "A pilot", "days": 30, "causes": "estimated-groups"}
        project.grant_waiver(MODEL, "1", rule="demographic-parity", attribute="race", worst=worst, **terms)
        verdict = project.check(project.measure(pd.DataFrame(rows), **columns))
        outcomes += [each.outcome for each in verdict.results if each.rule == "demographic-parity"]
    assert outcomes == ["inconclusive", "waived"]
