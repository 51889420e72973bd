"""Tests and regressions against SciPy and statsmodels, and in simulations whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from statsmodels.stats.multitest import multipletests

from fairpolicy.analysis.investigation.controls import Regressions, Target
from fairpolicy.analysis.investigation.significance import fisher_p, holm, student_p
from fairpolicy.analysis.rows import Categories

COUNT = st.integers(0, 12) | st.integers(0, 3000) | st.integers(0, 300_000)


@given(COUNT, COUNT, COUNT, COUNT)
def test_fishers_test_is_scipys(a, b, c, d):
    assert fisher_p(a, a + b, c, c + d) == pytest.approx(
        stats.fisher_exact([[a, b], [c, d]]).pvalue, rel=1e-6, abs=1e-290
    )


def test_fishers_test_of_billions_is_the_normal_one():
    table = [[2_000_060_000, 1_999_940_000], [2 * 10**9, 2 * 10**9]]
    assert fisher_p(table[0][0], 4 * 10**9, 2 * 10**9, 4 * 10**9) == pytest.approx(stats.chi2_contingency(table).pvalue)


@given(st.floats(-30, 30).filter(lambda t: abs(t) > 1e-3), st.floats(1, 50) | st.floats(50, 9e6))
def test_students_distribution_is_scipys(t, freedom):
    assert student_p(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), rel=1e-5)


def test_holms_adjustment_is_statsmodels():
    p_values = [*np.random.default_rng(0).random(20) ** 6, 0.001, 0.001, 1.0]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def applicants(random, rows, effect=0.0, shares=(0.7, 0.2, 0.1)):
    """The groups differ in every control. `effect` adds to the log-odds of a decline in group b, and to its price."""
    group = random.choice(len(shares), rows, p=shares)
    is_b = group == 1
    debt, kind = random.standard_normal(rows) + 0.7 * is_b, random.integers(3 + is_b)
    income = np.where(random.random(rows) < 0.1 + 0.1 * is_b, np.nan, random.lognormal(10 - 0.2 * is_b, 0.4))
    risk = -1.2 + 0.8 * debt + np.array([0, 0.5, -0.3, 0.6])[kind] + np.nan_to_num(0.6 - income / 40_000, nan=0.7)
    approved = random.random(rows) > expit(risk + effect * is_b)
    price = np.where(approved, 6 + 0.5 * risk + effect * is_b + random.standard_normal(rows) * (1 + is_b), np.nan)
    controls = {"debt": debt, "income": income, "kind": Categories(kind - 1, list("xyz"))}
    truth = (expit(risk + effect) - expit(risk))[is_b].mean()
    return Categories(group, list("abc")[: len(shares)]), controls, approved, price, truth


def design_of(groups, controls):
    income = controls["income"]
    numbers = {"debt": controls["debt"], "income": np.nan_to_num(income) / 1e4, "none": np.isnan(income)}
    levels = [
        pd.get_dummies(it.codes, prefix=name, drop_first=True) for name, it in (("g", groups), ("k", controls["kind"]))
    ]
    return sm.add_constant(pd.concat([pd.DataFrame(numbers), *levels], axis=1).astype(float))


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize(("seed", "rows"), [(0, 800), (1, 3000), (2, 3000), (3, 90_000)])
def test_regressions_are_those_of_statsmodels(seed, rows):
    random = np.random.default_rng(seed)
    groups, controls, approved, price, _ = applicants(random, rows, 0.4)
    weights, x = random.uniform(0.2, 5, rows) if seed == 2 else np.ones(rows), design_of(groups, controls)
    regressions = Regressions(controls, weights if seed == 2 else None, None)
    decisions, prices = (regressions.gaps(groups, "a", each) for each in (Target(approved), Target(price, -1)))
    logit = sm.GLM(~approved * 1.0, x, sm.families.Binomial(), var_weights=weights).fit(cov_type="HC0", tol=1e-12)
    linear = sm.WLS(price[approved], x[approved], weights[approved]).fit(cov_type="HC3")
    for name, term in (("b", "g_1"), ("c", "g_2")):
        own, found = x[x[term] == 1], decisions[name]

        def mean_effect(parameters, own=own, term=term):
            change = expit(own @ parameters) - expit(own.assign(**{term: 0}) @ parameters)
            return np.average(change, weights=weights[own.index])

        slope = sm.tools.numdiff.approx_fprime(logit.params.to_numpy(), mean_effect, centered=True).ravel()
        reach = stats.norm.ppf(0.975) * np.sqrt(slope @ logit.cov_params() @ slope)
        assert found.gap == pytest.approx(mean_effect(logit.params), abs=1e-6)
        assert found.interval == pytest.approx((found.gap - reach, found.gap + reach), abs=1e-6)
        assert found.decline_odds_ratio == pytest.approx(np.exp(logit.params[term]), rel=1e-6)
        assert found.decline_odds_interval == pytest.approx(np.exp(logit.conf_int().loc[term]).tolist(), rel=1e-5)
        assert found.p_value == pytest.approx(logit.pvalues[term], rel=1e-3)
        assert prices[name].gap == pytest.approx(linear.params[term])
        assert prices[name].interval == pytest.approx(linear.conf_int().loc[term].tolist())
        assert prices[name].p_value == pytest.approx(linear.pvalues[term])


# A group of 80 is covered in about 94% of runs, and it takes more runs to tell that from 93%.
@pytest.mark.parametrize(("effect", "share", "runs"), [(0, 0.3, 800), (0.5, 0.3, 800), (0, 0.08, 2500)])
def test_a_controlled_gap_is_rarely_significant_by_chance_and_its_interval_holds_the_truth(effect, share, runs):
    random, significant, held = np.random.default_rng(11), [], []
    for _ in range(runs):
        groups, controls, approved, price, truth = applicants(random, 1000, effect, (1 - share, share))
        regressions = Regressions(controls, None, None)
        found = [regressions.gaps(groups, "a", each)["b"] for each in (Target(approved), Target(price, -1))]
        if all(hasattr(each, "gap") for each in found):
            significant.append([each.p_value < 0.05 for each in found])
            held.append(
                [it.interval[0] <= true <= it.interval[1] for it, true in zip(found, (truth, effect), strict=True)]
            )
    assert len(held) > 0.95 * runs
    assert np.mean(held, axis=0).min() >= 0.93
    assert effect or np.mean(significant, axis=0).max() <= 0.07


@pytest.fixture
def case():
    groups, controls, approved, price, _ = applicants(np.random.default_rng(5), 4000, 0.4)

    def gap(approved=approved, target=None, **more):
        return Regressions(controls | more, None, None).gaps(groups, "a", target or Target(approved))["b"]

    return gap, groups.codes == 1, controls, approved, price


def test_separation_gives_no_figure(case):
    gap, is_b, controls, approved, _ = case
    assert gap(controls["debt"] < 0.5).code == "separation"
    assert gap(again=Categories(approved * 1, ["no", "yes"])).fields == {"controls": ["again"]}
    assert gap(approved & ~is_b).code == "too-few-of-a-decision"


@pytest.mark.parametrize("as_number", [False, True])
def test_applicants_whom_a_control_decides_alone_count_with_no_gap(case, as_number):
    gap, is_b, controls, approved, _ = case
    bankruptcies = np.random.default_rng(0).poisson(0.1, 4000)
    clean = bankruptcies == 0
    found = gap(approved & clean, bankrupt=bankruptcies * 1.0 if as_number else Categories(~clean * 1, ["no", "yes"]))
    x = design_of(applicants(np.random.default_rng(5), 4000)[0], controls)[clean]
    fit, own = sm.Logit(~approved[clean] * 1.0, x).fit(disp=0), x[is_b[clean]]
    assert found.decline_odds_ratio == pytest.approx(np.exp(fit.params["g_1"]), rel=1e-5)
    assert found.gap == pytest.approx((fit.predict(own) - fit.predict(own.assign(g_1=0))).sum() / is_b.sum(), rel=1e-5)


def test_collinear_controls_are_named(case):
    gap, _, controls, _, _ = case
    other = np.random.default_rng(0).random(4000)
    assert gap(percent=controls["debt"] * 100).fields == {"controls": ["debt", "percent"]}
    assert gap(other=other, both=other - 2 * controls["debt"]).fields == {"controls": ["debt", "other", "both"]}
    assert gap(copy=controls["kind"]).fields == {"controls": ["kind", "copy"]}


def test_a_constant_and_controls_that_are_missing_together_are_no_fault(case):
    gap, _, controls, _, _ = case
    assert gap(same=np.full(4000, 7.0), blank=np.full(4000, np.nan)).gap == pytest.approx(gap().gap)
    assert gap(squared=controls["income"] ** 2).gap == pytest.approx(gap().gap, abs=0.005)


def test_groups_that_hardly_overlap_give_no_figure(case):
    gap, is_b, _, _, price = case
    noise = np.random.default_rng(0).standard_normal(4000)
    assert gap(itself=is_b * 1.0).code == gap(far=noise + 4 * is_b).code == "no-overlap"
    assert gap(target=Target(price), area=Categories(is_b * 2 + (noise > 0), list("1234"))).code == "no-overlap"
    assert gap(near=noise + 1.5 * is_b).p_value < 1


def test_a_price_that_the_controls_give_exactly_has_no_gap(case):
    gap, _, controls, _, _ = case
    found = gap(target=Target(5 + 0.25 * controls["debt"] + controls["kind"].codes, -1))
    assert (found.gap, found.p_value) == (0, 1)
