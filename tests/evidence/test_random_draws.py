"""The bootstrap's random numbers, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

from fairpolicy.evidence.metrics.random_draws import Stream

SHARES = [0.025, 0.25, 0.5, 0.75, 0.975]


@pytest.mark.parametrize("shape", [0.05, 0.5, 4.9, 5, 12, 700, 1e12])
def test_gammas_have_their_distribution(shape):
    drawn = Stream(1, "a", 2000).gammas(np.full(200, shape), np.full(200, 3.0))
    assert drawn.min() >= 0
    assert stats.gamma.cdf(np.quantile(drawn, SHARES), shape, scale=3) == pytest.approx(SHARES, abs=0.003)


@pytest.mark.parametrize("degrees", [1, 3, 10, 5000])
def test_students_have_their_distribution(degrees):
    drawn = Stream(2, "b", 2000).students(np.full(200, float(degrees)))
    assert stats.t.cdf(np.quantile(drawn, SHARES), degrees) == pytest.approx(SHARES, abs=0.003)


def test_the_rows_of_a_stream_are_as_unrelated_as_independent_ones():
    stream = Stream(3, "c", 2000)
    rows = np.concatenate([stream.normals(500), stream.normals(250, 2).reshape(500, -1)])
    correlations = np.corrcoef(rows)[np.triu_indices(1000, 1)] * 2000**0.5
    assert correlations.std() == pytest.approx(1, abs=0.03)
    assert np.abs(correlations).max() < 5.5


def test_the_most_resamples_that_settings_allow_give_no_negative_weight():
    assert Stream(0, "d", 100_000).gammas(np.full(40, 5.0), np.ones(40)).min() > 0
