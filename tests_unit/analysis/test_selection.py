"""Held-out fix rates, by simulation."""

import numpy as np
import pytest

from listcount.analysis.selection import Fixes


def trials(rates, failures, count):
    draw = np.random.default_rng(1)
    return [Fixes(draw.random((failures, len(rates))) < rates, np.arange(failures), 20) for _ in range(count)]


@pytest.mark.parametrize("failures", [30, 100])
def test_equal_layers_give_no_selection_gain(failures):
    found = trials([0.15] * 16, failures, 300)
    assert np.mean([estimate.best().value for estimate in found]) > 0.21
    assert np.mean([estimate.held_out().value for estimate in found]) == pytest.approx(0.15, abs=0.01)


@pytest.mark.parametrize("rates", [[0.15] * 16, [0.2, 0.1, 0.1, 0.15] + [0.05] * 12, [0.02] * 8])
def test_the_interval_covers_the_expected_held_out_rate(rates):
    estimates = [fixes.held_out() for fixes in trials(rates, 100, 300)]
    truth = np.mean([estimate.value for estimate in estimates])
    assert np.mean([low <= truth <= high for low, high in (estimate.interval(0.95) for estimate in estimates)]) >= 0.94


def test_one_good_layer_is_found():
    [fixes] = trials([0.0] * 5 + [0.3] + [0.0] * 10, 200, 1)
    assert fixes.best_setting == 5
    assert fixes.held_out().value == pytest.approx(fixes.best().value, abs=0.02)
    low, high = fixes.small_samples(8).interval(0.95)
    assert high - low >= 0.5


def test_no_fixes_is_not_certainty():
    assert trials([0.0] * 4, 30, 1)[0].held_out().interval(0.95)[1] > 0.1
    assert all(np.isnan(trials([0.5], failures, 1)[0].held_out().value) for failures in (0, 1))
