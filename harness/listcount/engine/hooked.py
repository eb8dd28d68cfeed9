"""The hooked path: the model's own attention and cache, with the same edits and captures as the packed path.

A batch has prompts of one length, as not every model can be padded. Sequences with the same prompt share its pass,
and each leaves the batch as soon as its answer is certain.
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
from listcount.engine.runner import input_device, kernels, logits_only_at
from listcount.engine.sequence import Sequence

CACHES = ("cache", "past_key_values", "cache_params")  # what a model may call its own


class Rows:
    """Rows of one length that grow together. With `reuse`, only their new tokens are computed."""

    def __init__(self, network: Any, reuse: bool) -> None:
        self.network, self.reuse = network, reuse
        self.cache: dict[str, Any] = {}
        self.cached = 0  # tokens of each row
        self.takes_positions = "position_ids" in signature(network.forward).parameters
        # LongRoPE changes its frequencies past this length, and `generate` then computes all keys again.
        rotary = getattr(network.config.get_text_config(), "rope_parameters", None) or {}
        self.switch = rotary.get("original_max_position_embeddings") if rotary.get("rope_type") == "longrope" else None

    def fed(self, length: int) -> int:
        """How many tokens of each row enter the pass that takes them to this length."""
        return length if self.cached == self.switch else length - self.cached

    @torch.inference_mode()
    def extend(self, rows: list[list[int]]) -> Tensor:
        """The logits [row, vocabulary] after these rows, which go on from those of the last call."""
        network, length = self.network, len(rows[0])
        fed = self.fed(length)
        tokens = torch.tensor([row[-fed:] for row in rows], device=input_device(network))
        past = dict(self.cache) if fed < length else {}
        if past and self.takes_positions:  # not every model counts on from its cache
            past["position_ids"] = torch.arange(length - fed, length, device=tokens.device).repeat(len(rows), 1)
        with kernels(network), logits_only_at(network, slice(-1, None)):
            output = network(input_ids=tokens, use_cache=self.reuse, **past)
        if self.reuse:
            name = next(name for name in CACHES if name in output.keys())  # noqa: SIM118
            self.cache, self.cached = {name: output[name]}, length
        logits: Tensor = output.logits[:, -1]
        return logits

    @torch.inference_mode()
    def select(self, rows: list[int]) -> None:
        """Keeps, repeats or drops rows, as beam search does."""
        for cache in self.cache.values():
            cache.reorder_cache(torch.tensor(rows, device=input_device(self.network)))


def decode(
    anatomy: Anatomy, sequences: list[Sequence], reuse: bool, capture: tuple[Stream, ...] = ()
) -> Iterator[Sequence]:
    """Each sequence, as its batch finishes."""
    return in_batches(sequences, lambda batch: _run(anatomy, batch, reuse, capture))


def _run(anatomy: Anatomy, live: list[Sequence], reuse: bool, streams: tuple[Stream, ...]) -> None:
    rows, length = Rows(anatomy.network, reuse), len(live[0].prompt)
    # The last token of a prompt is each sequence's own: it is read and edited.
    prefixes = [(sequence.prompt_edit, *sequence.prompt[:-1]) for sequence in live]
    distinct = dict(zip(prefixes, live, strict=True))
    if reuse and length > 1 and len(distinct) < len(live):
        with editing(anatomy, [(sequence, length - 1, length - 1) for sequence in distinct.values()]):
            rows.extend([sequence.prompt[:-1] for sequence in distinct.values()])
        rows.select(list(map(list(distinct).index, prefixes)))
    while live:
        fed = rows.fed(length)
        capture = Capture(anatomy, streams, torch.arange(1, len(live) + 1) * fed - 1)
        with editing(anatomy, [(sequence, fed, length) for sequence in live]), capture.hooked():
            best, picks = rows.extend([sequence.prompt + sequence.tokens for sequence in live]).max(-1)
        if not best.isfinite().all():
            raise FloatingPointError("the model's logits are not finite")
        for sequence, pick in zip(live, picks.tolist(), strict=True):
            sequence.push(pick)
        if streams and (found := [at for at, it in enumerate(live) if it.position == len(it.tokens) - 1]):
            for at, states in zip(found, capture.states(found), strict=True):
                live[at].states = states
        going = [at for at, sequence in enumerate(live) if not sequence.done]
        if 0 < len(going) < len(live):
            rows.select(going)
        live, length = [live[at] for at in going], length + 1
