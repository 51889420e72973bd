"""Ledgers for tests: on each database, and open to an intruder's edits."""

import json
import os
import sqlite3
import zipfile
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from running import run

from fairpolicy import Project


def ledger_at(place=None, key=None):
    """By default the one that the environment names."""
    return Project(ledger=place, key=key).ledger


def read_ledger(ledger=None):
    return (ledger or ledger_at()).read()


def write_ledger(ledger=None, at=None):
    """`at` is the time that its clock shows."""
    ledger = ledger or ledger_at()
    return (replace(ledger, clock=lambda: at) if at else ledger).write()


class AnyBody(dict):
    """The body of a kind of record that the product does not know."""

    def model_dump(self, mode):
        return dict(self)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path, monkeypatch):
    """Points the product at an empty database of each kind in turn, and at a key that is not made yet."""
    on_server = request.param == "postgresql"
    place = request.getfixturevalue("postgres_url") if on_server else str(tmp_path / "ledger.db")
    monkeypatch.setenv("FAIRPOLICY_LEDGER", place)
    monkeypatch.setenv("FAIRPOLICY_KEY", str(tmp_path / "key.pem"))
    return request.param


@contextmanager
def connection():
    """Yields a function that runs SQL on the ledger's database, past the product. `?` marks a value."""
    place = os.environ["FAIRPOLICY_LEDGER"]
    if "://" in place:
        import psycopg

        with psycopg.connect(place, autocommit=True) as server:
            yield lambda statement, *values: server.execute(statement.replace("?", "%s"), values or None)
    else:
        with closing(sqlite3.connect(place, isolation_level=None)) as file:
            file.execute("PRAGMA synchronous = OFF")
            yield lambda statement, *values: file.execute(statement, values)


@contextmanager
def intruder():
    """A connection with the database's own guards taken off, as its administrator could."""
    with connection() as execute:
        if "://" in os.environ["FAIRPOLICY_LEDGER"]:
            execute("SET session_replication_role = replica")
        else:
            for (name,) in execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
                execute(f"DROP TRIGGER {name}")
        yield execute


def add_notes(count, location=None, **fields):
    """Appends records of a kind that the product does not know, each with a file of its own."""
    with write_ledger(location) as ledger:
        for _ in range(count):
            files = {"note.txt": f"note {ledger.size}".encode()}
            given = {"model": "scorecard", "version": "1", "outcome": "fail", "files": files} | fields
            record = ledger.append("note", "A note", AnyBody(amount=1.5), **given)
    return record


def succeed(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.output
    return result


def save(name, *arguments):
    """Runs a command, and keeps what it prints in a file."""
    Path(name).write_bytes(succeed(*arguments).stdout_bytes)
    return name


def words(result):
    """All that a command printed, without its line breaks."""
    return " ".join(result.output.split())


def verify(*arguments):
    result = run("ledger", "verify", *arguments, "--format", "json")
    assert result.exit_code != 2, result.output
    found = json.loads(result.stdout)
    assert result.exit_code == {"pass": 0, "fail": 1, "inconclusive": 3}[found["outcome"]]
    return found


def log(*arguments):
    return json.loads(succeed("ledger", "log", *arguments, "--format", "json").stdout)


def unzip(path="audit.zip"):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezip(files, path="changed.zip"):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path
