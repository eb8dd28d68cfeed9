"""Scaling a late MLP: the sweep over scales, the sweep over layers, and the best layer on the whole lattice."""

import numpy as np

from listcount.analysis.generations import Generations
from listcount.analysis.interventions import Lever, ScaleGrid, ScaleSweep
from listcount.edits import Edit, Site
from listcount.experiments import answers, residuals
from listcount.experiments.answers import stored
from listcount.experiments.experiment import Study
from listcount.experiments.trials import Intervention, Sweep
from listcount.store.store import ModelStore, Record

SITES: tuple[Site, ...] = ("module", "write")


def late_layers(store: ModelStore, study: Study) -> range:
    return study.protocol.interventions.late_layers(store.layers)


def scalings(store: ModelStore, study: Study, layers: range, scales: list[float], site: Site = "module") -> list[Edit]:
    # Without a post-norm the two sites are one, and share their answers.
    site = site if any(manifest.post_norm for manifest in store.manifests()) else "write"
    everywhere = study.protocol.interventions.positions == "all"
    return [Edit(layer, scale, site, everywhere) for layer in layers for scale in scales]


def same_for_all(lists: Generations, records: list[Record], edits: list[Edit]) -> Sweep:
    return Sweep(lists, records, len(edits), lambda id_: edits)


def odd_failures(store: ModelStore, study: Study) -> tuple[Generations, list[Record]]:
    records = stored(store, residuals.KIND, study.probe_set)
    wrongs = Generations.of(study.probe_set, records).wrongs
    return wrongs.where(wrongs.length % 2 == 1), records


class LayerSweep(Intervention[Lever]):
    """reverse_half at each late layer and both sites, on every odd-length failure."""

    def sweeps(self, store: ModelStore, study: Study) -> list[Sweep]:
        scale, layers = study.protocol.interventions.scale, late_layers(store, study)
        failures, records = odd_failures(store, study)
        return [same_for_all(failures, records, scalings(store, study, layers, [scale], site)) for site in SITES]

    def read(self, store: ModelStore, study: Study) -> Lever:
        settings = study.protocol.interventions
        fixes = [outcomes.fixes(settings.splits) for outcomes in self.outcomes(store, study)]
        lengths = np.array([prompt.length for prompt in study.probe_set])
        return Lever(late_layers(store, study), dict(zip(SITES, fixes, strict=True)), settings.small_sample, lengths)

    def max_work(self, study: Study, layers: int) -> int:
        odd = study.probed([length for length in study.protocol.lengths if length % 2])
        return odd * (1 + len(SITES) * len(study.protocol.interventions.late_layers(layers)))


class GridSweep(Intervention[ScaleGrid]):
    """Each late layer and scale, on a few failures."""

    def sweeps(self, store: ModelStore, study: Study) -> list[Sweep]:
        """The failures of lowest index, so that the lengths are mixed and a larger size keeps them."""
        settings = study.protocol.interventions
        failures, records = odd_failures(store, study)
        order = np.argsort([study.probe_set[id_].index for id_ in failures.id], kind="stable")
        few = failures.where(order.argsort() < study.size * settings.grid_failures_per_size)
        return [same_for_all(few, records, scalings(store, study, late_layers(store, study), settings.scales))]

    def read(self, store: ModelStore, study: Study) -> ScaleGrid:
        settings, layers = study.protocol.interventions, late_layers(store, study)
        fixes = self.outcomes(store, study)[0].fixes(settings.splits)
        fixed = fixes.fixed.reshape(-1, len(layers), len(settings.scales))
        return ScaleGrid(layers, settings.scales, settings.scale, fixed, fixes.ids)

    def max_work(self, study: Study, layers: int) -> int:
        settings = study.protocol.interventions
        edits = len(settings.scales) * len(settings.late_layers(layers))
        return study.size * settings.grid_failures_per_size * (1 + edits)


class LatticeSweep(Intervention[ScaleSweep]):
    """Each scale at the layer that fixes most, on the whole lattice."""

    needs = ("lever", "generations")

    def sweeps(self, store: ModelStore, study: Study) -> list[Sweep]:
        layer, records = LayerSweep().read(store, study).best_layer, stored(store, answers.KIND, study.lattice)
        placed = np.array([record["position"] is not None for record in records])
        edits = scalings(store, study, range(layer, layer + 1), study.protocol.interventions.scales)
        return [same_for_all(Generations.of(study.lattice, records).where(placed), records, edits)]

    def read(self, store: ModelStore, study: Study) -> ScaleSweep:
        settings, layer = study.protocol.interventions, LayerSweep().read(store, study).best_layer
        return ScaleSweep(layer, settings.scales, settings.scale, self.outcomes(store, study)[0])

    def max_work(self, study: Study, layers: int) -> int:
        return len(study.lattice) * (1 + len(study.protocol.interventions.scales))
