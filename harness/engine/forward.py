"""One packed pass through the library's own modules."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from listcount.engine import attention
from listcount.engine.attention import Pass


@torch.inference_mode()
def forward(network: Any, packed: Pass) -> Tensor:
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
    with ExitStack() as stack:
        stack.callback(setattr, network.config, "_attn_implementation", network.config._attn_implementation)
        network.config._attn_implementation = attention.NAME
        # cuDNN attention plans anew for every shape, and no two passes have the same one.
        stack.enter_context(sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]))
        if network.device.type == "cpu" and network.dtype == torch.float32 and torch.backends.mkldnn.is_available():
            stack.enter_context(OneDnnProducts())
        yield


class OneDnnProducts(TorchFunctionMode):
    """Sends fp32 linear layers to oneDNN. Torch's default, MKL, runs at half that speed on AMD cores."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is torch.nn.functional.linear and len(args) == 3 and args[0].is_cpu:
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))
