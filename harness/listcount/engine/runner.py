"""One pass through the network's own forward method."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from listcount.engine import attention, compat
from listcount.engine.anatomy import unembedding
from listcount.engine.attention import PackedBatch

# What each precision computes in.
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16, "nf4": torch.bfloat16}


@torch.inference_mode()
def forward(network: Any, packed: PackedBatch) -> Tensor:
    """The logits [read, vocabulary] of a packed batch."""
    tokens, positions = (row[None].to(input_device(network)) for row in (packed.tokens, packed.positions))
    # The mask of ones keeps transformers from taking each jump in the positions for the start of a new text.
    inputs = {"input_ids": tokens, "position_ids": positions, "attention_mask": torch.ones_like(tokens)}
    with kernels(network), attention.through(network, packed), logits_only_at(network, packed.reads):
        logits: Tensor = network(**inputs, use_cache=False).logits[0]
    return logits


def greedy(logits: Tensor) -> Tensor:
    """The likeliest token at each position. An overflow must not pass for an answer."""
    best, picks = logits.max(-1)
    if not best.isfinite().all():
        raise FloatingPointError("the model's logits are not finite")
    return picks


@contextmanager
def logits_only_at(network: Any, tokens: Tensor | slice) -> Iterator[None]:
    """Spares the unembedding the other tokens of each row. `logits_to_keep` may hide them from the blocks too."""

    def select(module: Any, inputs: tuple[Tensor, ...]) -> Tensor:
        return inputs[0][:, tokens if isinstance(tokens, slice) else tokens.to(inputs[0].device)]

    with unembedding(network).register_forward_pre_hook(select):
        yield


def on_gpu(network: Any) -> bool:
    return any(weight.is_cuda for weight in network.parameters())


def input_device(network: Any) -> torch.device:
    """Where token ids go. An offloaded embedding fetches them from the CPU itself."""
    device: torch.device = network.device
    return torch.device("cpu") if device.type == "meta" else device


def fast_products(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[object]:
    onednn = device.type == "cpu" and dtype == torch.float32 and compat.has_onednn()
    return compat.OneDnnProducts() if onednn else nullcontext()


@contextmanager
def kernels(network: Any) -> Iterator[None]:
    with (
        # cuDNN attention plans anew for every shape, and no two batches have the same one.
        sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]),
        fast_products(network.device, network.dtype),
    ):
        yield
