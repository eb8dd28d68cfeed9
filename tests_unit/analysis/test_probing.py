"""Ridge probes, on synthetic features."""

import numpy as np
import planted
import pytest
from sklearn.linear_model import Ridge as Reference
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from listcount.analysis import probes
from listcount.analysis.probes import Probes
from listcount.analysis.residuals import Residuals
from listcount.analysis.ridge import Ridge
from listcount.store.store import ModelStore

SETTINGS = planted.PROTOCOL.probe.model_copy(update={"permutations": 20})
LISTS = planted.generations(planted.parity, prompts="probe_set")


def fitted(*layers, lists=LISTS, **changes):
    residuals = Residuals(lists, {"a": np.array(layers)}, [("a", row) for row in range(len(lists))], "key")
    settings = SETTINGS.model_copy(update=changes)
    return Probes.of(residuals, probes.scores(residuals, settings), settings)


@pytest.mark.parametrize(("width", "standardise"), [(64, False), (600, False), (64, True)])
def test_more_lists_test_the_same_probe(width, standardise):
    many, draw = planted.generations(planted.perfect, 33, "probe_set"), np.random.default_rng(0)
    features = draw.normal(size=(len(many), width)) + np.outer(many.length, draw.normal(size=width)) / 6
    first = many.index < 40
    small = fitted(
        features[first], lists=planted.generations(planted.perfect, 20, "probe_set"), standardise=standardise
    )
    large = fitted(features, lists=many, standardise=standardise)
    np.testing.assert_array_equal(large.scores[..., first], small.scores)
    assert large.where(~first).accuracy().value == pytest.approx(small.accuracy().value, abs=0.08)
    assert 0.3 < small.accuracy().value < 0.95


def test_the_protocol_sets_the_layer_and_the_scaling():
    faint, blank = LISTS.length[:, None] / 1000, np.zeros((520, 1))
    assert fitted(faint).accuracy().value < 0.1  # the penalty flattens it
    assert fitted(faint, standardise=True).accuracy().value == 1
    assert fitted(blank, blank, 1000 * faint, blank, depth=0.75).accuracy().value == 1


@pytest.mark.parametrize("scale", [0.05, 3000])
@pytest.mark.parametrize("width", [1, 64, 900])
def test_predictions_equal_scikit_learns(width, scale):
    draw = np.random.default_rng(0)
    features = (draw.normal(size=(520, width)) + np.outer(LISTS.length, draw.normal(size=width)) / 9 + 20) * scale
    labels, folds = np.c_[LISTS.length, LISTS.answer], probes.folds(LISTS, 5)
    theirs = cross_val_predict(Reference(alpha=1), features, labels, cv=PredefinedSplit(np.argmax(folds, axis=0)))
    np.testing.assert_allclose(Ridge(features, 1).out_of_fold(labels, folds, LISTS.answered), theirs, atol=1e-6)


def test_folds_are_stratified():
    assert {tuple(np.bincount(LISTS.length[fold])[3:]) for fold in probes.folds(LISTS, 5)} == {(8,) * 13}


@pytest.mark.parametrize("width", [64, 900])
def test_no_test_label_reaches_a_fit(width):
    noise = np.random.default_rng(0).normal(size=(520, width))
    found = fitted(noise)
    assert max(found.accuracy(kind).value for kind in probes.KINDS) < 0.13  # chance is 0.077
    test, labels = probes.folds(LISTS, 5)[0], LISTS.length[:, None].astype(float)
    poisoned = np.where(test[:, None], np.nan, labels)
    assert np.array_equal(*(Ridge(noise, 1).predict(given, ~test, test) for given in (labels, poisoned)))


def test_the_controls_tell_codes_apart():
    linear, bounded = fitted(10.0 * LISTS.length[:, None]), fitted(10.0 * np.minimum(LISTS.length, 12)[:, None])
    lookup, emitted = fitted(10 * np.eye(16)[LISTS.length]), fitted(10.0 * LISTS.answer[:, None])
    assert [found.accuracy("beyond").value for found in (linear, bounded)] == [1, 0]
    assert linear.accuracy("left_out").value == 1
    assert lookup.accuracy().value == 1
    assert lookup.accuracy("left_out").value < 0.1
    assert linear.contrast().value == 1 == -emitted.contrast().value
    assert linear.accuracy("permuted").value == pytest.approx(1 / 13, abs=0.02)


def test_dependence_is_the_papers_difference():
    found = fitted(LISTS.answer[:, None] + np.random.default_rng(0).normal(size=(520, 1)) / 3)
    probe, wrong = found.scores[0, -1] == 1, ~LISTS.right
    assert found.dependence().value == pytest.approx((probe & wrong).mean() - probe.mean() * wrong.mean())
    assert found.dependence().interval(0.99)[1] < -0.03


def test_an_analysis_is_cached_even_if_the_store_cannot_be_written(tmp_path):
    (tmp_path / "blocked").touch()
    for folder in ("open", "blocked"):
        ModelStore(tmp_path / folder, tmp_path / "spare").cached(folder, lambda: np.arange(3))
        again = ModelStore(tmp_path / folder, tmp_path / "spare")
        assert again.cached(folder, lambda: pytest.fail("computed twice")).tolist() == [0, 1, 2]
        assert again.cached("another key", lambda: np.ones(1)).tolist() == [1]
