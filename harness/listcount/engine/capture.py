"""Capturing the residual, and what is written to it, during a pass."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from listcount.engine.anatomy import Anatomy, first_of

# A block's output, and the writes that it adds to its input.
Stream = Literal["residual", "attention", "mlp", "other"]
STREAMS: tuple[Stream, ...] = ("residual", "attention", "mlp")


def places(hidden: Tensor, tokens: Tensor) -> tuple[Tensor, ...]:
    """The index of some tokens of a pass, which are numbered row by row. Experts give theirs as one flat run."""
    return (tokens,) if hidden.ndim == 2 else (tokens // hidden.shape[1], tokens % hidden.shape[1])


class Capture:
    """Keeps some streams of every block, at some tokens of a pass."""

    def __init__(self, anatomy: Anatomy, streams: tuple[Stream, ...], tokens: Tensor) -> None:
        self.anatomy, self.streams, self.tokens = anatomy, streams, tokens
        self.kept: dict[tuple[Stream, int], Tensor] = {}

    @contextmanager
    def hooked(self) -> Iterator[None]:
        with ExitStack() as stack:
            for layer, block in enumerate(self.anatomy.blocks):
                sources = [(write.module, write.kind, write.factor) for write in block.writes]
                for module, stream, factor in [*sources, (block.module, "residual", 1.0)]:
                    if stream in self.streams:
                        stack.enter_context(module.register_forward_hook(partial(self._keep, (stream, layer), factor)))
            yield

    def _keep(self, key: tuple[Stream, int], factor: float, module: Any, inputs: Any, output: Any) -> None:
        axis = self.anatomy.axis
        hidden = first_of(output).movedim((axis, axis + 1), (0, 1))
        self.tokens = self.tokens.to(hidden.device)
        taken = hidden[places(hidden, self.tokens)].flatten(1) * factor
        self.kept[key] = self.kept[key] + taken if key in self.kept and key[0] != "residual" else taken

    def states(self, which: list[int]) -> Tensor:
        """[token, stream, layer, hidden] on the CPU, for some of the captured tokens. A missing write is zero."""
        index = torch.tensor(which, device=self.tokens.device)
        kept = {key: states.to(index.device)[index] for key, states in self.kept.items()}
        zero, layers = torch.zeros_like(next(iter(kept.values()))), range(len(self.anatomy.blocks))
        ordered = [kept.get((stream, layer), zero) for stream in self.streams for layer in layers]
        return torch.stack(ordered, dim=1).view(len(which), len(self.streams), len(layers), -1).cpu()
