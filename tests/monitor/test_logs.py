"""Logs as banks keep them: their times, late and repeated rows, folders, tables and outcomes."""

import random
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from itertools import cycle
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from decisions import BREACH, FIRES, HEADER, MODEL, START, at, configure, lines, records, story, watch, write_log
from ledgers import read_ledger

from fairpolicy.evidence.portfolio import generate_portfolio, with_times
from fairpolicy.monitor.ingest import log_sources as reading
from fairpolicy.monitor.state.incidents import TALLY_FILE, day_records
from fairpolicy.schemas.records.monitoring import DayTally

NEW_YORK = ZoneInfo("America/New_York")


def daily_tallies(ledger, *which):
    return [ledger.parsed(record, TALLY_FILE, DayTally) for record in day_records(ledger, *which)]


def respelt(rows, spell):
    return [f'"{spell(datetime.fromisoformat(time))}",{rest}' for time, rest in (row.split(",", 1) for row in rows)]


def in_format(text):
    return lambda time: time.strftime(text)


def any_offset(time):
    return time.astimezone(timezone(timedelta(minutes=[-300, 0, 345, 120][time.hour % 4]))).isoformat()


SPELLINGS = {
    "offsets that differ": (any_offset, ()),
    "an offset with no colon": (lambda time: time.astimezone(NEW_YORK).strftime("%Y-%m-%d %H:%M:%S.%f %z"), ()),
    "an offset wins over the zone": (any_offset, ("--time-zone", "Asia/Tokyo")),
    "a stated zone": (lambda time: f"{time.astimezone(NEW_YORK):%Y-%m-%d %H:%M}", ("--time-zone", "america/new_york")),
    "lower case and spaces": (in_format(" %Y-%m-%dt%H:%M:%Sz "), ()),
    "slashes": (in_format("%Y/%m/%d %H:%M:%S"), ()),
    "compact": (in_format("%Y%m%dT%H%M%SZ"), ()),
    "digits only": (in_format("%Y%m%d%H%M%S"), ()),
    "day first": (in_format("%d.%m.%Y %H:%M"), ("--date-order", "dmy")),
    "Excel in the US": (in_format("%-m/%-d/%y %-I:%M %p"), ("--date-order", "MDY")),
    "twelve hours": (in_format("%Y-%m-%d %I:%M:%S %p"), ()),
    "SAS": (lambda time: f"{time:%d%b%Y:%H:%M:%S}".upper(), ()),
    "mail": (in_format("%a, %d %b %Y %H:%M:%S GMT"), ()),
    "words": (in_format("%B %-d, %Y %-I:%M %p"), ()),
    "seconds since 1970": (datetime.timestamp, ()),
    "Excel's days": (lambda time: round(time.timestamp() / 86400 + 25569, 10), ()),
    "milliseconds": (lambda time: int(time.timestamp() * 1000), ()),
}


@pytest.mark.parametrize(("spell", "options"), SPELLINGS.values(), ids=SPELLINGS)
def test_a_spelling_of_the_time(spell, options):
    write_log(respelt(lines(BREACH), spell))
    assert story(watch("--backtest", *options).status) == FIRES


def test_daylight_saving_is_followed():
    # New York's clocks go forward on 8 March, at hour 151.
    write_log(respelt(lines("2. 26B 8.", first=140), lambda time: f"{time.astimezone(NEW_YORK):%Y-%m-%d %H:%M}"))
    assert story(watch("--time-zone", "America/New_York").status) == [(142, 167, 174)]


def test_an_ambiguous_date_names_the_option_and_a_13th_settles_it():
    write_log(respelt(lines(BREACH), in_format("%d/%m/%Y %H:%M")))
    result = watch()
    assert result.exit_code == 2
    assert 'log.csv, line 2, column "time": the date "02/03/2026 00:30" can be read in more than' in result.stderr
    assert "--date-order dmy" in result.stderr
    for name, first in (("log/a.csv", 0), ("log/b.csv", 11 * 24)):
        write_log(respelt(lines("24.", first), in_format("%d/%m/%Y %H:%M")), name)
    assert watch(log="log").status["models"][0]["tick"] == "2026-03-14T00:00:00Z"


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("soon", '"soon" is not a time'),
        ("", "the value is blank"),
        ("2026-02-30T10:00:00Z", "is not a time"),
        ("2026-03-02 10:00:00 EST", "is not a time"),
        ("2026-03-02 13:00 PM", "is not a time"),
        ("1970-01-01T00:00:00Z", "is before 1990"),
        ("2099-01-01T00:00:00Z", "is in the future"),
    ],
)
def test_too_many_unreadable_times_are_an_error_with_a_place(tmp_path, time, cause):
    write_log([*lines("2."), f"{time},2,A,approved,1"])
    result = watch()
    assert result.exit_code == 2
    assert 'log.csv, line 14, column "time": ' in result.stderr
    assert cause in result.stderr
    assert not (tmp_path / ".fairpolicy/ledger.db").exists()


def test_a_bad_value_keeps_its_line_through_the_monitors_subqueries():
    rows = [f"{row},{number}" for number, row in enumerate(lines("3."))]
    write_log([*rows, *rows, "2026-03-02T01:00:00Z,2,A,approved,many,x"], header=f"{HEADER},id")
    assert 'line 38, column "n", where the value is not a whole' in watch("--id", "id").status["lapses"][0]["message"]


def test_rows_out_of_order_repeated_and_empty_change_nothing():
    rows = [f"{row},{number}" for number, row in enumerate(lines(BREACH))]
    declined = [row.replace("30:00Z", "31:00Z") for row in rows if ",C,declined" in row]
    shuffled = random.Random(0).sample(rows + declined, len(rows + declined))
    write_log([*shuffled, ",,,,,"], header=f"{HEADER},id")
    status = watch("--id", "id").status
    assert (story(status), status["incidents"][0]["value"]) == (FIRES, 0.12)


@pytest.mark.parametrize("numbers", [range(7), [0, 0, 1, 1, 2, 2]], ids=["a counter that starts again", "a label"])
def test_an_id_that_applicants_share_is_refused(numbers):
    rows = lines("300." if len(numbers) == 6 else BREACH)
    write_log([f"{row},{number}" for row, number in zip(rows, cycle(numbers))], header=f"{HEADER},id")
    result = watch("--id", "id")
    assert result.exit_code == 2
    assert f'column "id": {len(set(numbers))} of its {len(set(numbers))} values stand for' in result.stderr


def test_late_rows_count_from_the_next_tick_and_revise_their_day():
    configure(policies=None)
    write_log("30.")
    watch()
    late = [f"{at(hour + 0.5)},2,B,declined,400" for hour in range(4, 31)]
    write_log([*lines("31."), *late])
    assert story(watch().status) == story(watch("--backtest").status) == [(4, 29, None)]
    with read_ledger() as ledger:
        first, _ = daily_tallies(ledger, MODEL)
    assert [cell.rows for cell in first.attributes[0].groups["B"]] == [24 * 1600, 44 * 400]


def test_a_rotated_log_takes_nothing_from_a_recorded_day():
    write_log("48.")
    watch()
    write_log(lines("36.", first=36))
    watch()
    with read_ledger() as ledger:
        assert [sum(cell.rows for cell in day.overall) for day in daily_tallies(ledger, MODEL)] == [144_000] * 3


def test_a_log_that_holds_only_its_latest_hours_still_adds_up():
    for first in range(0, 30, 5):
        write_log(lines("5B" if first else "5.", first))
        status = watch().status
    assert story(status) == [(5, 30, None)]


def test_a_tick_opens_only_the_files_that_it_needs(monkeypatch):
    configure({"longest_window_days": 2})
    for day in range(12):
        write_log(lines("24.", 24 * day), f"log/{day:02}.csv")
    watch(log="log")
    opened, open_files = set(), reading.Files
    monkeypatch.setattr(
        reading, "Files", lambda name, files, wanted: opened.update(files) or open_files(name, files, wanted)
    )
    write_log(lines("30B", 24 * 12), "log/12.csv")
    assert story(watch(log="log").status) == [(288, 313, None)]
    assert {Path(path).stem for path in opened} == {"09", "10", "11", "12"}

    write_log(["2026-03-03T20:30:00Z,2,B,declined,7"], "log/late.csv")
    watch(log="log")
    with read_ledger() as ledger:
        (day,) = daily_tallies(ledger, MODEL, date(2026, 3, 3), date(2026, 3, 4))
    assert sum(cell.rows for cell in day.overall) == 144_007


def test_an_empty_folder_is_no_pass_and_goes_silent():
    Path("log").mkdir()
    assert watch(log="log").exit_code == 3
    watch(log="log", until=0)
    assert story(watch(log="log", until=30).status, "lapses") == [(0, 25, None)]


def frame_of(timeline):
    write_log(timeline)
    return pd.read_csv("log.csv", parse_dates=["time"]).reset_index(names="id")


@pytest.mark.parametrize("zone", ["Asia/Kolkata", None])
def test_typed_times_in_parquet(zone):
    frame = frame_of(BREACH)
    frame["time"] = (
        frame["time"].dt.tz_convert(zone) if zone else frame["time"].dt.tz_convert(NEW_YORK).dt.tz_localize(None)
    )
    frame.to_parquet("log.parquet")
    assert story(watch("--time-zone", "America/New_York", log="log.parquet").status) == FIRES


@pytest.mark.parametrize("later", ["%Y-%m-%dT%H:%M:%S+05:30", "%d %b %Y %H:%M +0530"])
def test_times_that_are_written_in_another_way_after_the_first_rows(later):
    frame = frame_of("200. 26B")
    usual, other = frame["time"].dt.strftime("%Y-%m-%dT%H:%M:%SZ"), frame["time"].dt.tz_convert("Asia/Kolkata")
    frame.assign(time=usual.where(frame.index < 1100, other.dt.strftime(later))).to_csv("log.csv", index=False)
    status = watch("--id", "id").status
    assert (story(status), status["lapses"]) == ([(200, 225, None)], [])


def table_with_outcomes():
    frame = frame_of(BREACH)
    return pd.concat([frame.assign(bad=None), frame.assign(bad=frame["decision"].map({"approved": 0}))])


def assert_table_is_watched(engine, time, options):
    log = f"{engine}SELECT {time} AS time, id, version, race, decision, n, bad FROM decisions"
    assert story(watch(*options, "--id", "id", "--good-payer", "bad=0", log=log).status) == FIRES
    assert records("tally")[0].body.items() >= {"applicants": 144_000, "with_outcome": 2 * 4800 + 22 * 4540}.items()


@pytest.mark.parametrize(
    ("time", "options"),
    [
        ("time", ()),
        ("time AT TIME ZONE 'America/New_York'", ("--time-zone", "America/New_York")),
        ("CAST(time AS text)", ()),
        ("to_char(time AT TIME ZONE 'UTC', 'DD/MM/YYYY HH12:MI AM')", ("--date-order", "dmy")),
    ],
)
def test_a_postgresql_table(postgres_url, time, options):
    table_with_outcomes().to_sql("decisions", postgres_url.replace("postgresql:", "postgresql+psycopg:"))
    assert_table_is_watched(f"{postgres_url}#", time, options)


def test_a_tables_unreadable_rows_are_left_out(postgres_url):
    frame = frame_of([*lines(BREACH), f"{at(9)},John Doe,A,approved,1", f"{at(9)},2,A,approved,1"])
    frame.loc[frame.index[-1], "time"] = None
    frame.to_sql("decisions", postgres_url.replace("postgresql:", "postgresql+psycopg:"))
    status = watch(log=f"{postgres_url}#SELECT * FROM decisions").status
    assert (story(status), {each["attribute"] for each in status["lapses"]}) == (FIRES, {"time", "version"})


def test_a_tables_untimed_rows_are_weighed_against_the_day_in_which_they_came(postgres_url):
    def watch_after(number, days, untimed):
        frame = frame_of(lines(f"{24 * days}.", 24 * number))
        frame.loc[frame.index[2::6][:untimed], "time"] = None
        frame.to_sql("decisions", postgres_url.replace("postgresql:", "postgresql+psycopg:"), if_exists="append")
        return watch(log=f"{postgres_url}#decisions")

    assert [watch_after(*each).exit_code for each in ((0, 20, 5), (20, 1, 5), (21, 1, 5))] == [0, 0, 0]
    result = watch_after(22, 1, 24)
    assert (result.exit_code, records("action")) == (2, [])
    assert "24 of 144 rows cannot be read" in result.stderr


@pytest.mark.parametrize("form", ["csv", "parquet", "table"])
def test_a_model_column_of_any_name_is_asked_for_and_then_parts_the_rows(form, request):
    frame = pd.concat([frame_of("28.").assign(engine="Other"), frame_of(BREACH).assign(engine=MODEL)])
    if form == "table":
        url = request.getfixturevalue("postgres_url")
        frame.to_sql("decisions", url.replace("postgresql:", "postgresql+psycopg:"))
        log = f"{url}#decisions"
    else:
        getattr(frame, f"to_{form}")(log := f"log.{form}", index=False)
    assert story(watch("--backtest", log=log).status) == [], "it may be a product that the model is named after"
    assert story(watch("--model", "other", "--model-column", "engine", log=log).status) == []
    assert "Give --model-column engine" in watch(log=log).stderr
    assert story(watch("--model-column", "engine", log=log).status) == FIRES


def test_a_spark_table(spark, tmp_path):
    table_with_outcomes().to_parquet("log.parquet", index=False, coerce_timestamps="us")
    spark.read.parquet(str(tmp_path / "log.parquet")).createOrReplaceTempView("decisions")
    # The session's own zone must change nothing.
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        text = "date_format(convert_timezone('America/New_York', CAST(time AS TIMESTAMP_NTZ)), 'dd/MM/yyyy hh:mm a')"
        assert_table_is_watched("spark:", text, ("--date-order", "dmy", "--time-zone", "America/New_York"))
        assert story(watch("--backtest", log="spark:decisions").status) == FIRES
    finally:
        spark.conf.unset("spark.sql.session.timeZone")


def loans(days=40, **drift):
    configure(
        policies=None,
        version_column=None,
        id="id",
        columns={"count": None, "score": "pd", "score_means": "default", "good_payer": "default=0"},
    )
    portfolio = generate_portfolio(1500 * days, races={"White": 0.6, "Black": 0.4}, **drift)
    return pd.DataFrame(with_times(portfolio, START.date(), 24 * days))


def states(status):
    return {each["rule"]: each for each in status["watches"]}


@pytest.mark.parametrize("where", ["a second file", "the log"])
def test_outcomes_that_come_later_and_for_the_approved_alone(where):
    frame = loans(penalty={"Black": -0.6}, cutoff=0.5)
    frame.assign(default=None).to_csv("log.csv", index=False)
    frame[["id", "default"]][:0].to_csv("outcomes.csv", index=False)
    options = ["--outcomes", "outcomes.csv"] if where == "a second file" else []
    before = states(watch(*options, until=38 * 24).status)
    assert (before["demographic-parity"]["state"], before["calibration-bias"]["state"]) == ("ok", "unwatched")

    known = frame[(frame["decision"] == "approved") & (frame["time"] < "2026-04-01")]
    # A loan that was first reported as good, and then went bad.
    known = pd.concat([known[known["default"] == 1].assign(default=0), known])
    known.assign(id=known["id"] * 1.0)[["id", "default"]].to_csv("outcomes.csv", index=False)
    if not options:
        known.assign(time=known["time"] + pd.Timedelta(days=5)).to_csv("log.csv", index=False, header=False, mode="a")
    after = states(watch(*options).status)
    assert after["calibration-bias"]["state"] == "firing"
    assert "calibration among the approved" in after["calibration-bias"]["message"]
    assert after["equal-opportunity"]["state"] == "unwatched"
    assert "0% of the declined" in after["equal-opportunity"]["message"]
    with read_ledger() as ledger:
        cells = daily_tallies(ledger, MODEL)[0].overall
    day = frame[:1500]
    assert sum(each.rows for each in cells) == 1500
    assert sum(each.rows for each in cells if each.outcome == "bad") == day["default"][day["pd"] <= 0.5].sum()


def test_ids_of_a_date_and_a_counter_stay_apart():
    """DuckDB's HASH is the same for many of them, such as 2026030200000002 and 2026030500000009."""
    frame = loans()
    frame["id"] = frame["time"].dt.strftime("%Y%m%d") + (frame.index % 1500).map("{:08}".format)
    pd.concat([frame, frame[:1]]).drop(columns="default").to_csv("log.csv", index=False)
    frame[["id", "default"]].to_csv("outcomes.csv", index=False)
    watch("--outcomes", "outcomes.csv")
    with read_ledger() as ledger:
        days = [each.overall for each in daily_tallies(ledger, MODEL)]
    assert len(days) > 20
    assert [sum(each.rows for each in cells) for cells in days] == [1500] * len(days)
    bad = [sum(each.rows for each in cells if each.outcome == "bad") for cells in days]
    assert bad == frame.groupby(frame.index // 1500)["default"].sum().tolist()[: len(days)]


def as_doubles(ids):
    return ids.astype(float)


def back_from_doubles(ids):
    return ids.astype(float).astype(int)


def as_in_excel(ids):
    return ids // 1000 * 1000


def as_in_javascript(ids):
    return ids.map(lambda each: int(Decimal(repr(float(each)))))


def watch_long_ids(step, spoil, spoilt, outcomes=slice(None)):
    frame = loans()
    frame["id"] = 202603020000000000 + frame.index * step
    parts = {"log.csv": frame.drop(columns="default"), "outcomes.csv": frame[["id", "default"]][outcomes]}
    for file, part in parts.items():
        part.assign(id=spoil(part["id"]) if file in spoilt else part["id"]).to_csv(file, index=False)
    return watch("--outcomes", "outcomes.csv")


@pytest.mark.parametrize("rounded", ["log.csv", "outcomes.csv"])
@pytest.mark.parametrize("spoil", [as_doubles, back_from_doubles, as_in_excel])
@pytest.mark.parametrize("step", [29, 1001], ids=["alike", "still apart"])
def test_ids_that_were_rounded_are_refused(rounded, spoil, step):
    result = watch_long_ids(step, spoil, [rounded])
    assert result.exit_code == 2
    first_repeat = ", line 3" if spoil is as_in_excel else ", line 8"
    line = ", line 2" if spoil is as_doubles else first_repeat if (rounded, step) == ("log.csv", 29) else ""
    were = "were" if spoil is as_doubles else "seem to have been"
    assert f'{rounded}{line}, column "id": its ids {were} kept as numbers' in result.stderr


@pytest.mark.parametrize("spoil", [back_from_doubles, as_in_excel])
@pytest.mark.parametrize("part", [slice(None), slice(0, 700)], ids=["all", "one month's"])
@pytest.mark.parametrize("step", [1, 10, 100])
def test_outcomes_that_were_cut_are_not_given_to_other_applicants(spoil, part, step):
    frame = loans(days=3)
    frame["id"] = 202603020000000000 + frame.index * step
    frame.drop(columns="default").to_csv("log.csv", index=False)
    frame.loc[part, "id"] = spoil(frame["id"])
    frame[["id", "default"]].to_csv("outcomes.csv", index=False)
    assert 'outcomes.csv, column "id": its ids seem' in watch("--outcomes", "outcomes.csv").stderr


@pytest.mark.parametrize("rounded", ["log.csv", "outcomes.csv"])
def test_ids_that_went_through_javascript_are_refused(rounded):
    assert f'{rounded}, column "id": its ids seem' in watch_long_ids(101, as_in_javascript, [rounded]).stderr


@pytest.mark.parametrize("rounded", ["log.csv", "outcomes.csv"])
def test_both_files_are_named_as_good_ids_may_be_the_rounder(rounded):
    said = watch_long_ids(2**22, as_in_javascript, [rounded]).stderr
    assert all(each in said for each in ("log.csv", "outcomes.csv", "If both have all their digits"))


@pytest.mark.parametrize("spoil", [back_from_doubles, as_in_excel])
def test_a_log_whose_ids_mostly_end_in_zeros_is_not_blamed_for_its_outcomes(spoil):
    frame = loans(days=3)
    frame["id"] = 202603020000000000 + frame.index // 4 * 30_000 + np.resize([0, 10_000, 20_000, 20_001], len(frame))
    frame.drop(columns="default").to_csv("log.csv", index=False)
    frame.assign(id=spoil(frame["id"]))[["id", "default"]].to_csv("outcomes.csv", index=False)
    assert 'outcomes.csv, column "id": its ids seem' in watch("--outcomes", "outcomes.csv").stderr


@pytest.mark.parametrize("first", [2026030200000000, 9704000000000000, 202603020000000000])
@pytest.mark.parametrize("share", [0.01, 0.6])
def test_whole_ids_have_outcomes_month_after_month(first, share):
    frame = loans(days=3)
    frame["id"] = first + frame.index
    frame.drop(columns="default").to_csv("log.csv", index=False)
    known = frame[["id", "default"]].sample(frac=share, random_state=1)
    pd.concat([known] * 12).to_csv("outcomes.csv", index=False)
    assert watch("--outcomes", "outcomes.csv").exit_code != 2
    assert sum(each.body["with_outcome"] for each in records("tally")) == len(known)


def test_outcomes_of_an_earlier_scheme_of_ids_that_ended_in_zero():
    frame = loans(days=3)
    frame["id"] = np.where(frame.index < 1500, 2026030200000000 + frame.index * 10, 2026030300000000 + frame.index)
    frame.drop(columns="default").to_csv("log.csv", index=False)
    frame[["id", "default"]][:1500].to_csv("outcomes.csv", index=False)
    assert watch("--outcomes", "outcomes.csv").exit_code != 2
    assert [each.body["with_outcome"] for each in records("tally")] == [1500, 0, 0]


def test_the_line_of_a_rounded_id_counts_unreadable_rows_too():
    frame = loans(days=3)
    frame["id"] = (202603020000000001 + frame.index).astype(str)
    frame.loc[[10, 11], "id"] = "2.02603E+17"
    frame.assign(time=frame["time"].where(frame.index != 3)).to_csv("log.csv", index=False)
    assert 'log.csv, line 12, column "id": its ids were kept as numbers' in watch().stderr


def test_ids_of_a_time_and_a_counter_that_is_mostly_zero():
    frame = loans(days=3)
    frame["id"] = 2**60 + frame.index * 2**22 + (frame.index % 100 == 99)
    frame.drop(columns="default").to_csv("log.csv", index=False)
    frame[["id", "default"]][:50].to_csv("outcomes.csv", index=False)
    assert watch("--outcomes", "outcomes.csv").exit_code != 2
    assert [each.body["with_outcome"] for each in records("tally")] == [50, 0, 0]


def test_zeros_in_front_of_an_id_are_no_digits_of_it():
    frame = loans(days=3)
    frame["id"] = 2026030200000000 + frame.index * 100
    frame.drop(columns="default").assign(id=frame["id"].map("{:020}".format)).to_csv("log.csv", index=False)
    frame[["id", "default"]].to_csv("outcomes.csv", index=False)
    assert watch("--outcomes", "outcomes.csv").exit_code != 2
    assert [each.body["with_outcome"] for each in records("tally")] == [1500] * 3


@pytest.mark.parametrize(
    ("spoilt", "outcomes"),
    [(["log.csv", "outcomes.csv"], slice(None)), ([], slice(0, 9000, 1000))],
    ids=["in both files", "in the first few outcomes"],
)
def test_long_ids_may_end_in_zeros(spoilt, outcomes):
    assert watch_long_ids(1001, as_in_excel, spoilt, outcomes).exit_code != 2
    with read_ledger() as ledger:
        cells = [cell for day in daily_tallies(ledger, MODEL) for cell in day.overall]
    known = sum(each.rows for each in cells if each.outcome in ("good", "bad"))
    assert known == (sum(each.rows for each in cells) if spoilt else 9)


def test_early_defaults_alone_are_no_sample():
    frame = loans(extra_risk={"Black": 0.5}, cutoff=0.6)
    frame.assign(default=frame["default"].where(frame["default"] == 1)).to_csv("log.csv", index=False)
    status = watch("--backtest").status
    assert status["incidents"] == []
    assert "has outcomes for 50% of its approved" in states(status)["calibration-bias"]["message"]


def test_stops_change_nothing_for_rules_on_outcomes():
    loans(days=12, penalty={"Black": 0.6}, cutoff=0.4).to_csv("log.csv", index=False)
    whole = watch("--backtest").status
    fired = next(each for each in whole["incidents"] if each["rule"] == "equal-opportunity")["fired_at"]
    for stop in (-30, -10, -0.5, 3, 5):
        watch("--until", (datetime.fromisoformat(fired) + timedelta(hours=stop)).isoformat())
    assert story(watch().status) == story(whole)


def test_a_cutoff_decides_as_the_recorded_decisions_do():
    frame = loans(days=4, penalty={"Black": 1})
    frame.loc[::50, ["pd", "decision"]] = 0.25, "approved"
    frame.to_csv("log.csv", index=False)
    recorded = watch("--backtest").status
    configure(policies=None, version_column=None, columns={"count": None, "approved": None})
    derived = watch("--backtest", "--score", "pd", "--score-means", "default", "--cutoff", "0.25").status
    assert [states(derived)[rule] for rule in ("four-fifths", "demographic-parity")] == recorded["watches"][:2]
    assert states(derived)["demographic-parity"]["state"] == "firing"


def test_an_outcome_that_is_stated_backwards_is_refused():
    loans(days=3).to_csv("log.csv", index=False)
    result = watch("--good-payer", "default=1")
    assert (result.exit_code, "stated backwards" in result.stderr) == (2, True)


def test_estimated_groups_and_weights_of_one_change_nothing():
    rows = [f"{row},1,{','.join(str(int(f',{group},' in row)) for group in 'ABC')}" for row in lines(BREACH)]
    write_log(rows, header=f"{HEADER},weight,A,B,C")
    status = watch("--group-probabilities", "origin=A,B,C", "--weight", "weight").status
    assert (story(status), status["incidents"][0]["value"]) == (FIRES, 0.12)
