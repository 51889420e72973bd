"""False alerts and delays under the shipped policies, and the screen against the engine. These draw counts, not rows.

docs/monitor.md quotes the figures that `pytest -s` prints here.
"""

from itertools import combinations
from math import inf

import numpy as np
import pytest

from fairpolicy.engine.policy.load import load_policy
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.tally.model import Slot
from fairpolicy.monitor.detection.gauge import PairGauge, TickState
from fairpolicy.monitor.detection.incident_state import IncidentTracker
from fairpolicy.monitor.detection.running_totals import Timeline, moment
from fairpolicy.schemas.records.monitoring import Watch

SHARES = np.array([0.58, 0.18, 0.13, 0.07, 0.02, 0.02])
QUARTER, FIRST, CHANGE = 92 * 24, 490_008, 30 * 24
FAIRNESS, PRODUCTION = load_policy("credit-fairness"), load_policy("credit-production")
RULES = FAIRNESS.rules[:2]
SLOTS = [Slot("approved", "unknown"), Slot("declined", "unknown")]


def draw(seed, rates, hours, a_day=5000, shares=SHARES):
    """By hour, group and decision. Days are four times as busy as nights."""
    generator = np.random.default_rng(seed)
    busy = 1 + 0.6 * np.sin(np.arange(hours) * 2 * np.pi / 24 + seed)
    applicants = generator.poisson(np.outer(busy, shares) * a_day / 24)
    approved = generator.binomial(applicants, rates)
    return np.stack([approved, applicants - approved], axis=-1)


def gauges(counts, monitoring=PRODUCTION.monitoring, rules=RULES):
    hours, groups, _ = counts.shape
    each = np.zeros((hours, groups + 1, 2, 5))
    each[:, :-1, :, :3] = counts[..., None]
    timeline = Timeline.of_periods("race", [f"g{i}" for i in range(groups)], SLOTS, 3600, FIRST, each)
    ticks = (FIRST + 1 + np.arange(hours)) * 3600
    return [PairGauge(FAIRNESS, rule, timeline, ticks, monitoring) for rule in rules]


TIMES = [moment((FIRST + 1 + hour) * 3600) for hour in range(QUARTER)]


def first_alert(counts, monitoring=PRODUCTION.monitoring, rules=RULES):
    """The hour of the first alert for a breach."""
    first = inf
    for gauge in gauges(counts, monitoring, rules):
        clock = IncidentTracker(Watch(gauge.rule.id, "race"), None, gauge, PRODUCTION.rules[0], monitoring)
        for tick in range(min(len(counts), first)):
            clock.tick(tick, TIMES[tick])
            if clock.watch.incident and clock.watch.incident.fired_at:
                first = tick + 1
                break
    return first


def rates_with_drop(rate, drop, groups, hours):
    rates = np.full((hours, len(SHARES)), rate)
    rates[CHANGE:, groups] -= drop
    return rates


@pytest.mark.parametrize("rate", [0.5, 0.8])
def test_a_fair_model_seldom_alerts(rate):
    alerts = sum(first_alert(draw(seed, rate, QUARTER)) < inf for seed in range(100))
    print(f"\nfair, {rate:.0%} approved: {alerts} of 100 quarters alert")
    assert alerts <= 2


def test_without_stretched_windows_it_would_cry_wolf():
    plain = PRODUCTION.monitoring.but(standard_errors=0)
    assert sum(first_alert(draw(seed, 0.5, QUARTER), plain) < inf for seed in range(20)) >= 15


@pytest.mark.parametrize("rate", [0.5, 0.8])
def test_a_drop_for_everybody_raises_none(rate):
    rates = rates_with_drop(rate, 0.15, slice(None), QUARTER)
    assert [seed for seed in range(100) if first_alert(draw(seed, rates, QUARTER)) < inf] == []


@pytest.mark.parametrize("rate", [0.5, 0.8])
@pytest.mark.parametrize(("group", "allowed"), [(2, 49), (5, 8 * 24)])
def test_a_drop_for_one_group_alerts_in_time(rate, group, allowed):
    hours = CHANGE + 12 * 24
    rates = rates_with_drop(rate, 0.20, group, hours)
    delays = np.sort([first_alert(draw(seed, rates, hours)) - CHANGE for seed in range(100)])
    print(f"\n{SHARES[group]:.0%} group, {rate:.0%} approved: median {delays[49]} h, 95 of 100 within {delays[94]} h")
    assert delays[0] > 24
    assert delays[94] <= allowed


def test_a_true_gap_within_the_limit_alerts_less_often_if_marginal_breaches_do_not_count():
    quarters = [draw(seed, np.array([0.8, 0.8, 0.75, 0.8, 0.8, 0.8]), QUARTER) for seed in range(100)]
    alerts = sum(first_alert(counts) < inf for counts in quarters)
    careful = [rule.but(marginal_breach="inconclusive") for rule in RULES]
    fewer = sum(first_alert(counts, rules=careful) < inf for counts in quarters)
    print(f"\na true gap of 0.05: {alerts} of 100 quarters alert, or {fewer} with marginal_breach: inconclusive")
    assert fewer <= 2 < alerts


def test_tiny_groups_raise_no_false_alert_and_hide_nobody():
    shares = np.array([0.7, 0.29, 0.005, 0.002, 0.001, 0.0005, 0.0002])
    assert all(first_alert(draw(seed, 0.7, QUARTER, 2000, shares)) == inf for seed in range(30))
    rates = np.array([0.7, 0.5, 0.7, 0.7, 0.7, 0.7, 0.7])
    counts = draw(0, rates, 200, 2000, shares)
    assert first_alert(counts) < 72
    assert set(gauges(counts)[1].unwatched_groups(199)) == {"g2", "g3", "g4", "g5", "g6"}


def test_many_groups_raise_no_false_alert():
    shares = 1 / np.arange(1, 61)
    assert all(first_alert(draw(seed, 0.8, 45 * 24, shares=shares / shares.sum())) == inf for seed in range(4))


def test_a_small_group_alerts_when_it_is_far_beyond_the_limit():
    counts = draw(0, np.array([0.8, 0.8, 0.0]), 600, 1000, np.array([0.6, 0.395, 0.005]))
    assert first_alert(counts) < 240


def by_the_book(counts, tick, rule, needed):
    """Every pair through the engine, each over the longer of its windows, which are found by walking back."""
    end, lengths = tick + 1, {}
    for group in range(counts.shape[1]):
        sizes = np.cumsum(counts[:end, group].sum(axis=1)[::-1])[: 28 * 24]
        if sizes[-1] >= needed:
            lengths[group] = max(24, int(np.argmax(sizes >= needed)) + 1)
    results = []
    for pair in combinations(lengths, 2):
        window = counts[max(0, end - max(lengths[each] for each in pair)) : end].sum(axis=0).tolist()
        groups = {f"g{each}": GroupCounts([0, 0, window[each][0], 0, 0, window[each][1]]) for each in pair}
        results.append(judge_attribute(FAIRNESS, rule, AttributeCounts("race", groups)))
    return max(results, key=lambda each: each.value * (1 if rule.at_most else -1), default=None)


@pytest.mark.parametrize("seed", range(3))
def test_the_screen_agrees_with_the_engine(seed):
    rates = np.repeat(np.random.default_rng(seed).uniform(0.52, 0.7, (6, 6)), 100, axis=0)
    counts = draw(seed, rates, 600)
    readings = set()
    for gauge in gauges(counts):
        for tick in range(0, 600, 3):
            screened, result = gauge.reading(tick), gauge.measure(tick).result
            assert screened == {"fail": TickState.BREACH, "pass": TickState.HEALTHY}.get(
                result.outcome, TickState.UNMEASURED
            )
            readings.add(screened)
            if not gauge.unwatched_groups(tick):
                expected = by_the_book(counts, tick, gauge.rule, gauge._screen.needed[tick])
                assert (result.outcome, result.value) == (expected.outcome, expected.value)
    assert readings == {TickState.BREACH, TickState.HEALTHY, TickState.UNMEASURED}
