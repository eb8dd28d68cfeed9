"""Reading hidden states through the model's own final norm and unembedding, for many sequences at once."""

from typing import Any

import torch
from accelerate.utils import align_module_device
from torch import Tensor

from listcount.engine.runner import input_device, packed_kernels, unembed

LOGITS = 2**25  # made at once


@torch.inference_mode()
def lens(network: Any, residuals: Tensor, tokens: Tensor) -> Tensor:
    """From residuals [sequence, state, hidden], the probability [sequence, state, token] of some tokens of each."""
    device, states = input_device(network), residuals.shape[1]
    step = max(LOGITS // network.config.vocab_size // states, 1)
    found = []
    with packed_kernels(network):
        for some, wanted in zip(residuals.to(device).split(step), tokens.to(device).split(step), strict=True):
            chances = unembed(network, some).float().softmax(-1)
            found.append(chances.gather(-1, wanted.to(chances.device)[:, None].expand(-1, states, -1)))
    return torch.cat(found).cpu()


@torch.inference_mode()
def unembeddings(network: Any, tokens: Tensor) -> Tensor:
    with align_module_device(network.lm_head):  # fetches offloaded weights
        rows: Tensor = network.lm_head.weight[tokens].float().cpu()
    return rows


@torch.inference_mode()
def logit_shifts(network: Any, writes: Tensor, final: Tensor, difference: Tensor) -> Tensor:
    """How far writes [sequence, stream, layer, hidden] move a difference of two unembeddings, before any soft cap.

    With the final residual's norm held fixed the read-out is linear, so the shifts of all writes add up.
    """
    ones = torch.ones_like(final[0], device=input_device(network), dtype=torch.float32)
    gain: Tensor = network.model.norm(ones).float().cpu()
    size: Tensor = (final.float().square().mean(-1, keepdim=True) + network.config.rms_norm_eps).sqrt()
    return torch.einsum("tslh,th->tsl", writes.float(), gain * difference / size)
