"""Answers from transformers' `generate`, which can apply penalties and runs any model."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch
from accelerate.utils.memory import clear_device_cache
from torch import Tensor

from listcount.engine.memory import out_of_memory
from listcount.engine.runner import greedy, input_device
from listcount.engine.sequence import Sequence

BATCH = 64


def generate(network: Any, sequences: list[Sequence], **settings: Any) -> Iterator[Sequence]:
    return in_batches(sequences, lambda batch: _run(network, batch, **settings))


def in_batches(
    sequences: list[Sequence], run: Callable[[list[Sequence]], None], spread: float = 1
) -> Iterator[Sequence]:
    """Each sequence, as its batch finishes. A batch is halved if memory runs out.

    Its prompts are within a factor of `spread` in length: by default equal, as not every model can be padded.
    """
    size, waiting = BATCH, sorted(sequences, key=lambda sequence: (len(sequence.prompt), sequence.prompt))
    while waiting:
        alike = [sequence for sequence in waiting[:size] if len(sequence.prompt) <= spread * len(waiting[0].prompt)]
        batch = [replace(sequence, tokens=[], earned=set()) for sequence in alike]
        try:
            run(batch)
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error) or len(batch) == 1:
                raise
        else:
            del waiting[: len(batch)]
            yield from batch
            continue
        size = len(batch) // 2
        clear_device_cache(garbage_collection=True)


def _run(network: Any, batch: list[Sequence], **settings: Any) -> None:
    def finite(tokens: Tensor, logits: Tensor) -> Tensor:
        greedy(logits)  # raises if they have overflowed
        return logits

    def stop(tokens: Tensor, scores: Tensor, **_: Any) -> Tensor:
        for sequence, token in zip(batch, tokens[:, -1].tolist(), strict=True):
            if not sequence.done:
                sequence.push(token)
        return torch.tensor([sequence.done for sequence in batch], device=tokens.device)

    prompts = torch.tensor([sequence.prompt for sequence in batch], device=input_device(network))
    network.generate(
        prompts,
        attention_mask=torch.ones_like(prompts),
        max_new_tokens=max(batch[0].chat_format.budgets.values()),
        logits_processor=[finite],
        stopping_criteria=[stop],
        **settings,
    )
