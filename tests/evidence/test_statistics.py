"""Seeded simulations, which draw counts and not rows."""

import numpy as np
import pytest

from fairpolicy.engine.policy.load import load_policy
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.evidence.metrics.arithmetic import area_under_curve
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.bootstrap import _widening, draw_auc_interval, draw_intervals
from fairpolicy.evidence.metrics.disparities import worst_pair
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import GAPS
from fairpolicy.evidence.metrics.sums import ScoreBin, WeightedSums

RESAMPLES = 2000
POLICY = load_policy("credit-fairness")
RULES = {rule.id: rule for rule in POLICY.rules}
ECE, BIAS, BRIER = CALIBRATION = "expected_calibration_error", "observed_minus_predicted", "brier_score"
# Probabilities of repaying, and how common each is in a card portfolio.
SCORES = np.array([0.17, 0.25, 0.35, 0.45, 0.55, 0.65, 0.76, 0.86, 0.93])
SHARES = np.array([0.01, 0.04, 0.045, 0.025, 0.03, 0.065, 0.125, 0.39, 0.27])


def sample_of(groups, seed, measures):
    groups = {f"g{index}": totals for index, totals in enumerate(groups)}
    return AttributeCounts("group", groups, intervals=draw_intervals(groups, seed, RESAMPLES, measures))


def good_payers(approved, size):
    return GroupCounts([int(approved), 0, 0, int(size - approved), 0, 0])


def scored(generator, size, off_by=0.0, shares=SHARES):
    rows = generator.multinomial(size, shares)
    good = generator.binomial(rows, np.clip(SCORES + off_by, 0, 1))
    bins = {
        index + 2: ScoreBin(
            *(WeightedSums(count, count, count, count * score, count * score**2) for count in (yes, of - yes))
        )
        for index, (score, yes, of) in enumerate(zip(SCORES.tolist(), good.tolist(), rows.tolist(), strict=True))
        if of
    }
    return GroupCounts([int(good.sum()), size - int(good.sum()), 0, 0, 0, 0], bins=bins)


def holds(interval, truth):
    return interval[0] - 1e-12 <= truth <= interval[1] + 1e-12


def gap(sample, measure, kind="difference"):
    return worst_pair(kind, measure, sample.figures(measure), sample.widening(measure))


@pytest.mark.parametrize(
    ("rates", "sizes"),
    [
        ([0.7] * 6, [500] * 6),
        ([0.7, 0.7], [1000, 1000]),
        ([0.8, 0.65], [20_000, 150]),
        ([0.85, 0.8, 0.8, 0.7, 0.7, 0.6], [20_000, 5000, 3000, 800, 200, 100]),
        ([0.95] * 4, [10_000, 1000, 300, 100]),
    ],
    ids=["six equal", "two equal", "two unequal", "six unequal", "high and equal, of unequal size"],
)
def test_intervals_of_rates_and_gaps_hold_the_truth(rates, sizes):
    generator = np.random.default_rng(1)
    held = []
    for seed in range(1000):
        sample = sample_of(map(good_payers, generator.binomial(sizes, rates), sizes), seed, ["approval_rate"])
        own = [holds(each.interval, rate) for each, rate in zip(sample.figures("approval_rate"), rates, strict=True)]
        difference = holds(gap(sample, "approval_rate").interval, max(rates) - min(rates))
        held.append(
            [np.mean(own), difference, holds(gap(sample, "approval_rate", "ratio").interval, min(rates) / max(rates))]
        )
    assert (np.mean(held, axis=0) >= 0.93).all(), np.mean(held, axis=0)


def test_a_percentile_bootstrap_of_the_range_would_never_hold_a_gap_of_zero():
    generator = np.random.default_rng(2)
    approved = generator.binomial(500, 0.7, 6)
    obvious = np.quantile(np.ptp(generator.binomial(500, approved / 500, (RESAMPLES, 6)) / 500, axis=1), 0.025)
    ours = gap(sample_of(map(good_payers, approved, [500] * 6), 0, ["approval_rate"]), "approval_rate")
    assert ours.interval[0] == 0 < obvious


def test_a_breach_by_noise_at_minimum_support_is_marginal_and_says_what_would_settle_it():
    generator = np.random.default_rng(3)
    results = [
        judge_attribute(
            POLICY,
            RULES["equal-opportunity"],
            sample_of(map(good_payers, generator.binomial(100, 0.85, 6), [100] * 6), seed, ["true_positive_rate"]),
        )
        for seed in range(300)
    ]
    breached = [result for result in results if result.value > 0.05]
    assert len(breached) > 0.8 * len(results)
    assert np.mean([result.marginal for result in breached]) >= 0.97
    assert np.mean([result.outcome == "inconclusive" for result in breached]) >= 0.9
    for result in breached:
        assert not result.marginal or (result.rows_to_settle > 600 and "would settle it" in result.message)


def test_the_rows_said_to_settle_a_result_do():
    def judged(scale):
        groups = [
            good_payers(round(170 * scale), round(200 * scale)),
            good_payers(round(154 * scale), round(200 * scale)),
        ]
        return judge_attribute(POLICY, RULES["equal-opportunity"], sample_of(groups, 0, ["true_positive_rate"]))

    scale = judged(1).rows_to_settle / 400
    assert judged(0.7 * scale).marginal
    assert not judged(1.3 * scale).marginal


def test_a_rate_of_zero_or_one_has_an_interval():
    none, every = sample_of([good_payers(0, 90), good_payers(90, 90)], 0, ["approval_rate"]).figures("approval_rate")
    assert none.interval == pytest.approx((0, 0.0275), abs=0.004)
    assert every.interval == pytest.approx((0.9725, 1), abs=0.004)


def test_resampling_costs_nothing_per_row_and_loses_no_group():
    groups = [good_payers(7 * 10**14, 10**15), good_payers(1, 2)]
    huge, pair = sample_of(groups, 0, ["approval_rate"]).figures("approval_rate")
    assert huge.interval == pytest.approx((0.7, 0.7), abs=1e-7)
    assert pair.interval == pytest.approx((0.06, 0.94), abs=0.02)


def test_intervals_follow_the_seed():
    groups = [good_payers(70, 100), good_payers(60, 100)]
    first, again, other = (sample_of(groups, seed, ["approval_rate"]).intervals for seed in (0, 0, 1))
    assert first == again != other


def calibration_runs(size, off_by, runs=300):
    generator = np.random.default_rng(4)
    for seed in range(runs):
        sample = sample_of([scored(generator, 20_000), scored(generator, size, off_by)], seed, CALIBRATION)
        yield sample, [judge_attribute(POLICY, RULES[rule], sample) for rule in ("calibration-ece", "calibration-bias")]


def test_a_small_calibrated_group_rarely_fails_though_its_raw_ece_gap_mostly_would():
    samples, results = zip(*calibration_runs(500, 0.0), strict=True)
    assert np.mean([ece.value > 0.02 for ece, _ in results]) > 0.6
    assert np.mean([any(each.outcome == "fail" for each in pair) for pair in results]) <= 0.05
    small = [sample.groups["g1"] for sample in samples]
    floor = np.mean([totals.ece_noise_floor() for totals in small])
    assert floor == pytest.approx(np.mean([totals.value(ECE) for totals in small]), rel=0.06)
    assert np.mean([holds(ece.interval, 0) for ece, _ in results]) >= 0.93
    assert np.mean([holds(sample.figures(ECE)[1].interval, 0) for sample in samples]) >= 0.93


@pytest.mark.parametrize("off_by", [0.06, -0.06])
def test_a_miscalibrated_group_of_2000_fails_each_calibration_rule(off_by):
    samples, results = zip(*calibration_runs(2000, off_by, runs=1000), strict=True)
    assert (np.mean([[each.outcome == "fail" for each in pair] for pair in results], axis=0) >= 0.9).all()
    assert (np.mean([[holds(each.interval, 0.06) for each in pair] for pair in results], axis=0) >= 0.93).all()
    repaid = SCORES + off_by
    truths = {ECE: 0.06, BIAS: off_by, BRIER: SHARES @ (repaid * (1 - SCORES) ** 2 + (1 - repaid) * SCORES**2)}
    for measure, truth in truths.items():
        assert np.mean([holds(sample.figures(measure)[1].interval, truth) for sample in samples]) >= 0.93, measure


def test_opposite_errors_hide_from_the_ece_gap_but_not_from_calibration_bias():
    generator = np.random.default_rng(5)
    sample = sample_of([scored(generator, 50_000, 0.06), scored(generator, 50_000, -0.06)], 0, CALIBRATION)
    ece, bias = (judge_attribute(POLICY, RULES[rule], sample) for rule in ("calibration-ece", "calibration-bias"))
    assert (ece.outcome, bias.outcome, bias.groups) == ("pass", "fail", ["g0", "g1"])
    assert bias.value == pytest.approx(0.12, abs=0.01)


def test_brier_differs_between_calibrated_groups_so_it_gates_only_by_choice():
    generator = np.random.default_rng(6)
    sample = sample_of([scored(generator, 50_000, shares=np.eye(9)[bin]) for bin in (6, 7)], 0, CALIBRATION)
    assert gap(sample, BRIER).value == pytest.approx(0.76 * 0.24 - 0.86 * 0.14, abs=0.005)
    assert judge_attribute(POLICY, RULES["calibration-ece"], sample).outcome == "pass"
    by_choice = RULES["calibration-ece"].but(metric="brier_score_difference")
    assert judge_attribute(POLICY, by_choice, sample).outcome == "fail"


def test_the_interval_of_the_auc_holds_the_truth():
    generator = np.random.default_rng(7)
    scores = np.linspace(0.4, 0.99, 300)
    shares = np.array([scores, 1 - scores]) / 300
    truth = area_under_curve(*shares.tolist())[0]
    draws = generator.multinomial(1000, shares.ravel(), 400).reshape(400, 2, -1).tolist()
    assert (
        np.mean([holds(draw_auc_interval(*each, 1000, seed, RESAMPLES), truth) for seed, each in enumerate(draws)])
        >= 0.93
    )


@pytest.mark.parametrize(("size", "skewed"), [(3, False), (300, False), (100, True)])
def test_the_interval_of_a_standardized_difference_holds_the_truth(size, skewed):
    random, metric, held = np.random.default_rng(size), GAPS["price_standardized_mean_difference"], 0
    for seed in range(1000):
        groups = {}
        for name, rows, shift in (("A", 2000, 0), ("B", size, 0.4)):
            values = shift + (random.gamma(4, 0.5, rows) if skewed else random.normal(0, 1, rows))
            sums = WeightedSums(rows, rows, rows, values.sum(), values @ values)
            groups[name] = GroupCounts(quantities={"price": sums})
        sample = AttributeCounts("race", groups, intervals=draw_intervals(groups, seed, 1000, ["mean_price"]))
        low, high = sample.gap(metric, "mean_price", sample.figures("mean_price"), 1).interval
        share = size / (2000 + size)
        held += low <= 0.4 / (1 + share * (1 - share) * 0.4**2) ** 0.5 <= high
    assert held >= 930


@pytest.mark.parametrize("groups", [2, 3, 40])
def test_the_widening_is_that_of_trying_every_pair_in_every_resample(groups):
    generator = np.random.default_rng(groups)
    sizes = generator.integers(5, 5000, (groups, 1))
    draws = generator.beta(0.9 * sizes, 0.1 * sizes, (groups, 1999))
    low, middle, high = np.sort(draws)[:, [49, 999, 1949]].T
    moved = draws - middle[:, None]
    pairs = (moved[:, None] - moved[None]) / np.hypot((high - middle)[:, None], middle - low)[..., None]
    assert _widening(moved, middle - low, high - middle) == pytest.approx(
        max(1, np.sort(pairs.max(axis=(0, 1)))[1899]), abs=1e-4
    )
