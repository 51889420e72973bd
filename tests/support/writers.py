"""Forked processes that write to the ledger.

As a program, it kills 200 of them at random moments. The tests' own process is too large to fork so often.
"""

import os
import random
import signal
import time
import traceback
from pathlib import Path

import psycopg  # noqa: F401
from ledgers import add_notes, ledger_at, write_ledger
from sqlalchemy.dialects import postgresql  # noqa: F401


def load_before_forking():
    add_notes(1, ledger_at("warm.db", "warm.pem"))


def fork(work):
    if child := os.fork():
        return child
    try:
        work()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def append_and_acknowledge(size=100):
    """Two records in one transaction. The second's hash is noted once it is committed."""
    with write_ledger() as ledger:
        ledger.append("first", "Of a pair", files={"data": os.urandom(size)})
        record = ledger.append("second", "Of a pair")
    with Path("acknowledged").open("a") as file:
        file.write(f"{record.hash}\n")


def kill_200_at_random_moments():
    def write_for_ever():
        while True:
            append_and_acknowledge()

    def seconds_for_one():
        start = time.monotonic()
        os.waitpid(fork(append_and_acknowledge), 0)
        return time.monotonic() - start

    moments, longest = random.Random(1), 0.05
    for kill in range(200):
        if kill % 50 == 20:  # the first kills fall on first use; the rest span a write on this machine
            longest = 1.5 * min(seconds_for_one(), seconds_for_one())
        child = fork(write_for_ever)
        time.sleep(moments.uniform(0, longest))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL


if __name__ == "__main__":
    load_before_forking()
    kill_200_at_random_moments()
