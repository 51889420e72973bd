"""Reviews, rollbacks, waivers and dashboards: what the monitor and the ledger do to each other."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import pytest
from decisions import (
    BREACH,
    MODEL,
    START,
    at,
    close,
    configure,
    lines,
    open_reviews,
    records,
    release_on_race,
    story,
    unwrapped,
    watch,
    write_log,
)
from ledgers import AnyBody, succeed, verify, write_ledger
from releases import register
from running import FAIRPOLICY, run

from fairpolicy.engine.policy.load import load_policy
from fairpolicy.engine.rules.production import judge_dashboard, quarter_end
from fairpolicy.ledger.log.store import Store
from fairpolicy.project.base import USUAL_CLOCK
from fairpolicy.schemas.records.bodies import Promoted

SWITCH = ["sh", "-c", 'echo "$0" >> switched; echo "$0" > live', "{target}"]
BOTH_RULES = lines("2. 26R")


@pytest.fixture(scope="module")
def two_releases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("FAIRPOLICY_LEDGER", raising=False)
        patch.setenv("FAIRPOLICY_KEY", str(folder / "key.pem"))
        release_on_race("1")
        release_on_race("2")
    return folder


@pytest.fixture
def released(two_releases, monkeypatch):
    """Version 2 is live, and version 1 is in good standing."""
    monkeypatch.setenv("FAIRPOLICY_KEY", str(two_releases / "key.pem"))

    def start_again():
        shutil.rmtree(".fairpolicy", ignore_errors=True)
        shutil.copytree(two_releases / ".fairpolicy", ".fairpolicy")
        Path("live").write_text("2\n")
        Path("switched").write_text("")

    start_again()
    write_log(BREACH)
    return start_again


def roll_back_by(command=SWITCH, live_command=("cat", "live"), alerts=None, **more):
    rollback = {"command": command, **more} | ({"live_command": list(live_command)} if live_command else {})
    configure({"action": "rollback"}, rollback=rollback, alerts=alerts)


def switches():
    return Path("switched").read_text().split()


def test_a_firing_incident_holds_its_version_until_a_review_clears_it(released):
    (incident,) = watch().status["incidents"]
    assert open_reviews() == [incident["record"]]
    assert "No review has cleared the incident" in run("model", "promote", MODEL, "2").stdout

    assert "still held back" in " ".join(close(incident["record"], decision="upheld").stdout.split())
    assert (open_reviews(), run("model", "promote", MODEL, "2").exit_code) == ([], 1)
    assert "cannot be cleared while demographic-parity is in breach for race" in close(incident["record"]).stderr
    write_log(f"{BREACH} 6.")
    watch()
    assert close(incident["record"]).exit_code == 0
    assert run("model", "promote", MODEL, "2").exit_code == 0
    assert watch().status["incidents"][0]["reviews"][1] == {
        "by": "Head of Model Risk",
        "decision": "cleared",
        "reason": "Seen.",
    }
    assert "was cleared by" in close(incident["record"]).stderr
    assert "there is no review 1." in close(1).stderr


def test_the_run_that_rolls_back_ends_the_incident(released):
    roll_back_by()
    result = watch()
    (incident,) = result.status["incidents"]
    assert (result.exit_code, incident["action"], incident["resolution"]) == (1, "rollback", "withdrawn")
    assert "still open" not in unwrapped(succeed("review", "list").stdout)
    assert (watch().status["incidents"], switches()) == ([incident], ["1"])


@pytest.fixture
def set_clock():
    """Releases versions 1 and 2 on the day before the log begins. Then sets the wall clock to an hour of the log."""
    now = START - timedelta(days=1)

    def to(hour):
        nonlocal now
        now = START + timedelta(hours=hour)

    token = USUAL_CLOCK.set(lambda: now)
    release_on_race("1")
    release_on_race("2")
    yield to
    USUAL_CLOCK.reset(token)


@pytest.mark.parametrize("hour", [27, 27.002, 27.8, 28.1, 33, 81])
def test_a_back_test_agrees_with_the_run_that_rolled_back_however_far_the_log_lagged(set_clock, hour):
    roll_back_by(live_command=None)
    write_log("2. 25B")
    set_clock(hour)
    recorded = watch().status
    assert (story(recorded), switches()) == ([(2, 27, 27)], ["1"])
    assert story(watch("--backtest").status) == story(recorded)

    write_log(lines(f"2. {int(hour) - 2}B") + lines("5.", first=int(hour), version="1"))
    set_clock(hour + 5)
    for later in (watch().status, watch("--backtest").status):
        assert (story(later), later["lapses"]) == (story(recorded), [])
        assert later["incidents"][0]["value"] == recorded["incidents"][0]["value"]


@pytest.mark.parametrize("hour", [37, 57])
@pytest.mark.parametrize("until", [(), ("--until", "now")], ids=["the log's time", "the wall clock"])
def test_the_rows_that_a_lagging_log_still_brings_are_not_held_against_a_new_promotion(set_clock, hour, until):
    roll_back_by(live_command=None)
    write_log("2. 25B")
    set_clock(hour)
    watch()
    set_clock(hour + 2)
    close(*open_reviews())
    succeed("model", "promote", MODEL, "2")
    watch(*until)

    since = lines("2.", first=hour, version="1") + lines("5. 30B", first=hour + 2)
    write_log(lines(f"2. {hour - 2}B") + since[: -len(lines("30B"))])
    set_clock(hour + 40)
    for status in (watch().status, watch("--backtest").status):
        assert (story(status), status["lapses"], switches()) == ([(2, 27, 27)], [], ["1"])
    write_log(lines(f"2. {hour - 2}B") + since)
    assert story(watch().status)[1][:2] == (hour + 7, hour + 32)


@pytest.mark.parametrize(
    ("rest", "incidents", "lapses"),
    [
        (lines("100.", first=48), [], []),
        (lines("5. 30B", first=48, version="1") + lines("60.", first=83), [(53, 78, 108)], []),
        (lines("40.", first=48) + lines("10.", first=148), [], [(88, 113, 149)]),
    ],
    ids=["a change of version", "a breach before it", "a silence after it"],
)
def test_an_old_log_is_judged_alike_in_batches_when_its_promotions_are_of_today(released, rest, incidents, lapses):
    configure({})
    write_log(first := lines("48.", version="1"))
    watch()
    write_log(first + rest)
    for status in (watch().status, watch("--backtest").status):
        assert (story(status), story(status, "lapses")) == (incidents, lapses)


def test_a_trial_of_the_restored_version_before_the_rollback_does_not_start_its_silence(set_clock):
    roll_back_by(live_command=None)
    write_log("2. 25B")
    set_clock(57)
    watch()
    write_log(lines("2. 55B") + lines(".", first=28, version="1") + lines("5.", first=57, version="1"))
    set_clock(62)
    assert watch().status["lapses"] == watch("--backtest").status["lapses"] == []


def test_the_restored_version_is_not_unmeasured_in_the_days_before_the_rollback(set_clock):
    def by_day(rows):
        return [row for row in rows if "08" <= row[11:13] < "20"]

    roll_back_by(live_command=None)
    write_log(by_day(lines("2. 66B")))
    set_clock(148)
    watch()
    write_log(by_day(lines("2. 146B") + lines("30.", first=148, version="1")))
    set_clock(178)
    assert (watch().status["lapses"], watch("--backtest").status["lapses"], switches()) == ([], [], ["1"])


def test_the_version_that_was_restored_is_silent_from_the_rollback_on(set_clock):
    roll_back_by(live_command=None)
    write_log("2. 25B")
    set_clock(33)
    watch()
    set_clock(70)
    assert story(watch("--until", "now").status, "lapses") == [(33, 58, None)]


@pytest.mark.parametrize(
    ("trial_at", "trial", "live_at"),
    [(25, ".", 53), (20, ".", 47), (25, "R", 53)],
    ids=["a trial still to come in the log", "a trial that was seen", "a trial in breach"],
)
def test_a_trial_is_not_taken_for_production_when_its_version_goes_live_ahead_of_a_nightly_log(
    set_clock, trial_at, trial, live_at
):
    roll_back_by(live_command=None)
    Path("switched").write_text("")
    rows = lines(f"{live_at}.") + lines(trial, trial_at, "1") + lines(f"3{trial} 30.", live_at, "1")
    for hour in (30, live_at + 0.2, 54, 78):
        set_clock(hour)
        if hour == live_at + 0.2:
            succeed("model", "rollback", MODEL, "--reason", "Seen.")
        write_log([row for row in rows if row[:20] < at((hour - 6) // 24 * 24)])
        status = watch().status
    # A trial in breach ends with the trial, and is not joined to the breach in production.
    expected = [(25, None, 51), (53, None, 62)] if trial == "R" else []
    for each in (status, watch("--backtest", until=72).status):
        assert (each["lapses"], sorted(set(story(each)), key=str), switches()) == ([], expected, [])


@pytest.mark.parametrize("files", [(24, 48, 72), (24, 72)], ids=str)
def test_a_breach_in_the_hours_before_a_version_left_is_judged_when_a_lagging_log_brings_them(set_clock, files):
    roll_back_by(live_command=None)
    Path("switched").write_text("")
    rows = lines("20. 30B") + lines("22.", first=50, version="1")
    write_log(lines("20. 4B"))
    set_clock(50)
    succeed("model", "rollback", MODEL, "--reason", "Seen.")
    for end in files:
        write_log([row for row in rows if row[:20] < at(end)])
        set_clock(max(50, end))
        status = watch().status
        if end == 24:
            assert "in breach for race (version 2)." in unwrapped(succeed("status").stdout)
    assert (
        [each[:2] for each in story(status)] == [each[:2] for each in story(watch("--backtest").status)] == [(20, 45)]
    )
    assert (status["incidents"][0]["resolution"], status["lapses"], switches()) == ("withdrawn", [], [])
    assert "No review has cleared the incident" in run("model", "promote", MODEL, "2").stdout


def test_a_trial_ends_at_the_same_hour_by_the_wall_clock_as_in_a_back_test(set_clock):
    configure({})
    trial = lines("R", first=5, version="1")
    write_log(lines("24.") + trial)
    set_clock(36)
    live = story(watch("--until", "now").status)
    write_log(lines("36.") + trial)
    assert live == story(watch("--backtest").status) == [(5, None, 31)] * 2  # both rules


def test_a_silence_between_nightly_files_does_not_hide_the_breach_of_a_version_that_has_left(set_clock):
    configure({})
    write_log("20. 4B")
    set_clock(47.2)
    succeed("model", "rollback", MODEL, "--reason", "Seen.")
    set_clock(49)
    assert story(watch("--until", "now").status, "lapses") == [(24, 49, None)]
    write_log(lines("20. 27B") + lines(".", first=47, version="1"))
    set_clock(54)
    assert story(watch("--until", "now").status) == story(watch("--backtest").status) == [(20, 45, 47)]


def test_a_version_that_left_in_breach_does_not_fire_again_on_the_rest_of_a_weekly_file(set_clock):
    configure({})
    write_log("2. 30B")
    set_clock(150)
    succeed("model", "rollback", MODEL, "--reason", "Seen.")
    watch()
    reviews = open_reviews()
    write_log(lines("2. 148B") + lines("50.", first=150, version="1"))
    set_clock(200)
    assert (story(watch().status), open_reviews()) == ([(2, 27, 32)], reviews)


@pytest.mark.parametrize(("left_at", "fired_at"), [(38, None), (47, 45)])
def test_judging_again_does_not_put_a_version_that_has_left_back_in_production(set_clock, left_at, fired_at):
    configure({})
    write_log("20. 4B")
    set_clock(left_at + 0.2)
    succeed("model", "rollback", MODEL, "--reason", "Seen.")
    watch()
    succeed("monitor", "set-log", "log.csv", "--reason", "Corrected.", "--from", at(1))
    write_log(lines(f"20. {left_at - 20}B") + lines("6.", first=left_at, version="1"))
    set_clock(left_at + 6)
    status = watch().status
    assert {each["version"] for each in status["watches"]} == {"1"}
    assert [each["resolution"] for each in status["incidents"]] == ["withdrawn"]
    assert story(status)[0][:2] == (20, fired_at)


def test_a_run_says_that_the_log_has_not_reached_the_live_version_and_waits_for_ten_days(set_clock):
    configure({})
    write_log("24.")
    set_clock(30)
    succeed("model", "rollback", MODEL, "--reason", "Seen.")
    waiting = unwrapped(succeed("monitor", "run", "log.csv").stdout)
    assert "Version 1 went live at 2026-03-03 06:00 UTC. The log has yet to reach that hour." in waiting
    set_clock(24 + 241)
    result = run("monitor", "run", "log.csv")
    assert result.exit_code == 3
    assert "no decision of the version in production has been judged yet" in unwrapped(result.stdout)


@pytest.mark.parametrize(("hour", "runs"), [(10, []), (10.01, []), (10.9, [7]), (10.9, [10, 11, 12])], ids=str)
def test_a_live_version_that_never_decides_is_silent_from_the_same_hour_after_any_runs(set_clock, hour, runs):
    configure({})
    set_clock(hour)
    succeed("model", "rollback", MODEL, "--reason", "Seen.")
    for logged in runs:
        write_log(f"{logged}.")
        set_clock(max(hour, logged))
        watch()
    write_log("40.")
    set_clock(40)
    for status in (watch().status, watch("--backtest").status):
        assert story(status, "lapses") == [(10, 35, None)]


@pytest.mark.parametrize("rollback", [None, {"mlflow_alias": "champion"}])
def test_a_model_that_cannot_be_rolled_back_is_still_judged_and_alerts(released, hook, monkeypatch, rollback):
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        monkeypatch.delenv(name, raising=False)
    configure({"action": "rollback"}, rollback=rollback, alerts={"chat": hook.url})
    result = watch()
    assert (result.exit_code, story(result.status), len(open_reviews())) == (2, [(2, 27, None)], 1)
    assert ("MLflow" if rollback else "does not say how") in unwrapped(result.stderr)
    assert ["in place of a rollback" in each["message"] for each in hook.taken] == [True]


def test_a_review_says_that_its_incident_has_ended():
    write_log(f"{BREACH} 6.")
    watch()
    shown = " ".join(succeed("review", "list").stdout.split())
    assert "was in breach for race. From 2026-03-02 02:00 to 2026-03-03 10:00 UTC: it has recovered." in shown


def test_a_review_ends_an_incident_whose_group_is_gone():
    write_log(f"{BREACH} 10v")
    assert story(watch(until=35).status) == [(2, 27, None)]
    close(*open_reviews())
    assert watch().status["incidents"][0]["resolution"] == "reviewed"


def test_two_incidents_roll_back_once_and_the_version_is_then_withdrawn(released, hook):
    roll_back_by(alerts={"chat": hook.url})
    write_log(BOTH_RULES)
    assert [each["action"] for each in watch().status["incidents"]] == ["rollback"] * 2
    assert "Rolled back to version 1 by the rollback command." in hook.taken[-1]["message"]
    write_log(BOTH_RULES + lines("60.", first=28, version="1"))
    result = watch()
    assert [each["resolution"] for each in result.status["incidents"]] == ["withdrawn"] * 2
    assert (result.exit_code, result.status["lapses"], switches()) == (0, [], ["1"])
    assert [each.body["live"] for each in records("rollback")] == ["1"]
    assert [each["type"] for each in hook.taken] == ["failure", "success"]
    assert "four-fifths and demographic-parity are in breach for race" in hook.taken[0]["title"]
    assert "is not held back any more" in unwrapped(close(*open_reviews()).stdout)
    assert [each.body["closes"] for each in records("review")] == [
        [*sorted(each["record"] for each in result.status["incidents"]), records("rollback")[0].index]
    ]
    Path("key.txt").write_text(succeed("ledger", "key").stdout)
    succeed("ledger", "export", "-o", "audit.zip")
    succeed("ledger", "verify", "audit.zip", "--key", "key.txt")


def test_a_version_that_goes_on_deciding_after_its_rollback_is_watched_again(set_clock):
    Path("live").write_text("2\n")
    roll_back_by()
    write_log("2. 25B")
    set_clock(27)
    watch()
    watch()
    write_log("2. 80B")
    set_clock(82)
    first, second = watch().status["incidents"]
    assert (first["resolution"], second["state"], second["action"]) == ("withdrawn", "firing", "review")
    assert "version 1 is the live one" in second["done"]
    assert switches() == ["1"]


def refused(*options, **how):
    (incident,) = watch(*options, **how).status["incidents"]
    assert (incident["action"], records("rollback")) == ("review", [])
    assert incident["done"] in records("alert")[-1].body["text"]
    return incident["done"]


@pytest.mark.parametrize("until", [None, 29])
def test_an_old_incident_that_has_since_resolved_rolls_nothing_back(released, until):
    roll_back_by()
    write_log(f"{BREACH} 10.")
    assert "the incident has since ended" in refused(until=until)
    assert switches() == []


def test_only_the_live_version_is_rolled_back(released):
    roll_back_by()
    write_log(lines(BREACH, version="9"))
    assert "version 2 is the live one" in refused()


def test_nor_if_the_deployment_has_another_live(released):
    roll_back_by()
    Path("live").write_text("5")
    assert "does not have version 2 live" in refused()
    assert switches() == []


def test_only_to_a_version_in_good_standing(released):
    roll_back_by()
    write_log(lines(f"{BREACH} 6.", version="1") + lines(BREACH, first=34))
    *_, incident = watch().status["incidents"]
    assert "no earlier version in production is in good standing. Version 1: No review has" in incident["done"]
    assert switches() == []


def test_a_model_that_is_not_registered_gets_a_review():
    roll_back_by()
    write_log(BREACH)
    assert "the ledger has no version of this model in production" in refused()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["sh", "-c", "echo T0PSECRET; exit 7"], "the command exited with 7"),
        (["./no-such-{target}", "T0PSECRET"], "could not be started"),
        (["sleep", "30"], "was stopped after 0.5 seconds"),
        (["true"], "version 1 is still not live"),
    ],
)
def test_a_rollback_that_fails_opens_a_review_and_is_not_tried_again(released, command, cause):
    roll_back_by(command, timeout_seconds=0.5)
    assert cause in refused()
    roll_back_by()
    assert "T0PSECRET" not in watch().stdout
    assert switches() == []


@pytest.mark.parametrize("key", ["command", "live_command"])
@pytest.mark.parametrize("program", ["./T0PSECRET", "T0PSECRET", "./log.csv"])
def test_a_program_that_is_not_there_is_an_error_before_any_breach_and_still_gets_a_review(released, key, program):
    roll_back_by(**{key: [program]})
    for until, reviews in ((2, 0), (None, 1)):
        result = watch(until=until)
        assert (result.exit_code, len(open_reviews()), "T0PSECRET" in result.stderr) == (2, reviews, False)
        assert f"`{key}` is not there" in unwrapped(result.stderr)


@pytest.mark.parametrize(("sign", "rolled_back"), [("B", []), ("R", ["1"])])
def test_a_breach_that_broken_lines_could_explain_gets_a_review_and_no_rollback(released, sign, rolled_back):
    roll_back_by()
    rows = lines(f"2. 26{sign}")
    write_log([*rows[:90], "2026-03-0", *rows[90:]])
    result = watch()
    assert (result.exit_code, switches()) == (1, rolled_back)
    assert ("could explain the breach" in unwrapped(result.stderr)) == (not rolled_back)


def test_a_policy_that_rolls_back_must_be_told_how():
    configure({"action": "rollback"})
    assert "does not say how" in watch().stderr
    configure({"action": "rollback"}, rollback={"command": "deploy --to {target}"})
    assert "a command is a list of arguments" in watch().stderr


class Killed(BaseException):
    pass


@pytest.mark.parametrize("live_command", [("cat", "live"), None])
def test_stopping_it_between_any_two_steps_loses_no_alert_and_repeats_no_rollback(released, hook, live_command):
    """The steps are the ledger's transactions. The run ends just before, and just after, each commit."""
    roll_back_by(live_command=live_command, alerts={"chat": hook.url})
    endings = set()
    for step in count():
        released()
        hook.taken.clear()
        if not is_killed_at(step):
            break
        (incident,) = watch().status["incidents"]
        endings.add((incident["action"], len(switches())))
        assert len(records("rollback")) == (incident["action"] == "rollback")
        assert {each.body["text"] for each in records("alert")} == {each["message"] for each in hook.taken}
        assert any(incident["done"] in each["message"] for each in hook.taken)
    assert step > 10
    # A command that may have run is never run again, and is left to a person unless it is seen to have worked.
    assert endings == {("rollback", 1), ("review", 0), *([] if live_command else [("review", 1)])}


def is_killed_at(step):
    moments, locked = count(), Store.locked

    @contextmanager
    def dying(store):
        with locked(store):
            yield
            if next(moments) == step:
                raise Killed
        if next(moments) == step:
            raise Killed

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(Store, "locked", dying)
        watch()
        return False
    return True


def test_a_real_kill_in_the_middle_of_a_rollback(released, hook):
    roll_back_by([*SWITCH[:2], f"{SWITCH[2]}; kill -9 $PPID", "{target}"], alerts={"chat": hook.url})
    assert subprocess.run([FAIRPOLICY, "monitor", "run", "log.csv"], capture_output=True).returncode == -signal.SIGKILL
    assert (watch().status["incidents"][0]["action"], switches()) == ("rollback", ["1"])
    assert any("Rolled back to version 1" in each["message"] for each in hook.taken)


def test_a_command_that_outlives_a_killed_monitor_is_recorded_by_a_later_run(released):
    roll_back_by(["sh", "-c", 'kill -9 $PPID; read line < go; echo "$0" > live; echo > done', "{target}"])
    for pipe in ("go", "done"):
        os.mkfifo(pipe)
    assert subprocess.run([FAIRPOLICY, "monitor", "run", "log.csv"], capture_output=True).returncode == -signal.SIGKILL
    try:
        assert "Check which version is live" in refused()
    finally:
        Path("go").write_text("\n")
        Path("done").read_text()
    assert watch().status["incidents"][0]["done"] == "Rolled back to version 1 by the rollback command."
    assert ([each.body["live"] for each in records("rollback")], len(open_reviews())) == (["1"], 1)


def test_a_monitor_that_is_stopped_ends_its_command(released):
    roll_back_by(["sh", "-c", "echo $$ > started; sleep 0.5; kill $PPID; exec sleep 60"])
    stopped = subprocess.run([FAIRPOLICY, "monitor", "run", "log.csv"], capture_output=True)
    assert (stopped.returncode, stopped.stderr) == (128 + signal.SIGTERM, b"")
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("started").read_text()), 0)
    assert "the monitor was stopped while" in refused()


@pytest.mark.parametrize("kind", ["alerts", "alertmanagers"])
def test_a_receiver_that_trickles_holds_up_neither_the_rollback_nor_the_monitor(released, kind):
    live_when_asked = []

    def trickle(server):
        with server.accept()[0] as connection, suppress(OSError):
            live_when_asked.append(Path("live").read_text())
            connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while connection.send(b"x"):
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as server:
        receiver = threading.Thread(target=trickle, args=(server,), daemon=True)
        receiver.start()
        url = f"{'json' if kind == 'alerts' else 'http'}://127.0.0.1:{server.getsockname()[1]}"
        rollback = {"command": SWITCH}
        configure({"action": "rollback"}, rollback=rollback, alert_timeout_seconds=1, **{kind: {"slow": url}})
        assert "did not finish answering within 1 seconds. It will be tried again" in watch().stderr
        receiver.join(30)
    assert (live_when_asked, receiver.is_alive()) == (["1\n"], False)


@pytest.mark.parametrize(("says", "action"), [("", "review"), (", roll_back: true", "rollback")])
@pytest.mark.parametrize("metric", ["approval_rate", "group_approval_rate"])
def test_a_limit_that_is_no_gap_rolls_back_only_where_its_rule_says_so(released, metric, says, action):
    roll_back_by()
    rule = f"{{id: floor, metric: {metric}, at_least: 0.85{says}}}"
    Path("floor.yaml").write_text(f"policy: floor\nextends: credit-fairness\nrules: [{rule}]")
    write_log("30.")
    (incident,) = watch("--policy", "ours.yaml", "--policy", "floor.yaml").status["incidents"]
    assert (incident["rule"], incident["value"], incident["action"]) == ("floor", 0.8, action)


def test_a_rule_that_fires_later_joins_the_review_and_wakes_nobody_again(hook):
    configure(alerts={"chat": hook.url})
    write_log("2. 26B 26R 7.")
    watch(until=28)
    first, second = watch(until=54).status["incidents"]
    assert (first["review"], second["state"], len(hook.taken)) == (second["review"], "firing", 1)
    assert "demographic-parity and four-fifths are in breach" in unwrapped(succeed("review", "list").stdout)
    watch()
    assert (open_reviews(), [each["type"] for each in hook.taken]) == ([first["review"]], ["failure", "success"])


@pytest.mark.parametrize("version", ["9", None])
def test_a_version_that_is_only_monitored_can_have_a_waiver_and_then_be_cleared(version):
    configure(version_column=version and "version")
    write_log(lines(BREACH, version="9"))
    watch()
    assert f"waiver grant {MODEL} {version or '-'}" in close(*open_reviews()).stderr
    waive(version=version or "-")
    assert watch().status["incidents"][0]["resolution"] == "waived"
    assert (close(*open_reviews()).exit_code, open_reviews()) == (0, [])


def test_a_breach_that_returns_after_it_was_cleared_unmeasured_gets_a_new_review():
    write_log(f"{BREACH} 2v 30B")
    watch(until=30)
    assert close(*open_reviews()).exit_code == 0
    assert [each["state"] for each in watch().status["incidents"]] == ["resolved", "firing"]
    assert len(open_reviews()) == 1


def test_two_monitors_on_one_ledger_act_once(database, hook):
    release_on_race("1")
    release_on_race("2")
    Path("live").write_text("2")
    roll_back_by(alerts={"chat": hook.url})
    write_log(BREACH)
    command = [FAIRPOLICY, "monitor", "run", "log.csv", "--until", at(28)]
    monitors = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(2)]
    # The second finds the version withdrawn, and nothing measured of the one that is back.
    assert sorted(each.wait() for each in monitors) == [1, 3]
    assert [each.outcome for each in records("incident")] == ["pending", "firing", "resolved"]
    assert (switches(), len(hook.taken)) == (["1"], 2)


def waive(worst="0.13", version="2"):
    terms = ["--rule", "demographic-parity", "--attribute", "race", "--worst", worst, "--days", 30]
    succeed("waiver", "grant", MODEL, version, *terms, "--approver", "Head of Compliance", "--reason", "Known.")


def test_a_waiver_is_honoured_as_far_as_it_goes(released):
    waive()
    write_log("2. 30B 26b")
    result = watch(until=32)
    assert (result.exit_code, result.status["incidents"]) == (0, [])
    waived = result.status["watches"][1]
    assert (waived["state"], waived["value"], "Head of Compliance" in waived["message"]) == ("waived", 0.12, True)
    assert story(watch().status) == [(32, 57, None)]


def test_a_waiver_ends_an_incident_and_its_revocation_starts_another(released):
    write_log("2. 60B")
    watch(until=30)
    waive()
    assert watch(until=31).status["incidents"][0]["resolution"] == "waived"
    succeed("waiver", "revoke", records("waiver")[0].index, "--reason", "Too wide.")
    assert story(watch().status) == [(2, 27, 30), (30, 55, None)]


def test_another_versions_waiver_waives_nothing(released):
    waive()
    write_log(lines(BREACH, version="9"))
    assert story(watch().status) == [(2, 27, None)]


def test_a_warning_alerts_but_holds_nothing_back():
    Path("mild.yaml").write_text(
        "policy: mild\nextends: credit-fairness\nrules: [{id: demographic-parity, warning: true}]"
    )
    write_log(BREACH)
    result = watch("--policy", "ours.yaml", "--policy", "mild.yaml")
    assert (result.exit_code, "[FIRING]" in result.stderr, open_reviews()) == (0, True, [])
    assert "mild, which is not adopted, is looser than credit-fairness" in result.stderr


def test_without_a_version_column_the_ledger_says_which_version_decided():
    configure(version_column=None)
    with write_ledger() as ledger:
        for version, hour in (("1", 0), ("2", 30)):
            body = Promoted(live=version, replaced=None, verdict=None, required_policies=[], earlier_failures=[])
            time = datetime.fromisoformat(at(hour))
            ledger.append("promotion", "Live", body, model=MODEL, version=version, event_at=time)
    write_log("2. 28B 60.")
    status = watch().status
    assert [(each["version"], each["resolution"]) for each in status["incidents"]] == [("1", "withdrawn")]
    assert (story(status), status["lapses"]) == ([(2, 27, 30)], [])
    assert [each.version for each in records("tally")] == ["1", "1", "2", "2", "2"]


def test_a_receiver_with_no_url_stops_no_rollback_and_gets_its_alert_later(released, hook, monkeypatch):
    roll_back_by(alerts={"chat": "$CHAT_URL"})
    monkeypatch.delenv("CHAT_URL", raising=False)
    result = watch()
    assert (result.exit_code, "CHAT_URL is not set" in result.stderr) == (2, True)
    assert Path("live").read_text() == "1\n"
    assert {each["receiver"] for each in result.status["undelivered"]} == {"chat"}
    monkeypatch.setenv("CHAT_URL", hook.url)
    assert watch().status["undelivered"] == []
    assert hook.taken[0]["title"].startswith("[FIRING]")


@pytest.mark.parametrize("options", [(), ("--backtest",)])
@pytest.mark.parametrize(
    ("own", "cause"),
    [({"log": "$LOG_B"}, 'the log of "b" is not set'), ({"log": "b.csv", "policies": ["gone.yaml"]}, "gone.yaml")],
)
def test_a_fault_in_one_models_settings_stops_no_other(own, cause, options):
    write_log(BREACH)
    configure(model=None, models={"b": own, "a": {"log": "log.csv"}})
    result = run("monitor", "run", "--format", "json", *options)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert story(json.loads(result.stdout)) == [(2, 27, None)]


@pytest.mark.parametrize("model", [MODEL, None])
def test_an_overdue_dashboard_alerts_until_it_is_published(model):
    configure({"silent_hours": 8000, "unmeasured_hours": 8000})
    write_log("2.")
    assert watch("--until", "2026-05-01T00:00:00Z").exit_code == 0
    result = watch("--until", "2026-05-01T01:00:00Z")
    assert (result.exit_code, "[FIRING] scorecard: the dashboard for 2026Q1 is overdue" in result.stderr) == (1, True)
    with write_ledger() as ledger:
        ledger.append("dashboard", "Another's", AnyBody({"quarter": "2026Q1"}), model="other")
    assert watch("--until", "2026-05-01T02:00:00Z").exit_code == 1
    with write_ledger() as ledger:
        ledger.append("dashboard", "Published", AnyBody({"quarter": "2026Q1"}), model=model)
    result = watch("--until", "2026-05-01T02:00:00Z")
    assert (result.exit_code, [each["resolution"] for each in result.status["lapses"]]) == (0, ["published"])


@pytest.mark.parametrize("published", [True, False])
def test_a_quarter_in_which_nothing_was_measured_is_inconclusive(published):
    policy = load_policy("credit-production")
    facts = {"measured": False, "published": published}
    assert judge_dashboard(policy, policy.rules[1], "2026Q4", quarter_end("2027Q2"), **facts).outcome == "inconclusive"


def test_production_settings_are_inherited_checked_and_named_when_looser():
    Path("p.yaml").write_text("policy: p\nextends: credit-production\nmonitoring: {recovery_hours: 1, silent_hours: 2}")
    policy = load_policy("p.yaml")
    assert (policy.monitoring.window_hours, policy.monitoring.silent_hours) == (24, 2)
    assert [each.change for each in policy.looser] == ["recovery_hours is 1, not 6"]
    configure({"tick_minutes": 50, "acton": "review"})
    assert "does not divide a day" in watch().stderr
    assert 'unknown key "acton". Did you mean "action"?' in watch().stderr


def test_the_duration_and_the_tick_are_the_policys():
    settings = "monitoring: {tick_minutes: 120, window_hours: 2}\nrules: [{id: sustained-breach, at_most: 6}]"
    Path("ours.yaml").write_text(f"policy: p\nextends: credit-production\n{settings}")
    write_log(BREACH)
    assert story(watch().status) == [(2, 10, None)]


@pytest.mark.parametrize(("logged", "registered"), [("2.0", "2.0"), ("2.0", "2"), ("2", "2.0"), (" V2", "v2")])
def test_a_version_is_spelt_as_it_was_registered(logged, registered):
    register(registered, documented=False, protected_attributes=["race"])
    write_log(lines(BREACH, version=logged))
    assert watch().status["incidents"][0]["version"] == registered


def test_the_demo_verifies_an_export_and_rolls_a_drift_back(demo, in_demo):
    shown = " ".join(demo[1].split())
    steps = ["race PENDING", "withdrawn 2026-09-15 06:00", "Rolled back to version 2", "open: card-scorer 3"]
    assert sorted(steps, key=shown.index) == steps
    assert "VERIFIED" in shown
    assert verify("audit.zip", "--key", "key.txt")["outcome"] == "pass"
    states = json.loads(succeed("model", "list", "--format", "json").stdout)
    assert [(each["verdict"], each["state"] == "live") for each in states[:2]] == [("fail", False), ("pass", True)]
    assert Path("live.txt").read_text() == "2"
    assert [each.outcome for each in records("incident")] == ["pending"] * 2 + ["firing"] * 2 + ["resolved"] * 2
    assert len({each.event_at for each in records("tally") if each.body["with_outcome"]}) == 85
