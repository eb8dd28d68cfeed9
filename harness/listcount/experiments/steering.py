"""Class-mean steering, and the random vectors that both kinds of intervention are compared with."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from listcount.analysis.interventions import Steering
from listcount.analysis.probes import trainable
from listcount.analysis.selection import Fixes
from listcount.edits import Edit
from listcount.experiments import residuals, scaling
from listcount.experiments.answers import stored
from listcount.experiments.experiment import Study
from listcount.experiments.trials import Intervention, Sweep
from listcount.protocol.schema import ODD
from listcount.store.files import digest
from listcount.store.store import ModelStore


def steering_sweeps(store: ModelStore, study: Study) -> list[Sweep]:
    """The cliff failures, each pushed from its answer to its truth; then the controls.

    A control is a list rightly answered with a number that failures also give, pushed as most of those are.
    Class means come from the half of the lists that the steered one is not in. Like the probe, they keep to the lists
    of the paper's size, so a larger size keeps every push.
    """
    settings, states = study.protocol.interventions, residuals.ProbeSet().read(store, study)
    lists, records = states.lists, stored(store, residuals.KIND, study.probe_set)
    train = trainable(lists, study.protocol.probe)
    halves = [train & (lists.index % 2 == half) for half in (0, 1)]
    failures = lists.wrongs.at(ODD)
    classes = np.intersect1d(*(lists.length[half] for half in halves))
    failures = failures.where(np.isin(failures.answer, classes) & np.isin(failures.length, classes))
    known = failures.where(trainable(failures, study.protocol.probe))
    slips = Counter(zip(known.answer.astype(int).tolist(), known.length.tolist(), strict=True))
    usual = {answer: truth for (answer, truth), _ in reversed(slips.most_common())}
    controls = lists.where(lists.right).at(usual)
    grid = list(product(settings.steering_layers(store.layers), settings.strengths))
    # By the lists, not the arrays: after a merge, the same residual can come from either store.
    source = digest("\n".join(lists.prompt[train]).encode())
    layer_of = cache(states.layer)

    def edits(id_: int) -> list[Edit]:
        answer, truth = records[id_]["answer"], study.probe_set[id_].length
        goal = usual[answer] if answer == truth else truth
        everywhere, other = settings.positions == "all", 1 - study.probe_set[id_].index % 2
        names = [(layer, f"{source} {layer} {other} {answer} {goal} {strength}") for layer, strength in grid]
        return [Edit(layer, everywhere=everywhere, push=name) for layer, name in names]

    @cache
    def vector(name: str) -> NDArray[np.float32]:
        layer, half, start, goal, strength = map(float, name.split()[1:])
        start_mean, goal_mean = (
            layer_of(int(layer))[halves[int(half)] & (lists.length == count)].mean(0) for count in (start, goal)
        )
        return np.asarray(strength * (goal_mean - start_mean), dtype=np.float32)

    return [Sweep(chosen, records, len(grid), edits, vector) for chosen in (failures, controls)]


class SteeringSweep(Intervention[Steering]):
    def sweeps(self, store: ModelStore, study: Study) -> list[Sweep]:
        return steering_sweeps(store, study)

    def read(self, store: ModelStore, study: Study) -> Steering:
        failures, controls = self.outcomes(store, study)
        return Steering(failures.fixes(study.protocol.interventions.splits), controls)

    def max_work(self, study: Study, layers: int) -> int:
        settings = study.protocol.interventions
        return len(study.probe_set) * (1 + len(settings.strengths) * len(settings.steering_layers(layers)))


def as_noise(sweep: Sweep) -> Sweep:
    """The same sweep, with each change turned in a random direction: one for each list and layer."""

    def edits(id_: int) -> list[Edit]:
        seed = int(digest(sweep.records[id_]["prompt"].encode())[:12], 16)
        return [replace(edit, noise=seed + edit.layer + 1) for edit in sweep.edits(id_)]

    return replace(sweep, edits=edits)


class NoiseSweep(Intervention[dict[str, Fixes]]):
    """The lever's and steering's sweeps on failures, with random vectors of the same norms."""

    copied = (scaling.LayerSweep(), SteeringSweep())

    def sweeps(self, store: ModelStore, study: Study) -> list[Sweep]:
        return [as_noise(experiment.sweeps(store, study)[0]) for experiment in self.copied]

    def read(self, store: ModelStore, study: Study) -> dict[str, Fixes]:
        fixes = [outcomes.fixes(study.protocol.interventions.splits) for outcomes in self.outcomes(store, study)]
        return dict(zip(("lever", "steering"), fixes, strict=True))

    def max_work(self, study: Study, layers: int) -> int:
        return sum(experiment.max_work(study, layers) for experiment in self.copied)
