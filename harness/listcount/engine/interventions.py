"""Applying each row's own Edit during a pass."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from listcount.edits import Edit
from listcount.engine.anatomy import Anatomy, Block, Write, first_of
from listcount.engine.capture import places
from listcount.engine.sequence import Sequence

Row = tuple[Sequence, int, int]  # with how many of its tokens are in the pass, and how many it has up to their end
Edited = tuple[Edit, NDArray[np.float32] | None, range]  # an edit, its vector, and its tokens in the pass


@contextmanager
def editing(anatomy: Anatomy, rows: Iterable[Row]) -> Iterator[None]:
    by_layer: dict[int, list[Edited]] = defaultdict(list)
    end = 0
    for sequence, fed, length in rows:
        end += fed
        if edit := sequence.edit:
            first = 0 if edit.everywhere else len(sequence.prompt) - 1
            if (count := min(fed, length - first)) > 0:
                by_layer[edit.layer].append((edit, sequence.vector, range(end - count, end)))
    with ExitStack() as stack:
        for layer, edited in by_layer.items():
            editor = _Editor(anatomy.blocks[layer], edited)
            for write in editor.writes:
                stack.enter_context(write.module.register_forward_hook(partial(editor.apply, write)))
        yield


def direction(seed: int, size: int) -> NDArray[np.float32]:
    """A random unit vector."""
    vector = np.random.default_rng(seed).standard_normal(size, dtype=np.float32)
    return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)


class _Editor:
    """One block's edits. Each part of its MLP's write is scaled, and the last part takes any push or noise."""

    def __init__(self, block: Block, rows: list[Edited]) -> None:
        self.writes = block.mlps or block.writes[-1:]  # without an MLP there is nothing to scale, but a push holds
        self.edits, self.vectors, self.spans = zip(*rows, strict=True)
        self.change: Tensor | float = 0.0  # of the parts so far

    def apply(self, write: Write, module: Any, inputs: tuple[Tensor, ...], output: Any) -> None:
        output, edits, last = first_of(output), self.edits, write is self.writes[-1]
        size, device = output.shape[-1], output.device
        tokens = torch.tensor([token for span in self.spans for token in span], device=device)
        owner = torch.tensor([row for row, span in enumerate(self.spans) for _ in span], device=device)

        def per_token(values: list[Any]) -> Tensor:
            return torch.from_numpy(np.array(values, dtype=np.float32).reshape(len(edits), -1)).to(device)[owner]

        at, scale = places(output, tokens), per_token([edit.scale if write.kind == "mlp" else 1 for edit in edits])
        old = output[at]
        new = old * scale
        if write.is_norm and any(at_module := [edit.site == "module" for edit in edits]):
            normed = module.forward((inputs[0].to(device)[at] * scale).to(inputs[0].dtype))
            new = torch.where(per_token(at_module) > 0, normed, new)
        zero = np.zeros(size, dtype=np.float32)
        if last and any(vector is not None for vector in self.vectors):
            new = new + per_token([zero if vector is None else vector for vector in self.vectors]) / write.factor
        if any(noisy := [bool(edit.noise) for edit in edits]):
            self.change = change = (new - old) * write.factor + self.change
            random = per_token([direction(edit.noise, size) if edit.noise and last else zero for edit in edits])
            new = torch.where(
                per_token(noisy) > 0, old + change.norm(dim=-1, keepdim=True) * random / write.factor, new
            )
        output[at] = new.to(old.dtype)
