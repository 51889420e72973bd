"""Rows that cannot be read count at their own time: old ones neither hide new ones nor stop a mended log."""

from pathlib import Path

import pytest
from decisions import BREACH, FIRES, at, configure, lines, open_reviews, records, story, watch, write_log
from hypothesis import given
from hypothesis import strategies as st
from releases import register

from fairpolicy.monitor.ingest.spoilt_hours import spoilt_hours

SPOILT = {
    "a bad time": lambda row: row.replace("2026", "2062"),
    "a broken line": lambda row: row.rsplit(",", 2)[0],
    "a bad number": lambda row: f"{row}x",
}
each_fault = pytest.mark.parametrize("spoil", SPOILT.values(), ids=SPOILT)
each_layout = pytest.mark.parametrize("log", ["log.csv", "log"])


def write_days(days, log):
    if log == "log.csv":
        write_log([row for day in days for row in day])
    for number, day in enumerate(days if log == "log" else []):
        if not Path(name := f"log/{number:02}.csv").exists():
            write_log(day, name)


def day(number, sign=".", spoil=None, every=6):
    rows = lines(f"24{sign}", 24 * number)
    return [spoil(row) if spoil and index % every == every - 1 else row for index, row in enumerate(rows)]


@each_layout
@each_fault
def test_a_bad_day_is_not_lost_in_a_clean_month(spoil, log):
    write_days([*map(day, range(10)), day(10, spoil=spoil)], log)
    result = watch(log=log)
    assert (result.exit_code, "24 of 144 rows cannot be read" in result.stderr) == (2, True)


@each_layout
@pytest.mark.parametrize(("fault", "every"), [*((each, 6) for each in SPOILT), ("a bad time", 1)])
def test_a_log_is_judged_again_once_its_writer_is_mended(fault, every, log):
    days = [day(0), day(1)]
    write_days(days, log)
    watch(log=log)
    days += [day(number, spoil=SPOILT[fault], every=every) for number in (2, 3)]
    write_days(days, log)
    result = watch(log=log, until=96)
    assert (result.exit_code, [each["rule"] for each in result.status["lapses"]]) == (2, ["unreadable-log"])
    write_days([*days, *map(day, range(4, 8)), day(8, "B"), day(9, "B")], log)
    result = watch(log=log)
    assert (result.exit_code, story(result.status)[-1]) == (1, (192, 217, None))
    assert open_reviews()
    assert [each["rule"] for each in result.status["lapses"] if each["state"] == "firing"] == ["unreadable-rows"]


def without_approvals_of_b(number, spoil, *, at_the_end=False):
    """A fair day, of which the readable rows are far from fair."""
    rows = [spoil(row) if ",B,approved" in row else row for row in day(number)]
    return sorted(rows, key=lambda row: row not in day(number)) if at_the_end else rows


@each_layout
@pytest.mark.parametrize("is_live", [True, False])
@pytest.mark.parametrize(("fault", "at_the_end"), [*((each, False) for each in SPOILT), ("a bad time", True)])
def test_hours_that_lost_too_many_rows_are_never_judged_on_the_rest(fault, at_the_end, is_live, log):
    days = [day(0), day(1)]
    if is_live:
        write_days(days, log)
        watch(log=log)
    days += [without_approvals_of_b(number, SPOILT[fault], at_the_end=at_the_end) for number in (2, 3)]
    write_days([*days, *map(day, range(4, 7))], log)
    status = watch(log=log).status
    assert (status["incidents"], {each["cause"] for each in status["lapses"]} - {"unreadable"}) == ([], set())
    assert "Hours that were not judged" in status["models"][0]["notes"][-1]
    tallied = {each.event_at.day - 2 for each in records("tally")}
    assert tallied >= {0, 5, 6}
    assert tallied.isdisjoint({2, 3})


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_spoilt_hours_are_those_that_a_plain_count_gives(hours):
    def too_many(first, end, lost):
        return sum(map(lost, hours[first:end])) > 0.05 * sum(map(sum, hours[first:end]))

    def lost(hour):
        return hour[1] + hour[2]

    expected = set()
    for first in range(max(1, len(hours) - 3)):
        window = range(first, min(first + 4, len(hours)))
        if too_many(first, first + 4, lost):
            expected |= {at for at in window if too_many(at, at + 1, lost)}
        if too_many(first, first + 4, lambda hour: hour[2]):
            expected |= {*window, max(0, first - 1)}
    good, bad, untimed = zip(*hours, strict=True)
    counts = (dict(enumerate(each)) for each in (map(sum, zip(good, bad, strict=True)), bad, untimed))
    assert {at for each in spoilt_hours(*counts, 1, 4, 0.05) for at in range(*each)} == expected


def test_since_gets_past_bad_days():
    write_days([day(0, spoil=SPOILT["a bad time"], every=2), day(1), day(2)], "log.csv")
    result = watch("--since", at(48))
    assert (result.exit_code, result.status["lapses"]) == (0, [])


@each_layout
@each_fault
def test_a_lapse_ends_though_its_row_stays(spoil, log):
    days = [day(0, spoil=spoil, every=100)]
    states = []
    for number in range(1, 5):
        days.append(day(number))
        write_days(days, log)
        states += [each["state"] for each in watch(log=log).status["lapses"]]
    assert states == ["firing", "resolved", "resolved", "resolved"]


def test_new_bad_rows_alert_again_and_are_named():
    days = [day(0, spoil=SPOILT["a bad time"], every=100), day(1)]
    write_days(days, "log.csv")
    watch()
    write_days([*days, *map(day, range(2, 6)), ["junk,2,A,approved,1"] * 2], "log.csv")
    old, new = sorted(watch().status["lapses"], key=lambda each: each["since"])
    assert (old["state"], new["state"]) == ("resolved", "firing")
    assert 'line 867, column "time", where the value is not a time' in new["message"]
    watch()
    assert [each.outcome for each in records("alert")] == ["firing", "resolved", "firing"]


def test_bad_rows_that_keep_coming_are_one_lapse():
    days = []
    for number in range(4):
        days.append(day(number, spoil=SPOILT["a bad time"], every=50))
        write_days(days, "log.csv")
        watch()
    assert [each.outcome for each in records("alert")] == ["firing"]


@pytest.mark.parametrize("count", ["n", None])
def test_a_stray_version_is_neither_watched_nor_stored(count):
    configure(columns={"count": count})
    write_log([*lines("200."), f"{at(100)},John Doe 987-65-4321,A,declined,1"])
    status = watch().status
    assert {each["version"] for each in status["watches"]} == {each.version for each in records("tally")} == {"2"}
    assert 'line 1202, column "version", where the value is no registered version' in status["lapses"][0]["message"]
    assert not any(b"John" in path.read_bytes() for path in Path(".fairpolicy").iterdir() if path.is_file())


def test_a_registered_version_is_watched_from_its_first_row():
    register("3", protected_attributes=["race"])
    write_log([*lines(BREACH), f"{at(27.5)},3,A,declined,1"])
    status = watch().status
    assert ({each["version"] for each in status["watches"]}, story(status), status["lapses"]) == ({"2", "3"}, FIRES, [])
