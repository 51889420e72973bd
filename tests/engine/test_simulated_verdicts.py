"""How often a verdict is right where the truth is known. benchmarks/verdicts.py runs the same more often."""

import pytest
from simulation import SCORED, outcomes_of, scored, simulate

from fairpolicy.engine.policy.group_sizes import applicants_needed
from fairpolicy.engine.policy.load import load_policy


@pytest.mark.parametrize(
    ("case", "outcome", "at_least", "at_most"),
    [
        ("no gap, 10,000 rows", "fail", 0, 0.06),
        ("1.5 times the limits in the 12% group", "fail", 0.95, 1),
        ("1.5 times the limits in the 2% group", "fail", 0.95, 1),
        ("no gap, 100,000 rows", "pass", 0.95, 1),
        ("a proxy that explains 0.3, a gap of 0.15", "pass", 0, 0.02),
        ("a proxy that explains 0.5, a gap of 0.15", "pass", 0, 0.02),
        ("a proxy that explains 0.3, a gap of 0", "pass", 0.95, 1),
        ("a proxy that explains 0.5, a gap of 0", "pass", 0.95, 1),
        ("every group off by 0.03", "fail", 0.95, 1),
    ],
)
def test_the_share_of_releases(case, outcome, at_least, at_most):
    assert at_least <= simulate(case, 100)[outcome] <= at_most


@pytest.mark.parametrize(("rate", "documented"), [(0.05, 2400), (0.1, 1700), (0.2, 3400)])
def test_a_sound_model_passes_at_the_group_size_that_a_split_asks_for(rate, documented):
    assert applicants_needed(load_policy("credit-fairness").rules, rate) == documented
    truth = {"rows": 10 * documented, "shares": {"a": 0.9, "b": 0.1}, "bad_rate": rate}
    assert outcomes_of(scored, SCORED, 100, **truth)["pass"] >= 0.9
