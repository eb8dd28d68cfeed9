"""Reading hidden states as the model reads its last block's output, for many sequences at once."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any
from unittest import mock

import torch
from accelerate.utils import align_module_device
from torch import Tensor

from listcount.engine.anatomy import Anatomy, unembedding
from listcount.engine.runner import input_device, kernels

LOGITS = 2**25  # made at once
LARGE, SMALL = 1024, 2**-7  # inputs beside which a norm's epsilon, and a soft cap, do nothing


@torch.inference_mode()
def unembed(anatomy: Anatomy, states: Tensor) -> Tensor:
    """Logits [state, vocabulary], from a forward pass in which each block just hands over the states.

    So the model applies its own final norm, logit scale and soft cap, whatever they are.
    """
    network, device = anatomy.network, input_device(anatomy.network)
    hidden = states.to(device).view(-1, 1, *anatomy.shape).movedim((0, 1), (anatomy.axis, anatomy.axis + 1))
    with ExitStack() as stack, kernels(network):
        for block in anatomy.blocks:
            output = (hidden, *[None] * (block.returns - 1)) if block.returns else hidden
            stack.enter_context(mock.patch.object(block.module, "forward", lambda *_, output=output, **__: output))
        tokens = torch.full((len(hidden.movedim(anatomy.axis, 0)), 1), anatomy.token, device=device)
        logits: Tensor = network(input_ids=tokens, use_cache=False).logits[:, 0]
    return logits


def lens(anatomy: Anatomy, residuals: Tensor, tokens: Tensor) -> Tensor:
    """From residuals [sequence, state, hidden], the probability [sequence, state, token] of some tokens of each."""
    states, found = residuals.shape[1], []
    step = max(LOGITS // anatomy.network.config.get_text_config().vocab_size // states, 1)
    for some, wanted in zip(residuals.split(step), tokens.split(step), strict=True):
        chances = unembed(anatomy, some.flatten(0, 1).contiguous()).float().softmax(-1).unflatten(0, (-1, states))
        found.append(chances.gather(-1, wanted.to(chances.device)[:, None].expand(-1, states, -1)))
    return torch.cat(found).cpu()


@torch.inference_mode()
def unembeddings(network: Any, tokens: Tensor) -> Tensor:
    head = unembedding(network)
    if hasattr(head, "base_layer") or head.weight.itemsize == 1:  # adapted or quantised: it must be called
        basis = torch.eye(head.in_features + 1, head.in_features, dtype=network.dtype, device=input_device(network))
        columns = torch.cat([head(part)[:, tokens].float().cpu() for part in basis.split(256)])
        return (columns[:-1] - columns[-1]).movedim(0, -1)
    stream = getattr(network, "stream", None)
    with stream.holding(head) if stream else align_module_device(head):  # either fetches weights that are elsewhere
        rows: Tensor = head.weight[tokens].float().cpu()
    return rows


@dataclass
class Readout:
    """The final norm, as the linear map that it is once the size of the final residual is held fixed."""

    gain: Tensor
    bias: Tensor
    centred: bool  # a LayerNorm takes off the mean
    epsilon: float

    @classmethod
    @torch.inference_mode()
    def of(cls, anatomy: Anatomy) -> "Readout":
        """Measured by calling the norm, since each family keeps its gain in its own way."""
        norm, network, [size] = anatomy.norm, anatomy.network, anatomy.shape
        assert norm
        signs = 1 - 2 * (torch.arange(size) % 2.0)
        inputs = torch.stack([0 * signs, signs, signs**2])[None] * LARGE
        bias, mixed, flat = norm(inputs.to(input_device(network), network.dtype))[0].float().cpu()
        epsilon = getattr(norm, "eps", None) or getattr(norm, "variance_epsilon", 1e-5)
        return cls((mixed - bias) * signs, bias, bool((flat - bias).norm() < (mixed - bias).norm() / 2), epsilon)

    def linear(self, parts: Tensor, final: Tensor) -> Tensor:
        """What some parts of the final residual come to after the norm, without its bias."""
        parts, final = (x.float() - self.centred * x.float().mean(-1, keepdim=True) for x in (parts, final))
        return parts * self.gain / (final.square().mean(-1, keepdim=True) + self.epsilon).sqrt()


def around_unembedding(anatomy: Anatomy, final: Tensor) -> tuple[Tensor, float]:
    """What the unembedding is given for one final residual, and the factor on its output short of any soft cap."""
    given = []

    def swap(module: Any, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        given.append(inputs[0].flatten().float().cpu())
        return torch.full_like(output, SMALL)

    with unembedding(anatomy.network).register_forward_hook(swap):
        factor = float(unembed(anatomy, final[None])[0, anatomy.token]) / SMALL
    return given[0], factor


def logit_shifts(anatomy: Anatomy, writes: Tensor, final: Tensor, difference: Tensor) -> Tensor:
    """How far writes [sequence, stream, layer, hidden] move a difference of two unembeddings, before any soft cap.

    With the final residual's norm held fixed the read-out is linear, so the shifts of all writes add up.
    """
    readout, (given, factor) = Readout.of(anatomy), around_unembedding(anatomy, final[0])
    factor *= float(given.norm() / (readout.linear(final[0], final[0]) + readout.bias).norm())
    carries = torch.tensor([*(block.carry for block in anatomy.blocks[1:]), 1.0])
    surviving = carries.flip(0).cumprod(0).flip(0)  # the share of each block's output that later blocks pass on
    return torch.einsum("tslh,th->tsl", readout.linear(writes, final[:, None, None]), difference) * surviving * factor
