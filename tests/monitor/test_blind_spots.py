"""Ways in which a breach could go unseen: missing attributes and groups, another log, and rows that cannot be read."""

import gzip
import json
import threading
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from decisions import (
    BREACH,
    FIRES,
    HEADER,
    MODEL,
    START,
    at,
    configure,
    lines,
    open_reviews,
    records,
    story,
    unwrapped,
    watch,
    write_log,
)
from releases import register
from running import run

from fairpolicy.ledger.log.location import Location
from fairpolicy.monitor.state.log_place import place_of
from fairpolicy.project import Project


def with_sex(rows):
    return [f"{row},{sex}" for row in rows for sex in "FM"]


def lapses(status, cause):
    return [each for each in status["lapses"] if each["cause"] == cause]


@pytest.mark.parametrize("is_registered", [True, False])
def test_an_attribute_that_is_dropped_keeps_its_incident_and_alerts(is_registered):
    if is_registered:
        register("2", documented=False, protected_attributes=["race", "sex"])
    configure(columns={"groups": ["race", "sex"]})
    write_log(with_sex(lines("2. 40B 6.")), header=f"{HEADER},sex")
    watch(until=30)
    result = watch("--group", "sex", until=40)
    assert (result.exit_code, story(result.status)) == (1, FIRES)
    assert "[FIRING] scorecard 2: the attribute race is not watched" in result.stderr
    assert {each["state"] for each in result.status["watches"][:4] if each["attribute"] == "sex"} == {"ok"}
    status = watch().status
    assert (story(status), lapses(status, "attribute")[0]["resolution"]) == ([(2, 27, 48)], "recovered")


def test_a_registered_attribute_that_was_never_given_or_has_other_bands_is_no_pass():
    register("2", documented=False, protected_attributes=["race", "sex", "n:1000"])
    write_log("3.")
    result = watch("--group", "race", "--group", "n:1")
    said = {each["attribute"]: each["message"] for each in lapses(result.status, "attribute")}
    assert (result.exit_code, "Give --group sex" in said["sex"], "registered as n:1000" in said["n"]) == (3, True, True)


def test_a_column_that_leaves_the_log_does_not_stop_the_other_attributes():
    configure(columns={"groups": ["race", "sex"]})
    write_log(with_sex(lines("2.")), "log/1.csv", f"{HEADER},sex")
    watch(log="log")
    write_log(lines("26B", 2), "log/2.csv")
    status = watch(log="log").status
    assert (story(status), lapses(status, "attribute")[0]["attribute"]) == (FIRES, "sex")


@pytest.mark.parametrize("how", ["vanishes", "becomes unknown"])
def test_a_group_that_goes_missing_alerts_until_it_is_back(how):
    configure(policies=None)
    blanked = [row.replace(",B,", ",,") for row in lines("30.", 30)]
    write_log(lines("30.") + (lines("30v", 30) if how == "vanishes" else blanked) + lines("20.", 60))
    result = watch(until=60)
    assert (result.exit_code, 'the group "B" of race is missing from the log' in result.stderr) == (3, True)
    result = watch()
    assert (result.exit_code, [each["resolution"] for each in result.status["lapses"]]) == (0, ["recovered"])


def test_so_does_one_that_goes_missing_just_as_another_version_takes_over():
    write_log(lines("30.", version="1") + lines("30v", 30))
    assert [(each["version"], each["groups"]) for each in lapses(watch().status, "group")] == [("2", ["B"])]


def test_a_log_from_another_place_is_refused_until_that_is_recorded():
    write_log(BREACH)
    watch()
    write_log("40.", "healthy.csv")
    result = watch(log="healthy.csv")
    assert (result.exit_code, story(result.status)) == (2, FIRES)
    assert "at log.csv, and this one is at healthy.csv" in result.stderr
    assert run("monitor", "set-log", "healthy.csv", "--reason", "It has moved.").exit_code == 0
    assert story(watch(log="healthy.csv").status) == [(2, 27, 34)]
    assert [each.body["reason"] for each in records("log")] == [None, "It has moved."]


def judge_again(timeline):
    write_log(timeline, "other.csv")
    assert run("monitor", "set-log", "other.csv", "--reason", "The right one.", "--from", at(0)).exit_code == 0
    return watch(log="other.csv").status


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("80.", BREACH, FIRES),
        (BREACH, "28.", FIRES),
        (BREACH, "2. 30B", FIRES),
        (f"{BREACH} 6.", "40.", [(2, 27, 34)]),
        (f"{BREACH} 6.", f"{BREACH} 8. 26B", [(2, 27, 34), (36, 61, None)]),
    ],
)
def test_judging_past_hours_again_can_add_incidents_and_erases_none(before, after, expected):
    write_log(before)
    watch()
    assert story(judge_again(after)) == story(watch(log="other.csv").status) == expected
    assert len(open_reviews()) == len(expected)


@pytest.mark.parametrize(
    ("log", "place"),
    [
        ("postgresql://me:T0P@db:5432/bank?password=T0P#public.log", "postgresql://db:5432/bank#public.log"),
        ("postgresql+psycopg://me:T0P#x@db/bank#log", "postgresql://db/bank#log"),
        ("postgresql://db/bank#SELECT * FROM log WHERE a = 'T0P'", "postgresql://db/bank#the query "),
        ("./logs/../logs/", "logs"),
    ],
)
def test_a_place_is_recorded_with_no_secret(log, place):
    found = place_of(log, Location.of(".fairpolicy/ledger.db", "key"))
    assert (found.startswith(place), "T0P" in found) == (True, False)


def shared_log():
    write_log(
        [f"{row},{MODEL}" for row in lines(BREACH)] + [f"{row},other" for row in lines("28.")], header=f"{HEADER},model"
    )


def test_a_shared_log_is_never_pooled_and_one_run_watches_every_model():
    shared_log()
    assert "Give --model-column model" in watch().stderr
    configure(model=None, models=[MODEL, "other"])
    assert "would be judged on the same rows" in watch().stderr
    result = watch("--model-column", "model")
    assert (result.exit_code, story(result.status)) == (1, FIRES)
    assert [(each["model"], each["outcome"]) for each in result.status["models"]] == [
        (MODEL, "fail"),
        ("other", "pass"),
    ]


@pytest.mark.parametrize(
    ("header", "names", "is_refused"),
    [
        ("Model Name", (MODEL, "other"), True),
        ("ModelID", (MODEL, "other"), True),
        ("model", (f"{MODEL}-v2", "loans-v1"), True),
        ("model", ("Score Card 2.1", "loans"), True),
        ("model", ("cards_v2", "loans_v1"), True),
        ("model", (f"{MODEL}-v2", f"{MODEL}-v3"), False),
        ("model", ("Model 3", "F-150"), False),
    ],
)
def test_nor_is_one_that_spells_its_models_otherwise(header, names, is_refused):
    write_log([f"{row},{name}" for name in names for row in lines("2.")], header=f"{HEADER},{header}")
    result = watch()
    assert (result.exit_code == 2, "would be pooled" in " ".join(result.stderr.split())) == (is_refused, is_refused)


def test_each_model_can_have_its_own_log_and_one_that_is_missing_stops_no_other():
    write_log(BREACH)
    configure(model=None, models={"lost": {"log": "nowhere.csv"}, MODEL: {"log": "log.csv"}})
    result = run("monitor", "run", "--format", "json")
    assert (result.exit_code, story(json.loads(result.stdout)), "nowhere.csv" in result.stderr) == (2, FIRES, True)


def zipped(content):
    with ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr("log.csv", content)
    return packed.getvalue()


@pytest.mark.parametrize(("cut", "pack"), [(1, bytes), (3, bytes), (20, bytes), (3, gzip.compress), (3, zipped)])
def test_an_unfinished_last_line_waits(cut, pack):
    write_log([*lines(BREACH), f"{at(26.5)},2,A,declined,99999"])
    whole = Path("log.csv").read_text()
    Path("log.csv").write_bytes(pack(whole[:-cut].encode()))
    status = watch().status
    assert (story(status), status["lapses"], status["models"][0]["unfinished"]) == (FIRES, [], ["log.csv"])
    assert status["incidents"][0]["value"] == 0.12


def test_a_writer_that_appends_while_the_monitor_reads_changes_nothing():
    write_log("2.")
    rest, runs = "\n".join([*lines("26B", 2), ""]).encode(), []

    def write():
        with Path("log.csv").open("ab", buffering=0) as log:
            for start in range(0, len(rest), 7):
                log.write(rest[start : start + 7])
                threading.Event().wait(0.002)

    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        runs.append(watch("--backtest"))
    assert [(each.exit_code == 2, each.status["lapses"]) for each in runs] == [(False, [])] * len(runs)
    assert story(watch().status) == FIRES


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2062-03-02T10:00:00Z,2,A,approved,1", 'column "time", where the value is in the future'),
        ("Jane Doe,2,A,approved,1", 'column "time", where the value is not a time'),
        (f"{at(1)},2,A,approved,Jane Doe", 'column "n", where the value is not a whole number'),
        (f"{at(1)},2,A,Jane Doe,1", 'column "decision", where the value is neither'),
        (f"{at(1)},2,Jane Doe", "where the line is no whole row"),
        (f'{at(1)},2,"Jane Doe', "where the line is no whole row"),
    ],
)
def test_a_row_that_cannot_be_read_is_counted_and_hides_nothing(row, cause):
    write_log([*lines("2."), row, *lines("26B", 2)], "log/1.csv")
    assert story(watch("--backtest", log="log").status) == FIRES
    result = watch(log="log")
    (lapse,) = result.status["lapses"]
    assert (result.exit_code, story(result.status)) == (1, FIRES)
    assert "1 of 169. The latest is in log" in lapse["message"]
    assert f"line 14, {cause}" in lapse["message"]
    assert "[FIRING] scorecard: rows of the log are unreadable" in result.stderr
    assert b"Jane" not in Path(".fairpolicy/ledger.db").read_bytes()
    write_log(BREACH, "log/1.csv")
    assert watch(log="log").status["lapses"][0]["resolution"] == "recovered"


def test_past_the_share_that_the_policy_allows_the_log_is_not_judged_and_the_alert_says_why():
    write_log("2.")
    watch()
    write_log([*lines(BREACH), *["Jane Doe,2,A,approved,1"] * 12])
    result = watch()
    assert (result.exit_code, story(result.status)) == (2, [])
    assert "is not a time" in result.status["lapses"][0]["message"]
    assert {each["state"] for each in result.status["watches"]} == {"unwatched"}
    assert b"Jane" not in Path(".fairpolicy/ledger.db").read_bytes()
    configure({"unreadable_share_at_most": 0.1})
    assert story(watch().status) == FIRES


def test_outcomes_that_cannot_be_read_alert_and_hide_no_breach_in_the_approvals():
    configure(id="id", outcomes="outcomes.csv", columns={"good_payer": "bad=0"})
    write_log([f"{row},{number}" for number, row in enumerate(lines("2. 50B"))], header=f"{HEADER},id")
    Path("outcomes.csv").write_text("id,bad\n0,0\n")
    watch(until=25)
    Path("outcomes.csv").write_text("id,bad\n0,0\n2,1\n4,Jane Doe\n")
    result = watch()
    assert (result.exit_code, story(result.status)) == (2, FIRES)
    assert "The rules that need outcomes are not judged" in result.status["lapses"][0]["message"]
    assert b"Jane" not in Path(".fairpolicy/ledger.db").read_bytes()
    Path("outcomes.csv").write_text("id,bad\n0,0\n")
    assert (watch().status["lapses"][0]["resolution"], len(records("tally"))) == ("recovered", 3)


def test_a_status_whose_last_tick_is_old_is_not_ok():
    write_log("2.")
    watch()
    fresh, old = (
        Project(clock=lambda hours=hours: START + timedelta(hours=hours)).monitor_status() for hours in (3, 30)
    )
    assert (fresh.outcome, fresh.watches[0].state) == ("pass", "ok")
    assert (old.outcome, old.watches[0].state, old.watches[0].value) == ("inconclusive", "stale", 1)
    assert "That tick is old" in unwrapped(run("monitor", "status").stdout)
