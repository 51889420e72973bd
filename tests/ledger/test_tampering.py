"""Every way of changing a database that verification must notice."""

import os
from pathlib import Path

import pytest
from ledgers import (
    add_notes,
    connection,
    intruder,
    ledger_at,
    log,
    read_ledger,
    save,
    succeed,
    verify,
    words,
    write_ledger,
)
from running import run

from fairpolicy.core.errors import InputError
from fairpolicy.ledger.audit.verify import Trust, verify_ledger
from fairpolicy.ledger.crypto.keyfile import read_or_make_key
from fairpolicy.ledger.crypto.merkle import leaf_hash
from fairpolicy.ledger.crypto.signed_note import Signer
from fairpolicy.ledger.log.records import seal
from fairpolicy.schemas.records.entry import Entry

COLUMNS = "entry, signature, position, kind, model, version, outcome, event_at"
INSERT = f"INSERT INTO fairpolicy_records ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"


@pytest.fixture(autouse=True)
def six_records(database):
    add_notes(5)
    save("key.txt", "ledger", "key")
    save("checkpoint.txt", "ledger", "checkpoint")


def row(position, location=None):
    with read_ledger(location) as ledger:
        return next(ledger.store.rows([position]))


def put(execute, new):
    execute("DELETE FROM fairpolicy_records WHERE position = ?", new.position)
    execute(INSERT, *new)


def assert_fails_at(index, cause, *arguments):
    found = verify(*arguments)
    assert (found["outcome"], found["first_bad_record"]) == ("fail", index)
    assert cause in found["message"]


def test_only_a_pinned_key_gives_a_pass():
    assert verify()["outcome"] == "inconclusive"
    assert verify("--checkpoint", "checkpoint.txt")["outcome"] == "inconclusive"
    add_notes(3)
    Path(os.environ["FAIRPOLICY_KEY"]).unlink()
    found = verify("--key", "key.txt", "--checkpoint", "checkpoint.txt")
    assert (found["outcome"], found["records"]) == ("pass", 9)


@pytest.mark.parametrize(("column", "position"), [("entry", 0), ("entry", 2), ("signature", 5)])
def test_each_changed_byte_of_a_record(column, position):
    original = getattr(row(position), column)
    with intruder() as execute, read_ledger() as ledger:
        for at in range(len(original)):
            changed = original[:at] + bytes([original[at] ^ (1 << at % 8)]) + original[at + 1 :]
            execute(f"UPDATE fairpolicy_records SET {column} = ? WHERE position = ?", changed, position)
            assert verify_ledger(ledger, Trust()).first_bad_record == position, at


@pytest.mark.parametrize(
    "change",
    [
        "kind = 'verdict'",
        "model = 'other'",
        "model = NULL",
        "version = '2'",
        "outcome = 'pass'",
        "event_at = '2001'",
    ],
)
def test_an_edited_search_column(change):
    with intruder() as execute:
        execute(f"UPDATE fairpolicy_records SET {change} WHERE position = 3")
    assert_fails_at(3, f'search column "{change.split()[0]}"')
    assert run("ledger", "log").exit_code == 2


def test_an_entry_edited_as_text(database):
    text = "entry" if database == "sqlite" else "convert_from(entry, 'UTF8')"
    edited = f"replace({text}, 'fail', 'pass')" + ("" if database == "sqlite" else "::bytea")
    with intruder() as execute:
        execute(f"UPDATE fairpolicy_records SET entry = {edited}, outcome = 'pass' WHERE position = 4")
    assert_fails_at(4, "signature does not match")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("UPDATE fairpolicy_files SET content = 'note 9'", "was changed"),
        ("DELETE FROM fairpolicy_files", "is missing"),
    ],
)
def test_a_stored_file_is_named_before_a_later_bad_record(statement, cause):
    digest = log()[2]["files"]["note.txt"]
    with intruder() as execute:
        execute(f"{statement} WHERE sha256 = ?", digest)
    assert f'"note.txt" {cause}' in words(run("ledger", "show", 2, "--file", "note.txt"))
    assert f'"note.txt" {cause}' in words(run("ledger", "export", "-o", "audit.zip"))
    assert not list(Path().glob("*audit.zip*"))
    with intruder() as execute:
        execute("DELETE FROM fairpolicy_records WHERE position = 4")
    assert_fails_at(2, f'"note.txt" {cause}')


def test_a_large_file_changed_in_its_last_byte():
    content = bytes(300_000)
    record = add_notes(1, files={"large.bin": content})
    assert verify()["outcome"] == "inconclusive"
    with intruder() as execute:
        execute(
            "UPDATE fairpolicy_files SET content = ? WHERE sha256 = ?",
            content[1:] + b"!",
            *record.files.values(),
        )
    assert_fails_at(6, "was changed")
    with pytest.raises(InputError, match="was changed"):
        add_notes(1, files={"large.bin": content})


@pytest.mark.parametrize("position", [0, 3])
def test_a_record_removed(position):
    with intruder() as execute:
        execute("DELETE FROM fairpolicy_records WHERE position = ?", position)
    assert_fails_at(position, "is missing")
    assert run("ledger", "checkpoint").exit_code == 2
    assert run("ledger", "export", "-o", "audit.zip").exit_code == 2


def test_records_reordered():
    second, third = row(2), row(3)
    with intruder() as execute:
        put(execute, second._replace(position=3))
        put(execute, third._replace(position=2))
    assert_fails_at(2, "record 3 stands in its place")


@pytest.mark.parametrize(("position", "named"), [(6, 6), (-1, 0)])
def test_a_record_repeated(position, named):
    with connection() as execute:
        execute(INSERT, *row(5)._replace(position=position))
    assert_fails_at(named, "record 5 stands in its place")


@pytest.mark.parametrize("position", [499, None])
def test_a_record_repeated_once_the_primary_key_is_gone(position):
    add_notes(494, files={})
    repeated = row(499)._replace(position=position)
    with connection() as execute:
        execute("CREATE TABLE copied AS SELECT * FROM fairpolicy_records")
        execute("DROP TABLE fairpolicy_records")
        execute("ALTER TABLE copied RENAME TO fairpolicy_records")
        execute(INSERT, *repeated)
    assert_fails_at(None, "repeated")


def test_a_record_from_another_ledger_under_the_same_key():
    other = ledger_at("other.db")
    add_notes(5, other)
    with intruder() as execute:
        put(execute, row(3, other))
    assert_fails_at(3, "another ledger")


def test_a_forged_record_is_neither_read_nor_built_upon():
    with read_ledger() as ledger:
        last = ledger.record(5)
    forged = Entry(**last.model_dump(exclude={"hash"})).but(index=6, previous=last.hash, outcome="pass")
    with connection() as execute:
        execute(INSERT, *seal(forged, Signer(last.origin, read_or_make_key(Path("forger.pem")))))
    assert_fails_at(6, "another key")
    assert run("ledger", "log", "--outcome", "pass").exit_code == 2
    with pytest.raises(InputError, match="record 6"):
        add_notes(1)


def test_the_tail_cut_off_and_then_written_anew():
    original = row(5)
    with intruder() as execute:
        execute("DELETE FROM fairpolicy_records WHERE position >= 4")
    pins = ("--key", "key.txt", "--checkpoint", "checkpoint.txt")
    for expected in ((4, "cut off"), (None, "rewritten")):
        succeed("ledger", "export", "-o", "whole.zip")
        succeed("ledger", "export", "-o", "partial.zip", "--model", "scorecard")
        for source in ([], ["whole.zip"], ["partial.zip"]):
            assert_fails_at(*expected, *source, *pins)
        add_notes(3)
    with intruder() as execute:
        put(execute, original)
    assert_fails_at(5, "does not follow")


def test_everything_signed_again_with_another_key(monkeypatch):
    with read_ledger() as ledger:
        records = list(ledger.records())
    monkeypatch.setenv("FAIRPOLICY_KEY", "forger.pem")
    forger, previous = Signer(records[0].origin, read_or_make_key(Path("forger.pem"))), None
    with intruder() as execute:
        for record in records:
            entry = Entry(**record.model_dump(exclude={"hash"})).but(previous=previous)
            if record.index == 0:
                entry = entry.but(body=entry.body | {"key": str(forger.key)})
            put(execute, sealed := seal(entry, forger))
            previous = leaf_hash(sealed.entry).hex()
    succeed("ledger", "export", "-o", "audit.zip")
    for source in ([], ["audit.zip"]):
        assert verify(*source)["outcome"] == "inconclusive"
        assert_fails_at(0, "signed again with another key", *source, "--key", "key.txt")
        assert_fails_at(None, "not signed by any key", *source, "--checkpoint", "checkpoint.txt")


def test_the_database_refuses_to_change_anything(database):
    statements = [
        "UPDATE fairpolicy_records SET outcome = 'pass'",
        "DELETE FROM fairpolicy_records",
        "UPDATE fairpolicy_files SET content = content",
        "DELETE FROM fairpolicy_files",
    ]
    for table in ("fairpolicy_records", "fairpolicy_files"):
        statements.append(
            f"REPLACE INTO {table} SELECT * FROM {table}" if database == "sqlite" else f"TRUNCATE {table}"
        )
    with connection() as execute:
        for statement in statements:
            with pytest.raises(Exception, match="append-only"):
                execute(statement)
    with write_ledger() as ledger:
        assert ledger.size == 6
