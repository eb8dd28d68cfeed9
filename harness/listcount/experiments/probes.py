"""Probes on stored residuals. They need no model, and are slow enough to cache."""

from typing import Any

from listcount.analysis import probes
from listcount.analysis.estimates import Estimate
from listcount.analysis.probes import Probes
from listcount.analysis.residuals import Residuals
from listcount.experiments.experiment import Experiment, Study, Tick
from listcount.experiments.residuals import UNTRAINED, BeforeReasoning, DecidingDigit, OtherConditions, ProbeSet
from listcount.protocol.prompts import Prompt
from listcount.protocol.schema import Probe
from listcount.store.store import ModelStore


def _key(settings: Probe, *parts: object) -> str:
    return " ".join(map(str, (probes.VERSION, settings.model_dump_json(exclude={"depth", "position"}), *parts)))


def _fitted(states: Residuals, store: ModelStore, settings: Probe, controls: bool = False) -> Probes:
    scores = store.cached(_key(settings, states.key, controls), lambda: probes.scores(states, settings, controls))
    return Probes.of(states, scores, settings)


class Probing(Experiment[Probes]):
    def __init__(self, name: str, source: Experiment[Residuals]) -> None:
        self.needs, self.source = (name,), source

    def read(self, store: ModelStore, study: Study) -> Probes:
        return _fitted(self.source.read(store, study), store, study.protocol.probe)


class MainProbing(Experiment[Probes]):
    """With controls. It needs the model only if the protocol probes a reasoning model before its reasoning."""

    needs, before = ("residuals",), BeforeReasoning()

    def read(self, store: ModelStore, study: Study) -> Probes:
        source = self.before if study.protocol.probe.position == "prompt" else ProbeSet()
        return _fitted(source.read(store, study), store, study.protocol.probe, controls=True)

    def pending(self, store: ModelStore, study: Study) -> list[Prompt]:
        return self.before.pending(store, study) if study.protocol.probe.position == "prompt" else []

    def compute(self, backend: Any, store: ModelStore, study: Study, work: list[Prompt], tick: Tick) -> None:
        self.before.compute(backend, store, study, work, tick)

    def max_work(self, study: Study, layers: int) -> int:
        return len(study.probe_set) * (study.protocol.probe.position == "prompt")


class DecidingProbing(Experiment[Probes]):
    needs, in_first_release = ("deciding_residuals",), False

    def read(self, store: ModelStore, study: Study) -> Probes:
        return _fitted(DecidingDigit().read(store, study).last_layer(), store, study.protocol.probe, controls=True)


class StandardisedProbing(Experiment[dict[str, Probes]]):
    """At the last layer of the "trained" network, and of an untrained one for each seed."""

    needs, in_first_release = ("residuals", *UNTRAINED), False

    def read(self, store: ModelStore, study: Study) -> dict[str, Probes]:
        sources = {"trained": ProbeSet()} | {f"seed {source.seed}": source for source in UNTRAINED.values()}
        settings = study.protocol.probe.model_copy(update={"standardise": True})
        return {
            name: _fitted(source.read(store, study).last_layer(), store, settings) for name, source in sources.items()
        }


class Transfer(Experiment[dict[str, Estimate]]):
    """The last-layer probe's accuracy on each other condition, with no refit."""

    needs = ("residuals", "other_residuals")

    def read(self, store: ModelStore, study: Study) -> dict[str, Estimate]:
        source, target = ProbeSet().read(store, study), OtherConditions().read(store, study)
        key = _key(study.protocol.probe, source.key, target.key)
        hits = store.cached(key, lambda: probes.transfer_scores(source, target, study.protocol.probe))
        chosen = {name: target.lists.condition == name for name in dict.fromkeys(target.answers.condition.tolist())}
        return {name: probes.hit_rate(target.lists.where(keep), hits[keep]) for name, keep in chosen.items()}
