"""The dashboard, from a log that the real monitor has watched."""

import re
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ledgers import log, succeed, unzip, words, write_ledger
from pages import DECISIONS, EVERYTHING, HOSTILE, Read, dashboard, decision_log, watch
from releases import MODEL, check, register, write_yaml
from running import run
from sklearn.metrics import roc_auc_score

from fairpolicy.core.errors import SettingError
from fairpolicy.engine.policy.load import load_policies
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.monitor.state.incidents import MEASUREMENT_FILE
from fairpolicy.project import Project
from fairpolicy.registry import waivers
from fairpolicy.reports.publishing import file_name
from fairpolicy.reports.render.blocks import Page
from fairpolicy.reports.render.formats import as_html
from fairpolicy.reports.screens import shown_trends
from fairpolicy.schemas.records.monitoring import Incident, Measurement

REGISTERED = ["sex", "race", "age:40"]


def go_live(version, *when):
    register(version)
    check(version)
    assert Project(clock=lambda: datetime(*when, tzinfo=UTC)).promote(MODEL, version)


def lines(plot, style="series"):
    """Each unbroken stretch, as its points."""
    paths = plot.findall(f".//*[@class='line {style}']/path")
    return [[tuple(map(float, each.split())) for each in path.get("d")[2:].split(" L ")] for path in paths]


def drawn_at(plot, points):
    """Their values, as the axis writes them."""
    ticks = {
        float(each.find("text").text.removesuffix("%")): float(each.find("line").get("y1"))
        for each in plot.find(".//*[@class='axis left']")
    }
    (low, bottom), *_, (high, top) = sorted(ticks.items())
    return [low + (y - bottom) / (top - bottom) * (high - low) for _, y in points]


def test_figures_versions_incidents_and_the_quarter_before():
    go_live("1", 2026, 6, 20)
    go_live("2", 2026, 7, 5)
    frame = decision_log("2026-06-21", 30, 3000, drift=range(20, 24))
    watch(frame)
    fired = log("--kind", "incident", "--outcome", "firing")
    decision = ["--by", "Head of Model Risk", "--decision", "upheld", "--reason", "A feed is broken."]
    succeed("review", "close", fired[0]["index"], *decision)
    shown = dashboard()
    for name, group in frame.groupby("race"):
        before, now = (group[(group["time"].dt.quarter == number)] for number in (2, 3))
        approved = now["decision"] == "approved"
        rows, count, rate = shown.tables["Decisions by race"][name]
        assert (rows, count) == (f"{len(now):,}", f"{approved.sum():,}")
        assert rate.startswith(f"{approved.mean():.1%} ")
        assert rate.endswith(f" from {(before['decision'] == 'approved').mean():.1%}")
        tpr, fpr, bias, _ = (cell.split()[0] for cell in shown.tables["Outcomes by race"][name])
        assert [tpr, fpr] == [f"{approved[now['default'] == side].mean():.1%}" for side in (0, 1)]
        assert bias == f"{(now['pd'] - now['default']).mean():+z.3f}".replace("+0.000", "0.000")
    assert shown.tables["Gaps by race"]["Approval gap"][-1] == "Worse"
    assert shown.tables["Versions in production"]["1"][1] == "5 Jul 2026, 00:00 UTC"
    assert f"scorecard had {len(fired)} sustained breaches in Q3 2026." in shown.text
    assert "Black was disadvantaged against White. Began on 11 Jul 2026" in shown.text
    whom, gap = re.search(
        r'By race, (applicants|good payers) in "Black" were approved ([\d.]+) percentage points less often than those'
        r' in "White", at the alert of 12 July 2026\.',
        shown.text,
    ).groups()
    rate = "approval rate" + " of good payers" * (whom == "good payers")
    at_alerts = re.findall(rf'At the alert, the {rate} was (.+?)% for "Black" and (.+?)%', shown.text)
    assert float(gap) == pytest.approx(max(float(white) - float(black) for black, white in at_alerts), abs=0.11)
    assert shown.text.count(f"Review {fired[0]['index']} was opened.") == len(fired), "one drift has one review"
    assert "Reviewed by Head of Model Risk, and upheld: A feed is broken." in shown.text
    assert len(shown.plots("Good payers approved (TPR) of")) == len(shown.plots("Observed minus predicted of")) == 4


def test_a_quarter_that_fails_with_no_alert_is_headlined_with_its_own_gap():
    frame = decision_log("2026-07-01", 5, 4000)
    watch(frame, columns=DECISIONS, groups=["race"])
    rule = "{id: gap, metric: demographic_parity_difference, at_most: 0, marginal_breach: fail}"
    Path("own.yaml").write_text(f"policy: own\nrules: [{rule}]")
    rates = (frame["decision"] == "approved").groupby(frame["race"]).mean()
    assert (
        f'By race, applicants in "{rates.idxmin()}" were approved {100 * (rates.max() - rates.min()):.1f} percentage'
        f' points less often than those in "{rates.idxmax()}", over Q3 2026. scorecard missed its limits'
    ) in dashboard("2026Q3", "--policy", "own.yaml").text


def test_a_line_is_each_days_rate_and_breaks_where_there_is_no_data():
    frame = decision_log("2026-07-01", 92, silent=range(30, 34))
    watch(frame, columns=DECISIONS, groups=["race"])
    shown = dashboard()
    (plot,) = shown.plots("Approval rate of Black")
    stretches = lines(plot)
    drawn = [percent / 100 for each in stretches for percent in drawn_at(plot, each[1:-1])]
    black = frame[frame["race"] == "Black"]
    assert drawn == pytest.approx(
        list((black["decision"] == "approved").groupby(black["time"].dt.date).mean()), abs=0.001
    )
    assert [len(each) - 2 for each in stretches] == [30, 58]
    assert len(lines(plot, "limit")) == len(lines(shown.plots("approval gap")[0])) == 2
    assert "No data for 31 July to 3 August." in shown.text
    assert "Days with data 88 of 92" in shown.text


@pytest.mark.parametrize(("silent", "outcome"), [((), "pass"), ((40,), "inconclusive")])
def test_only_a_whole_quarter_passes(silent, outcome):
    watch(decision_log("2026-07-01", 92, 3000, silent=silent), groups=["sex"])
    assert ("met its limits" in dashboard().text) == (outcome == "pass")
    assert log()[-1]["outcome"] == outcome


def test_a_day_whose_rows_were_all_left_out_has_no_data():
    frame = decision_log("2026-07-01", 3)
    frame.loc[frame["time"].dt.day == 2, "decision"] = "withdrawn"
    watch(frame, columns=DECISIONS | {"declined": "decision=declined"})
    assert "Days with data 2 of 92" in dashboard().text


def test_a_limit_that_is_waived_is_not_said_to_be_met():
    go_live("1", 2026, 6, 20)
    rule = {"id": "parity", "metric": "demographic_parity_difference", "at_most": 0.00001, "attributes": ["sex"]}
    strict = write_yaml("strict.yaml", {"policy": "strict", "rules": [rule]})
    terms = {"model": MODEL, "version": "1", "rule": "parity", "attribute": "sex", "worst": 0.1}
    terms |= {"approver": "Head of Model Risk", "reason": "A trial.", "expires_at": datetime(2026, 12, 1, tzinfo=UTC)}
    with write_ledger(at=datetime(2026, 6, 21, tzinfo=UTC)) as ledger:
        waivers.grant(ledger, terms, load_policies([str(strict)]), PolicySet.shipped())
    watch(decision_log("2026-07-01", 92, 3000), columns=DECISIONS, groups=REGISTERED)
    assert "met or had a waiver for its limits" in dashboard("2026Q3", "--policy", strict).text


def test_a_quarter_in_production_with_no_data_is_no_good_result():
    go_live("1", 2026, 1, 1)
    shown = dashboard()
    assert "Inconclusive Nothing was measured for scorecard in Q3 2026." in shown.text
    assert "Days with data 0 of 92" in shown.text
    assert "Pass" not in shown.text


def test_outcomes_of_the_approved_alone_draw_no_true_positive_rate():
    frame = decision_log("2026-07-01", 20)
    watch(frame.assign(default=frame["default"].astype("Int64").where(frame["decision"] == "approved")))
    shown = dashboard()
    assert "few declined known" in shown.tables["Outcomes by race"]["Black"][0]
    assert not shown.plots("Good payers")
    assert shown.plots("Observed minus predicted")


def test_publishing_is_recorded_and_any_folder_gets_every_quarter():
    watch(decision_log("2026-06-25", 12), columns=DECISIONS)
    pages = [dashboard(quarter).path for quarter in ("2026Q2", "2026Q3")]
    records = log("--kind", "dashboard")
    assert [(each["model"], each["body"]["quarter"]) for each in records] == [(MODEL, "2026Q2"), (MODEL, "2026Q3")]
    succeed("ledger", "export", "-o", "audit.zip")
    for path in pages:
        assert unzip()[f"files/{sha256(path.read_bytes()).hexdigest()}.html"] == path.read_bytes()
    succeed("report", "dashboard", "--quarter", "q3 2026", "-o", "elsewhere")
    assert (Path("elsewhere") / pages[0].name).read_bytes() == pages[0].read_bytes()
    index = Read("elsewhere/index.html").source
    assert index.index(f'href="{pages[1].name}"') < index.index(f'href="{pages[0].name}"')
    assert index.count("<a ") == 2
    succeed("report", "dashboard", "--quarter", "2026Q3", "-o", "preview", "--no-record")
    assert "is a published folder" in words(
        run("report", "dashboard", "--quarter", "2026Q3", "-o", "site", "--no-record")
    )
    assert len(log("--kind", "dashboard")) == 3


def test_a_page_made_within_its_quarter_is_not_the_quarters_dashboard():
    watch(decision_log("2026-07-01", 3), columns=DECISIONS)
    written, index = Project(clock=lambda: datetime(2026, 7, 4, 9, tzinfo=UTC)).dashboard("2026Q3", "site")
    assert "Days with data 3 of 3" in Read(written.path).text
    assert "(interim)" in Read(index.path).text
    assert (len(log("--kind", "dashboard")), len(log("--kind", "report"))) == (0, 1)


def test_names_stay_text_and_files_stay_in_the_folder():
    model = f"../{HOSTILE[0]}"
    watch(decision_log("2026-07-01", 3, races=dict.fromkeys(HOSTILE, 1)), model)
    shown = dashboard()
    assert set(HOSTILE) < set(shown.tables["Decisions by race"])
    for each in (shown, Read("site/index.html")):
        assert f"{model}, Q3 2026" in each.text
        assert not each.tags & {"script", "img"}
    assert len({file_name(name, "2026Q3").lower() for name in ("a b", "a-b", "A-B", "a/b")}) == 4


def test_what_is_refused():
    assert "no ledger" in run("report", "dashboard").stderr
    watch(decision_log("2026-07-01", 2), columns=DECISIONS)
    Path("taken").mkdir()
    Path("taken/index.html").write_text("The bank's own page")
    for options, cause in [
        (["--quarter", "2026Q5"], "is not a quarter"),
        (["--quarter", "2999Q1"], "has not begun"),
        (["--quarter", "2025Q1"], "There is data for 2026Q3"),
        (["--model", "scorcard"], 'Did you mean "scorecard"?'),
        (["--policy", "credit-governance"], "no limits to show"),
        (["--quarter", "2026Q3", "-o", "taken"], "would be lost"),
        (["--quarter", "2026Q3", "-o", "log.parquet"], "cannot be written"),
    ]:
        result = run("report", "dashboard", *options)
        assert (result.exit_code, cause in words(result)) == (2, True), result.output
    assert not log("--kind", "dashboard")


def test_text_that_is_not_a_quarter_is_a_bad_setting():
    with pytest.raises(SettingError, match=r'"\{Q5\}" is not a quarter'):
        Project().dashboard("{Q5}")


def test_small_groups_change_no_figure_of_the_others():
    frame = decision_log("2026-07-01", 28, 1000, {"White": 0.7, "Black": 0.296, "Rare": 0.0008})
    frame.loc[frame.index[:3], "race"] = "Tiny"
    watch(frame, groups=["race", "sex", "race+sex"])
    shown = dashboard()
    table = shown.tables["Decisions by race"]
    assert list(table) == ["Black", "Rare", "White", "1 small group", "All applicants"]
    for name in ("Black", "White"):
        approved = frame.loc[frame["race"] == name, "decision"] == "approved"
        assert table[name][2] == f"{approved.mean():.1%}"
        assert len(shown.plots(f"Approval rate of {name},")) == 1
    assert not shown.plots("Approval rate of Rare")
    assert "Tiny" not in shown.source


def drift_and_rollback():
    go_live("1", 2026, 6, 20)
    go_live("2", 2026, 7, 5)
    frame = decision_log("2026-07-01", 28, 900, drift=range(15, 17))
    watch(frame, columns=DECISIONS)
    Project(clock=lambda: datetime(2026, 7, 25, tzinfo=UTC)).rollback(MODEL, reason="A gap by race.")
    return frame


def day_of(plot, x):
    return float(x) / float(plot.find(".//*[@class='axis left']/g/line").get("x2")) * 92


def test_an_incident_has_its_worst_figure_in_words_and_on_the_chart():
    drift_and_rollback()
    ended = [each["body"] for each in log("--kind", "incident", "--outcome", "resolved")]
    (incident,) = (each for each in ended if each["rule"] == "four-fifths" and each.get("fired_at"))
    shown = dashboard()
    assert f"At its worst, the approval ratio was {incident['value']:.3f}, against a limit of 0.80." in shown.text
    assert "At the alert, the approval rate was" in shown.text

    (by_race,), (by_sex,) = shown.plots("approval ratio by week"), shown.plots("approval ratio by day")
    assert by_race.find(".//*[@class='worst']/text").text == f"{incident['value']:.3f}"
    bar = by_race.find(".//*[@class='worst']/line")
    for end, key in (("x1", "since"), ("x2", "resolved_at")):
        days = (datetime.fromisoformat(incident[key]) - datetime(2026, 7, 1, tzinfo=UTC)).total_seconds() / 86_400
        assert day_of(by_race, bar.get(end)) == pytest.approx(days, abs=0.05)
    assert float(bar.get("y1")) > max(y for line in lines(by_race) for _, y in line), "below every week's ratio"
    plots = [by_race, by_sex, *shown.plots("Approval rate of Black"), *shown.plots("Approval rate of White")]
    assert [each.find(".//*[@class='incident']") is not None for each in plots] == [True, False, True, False]
    for plot in plots:
        marks = [plot.findall(f".//*[@class='event {style}']/line") for style in ("promotion", "rollback")]
        assert [[round(day_of(plot, it.get("x1"))) for it in each] for each in marks] == [[4], [24]]


def hourly(days, approved):
    """100 applicants an hour in each of two groups. `approved` gives how many, from the day and the group."""
    start = datetime(2026, 7, 1, 0, 30, tzinfo=UTC)
    rows = [
        (start + pd.Timedelta(hours=hour), group, decision, count)
        for hour in range(24 * days)
        for group in "AB"
        for yes in [approved(hour // 24, group)]
        for decision, count in (("approved", yes), ("declined", 100 - yes))
    ]
    return pd.DataFrame(rows, columns=["time", "race", "decision", "n"])


def test_an_open_incident_has_the_worst_figure_since_its_alert():
    frame = hourly(12, lambda day, group: 80 if group == "A" or day < 3 else 20 if 6 <= day < 9 else 56)
    watch(frame, columns=DECISIONS | {"count": "n"}, groups=["race"])
    recorded = [each["body"] for each in log("--kind", "incident") if each["body"]["rule"] == "four-fifths"]
    assert min(each["value"] for each in recorded) >= 0.7
    shown = dashboard()
    assert "At its worst so far, the approval ratio was 0.250, against a limit of 0.80." in shown.text
    assert shown.plots("approval ratio")[0].find(".//*[@class='worst']/text").text == "0.250"


def test_an_incident_on_estimated_groups_gives_both_estimates():
    frame = decision_log("2026-07-01", 6, 3000, drift=range(6))
    white = np.where(frame["race"] == "White", 0.9, 0.2)
    columns = DECISIONS | {"group_probabilities": "estimated=White,Black"}
    watch(frame.assign(White=white, Black=1 - white), columns=columns, groups=["sex"])
    with write_ledger() as ledger:
        fired = [each for each in ledger.records(kind="incident") if each.outcome == "firing"]
        results = [ledger.parsed(each, MEASUREMENT_FILE, Measurement).result for each in fired]
    (gap,) = (each for each in results if each.rule == "demographic-parity")
    assert gap.linear_value > gap.value + 0.05
    text = dashboard().text
    assert "At its worst so far, the weighted estimate of the approval gap was" in text
    assert "At the alert, the weighted approval rate was" in text
    assert f"The linear estimate at the alert was {gap.linear_value:.3f}." in text


def test_a_rollback_by_a_run_that_catches_up_has_its_real_time():
    go_live("1", 2026, 6, 20)
    go_live("2", 2026, 7, 5)
    write_yaml("p.yaml", {"policy": "p", "extends": "credit-production", "monitoring": {"action": "rollback"}})
    write_yaml("fairpolicy.yaml", {"monitor": {"policies": ["p.yaml"], "rollback": {"command": ["true"]}}})
    frame = decision_log("2026-07-01", 14, 2000, drift=range(10, 13))
    for last_day in (13, 14):
        watch(frame[frame["time"].dt.day <= last_day], columns=DECISIONS, groups=REGISTERED)
    shown = dashboard()
    until = shown.tables["Versions in production"]["2"][1]
    assert "Jul 2026" not in until
    assert f"It was followed until 14 Jul 2026, 00:00 UTC, and the version left production on {until}." in shown.text
    assert "the version has left production" not in shown.text


def test_a_group_that_vanishes_is_named_in_words_in_the_timeline_and_the_banner():
    frame = decision_log("2026-07-01", 24, 1000)
    frame = frame[(frame["race"] == "White") | ~frame["time"].dt.day.between(18, 20)]
    watch(frame, columns=DECISIONS, groups=["race"])
    (lapse,) = (it["body"] for it in log("--kind", "lapse", "--outcome", "resolved") if it["body"]["cause"] == "group")
    shown = dashboard()
    assert "missing-group" not in shown.source
    assert 'A group was missing from the log the group "Black" of race' in shown.text
    assert "There is no data for 68 days. For a time the monitor could not watch." in shown.text
    assert 'Lapse: the group "Black" of race' in shown.tables["Data, versions and breaches"]
    row = shown.source.partition("Lapse: the group")[2].partition("</tr>")[0]
    start = float(row.partition('class="lapse"')[0].rpartition('<rect x="')[2].partition("%")[0])
    since = datetime.fromisoformat(lapse["since"]) - datetime(2026, 7, 1, tzinfo=UTC)
    assert start / 100 * 92 == pytest.approx(since.total_seconds() / 86_400, abs=0.1)


def test_incidents_on_the_whole_model_and_on_one_group_are_on_the_groups_charts():
    rules = [{"id": "floor", "metric": "approval_rate", "at_least": 0.7}]
    rules += [{"id": "each", "metric": "group_approval_rate", "at_least": 0.5}]
    rules += [{"id": "parity", "metric": "demographic_parity_difference", "at_most": 0.9}]
    policy = str(write_yaml("p.yaml", {"policy": "p", "rules": rules}))
    frame = hourly(20, lambda day, group: 60 if 3 <= day < 6 else 30 if group == "B" and day >= 16 else 90)
    frame.loc[(frame["time"].dt.day > 16) & (frame["race"] == "A"), "n"] *= 5
    watch(frame, columns=DECISIONS | {"count": "n", "policy": policy}, groups=["race"])
    shown = dashboard("2026Q3", "--policy", policy)
    (a,), (b,) = shown.plots("Approval rate of A"), shown.plots("Approval rate of B")
    assert [each.find(".//*[@class='incident']").get("d").count("M") for each in (a, b)] == [1, 2]
    assert a.find(".//*[@class='worst']") is None
    (line,), (_, limit) = lines(b), lines(b, "limit")
    at_90, at_30 = line[0][1], line[-1][1]
    assert float(b.find(".//*[@class='worst']/line").get("y1")) == pytest.approx(at_30, abs=0.1)
    assert [y for _, y in limit] == pytest.approx([at_30 + (at_90 - at_30) / 3] * 2, abs=0.2)


def test_incidents_on_the_auc_the_whole_model_and_a_groups_ece_are_drawn():
    rules = [{"id": "ranks", "metric": "auc", "at_least": 0.72}]
    rules += [{"id": "floor", "metric": "approval_rate", "at_least": 0.6}]
    rules += [{"id": "calibrated", "metric": "group_expected_calibration_error", "at_most": 0.03}]
    rules += [{"id": "parity", "metric": "demographic_parity_difference", "at_most": 0.9}]
    policy = str(write_yaml("p.yaml", {"policy": "p", "rules": rules}))
    frame = decision_log("2026-07-01", 28, 2000)
    week = (frame["time"].dt.day - 1) // 7
    frame.loc[week >= 2, "pd"] = frame["pd"][week >= 2].to_numpy()[::-1]
    frame.loc[(week == 1) & (frame["pd"] > 0.1), "decision"] = "declined"
    watch(frame, columns=EVERYTHING | {"policy": policy}, groups=["race"])
    shown = dashboard("2026Q3", "--policy", policy)

    def ece(rows):
        errors = (rows["pd"] - rows["default"]).groupby(np.ceil(10 * (1 - rows["pd"]))).sum()
        return errors.abs().sum() / len(rows)

    figures = {
        "AUC by week": lambda rows: roc_auc_score(rows["default"], rows["pd"]),
        "approval rate by week": lambda rows: (rows["decision"] == "approved").mean(),
        "ECE by week": lambda rows: max(ece(each) for _, each in rows.groupby("race")),
    }
    for name, figure in figures.items():
        (plot,) = shown.plots(name)
        (line,) = lines(plot)
        assert drawn_at(plot, line[1:-1]) == pytest.approx([figure(each) for _, each in frame.groupby(week)], abs=0.003)
        assert plot.find(".//*[@class='incident']") is not None
        worst = plot.find(".//*[@class='worst']/text").text
        assert f"was {worst}, against a limit" in shown.text


def test_the_attribute_in_trouble_leads_and_open_reviews_are_listed():
    drift_and_rollback()
    first, *others = Project().reviews(MODEL)
    about = dashboard().tables["Open reviews"][f"Review {first.review}"][0]
    assert "four-fifths, by race" in about
    assert "demographic-parity, by race" in about
    succeed("review", "close", first.review, "--by", "Head of Risk", "--decision", "cleared", "--reason", "Mended.")
    shown = dashboard()
    assert shown.source.index("<h2>By race") < shown.source.index("<h2>By sex")
    assert list(shown.tables["Open reviews"]) == [f"Review {each.review}" for each in others]
    assert shown.tables["Open reviews"][f"Review {others[-1].review}"][:2] == ["A rollback", "2"]
    assert f"Open reviews {len(others)}" in shown.text


def test_an_inconclusive_result_with_a_figure_gives_its_reason():
    frame = decision_log("2026-07-01", 3, 1000, {"White": 0.98, "Black": 0.02})
    watch(frame, columns=DECISIONS, groups=["race"])
    assert (
        f'Too few applicants: "Black" has {(frame["race"] == "Black").sum()}, and 100 are needed.' in dashboard().text
    )


def test_an_incident_of_a_few_people_has_no_figure_and_no_names():
    watch(decision_log("2026-07-01", 3), columns=DECISIONS)
    few = {"Black": [{"decision": "declined", "outcome": "unknown", "rows": 4}]}
    few["White"] = [{"decision": "approved", "outcome": "unknown", "rows": 400}]
    found = {"rule": "four-fifths", "attribute": "race", "value": 0.0123, "limit": 0.8, "groups": ["Black", "White"]}
    result = {"policy": "p", "metric": "disparate_impact_ratio", "outcome": "fail", "message": "0.0123"} | found
    at = datetime(2026, 7, 2, tzinfo=UTC)
    incident = Incident(cause="breach", version=None, state="firing", since=at, fired_at=at, message="0.0123", **found)
    measurement = Measurement(result=result, start=at, end=at, groups=few).model_dump_json().encode()
    with write_ledger(at=at) as ledger:
        ledger.append(
            "incident", "Firing", incident, model=MODEL, outcome="firing", files={MEASUREMENT_FILE: measurement}
        )
    shown = dashboard()
    assert "Its figure and its groups are withheld" in shown.text
    assert "0.012" not in shown.source
    assert "disadvantaged against" not in shown.text


def test_the_group_that_an_incident_harmed_is_not_the_one_withheld_as_cover():
    races = {"White": 0.4, "Black": 0.25, "Hispanic": 0.35}
    frame = decision_log("2026-07-01", 20, 1500, races, drift=range(8, 11))
    frame.loc[frame.index[:3], ["race", "decision"]] = "Tiny", "declined"
    watch(frame, columns=DECISIONS)
    shown = dashboard()
    assert [shown.tables["Decisions by race"][name][2] == "withheld" for name in races] == [False, False, True]
    assert shown.plots("Approval rate of Black")


def test_early_in_a_quarter_the_console_draws_the_days_that_led_up_to_it():
    frame = decision_log("2026-06-21", 13)
    watch(frame, columns=DECISIONS, groups=["race"])
    project, now = Project(), datetime(2026, 7, 4, tzinfo=UTC)
    with project.ledger.read() as ledger:
        in_force = PolicySet(load_policies(["credit-decisions"]), [])
        (section,) = shown_trends(ledger, "scorecard", None, in_force, now).sections
    Path("trends.html").write_text(as_html(Page("Trends", "scorecard", [], [], [section])))
    (plot,) = Read("trends.html").plots("Approval rate of Black")
    (line,) = lines(plot)
    black = frame[frame["race"] == "Black"]
    rates = (black["decision"] == "approved").groupby(black["time"].dt.date).mean()
    assert [each / 100 for each in drawn_at(plot, line[1:-1])] == pytest.approx(list(rates), abs=0.001)
    assert [each.text for each in plot.findall(".//*[@class='axis bottom']/g/text")] == [
        "21 Jun",
        "25 Jun",
        "29 Jun",
        "3 Jul",
    ]
    # From edge to edge: the days to come take no room.
    assert (line[0][0], line[-1][0]) == (0, float(plot.find(".//*[@class='axis left']/g/line").get("x2")))
