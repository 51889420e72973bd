"""`check` and the ledger: recording, reading the dossier, and replay."""

import json
import os
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest
from ledgers import log, succeed, words
from releases import MODEL, UNFAIR_CUTOFF, check, evidence, register
from running import run

import fairpolicy
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.registry import verdicts
from fairpolicy.registry.stored_policies import policy_content
from fairpolicy.schemas.policy import Policy


def test_a_verdict_is_recorded_with_its_inputs_stored_once(database):
    register()
    printed = json.loads(check("1", "--format", "json").stdout)
    digest = sha256(Path("evidence.json").read_bytes()).hexdigest()
    Path("evidence.json").write_text(json.dumps(json.loads(Path("evidence.json").read_text())))
    assert "record 6" in succeed("check", "evidence.json").stderr
    assert fairpolicy.check(evidence())
    assert fairpolicy.check(evidence(), record=False)
    first, *others = log("--kind", "verdict")
    assert (first["model"], first["version"], first["outcome"], first["refers_to"]) == (
        MODEL,
        "1",
        "pass",
        [1, 2, 3, 4],
    )
    assert [each["files"] for each in others] == [first["files"]] * 2
    assert first["files"]["evidence.json"] == digest
    assert set(first["files"]) == {"evidence.json", "policy-1.json", "policy-2.json", "dossier.json", "verdict.json"}
    assert json.loads(succeed("ledger", "show", 5, "--file", "verdict.json").stdout) == printed


def test_no_record_reads_the_dossier_and_needs_no_key(database):
    assert check("1", "--no-record").exit_code == 3
    assert not Path(os.environ["FAIRPOLICY_KEY"]).exists()
    register()
    Path(os.environ["FAIRPOLICY_KEY"]).unlink()
    assert check("1", "--no-record").exit_code == 0
    assert len(log()) == 5


def test_a_verdict_that_cannot_be_recorded_is_not_given(database):
    register()
    Path(os.environ["FAIRPOLICY_KEY"]).unlink()
    result = check()
    assert (result.exit_code, result.stdout) == (2, "")
    with pytest.raises(fairpolicy.InputError, match="key"):
        fairpolicy.check(evidence())


def test_a_ledger_that_cannot_be_made(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("FAIRPOLICY_LEDGER", "file/ledger.db")
    result = check()
    assert (result.exit_code, result.stdout, "file/ledger.db" in result.stderr) == (2, "", True)


def test_several_bundles_are_recorded_together_or_not_at_all(database):
    register()
    for name, version in (("a.json", "1"), ("b.json", "2"), ("long.json", "2" * 300)):
        evidence(version).save(name)
    assert run("check", "a.json", "long.json").exit_code == 2
    assert run("check", "a.json", "b.json").exit_code == 3
    assert [each["outcome"] for each in log("--kind", "verdict")] == ["pass", "inconclusive"]


def test_only_the_libraries_that_are_needed_are_loaded():
    def loaded(*options):
        command = [sys.executable, "-X", "importtime", "-c", "from fairpolicy.cli.main import main; main()"]
        done = subprocess.run([*command, "check", "evidence.json", *options], capture_output=True, text=True)
        assert done.returncode == 3
        names = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        return names & {"sqlalchemy", "cryptography", "alembic", "psycopg"}

    evidence().save("evidence.json")
    assert loaded("--no-record") == set()
    assert [*Path().iterdir(), *Path(os.environ["XDG_CONFIG_HOME"]).iterdir()] == [Path("evidence.json")]
    check()
    assert loaded() == {"sqlalchemy", "cryptography"}


def test_replay_uses_the_dossier_and_policies_of_the_day(database):
    succeed("ledger", "retention", 36)
    assert run("ledger", "replay").exit_code == 2
    check()
    register()
    Path("own.yaml").write_text("policy: own\nextends: credit-fairness\n")
    check("1", "--policy", "own.yaml", "--policy", "credit-governance", cutoff=UNFAIR_CUTOFF)
    Path("own.yaml").unlink()
    check()
    succeed("ledger", "retention", 12)
    assert json.loads(succeed("ledger", "replay", "--format", "json").stdout)["replayed"] == 3


@pytest.mark.parametrize(
    ("change", "reported"),
    [
        ({"message": "Other words", "title": "Another title"}, None),
        ({"outcome": "fail"}, "four-fifths (sex): outcome was pass, and is now fail"),
        ({"value": 0.5}, "and is now 0.5"),
        ({"rule": "other"}, "four-fifths (sex) is judged only in the record"),
    ],
)
def test_replay_reports_an_engine_that_now_judges_otherwise(database, monkeypatch, change, reported):
    def later_engine(*inputs):
        verdict = engine(*inputs)
        return verdict.but(results=[verdict.results[0].but(**change), *verdict.results[1:]])

    check()
    engine = verdicts.judge
    monkeypatch.setattr(verdicts, "judge", later_engine)
    result = run("ledger", "replay")
    assert result.exit_code == (1 if reported else 0)
    assert (reported or "Different now: 0") in words(result)


def test_a_policy_is_compared_by_content_even_after_its_model_gains_a_field():
    class LaterPolicy(Policy):
        tick_hours: int = 1

    policy = load_policy("credit-fairness")
    stored, today = LaterPolicy.model_validate_json(policy.model_dump_json()), LaterPolicy(**dict(policy))
    reworded = today.but(name="ours", version="9", rules=[rule.but(title="Ours") for rule in reversed(today.rules)])
    content = policy_content
    assert content(stored) == content(today) == content(reworded)
    assert content(stored) != content(today.but(tick_hours=2))
    assert content(stored) != content(today.but(evidence=today.evidence.but(set_aside_below=500)))
