"""Uniform names for the places in a layer, and capturing them during a pass."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

# The block's output, and the two writes that it adds to its input.
Stream = Literal["residual", "attention", "mlp"]
STREAMS: tuple[Stream, ...] = ("residual", "attention", "mlp")


def has_post_norm(layer: Any) -> bool:
    return hasattr(layer, "post_feedforward_layernorm")


def source(layer: Any, stream: Stream) -> Any:
    """The module whose output is the stream. Without post-norms, `post_attention_layernorm` is the MLP's input."""
    if has_post_norm(layer):
        writers = {"attention": layer.post_attention_layernorm, "mlp": layer.post_feedforward_layernorm}
    else:
        writers = {"attention": layer.self_attn, "mlp": layer.mlp}
    return writers.get(stream, layer)


class Capture:
    """Keeps some streams of every layer, at some tokens of a pass."""

    def __init__(self, network: Any, streams: tuple[Stream, ...], tokens: Tensor) -> None:
        self.modules = [source(layer, stream) for stream in streams for layer in network.model.layers]
        self.streams, self.tokens = streams, tokens
        self.kept: dict[int, Tensor] = {}

    @contextmanager
    def hooked(self) -> Iterator[None]:
        with ExitStack() as stack:
            for place, module in enumerate(self.modules):
                stack.enter_context(module.register_forward_hook(partial(self._keep, place)))
            yield

    def _keep(self, place: int, module: Any, inputs: Any, output: Any) -> None:
        hidden = output[0] if isinstance(output, tuple) else output
        self.tokens = self.tokens.to(hidden.device)
        self.kept[place] = hidden[0, self.tokens]

    def states(self, which: list[int]) -> Tensor:
        """[token, stream, layer, hidden] on the CPU, for some of the captured tokens."""
        index = torch.tensor(which, device=self.tokens.device)
        kept = [self.kept[place].to(index.device)[index] for place in range(len(self.modules))]
        return torch.stack(kept, dim=1).view(len(which), len(self.streams), -1, kept[0].shape[-1]).cpu()
