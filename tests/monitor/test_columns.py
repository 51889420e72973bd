"""The columns that `evidence` takes, in the monitor: estimated groups, rare labels, selections and scores."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from decisions import BREACH, FIRES, HEADER, START, at, configure, lines, records, story, unwrapped, watch, write_log
from running import run

from fairpolicy.evidence.portfolio import generate_portfolio, with_times


@pytest.mark.parametrize(("gap", "state"), [(0, "ok"), (0.15, "unwatched")])
def test_estimated_groups_are_never_ok_unless_both_estimates_comply(gap, state):
    configure(columns={"groups": None, "group_probabilities": ["race=A,B"]})
    approved = [(share, round(2000 * (0.8 - gap * (1 - share)))) for share in (0.8, 0.2)]
    rows = [
        f"{at(hour + 0.5)},2,{share},{1 - share:.1f},{decision},{count}"
        for hour in range(80)
        for share, yes in approved
        for decision, count in (("approved", yes), ("declined", 2000 - yes))
    ]
    write_log(rows, header="time,version,A,B,decision,n")
    result = watch()
    parity = result.status["watches"][1]
    assert (parity["state"], "linear" in parity["message"]) == (state, True)
    assert (result.exit_code, "a gap of 0.150" in unwrapped(result.stderr)) == ((3, True) if gap else (0, False))


def test_a_stray_label_is_never_stored_and_the_terminal_says_where_it_is():
    write_log([*lines("24."), f"{at(24.5)},2,Jane Doe 123,approved,1", *lines("2.", 48)])
    assert 'line 146, column "race": a rare value is stored as "rare value 1"' in watch().stderr
    assert len(records("tally")) == 3
    assert "rare value 1" in str(watch().status["watches"])
    assert not any(b"Jane" in path.read_bytes() for path in Path(".fairpolicy").iterdir())


def test_where_selects_rows_by_is_said_to_be_unwatched_and_an_id_counts_once():
    rows = [f"{row},cards" for row in lines(BREACH)] + [f"{row},loans" for row in lines("28.")]
    write_log(rows, header=f"{HEADER},product")
    assert story(watch("--backtest").status) == []
    assert story(watch("--backtest", "--where", "product=cards").status) == FIRES
    configure(columns={"by": "product"})
    assert "The segments of product are not watched" in unwrapped(run("monitor", "run", "log.csv").stdout)


def loans(days=12, **drift):
    columns = {"count": None, "id": "id", "score": "pd", "score_means": "default", "good_payer": "default=0"}
    configure(policies=None, version_column=None, columns=columns)
    portfolio = generate_portfolio(1500 * days, races={"White": 0.6, "Black": 0.4}, **drift)
    return pd.DataFrame(with_times(portfolio, START.date(), 24 * days))


def values(*options):
    return {each["rule"]: each["value"] for each in watch("--backtest", *options).status["watches"]}


def test_points_of_risk_with_odds_and_a_code_give_what_probabilities_give():
    frame = loans(days=3)
    frame["risk"] = 600 + 20 * np.log2(30 * frame["pd"] / (1 - frame["pd"]))
    frame.loc[::10, ["pd", "risk"]] = None, 9999
    pd.concat([frame, frame[:500]]).to_csv("log.csv", index=False)
    points = ["--score", "risk", "--score-means", "risk", "--odds", "600:30:20", "--unknown", "risk=9999"]
    assert values(*points, "--cutoff", "700") == pytest.approx(values(), abs=1e-4)
    assert None not in values().values()


def test_only_loans_that_were_booked_and_have_matured_need_an_outcome():
    frame = loans(days=4).assign(taken=lambda it: it["id"] % 3 == 0, opened=lambda it: it["time"].dt.date)
    frame.assign(default=frame["default"].where(frame["taken"])).to_csv("log.csv", index=False)
    assert values()["calibration-bias"] is None
    booked = ["--booked", "taken=true", "--opened", "opened", "--matures-after", "6", "--as-of"]
    assert values(*booked, "2026-12-01")["calibration-bias"] is not None
    assert values(*booked, "2026-06-01")["calibration-bias"] is None


def test_a_limit_on_the_auc_is_watched_and_support_is_not():
    loans(days=4).to_csv("log.csv", index=False)
    Path("p.yaml").write_text("policy: p\nextends: credit-fairness\nrules: [{id: ranks, metric: auc, at_least: 0.95}]")
    watch("--policy", "p.yaml", until=30)
    status = watch("--policy", "p.yaml").status
    (incident,) = status["incidents"]
    assert (incident["rule"], incident["state"], incident["action"]) == ("ranks", "firing", "review")
    assert incident["value"] == values("--policy", "p.yaml")["ranks"]
    assert "support" not in [each["rule"] for each in status["watches"]]
