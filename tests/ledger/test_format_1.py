"""What was stored in format 1 opens in every later release. So does a backup."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from ledgers import add_notes, ledger_at, log, read_ledger, save, succeed, verify
from postgres import programs
from running import ROOT

from fairpolicy.ledger.log.store import Store

FIXTURE = ROOT / "tests/fixtures/format-1"
PINS = ("--key", FIXTURE / "keys.txt", "--checkpoint", FIXTURE / "checkpoint.txt")


@pytest.fixture
def old_ledger(database):
    shutil.copy(FIXTURE / "ledger.db", "ledger.db")
    if database == "postgresql":
        with read_ledger(ledger_at("ledger.db")) as old, closing(Store(ledger_at().location)) as new, new.locked():
            hashes = list({digest for record in old.records() for digest in record.files.values()})
            new.migrate()
            new.insert(list(old.store.all_rows(old.size)), dict(old.store.files(hashes)))


@pytest.mark.parametrize(("name", "records"), [("whole.zip", 33), ("partial.zip", 19)])
def test_an_export_verifies(name, records):
    found = verify(FIXTURE / name, *PINS)
    assert (found["outcome"], found["records"], len(found["keys"]), len(found["breaks"])) == ("pass", records, 3, 1)


def test_the_ledger_verifies_replays_and_takes_more(old_ledger):
    assert verify(*PINS)["outcome"] == "pass"
    assert "replayed: 2. Different now: 0" in succeed("ledger", "replay").stdout
    [live] = json.loads(succeed("model", "show", "scorecard", "--at", "2999-01-01", "--format", "json").stdout)["live"]
    assert (live["version"], live["by"], live["verdict"]["index"]) == ("1", "rollback", 6)
    dossier = json.loads(succeed("model", "show", "scorecard", "2", "--format", "json").stdout)["dossier"]
    assert dossier["mitigation"]["cost_in_utility"].endswith("5 000 €.")
    assert (dossier["retention_months"], len(dossier["holds"])) == (120, 1)
    assert (len(dossier["waivers"]), dossier["split"]["held_out"]["counts"]["rows"]) == (1, 60_000)
    incidents = json.loads(succeed("monitor", "status", "--format", "json").stdout)["incidents"]
    assert [each["state"] for each in incidents] == ["firing", "firing"]
    succeed("report", "dashboard", "--quarter", "2026Q1", "--model", "watched", "--no-record")

    save("new.txt", "ledger", "key", "--lost", "--reason", "It was not kept")
    succeed("ledger", "export", "-o", "audit.zip")
    assert verify("audit.zip", *PINS, "--key", "new.txt")["records"] == 34


def test_a_restored_backup_works_and_an_old_one_shows(database, request, monkeypatch):
    if database == "postgresql":
        server = request.getfixturevalue("postgres_server")
        monkeypatch.setenv("FAIRPOLICY_LEDGER", server.new_database())
    place = os.environ["FAIRPOLICY_LEDGER"]
    add_notes(2)
    save("then.txt", "ledger", "checkpoint")
    if database == "postgresql":
        restored = server.new_database()
        subprocess.run([programs() / "pg_dump", "-Fc", "-f", "backup", place], check=True)
        subprocess.run([programs() / "pg_restore", "-d", restored, "backup"], check=True)
    else:
        restored = str(Path("backup").absolute())
        with closing(sqlite3.connect(place)) as source, closing(sqlite3.connect(restored)) as backup:
            source.backup(backup)
    add_notes(1)
    save("now.txt", "ledger", "checkpoint")
    key = ("--key", save("key.txt", "ledger", "key"))

    monkeypatch.setenv("FAIRPOLICY_LEDGER", restored)
    assert verify(*key, "--checkpoint", "then.txt")["outcome"] == "pass"
    assert verify(*key, "--checkpoint", "now.txt")["first_bad_record"] == 3
    add_notes(1)
    assert (len(log()), verify(*key, "--checkpoint", "now.txt")["outcome"]) == (4, "fail")
