"""Scaling a late MLP: the sweep over scales, the sweep over layers, and the best layer on the whole lattice."""

import numpy as np

from listcount.analysis.generations import Generations
from listcount.analysis.interventions import Lever, ScaleGrid, ScaleSweep
from listcount.edits import Edit, Site
from listcount.recipes import generations, residuals, trials
from listcount.recipes.generations import stored
from listcount.recipes.recipe import Study
from listcount.recipes.trials import Sweep, outcomes
from listcount.store.store import Record, Shelf

SITES: tuple[Site, ...] = ("module", "write")


def late_layers(shelf: Shelf, study: Study) -> range:
    return study.protocol.interventions.late_layers(shelf.layers)


def scalings(shelf: Shelf, study: Study, layers: range, scales: list[float], site: Site = "module") -> list[Edit]:
    # Without a post-norm the two sites are one, and share their answers.
    site = site if any(manifest.post_norm for manifest in shelf.manifests()) else "write"
    everywhere = study.protocol.interventions.positions == "all"
    return [Edit(layer, scale, site, everywhere) for layer in layers for scale in scales]


def same_for_all(lists: Generations, records: list[Record], edits: list[Edit]) -> Sweep:
    return Sweep(lists, records, len(edits), lambda id_: edits)


def odd_failures(shelf: Shelf, study: Study) -> tuple[Generations, list[Record]]:
    records = stored(shelf, residuals.KIND, study.probe_set)
    wrongs = Generations.of(study.probe_set, records).wrongs
    return wrongs.where(wrongs.length % 2 == 1), records


def layer_sweeps(shelf: Shelf, study: Study) -> list[Sweep]:
    scale, layers = study.protocol.interventions.scale, late_layers(shelf, study)
    failures, records = odd_failures(shelf, study)
    return [same_for_all(failures, records, scalings(shelf, study, layers, [scale], site)) for site in SITES]


def read_lever(shelf: Shelf, study: Study) -> Lever:
    settings = study.protocol.interventions
    fixes = [outcomes(shelf, sweep).fixes(settings.splits) for sweep in layer_sweeps(shelf, study)]
    return Lever(late_layers(shelf, study), dict(zip(SITES, fixes, strict=True)), settings.small_sample)


def grid_sweep(shelf: Shelf, study: Study) -> Sweep:
    """The failures of lowest index, so that the lengths are mixed and a larger size keeps them."""
    settings = study.protocol.interventions
    failures, records = odd_failures(shelf, study)
    order = np.argsort([study.probe_set[id_].index for id_ in failures.id], kind="stable")
    few = failures.where(order.argsort() < study.size * settings.grid_failures_per_size)
    return same_for_all(few, records, scalings(shelf, study, late_layers(shelf, study), settings.scales))


def read_grid(shelf: Shelf, study: Study) -> ScaleGrid:
    settings, layers = study.protocol.interventions, late_layers(shelf, study)
    fixes = outcomes(shelf, grid_sweep(shelf, study)).fixes(settings.splits)
    fixed = fixes.fixed.reshape(-1, len(layers), len(settings.scales))
    return ScaleGrid(layers, settings.scales, settings.scale, fixed, fixes.ids)


def lattice_sweep(shelf: Shelf, study: Study, layer: int) -> Sweep:
    records = stored(shelf, generations.KIND, study.lattice)
    lists = Generations.of(study.lattice, records).where(np.array([one["position"] is not None for one in records]))
    edits = scalings(shelf, study, range(layer, layer + 1), study.protocol.interventions.scales)
    return same_for_all(lists, records, edits)


def read_sweep(shelf: Shelf, study: Study) -> ScaleSweep:
    settings, layer = study.protocol.interventions, read_lever(shelf, study).best_layer
    return ScaleSweep(layer, settings.scales, settings.scale, outcomes(shelf, lattice_sweep(shelf, study, layer)))


def most_for_lever(study: Study, layers: int) -> int:
    odd = study.probed([length for length in study.protocol.lengths if length % 2])
    return odd * (1 + len(SITES) * len(study.protocol.interventions.late_layers(layers)))


def most_for_grid(study: Study, layers: int) -> int:
    settings = study.protocol.interventions
    return study.size * settings.grid_failures_per_size * (1 + len(settings.scales) * len(settings.late_layers(layers)))


LEVER = trials.recipe(layer_sweeps, read_lever, most_for_lever, "residuals")
SCALE_GRID = trials.recipe(lambda shelf, study: [grid_sweep(shelf, study)], read_grid, most_for_grid, "residuals")
SCALE_SWEEP = trials.recipe(
    lambda shelf, study: [lattice_sweep(shelf, study, read_lever(shelf, study).best_layer)],
    read_sweep,
    lambda study, layers: len(study.lattice) * (1 + len(study.protocol.interventions.scales)),
    "lever",
    "generations",
)
