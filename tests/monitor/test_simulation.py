"""False alerts and delays under the shipped policies. These draw counts, not rows; benchmarks/monitor.py draws more."""

from math import inf

import numpy as np
import pytest
from drawn_logs import (
    CHANGE,
    QUARTER,
    alerts,
    delays,
    draw,
    first_alert,
    first_alerts,
    outcome_gauges,
    rate_gauges,
    with_gap,
    with_spike,
)
from hypothesis import given
from hypothesis import strategies as st

from fairpolicy.monitor.detection.gauges.accounts import Entries, GroupAccounts, follow
from fairpolicy.monitor.detection.gauges.gauge import TickState
from fairpolicy.schemas.records.monitoring import Account

RATES = pytest.mark.parametrize("rate", [0.5, 0.8])


@RATES
@pytest.mark.parametrize(("gap", "runs", "allowed"), [(0, 30, 0.01), (0.05, 30, 0.01), (0.08, 100, 0.06)])
def test_a_model_within_its_limit_seldom_alerts(rate, gap, runs, allowed):
    assert alerts(runs, with_gap(rate, gap, QUARTER)) <= allowed


@RATES
def test_a_spike_of_12_hours_does_not(rate):
    assert alerts(100, with_gap(rate, 0.4, CHANGE + 96, first=CHANGE, last=CHANGE + 12)) <= 0.02


@RATES
@pytest.mark.parametrize("hours", [12, 18])
def test_nor_on_top_of_a_gap_that_is_just_within_the_limit(rate, hours):
    assert alerts(60, with_spike(rate, 0.08, 96, hours=hours)) <= 0.02


@RATES
def test_a_spike_hides_no_breach_that_follows_it_and_one_that_lasts_alerts(rate):
    follows = with_spike(rate, 0, 60)
    follows[CHANGE + 12 :, 2] = rate - 0.2
    for rates, within in ((follows, 60), (with_spike(rate, 0.08, 30, hours=30), 28)):
        assert first_alerts(20, rates).max() <= CHANGE + within


@pytest.mark.parametrize("a_day", [5000, 50_000, 500_000])
@pytest.mark.parametrize(("hours", "gap", "within"), [(12, 0.4, 60), (16, 0.8, 60), (6, 0.7, 120)])
def test_a_breach_that_comes_back_daily_alerts_at_any_volume(a_day, hours, gap, within):
    rates = with_gap(0.8, 0, CHANGE + within)
    rates[CHANGE:, 2] -= gap * (np.arange(within) % 24 < hours)
    once = with_gap(0.8, gap, CHANGE + within, first=CHANGE, last=CHANGE + hours)
    assert (alerts(2, rates, a_day=a_day), alerts(5, once, a_day=a_day)) == (1, 0)


@RATES
def test_nor_does_a_drop_for_everybody(rate):
    assert alerts(20, with_gap(rate, 0.15, 4 * CHANGE, slice(None), CHANGE)) == 0


@RATES
def test_a_real_breach_alerts_in_time(rate):
    median, most = delays(100, rate, 0.20, 48)
    assert 24 < median <= 30
    assert most <= 40
    assert delays(100, rate, 0.12, 140)[0] <= 130


def test_tiny_groups_raise_no_false_alert_and_hide_nobody():
    shares = np.array([0.7, 0.29, 0.005, 0.002, 0.001, 0.0005, 0.0002])
    assert alerts(15, np.full((QUARTER, 7), 0.7), a_day=2000, shares=shares) == 0
    gauges = rate_gauges(draw(0, np.array([0.7, 0.5, 0.7, 0.7, 0.7, 0.7, 0.7]), 200, 2000, shares))
    assert first_alert(gauges) < 72
    assert set(gauges[1].unwatched_groups(199)) == {"g2", "g3", "g4", "g5", "g6"}


def test_many_groups_raise_no_false_alert():
    shares = 1 / np.arange(1, 61)
    assert alerts(2, np.full((30 * 24, 60), 0.8), shares=shares / shares.sum()) == 0


def test_a_small_group_alerts_when_it_is_far_beyond_the_limit():
    assert first_alert(rate_gauges(draw(0, np.array([0.8, 0.8, 0.0]), 600, 1000, np.array([0.6, 0.395, 0.005])))) < 240


def test_weights_add_no_evidence_and_hide_no_breach():
    """One in five of the declined is in the log, with a weight of 5."""

    def sampled(seed, gap):
        counts = draw(seed, with_gap(0.8, gap, 30 * 24), 30 * 24)
        counts[..., 1] = np.random.default_rng(seed).binomial(counts[..., 1], 0.2)
        return first_alert(rate_gauges(counts, weights=(1, 5)))

    assert [sampled(seed, 0.05) for seed in range(20)] == [inf] * 20
    assert sampled(0, 0.25) < 96


@pytest.mark.parametrize("a_day", [500, 5000])
def test_the_rules_on_outcomes_are_quiet_for_a_fair_model(a_day):
    assert [first_alert(outcome_gauges(seed, 92, a_day)) for seed in range(5)] == [inf] * 5


def test_and_find_a_group_whose_risk_is_overrated():
    assert first_alert(outcome_gauges(0, 20, overrated=0.05)) < 10 * 24


@pytest.mark.parametrize("overrated", [0, 0.04])
def test_a_days_reading_is_what_its_full_intervals_give(overrated):
    readings = {"fail": TickState.BREACH, "inconclusive": TickState.UNMEASURED, "pass": TickState.HEALTHY}
    found = [
        (gauge.reading(tick), readings[gauge.measure(tick).result.outcome])
        for gauge in outcome_gauges(1, 20, 2000, overrated)
        for tick in range(23, 20 * 24, 24)
    ]
    assert [quick for quick, _ in found] == [full for _, full in found]
    assert {quick for quick, _ in found} >= {TickState.UNMEASURED, TickState.BREACH if overrated else TickState.HEALTHY}


@given(st.lists(st.integers(-6, 6), min_size=2, max_size=60), st.data())
def test_accounts_that_are_saved_and_opened_again_find_the_same_breaches(amounts, data):
    def accounts(first, opening):
        steps = np.array(amounts[first:], dtype=float)[None, :, None]
        return GroupAccounts(0, Entries(steps, np.full_like(steps, 8)), np.arange(first, len(amounts)), opening)

    plain = list(follow(Account(), amounts, [8] * len(amounts), list(range(len(amounts)))))
    peaks = [0, *(each.peak for each in plain)]
    expected = [(tick, it.onset) for tick, it in enumerate(plain) if it.balance >= 8 and it.balance > peaks[tick]]
    stop, whole = data.draw(st.integers(1, len(amounts) - 1)), accounts(0, {})
    assert [(tick, each.onset) for tick, each in whole.breaches()] == expected
    later = [(tick + stop, each.onset) for tick, each in accounts(stop, whole.after(stop - 1)).breaches()]
    assert later == [each for each in expected if each[0] >= stop]
