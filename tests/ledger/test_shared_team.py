"""Readers in one process share what they learnt of a team, which must hide nothing from them."""

import sqlite3
from contextlib import closing, suppress

import pytest
from teams import enrol, person, start_team

from fairpolicy import InputError, Project
from fairpolicy.ledger.log.store import RECORDS
from fairpolicy.registry.people import remove


def names():
    return [each.name for each in Project().people().people]


def test_a_write_that_is_undone_leaves_no_trace_and_one_that_is_kept_shows():
    start_team("modeller")
    before = names()
    with suppress(ZeroDivisionError), person("admin").ledger.write() as ledger:
        remove(ledger, "modeller", None)
        assert len(ledger.team.people) == 2
        raise ZeroDivisionError
    assert names() == before
    enrol("reader", "reader")
    assert names() == [*before, "reader"]


def test_a_record_that_is_changed_after_it_was_read_is_noticed():
    start_team("modeller")
    assert "modeller" in names()
    with closing(sqlite3.connect(".fairpolicy/ledger.db")) as database, database:
        for (trigger,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f"DROP TRIGGER {trigger}")
        table = RECORDS.name
        database.execute(
            f"UPDATE {table} SET signature = zeroblob(64) WHERE position = (SELECT max(position) FROM {table})"
        )
    with pytest.raises(InputError, match="record"):
        names()
