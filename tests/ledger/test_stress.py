"""Real processes that race, are killed, and run out of disk. They are forked, which is quick."""

import os
import resource
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import writers
from ledgers import AnyBody, add_notes, ledger_at, log, save, verify, write_ledger
from postgres import programs, running_server
from running import need
from writers import append_and_acknowledge, fork, load_before_forking

from fairpolicy.core.errors import InputError


@pytest.fixture(autouse=True)
def loaded_before_forking():
    load_before_forking()


def assert_nothing_lost(at_least):
    acknowledged, records = Path("acknowledged").read_text().split(), log()
    assert len(acknowledged) >= at_least
    assert set(acknowledged) <= {each["hash"] for each in records}
    kinds = Counter(each["kind"] for each in records)
    assert (kinds["ledger-created"], kinds["first"]) == (1, kinds["second"])
    found = verify("--key", save("key.txt", "ledger", "key"))
    assert (found["outcome"], len(found["keys"])) == ("pass", 1)


def test_eight_writers_from_first_use(database):
    gate, opener = os.pipe()

    def write():
        os.read(gate, 1)
        for _ in range(10):
            append_and_acknowledge()
            with write_ledger() as ledger:
                last = ledger.latest(kind="count")
                ledger.append("count", "One more", AnyBody({"count": last.body["count"] + 1 if last else 1}))

    children = [fork(write) for _ in range(8)]
    os.write(opener, bytes(8))
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 8
    assert_nothing_lost(80)
    assert [each["body"]["count"] for each in log("--kind", "count")] == list(range(1, 81))


def test_ledgers_that_are_made_at_once_share_one_key():
    places = [ledger_at(f"{number}.db", "keys/shared.pem") for number in range(8)]
    children = [fork(lambda place=place: add_notes(1, place)) for place in places]
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 8
    assert [add_notes(1, place).index for place in places] == [2] * 8
    assert [path.name for path in Path("keys").iterdir()] == ["shared.pem"]


def test_200_kills_at_random_moments(database):
    subprocess.run([sys.executable, writers.__file__], check=True)
    assert_nothing_lost(12)


def no_room_past(size):
    """From here on, this process and its children cannot make a file any larger."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def fill_up(size):
    def write_on():
        for _ in range(200):
            append_and_acknowledge(size)

    with pytest.raises(InputError, match="cannot be used"):
        write_on()


@pytest.mark.parametrize("room", [0, 20_000, 300_000])
def test_a_full_disk_under_sqlite(room, monkeypatch):
    monkeypatch.setenv("FAIRPOLICY_LEDGER", "ledger.db")

    def write():
        no_room_past(room)
        fill_up(30_000)

    assert os.waitpid(fork(write), 0)[1] == 0
    append_and_acknowledge()
    assert_nothing_lost(5 if room > 100_000 else 1)


def test_a_full_disk_under_postgresql(monkeypatch):
    need(programs(), "PostgreSQL")
    # Just above the size of a segment of the write-ahead log, so that it is a table that cannot grow.
    with running_server("fsync=off", before_start=lambda: no_room_past(17_000_000)) as server:
        monkeypatch.setenv("FAIRPOLICY_LEDGER", server.url())
        fill_up(2_000_000)
        with write_ledger() as ledger:
            ledger.append("note", "Small enough to fit")
        assert_nothing_lost(5)
