"""Weights and group probabilities, against independent answers and in simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from running import run
from sklearn.metrics import brier_score_loss
from tables import NAMED, applications, bundle_of, figures, refusal

import fairpolicy
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.metrics.bootstrap import draw_intervals
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.portfolio import generate_portfolio
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.tally.run import count_in_parts
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import DataIdentity, ModelIdentity, Settings

TABLE = applications()
RATES = {"approval_rate": selection_rate, "true_positive_rate": true_positive_rate}
RATES["false_positive_rate"] = false_positive_rate


def outcomes(evidence):
    verdict = fairpolicy.check(evidence, "credit-fairness", record=False)
    return {each.rule: each.outcome for each in verdict.results}


def test_weights_of_one_equal_none():
    weighted = fairpolicy.measure(TABLE.assign(w=1), **NAMED, weight="w")
    assert figures(weighted) == figures(fairpolicy.measure(TABLE, **NAMED))


def without_overlaps(bundle):
    """Only estimated groups have these sums."""
    for group in (group for each in bundle["attributes"] for group in each["groups"]):
        for cell in group["cells"]:
            kept = {name: it for name, it in cell.pop("quantities", {}).items() if not name.startswith("overlap:")}
            cell |= {"quantities": kept} if kept else {}
    return bundle


def test_probabilities_of_zero_and_one_equal_known_groups():
    certain = pd.get_dummies(TABLE["race"], dtype=float).mask(TABLE["race"].isna())
    proxy = "race=" + ",".join(certain)
    estimated = fairpolicy.measure(TABLE.join(certain), **NAMED | {"groups": None}, group_probabilities=proxy)
    known = fairpolicy.measure(TABLE, **NAMED | {"groups": "race"})
    assert figures(without_overlaps(estimated.model_dump(mode="json"))) == figures(known)


def test_weighted_figures_agree_with_fairlearn_and_scikit_learn():
    rows = TABLE.dropna()
    good, approved = rows["default"].eq(0).astype(int), rows["decision"].eq("approved").astype(int)
    arrays = {"approved": approved, "good_payer": good, "score": rows["pd"], "score_means": "default"}
    proxies = {"proxy": rows[["p_a", "p_b"]]}
    evidence = fairpolicy.measure(**arrays, groups=rows["sex"], weight=rows["w"], group_probabilities=proxies)
    theirs = MetricFrame(
        metrics=RATES,
        y_true=good,
        y_pred=approved,
        sensitive_features=rows["sex"],
        sample_params={name: {"sample_weight": rows["w"]} for name in RATES},
    )
    assert evidence.by_group.loc["sex"][list(RATES)].to_numpy() == pytest.approx(theirs.by_group.to_numpy(), abs=1e-9)
    for group in evidence.attributes[1].groups:
        weight = rows["w"] * rows[group.name]
        expected = {name: rate(good, approved, sample_weight=weight) for name, rate in RATES.items()}
        expected["brier_score"] = brier_score_loss(good, 1 - rows["pd"], sample_weight=weight)
        assert {name: group.metrics[name].value for name in expected} == pytest.approx(expected, abs=1e-9)
        kish = weight.sum() ** 2 / (weight**2).sum()
        assert group.counts.rows == pytest.approx(rows[group.name].sum())
        assert GroupCounts.of(group.cells).sums_of().size == pytest.approx(min(kish, rows[group.name].sum()))


@pytest.mark.parametrize("weights", [[1000] * 90, [1] * 499 + [500]])
def test_a_weight_adds_no_support(weights):
    size = len(weights)
    approved, groups = np.tile(np.arange(size) % 5 > 0, 2), ["a"] * size + ["b"] * size
    assert (
        outcomes(fairpolicy.measure(approved=approved, groups=groups, weight=weights * 2))["four-fifths"]
        == "inconclusive"
    )


def test_the_verdict_says_that_groups_are_estimated_and_figures_weighted():
    TABLE.to_csv("a.csv", index=False)
    bundle_of("a.csv", "--approved", "decision=approved", "--group-probabilities", "race=p_a,p_b", "--weight", "w")
    shown = " ".join(run("check", "bundle.json", "--policy", "credit-fairness", "--no-record").stdout.split())
    assert "The groups of race are estimated from probabilities" in shown
    assert 'Every figure is weighted by "w"' in shown


def inferred(rest):
    """A tenth of the declined have an outcome, and weigh 10. `rest` is the weight of the others."""
    frame = pd.DataFrame(generate_portfolio(40_000, 5)).astype({"default": float})
    declined = frame["decision"] == "declined"
    followed = declined & (np.random.default_rng(1).random(len(frame)) < 0.1)
    truth = fairpolicy.measure(frame, **NAMED)
    frame["w"] = np.where(followed, 10, np.where(declined, rest, 1))
    frame.loc[declined & ~followed, "default"] = None
    return frame, truth


@pytest.mark.parametrize("rest", [1, 0, np.nan])
def test_reject_inference_leaves_approval_rates_alone_and_makes_the_tpr_measurable(rest):
    frame, truth = inferred(rest)
    fairpolicy.measure(frame, **NAMED, weight="w").save("e.json")
    evidence = fairpolicy.Evidence.load("e.json")
    assert evidence.by_group["approval_rate"].tolist() == truth.by_group["approval_rate"].tolist()
    low, high = evidence.overall.metrics["true_positive_rate"].interval
    assert low < truth.overall.metrics["true_positive_rate"].value < high
    assert outcomes(evidence)["equal-opportunity"] == "pass"
    assert outcomes(fairpolicy.measure(frame, **NAMED))["equal-opportunity"] == "inconclusive"
    assert "read as reject inference" in str(fairpolicy.check(evidence, "credit-fairness", record=False))


@pytest.mark.parametrize("rest", [1, 0, np.nan])
def test_the_approved_weighted_to_stand_for_all_do_not_raise_the_approval_rate(rest):
    frame = pd.DataFrame(generate_portfolio(5000, 5)).astype({"default": float})
    approved = frame["decision"] == "approved"
    frame = frame.assign(w=np.where(approved, 1 / approved.mean(), rest), default=frame["default"].where(approved))
    evidence = fairpolicy.measure(frame, **NAMED, weight="w")
    assert evidence.overall.metrics["approval_rate"].value == approved.mean()
    assert (outcomes(evidence)["four-fifths"], outcomes(evidence)["equal-opportunity"]) == ("pass", "inconclusive")


@pytest.mark.parametrize("rest", [1, 0])
def test_weights_that_could_mean_either_are_refused_until_stated(rest):
    frame, truth = inferred(rest)
    frame["w"] = frame["w"].replace(10, 2)
    with pytest.raises(fairpolicy.InputError, match='weight_means="outcomes"'):
        fairpolicy.measure(frame, **NAMED, weight="w")
    sample, sliver = (fairpolicy.measure(frame, **NAMED, weight="w", weight_means=m) for m in ("sample", "outcomes"))
    weighted = np.average(frame["decision"] == "approved", weights=frame["w"])
    assert sample.overall.metrics["approval_rate"].value == pytest.approx(weighted)
    assert sliver.overall.metrics["approval_rate"] == truth.overall.metrics["approval_rate"]
    assert outcomes(sliver)["equal-opportunity"] == "inconclusive"


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("yes,1,-1,1,0", "--weight w", 'line 4, column "w": "-1" is not a weight'),
        ("yes,1,,1,0", "--weight w", 'line 4, column "w": "" is not a weight'),
        ("yes,,,1,0", "--weight w --weight-means sample", 'line 4, column "w": "" is not a weight'),
        ("yes,1,1,1,0", "--weight-means sample", "give --weight COL"),
        ("yes,1,1,55,45", "", 'line 4, column "a": "55" is not a probability'),
        ("yes,1,1,0.5,0.3", "", 'line 4, column "a", "b": "0.8" is the sum of the probabilities of race'),
        ("yes,1,1,1,0", "--group race+ok", "crosses an estimated attribute"),
        ("yes,1,1,1,0", "--group race", "given twice"),
        ("yes,1,1,1,0", "--group-probabilities sex=a", "a column for each group"),
    ],
)
def test_unusable_weights_and_probabilities(row, options, message):
    Path("a.csv").write_text(f"ok,paid,w,a,b\nyes,1,1,0.51,0.5\nno,0,1,,\n{row}\n")
    usual = "--approved ok=yes --good-payer paid=1 --group-probabilities race=a,b"
    assert message in refusal("a.csv", *f"{usual} {options}".split())


def test_weights_too_small_to_add_up_precisely_are_refused():
    with pytest.raises(fairpolicy.InputError, match="Multiply them all alike"):
        fairpolicy.measure(TABLE.assign(w=1e-7), **NAMED, weight="w")


def test_probabilities_down_to_the_smallest_give_a_sound_bundle():
    small = 10 ** -(np.random.default_rng(0).uniform(0, 300, len(TABLE)) ** np.where(TABLE.index % 2, 1, 0.4))
    frame = TABLE.assign(p_a=small, p_b=1 - small)
    for weight in (None, "w"):
        fairpolicy.measure(frame, **NAMED, group_probabilities="proxy=p_a,p_b", weight=weight).save("e.json")
        assert fairpolicy.Evidence.load("e.json").by_group.loc["proxy", "rows"].sum() == pytest.approx(len(TABLE))


RUNS, SIZE = 400, 1200


def simulated(generator, rows, *, depends_on_proxy):
    """Applicants of two groups. The chance of approval follows a risk, which follows the proxy or the true group."""
    p_a = generator.beta(0.5, 1, rows)
    is_a = generator.random(rows) < p_a
    risk = generator.integers(1, 6, rows) / 10 + 0.2 * (p_a > 0.4 if depends_on_proxy else is_a)
    columns = {"p_a": p_a, "p_b": 1 - p_a, "g": np.where(is_a, "p_a", "p_b"), "pd": risk}
    return pd.DataFrame(columns | {"ok": generator.random(rows) > risk, "bad": generator.random(rows) < risk})


DECIDED = {"approved": "ok=1", "bad_payer": "bad=1", "score": "pd", "score_means": "default"}
GAPS = ["disparate_impact_ratio", "demographic_parity_difference", "equal_opportunity_difference"]


@pytest.mark.parametrize("design", ["weights", "probabilities", "both"])
def test_intervals_hold_the_truth(design):
    generator = np.random.default_rng(11)
    (truth,) = fairpolicy.measure(
        simulated(generator, 1_000_000, depends_on_proxy=True), **DECIDED, groups="g"
    ).attributes
    frame = simulated(generator, RUNS * SIZE * (1 if design == "probabilities" else 4), depends_on_proxy=True)
    frame["run"] = generator.integers(RUNS, size=len(frame))
    named = {"groups": "g"} if design == "weights" else {"group_probabilities": "g=p_a,p_b"}
    if design != "probabilities":
        # The declined and the bad payers are sampled far more often, so unweighted figures would be far off.
        chance = (
            np.where(frame["ok"], 0.1, 0.4) * np.where(frame["bad"], 1.5, 1) * generator.uniform(0.4, 1.6, len(frame))
        )
        frame, named = frame.assign(w=1 / chance)[generator.random(len(frame)) < chance], named | {"weight": "w"}
    columns = Columns(**DECIDED, **named)
    source = open_source(frame, columns.names_read)
    held = []
    for (number,), tally in count_in_parts(source, columns, 10, [f"{source.column('run').sql}"]).items():
        data = DataIdentity(source="", kind="rows", sha256="0" * 64)
        tally.ranking.clear()
        settings = Settings(columns=columns, seed=number, resamples=1000)
        (found,) = measure_tally(tally, settings, data, ModelIdentity()).attributes
        pairs = {name: (found.gaps[name], truth.gaps[name]) for name in GAPS}
        for name in (*RATES, "observed_minus_predicted"):
            pairs[name] = found.groups[0].metrics[name], truth.groups[0].metrics[name]
        held.append({name: ours.interval[0] <= true.value <= ours.interval[1] for name, (ours, true) in pairs.items()})
    assert pd.DataFrame(held).mean().min() >= 0.93, pd.DataFrame(held).mean()


@pytest.mark.parametrize(("rows", "spread", "rate"), [(300, 1, 0.8), (1000, 1.5, 0.9), (2000, 2, 0.8), (500, 1, 0.95)])
def test_intervals_hold_the_truth_under_very_uneven_weights(rows, spread, rate):
    generator, held = np.random.default_rng(4), []
    for seed in range(1000):
        weights, kinds = generator.lognormal(0, spread, rows), 3 * (generator.random(rows) > rate)
        totals = GroupCounts(*(np.bincount(kinds, weights**power, 6).tolist() for power in range(3)))
        low, high = draw_intervals({"a": totals}, seed, 1000, ["approval_rate"]).by_group["a"]["approval_rate"]
        held.append(low <= rate <= high)
    assert np.mean(held) >= 0.93


def test_a_proxy_understates_a_gap_that_follows_the_true_group():
    frame = simulated(np.random.default_rng(2), 400_000, depends_on_proxy=False)
    evidence = fairpolicy.measure(frame, **DECIDED, groups="g", group_probabilities="proxy=p_a,p_b")
    true, estimated = (each.gaps["demographic_parity_difference"].value for each in evidence.attributes)
    share = frame["p_a"].var() / (frame["p_a"].mean() * frame["p_b"].mean())
    assert estimated == pytest.approx(true * share, abs=0.005)
    assert share == pytest.approx(0.4, abs=0.01)
