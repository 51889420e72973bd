"""The monitor under adopted policies, in a team's ledger, and on a ledger that 0.1.0 wrote."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from decisions import BREACH, FIRES, MODEL, START, configure, records, release_on_race, story, watch, write_log
from ledgers import succeed, verify, words
from releases import write_yaml
from running import ROOT, run
from teams import act_as, person, start_team

from fairpolicy import Project

ROLLBACK = {"command": ["sh", "-c", 'echo "$0" > live', "{target}"]}


def lax():
    rules = [{"id": "demographic-parity", "at_most": 0.5}]
    return write_yaml("lax.yaml", {"policy": "lax", "extends": "credit-fairness", "rules": rules})


def test_neither_a_file_nor_an_option_loosens_what_is_in_force():
    configure()
    succeed("policy", "adopt")
    configure(policies=[lax()])
    write_log(BREACH)
    assert watch("--backtest", "--policy", "lax.yaml").status["incidents"] == []
    status = watch("--policy", "lax.yaml").status
    assert story(status) == FIRES
    assert "those in force are in record 1" in status["models"][0]["notes"][0]
    [model] = Project().status().models
    assert (model.attention[0], [each.state for each in model.breaches]) == ("breach", ["firing"])


def test_an_attribute_is_watched_against_its_own_limit():
    rules = [{"id": "demographic-parity", "at_most": 0.5, "limit_for": {"Race": 0.1}}]
    configure(policies=[write_yaml("own.yaml", {"policy": "own", "extends": "credit-fairness", "rules": rules})])
    write_log(BREACH)
    assert story(watch().status) == FIRES


def test_a_running_monitor_takes_up_an_adoption():
    configure(policies=[lax()])
    write_log(BREACH)
    project = Project(clock=lambda: START + timedelta(hours=28))
    slept = []

    def sleep(seconds):
        slept.append(project.adopt_policies(["credit-fairness", "ours.yaml"], only=True))
        return len(slept) == 2

    runs = list(project.follow("log.csv", sleep, metrics="off"))
    assert [[it.name for it in each.policies] for each in runs] == [
        ["credit-production", "lax"],
        ["ours", "credit-fairness"],
    ]


@pytest.mark.parametrize("who", ["operator", "a stranger"])
def test_a_rollback_never_waits_and_a_change_of_log_does(who, monkeypatch):
    release_on_race("1")
    release_on_race("2")
    configure({"action": "rollback"}, rollback=ROLLBACK)
    start_team("operator")
    act_as(monkeypatch, who)
    write_log(BREACH)
    watch()
    assert Path("live").read_text() == "1\n"
    assert ("signed" in records("rollback")[0].body) == (who == "operator")
    for command in (("model", "list"), ("model", "show", MODEL, "2")):
        assert "pass" not in words(succeed(*command)).lower()

    act_as(monkeypatch, "operator")
    write_log("30.", "healthy.csv")
    assert "WAITING" in succeed("monitor", "set-log", "healthy.csv", "--reason", "It has moved").stdout
    assert "set-log" in run("monitor", "run", "healthy.csv").stderr
    person("approver").approve(Project().requests()[0].request)
    assert watch(log="healthy.csv").status["models"][0]["log"] == "healthy.csv"
    assert verify()["void"] == []


@pytest.mark.parametrize("in_a_team", [False, True])
def test_nothing_new_bars_the_monitors_rollback_on_a_released_ledger(in_a_team):
    Path(".fairpolicy").mkdir()
    shutil.copy(ROOT / "tests/fixtures/format-1/older-rules.db", ".fairpolicy/ledger.db")
    Project().replace_lost_key(reason="It was not kept")
    configure({"action": "rollback"}, rollback=ROLLBACK)
    if in_a_team:
        start_team()
    years_later = Project(clock=lambda: datetime.now(UTC) + timedelta(800))
    assert [each.partition(" fails")[0] for each in years_later.standing(MODEL, "1").reasons] == [
        "calibration-each-group",
        "no-narrower-test",
        "yearly-validation",
    ]
    assert years_later.standing(MODEL).version == "2"
    write_log(BREACH)
    years_later.monitor("log.csv", until=START + timedelta(hours=28))
    assert (Path("live").read_text(), years_later.standing(MODEL).version) == ("1\n", "1")
