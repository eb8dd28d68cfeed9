"""The hooked path: the model's own attention and cache, with the same edits and captures as the packed path.

Sequences with the same prompt share its pass, and each leaves its batch as soon as its answer is certain.
"""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from listcount.engine.anatomy import Anatomy
from listcount.engine.capture import Capture, Stream
from listcount.engine.interventions import editing
from listcount.engine.plain import in_batches
from listcount.engine.runner import greedy, input_device, kernels, logits_only_at
from listcount.engine.sequence import Sequence

CACHES = ("cache", "past_key_values", "cache_params")  # what a model may call its own
PADDING = 1.5  # the longest prompt of a batch over its shortest, at most


class Rows:
    """Rows that grow together, padded on the left. With `reuse`, only their new tokens are computed."""

    def __init__(self, network: Any, reuse: bool) -> None:
        self.network, self.reuse = network, reuse
        self.cache: dict[str, Any] = {}
        self.cached = 0  # tokens of each row, with its padding
        self.takes_positions = "position_ids" in signature(network.forward).parameters
        # LongRoPE changes its frequencies past this length, and `generate` then computes all keys again.
        rotary = getattr(network.config.get_text_config(), "rope_parameters", None) or {}
        self.switch = rotary.get("original_max_position_embeddings") if rotary.get("rope_type") == "longrope" else None

    def width(self, rows: list[list[int]]) -> int:
        return self.cached + 1 if self.cached else max(map(len, rows))

    def fed(self, rows: list[list[int]]) -> int:
        """How many tokens of each row, with its padding, enter the next pass."""
        return 1 if self.cached not in (0, self.switch) else self.width(rows)

    @torch.inference_mode()
    def extend(self, rows: list[list[int]], filler: int = 0) -> Tensor:
        """The logits [row, vocabulary] after these rows, each one token longer than at the last call."""
        network, width, fed, device = self.network, self.width(rows), self.fed(rows), input_device(self.network)
        tokens = torch.tensor([[filler] * (fed - len(row)) + row[-fed:] for row in rows], device=device)
        positions = torch.arange(width, device=device) - torch.tensor(
            [[width - len(row)] for row in rows], device=device
        )
        past, padded = dict(self.cache) if fed < width else {}, min(map(len, rows)) < width
        if (past or padded) and self.takes_positions:  # not every model counts on from its cache
            past["position_ids"] = positions[:, -fed:].clamp(min=0)
        if padded:
            past["attention_mask"] = (positions >= 0).long()
        with kernels(network), logits_only_at(network, slice(-1, None)):
            output = network(input_ids=tokens, use_cache=self.reuse, **past)
        if self.reuse:
            name = next(name for name in CACHES if name in output.keys())  # noqa: SIM118
            self.cache, self.cached = {name: output[name]}, width
        logits: Tensor = output.logits[:, -1]
        return logits

    @torch.inference_mode()
    def select(self, rows: list[int]) -> None:
        """Keeps, repeats or drops rows, as beam search does."""
        for cache in self.cache.values():
            cache.reorder_cache(torch.tensor(rows, device=input_device(self.network)))


def decode(
    anatomy: Anatomy, sequences: list[Sequence], reuse: bool, pad: bool, capture: tuple[Stream, ...] = ()
) -> Iterator[Sequence]:
    """Each sequence, as its batch finishes."""
    return in_batches(sequences, lambda batch: _run(anatomy, batch, reuse, capture), PADDING if pad else 1)


def _run(anatomy: Anatomy, live: list[Sequence], reuse: bool, streams: tuple[Stream, ...]) -> None:
    rows = Rows(anatomy.network, reuse)

    def step(sequences: list[Sequence], tokens: list[list[int]]) -> Tensor:
        edited = [(sequence, rows.fed(tokens), len(row)) for sequence, row in zip(sequences, tokens, strict=True)]
        with editing(anatomy, edited):
            return rows.extend(tokens, anatomy.token)

    # The last token of a prompt is each sequence's own: it is read and edited.
    prefixes = [(sequence.prompt_edit, *sequence.prompt[:-1]) for sequence in live]
    distinct = dict(zip(prefixes, live, strict=True))
    if reuse and len(live[0].prompt) > 1 and len(distinct) < len(live):
        step(list(distinct.values()), [sequence.prompt[:-1] for sequence in distinct.values()])
        rows.select(list(map(list(distinct).index, prefixes)))
    while live:
        tokens = [sequence.prompt + sequence.tokens for sequence in live]
        capture = Capture(anatomy, streams, torch.arange(1, len(live) + 1) * rows.fed(tokens) - 1)
        with capture.hooked():
            picks = greedy(step(live, tokens))
        for sequence, pick in zip(live, picks.tolist(), strict=True):
            sequence.push(pick)
        if streams and (found := [at for at, it in enumerate(live) if it.position == len(it.tokens) - 1]):
            for at, states in zip(found, capture.states(found), strict=True):
                live[at].states = states
        going = [at for at, sequence in enumerate(live) if not sequence.done]
        if 0 < len(going) < len(live):
            rows.select(going)
        live = [live[at] for at in going]
