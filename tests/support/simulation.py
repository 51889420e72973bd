"""Seeded releases whose truth is known, drawn as counts and judged by the real engine.

Up to 100 releases are measured in one call, each as a segment.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import stats

import fairpolicy
from fairpolicy.schemas.verdict import worst_outcome

SHARES = {"a": 0.62, "b": 0.18, "c": 0.12, "d": 0.06, "e": 0.02}
DECIDED = {"approved": "approved=1", "count": "n"}
KNOWN = DECIDED | {"good_payer": "good=1", "groups": "group"}
SCORED = KNOWN | {"score": "pd", "score_means": "default"}
APPROVAL_RULES = ("four-fifths", "demographic-parity")


def _steps(a, b, steps):
    """A beta distribution in narrow ranges: the share of each, and its mean."""
    edges = np.linspace(0, 1, steps + 1)
    shares = np.diff(stats.beta.cdf(edges, a, b))
    sums = np.diff(stats.beta.cdf(edges, a + 1, b)) * a / (a + b)
    kept = shares > 1e-9
    return shares[kept] / shares[kept].sum(), sums[kept] / shares[kept]


def scored(generator, rows, shares=SHARES, off_by=0.0, bad_rate=0.1):
    """Probabilities of default are Beta(1, 1 / bad_rate - 1) in every group, and the safest 80% are approved."""
    chances, scores = _steps(1, 1 / bad_rate - 1, 50)
    approved = (chances.cumsum() - chances / 2 <= 0.8).astype(int)
    for group, size in zip(shares, generator.multinomial(rows, list(shares.values())), strict=True):
        applicants = generator.multinomial(size, chances)
        bad = generator.binomial(applicants, np.minimum(1, scores + off_by))
        for good, counts in ((1, applicants - bad), (0, bad)):
            yield pd.DataFrame({"group": group, "approved": approved, "good": good, "pd": scores, "n": counts})


def unfair(generator, rows, harmed):
    """One group's approval rate is 0.15 lower, and that of its good payers 0.075: 1.5 times the limits."""
    for group, size in zip(SHARES, generator.multinomial(rows, list(SHARES.values())), strict=True):
        good, tpr, fpr = (0.75, 0.775, 0.205) if group == harmed else (0.85, 0.85, 0.4)
        counts = generator.multinomial(size, [good * tpr, good * (1 - tpr), (1 - good) * fpr, (1 - good) * (1 - fpr)])
        yield pd.DataFrame({"group": group, "approved": [1, 0, 1, 0], "good": [1, 1, 0, 0], "n": counts})


def estimated(generator, rows, explained, gap):
    """30% are in group b, and the proxy explains that share of the variance of membership. Of a, 75% are approved."""
    total = 1 / explained - 1
    chances, of_b = _steps(0.3 * total, 0.7 * total, 40)
    applicants = generator.multinomial(rows, chances)
    approved = generator.binomial(applicants, 0.75 - gap * of_b)
    for decision, counts in ((1, approved), (0, applicants - approved)):
        yield pd.DataFrame({"a": 1 - of_b, "b": of_b, "approved": decision, "n": counts})


def outcomes_of(draw, columns, runs, rules=None, policy="credit-fairness", **truth):
    """The share of the releases that pass, fail and are inconclusive, on these rules or on all."""
    generator, found = np.random.default_rng(1), []
    for first in range(0, runs, 100):
        names = [f"run {number}" for number in range(first, min(runs, first + 100))]
        frame = pd.concat(part.assign(run=name) for name in names for part in draw(generator, **truth))
        evidence = fairpolicy.measure(frame[frame.n > 0], by="run", **columns)
        by_run = defaultdict(list)
        for result in fairpolicy.check(evidence, policy, record=False).results:
            if result.segment and (rules is None or result.rule in rules):
                by_run[result.segment].append(result.outcome)
        found += map(worst_outcome, by_run.values())
    assert len(found) == runs
    return {outcome: found.count(outcome) / runs for outcome in ("pass", "fail", "inconclusive")}


PROXY = DECIDED | {"group_probabilities": "group=a,b"}
CASES = {
    "no gap, 10,000 rows": (scored, SCORED, {"rows": 10_000}),
    "1.5 times the limits in the 12% group": (unfair, KNOWN, {"rows": 10_000, "harmed": "c"}),
    "1.5 times the limits in the 2% group": (unfair, KNOWN, {"rows": 10_000, "harmed": "e"}),
    "no gap, 100,000 rows": (scored, SCORED, {"rows": 100_000}),
    "every group off by 0.03": (scored, SCORED, {"rows": 50_000, "off_by": 0.03}),
    **{
        f"a proxy that explains {explained}, a gap of {gap}": (
            estimated,
            PROXY,
            {"rows": 50_000, "explained": explained, "gap": gap, "rules": APPROVAL_RULES},
        )
        for gap in (0.15, 0)
        for explained in (0.3, 0.5)
    },
}


def simulate(case, runs, **more):
    draw, columns, truth = CASES[case]
    return outcomes_of(draw, columns, runs, **truth | more)
