"""The short cut past most pairs of groups gives what going through all of them would."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairpolicy.evidence.metrics.disparities import GroupFigure, telling_pairs, worst_pair

SHARES = st.integers(1, 40).map(lambda step: step / 40)
READINGS = st.lists(st.tuples(SHARES, SHARES, SHARES).map(sorted), min_size=2, max_size=25).map(
    lambda found: [GroupFigure(str(name), value, 0, (low, high)) for name, (low, value, high) in enumerate(found)]
)


@settings(max_examples=150)
@given(readings=READINGS, kind=st.sampled_from(["difference", "ratio"]), widening=st.floats(1, 2), limit=SHARES)
def test_against_all_pairs(readings, kind, widening, limit):
    def findings(pairs):
        return [worst_pair(kind, "approval_rate", pair, widening) for pair in pairs]

    worst = max if kind == "difference" else min
    ends = zip(*(each.interval for each in findings(combinations(readings, 2))), strict=True)
    assert findings([readings])[0].interval == pytest.approx(tuple(map(worst, ends)))

    def worst_certain_breach(pairs):
        found = findings(pairs)
        beyond = [each.value for each in found if all(worst(end, limit + 1e-6) == end for end in each.interval)]
        return worst(beyond, default=None)

    small = {each.group for each in readings[::3]}
    every = [pair for pair in combinations(readings, 2) if small & {each.group for each in pair}]
    assert worst_certain_breach(telling_pairs("approval_rate", readings, small)) == worst_certain_breach(every)
