"""Sources share one DuckDB database, and must not notice."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from fairpolicy.evidence.sources.in_process import Frame

AFTER_MEASURING = """
import gc, os, fairpolicy
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.sources.base import Source

def measure():
    return fairpolicy.measure("rows.csv", approved="ok=1", groups=["g"]).rows.used

gc.disable()
measure()
print(sum(isinstance(each, Source) for each in gc.get_objects()), flush=True)
garbage = [open_source("rows.csv", ["g"])]
garbage.append(garbage)
del garbage
if not os.fork():
    gc.collect()
    print(int(measure()), flush=True)
    os._exit(0)
print(os.wait()[1])
"""
AFTER_A_REFUSAL = """
import os, signal, fairpolicy
try:
    fairpolicy.measure("refused.csv", approved="ok=1", groups="g")
except fairpolicy.InputError:
    if not os.fork():
        signal.alarm(60)
        print(fairpolicy.measure("rows.csv", approved="ok=1", groups="g").rows.used, flush=True)
        os._exit(0)
    os.wait()
"""
WHILE_ANOTHER_CONNECTS = """
import os, signal, threading, time
def start_connecting():
    threading.Thread(target=in_process._connect).start()
    time.sleep(0.5)
os.register_at_fork(before=start_connecting)  # runs after those that are registered later
from fairpolicy.evidence.sources import in_process
usual, parent = in_process.duckdb.connect, os.getpid()
in_process.duckdb.connect = lambda **given: time.sleep(2 * (os.getpid() == parent)) or usual(**given)
if not os.fork():
    signal.alarm(20)
    print(in_process._connect().execute("SELECT 7").fetchone()[0], flush=True)
    os._exit(0)
os.wait()
"""


def test_a_child_that_is_forked_as_another_thread_connects_can_connect():
    done = subprocess.run([sys.executable, "-c", WHILE_ANOTHER_CONNECTS], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["7"]


def test_a_source_sees_only_its_own_rows():
    one, other = (Frame(pd.DataFrame({"x": [each]})) for each in (1, 2))
    one.run("CREATE TEMP TABLE kept AS SELECT 1")
    assert [each.run(f"FROM {each.relation}") for each in (one, other)] == [[(1,)], [(2,)]]
    assert other.run("FROM duckdb_tables()") == []


@pytest.mark.parametrize("refused", ["", "other,names\na,1\n"])
def test_a_child_that_is_forked_right_after_a_refusal_can_measure(refused):
    Path("refused.csv").write_text(refused)
    Path("rows.csv").write_text("g,ok\n" + "a,1\nb,0\na,0\nb,1\n" * 50)
    done = subprocess.run([sys.executable, "-c", AFTER_A_REFUSAL], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["200"]


def test_no_source_outlives_its_measuring_and_a_forked_child_can_measure():
    Path("rows.csv").write_text("g,ok\n" + "a,1\nb,0\na,0\nb,1\n" * 50)
    done = subprocess.run([sys.executable, "-c", AFTER_MEASURING], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["0", "200", "0"]
