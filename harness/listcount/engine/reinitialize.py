"""Re-initialising a loaded network in place, for the control that needs an untrained one."""

from typing import Any

import torch
from torch import Tensor, nn

from listcount.engine import compat


@torch.no_grad()
def reinitialize(network: Any, seed: int) -> None:
    """Give every module the weights that a new model would start with."""
    _drop_adapters(network)
    torch.manual_seed(seed)
    spread = network.config.initializer_range
    for module in network.modules():
        offloaded = {}
        for name, weight in dict(module.named_parameters(recurse=False)).items():
            if hasattr(weight, "quant_state"):
                shape, device = (module.out_features, module.in_features), weight.device
                fresh = torch.empty(shape, dtype=network.dtype, device=device).normal_(std=spread).cpu()
                packed = type(weight)(fresh, requires_grad=False, quant_type="nf4", compress_statistics=False)
                setattr(module, name, packed.to(device))
            elif weight.is_meta:
                offloaded[name] = _initialise(module, name, torch.empty_like(weight, device="cpu"), spread)
            else:
                _initialise(module, name, weight, spread)
        if offloaded:
            compat.replace_offloaded_weights(module, offloaded)


def _initialise(module: nn.Module, name: str, weight: Tensor, spread: float) -> Tensor:
    """In place, since a GPU may have no room for a second embedding table."""
    if name == "bias":
        return weight.zero_()
    if weight.ndim == 1:  # a norm: Gemma's starts at 0, the others at 1
        start: Any = type(module)(*weight.shape).weight
        return weight.copy_(start)
    return weight.normal_(std=spread)


def _drop_adapters(module: nn.Module) -> None:
    """Put back each layer that PEFT has wrapped: an untrained adapter changes nothing."""
    for name, child in list(module.named_children()):
        layer = getattr(child, "original_module", None) or getattr(child, "base_layer", child)
        setattr(module, name, layer)
        _drop_adapters(layer)
