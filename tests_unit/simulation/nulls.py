"""Null models, which lack what the paper describes. Each plays all 15 checkpoints at once."""

import math
from dataclasses import replace
from statistics import NormalDist

import tiny

from listcount.experiments.evidence import Evidence
from listcount.experiments.registry import EXPERIMENTS
from listcount.paper import PAPER
from listcount.run.findings import findings
from simulation.arrays import Simulated, study_of
from simulation.claims import CLAIMS, cases, row
from simulation.panel import OLMO_32B, PANEL

CHANCE = 1 / 13
# Nothing can be read from its residuals, and no intervention changes its answers.
EMPTY = replace(
    OLMO_32B,
    **dict.fromkeys(["probe", "probe_on_wrongs", "emitted", "untrained", "padded"], CHANCE),
    **dict.fromkeys(
        ["lever", "lever_at_write", "breaks", "even_fixed", "odd_broken", "steering", "steering_breaks"], 0
    ),
    extrapolates=1,
    rival=0,
    forced_two=0.5,
    lens_peak=0.2,
    lens_wrong=1,
    mlp_push=1,
    digit_lead=-0.05,
    frequency=(),
)


def saturating(capacity):
    """One smooth, noisy mechanism, with no preference for any parity."""
    return lambda length, luck: round(capacity * math.tanh(length / capacity) + NormalDist().inv_cdf(luck))


# By name: from a checkpoint's place in the panel, to its answer for a length and a uniform draw.
RULES = {
    "always 1": lambda at: lambda length, luck: 1,
    "always 10": lambda at: lambda length, luck: 10,
    "always 12": lambda at: lambda length, luck: 12,
    "at most 12": lambda at: lambda length, luck: min(length, 12),
    "at most 14": lambda at: lambda length, luck: min(length, 14),
    "3 at the cliff": lambda at: lambda length, luck: 3 if length in (11, 13, 15) else length,
    "guesses": lambda at: lambda length, luck: 3 + int(13 * luck),
    "perfect": lambda at: lambda length, luck: length,
    "mute": lambda at: lambda length, luck: "Several.",
    "one mechanism": lambda at: saturating((26, 30, 60, 22, 12, 16, 34)[at % 7]),
}


def by_rule(name, size, seed=0):
    def model(at, checkpoint):
        rule = RULES[name](at)
        traits = replace(EMPTY, rule=lambda items, luck: str(rule(len(items.split()), luck)))
        return Simulated(checkpoint, replace(traits, penalty=PANEL[checkpoint].penalty), size, seed)

    return {checkpoint: model(at, checkpoint) for at, checkpoint in enumerate(PAPER)}


def random_weights(root, size, networks=3, experiments=EXPERIMENTS):
    """Tiny untrained networks that answer with a digit, through the real engine. They take turns as the checkpoints."""
    study = study_of(size)
    stores = [
        tiny.compute(tiny.engine(tiny.babbler(seed)), root / str(seed), study, experiments) for seed in range(networks)
    ]
    evidence = [Evidence(store, study) for store in stores]
    return {checkpoint: evidence[at % networks] for at, checkpoint in enumerate(PAPER)}


def judged(panel):
    """The rows of every claim that needs no corpus, and the findings."""
    rows = [row(case, panel) for claim in CLAIMS for case in cases(claim) if not case.corpora]
    return rows, findings(rows, CLAIMS.values())
