"""Finding a model by its name alone: in the store, or on this machine."""

from contextlib import suppress
from pathlib import Path

from listcount.backends import hub
from listcount.backends.checkpoints import Source, Weights, in_folder
from listcount.backends.machine import GB, memory_needed, this_machine
from listcount.errors import Broken, Unavailable
from listcount.experiments.experiment import Study
from listcount.model import Model
from listcount.secrets import public_url
from listcount.store import migration
from listcount.store.records import Manifest


def distinct(found: dict[str, Manifest], study: Study) -> dict[str, Manifest]:
    """One folder for each set of weights and precision. Release 0.1 made one for each token budget too."""
    current = migration.without_superseded(found).items()
    ordered = sorted(current, key=lambda item: item[1].variant.decoding == study.protocol.decoding)
    best = {(made.variant.content or made.variant.weights, made.variant.precision): name for name, made in ordered}
    return {name: found[name] for name in best.values()}


def source_of(model: Model) -> Source:
    return Source(model.source, model.revision, model.trust_remote_code)


def base_of(adapter: Weights) -> Source:
    """The model that an adapter was trained on. A relative folder may lie beside it."""
    config, name = hub.settings(adapter, "adapter_config.json"), adapter.source.name
    base = config.get("base_model_name_or_path")
    advice = f'Write a fixture: Model("BASE", adapter="{name}").'
    if not base or not isinstance(base, str):
        raise Broken(f"the adapter {name} names no base model. {advice}")
    folder = next((path for path in (Path(base), adapter.folder.parent / base) if path.is_dir()), None)
    if not folder and (Path(base).is_absolute() or base.startswith(".")):
        raise Unavailable(f"the base model of the adapter {name}, {base}, is not here. {advice}")
    return Source(str(folder.resolve()) if folder else base, config.get("revision") or "main", adapter.source.own_code)


def names(manifest: Manifest, model: Model) -> bool:
    """Whether a manifest was written for this source and revision."""
    endpoint = model.endpoint and public_url(model.endpoint)
    same = (manifest.source, manifest.adapter, manifest.endpoint) == (model.source, model.adapter, endpoint)
    same &= manifest.tokenizer == model.tokenizer or migration.is_old(manifest)
    return same and model.revision in (manifest.revision, manifest.variant.weights)


def at_hand(model: Model, manifests: list[Manifest], compute: bool) -> bool:
    """Whether a model's evidence is stored, or its weights are on disk and this machine is fit to run them."""
    if any(names(manifest, model) for manifest in manifests):
        return True
    if model.endpoint:
        return False
    with suppress(Unavailable):
        source = source_of(model)
        if compute and (weights := in_folder(source) if Path(source.name).is_dir() else hub.cached(source)):
            machine = this_machine()  # a CPU streams a model only when asked to, since that can take days
            return bool(machine.gpus) or machine.holds(weights.parameters, model.precision or machine.precision)
    return False


def what_it_takes(name: str, model: Model) -> str:
    advice = f"run with --models={name}"
    if not model.billions:
        return f"{advice}, without --no-compute."
    precision = model.precision or "bf16"
    memory = memory_needed(model.billions * 1e9, precision) / GB
    licence = ", and access to its gated repository" if model.gated else ""
    disk = model.billions * 2
    needs = f"{disk:.0f} GB of disk and {memory:.0f} GB of GPU memory in {precision} (with less, it is streamed)"
    return f"{advice}. It takes about {needs}{licence}."
