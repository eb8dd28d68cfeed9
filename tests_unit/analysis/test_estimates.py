"""Intervals, against scipy, closed forms and simulation."""

import math

import numpy as np
import pytest
from scipy import stats

from listcount.analysis.estimates import correlation, exact, largest, mean, proportion, ratio, smallest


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


CELLS = np.repeat([0.98, 0.05, 0.7, 0.0, 1.0], 20)


def test_fixed_cells_narrow_an_interval_that_still_covers():
    draw, lists = np.random.default_rng(0), np.arange(len(CELLS))
    samples = [draw.random(len(CELLS)) < CELLS for _ in range(1000)]
    plain, narrow = (np.array([proportion(hits, lists, size).interval(0.95) for hits in samples]) for size in (1, 20))
    assert np.mean((narrow[:, 0] <= CELLS.mean()) & (CELLS.mean() <= narrow[:, 1])) >= 0.95
    assert np.ptp(narrow, axis=1).mean() < 0.8 * np.ptp(plain, axis=1).mean()


def test_a_share_of_a_random_subset_still_covers():
    """As of the wrong answers, whose number in each cell is itself sampled."""
    draw, lists, covered = np.random.default_rng(0), np.arange(len(CELLS)), 0
    for _ in range(1000):
        member, hits = draw.random((2, len(CELLS))) < [np.full(len(CELLS), 0.5), CELLS]
        low, high = proportion(hits[member], lists[member], 20).interval(0.95)
        covered += low <= CELLS.mean() <= high
    assert covered >= 945


def test_a_correlation_over_fixed_lengths_covers_the_truth_and_narrows():
    draw, rates = np.random.default_rng(0), np.array([0.9, 0.7, 0.75, 0.3, 0.5, 0.2, 0.6, 0.4])
    other = [3, 1, 4, 1, 5, 9, 2, 6]
    truth, widths = np.corrcoef(other, rates)[0, 1], []
    for n in (100, 1000):
        found = [correlation(map(exact, other), (share(k, n) for k in draw.binomial(n, rates))) for _ in range(200)]
        intervals = np.array([estimate.interval(0.95) for estimate in found])
        assert np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) >= 0.93
        widths.append(np.ptp(intervals, axis=1).mean())
    assert widths[1] < widths[0] / 2.5
    assert math.isnan(correlation(map(exact, other), (share(k, 100) for k in draw.binomial(100, 0.5, 8))).value)
