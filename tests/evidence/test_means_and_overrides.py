"""Mean scores, prices and amounts, their standardized differences, and overrides, against NumPy and pandas."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import run, shared
from tables import NAMED, applications, figures, load_into_postgres

import fairpolicy
from fairpolicy import InputError
from fairpolicy.evidence.bundle import evidence_json, parse_evidence

RANDOM = np.random.default_rng(1)
TABLE = applications(3000).assign(
    rate=lambda it: np.where(RANDOM.random(3000) < 0.1, np.nan, RANDOM.normal(-0.2, 1, 3000) + (it.race == "Black")),
    limit=RANDOM.lognormal(18, 1, 3000).round(2),
    w=lambda it: it.w.clip(upper=1000),
)
TERMS = NAMED | {"price": "rate", "amount": "limit", "cutoff": 0.2}


def judged(evidence, metric, at_most, **more):
    rule = {"id": "rule", "metric": metric, "at_most": at_most, **more}
    Path("bank.yaml").write_text(json.dumps({"policy": "bank", "rules": [rule]}))
    return fairpolicy.check(evidence, "bank.yaml", record=False).results


def moments(values, weights):
    known = values.notna()
    mean = np.average(values[known], weights=weights[known])
    return mean, np.average((values[known] - mean) ** 2, weights=weights[known]) ** 0.5


def values_of(table):
    approved, within = table.decision == "approved", table.pd <= 0.2
    return {
        "mean_score": 1 - table.pd,
        "mean_price": table.rate.where(approved),
        "mean_amount": table.limit.where(approved),
        "override_up_rate": (1.0 * approved).where(table.pd > 0.2),
        "override_down_rate": (1.0 - approved).where(within),
    }


@pytest.mark.parametrize(
    ("more", "weights"),
    [
        ({}, "1"),
        ({"count": "n"}, "n"),
        ({"weight": "w", "count": "n"}, "w * n"),
        ({"weight": "w", "weight_means": "outcomes"}, "1"),
    ],
)
def test_each_figure_is_that_of_the_rows(more, weights):
    table = TABLE.assign(decision=TABLE.decision.where(RANDOM.random(3000) > 0.1, "declined")).eval(f"by = {weights}")
    evidence = fairpolicy.measure(table, **TERMS | more, group_probabilities="proxy=p_a,p_b")
    parse_evidence(evidence_json(evidence).encode(), "bundle")
    for measure, values in values_of(table).items():
        means = {name: moments(values[rows.index], rows.by)[0] for name, rows in table.groupby("race")}
        assert evidence.by_group.loc["race"][measure].to_dict() == pytest.approx(means)
        assert evidence.by_group.loc["proxy", "p_a"][measure] == pytest.approx(moments(values, table.by * table.p_a)[0])
        if measure.startswith("mean_"):
            gap = evidence.gaps.loc["race", f"{measure[5:]}_standardized_mean_difference"]
            assert gap.value == pytest.approx(np.ptp([*means.values()]) / moments(values, table.by)[1])
            assert gap.disadvantaged == (max if measure == "mean_price" else min)(means, key=means.get)
            assert gap.low <= gap.value <= gap.high


def test_points_are_turned_so_that_higher_is_better_and_huge_ones_give_no_mean():
    def mean(table, means):
        settings = NAMED | {"score": "history", "score_means": means, "confirm_direction": True}
        return fairpolicy.measure(table, **settings).overall.metrics.get("mean_score")

    assert mean(TABLE, "points").value == -mean(TABLE, "risk").value == pytest.approx(TABLE.history.mean())
    assert mean(TABLE.assign(history=TABLE.history * 1.6e9), "points") is None


def test_the_right_answers_for_taiwan_and_hmda():
    taiwan = fairpolicy.measure(shared("data/taiwan_scored.csv"), **NAMED | {"groups": "age:25,62"})
    [result] = judged(taiwan, "score_standardized_mean_difference", 0.3)
    assert (result.outcome, round(result.value, 4), result.groups) == ("fail", 0.3312, ["under 25", "25 to 61"])
    assert "standard deviations" in result.message
    hmda = fairpolicy.measure(shared("data/hmda_2024_register.csv"), preset="hmda", price="rate_spread")
    prices = hmda.by_group.loc["derived_sex"].mean_price.round(4)
    assert (prices["Female"], prices["Male"]) == (1.1947, 1.3682)
    assert any("There is no price for" in each for each in fairpolicy.check(hmda, record=False).notes)


@pytest.mark.parametrize("engine", ["postgres", "spark"])
def test_every_engine_gives_the_same_bundle(request, engine):
    if engine == "postgres":
        load_into_postgres(url := request.getfixturevalue("postgres_url"), TABLE)
        data = f"{url}#applications"
    else:
        TABLE.to_parquet(path := request.getfixturevalue("tmp_path") / "a.parquet")
        data = request.getfixturevalue("spark").read.parquet(str(path))
    settings = TERMS | {"weight": "w", "count": "n", "group_probabilities": "proxy=p_a,p_b"}
    assert figures(fairpolicy.measure(data, **settings)) == figures(fairpolicy.measure(TABLE, **settings))


def test_words_and_codes_among_prices_are_refused_but_the_declined_may_have_any():
    approved = TABLE.decision == "approved"
    fairpolicy.measure(TABLE.assign(limit=TABLE.limit.where(approved, -1)), **TERMS)
    for value, cause in (("Exempt", "is not a number"), (9999, "looks like a code"), (1e13, "too large")):
        table = TABLE.assign(rate=TABLE.rate.astype(object).where(TABLE.index >= 40, value).astype(str))
        with pytest.raises(InputError, match=f'column "rate".*{cause}'):
            fairpolicy.measure(table, **TERMS)
        fairpolicy.measure(table, **TERMS, unknown=f"rate={value}")


def test_a_rule_on_what_was_not_measured_is_inconclusive_and_equal_prices_have_no_gap():
    bare = fairpolicy.measure(TABLE, approved="decision=approved", groups="sex")
    for metric in ("score", "price", "amount"):
        [result] = judged(bare, f"{metric}_standardized_mean_difference", 0.2)
        assert (result.outcome, f"--{metric} COL" in result.message) == ("inconclusive", True)
    assert judged(bare, "override_rate_difference", 0.02)[0].outcome == "inconclusive"
    flat = fairpolicy.measure(TABLE.assign(rate=5.99), approved="decision=approved", groups="sex", price="rate")
    [result] = judged(flat, "price_standardized_mean_difference", 0.01)
    assert (result.outcome, result.value) == ("pass", pytest.approx(0, abs=1e-6))


def test_estimated_groups_need_the_linear_estimate_of_a_price_too():
    random = np.random.default_rng(0)
    chance = random.beta(1, 1, 40_000)
    price = random.normal(0, 1, 40_000) + 0.4 * (random.random(40_000) < chance)
    table = pd.DataFrame({"ok": 1, "price": price, "a": chance, "b": 1 - chance})
    evidence = fairpolicy.measure(table, approved="ok=1", price="price", group_probabilities="race=a,b")
    [result] = judged(evidence, "price_standardized_mean_difference", 0.3)
    assert (result.outcome, result.linear_value) == ("inconclusive", pytest.approx(0.4 / price.std(), abs=0.04))


def test_edited_sums_are_refused():
    text = evidence_json(fairpolicy.measure(TABLE, **TERMS))
    for edit in (
        lambda it: it["rows"].pop("against_cutoff"),
        lambda it: [cell.get("quantities", {}).pop("price", 0) for cell in it["attributes"][0]["groups"][0]["cells"]],
    ):
        edit(bundle := json.loads(text))
        with pytest.raises(InputError, match="edited"):
            parse_evidence(json.dumps(bundle).encode(), "bundle")


def test_a_page_shows_the_figures_and_nothing_that_gives_a_small_group_away():
    table = TABLE.assign(race=TABLE.race.where(TABLE.index >= 6, "Few").fillna("White"))
    evidence = fairpolicy.measure(table, **TERMS | {"groups": "race"})
    evidence.save("evidence.json")
    assert run("report", "release", "evidence.json", "-o", "page.md").exit_code == 0
    page = Path("page.md").read_text()
    assert "Score, price and amount by race" in page
    assert "Overrides by race" in page
    amounts = {it.name: it.metrics["mean_amount"].value for it in evidence.attributes[0].groups if it.name != "Few"}
    amounts["Few"] = table[(table.race == "Few") & (table.decision == "approved")].limit.mean()
    amounts["all"] = evidence.overall.metrics["mean_amount"].value
    hidden = {name for name, value in amounts.items() if f"{value:,.0f}" not in page}
    assert "Few" in hidden
    assert len(hidden) == 2


def test_the_price_of_one_applicant_fails_no_rule():
    table = pd.DataFrame({"ok": 1, "rate": [*RANDOM.normal(5, 1, 500), 8], "race": ["A"] * 500 + ["B"]})
    evidence = fairpolicy.measure(table, approved="ok=1", groups="race", price="rate")
    assert judged(evidence, "price_standardized_mean_difference", 0.3)[0].outcome == "inconclusive"
