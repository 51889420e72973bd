"""What the monitor keeps in the ledger: what an earlier release wrote, and how little a tick adds."""

import shutil

import pytest
from decisions import close, configure, open_reviews, records, story, watch, write_log
from ledgers import read_ledger, succeed
from running import ROOT, run

OPEN = [(4, 29, None), (5, 30, None)]


@pytest.fixture
def upgraded(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/monitor-format-1", tmp_path, dirs_exist_ok=True)
    (tmp_path / ".fairpolicy").mkdir()
    shutil.move("ledger.db", ".fairpolicy")
    succeed("ledger", "key", "--lost", "--reason", "It was not kept")


def test_a_ledger_of_format_1_carries_on_with_its_open_incidents(upgraded):
    assert "FIRING" in succeed("monitor", "status").stdout
    assert "cannot be cleared" in close(4).stderr
    write_log("2. 40R 7.")
    result = watch(until=42)
    assert (story(result.status), open_reviews(), "[FIRING]" in result.stderr) == (OPEN, [4, 7], False)
    assert [each.body["place"] for each in records("log")] == ["log.csv"]
    result = watch()
    assert (story(result.status), result.stderr.count("[RESOLVED]")) == ([(4, 29, 48), (5, 30, 48)], 2)
    assert (close(4, 7).exit_code, open_reviews()) == (0, [])


def test_and_ends_one_whose_breach_stopped_before_the_upgrade(upgraded):
    write_log("2. 30R 30.")
    assert [each["resolution"] for each in watch().status["incidents"]] == ["recovered"] * 2


def test_a_tick_stores_only_what_has_changed():
    configure(policies=None)
    write_log("30.")
    for hour in (25, 26, 27):
        watch(until=hour)
    whole, *later = records("tick")
    with read_ledger() as ledger:
        sizes = [len(ledger.file(each, name)) for each in later for name in each.files]
    assert ([each.refers_to for each in later], max(sizes) < 200) == ([[whole.index]] * 2, True)
    assert run("ledger", "verify").exit_code == 3  # consistent, with no key given
