"""Shares of a gap, against scores whose true shares are known."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fairpolicy.analysis.investigation.drivers import auc_alone, binned, binned_together, fit_additive
from fairpolicy.analysis.rows import Categories


def fitted(features, target, weights=None):
    return fit_additive(binned_together(features), target, weights)


@pytest.mark.parametrize("seed", range(5))
def test_each_share_of_an_additive_score_is_within_three_points(seed):
    random, rows = np.random.default_rng(seed), 20_000
    group, shared = random.random(rows) < 0.15, random.standard_normal(rows)
    features = {
        "line": random.standard_normal(rows) + shared - 0.6 * group,
        "bend": random.standard_normal(rows) + shared + 0.5 * group,
        "tail": random.lognormal(-0.4 * group, 1),
        "late": random.poisson(0.1 + 0.3 * group).astype(float),
        "gaps": np.where(random.random(rows) < 0.1 + 0.2 * group, np.nan, random.random(rows)),
        "kind": Categories(random.integers(3, size=rows) + group * random.integers(2, size=rows), list("abcd")),
        "idle": random.standard_normal(rows) + group,
    }
    terms = {
        "line": 0.5 * features["line"],
        "bend": -0.2 * features["bend"] ** 2,
        "tail": 0.2 * features["tail"],
        "late": -0.5 * features["late"],
        "gaps": np.nan_to_num(features["gaps"], nan=-0.5),
        "kind": np.array([0, 0.3, -0.2, 0.4])[features["kind"].codes],
        "idle": np.zeros(rows),
    }
    score, weights = sum(terms.values()), random.uniform(0.5, 2, rows) if seed % 2 else np.ones(rows)

    def gap(values):
        return np.average(values, weights=weights * ~group) - np.average(values, weights=weights * group)

    fit = fitted(features, score, weights if seed % 2 else None)
    split = fit.split_gap(group, ~group)
    assert split.gap == pytest.approx(gap(score))
    assert split.shares == pytest.approx({name: gap(term) / gap(score) for name, term in terms.items()}, abs=0.03)
    assert abs(split.unexplained) < 0.03
    assert fit.r_squared > 0.95
    assert not fit.tangled


def test_what_no_feature_carries_is_unexplained():
    random = np.random.default_rng(0)
    group, feature = random.random(20_000) < 0.3, random.standard_normal(20_000)
    split = fitted({"feature": feature}, feature - 0.5 * group).split_gap(group, ~group)
    assert split.unexplained == pytest.approx(1, abs=0.06)


def test_features_that_repeat_each_other_are_named_and_share_their_part():
    random = np.random.default_rng(0)
    group = random.random(5000) < 0.3
    income, other = random.standard_normal((2, 5000)) - group
    fit = fitted({"yearly": income * 12, "monthly": income, "other": other, "same": np.ones(5000)}, income + other)
    shares = fit.split_gap(group, ~group).shares
    assert [pair[:2] for pair in fit.tangled] == [("yearly", "monthly")]
    assert shares == pytest.approx({"yearly": 0.25, "monthly": 0.25, "other": 0.5, "same": 0}, abs=0.03)


def test_noise_fits_nothing_however_many_bins():
    noise = np.random.default_rng(0).standard_normal((31, 1000))
    assert fitted({str(index): each for index, each in enumerate(noise[1:])}, noise[0]).r_squared < 0.06


def test_a_feature_alone_tells_groups_apart_as_its_auc_says():
    random = np.random.default_rng(0)
    group, noise = random.random(20_000) < 0.3, random.standard_normal(20_000)
    shifted, in_the_middle = noise - group, np.where(group, noise / 5, noise * 2)
    assert auc_alone(binned(shifted), group, ~group) == pytest.approx(roc_auc_score(~group, shifted), abs=0.005)
    expected = roc_auc_score(~group, abs(in_the_middle))
    assert auc_alone(binned(in_the_middle), group, ~group) == pytest.approx(expected, abs=0.01)
    many = Categories(random.integers(200, size=20_000), list(map(str, range(200))))
    assert auc_alone(binned(many), group, ~group) < 0.52
