"""A few rows that cannot be read neither hide a breach nor make one, however they are chosen."""

import pytest
from decisions import HEADER, MODEL, at, configure, lines, records, story, watch, write_log
from releases import register
from running import run

from fairpolicy.monitor.ingest.spoilt_hours import spoilt_hours

SPOIL = {"count": lambda row: f"{row}x", "time": lambda row: row.replace("2026", "2062")}


@pytest.fixture(autouse=True)
def with_a_window_of_a_day(configured):
    configure({"window_hours": 24})


def applicants(hours, of_b, sizes=(120, 30, 60), version="2"):
    """A row for each. Of A and C, 80% are approved."""
    return [
        f"{at(hour + 0.5)},{version},{group},{'approved' if number < round(size * rate) else 'declined'},1"
        for hour in range(hours)
        for group, size, rate in zip("ABC", sizes, (0.8, of_b, 0.8), strict=True)
        for number in range(size)
    ]


def spoilt(rows, which, every, spoil=SPOIL["count"]):
    return [spoil(row) if which in row and number % every == 0 else row for number, row in enumerate(rows)]


def parity(status, version="2"):
    return next(
        it["state"] for it in status["watches"] if (it["rule"], it["version"]) == ("demographic-parity", version)
    )


@pytest.mark.parametrize("spoil", SPOIL.values(), ids=SPOIL)
@pytest.mark.parametrize(
    ("of_b", "which", "every", "state", "outcome"),
    [
        (0.6, ",B,declined", 2, "unwatched", "inconclusive"),  # the rest looks fair
        (0.8, ",B,approved", 3, "unwatched", "inconclusive"),  # the rest looks unfair
        (0.2, ",B,declined", 4, "firing", "fail"),  # whatever they were
        (0.8, ",", 101, "ok", "pass"),
    ],
)
def test_a_result_stands_only_if_the_lost_rows_cannot_change_it(spoil, of_b, which, every, state, outcome):
    write_log(spoilt(applicants(48, of_b), which, every, spoil))
    status = watch().status
    assert (parity(status), status["models"][0]["outcome"]) == (state, outcome)
    assert any(each["fired_at"] for each in status["incidents"]) == (state == "firing")


@pytest.mark.parametrize("spoil", [lambda row: row[:9], lambda row: "junk,junk,junk,junk,1"])
def test_rows_of_no_known_group_that_could_hide_a_breach_leave_it_inconclusive(spoil):
    write_log(spoilt(applicants(48, 0.6), ",B,declined", 2, spoil))
    assert parity(watch().status) == "unwatched"


@pytest.mark.parametrize("group", ["Name {}", "G{}"])
def test_lost_rows_that_each_have_another_label_stop_nothing(group):
    rows = [
        f"{at(hour + 0.5)},2,G{it},{decision},80"
        for hour in range(30)
        for it in range(6)
        for decision in ("approved", "declined")
    ]
    write_log([*rows, *(f"junk,2,{group.format(number)},approved,1" for number in range(6))])
    result = watch()
    assert (result.exit_code, parity(result.status)) == (0, "ok")


def test_a_canary_is_weighed_by_itself():
    canary = spoilt(applicants(30, 0.4, (20, 20, 0), "3"), ",B,declined", 1)
    write_log(applicants(30, 0.8, (200, 100, 0)) + canary)
    status = watch().status
    assert (parity(status), parity(status, "3")) == ("ok", "unwatched")


@pytest.mark.parametrize(("channel", "state"), [("web", "unwatched"), ("branch", "ok")])
def test_only_the_rows_of_a_registered_where_are_weighed(channel, state):
    register("2", documented=False, protected_attributes=["race"], where=["channel=web"])
    rows = [
        f"{row},{name}"
        for name, size in (("web", 20), ("branch", 150))
        for row in applicants(30, 0.8, (size,) * 2 + (0,))
    ]
    rows += [f"{at(hour + 0.5)},2,B,declined,x,{channel}" for hour in range(30) for _ in range(10)]
    write_log(rows, header=f"{HEADER},channel")
    assert parity(watch().status) == state


@pytest.mark.parametrize(
    ("columns", "good", "bad"),
    [({"score": "more", "score_means": "default"}, "0.1", "-1"), ({"groups": ["race", "more:40"]}, "30", "old")],
)
def test_a_row_counts_where_only_a_column_is_bad_that_its_approval_rate_does_not_need(columns, good, bad):
    configure({"window_hours": 24}, columns)
    rows = [f"{row},{good}" for row in applicants(30, 0.6)]
    write_log(spoilt(rows, ",B,declined", 2, lambda row: row.removesuffix(good) + bad), header=f"{HEADER},more")
    status = watch().status
    (incident,) = (each for each in status["incidents"] if each["rule"] == "demographic-parity")
    assert (incident["state"], incident["value"]) == ("firing", pytest.approx(0.2))
    assert "unreadable-rows" in [each["rule"] for each in status["lapses"]]
    assert records("tally")[0].body["applicants"] == 24 * 210


def test_too_many_bad_scores_stop_only_the_rules_on_outcomes():
    configure(columns={"score": "pd", "score_means": "default", "good_payer": "good=1"})
    write_log([f"{row},-1," for row in lines("2. 26B")], header=f"{HEADER},pd,good")
    result = watch()
    assert (result.exit_code, story(result.status)) == (2, [(2, 27, None)])
    assert "unreadable-outcomes" in [each["rule"] for each in result.status["lapses"]]


@pytest.mark.parametrize(("blank", "exit_code"), [(2, 1), (60, 2)])
def test_rows_with_no_model_are_shared_among_the_models(blank, exit_code):
    configure({"window_hours": 24}, model_column="model")
    rows = [f"{row},{MODEL}" for row in applicants(30, 0.2, (10, 10, 0))]
    rows += [f"{row},other" for row in applicants(30, 0.8, (480, 0, 0))]
    rows += [f"{row}," for row in applicants(30, 0.8, (blank, 0, 0))]
    write_log(sorted(rows), header=f"{HEADER},model")
    assert watch().exit_code == exit_code


@pytest.mark.parametrize("spoil", [SPOIL["time"], lambda row: row[:9]])
def test_untimed_hours_after_a_breach_do_not_take_it_away(spoil):
    write_log([*lines("2. 30B"), *map(spoil, lines("2.", 32)), *lines("48.", 34)])
    for status in (watch("--backtest").status, watch().status):
        assert [each[:2] for each in story(status)] == [(2, 27)]


def test_untimed_rows_spoil_only_their_ticks_if_they_fit_between_their_neighbours():
    timed = {hour: 10 for hour in range(30) if hour not in (11, 12)}
    assert spoilt_hours(timed, {}, {13: 20}, 1, 8, 0.05, {(10, 13): 20}) == [(10, 14)]
    for rows, start in ((60, 10), (20, 8)):  # too many, and out of order
        assert spoilt_hours(timed, {}, {13: rows}, 1, 8, 0.05, {(start, 13): rows}) == [(5, 21)]


def test_a_correction_that_leaves_the_totals_is_tallied_when_its_hours_are_judged_again():
    write_log("144.")
    watch()
    write_log("24R 121.")
    assert run("monitor", "set-log", "log.csv", "--reason", "Corrected.", "--from", at(0)).exit_code == 0
    watch()
    assert [each.event_at.day for each in records("tally") if each.body.get("revises")] == [2]
