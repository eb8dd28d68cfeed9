"""Re-initialising a loaded network in place, for the control that needs an untrained one."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from listcount.engine import compat
from listcount.engine.stream import is_matrix


@torch.no_grad()
def reinitialize(network: Any, seed: int) -> None:
    """Draw every matrix anew, and give all else the value that a new model of its architecture starts with."""
    _drop_adapters(network)
    torch.manual_seed(seed)
    with register_module_parameter_registration_hook(_without_storage):  # type: ignore[arg-type]
        new = dict(type(network)(deepcopy(network.config)).named_modules())
    torch.manual_seed(seed)
    spread = getattr(network.config.get_text_config(), "initializer_range", None) or 0.02
    stream = getattr(network, "stream", None)
    for path, module in list(network.named_modules()):
        if path not in new:  # a quantiser's own
            continue
        starts, offloaded = _own_weights(new[path]), {}
        if hasattr(getattr(module, "weight", None), "quant_state"):
            _draw_nf4(module, network.dtype, spread)
            del starts["weight"]
        elif not all(_fits(getattr(module, name, None), start) for name, start in starts.items()):
            # It is quantised in a way that cannot be drawn, so it gives way to the plain module.
            device = next(iter(module.state_dict().values()), network).device
            network.set_submodule(path, module := deepcopy(new[path]).to(network.dtype).to_empty(device=device).eval())
        for name, start in starts.items():
            weight = getattr(module, name)
            if stream and weight in stream.matrices:
                stream.redraw(weight, spread)
                continue
            if weight.is_meta:
                weight = offloaded[name] = torch.empty_like(weight, device="cpu")
            # In place, since a GPU may have no room for a second embedding table.
            weight.normal_(std=spread) if start.is_meta else weight.copy_(start)
        if offloaded:
            compat.replace_offloaded_weights(module, offloaded)


def _without_storage(module: nn.Module, name: str, weight: nn.Parameter | None) -> nn.Parameter | None:
    """Leaves the matrices out of a model that is being built."""
    if weight is not None and not weight.is_meta and is_matrix(module, name, weight):
        return nn.Parameter(weight.to("meta"))
    return None


def _own_weights(module: nn.Module) -> dict[str, Tensor]:
    """What a checkpoint holds of it. That includes some buffers, such as a router's learned bias."""
    return {name: weight for name, weight in module.state_dict().items() if "." not in name}


def _fits(weight: object, start: Tensor) -> bool:
    if not isinstance(weight, Tensor) or weight.shape != start.shape:
        return False
    return not start.is_floating_point() or (weight.is_floating_point() and weight.itemsize > 1)


def _draw_nf4(module: Any, dtype: torch.dtype, spread: float) -> None:
    shape, device = (module.out_features, module.in_features), module.weight.device
    fresh = torch.empty(shape, dtype=dtype, device=device).normal_(std=spread).cpu()
    packed = type(module.weight)(fresh, requires_grad=False, quant_type="nf4", compress_statistics=False)
    module.weight = packed.to(device)


def _drop_adapters(module: nn.Module) -> None:
    """Put back each layer that PEFT has wrapped: an untrained adapter changes nothing."""
    for name, child in list(module.named_children()):
        layer = getattr(child, "original_module", None) or getattr(child, "base_layer", child)
        setattr(module, name, layer)
        _drop_adapters(layer)
