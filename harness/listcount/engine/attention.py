"""Attention over packed rows that share a key-value cache.

A pass is one flat run of tokens, so the layers compute no padding. Each token's keys and values
sit in a numbered slot, and a row is the list of its slots: rows that share a prefix share slots.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

from listcount.engine import compat

Slots = NDArray[np.int64]
# The model's own rule for which keys a query may see, such as a window. It takes a row, a head and their two positions.
Visible = Callable[[int, int, Tensor, Tensor], Tensor]
NAME = "listcount"


class Cache:
    """Slots for keys and values, each with a count of the rows that use it."""

    def __init__(self, size: int, depth: int, spill: bool = False) -> None:
        """With `spill` it is kept in RAM, and each layer's part visits the GPU in turn."""
        self.size = self.free = size
        self.depth, self.spill = depth, spill
        self.users = np.zeros(size, dtype=np.int32)
        self.slabs: dict[int, Tensor] = {}  # each [kv_head, slot, dim], in the order in which a pass writes them
        self.spare: dict[Any, list[Tensor]] = {}  # by shape

    def take(self, count: int) -> Slots:
        # The lowest slots go first: on a CPU, pages that are never touched take no memory.
        slots = np.flatnonzero(self.users == 0)[:count]
        self.users[slots] = 1
        self.free -= count
        return slots

    def share(self, slots: Slots) -> Slots:
        self.users[slots] += 1
        return slots

    def release(self, slots: Slots) -> None:
        self.users[slots] -= 1
        self.free += int((self.users[slots] == 0).sum())

    def write(self, slab: int, slots: Tensor, states: Tensor) -> Tensor:
        """Stores one layer's keys, or its values, and gives all that it has."""
        device, states = states.device, states.cpu() if self.spill else states
        if slab not in self.slabs:
            shape = states.shape[1], self.size, states.shape[2]
            if not (spare := self.spare.setdefault((shape, states.dtype, states.device), [])):
                # A CPU takes one block for all layers, since smaller ones would leave holes in its heap.
                spare.extend(states.new_empty(2 * self.depth if states.is_cpu else 1, *shape))
            self.slabs[slab] = spare.pop()
        whole = self.slabs[slab].index_copy_(1, slots.to(states.device), states.transpose(0, 1))
        return whole[:, : np.flatnonzero(self.users)[-1] + 1].to(device) if self.spill else whole


@dataclass
class Feed:
    """What one row adds to a pass."""

    tokens: list[int]
    slots: Slots  # the whole row from position 0; the last len(tokens) are written now
    reads: int  # how many of the last tokens need logits

    @property
    def draft(self) -> list[int]:
        return self.tokens[len(self.tokens) - self.reads + 1 :]


class PackedBatch:
    """The layout of one forward pass, and its attention."""

    def __init__(self, feeds: list[Feed], cache: Cache, most_keys: int, gpu: bool) -> None:
        self.cache, self.gpu = cache, gpu
        counts = np.array([len(feed.tokens) for feed in feeds])
        ends = counts.cumsum()
        self.tokens = torch.tensor([token for feed in feeds for token in feed.tokens])
        self.positions = _join([np.arange(len(f.slots) - len(f.tokens), len(f.slots)) for f in feeds])
        self.written = _join([feed.slots[-len(feed.tokens) :] for feed in feeds])
        self.reads = _join([np.arange(end - feed.reads, end) for feed, end in zip(feeds, ends, strict=True)])
        self.groups = []  # (query tokens [row, query], key slots [row, key])
        for rows in _alike(feeds, most_keys, padding=4 if gpu else 1.5):  # a GPU would rather pad than launch more
            # Padding repeats a row's last query and its first key; the mask hides that key.
            queries = np.minimum((ends - counts)[rows, None] + np.arange(counts[rows].max()), ends[rows, None] - 1)
            width = -(-max(len(feeds[row].slots) for row in rows) // 8) * 8  # CUDA kernels want a multiple of 8
            keys = np.empty((len(rows), width), dtype=np.int64)
            for line, row in zip(keys, rows, strict=True):
                slots = feeds[row].slots
                line[: len(slots)], line[len(slots) :] = slots, slots[0]
            self.groups.append((torch.from_numpy(queries), torch.from_numpy(keys)))
        self.writes = 0  # to the cache, so far
        self._placed: dict[Any, tuple[Tensor, list[tuple[Tensor, Tensor, Tensor]]]] = {}

    def attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float,
        visible: Visible,
        cap: float | None = None,
        sinks: Tensor | None = None,
    ) -> Tensor:
        """query [token, head, dim], key and value [token, kv_head, dim] -> [token, head, dim].

        `sinks` gives each head one more score, for a key with no value.
        """
        heads, kv_heads, dim = query.shape[1], key.shape[1], key.shape[2]
        written, groups = self._place(query, heads // kv_heads, visible)
        keys, values = (self.cache.write(self.writes + at, written, x) for at, x in enumerate((key, value)))
        self.writes += 2
        out = query.new_empty(len(query), heads, value.shape[2])
        for queries, slots, mask in groups:
            rows, count = queries.shape
            # The heads that share a key head become extra queries, so no key is repeated.
            q = query.index_select(0, queries.flatten()).view(rows, count, kv_heads, -1, dim)
            q = q.permute(2, 0, 1, 3, 4).flatten(2, 3)
            k, v = (x.index_select(1, slots).unflatten(1, (rows, -1)) for x in (keys, values))
            if cap is None and sinks is None and self.gpu:
                q, k, v = (x.transpose(0, 1) for x in (q, k, v))
                mixed = scaled_dot_product_attention(q, k, v, mask[:, None], scale=scale).transpose(0, 1)
            else:  # sdpa has no soft cap, and on a CPU it is the slower for rows this short
                # In fp32: a score can run to hundreds, where neighbouring bf16 numbers are 1 or more apart.
                scores = (q.float() @ k.float().mT).mul_(scale)
                scores = scores if cap is None else scores.div_(cap).tanh_().mul_(cap)
                weights = scores.add_(mask).softmax(-1)
                if sinks is not None:
                    sunk = sinks.float().view(kv_heads, 1, -1, 1).repeat(1, 1, count, 1)
                    weights *= (scores.logsumexp(-1, keepdim=True) - sunk).sigmoid()
                mixed = weights.to(v.dtype) @ v
            by_token = mixed.unflatten(2, (count, -1)).permute(1, 2, 0, 3, 4)
            out.index_copy_(0, queries.flatten(), by_token.reshape(-1, *out.shape[1:]))
        return out

    def _place(self, like: Tensor, share: int, visible: Visible) -> tuple[Tensor, list[tuple[Tensor, Tensor, Tensor]]]:
        """The indices and additive masks on a layer's device, built once for all such layers."""
        device = like.device
        if (device, visible) not in self._placed:
            groups = []
            for queries, slots in self.groups:
                at = self.positions[queries].to(device).repeat_interleave(share, dim=1)
                hidden = ~visible(0, 0, at[:, :, None], torch.arange(slots.shape[1], device=device))
                mask = like.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
                groups.append((queries.to(device), slots.flatten().to(device), mask))
            self._placed[device, visible] = self.written.to(device), groups
        return self._placed[device, visible]


def _join(parts: list[Slots]) -> Tensor:
    return torch.from_numpy(np.concatenate(parts))


def _alike(feeds: list[Feed], most_keys: int, padding: float) -> list[list[int]]:
    """Rows in groups whose query counts are within a factor, each gathering at most about `most_keys` keys."""
    groups: list[list[int]] = []
    for row in sorted(range(len(feeds)), key=lambda row: -len(feeds[row].tokens)):
        if not groups or len(feeds[row].tokens) * padding < len(feeds[groups[-1][0]].tokens):
            groups.append([])
        groups[-1].append(row)
    split = []
    for rows in groups:
        rows.sort(key=lambda row: -len(feeds[row].slots))
        while rows:
            count = max(1, most_keys // len(feeds[rows[0]].slots))
            split.append(rows[:count])
            del rows[:count]
    return split


_RUNNING: ContextVar[PackedBatch] = ContextVar("packed batch")


@contextmanager
def through(network: Any, packed: PackedBatch) -> Iterator[None]:
    """Sends the network's attention to a packed batch, for one pass."""
    token = _RUNNING.set(packed)
    try:
        with compat.attention_named(network, NAME):
            yield
    finally:
        _RUNNING.reset(token)


class _Mask:
    """What the library builds in place of a mask: the rule itself, to be applied to the true positions."""

    def __init__(self, *, mask_function: Visible, **_: Any) -> None:
        self.visible = mask_function

    def __getitem__(self, index: object) -> "_Mask":
        return self  # Gemma 4 cuts its masks down to the queries that it keeps, which are all of them


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: _Mask, **options: Any
) -> tuple[Tensor, None]:
    """What the library's attention modules call in place of sdpa."""
    q, k, v = (x[0].transpose(0, 1) for x in (query, key, value))
    scale = options.get("scaling") or q.shape[-1] ** -0.5
    mixed = _RUNNING.get().attend(q, k, v, scale, attention_mask.visible, options.get("softcap"), options.get("s_aux"))
    return mixed[None], None


AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, _Mask)
