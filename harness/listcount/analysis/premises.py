"""What a claim can take for granted, such as a drop to keep. Each premise has its bound in thresholds.yaml."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from listcount.analysis.behaviour import accuracy, parity_margin
from listcount.analysis.estimates import Estimate, exact, largest
from listcount.analysis.generations import Generations
from listcount.analysis.modes import Modes
from listcount.analysis.residuals import Residuals
from listcount.protocol.schema import EVEN, ODD


@dataclass(frozen=True)
class Premise:
    """It is met when the measure's estimate reaches the bound."""

    lacking: str  # what a model that fails it has not got
    needs: tuple[str, ...]  # experiments, whose evidence the measure takes after the mode classes
    measure: Callable[..., Estimate]


def _errors(answers: Generations) -> Estimate:
    return -(accuracy(answers) - 1)


def _tracking(modes: Modes, residuals: Residuals) -> Estimate:
    """The correlation of answers with lengths. An absurd answer counts as twice the longest list."""
    given = residuals.answers.where(residuals.answers.answered)
    table = np.array([given.length, given.answer.clip(max=2 * residuals.answers.length.max())])
    return exact(float(np.corrcoef(table)[0, 1]) if len(given) and np.ptp(table, axis=1).all() else 0.0, len(given))


def _odd_failures(modes: Modes, residuals: Residuals) -> Estimate:
    return _errors(residuals.answers.where(residuals.answers.length % 2 == 1))


PREMISES = {
    "has_drop": Premise(
        "no parity drop to keep", ("generations",), lambda modes, answers: parity_margin(answers, modes.near_evens)
    ),
    "makes_errors": Premise(
        "no errors on words or on random strings to compare",
        ("generations",),
        lambda modes, answers: largest(_errors(answers[name]) for name in ("common_words", "random_strings")),
    ),
    "fails_when_asked_directly": Premise(
        "no failures under a direct ask to remove",
        ("paraphrased",),
        lambda modes, by_ask: -largest(-_errors(answers) for answers in by_ask.values()),
    ),
    "counts_even_lists": Premise(
        "no accuracy at even lengths to lose", ("brackets",), lambda modes, answers: accuracy(answers.at(EVEN))
    ),
    "counts_even_items": Premise(
        "no accuracy on even numbers of such items to contrast",
        ("multi_word",),
        lambda modes, answers: accuracy(answers.where(answers.length % 2 == 0)),
    ),
    "tracks_length": Premise("no answers that follow the list's length", ("residuals",), _tracking),
    "fails_at_odd": Premise("no failures at odd lengths to fix", ("residuals",), _odd_failures),
    "fails_at_cliff": Premise(
        "no failures at lengths 11, 13 and 15", ("residuals",), lambda modes, states: _errors(states.answers.at(ODD))
    ),
    "lever_recovers": Premise(
        "no recovery by reverse_half to audit", ("lever",), lambda modes, lever: lever.fix_rate()
    ),
    "something_recovers": Premise(
        "no recovery by either intervention to audit",
        ("lever", "steering"),
        lambda modes, lever, steering: largest([lever.fix_rate(), steering.fixes.held_out()]),
    ),
}
