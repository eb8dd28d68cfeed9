"""Probes on stored residuals. They need no model, and are slow enough to cache."""

from listcount.analysis import probes
from listcount.analysis.estimates import Estimate
from listcount.analysis.probes import Probes
from listcount.analysis.residuals import Residuals
from listcount.experiments.experiment import Experiment, Study
from listcount.experiments.residuals import OtherConditions, ProbeSet
from listcount.store.store import ModelStore


def _key(study: Study, *parts: object) -> str:
    return " ".join(map(str, (probes.VERSION, study.protocol.probe.model_dump_json(), *parts)))


class Probing(Experiment[Probes]):
    def __init__(self, name: str, source: Experiment[Residuals], controls: bool = False) -> None:
        self.needs, self.source, self.controls = (name,), source, controls

    def read(self, store: ModelStore, study: Study) -> Probes:
        states, settings = self.source.read(store, study), study.protocol.probe
        key = _key(study, states.key, self.controls)
        return Probes.of(states, store.cached(key, lambda: probes.scores(states, settings, self.controls)), settings)


class Transfer(Experiment[dict[str, Estimate]]):
    """The last-layer probe's accuracy on each other condition, with no refit."""

    needs = ("residuals", "other_residuals")

    def read(self, store: ModelStore, study: Study) -> dict[str, Estimate]:
        source, target = ProbeSet().read(store, study), OtherConditions().read(store, study)
        key = _key(study, source.key, target.key)
        hits = store.cached(key, lambda: probes.transfer_scores(source, target, study.protocol.probe))
        chosen = {name: target.lists.condition == name for name in dict.fromkeys(target.answers.condition.tolist())}
        return {name: probes.hit_rate(target.lists.where(keep), hits[keep]) for name, keep in chosen.items()}
