"""Settings that change between runs end no incident, and erase nothing that was tallied."""

import pytest
from decisions import BREACH, FIRES, HEADER, close, lines, open_reviews, story, watch, write_log
from ledgers import read_ledger
from releases import register

from fairpolicy.monitor.state.incidents import TALLY_FILE
from fairpolicy.schemas.records.monitoring import DayTally


def attributes_by_day():
    with read_ledger() as ledger:
        days = [ledger.parsed(each, TALLY_FILE, DayTally) for each in ledger.records(kind="tally")]
    return list({day.day: [each.name for each in day.attributes] for day in days}.values())


def test_a_day_is_revised_to_more_attributes_and_never_to_fewer():
    write_log([f"{row},{sex}" for row in lines("100.") for sex in "FM"], header=f"{HEADER},sex")
    watch(until=48)
    watch("--group", "sex", until=72)
    assert attributes_by_day() == [["race"], ["race"], ["sex"]]
    watch("--group", "race", "--group", "sex", until=96)
    assert attributes_by_day() == [["race", "sex"]] * 4


def write_channels(branches):
    rows = [f"{row},web" for row in lines("90.")] + [f"{row},branch" for row in lines(branches)]
    write_log(rows, header=f"{HEADER},channel")


def open_lapses(status):
    return [each["message"] for each in status["lapses"] if (each["cause"], each["state"]) == ("attribute", "firing")]


@pytest.mark.parametrize(("setting", "value"), [("where", "channel=web"), ("unknown", "race=B")])
def test_other_rows_hold_an_incident_open_until_the_setting_is_put_back(setting, value):
    write_channels("2. 68R 20.")
    watch(until=30)
    result = watch(f"--{setting}", value, until=60)
    assert (result.exit_code, story(result.status)) == (1, FIRES)
    (message,) = open_lapses(result.status)
    assert f"The setting {setting} was empty when the breach was found, and is now {value}." in message
    status = watch().status
    assert (story(status), open_lapses(status)) == ([(2, 27, 76)], [])


def test_a_review_can_clear_an_incident_whose_rows_have_changed():
    write_channels("2. 88R")
    watch(until=30)
    watch("--where", "channel=web", until=40)
    assert close(*open_reviews()).exit_code == 0
    assert watch("--where", "channel=web", until=41).status["incidents"][0]["resolution"] == "reviewed"
    assert watch("--where", "channel=web").exit_code == 0


def test_a_pending_incident_whose_rows_are_left_out_has_not_recovered():
    write_channels("2. 88R")
    watch(until=10)
    assert watch("--where", "channel=web").status["incidents"][0]["resolution"] == "no longer watched"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--where", "Channel=WEB"], None),
        ([], None),
        (["--where", "channel=branch"], "where is registered as channel=web, and is now channel=branch"),
        (["--where", "channel=web", "--unknown", "race=Z"], "unknown is registered as empty, and is now race=Z"),
    ],
)
def test_rows_other_than_those_registered_are_no_pass(options, said):
    register("2", documented=False, protected_attributes=["race"], where=["channel=web"])
    write_channels("90.")
    result = watch(*options, until=3)
    assert (result.exit_code, [said in each for each in open_lapses(result.status)]) == (
        (3, [True]) if said else (0, [])
    )


@pytest.mark.parametrize("options", [[], ["--backtest"]])
def test_each_version_is_watched_on_the_rows_that_it_was_registered_for(options):
    """Both channels together are within the limit."""
    versions = {"1": ["channel=branch"], "2": ["channel=web"], "3": []}
    for version, where in versions.items():
        register(version, documented=False, protected_attributes=["race"], where=where)
    channels = {"web": BREACH, "branch": "28."}
    rows = [f"{row},{name}" for it in versions for name, hours in channels.items() for row in lines(hours, 0, it)]
    write_log(rows, header=f"{HEADER},channel")
    status = watch(*options).status
    assert ([each["version"] for each in status["incidents"]], story(status), status["lapses"]) == (["2"], FIRES, [])
    with read_ledger() as ledger:
        days = [(it.body, ledger.parsed(it, TALLY_FILE, DayTally)) for it in ledger.records(kind="tally")][:3]
    found = [(day.columns.where, body["applicants"]) for body, day in days]
    assert found == ([] if options else list(zip(versions.values(), (144_000, 144_000, 288_000), strict=True)))


def test_a_log_that_cannot_tell_the_registered_rows_is_judged_whole_and_alerts():
    register("2", documented=False, protected_attributes=["race"], where=["channel=web"])
    write_log(BREACH)
    status = watch().status
    assert story(status) == FIRES
    assert ["registered as channel=web, and is now empty" in each for each in open_lapses(status)] == [True]
