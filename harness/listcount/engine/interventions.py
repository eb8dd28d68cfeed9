"""Applying each row's own Edit during a pass."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from listcount.edits import Edit
from listcount.engine.attention import Feed
from listcount.engine.capture import has_post_norm, source
from listcount.engine.sequence import Sequence

Edited = tuple[Edit, NDArray[np.float32] | None, range]  # an edit, its vector, and its tokens in the pass


@contextmanager
def editing(network: Any, feeds: dict[Sequence, Feed]) -> Iterator[None]:
    by_layer: dict[int, list[Edited]] = defaultdict(list)
    end = 0
    for sequence, feed in feeds.items():
        end += len(feed.tokens)
        if edit := sequence.edit:
            first = 0 if edit.everywhere else len(sequence.prompt) - 1
            if (count := min(len(feed.tokens), len(feed.slots) - first)) > 0:
                by_layer[edit.layer].append((edit, sequence.vector, range(end - count, end)))
    with ExitStack() as stack:
        for index, rows in by_layer.items():
            layer = network.model.layers[index]
            stack.enter_context(source(layer, "mlp").register_forward_hook(partial(_apply, rows, has_post_norm(layer))))
        yield


def direction(seed: int, size: int) -> NDArray[np.float32]:
    """A random unit vector."""
    vector = np.random.default_rng(seed).standard_normal(size, dtype=np.float32)
    return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)


def _apply(rows: list[Edited], post_norm: bool, module: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    edits, vectors, spans = zip(*rows, strict=True)
    size, device = output.shape[-1], output.device
    at = torch.tensor([token for span in spans for token in span], device=device)
    owner = torch.tensor([row for row, span in enumerate(spans) for _ in span], device=device)

    def per_token(values: list[Any]) -> Tensor:
        return torch.from_numpy(np.array(values, dtype=np.float32).reshape(len(rows), -1)).to(device)[owner]

    old, scale = output[0, at], per_token([edit.scale for edit in edits])
    new = old * scale
    if post_norm and any(at_module := [edit.site == "module" for edit in edits]):
        normed = module.forward((inputs[0][0].to(device)[at] * scale).to(old.dtype))
        new = torch.where(per_token(at_module) > 0, normed, new)
    zero = np.zeros(size, dtype=np.float32)
    if any(vector is not None for vector in vectors):
        new = new + per_token([zero if vector is None else vector for vector in vectors])
    if any(noisy := [bool(edit.noise) for edit in edits]):
        random = per_token([direction(edit.noise, size) if edit.noise else zero for edit in edits])
        new = torch.where(per_token(noisy) > 0, old + (new - old).norm(dim=-1, keepdim=True) * random, new)
    output[0, at] = new.to(old.dtype)
