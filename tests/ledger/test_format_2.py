"""What was stored in format 2 opens in every later release."""

import json
import shutil

import pytest
from running import ROOT

from fairpolicy import Project

FIXTURE = ROOT / "tests/fixtures/format-2"
PINS = {"keys": FIXTURE / "keys.txt", "checkpoints": FIXTURE / "checkpoint.txt"}


@pytest.mark.parametrize("name", ["whole.zip", "partial.zip"])
def test_an_export_verifies(name):
    assert Project().verify(FIXTURE / name, **PINS).outcome == "pass"


def test_the_ledger_verifies_replays_and_keeps_its_incidents():
    project = Project(ledger=shutil.copy(FIXTURE / "ledger.db", "ledger.db"))
    assert project.verify(**PINS).outcome == "pass"
    assert (project.replay().replayed, project.replay().outcome) == (3, "pass")
    assert project.standing("scorecard").version == "1"
    assert [each.state for each in project.monitor_status("watched").incidents] == ["firing", "firing"]
    assert project.dashboard("2026Q1", model="watched", record=False)

    last = project.records(kind="verdict")[-1].index
    files = {it: json.loads(project.record_file(last, f"{it}.json")) for it in ("evidence", "policy-1", "verdict")}
    assert [each["format_version"] for each in files.values()] == [2, 2, 2]
    parity = [each for each in files["verdict"]["results"] if each["rule"] == "demographic-parity"]
    assert [each.get("segment") for each in parity if each["linear_value"]] == [None, "card", "loan"]
