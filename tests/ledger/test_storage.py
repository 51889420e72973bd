"""Appending and reading, where the ledger is, and its schema."""

import json
import os
import socket
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ledgers import AnyBody, add_notes, connection, ledger_at, log, read_ledger, succeed, verify, words, write_ledger
from running import run

from fairpolicy.core.errors import InputError
from fairpolicy.core.time import parse_span
from fairpolicy.ledger import migrations

MARCH = datetime(2020, 3, 1, tzinfo=UTC)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(-1e15, 1e15) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


def test_any_body_and_file_come_back_as_they_went_in(database):
    @given(VALUES, st.text(), st.binary())
    def round_trip(value, summary, content):
        with write_ledger() as ledger:
            written = ledger.append("note", summary, AnyBody({"value": value}), files={"a": content})
        with read_ledger() as ledger:
            assert ledger.latest() == written
            assert (written.body, ledger.file(written, "a")) == ({"value": value}, content)

    round_trip()
    succeed("ledger", "export", "-o", "audit.zip")
    assert verify()["outcome"] == "inconclusive"


def test_a_transaction_reads_its_own_records_and_is_kept_whole_or_not_at_all(database):
    def two_records_then_a_fault():
        with write_ledger() as ledger:
            first = ledger.append("incident", "Opened", files={"a": b"a"})
            assert ledger.latest(kind="incident") == first
            ledger.append("alert", "Queued", refers_to=[first.index])
            raise KeyError

    add_notes(1)
    with pytest.raises(KeyError):
        two_records_then_a_fault()
    assert len(log()) == 2
    with connection() as execute:
        assert execute("SELECT count(*) FROM fairpolicy_files").fetchone()[0] == 1


def test_a_failed_statement_that_was_ignored_commits_nothing(database):
    def ignore_a_failure():
        with write_ledger() as ledger:
            ledger.append("note", "Lost")
            with pytest.raises(InputError):
                ledger.store.insert(list(ledger.store.rows([0])), {})

    add_notes(1)
    with pytest.raises(InputError, match="earlier step"):
        ignore_a_failure()
    assert len(log()) == 2


def test_a_file_is_stored_once(database):
    add_notes(3, files={"a.json": b"{}", "b.json": b"{}"})
    with connection() as execute:
        assert execute("SELECT count(*) FROM fairpolicy_files").fetchone()[0] == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"model": "a\x00b"},
        {"model": "m" * 201},
        {"version": "\udcff"},
        {"body": AnyBody({"x": float("nan")})},
        {"body": AnyBody({"x": "y" * 1_000_000})},
        {"body": AnyBody({"x": json.loads("[" * 300 + "]" * 300)})},
    ],
    ids=["control", "long", "surrogate", "nan", "large", "deep"],
)
def test_what_could_not_be_read_back_is_refused(database, bad):
    add_notes(1)
    with pytest.raises(InputError), write_ledger() as ledger:
        ledger.append("note", "Bad", **bad)
    assert verify()["records"] == 2


def test_searching(database):
    add_notes(1, event_at=MARCH)
    add_notes(1, event_at=MARCH.astimezone(timezone(timedelta(hours=-5))) + timedelta(days=1), version="2")
    add_notes(1, model="other", outcome="pass", version=None)

    def found(*filters):
        return [each["index"] for each in log(*filters)]

    assert found("--model", "scorecard") == [1, 2]
    assert found("--model", "scorecard", "--model-version", "2") == [2]
    assert found("--kind", "note", "--last", 2) == [2, 3]
    assert found("--outcome", "pass") == [3]
    assert found("--until", "2020-03-01") == [1]
    assert found("--since", "2020/03/02", "--until", "2020-03-01T19:00-05:00") == [2]
    assert found("--model", "\udcff") == []
    assert 'Did you mean "note"?' in run("ledger", "log", "--kind", "notes").stderr
    assert log()[1]["recorded_at"] > "2024" > log()[1]["event_at"]
    assert "Record 2" in succeed("ledger", "show", "--model", "scorecard").stdout
    assert succeed("ledger", "show", 1, "--file", "note.txt").stdout == "note 1"
    for wrong in (
        ["show", 9],
        ["show", 10**30],
        ["show", 1, "--file", "x"],
        ["log", "--since", "01/02/2020"],
    ):
        assert run("ledger", *wrong).exit_code == 2


def test_reading_spans_many_pages(database):
    add_notes(520)
    assert [each["index"] for each in log()] == list(range(521))
    assert verify()["records"] == 521


def test_text_cannot_steer_the_terminal(database):
    with write_ledger() as ledger:
        ledger.append("note", "\x1b[2J", AnyBody({"\x1b": "\x9b"}), model="\u202e\x9b")
    for command in ("log", "show"):
        assert not set(succeed("ledger", command).stdout) & {"\x1b", "\x9b", "\u202e"}


def test_retention_is_declared(database):
    succeed("ledger", "retention", 120)
    assert succeed("ledger", "retention").stdout == "120 months\n"
    assert run("ledger", "retention", 0).exit_code == 2


@pytest.mark.parametrize("command", ["verify", "log", "key", "checkpoint", "export -o a.zip", "key --rotate-to k"])
def test_no_ledger_is_unusable_input_and_none_is_made(database, command):
    result = run("ledger", *command.split())
    assert (result.exit_code, "no ledger" in result.stderr) == (2, True)
    assert not list(Path().iterdir())


def test_the_default_key_lies_away_from_the_ledger():
    add_notes(1)
    assert [str(path) for path in Path().rglob("*.*") if path.is_file()] == [".fairpolicy/ledger.db"]
    assert Path(os.environ["XDG_CONFIG_HOME"], "fairpolicy", "signing-key.pem").exists()


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_file_that_is_no_ledger(monkeypatch, content):
    Path("a ledger?.db").write_bytes(content)
    monkeypatch.setenv("FAIRPOLICY_LEDGER", "a ledger?.db")
    result = run("ledger", "verify")
    assert (result.exit_code, "a ledger?.db" in result.stderr) == (2, True)
    assert Path("a ledger?.db").read_bytes() == content


def test_a_role_that_can_only_select_and_insert_is_enough(postgres_server, monkeypatch):
    owner = postgres_server.new_database()
    monkeypatch.setenv("FAIRPOLICY_LEDGER", owner)
    add_notes(1)
    with connection() as execute:
        execute("CREATE ROLE ledger_writer LOGIN")
        execute("GRANT SELECT, INSERT ON fairpolicy_records, fairpolicy_files, fairpolicy_schema TO ledger_writer")
    monkeypatch.setenv("FAIRPOLICY_LEDGER", owner.replace("postgres@", "ledger_writer@"))
    add_notes(1)
    assert verify()["records"] == 3


def test_a_sqlite_url_is_a_path(tmp_path):
    assert ledger_at(f"sqlite:///{tmp_path}/a.db").location.database == tmp_path / "a.db"
    assert ledger_at("sqlite:///a.db").location.database == Path("a.db")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://bank:hunter2@127.0.0.1:{port}/ledger",
        "postgres://bank@127.0.0.1:{port}/ledger?password=hunter2",
        "postgresql://bank:x@hunter2@127.0.0.1:{port}/ledger",
        "postgresql://bank:hunter2",
        "mysql://bank:hunter2@127.0.0.1:{port}/ledger",
        "host=127.0.0.1 password=hunter2",
        "sqlite://",
    ],
)
def test_an_unusable_url_is_refused_without_its_password(monkeypatch, url):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("FAIRPOLICY_LEDGER", url.format(port=deaf.getsockname()[1]))
        result = run("ledger", "retention", 36)
    assert (result.exit_code, "hunter2" in result.output) == (2, False)


def test_a_later_schema_is_migrated_to_and_refused_by_this_release(database, monkeypatch):
    add_notes(2)
    with connection() as execute:
        assert execute("SELECT version_num FROM fairpolicy_schema").fetchone()[0] == migrations.LATEST
    Path("later").mkdir()
    Path("later/next.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'next', '{migrations.LATEST}'\n"
        "def upgrade(): op.execute('ALTER TABLE fairpolicy_records ADD COLUMN added TEXT')\n"
    )
    with monkeypatch.context() as later:
        later.setattr(migrations, "LATEST", "next")
        later.setattr(migrations, "FOLDERS", [*migrations.FOLDERS, str(Path("later").absolute())])
        assert verify()["records"] == 3
    with connection() as execute:
        assert len(execute("SELECT added FROM fairpolicy_records").fetchall()) == 3
    assert "later fairpolicy" in words(run("ledger", "log"))


@pytest.mark.parametrize(
    ("text", "start", "seconds"),
    [
        ("2020-03-01", 0, 86400),
        ("20200301", 0, 86400),
        (" 2020-03-01 01:00 ", 3600, 1),
        ("2020-03-01t02:00:00+01:00", 3600, 1),
    ],
)
def test_dates_as_typed(text, start, seconds):
    assert parse_span(text) == (MARCH + timedelta(seconds=start), MARCH + timedelta(seconds=start + seconds))
