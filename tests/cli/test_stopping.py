"""The real process, when it is interrupted or killed, or cannot write."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests
from ledgers import succeed
from releases import write_yaml
from running import FAIRPOLICY

from fairpolicy.core.scratch import scratch_folder
from fairpolicy.evidence.portfolio import generate_portfolio, write_portfolio

GROUPS = ["--good-payer", "default=0", "--group", "sex"]
SCORED = [*GROUPS, "--approved", "decision=approved", "--score", "pd", "--score-means", "default"]
SPLIT = ["split", "rows.csv", *GROUPS, "--id", "id", "-o", "out"]
# The command, in which a query that holds some text goes on until it is stopped. It says when that has begun.
ENDLESS = """
import os, sys, duckdb
from fairpolicy.cli.main import main
from fairpolicy.evidence.sources.files import temp_copy

temp_copy._NEEDS_NO_NAME = False  # as on Windows and macOS
marker, connect = sys.argv.pop(1), duckdb.connect

class Endless:
    def __init__(self, connection):
        self.connection = connection
    def cursor(self):
        return Endless(self.connection.cursor())
    def __getattr__(self, name):
        return getattr(self.connection, name)
    def execute(self, sql):
        if marker in sql and not sql.startswith("SET"):
            os.write(1, b"querying\\n")
            sql = "SELECT MAX(HASH(range)) FROM range(1000000000000)"
        return self.connection.execute(sql)

duckdb.connect = lambda **settings: Endless(connect(**settings))
main()
"""


@pytest.fixture(autouse=True)
def rows(monkeypatch):
    write_portfolio(generate_portfolio(3000), Path("rows.csv"))
    Path("temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temp").resolve()))


@pytest.fixture
def querying():
    processes = []

    def start(marker, *arguments):
        command = [sys.executable, "-c", ENDLESS, marker, *arguments]
        heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=heed))
        assert processes[-1].stdout.readline() == b"querying\n", processes[-1].stderr.read()
        time.sleep(0.05)
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def stopped(process, number=signal.SIGINT):
    process.send_signal(number)
    return process.communicate(timeout=30)[1], process.returncode


def files():
    return {str(path) for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("marker", "command"),
    [
        ("GROUP BY", ["evidence", "rows.csv", *SCORED]),
        ("GROUP BY", ["remediate", "rows.csv", *SCORED]),
        ("'NaN'", ["investigate", "rows.csv", *SCORED, "--feature", "history"]),
        ("SELECT", ["alternatives", "rows.csv", *SCORED, "--feature", "history"]),
        ("held-out.csv", SPLIT),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_ctrl_c_during_a_query_exits_with_130_and_leaves_nothing(querying, marker, command):
    assert stopped(querying(marker, *command)) == (b"", 130)
    assert files() == {"rows.csv"}


def test_ctrl_c_while_libraries_load_exits_with_130():
    Path("typer.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    heeded = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    script = f"{heeded}; from fairpolicy.cli.main import main; main()"
    ended = subprocess.run([sys.executable, "-c", script, "status"], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "")


def test_sigterm_removes_the_copies_of_rows(querying):
    Path("rows.csv").write_text(Path("rows.csv").read_text(), encoding="utf-16")
    process = querying("held-out.csv", *SPLIT)
    assert len([each for each in files() if ".part/" in each]) == 2
    assert stopped(process, signal.SIGTERM) == (b"", 143)
    assert files() == {"rows.csv"}


def test_ctrl_c_cancels_the_query_in_postgresql(postgres_url):
    import psycopg

    query = "SELECT 'F' AS sex, 'yes' AS decision FROM pg_sleep(600) AS endless"
    command = [FAIRPOLICY, "evidence", f"{postgres_url}#{query}", "--approved", "decision=yes", "--group", "sex"]
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    asleep = "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '%AS endless%'"
    with (
        psycopg.connect(postgres_url, autocommit=True) as watching,
        subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed) as process,
    ):
        while process.poll() is None and watching.execute(asleep).fetchone() == (0,):
            time.sleep(0.05)
        assert stopped(process) == (b"", 130)
        assert watching.execute(asleep).fetchone() == (0,)


def test_the_console_takes_sigterm_as_its_cue_to_finish():
    succeed(*SPLIT)
    with subprocess.Popen([FAIRPOLICY, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        link = next(line for line in server.stdout if "/sign-in" in line)
        requests.get(link.strip(), allow_redirects=False, timeout=60)
        assert stopped(server, signal.SIGTERM) == (None, 0)


def test_the_rows_of_a_killed_run_go_with_the_next_run_and_those_of_a_live_run_stay(querying):
    Path("rows.csv").write_text(Path("rows.csv").read_text(), encoding="utf-16")
    killed = querying("held-out.csv", *SPLIT)
    left = files() - {"rows.csv"}
    assert {Path(each).name for each in left} > {"training.csv"}
    assert any(each.startswith("temp/") for each in left)
    stopped(killed, signal.SIGKILL)
    assert left < files()
    querying("held-out.csv", *SPLIT)
    assert left.isdisjoint(files())
    live = files()
    succeed(*SPLIT)
    with scratch_folder(Path("temp")):
        assert live < files()


def test_a_folder_that_only_looks_like_a_scratch_folder_stays():
    Path(".fairpolicy-notes.part").mkdir()
    with scratch_folder(Path()):
        assert Path(".fairpolicy-notes.part").is_dir()


def test_a_failed_write_names_the_output(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # which the limit would cut short

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    def error(*arguments, **more):
        done = subprocess.run([FAIRPOLICY, *arguments], capture_output=True, preexec_fn=small_files, **more)
        assert (done.returncode, files()) == (2, {"rows.csv"})
        return done.stderr.decode()

    assert error(*SPLIT) == "error: out: cannot be written: File too large\n"
    copied = error("evidence", "-", *SCORED, input=Path("rows.csv").read_bytes())
    assert copied.startswith(f"error: {os.environ['TMPDIR']}: cannot hold a copy of standard input: File too large")


def test_a_closed_pipe_leaves_the_verdict_and_a_full_disk_is_an_error():
    succeed("evidence", "rows.csv", *SCORED)
    rule = {"id": "gap", "title": "Alike", "metric": "demographic_parity_difference", "at_most": 0.5}
    write_yaml("easy.yaml", {"policy": "easy", "version": "1", "title": "Easy", "rules": [rule]})
    check = [FAIRPOLICY, "check", "evidence.json", "--policy", "easy.yaml"]
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as closed:
        assert subprocess.run(check, stdout=closed, stderr=closed).returncode == 0
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*check, "--no-record"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (
        2,
        b"error: standard output: cannot be written: No space left on device\n",
    )


def test_redirected_output_is_utf_8_under_any_code_page():
    Path("rows.csv").write_text(Path("rows.csv").read_text().replace("female", "Māori"), encoding="utf-8")
    done = subprocess.run([FAIRPOLICY, *SPLIT], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0, done.stderr
    assert "Māori" in done.stdout.decode()
    assert '"Māori" of sex' in done.stderr.decode()
