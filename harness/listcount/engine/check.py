"""Showing, at load, that what was found in a model and each short cut through it are right.

Everything is compared with one plain forward pass over two rows that share their first half.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from listcount.architectures import NO_READOUT, NO_STACK, NO_SUM, NOT_CAUSAL, OWN_INPUTS, ROTARY_TYPES, rotary_type
from listcount.engine import lens
from listcount.engine.anatomy import Anatomy, Opaque, find_anatomy, unembedding
from listcount.engine.attention import Cache, Feed, PackedBatch
from listcount.engine.capture import STREAMS, Capture
from listcount.engine.hooked import Rows
from listcount.engine.memory import out_of_memory
from listcount.engine.runner import forward, greedy, input_device, on_gpu
from listcount.errors import one_line

# Relative errors in fp32 and in 16 bits: after a whole network, and after a few operations. Rounding gives far less.
Tolerances = tuple[float, float]
WHOLE, LOCAL = (1e-3, 0.15), (1e-4, 0.02)


class Checks:
    """Raises Opaque if the network has no residual that can be trusted."""

    @torch.inference_mode()
    def __init__(self, network: Any, prompt: list[int]) -> None:
        self.network, self.half, size = network, len(prompt) // 2, len(prompt)
        self.rows = [prompt, prompt[: self.half] + prompt[: self.half - 1 : -1]]
        tokens = torch.tensor(self.rows, device=input_device(network))
        self.anatomy: Anatomy = find_anatomy(network, tokens)
        if unembedding(network) is None:
            raise Opaque(NO_READOUT)
        streams = STREAMS[:1] if self.anatomy.no_writes else (*STREAMS, "other")
        capture = Capture(self.anatomy, streams, torch.tensor([size - 1, 2 * size - 1]))
        with capture.hooked():
            logits = network(input_ids=tokens, use_cache=False).logits
        self.logits, self.states = logits[:, -2:].float().cpu(), capture.states([0, 1])
        self.early = logits[:1, 1:3].float().cpu()  # after the second and third tokens
        greedy(self.logits)  # raises if they have overflowed
        if self._differ(logits[0, self.half - 1], logits[1, self.half - 1], WHOLE):
            raise Opaque(NOT_CAUSAL)
        if self._tried("the lens", lambda: lens.unembed(self.anatomy, self.states[:, 0, -1])[:, None], LOCAL):
            raise Opaque(NO_STACK)
        self.anatomy.no_writes = self.anatomy.no_writes or self._check_sums() or self._check_readout()

    def _differ(self, ours: Tensor, theirs: Tensor, tolerances: Tolerances, size: float | None = None) -> float:
        """The relative error, if it is more than rounding explains, and else 0. `size` is what it is relative to."""
        ours, theirs = (tensor.float().cpu() for tensor in (ours, theirs))
        ours, theirs = (tensor.where(theirs > -1e30, 0) for tensor in (ours, theirs))  # some models bar tokens
        # An offset to all logits means nothing, but it does set the size of one rounding.
        size = size or float((theirs - theirs.mean(-1, keepdim=True) * (tolerances is WHOLE)).norm())
        error = float((ours - theirs).norm())
        return 0 if error <= size * tolerances[self.network.dtype != torch.float32] else error / max(size, 1e-30)

    def _check_sums(self) -> str | None:
        """The writes must add up to each block's output."""
        states = self.states.float()
        for layer, block in enumerate(self.anatomy.blocks[1:], 1):
            terms = torch.cat([block.carry * states[:, :1, layer - 1], states[:, 1:, layer]], dim=1)
            if self._differ(terms.sum(1), states[:, 0, layer], LOCAL, size=float(terms.norm())):  # they may cancel
                return NO_SUM
        return None

    def _check_readout(self) -> str | None:
        """The unembedding must be given a multiple of the normed residual, and multiply it by its rows."""
        anatomy, final, tokens = self.anatomy, self.states[0, 0, -1], torch.tensor(self.rows[0])
        try:
            readout, (given, _) = lens.Readout.of(anatomy), lens.around_unembedding(anatomy, final)
            normed = readout.linear(final, final) + readout.bias
            both = torch.stack([given, 0 * given]).to(input_device(self.network), self.network.dtype)
            logits, bias = unembedding(self.network)(both)[:, tokens].float().cpu()
            wrong = self._differ(normed * given.norm() / normed.norm(), given, LOCAL)
            wrong += self._differ(lens.unembeddings(self.network, tokens) @ given + bias, logits, LOCAL)
        except Exception as failure:  # no norm, or one that takes more than the residual
            if out_of_memory(failure):
                raise
            return NO_READOUT
        return NO_READOUT if wrong else None

    def require_plain_inputs(self) -> None:
        """Hooks see the forward pass alone, so `generate` must add nothing to a prompt."""
        tokens = torch.tensor(self.rows, device=input_device(self.network))
        options = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True, "use_cache": False}
        made = self.network.generate(tokens, attention_mask=torch.ones_like(tokens), **options)
        if self._differ(made.logits[0], self.logits[:, -1], WHOLE):
            raise Opaque(OWN_INPUTS)

    def packed(self) -> str | None:
        """What is wrong with the packed path for this model, if anything."""
        return self._tried("the packed path", self._packed_logits)

    def reuse(self) -> str | None:
        """What is wrong with repeating and dropping rows of the model's own cache, if anything."""
        return self._tried("its cache", self._reused_logits)

    def padding(self) -> str | None:
        """What is wrong with padding its rows, if anything. The rows are short, so that any leak is large."""
        if (rotary := rotary_type(self.network.config.to_dict())) not in ROTARY_TYPES:
            return f"{rotary} rotary scaling depends on the longest row"
        return self._tried("padding", self._padded_logits, reference=self.early)

    def _tried(
        self, what: str, compute: Callable[[], Tensor], tolerances: Tolerances = WHOLE, reference: Tensor | None = None
    ) -> str | None:
        """`compute` gives the logits at the last one or two tokens of each row, or else those of `reference`."""
        try:
            ours = compute()
            error = self._differ(ours, self.logits[:, -ours.shape[1] :] if reference is None else reference, tolerances)
        except Exception as failure:
            if out_of_memory(failure):
                raise
            return f"{what} failed its check ({one_line(failure)})"
        return f"with {what}, the logits differ from the model's by {error:.1%}" if error else None

    def _packed_logits(self) -> Tensor:
        """The rows share their prefix, and then each takes one cached step."""
        rows, half, size = self.rows, self.half, len(self.rows[0])
        slots = [np.arange(size), np.r_[:half, size : 2 * size - half]]
        cache = Cache(2 * size, len(self.anatomy.blocks))
        prefill = [Feed(rows[0][:-1], slots[0][:-1], 1), Feed(rows[1][half:-1], slots[1][:-1], 1)]
        step = [Feed(row[-1:], held, 1) for row, held in zip(rows, slots, strict=True)]
        batches = [PackedBatch(feeds, cache, 2 * size, on_gpu(self.network)) for feeds in (prefill, step)]
        logits = torch.stack([forward(self.network, batch) for batch in batches], dim=1)
        self.anatomy.slot_bytes = sum(slab.nbytes for slab in cache.slabs.values()) // cache.size
        return logits

    def _padded_logits(self) -> Tensor:
        rows, (first, second) = Rows(self.network, reuse=True), self.rows
        before = rows.extend([second[:-1], first[:2]], self.anatomy.token)[1:]
        rows.select([1])
        return torch.stack([before, rows.extend([first[:3]])], dim=1)

    def _reused_logits(self) -> Tensor:
        rows, (first, second) = Rows(self.network, reuse=True), self.rows
        rows.extend([first[:-2], second[:-2]])
        rows.select([1, 1, 0])
        before = rows.extend([second[:-1], second[:-1], first[:-1]])[[2, 0]]
        rows.select([2, 0])
        return torch.stack([before, rows.extend(self.rows)], dim=1)
