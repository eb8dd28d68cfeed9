"""Probes on stored residuals. They need no model, and are slow enough to cache."""

from listcount.analysis import probes
from listcount.analysis.estimates import Estimate
from listcount.analysis.probes import Probes
from listcount.analysis.residuals import Residuals
from listcount.experiments.experiment import Experiment, Study
from listcount.experiments.residuals import UNTRAINED, DecidingDigit, OtherConditions, ProbeSet
from listcount.store.store import ModelStore


def _key(study: Study, *parts: object) -> str:
    return " ".join(map(str, (probes.VERSION, study.protocol.probe.model_dump_json(), *parts)))


def _fitted(states: Residuals, store: ModelStore, study: Study, controls: bool = False) -> Probes:
    settings = study.protocol.probe
    scores = store.cached(_key(study, states.key, controls), lambda: probes.scores(states, settings, controls))
    return Probes.of(states, scores, settings)


class Probing(Experiment[Probes]):
    def __init__(self, name: str, source: Experiment[Residuals], controls: bool = False) -> None:
        self.needs, self.source, self.controls = (name,), source, controls

    def read(self, store: ModelStore, study: Study) -> Probes:
        return _fitted(self.source.read(store, study), store, study, self.controls)


class DecidingProbing(Experiment[Probes]):
    needs, in_first_release = ("deciding_residuals",), False

    def read(self, store: ModelStore, study: Study) -> Probes:
        return _fitted(DecidingDigit().read(store, study).last_layer(), store, study, controls=True)


class StandardisedProbing(Experiment[dict[str, Probes]]):
    """At the last layer of the "trained" network, and of an untrained one for each seed."""

    needs, in_first_release = ("residuals", *UNTRAINED), False

    def read(self, store: ModelStore, study: Study) -> dict[str, Probes]:
        sources = {"trained": ProbeSet()} | {f"seed {source.seed}": source for source in UNTRAINED.values()}
        return {
            name: _fitted(source.read(store, study).last_layer(standardised=True), store, study)
            for name, source in sources.items()
        }


class Transfer(Experiment[dict[str, Estimate]]):
    """The last-layer probe's accuracy on each other condition, with no refit."""

    needs = ("residuals", "other_residuals")

    def read(self, store: ModelStore, study: Study) -> dict[str, Estimate]:
        source, target = ProbeSet().read(store, study), OtherConditions().read(store, study)
        key = _key(study, source.key, target.key)
        hits = store.cached(key, lambda: probes.transfer_scores(source, target, study.protocol.probe))
        chosen = {name: target.lists.condition == name for name in dict.fromkeys(target.answers.condition.tolist())}
        return {name: probes.hit_rate(target.lists.where(keep), hits[keep]) for name, keep in chosen.items()}
