"""The monitor's detection on counts that are drawn, with no rows. For tests and benchmarks."""

from math import inf

import numpy as np

from fairpolicy.engine.policy.load import load_policy
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.tally.model import Slot
from fairpolicy.monitor.config import WatchedRule, can_fail_on_a_log
from fairpolicy.monitor.detection.gauges.rate_gauge import RateGauge
from fairpolicy.monitor.detection.gauges.sample_gauge import SampleGauge
from fairpolicy.monitor.detection.incident_state import IncidentTracker
from fairpolicy.monitor.detection.running_totals import Timeline, moment
from fairpolicy.schemas.records.monitoring import Watch

SHARES = np.array([0.58, 0.18, 0.13, 0.07, 0.02, 0.02])
QUARTER, FIRST, CHANGE = 92 * 24, 490_008, 7 * 24
FAIRNESS, PRODUCTION = load_policy("credit-fairness"), load_policy("credit-production")
WATCHED = list(filter(can_fail_on_a_log, FAIRNESS.rules))
ON_RATES = [rule for rule in WATCHED if not METRICS[rule.metric].needs_outcomes]
ON_OUTCOMES = [rule for rule in WATCHED if METRICS[rule.metric].needs_outcomes]
TIMES = [moment((FIRST + 1 + hour) * 3600) for hour in range(2 * QUARTER)]


def draw(seed, rates, hours, a_day=5000, shares=SHARES):
    """By hour, group and decision. Days are four times as busy as nights."""
    generator = np.random.default_rng(seed)
    busy = 1 + 0.6 * np.sin(np.arange(hours) * 2 * np.pi / 24 + seed)
    applicants = generator.poisson(np.outer(busy, shares) * a_day / 24)
    approved = generator.binomial(applicants, rates)
    return np.stack([approved, applicants - approved], axis=-1)


def with_gap(rate, gap, hours, group=2, first=0, last=None):
    rates = np.full((hours, len(SHARES)), rate)
    rates[first:last, group] -= gap
    return rates


def _timeline(slots, step, each):
    names = [f"g{place}" for place in range(each.shape[1] - 1)]
    return Timeline.of_periods("race", names, slots, step, FIRST * 3600 // step, each)


def _subject(rule):
    return WatchedRule(FAIRNESS, rule, rule.id, "race", None)


def rate_gauges(counts, weights=(1, 1), monitoring=PRODUCTION.monitoring):
    """`weights` are those of an approved and of a declined row."""
    hours, groups, _ = counts.shape
    each = np.zeros((hours, groups + 1, 2, 5))
    each[:, :-1, :, :3] = counts[..., None] * np.array(weights)[:, None] ** np.arange(3)
    timeline = _timeline([Slot("approved", "unknown"), Slot("declined", "unknown")], 3600, each)
    ticks = (FIRST + 1 + np.arange(hours)) * 3600
    return [RateGauge(_subject(rule), ticks, monitoring, (), timeline) for rule in ON_RATES]


def outcome_gauges(seed, days, a_day=5000, overrated=0.0, group=2, first=0):
    """Risks are Beta(1, 9) and every outcome is known. From day `first`, one group's score overstates its risk."""
    generator, edges = np.random.default_rng(seed), np.linspace(0, 1, 41)
    risks, shares = (edges[1:] + edges[:-1]) / 2, -np.diff((1 - edges) ** 9)
    applicants = generator.poisson(np.multiply.outer(np.outer(np.ones(days), SHARES), shares) * a_day)
    bad = generator.binomial(applicants, risks)
    slots = [
        Slot(decision, outcome, number)
        for decision in ("approved", "declined")
        for outcome in ("good", "bad")
        for number in range(1, 11)
    ]
    each, scores = np.zeros((days, len(SHARES) + 1, len(slots), 5)), np.broadcast_to(risks, bad.shape).copy()
    scores[first:, group] = np.minimum(0.999, scores[first:, group] + overrated)
    day, place, _ = np.indices(bad.shape)
    for outcome, rows in enumerate((applicants - bad, bad)):
        slot = 20 * (scores > 0.16) + 10 * outcome + (10 * (1 - scores)).astype(int)
        np.add.at(
            each, (day, place, slot), np.stack([rows, rows, rows, rows * (1 - scores), rows * (1 - scores) ** 2], -1)
        )
    timeline, ticks = _timeline(slots, 86_400, each), (FIRST + 1 + np.arange(24 * days)) * 3600
    return [SampleGauge(_subject(rule), ticks, PRODUCTION.monitoring, (), timeline) for rule in ON_OUTCOMES]


def first_alert(gauges):
    """The hour of the first alert for a breach."""
    first = inf
    for gauge in gauges:
        tracker = IncidentTracker(Watch(gauge.subject.name, "race"), None, gauge, PRODUCTION.rules[0])
        for tick in range(min(len(gauge.ticks), first)):
            tracker.tick(tick, TIMES[tick])
            if tracker.watch.incident and tracker.watch.incident.fired_at:
                first = tick + 1
                break
    return first


def first_alerts(runs, rates, first_seed=0, **drawn):
    seeds = range(first_seed, first_seed + runs)
    return np.array([first_alert(rate_gauges(draw(seed, rates, len(rates), **drawn))) for seed in seeds])


def alerts(runs, rates, **drawn):
    """The share of runs that have one."""
    return np.mean(first_alerts(runs, rates, **drawn) < inf)


def with_spike(rate, gap, hours_after=240, group=2, hours=12):
    """A gap of 0.40 for some hours, and `gap` before and after."""
    rates = with_gap(rate, gap, CHANGE + hours_after, group)
    rates[CHANGE : CHANGE + hours, group] = rate - 0.4
    return rates


def delays(runs, rate, gap, hours, group=2, **drawn):
    """The median hours from the start of a gap to its alert, and those of 95 in 100."""
    rates = with_gap(rate, gap, CHANGE + hours, group, CHANGE)
    found = np.sort(first_alerts(runs, rates, **drawn) - CHANGE)
    assert found[0] > 0
    return found[(runs - 1) // 2], found[round(0.95 * runs) - 1]
