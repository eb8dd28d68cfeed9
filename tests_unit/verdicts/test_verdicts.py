"""The verdict rules and the mode classes, on synthetic estimates and answers."""

import math

import planted
import pytest
from planted import THRESHOLDS

from listcount.analysis.estimates import Estimate, z_score
from listcount.verdicts.gates import checks
from listcount.verdicts.parts import Part, compare, decide
from listcount.verdicts.rules import combine
from listcount.verdicts.thresholds import Figure, Threshold

CONFIDENCE = THRESHOLDS.rules.confidence


def normal(value, error, n=600):
    return Estimate(value, n, lambda level: (value - z_score(level) * error, value + z_score(level) * error))


@pytest.mark.parametrize(
    ("value", "error", "verdict"),
    [
        (0.30, 0.05, "holds"),
        (0.10, 0.05, "holds"),
        (0.10, 0.06, "inconclusive"),  # the 95% interval crosses 0
        (0.08, 0.01, "inconclusive"),  # real, but not clearly negligible or otherwise
        (0.00, 0.04, "inconclusive"),  # only the 95% interval rules out 0.10
        (0.00, 0.03, "contradicted"),
        (0.05, 0.01, "contradicted"),  # real, and clearly negligible
        (math.nan, 0.01, "inconclusive"),
    ],
)
def test_an_effect(value, error, verdict):
    assert decide("x", normal(value, error), Threshold(above=0, negligible=0.1), CONFIDENCE).verdict == verdict
    assert decide("x", normal(0.5 - value, error), Threshold(below=0.5, negligible=0.1), CONFIDENCE).verdict == verdict


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("value", "error", "verdict"),
    [(0.0, 0.05, "holds"), (0.0, 0.06, "inconclusive"), (0.2, 0.04, "inconclusive"), (0.2, 0.03, "contradicted")],
)
def test_a_null_claim(sign, value, error, verdict):
    assert decide("x", normal(sign * value, error), Threshold(within=0.1), CONFIDENCE).verdict == verdict


@pytest.mark.parametrize(
    ("value", "threshold"),
    [
        (0.12, Threshold(above=0, negligible=0.1)),
        (0.02, Threshold(above=0, negligible=0.1)),
        (0.04, Threshold(within=0.1)),
        (-0.15, Threshold(within=0.1)),
    ],
)
def test_the_suggested_size_just_settles_it(value, threshold):
    growth = decide("x", normal(value, 0.1), threshold, CONFIDENCE).growth
    less, more = (decide("x", normal(value, 0.1 / math.sqrt(growth * by)), threshold, CONFIDENCE) for by in (0.9, 1.1))
    assert less.verdict == "inconclusive" != more.verdict


def test_parts_combine():
    holds, unsure, wrong = Part("holds", "a"), Part("inconclusive", "b", 2.5), Part("contradicted", "c")
    assert combine([holds, holds], 20) == ("holds", "a; a.")
    assert combine([holds, unsure], 20) == ("inconclusive", "b; about --size=50 would settle it.")
    assert "--size=30 " in combine([unsure, Part("inconclusive", "d", 1.5, adverse=True)], 20)[1]
    assert combine([holds, unsure, wrong], 20) == ("contradicted", "c.")


def test_magnitude_counts_both_errors_and_the_nearest_end():
    figure, reach = Figure(range=(0.24, 0.40), n=600), 1.96 * math.hypot(0.03, 0.03) + 0.05
    values = (0.24 - reach - 0.01, 0.24 - reach + 0.01, 0.40 + reach - 0.01, 0.40 + reach + 0.01)
    found = [compare(normal(value, 0.03), figure, 0.05, 0.95, 20) for value in values]
    assert found == ["differs", "unclear", "unclear", "differs"]
    assert compare(normal(0.19, 0.03), figure, 0.05, 0.95, 20) == "agrees"
    # A larger run of ours does not shrink the paper's error.
    assert compare(normal(0.50, 0.003, n=60_000), figure, 0.05, 0.95, 2000) == "agrees"


@pytest.mark.parametrize(
    ("behaviour", "classes"),
    [
        (planted.parity, ["parity"]),
        (planted.low, ["under-count"]),
        (planted.collapse, ["collapse"]),
        (planted.perfect, []),
        (lambda prompt, draw: 1, ["under-count", "collapse"]),
        (lambda prompt, draw: 12, ["collapse"]),
        (lambda prompt, draw: min(prompt.length, 12), ["under-count", "collapse"]),
        (lambda prompt, draw: prompt.length + 2 * (draw.random() < (prompt.length - 9) / 6), []),
    ],
)
def test_mode_classes(behaviour, classes):
    assert THRESHOLDS.rules.modes.classes(planted.generations(behaviour), 0.95) == classes


@pytest.mark.parametrize(
    ("behaviour", "claim", "why"),
    [
        (lambda prompt, draw: None, "parity_drop", "0% of its turns hold an integer"),
        (lambda prompt, draw: 12, "no_parity_drop", "not clearly above chance"),
        (planted.perfect, "under_counts", "0 wrong integers"),
    ],
)
def test_gates(behaviour, claim, why):
    bad, good = (
        checks(planted.generations(rule), THRESHOLDS.gates_of(claim), 0.95) for rule in (behaviour, planted.low)
    )
    assert [why in clause for met, clause in bad if not met] == [True]
    assert all(met for met, _ in good)


def test_a_null_claim_leaves_an_effect_that_is_not_negligible_to_its_opposite():
    threshold = Threshold(within=0.15, negligible=0.1)
    assert [decide("x", normal(value, 0.01), threshold, CONFIDENCE).verdict for value in (0.09, 0.1)] == [
        "holds",
        "inconclusive",
    ]


@pytest.mark.parametrize(("mass", "rate", "hit"), [(0.9, 0.3, True), (0.2, 0.3, False), (0.2, 0.02, True)])
def test_the_concentration_rule(mass, rate, hit):
    answers = planted.generations(lambda prompt, draw: prompt.length + (1 if draw.random() < mass else 4))
    assert THRESHOLDS.rules.modes.forecast(answers, normal(rate, 0.01))["hit"] is hit
