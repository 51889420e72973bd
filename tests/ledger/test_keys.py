import os
import stat
from pathlib import Path

import pytest
from ledgers import add_notes, intruder, log, read_ledger, save, succeed, unzip, verify, words
from running import run

from fairpolicy.core.errors import InputError


@pytest.fixture(autouse=True)
def three_records(database):
    add_notes(2)
    save("old.txt", "ledger", "key")
    save("checkpoint.txt", "ledger", "checkpoint")


def sources():
    succeed("ledger", "export", "-o", "whole.zip")
    succeed("ledger", "export", "-o", "partial.zip", "--model", "scorecard")
    return [], ["whole.zip"], ["partial.zip"]


def test_the_key_is_private_and_stays_out_of_the_export():
    key = Path(os.environ["FAIRPOLICY_KEY"])
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    sources()
    assert not any(key.read_bytes().splitlines()[1] in content for content in unzip("whole.zip").values())
    assert "is the private key" in run("ledger", "verify", "--key", key).stderr


def test_a_rotation_is_trusted_from_either_key(monkeypatch):
    save("new.txt", "ledger", "key", "--rotate-to", "new.pem")
    with pytest.raises(InputError, match="retired in record 3"):
        add_notes(1)
    monkeypatch.setenv("FAIRPOLICY_KEY", "new.pem")
    add_notes(1)
    assert succeed("ledger", "key").stdout == Path("new.txt").read_text() != Path("old.txt").read_text()
    for source in sources():
        for key in ("old.txt", "new.txt"):
            found = verify(*source, "--key", key, "--checkpoint", "checkpoint.txt")
            assert (found["outcome"], found["breaks"], len(found["keys"])) == ("pass", [], 2)
    assert len(log()) == 5
    for used in ("key.pem", "new.pem"):
        assert run("ledger", "key", "--rotate-to", used).exit_code == 2


@pytest.mark.parametrize("kept", [slice(64), slice(64, None)], ids=["old alone", "new alone"])
def test_a_rotation_needs_both_signatures(kept):
    succeed("ledger", "key", "--rotate-to", "new.pem")
    with read_ledger() as ledger, intruder() as execute:
        [rotation] = ledger.store.rows([3])
        execute("UPDATE fairpolicy_records SET signature = ? WHERE position = 3", rotation.signature[kept])
    assert verify()["first_bad_record"] == 3


def test_a_reader_follows_a_rotation_made_while_it_is_open(monkeypatch):
    with read_ledger() as ledger:
        assert len(list(ledger.records())) == 3
        succeed("ledger", "key", "--rotate-to", "new.pem")
        monkeypatch.setenv("FAIRPOLICY_KEY", "new.pem")
        add_notes(1)
        assert ledger.latest(kind="note").index == 4


def test_a_lost_or_different_key_stops_all_writing(monkeypatch):
    key = Path(os.environ["FAIRPOLICY_KEY"])
    key.unlink()
    with pytest.raises(InputError, match=r"there is no key in this file.*--lost"):
        add_notes(1)
    assert not key.exists()
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("FAIRPOLICY_LEDGER", "other.db")
        add_notes(1)
    for command in (["retention", 36], ["checkpoint"], ["export", "-o", "audit.zip"]):
        result = run("ledger", *command)
        assert (result.exit_code, "this is another key" in result.stderr) == (2, True)
    assert "warning" in succeed("ledger", "key").stderr
    key.write_text("not a key")
    assert "is not a signing key" in run("ledger", "checkpoint").stderr
    assert len(log()) == 3


def test_a_break_is_reported_ever_after(monkeypatch):
    assert "already" in run("ledger", "key", "--lost", "--reason", "A slip").stderr
    Path(os.environ["FAIRPOLICY_KEY"]).unlink()
    assert run("ledger", "key", "--lost").exit_code == 2
    save("new.txt", "ledger", "key", "--lost", "--reason", "The disk failed")
    succeed("ledger", "key", "--rotate-to", "newer.pem")
    monkeypatch.setenv("FAIRPOLICY_KEY", "newer.pem")
    add_notes(1)
    pins = {(): "inconclusive", ("old",): "fail", ("new",): "inconclusive", ("old", "new"): "pass"}
    for source in sources():
        for keys, outcome in pins.items():
            found = verify(*source, *(f"--key={key}.txt" for key in keys))
            assert found["outcome"] == outcome
            assert "The disk failed" in found["breaks"][0]
    assert "WITH A BREAK" in words(succeed("ledger", "verify", "--key", "old.txt", "--key", "new.txt"))
    assert b"BREAK" in unzip("partial.zip")["README.txt"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_key_and_checkpoint_that_came_by_mail(encoding):
    for name in ("old.txt", "checkpoint.txt"):
        text = "\n" + Path(name).read_text("utf-8").rstrip().replace("\n", " \r\n")
        Path(name).write_bytes(text.encode(encoding))
    assert verify("--key", "old.txt", "--checkpoint", "checkpoint.txt")["outcome"] == "pass"


def test_an_empty_or_wrong_file_is_never_taken_for_no_pin():
    Path("empty.txt").touch()
    Path("slip.txt").write_text(Path("old.txt").read_text().replace("fairpolicy", "fairpolicz"))
    for option, name in [
        *(("--key", name) for name in ("empty.txt", "slip.txt", "checkpoint.txt", "absent.txt")),
        *(("--checkpoint", name) for name in ("empty.txt", "old.txt")),
    ]:
        result = run("ledger", "verify", option, name)
        assert (result.exit_code, name in result.stderr) == (2, True)
