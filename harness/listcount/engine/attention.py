"""Attention over packed rows that share a key-value cache.

A pass is one flat run of tokens, so the layers compute no padding. Each token's keys and values
sit in a numbered slot, and a row is the list of its slots: rows that share a prefix share slots.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

Slots = NDArray[np.int64]
NAME = "listcount"


class Cache:
    """Slots for keys and values, each with a count of the rows that use it."""

    def __init__(self, size: int, depth: int) -> None:
        self.size = self.free = size
        self.depth = depth
        self.users = np.zeros(size, dtype=np.int32)
        self.layers: dict[int, Tensor] = {}  # each [keys or values, kv_head, slot, dim]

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

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if layer not in self.layers:
            # A CPU takes one block for all layers, since smaller ones would leave holes in its heap.
            count = self.depth if key.is_cpu else 1
            self.layers |= enumerate(key.new_empty(count, 2, key.shape[1], self.size, key.shape[2]), start=layer)
        keys, values = self.layers[layer]
        return keys.index_copy_(1, slots, key.transpose(0, 1)), values.index_copy_(1, slots, value.transpose(0, 1))


@dataclass
class Feed:
    """What one row adds to a pass."""

    tokens: list[int]
    slots: Slots  # the whole row from position 0; the last len(tokens) are written now
    reads: int  # how many of the last tokens need logits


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
        for rows in _alike(
            feeds, most_keys, padding=4 if gpu else 1.5
        ):  # a GPU would rather pad than launch more kernels
            # Padding repeats a row's last query and its first key; the mask hides that key.
            queries = np.minimum((ends - counts)[rows, None] + np.arange(counts[rows].max()), ends[rows, None] - 1)
            width = -(-max(len(feeds[row].slots) for row in rows) // 8) * 8  # CUDA kernels want a multiple of 8
            keys = np.empty((len(rows), width), dtype=np.int64)
            for line, row in zip(keys, rows, strict=True):
                slots = feeds[row].slots
                line[: len(slots)], line[len(slots) :] = slots, slots[0]
            self.groups.append((torch.from_numpy(queries), torch.from_numpy(keys)))
        self._placed: dict[Any, tuple[Tensor, list[tuple[Tensor, Tensor, Tensor]]]] = {}

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None, cap: float | None
    ) -> Tensor:
        """query [token, head, dim], key and value [token, kv_head, dim] -> [token, head, dim]."""
        heads, kv_heads, dim = query.shape[1], key.shape[1], key.shape[2]
        written, groups = self._place(query, heads // kv_heads, window)
        keys, values = self.cache.write(layer, written, key, value)
        out = query.new_empty(query.shape)
        for queries, slots, mask in groups:
            rows, count = queries.shape
            # The heads that share a key head become extra queries, so no key is repeated.
            q = query.index_select(0, queries.flatten()).view(rows, count, kv_heads, -1, dim)
            q = q.permute(2, 0, 1, 3, 4).flatten(2, 3)
            k, v = (x.index_select(1, slots).view(kv_heads, rows, -1, dim) for x in (keys, values))
            if cap is None and self.gpu:
                q, k, v = (x.transpose(0, 1) for x in (q, k, v))
                mixed = scaled_dot_product_attention(q, k, v, mask[:, None], scale=scale).transpose(0, 1)
            else:  # sdpa has no soft cap, and on a CPU it is the slower for rows this short
                # In fp32: a score can run to hundreds, where neighbouring bf16 numbers are 1 or more apart.
                scores = (q.float() @ k.float().mT).mul_(scale)
                scores = scores if cap is None else scores.div_(cap).tanh_().mul_(cap)
                mixed = scores.add_(mask).softmax(-1).to(v.dtype) @ v
            by_token = mixed.unflatten(2, (count, -1)).permute(1, 2, 0, 3, 4)
            out.index_copy_(0, queries.flatten(), by_token.reshape(-1, heads, dim))
        return out

    def _place(
        self, like: Tensor, share: int, window: int | None
    ) -> tuple[Tensor, list[tuple[Tensor, Tensor, Tensor]]]:
        """The indices and additive masks on a layer's device, built once for all such layers."""
        device = like.device
        if (device, window) not in self._placed:
            groups = []
            for queries, slots in self.groups:
                at = self.positions[queries].to(device).repeat_interleave(share, dim=1)
                back = at[:, :, None] - torch.arange(slots.shape[1], device=device)
                hidden = (back < 0) | (back >= window) if window else back < 0
                mask = like.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
                groups.append((queries.to(device), slots.flatten().to(device), mask))
            self._placed[device, window] = self.written.to(device), groups
        return self._placed[device, window]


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


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: None, *, packed: PackedBatch, **options: Any
) -> tuple[Tensor, None]:
    """What the library's attention modules call in place of sdpa."""
    q, k, v = (x[0].transpose(0, 1) for x in (query, key, value))
    window, cap = options.get("sliding_window"), options.get("softcap")
    return packed.attend(module.layer_idx, q, k, v, options["scaling"], window, cap)[None], None


AttentionInterface.register(NAME, _attention)
