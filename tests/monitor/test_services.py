"""Against the real things, on the loopback address: Alertmanager, MLflow, and a monitor that follows."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path

import psycopg
import pytest
import requests
import yaml
from decisions import BREACH, MODEL, START, configure, lines, records, release_on_race, watch, write_log
from postgres import pgbouncer
from prometheus_client.parser import text_string_to_metric_families
from running import FAIRPOLICY, ROOT, need, run

from fairpolicy.monitor.daemon import RETRY_SECONDS
from fairpolicy.monitor.faults import Faults
from fairpolicy.project import Project


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def eventually(find, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if found := find():
                return found
        time.sleep(0.1)
    pytest.fail("it did not happen in time")


@contextmanager
def serving(command, health):
    with Path("server.log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
    try:
        eventually(lambda: process.poll() is not None or requests.get(health, timeout=30).ok)
        assert process.poll() is None, Path("server.log").read_text()
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_alertmanager_receives_and_resolves_an_alert(hook):
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    need(program, "Alertmanager")
    receiver = {"name": "hook", "webhook_configs": [{"url": hook.url.replace("json:", "http:")}]}
    route = {"receiver": "hook", "group_wait": "0s", "group_interval": "1s"}
    Path("am.yaml").write_text(yaml.safe_dump({"route": route, "receivers": [receiver]}))
    address = f"127.0.0.1:{free_port()}"
    options = ["--config.file=am.yaml", "--storage.path=am", f"--web.listen-address={address}"]
    configure(alertmanagers={"am": f"http://{address}"})

    def alertmanager():
        return serving([program, *options, "--cluster.listen-address="], f"http://{address}/-/ready")

    def active():
        return requests.get(f"http://{address}/api/v2/alerts", timeout=30).json()

    write_log(BREACH)
    with alertmanager():
        watch()
        (alert,) = active()
    assert alert["labels"] == {
        "alertname": "FairpolicyBreach",
        "severity": "critical",
        "model": MODEL,
        "version": "2",
        "rule": "demographic-parity",
        "attribute": "race",
    }
    assert (alert["annotations"]["value"], alert["annotations"]["limit"]) == ("0.12", "0.1")

    hook.taken.clear()
    with alertmanager():
        assert active() == []  # a restart forgets
        watch()
        eventually(lambda: [each for each in hook.taken if each["status"] == "firing"])
        write_log(f"{BREACH} 6.")
        watch()
        eventually(lambda: [each for each in hook.taken if each["status"] == "resolved"])
        assert active() == []


def test_alertmanager_with_its_default_timers_announces_a_breach_that_fired_and_ended_in_one_run(hook):
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    need(program, "Alertmanager")
    receiver = {"name": "hook", "webhook_configs": [{"url": hook.url.replace("json:", "http:")}]}
    Path("am.yaml").write_text(yaml.safe_dump({"route": {"receiver": "hook"}, "receivers": [receiver]}))
    address = f"127.0.0.1:{free_port()}"
    options = ["--config.file=am.yaml", "--storage.path=am", f"--web.listen-address={address}"]
    configure(alertmanagers={"am": f"http://{address}"})
    write_log(f"{BREACH} 6.")
    with serving([program, *options, "--cluster.listen-address="], f"http://{address}/-/ready"):
        assert watch().status["undelivered"] == []
        (announced,) = eventually(lambda: hook.taken)[0]["alerts"]
        (held,) = requests.get(f"http://{address}/api/v2/alerts", timeout=30).json()
    assert (announced["status"], announced["labels"]["rule"]) == ("firing", "demographic-parity")
    assert datetime.fromisoformat(held["endsAt"]) < datetime.now(UTC) + timedelta(minutes=10)


def test_monitors_take_turns_behind_pgbouncer_and_leave_no_lock(postgres_server, monkeypatch):
    write_log("2. 30B")
    with pgbouncer(postgres_server) as url:
        monkeypatch.setenv("FAIRPOLICY_LEDGER", url)
        assert watch(until=10).exit_code == 0
        command = [FAIRPOLICY, "monitor", "run", "log.csv"]
        monitors = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(2)]
        assert [each.wait(120) for each in monitors] == [1, 1]
        assert [each.outcome for each in records(("incident", "alert"))] == ["pending", "firing", "firing"]
        assert run("ledger", "verify").exit_code == 3  # consistent, with no key given
        with psycopg.connect(url, autocommit=True) as connection:
            here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            assert not connection.execute(f"SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND {here}").fetchall()


def test_the_cron_example_takes_a_url_as_it_is_and_never_a_local_ledger():
    script, url = ROOT / "examples/monitoring/with-environment", "postgresql://u:p$1@db/x?sslmode=require&a=b c"

    def ledger_after(settings):
        Path("environment").write_text(settings)
        return subprocess.run([script, "environment", "printenv", "FAIRPOLICY_LEDGER"], capture_output=True, text=True)

    for written in (url, f'"{url}"', f"'{url}'\r\n"):
        assert ledger_after(f"# The team's\n\nOTHER=1\nFAIRPOLICY_LEDGER={written}").stdout == f"{url}\n"
    assert "FAIRPOLICY_LEDGER is not set" in ledger_after("OTHER=1\n").stderr
    assert "with-environment /etc/fairpolicy/environment" in script.with_name("fairpolicy.cron").read_text()


def test_an_mlflow_alias_is_rolled_back(monkeypatch):
    need(find_spec("mlflow") and find_spec("flask"), "MLflow's server")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", "//user:T0PSECRET@"))
    from mlflow import MlflowClient

    release_on_race("1")
    release_on_race("2")
    shutil.copytree(".fairpolicy", "released")
    configure({"action": "rollback"}, rollback={"mlflow_alias": "champion"})
    write_log(BREACH)

    def what_is_done():
        shutil.copytree("released", ".fairpolicy", dirs_exist_ok=True)
        result = watch()
        assert "T0PSECRET" not in result.stdout + result.stderr
        return result.status["incidents"][0]["done"]

    store = ["--backend-store-uri", "sqlite:///mlflow.db", "--workers", "1"]
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), *store]
    with serving(command, f"{url}/health"):
        client = MlflowClient(url, url)
        client.create_registered_model(MODEL)
        for number in range(3):
            client.create_model_version(MODEL, f"s3://models/{number}")
        assert "MLflow has no such model, alias or version" in what_is_done()

        client.set_registered_model_alias(MODEL, "champion", "3")
        assert "does not have version 2 live" in what_is_done()
        assert client.get_model_version_by_alias(MODEL, "champion").version == "3"

        client.set_registered_model_alias(MODEL, "champion", "2")
        assert what_is_done() == "Rolled back to version 1 by the MLflow alias scorecard@champion."
        assert client.get_model_version_by_alias(MODEL, "champion").version == "1"
        assert [each.body["live"] for each in records("rollback")] == ["1"]
    assert "MLflow could not be reached" in what_is_done()


def hours_ago(hours):
    return (datetime.now(UTC) - START) // timedelta(hours=1) - hours


def test_following_serves_metrics_alerts_on_silence_and_stops_cleanly():
    write_log(lines(BREACH, first=hours_ago(60)))
    command = [FAIRPOLICY, "monitor", "run", "log.csv", "--follow", "--metrics", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"http://127.0.0.1:\S+", line)))
            text = eventually(lambda: "rule_state{" in (page := requests.get(url, timeout=30).text) and page)
            process.terminate()
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, said.endswith("Stopped.\n")) == (0, True)
    samples = {
        (each.name, *(each.labels.get(name) for name in ("rule", "state", "cause"))): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
    assert samples["fairpolicy_rule_state", "demographic-parity", "firing", None] == 1
    assert samples["fairpolicy_rule_value", "demographic-parity", None, None] == 0.12
    assert samples["fairpolicy_breach_seconds", "demographic-parity", None, None] == 26 * 3600
    assert samples["fairpolicy_lapses", None, None, "silence"] == 1
    examples = (ROOT / "examples/monitoring/fairpolicy.rules.yml").read_text()
    assert set(re.findall(r"fairpolicy_\w+", examples)) <= {name for name, *_ in samples}


def test_following_outlives_a_bad_log_and_a_receiver_that_fails(hook):
    configure(alerts={"chat": hook.url})
    hook.answers = [500]
    rows, pauses = lines(BREACH, first=hours_ago(29)), []
    write_log(rows)
    edits = [[*rows, *["soon,2,A,approved,1"] * 50], rows]

    def sleep(seconds):
        pauses.append(seconds)
        return not edits or write_log(edits.pop(0))

    runs = list(Project().follow("log.csv", sleep, metrics="off"))
    assert [(len(each.unsent), bool(each.log_problems)) for each in runs] == [(1, False), (0, True), (0, False)]
    assert max(pauses[:2]) <= RETRY_SECONDS
    assert [each["title"].partition(": ")[2] for each in hook.taken] == [
        "demographic-parity is in breach for race",
        "the log is unreadable",
        "the log was unreadable",
    ]


def test_the_example_rules_alert_on_a_monitor_that_is_down_failing_or_unheard():
    need(shutil.which("promtool"), "promtool")
    examples = ROOT / "examples/monitoring"
    series = {
        'up{job="fairpolicy"}': "1x60 0x240",
        'fairpolicy_last_success_timestamp_seconds{model="m"}': "0x300",
        'fairpolicy_undelivered_alerts{model="m"}': "0x60 1x240",
    }
    firing = 'count(ALERTS{alertstate="firing"}) or vector(0)'
    counts = [
        {"expr": firing, "eval_time": time, "exp_samples": [{"labels": "{}", "value": count}]}
        for time, count in (("70m", 0), ("80m", 1), ("100m", 2), ("4h", 3))
    ]
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    tests = [{"interval": "1m", "input_series": inputs, "promql_expr_test": counts}]
    Path("t.yml").write_text(yaml.safe_dump({"rule_files": [str(examples / "fairpolicy.rules.yml")], "tests": tests}))
    subprocess.run(["promtool", "check", "config", examples / "prometheus.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", "t.yml"], check=True)


def test_the_example_settings_load():
    plan = Project(ROOT / "examples/monitoring")._plans(True, Faults())[0]
    assert (plan.monitoring.action, plan.settings.rollback.mlflow_alias) == ("rollback", "champion")
