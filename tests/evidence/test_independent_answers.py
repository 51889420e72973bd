import json
import logging

import numpy as np
import pandas as pd
import pytest
from running import run, shared

import fairpolicy


def random_table(seed):
    generator = np.random.default_rng(seed)
    rows, groups = generator.integers(300, 1500), generator.integers(2, 6)
    group = generator.integers(groups, size=rows)
    score = generator.beta(4, 2, rows) ** generator.uniform(0.6, 1.6, groups)[group]
    table = {"group": group, "score": score, "good": generator.random(rows) < score}
    return pd.DataFrame(table | {"approved": score + generator.normal(0, 0.2, rows) > 0.6}).astype(
        {"good": int, "approved": int}
    )


def measured(table):
    return fairpolicy.measure(
        table, approved="approved=1", good_payer="good=1", score="score", score_means="repay", groups="group"
    )


def close(expected):
    return pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("seed", range(5))
def test_fairlearn_agrees(seed):
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score, precision_score

    table = random_table(seed)
    evidence = measured(table)
    arguments = {"y_true": table.good, "y_pred": table.approved, "sensitive_features": table.group}
    theirs = {
        "approval_rate": metrics.selection_rate,
        "true_positive_rate": metrics.true_positive_rate,
        "false_positive_rate": metrics.false_positive_rate,
        "precision": precision_score,
        "accuracy": accuracy_score,
    }
    frame = metrics.MetricFrame(metrics=theirs, **arguments)
    assert evidence.by_group[list(theirs)].to_numpy() == close(frame.by_group.to_numpy())
    assert [evidence.overall.metrics[name].value for name in theirs] == close(frame.overall.tolist())
    gaps = {
        "disparate_impact_ratio": metrics.demographic_parity_ratio(**arguments),
        "demographic_parity_difference": metrics.demographic_parity_difference(**arguments),
        "equal_opportunity_difference": metrics.equal_opportunity_difference(**arguments),
        "equalized_odds_difference": metrics.equalized_odds_difference(**arguments),
        "false_positive_rate_difference": frame.difference()["false_positive_rate"],
        "precision_difference": frame.difference()["precision"],
        "accuracy_difference": frame.difference()["accuracy"],
    }
    assert {name: evidence.attributes[0].gaps[name].value for name in gaps} == close(gaps)


@pytest.mark.parametrize("seed", range(5))
def test_aif360_agrees(seed, caplog):
    caplog.set_level(logging.ERROR)
    from aif360.datasets import BinaryLabelDataset
    from aif360.metrics import ClassificationMetric

    table = random_table(seed)
    gaps = measured(table).attributes[0].gaps
    truth, predicted = (
        BinaryLabelDataset(
            df=pd.DataFrame({"group": table.group, "label": table[label]}),
            label_names=["label"],
            protected_attribute_names=["group"],
        )
        for label in ("good", "approved")
    )
    for ours, theirs, sign in [
        ("disparate_impact_ratio", "disparate_impact", 1),
        ("demographic_parity_difference", "statistical_parity_difference", -1),
        ("equal_opportunity_difference", "equal_opportunity_difference", -1),
        ("false_positive_rate_difference", "false_positive_rate_difference", -1),
    ]:
        unprivileged, privileged = ([{"group": int(name)}] for name in gaps[ours].groups)
        metric = ClassificationMetric(truth, predicted, unprivileged, privileged)
        assert gaps[ours].value == close(sign * getattr(metric, theirs)())


@pytest.mark.parametrize("seed", range(5))
def test_scikit_learn_agrees(seed):
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import brier_score_loss, roc_auc_score

    table = random_table(seed)
    evidence = measured(table)
    (attribute,) = evidence.attributes
    figures = []
    for group, (_, rows) in zip(attribute.groups, table.groupby("group"), strict=True):
        observed, predicted = calibration_curve(rows.good, rows.score, n_bins=10)
        sizes = np.histogram(rows.score, 10, (0, 1))[0]
        assert [point.observed for point in group.reliability] == close(observed.tolist())
        assert [point.predicted for point in group.reliability] == close(predicted.tolist())
        theirs = {
            "brier_score": brier_score_loss(rows.good, rows.score),
            "expected_calibration_error": np.average(abs(observed - predicted), weights=sizes[sizes > 0]),
            "observed_minus_predicted": rows.good.mean() - rows.score.mean(),
        }
        assert {name: group.metrics[name].value for name in theirs} == close(theirs)
        figures.append(list(theirs.values()))
    names = ["brier_score_difference", "expected_calibration_error_difference", "calibration_bias_difference"]
    assert [attribute.gaps[name].value for name in names] == close(np.ptp(figures, axis=0).tolist())
    ranking = evidence.ranking
    assert ranking.auc.value == close(roc_auc_score(table.good, np.ceil(table.score * 1000)))
    assert abs(ranking.auc.value - roc_auc_score(table.good, table.score)) <= ranking.auc_binning_error_at_most < 0.002


def test_the_auc_of_whole_points_is_exact():
    from sklearn.metrics import roc_auc_score

    table = random_table(0)
    points = (300 + 550 * table.score).round()
    evidence = fairpolicy.measure(
        good_payer=table.good, score=points, score_means="points", cutoff=650, groups=table.group
    )
    assert evidence.ranking.auc.value == close(roc_auc_score(table.good, points))
    assert evidence.overall.counts.approved == (points >= 650).sum()


def checked(*arguments):
    assert run("evidence", *arguments).exit_code == 0
    result = run("check", "evidence.json", "--format", "json")
    results = {(each["rule"], each["attribute"]): each for each in json.loads(result.stdout)["results"]}
    return fairpolicy.Evidence.load("evidence.json"), results, result.exit_code


def test_taiwan():
    expected = json.loads(shared("data/taiwan_scored.expected.json").read_text())
    options = "--approved decision=approved --good-payer default=0 --score pd --score-means default"
    groups = "--group sex --group age:25,62 --group marriage"
    evidence, results, code = checked(shared("data/taiwan_scored.csv"), *options.split(), *groups.split())

    names = {
        "selection_rate": "approval_rate",
        "tpr": "true_positive_rate",
        "fpr": "false_positive_rate",
        "brier": "brier_score",
        "ece": "expected_calibration_error",
        "demographic_parity_ratio": "disparate_impact_ratio",
    }
    for attribute in evidence.attributes:
        answers = expected["attributes"][attribute.name]
        assert (attribute.unknown.counts.rows if attribute.unknown else 0) == answers["rows_without_group"]
        assert {group.name for group in attribute.groups} == answers["groups"].keys()
        for group, figures in answers["groups"].items():
            for name, value in figures.items():
                ours = evidence.by_group.loc[(attribute.name, group), names.get(name, name)]
                assert ours == pytest.approx(value, abs=1e-4 if name == "ece" else 1e-6)
        for name, value in answers["all_groups"].items():
            assert attribute.gaps[names.get(name, name)].value == pytest.approx(value, abs=1e-6)
    assert evidence.ranking.auc.value == pytest.approx(expected["auc"], abs=evidence.ranking.auc_binning_error_at_most)

    assert code == 1
    assert {each["outcome"] for (_, attribute), each in results.items() if attribute == "sex"} == {"pass"}
    assert results["demographic-parity", "age"]["outcome"] == "pass"
    assert results["equal-opportunity", "age"]["outcome"] == "fail"
    assert (results["support", "age"]["outcome"], results["support", "age"]["value"]) == ("inconclusive", 52)


def test_boston():
    evidence, results, code = checked(shared("data/boston_hmda.csv"), "--approved", "deny=no", "--group", "afam")
    assert evidence.by_group[["approved", "rows"]].to_numpy().tolist() == [[1852, 2041], [243, 339]]
    ratio, gap = results["four-fifths", "afam"], results["demographic-parity", "afam"]
    assert (round(ratio["value"], 4), ratio["marginal"], ratio["groups"]) == (0.79, True, ["yes", "no"])
    assert ratio["interval"] == pytest.approx([0.735, 0.843], abs=0.005)
    assert (round(gap["value"], 4), gap["marginal"], code) == (0.1906, False, 1)


def test_hmda():
    options = ["--approved", "action_taken=1,2", "--declined", "action_taken=3", "--group", "derived_sex"]
    evidence, _, _ = checked(
        shared("data/hmda_2024_register.csv"), *options, "--unknown", "derived_sex=Sex Not Available"
    )
    assert evidence.by_group[["approved", "rows"]].to_numpy().tolist() == [[130, 195], [257, 325], [162, 259]]
    assert (evidence.rows.read, sum(each.rows for each in evidence.rows.left_out)) == (1442, 203)
