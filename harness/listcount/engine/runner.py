"""One forward pass of a packed batch, through the library's own modules."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from listcount.engine import attention, compat
from listcount.engine.attention import PackedBatch


@torch.inference_mode()
def forward(network: Any, packed: PackedBatch) -> Tensor:
    """The logits [read, vocabulary] at the positions that are read, and nowhere else."""
    body = network.model
    with packed_kernels(network):
        hidden = body.embed_tokens(packed.tokens[None].to(input_device(network)))
        rotary = body.rotary_emb(hidden, packed.positions[None].to(hidden.device))
        for layer in body.layers:
            hidden = layer(hidden, attention_mask=None, position_embeddings=rotary, packed=packed)
        return unembed(network, hidden[0, packed.reads.to(hidden.device)])


def unembed(network: Any, hidden: Tensor) -> Tensor:
    # Modules are called, never their weights: an offloaded weight is on the meta device.
    logits: Tensor = network.lm_head(network.model.norm(hidden))
    cap = getattr(network.config, "final_logit_softcapping", None)
    return logits if cap is None else torch.tanh(logits / cap) * cap


def on_gpu(network: Any) -> bool:
    return any(weight.is_cuda for weight in network.parameters())


def input_device(network: Any) -> torch.device:
    """Where token ids go. An offloaded embedding fetches them from the CPU itself."""
    device: torch.device = network.device
    return torch.device("cpu") if device.type == "meta" else device


@contextmanager
def packed_kernels(network: Any) -> Iterator[None]:
    onednn = network.device.type == "cpu" and network.dtype == torch.float32 and compat.has_onednn()
    with (
        compat.attention_named(network, attention.NAME),
        # cuDNN attention plans anew for every shape, and no two batches have the same one.
        sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]),
        compat.OneDnnProducts() if onednn else nullcontext(),
    ):
        yield
