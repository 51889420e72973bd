"""`compare` on the scores of the same applicants."""

import json

import numpy as np
import pandas as pd
import pytest
from proxies import COLUMNS, applicants
from running import run
from sklearn.metrics import roc_auc_score

import fairpolicy

PRESENT = {"score": "risk", "score_means": "default", "cutoff": 0.2}
OPTIONS = ["--bad-payer", "default=1", "--group", "race", "--score", "risk", "--score-means", "default"]


def scored(rows, seed=0):
    frame = applicants(rows, seed, direct=0.6, through_history=0.5)
    return frame.assign(blind=1 / (1 + np.exp(1.6 + 0.9 * frame["history"] - 0.8 * frame["debt"])))


def by_metric(comparison):
    return {each.metric: each for each in (*comparison.gaps, *comparison.utility)}


def test_a_change_that_bundles_cannot_settle_is_settled_on_the_rows():
    frame = scored(20_000)
    [paired] = fairpolicy.compare_scores(frame, **COLUMNS, **PRESENT, candidate="risk:0.16", gain=1000, loss=3000)
    bundles = (fairpolicy.measure(frame, **COLUMNS, **PRESENT | {"cutoff": cutoff}) for cutoff in (0.2, 0.16))
    apart = by_metric(fairpolicy.compare(*bundles, gain=1000, loss=3000))
    for metric, change in by_metric(paired).items():
        assert (change.before, change.after) == (apart[metric].before, apart[metric].after)

    each = (1.0 * (frame["risk"] <= 0.16) - (frame["risk"] <= 0.2)) * np.where(frame["default"], -3000, 1000)
    profit = by_metric(paired)["profit"]
    assert profit.change == pytest.approx(each.mean())
    assert np.ptp(profit.interval) / 2 == pytest.approx(1.96 * each.sem(), rel=0.1)
    assert np.ptp(profit.interval) < np.ptp(apart["profit"].interval) / 2
    assert by_metric(paired)["auc"].interval == (0, 0)


def test_paired_intervals_are_as_wide_as_the_changes_vary_between_samples():
    def figures(frame, score):
        approved, good, is_b = (
            each.to_numpy() for each in (frame[score] <= 0.2, frame["default"] == 0, frame["race"] == "B")
        )
        error = good - (1 - frame[score].to_numpy())
        return {
            "auc": roc_auc_score(~good, frame[score]),
            "brier_score": np.mean(error**2),
            "accuracy": np.mean(approved == good),
            "bad_rate_among_approved": np.mean(~good[approved]),
            "disparate_impact_ratio": approved[is_b].mean() / approved[~is_b].mean(),
            "equal_opportunity_difference": approved[good & ~is_b].mean() - approved[good & is_b].mean(),
        }

    samples = [scored(5000, seed) for seed in range(150)]
    spread = pd.DataFrame(figures(it, "blind") for it in samples) - pd.DataFrame(figures(it, "risk") for it in samples)
    found = by_metric(fairpolicy.compare_scores(samples[0], **COLUMNS, **PRESENT, candidate="blind:0.2")[0])
    for metric, deviation in spread.std().items():
        assert np.ptp(found[metric].interval) / 2 == pytest.approx(1.96 * deviation, rel=0.25), metric


def test_any_number_of_candidates_are_compared():
    frame = scored(4000)
    frame.assign(points=(700 - 300 * frame["blind"]).mask(frame["id"] < 7)).to_csv("rows.csv", index=False)
    command = [
        "compare",
        "rows.csv",
        *OPTIONS,
        "--cutoff",
        "0.2",
        "--candidate",
        "blind",
        "--candidate",
        "points:points",
    ]
    blind, points = json.loads(run(*command, "--format", "json").stdout)
    assert (blind["paired"], blind["after"]["applicants"], points["after"]["score"]) == (True, 3993, "points")
    assert blind["utility"][0]["direction"] == points["utility"][0]["direction"] == "same"
    assert "7 applicants lack one of the scores" in " ".join(blind["notes"])
    assert max(map(len, run(*command).stdout.splitlines())) <= 80
    assert "one candidate" in run(*command, "-o", "choice.yaml").stderr

    for name, cutoff in zip("abc", (0.2, 0.21, 0.4), strict=True):
        run("evidence", "rows.csv", *OPTIONS, "--cutoff", cutoff, "-o", f"{name}.json")
    several = json.loads(run("compare", "a.json", "b.json", "c.json", "--format", "json").stdout)
    assert several[1] == json.loads(run("compare", "a.json", "c.json", "--format", "json").stdout)
    printed = run("compare", "a.json", "b.json")
    assert ("within noise" in printed.stdout, "--candidate" in printed.stderr) == (False, True)
    for wrong in (["a.json"], ["a.json", "b.json", "--group", "sex"], ["a.json", "b.json", "--candidate", "blind"]):
        assert run("compare", *wrong).exit_code == 2


def test_recorded_decisions_with_no_score_are_a_baseline():
    frame = scored(4000).assign(decision=lambda each: each["risk"] <= 0.2)
    [found] = fairpolicy.compare_scores(frame, **COLUMNS, approved="decision=true", candidate="blind:default")
    changes = by_metric(found)
    assert (changes["auc"].before, changes["equal_opportunity_difference"].direction) == (None, "better")
