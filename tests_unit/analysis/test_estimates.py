"""Intervals, against scipy, closed forms and simulation."""

import math

import numpy as np
import pytest
from scipy import stats

from listcount.analysis.estimates import largest, mean, proportion, ratio, smallest


def share(k, n, first=0):
    return proportion(np.arange(n) < k, np.arange(n) + first)


@pytest.mark.parametrize(("k", "n"), [(0, 20), (1, 20), (137, 300), (20, 20)])
def test_a_proportion_is_clopper_pearson(k, n):
    assert share(k, n).interval(0.99) == pytest.approx(tuple(stats.binomtest(k, n).proportion_ci(0.99)))


@pytest.mark.parametrize(("first", "second"), [((56, 70), (48, 80)), ((10, 10), (0, 20)), ((0, 10), (0, 20))])
def test_an_unpaired_difference_is_newcombes(first, second):
    (a, (a_low, a_high)), (b, (b_low, b_high)) = (
        (k / n, stats.binomtest(k, n).proportion_ci(method="wilson")) for k, n in (first, second)
    )
    expected = a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)
    assert (share(*first) - share(*second, first=100)).interval(0.95) == pytest.approx(expected)


def test_shared_lists_narrow_a_difference_but_never_to_nothing():
    paired, unpaired = (np.diff((share(50, 100) - share(50, 100, first)).interval(0.95))[0] for first in (0, 100))
    assert 0.02 < paired < unpaired / 3


@pytest.mark.parametrize("agreement", [0.0, 0.8])
def test_a_paired_difference_of_gaps_covers_the_truth(agreement):
    draw, covered = np.random.default_rng(0), 0
    even, odd = np.arange(60), np.arange(60, 120)
    for _ in range(1000):
        luck = draw.random(120)
        other = np.where(draw.random(120) < agreement, luck, draw.random(120))
        first = proportion(luck[even] < 0.9, even) - proportion(luck[odd] < 0.4, odd)
        second = proportion(other[even] < 0.8, even) - proportion(other[odd] < 0.6, odd)
        low, high = (first - second).interval(0.95)
        covered += low <= 0.3 <= high
    assert 930 <= covered <= 985


def test_choosing_the_largest_does_not_fake_an_effect():
    draw = np.random.default_rng(0)
    trials = [[share(k, 100) for k in draw.binomial(100, 0.5, 30)] for _ in range(200)]
    assert sum(largest(trial).interval(0.95)[0] > 0.5 for trial in trials) <= 10
    assert sum(smallest(trial).interval(0.95)[1] < 0.5 for trial in trials) <= 10
    assert sum(max(estimate.interval(0.95)[0] for estimate in trial) > 0.5 for trial in trials) > 50


def test_mean_and_ratio():
    values = np.array([3.0, 4, 4.5, 5, 3.5])
    assert mean(values).interval(0.95) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    halved = ratio(mean(values), mean(np.full(5, 2.0)))
    assert (halved.value, *halved.interval(0.95)) == pytest.approx(np.array([4, *mean(values).interval(0.95)]) / 2)


def test_nothing_to_measure_rules_nothing_out():
    difference = share(0, 0) - share(5, 10)
    assert math.isnan(difference.value)
    assert difference.interval(0.95)[0] < -0.5 < 0.5 < difference.interval(0.95)[1]
    assert ratio(mean(np.ones(1)), mean(np.ones(1))).interval(0.95) == (0, math.inf)
