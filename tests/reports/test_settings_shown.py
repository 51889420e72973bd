"""Every page says how the evidence was measured: in segments, on some rows, or on estimated groups."""

import numpy as np
import pandas as pd
import pytest
from counts import evidence_of, outcomes, split, verdict_on
from pages import DECISIONS, dashboard, decision_log, page, saved, watch

import fairpolicy

KINDS = ["release", "model-card", "datasheet"]


def products(**segments):
    """name={race: (approved, applicants)}"""
    rows = [
        (product, race, decision, people)
        for product, races in segments.items()
        for race, (yes, of) in races.items()
        for decision, people in (("approved", yes), ("declined", of - yes))
    ]
    return pd.DataFrame(rows, columns=["product", "race", "decision", "n"])


def measured(frame, **columns):
    return saved(fairpolicy.measure(frame, **{"groups": ["race"], "count": "n"} | DECISIONS | columns))


@pytest.mark.parametrize("kind", KINDS)
def test_each_segment_has_its_results_and_its_tables(kind):
    frame = products(card={"A": (1800, 2000), "B": (3000, 4000)}, loan={"A": (2400, 4000), "B": (900, 2000)})
    measured(frame, by="product")
    shown = page(kind)
    assert shown.tables["Decisions by race in card"]["B"][:2] == ["4,000", "3,000"]
    if kind != "datasheet":
        gaps = shown.tables["Groups are approved about equally often"]
        assert {name: (cells[1].split()[0], cells[2]) for name, cells in gaps.items()} == {
            "race": ("0.050", "Pass"),
            "race in card": ("0.150", "Fail"),
            "race in loan": ("0.150", "Fail"),
        }


@pytest.mark.parametrize("kind", KINDS)
def test_the_total_less_the_other_segments_does_not_give_a_small_one(kind):
    large = {"A": (800, 1000), "B": (700, 1000), "C": (150, 200)}
    measured(products(card=large, loan=large, yacht={"C": (0, 4)}), by="product")
    shown = page(kind)
    approved = [shown.tables[f"Decisions by race{each}"]["C"][1] for each in ("", " in card", " in loan")]
    assert approved.count("withheld") == 1
    assert "yacht" not in shown.source


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_says_that_rows_were_left_out_but_not_how_few(kind):
    frame = pd.DataFrame({"id": range(400), "race": ["A", "B"] * 200, "decision": ["approved"] * 300 + ["no"] * 100})
    frame = pd.concat([frame, frame[:3]]).assign(product="card").reset_index(drop=True)
    frame.loc[390:396, "product"] = "loan"
    saved(fairpolicy.measure(frame, groups=["race"], id="id", where=["product=card"], **DECISIONS))
    shown = page(kind)
    top = shown.source.partition("<nav")[0]
    assert "Only the rows where product is" in top
    assert "An applicant with several rows counts once" in top
    assert list(shown.tables["Rows read and used"].values()) == [["403"], *[["fewer than 10"]] * 2, ["393"]]
    assert kind == "datasheet" or shown.text.count("Left out, fewer than 10 of 403 rows") == 2


def test_a_dashboard_says_that_rows_were_left_out():
    frame = decision_log("2026-07-01", 3)
    watch(frame, columns=DECISIONS | {"where": "sex=female"}, groups=["race"])
    shown = dashboard()
    assert "Only the rows where sex is" in shown.source.partition("<nav")[0]
    assert shown.tables["Rows read and used"]["Used"] == [f"{(frame['sex'] == 'female').sum():,}"]


@pytest.mark.parametrize("kind", KINDS[:2])
def test_estimated_groups_have_both_estimates(kind):
    random = np.random.default_rng(1)
    share = random.beta(1, 1, 20_000)
    approved = random.random(20_000) < np.where(random.random(20_000) < share, 0.65, 0.8)
    frame = pd.DataFrame({"A": 1 - share, "B": share, "decision": np.where(approved, "approved", "declined")})
    evidence = saved(fairpolicy.measure(frame, group_probabilities=["race=A,B"], **DECISIONS))
    (result,) = (each for each in verdict_on(evidence).results if each.rule == "demographic-parity")
    shown = page(kind)
    figures = {name: cells[1].split()[0] for name, cells in shown.tables[result.title].items()}
    assert figures == {"race": f"{result.value:.3f}", "race, linear estimate": f"{result.linear_value:.3f}"}
    assert result.value < 0.1 < result.linear_value
    assert "The groups are estimated" in shown.text


def test_a_rule_with_no_limit_is_reported_and_not_counted_as_passed():
    saved(evidence_of(outcomes(a=(8000, 10_000, 100, 1000), b=(8000, 10_000, 900, 1000))))
    report = page("release", "--policy", "credit-fairness")
    (row,) = (rows["group"] for title, rows in report.tables.items() if "both reported" in title)
    assert (row[1].split()[0], row[2]) == ("0.800", "Reported")
    assert "4 passed, 1 reported" in report.text


def test_the_datasheet_has_the_settings_of_the_columns():
    random = np.random.default_rng(2)
    risk = random.integers(500, 700, 3000)
    frame = pd.DataFrame(
        {"race": ["A", "B"] * 1500, "risk": risk, "bad": (random.random(3000) < (risk - 480) / 400) * 1}
    )
    frame = frame.assign(opened="13/01/2020", booked=1, product="card", id=range(3000))
    frame.loc[0, "race"] = "Romani"
    settings = {"score": "risk", "score_means": "risk", "odds": "600:30:20", "cutoff": 620, "good_payer": "bad=0"}
    settings |= {"opened": "opened", "matures_after": 12, "as_of": "2026-01-01", "date_order": "dmy", "id": "id"}
    settings |= {"booked": "booked=1", "outcomes_sampled": True, "by": "product", "confirm_value": ["race=Romani"]}
    saved(fairpolicy.measure(frame, groups=["race"], **settings))
    shown = page("datasheet")
    for entry in (
        "risk is points, of which fewer are better",
        "Odds of 30 to 1 at 600 points",
        "opened is at least 12 months before 2026-01-01",
        'Loan taken up booked is "1"',
        "Stated to be a random sample",
        "Segments product",
        "Applicant id:",
        "Odd values confirmed in race",
    ):
        assert entry in shown.text
    assert "Romani" not in shown.source


def test_missing_outcomes_give_no_gap_and_no_share_of_a_small_group():
    rows = outcomes(a=(800, 1000, 100, 300), b=(400, 500, 50, 150)) + split("b", None, None, 450, 650)
    saved(evidence_of(rows + split("Romani", None, None, 3, 5)))
    report = page("release")
    assert 'Too few loans have an outcome in "b" and 1 group of fewer than 10' in report.text
    assert 'Too few loans of "b" have an outcome' in report.text
    assert "The widest TPR" not in report.text
    assert "Romani" not in report.source


def test_declines_that_are_coded_as_bad_give_no_rate():
    saved(evidence_of(outcomes(a=(800, 800, 100, 400), b=(700, 700, 90, 500))))
    assert page("release").tables["Outcomes by group"]["a"][0] == "\N{EN DASH} declined coded as bad"
