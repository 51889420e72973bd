"""The breach clock, on timelines written as data. See `decisions.lines` for how to read one."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from decisions import (
    BREACH,
    FIRES,
    MODEL,
    START,
    at,
    configure,
    lines,
    records,
    release_on_race,
    story,
    watch,
    write_log,
)
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from ledgers import read_ledger
from running import run, shared

from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.monitor.detection.gauges.rate_gauge import RateGauge
from fairpolicy.monitor.detection.tick_loop import TickLoop
from fairpolicy.monitor.state.incidents import MEASUREMENT_FILE
from fairpolicy.project.base import USUAL_CLOCK
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records.monitoring import Measurement

TIMELINES = {
    "a healthy log": ("30.", []),
    "a limit that is met exactly holds": ("30=", []),
    "exactly 24 hours does not fire": ("2. 24B", [(2, None, None)]),
    "nor later, if it ends there": ("2. 24B 8.", [(2, None, 32)]),
    "25 hours fires": ("2. 25B", [(2, 27, None)]),
    "a spike of 12 hours does not": ("2. 12R 30.", [(2, None, 20)] * 2),
    "nor do two": ("2. 12b 8. 12b 8.", [(2, None, 20), (22, None, 40)]),
    "no data at hour 23 does not delay the alert": ("2. 22B _ 2B", [(2, 27, None)]),
    "a long outage does not restart the clock": ("2. 3B 22_ B", [(2, 28, None)]),
    "silence before a breach is no part of it": ("2. 20_ 20B", [(22, None, None)]),
    "no data does not fire": ("2. 20B 12_ 6.", [(2, None, 40)]),
    "no data while firing does not resolve it": ("2. 26B 20_ .", [(2, 27, None)]),
    "no data is no part of a recovery": ("2. 26B 3. 10_ 2.", [(2, 27, None)]),
    "nor is a group that vanishes": ("2. 26B 20v", [(2, 27, None)]),
    "nor a gap right at the limit": ("2. 26B 20=", [(2, 27, None)]),
    "a group that has vanished does not fire": ("2. 5B 30v", [(2, None, None)]),
    "a value or a pair that changes stays one incident": ("2. 9B 9b 9C", [(2, 27, None)]),
    "one healthy tick while pending stays one incident": ("2. 10B . 15B", [(2, 27, None)]),
    "one healthy tick while firing stays one incident": ("2. 26B . 4B", [(2, 27, None)]),
    "a healthy tick does not fire": ("2. 24B 2. 4B", [(2, 32, None)]),
    "recovery takes six hours": ("2. 26B . 4B 6.", [(2, 27, 39)]),
    "an account that is filling again is no recovery": ("2. 26B 4. 4B", [(2, 27, None)]),
    "breach, recovery and breach again is two": ("2. 26B 12. 26B", [(2, 27, 34), (40, 65, None)]),
    "the second fires once two whole days are beyond the limit": ("2. 26B 6. 26B", [(2, 27, 34), (34, 55, None)]),
}


@pytest.mark.parametrize(("timeline", "expected"), TIMELINES.values(), ids=TIMELINES)
def test_timeline(timeline, expected):
    write_log(timeline)
    result = watch()
    assert story(result.status) == expected
    assert (result.exit_code == 1) == any(fired for _, fired, _ in expected)


@pytest.mark.parametrize("hour", [20, 26])
def test_a_restart_changes_nothing(database, hour):
    write_log("2. 30B 7.")
    first = watch(until=3 + hour)
    assert first.status["incidents"][0]["state"] == ("pending" if hour == 20 else "firing")
    assert story(watch().status) == [(2, 27, 38)]
    assert [each.outcome for each in records("incident")] == ["pending", "firing", "resolved"]
    assert [each.outcome for each in records("alert")] == ["firing", "resolved"]


def without_record_numbers(status):
    cases = [
        {**each, "record": None, "review": None, "done": None, "action": None}
        for each in status["incidents"] + status["lapses"]
    ]
    return cases, status["watches"]


@settings(max_examples=7, phases=[Phase.generate])
@given(
    stretches=st.lists(st.tuples(st.sampled_from([1, 5, 20, 30]), st.sampled_from(".BbCv_")), min_size=3, max_size=7),
    stops=st.lists(st.floats(0, 1), min_size=1, max_size=3),
    window=st.sampled_from([1, 24]),
)
def test_any_stops_give_the_same_incidents(stretches, stops, window):
    configure({"window_hours": window})
    write_log(". " + " ".join(f"{hours}{sign}" for hours, sign in stretches) + " .")
    found = []
    for shares in ([], sorted(stops)):
        shutil.rmtree(".fairpolicy", ignore_errors=True)
        for share in shares:
            watch(until=share * sum(hours for hours, _ in stretches))
        found.append(without_record_numbers(watch().status))
    assert found[0] == found[1] == without_record_numbers(watch("--backtest").status)


def test_a_gap_of_a_fifth_among_100_an_hour_is_pending_in_12_hours_and_fires_after_24():
    configure(policies=None)
    hours = [(hour, group, 60 if group == "B" and hour >= 30 else 80) for hour in range(60) for group in "AB"]
    write_log(
        [f"{at(h + 0.5)},2,{g},{d},{n}" for h, g, yes in hours for d, n in (("approved", yes), ("no", 100 - yes))]
    )
    assert "pending" in [each["state"] for each in watch(until=42).status["incidents"]]
    assert watch(until=54).exit_code == 0
    status = watch(until=55).status
    assert story(status) == [(30, 55, None)] * 2
    assert [each["value"] for each in status["watches"][:2]] == pytest.approx([0.75, 0.2])


@pytest.mark.parametrize("name", ["twelve-hour-spike.csv", "steady-gap.csv"])
def test_a_spike_and_a_gap_within_the_limit_stay_quiet(name):
    configure(policies=None, version_column=None)
    result = watch("--backtest", log=shared(f"cases/monitor/{name}"))
    assert (result.exit_code, [each for each in result.status["incidents"] if each["fired_at"]]) == (0, [])


def test_a_change_of_state_keeps_the_counts_that_the_engine_judged():
    write_log("2. 9B 9b 9C 7.")
    (incident,) = watch().status["incidents"]
    assert (incident["value"], incident["groups"]) == (0.14, ["B", "A"])
    with read_ledger() as ledger:
        for record, outcome in zip(ledger.records(kind="incident"), ["fail", "fail", "pass"], strict=True):
            found = ledger.parsed(record, MEASUREMENT_FILE, Measurement)
            policy = Policy.model_validate(json.loads(ledger.file(record, "policies.json"))[1])
            rule = next(each for each in policy.rules if each.id == "demographic-parity")
            sample = AttributeCounts("race", {name: GroupCounts.of(cells) for name, cells in found.groups.items()})
            assert judge_attribute(policy, rule, sample) == found.result
            assert found.result.outcome == outcome
    assert run("ledger", "verify").exit_code == 3  # consistent, with no key given


def test_a_run_with_nothing_new_records_nothing():
    write_log(BREACH)
    watch()
    before = len(records(None))
    again = watch()
    assert (again.exit_code, len(records(None))) == (1, before)
    assert "[FIRING]" not in again.stderr


def test_a_backtest_records_and_sends_nothing(tmp_path, hook):
    configure(alerts={"chat": hook.url})
    write_log(BREACH)
    result = watch("--backtest")
    assert (result.exit_code, story(result.status)) == (1, FIRES)
    assert not hook.asked
    assert not (tmp_path / ".fairpolicy").exists()


def test_silence_alerts_by_the_logs_gaps_and_by_until():
    write_log("2. 30_ 2.")
    result = watch()
    assert (result.exit_code, story(result.status, "lapses")) == (0, [(2, 27, 33)])
    assert watch(until=34 + 24).exit_code == 0
    result = watch(until=34 + 25)
    assert (result.exit_code, story(result.status, "lapses")[1]) == (3, (34, 59, None))
    assert "[FIRING] scorecard 2: the log is silent" in result.stderr


def test_a_log_that_is_gone_still_alerts(tmp_path):
    write_log("2.")
    watch()
    (tmp_path / "log.csv").unlink()
    result = watch(until=40)
    assert result.exit_code == 2
    assert "the log is silent" in result.stderr
    assert "error: log.csv: cannot be read" in result.stderr


def test_a_long_run_of_unmeasured_ticks_alerts():
    blank = [row.replace(",A,", ",,").replace(",B,", ",,") for row in lines("80.", first=2)]
    write_log(lines("2.") + blank)
    result = watch()
    result.status["lapses"] = [each for each in result.status["lapses"] if each["cause"] == "unmeasured"]
    assert (result.exit_code, story(result.status, "lapses")) == (3, [(3, 76, None)] * 2)
    assert result.stderr.count("unmeasured") == 1
    assert "not known for 66.7%" in result.status["lapses"][0]["message"]
    assert result.status["models"][0]["results"][0]["outcome"] == "inconclusive"


def test_versions_are_watched_apart():
    write_log(lines(BREACH, version="7") + lines("28.", version="8"))
    status = watch().status
    assert [(each["version"], each["state"]) for each in status["incidents"]] == [("7", "firing")]


def test_a_version_that_the_log_has_left_behind_is_withdrawn_in_silence():
    write_log(lines(BREACH, version="7") + lines("60.", first=28, version="8"))
    status = watch().status
    assert [each["resolution"] for each in status["incidents"]] == ["withdrawn"]
    assert status["lapses"] == []
    assert {each["version"] for each in status["watches"]} == {"8"}


def test_a_version_that_is_replaced_does_not_fire_on_its_stale_window():
    configure(policies=None)
    write_log(lines("20b", version="7") + lines("40.", first=20, version="8"))
    assert story(watch().status) == [(0, None, 45)]


def test_a_version_is_judged_only_around_its_own_rows(monkeypatch):
    lengths, start = [], RateGauge.__init__
    monkeypatch.setattr(RateGauge, "__init__", lambda *it, **more: lengths.append(len(it[2])) or start(*it, **more))
    write_log([line for number in range(10) for line in lines("2. 26B 12.", 40 * number, str(number + 1))])
    assert story(watch("--backtest").status) == [(it + 2, it + 27, it + 34) for it in range(0, 400, 40)]
    assert max(lengths) <= 80


def test_a_live_version_that_outlasts_its_rows_is_judged_as_in_one_stretch(monkeypatch):
    today = USUAL_CLOCK.set(lambda: START)
    release_on_race("2")
    USUAL_CLOCK.reset(today)
    write_log([*lines(BREACH), *lines("200.", 28, "3")])
    found = watch("--backtest").status
    assert story(found) == FIRES
    monkeypatch.setattr(TickLoop, "_around", lambda self, periods, state, ticks, now: ticks)
    assert watch("--backtest").status == found


def test_a_rule_that_is_dropped_resolves_its_incident():
    write_log("2. 30B")
    watch(until=29)
    Path("less.yaml").write_text("policy: less\nrules: [{id: ratio, metric: disparate_impact_ratio, at_least: 0.8}]")
    assert watch("--policy", "less.yaml").status["incidents"][0]["resolution"] == "no longer watched"


def test_status_says_what_is_in_which_state_and_for_how_long():
    write_log("2. 30B")
    watch()
    shown = " ".join(run("monitor", "run", "log.csv").stdout.split())
    assert "four-fifths race ok 31 h 0.850 0.80" in shown
    assert "demographic-parity race FIRING 30 h 0.120 0.10" in shown
    assert "calibration-each-group (race), for 31 h. No outcome is given." in shown
    (incident,) = json.loads(run("monitor", "status", "--format", "json").stdout)["incidents"]
    assert incident.items() >= {"rule": "demographic-parity", "attribute": "race", "action": "review"}.items()
    assert (incident["since"], incident["fired_at"]) == ("2026-03-02T02:00:00Z", "2026-03-03T03:00:00Z")
    assert f'Did you mean "{MODEL}"?' in run("monitor", "status", "--model", "scorcard").stderr


def test_no_rule_stays_ok_while_the_log_is_silent():
    write_log("2.")
    assert {each["state"] for each in watch(until=26).status["watches"]} == {"ok", "unwatched"}
    result = watch(until=40)
    assert {(each["state"], each["value"]) for each in result.status["watches"]} == {("unwatched", None)}
    assert "(race), for 38 h. The log has had no decision" in " ".join(run("monitor", "status").stdout.split())
    write_log("2. 38_ 2.")
    assert watch().status["watches"][0]["state"] == "ok"


def test_hours_that_have_yet_to_come_are_no_silence():
    now = (datetime.now(UTC) - START) // timedelta(hours=1)
    write_log(lines("3.", first=now - 3))
    result = watch(until=now + 24 * 365)
    assert (result.exit_code, result.status["lapses"]) == (0, [])
    write_log(lines("3.", first=now + 100))
    assert story(watch(until=now + 140).status, "lapses")[-1] == (now + 103, now + 128, None)


@pytest.mark.parametrize(("first", "version"), [(0, "1"), (60, "2")], ids=["earlier", "of another version"])
def test_a_log_of_which_no_tick_would_be_judged_is_refused(first, version):
    configure(version_column=None)
    write_log(lines("28.", first=60))
    assert watch("--model-version", "1").exit_code == 0
    before = records("tally")
    write_log(lines(BREACH, first=first))
    result = watch("--model-version", version)
    assert (result.exit_code, records("tally")) == (2, before)
    assert "watched up to 2026-03-05 16:00 UTC, and this log has nothing later" in result.stderr


def test_an_alert_fits_the_terminal():
    write_log(BREACH)
    said = watch().stderr
    assert "a gap of 0.120" in " ".join(said.split())
    assert max(map(len, said.splitlines())) <= 80


@pytest.mark.parametrize(
    ("branches", "batches", "expected"),
    [
        ("2. 28R", [(hour, hour - 1) for hour in (2, 3, 4, 26, 27, 28, 29)], FIRES),
        ("2. 70R", [(24, 0), (30, 24), (53, 24), (54, 48), (77, 48), (78, 72)], FIRES),
        ("2. 12R", [(29, 0), (30, 14)], [(2, None, None)]),
        ("2. 26R", [(29, 0), (30, 28), (60, 28)], [(2, 27, 58)]),
    ],
    ids=["an hour late", "nightly", "a spike that is a day old does not fire", "recovery takes a day longer"],
)
def test_a_breach_in_late_rows_keeps_its_own_times(branches, batches, expected):
    """Each batch is the hour of a run, and the hours of the branches' rows that have come. The other rows are fair."""
    for hour, arrived in batches:
        write_log(lines(f"{hour}.") + lines(branches)[: 6 * arrived])
        status = watch(until=hour).status
    assert story(status) == expected


@pytest.mark.parametrize("stops", [[], [20, 50, 55, 70, 100]])
def test_a_breach_that_comes_back_daily_is_one_incident_until_it_stops(stops):
    write_log("24. " + "12R 12. " * 4 + "48.")
    for hour in stops:
        watch(until=hour)
    status = watch().status
    fired = [each for each in status["incidents"] if each["fired_at"] and each["rule"] == "demographic-parity"]
    ((since, fired_at, resolved_at),) = story({"incidents": fired})
    assert (since, fired_at, 132 < resolved_at < 156) == (48, 57, True)
    assert "It comes and goes" in str(records("alert")[0].body)
