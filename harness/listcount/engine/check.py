"""Showing, at load, that the fast path is right for a model."""

from typing import Any

import numpy as np
import torch

from listcount.engine.attention import Cache, Feed, PackedBatch
from listcount.engine.capture import STREAMS, Capture
from listcount.engine.memory import out_of_memory
from listcount.engine.runner import forward, input_device, on_gpu
from listcount.errors import one_line

# Relative error. Rounding alone gives a tenth of these or less.
TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.15}


def check_fast_path(network: Any, prompt: list[int]) -> str | None:
    """None if the fast path reproduces the model's own logits, else what went wrong."""
    try:
        errors = {"logits": logit_error(network, prompt), "layer writes": write_error(network, prompt)}
    except Exception as failure:
        if out_of_memory(failure):
            raise
        return f"the fast path failed its check ({one_line(failure)})"
    for name, error in errors.items():
        if not error <= TOLERANCE[network.dtype]:
            return f"the fast path's {name} differ from the model's by {error:.1%}"
    return None


@torch.inference_mode()
def logit_error(network: Any, prompt: list[int]) -> float:
    """Runs two rows that share a prefix, then one cached step of each, against plain forward passes."""
    half, size = len(prompt) // 2, len(prompt)
    rows = [prompt, prompt[:half] + prompt[: half - 1 : -1]]
    slots = [np.arange(size), np.r_[:half, size : 2 * size - half]]
    cache = Cache(2 * size, len(network.model.layers))
    prefill = [Feed(rows[0][:-1], slots[0][:-1], 1), Feed(rows[1][half:-1], slots[1][:-1], 1)]
    step = [Feed(row[-1:], held, 1) for row, held in zip(rows, slots, strict=True)]
    ours = torch.stack(
        [forward(network, PackedBatch(feeds, cache, 2 * size, on_gpu(network))) for feeds in (prefill, step)], dim=1
    )
    theirs = network(torch.tensor(rows, device=input_device(network)), use_cache=False).logits[:, -2:]
    ours, theirs = (logits.float().cpu() for logits in (ours, theirs))
    return float((ours - theirs).norm() / (theirs - theirs.mean(-1, keepdim=True)).norm())


def write_error(network: Any, prompt: list[int]) -> float:
    """How far the attention and MLP writes are from adding up to each block's output."""
    cache = Cache(len(prompt), len(network.model.layers))
    packed = PackedBatch([Feed(prompt, np.arange(len(prompt)), 1)], cache, len(prompt), on_gpu(network))
    capture = Capture(network, STREAMS, packed.reads)
    with capture.hooked():
        forward(network, packed)
    residual, attention, mlp = capture.states([0])[0].float()
    left = residual[1:] - residual[:-1] - attention[1:] - mlp[1:]
    return max((left.norm(dim=-1) / residual[1:].norm(dim=-1)).tolist(), default=0.0)
