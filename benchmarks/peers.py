"""The same work in other tools. Each takes rows, a batch size and a token budget, and gives each row's text."""

import copy
import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from listcount.edits import UNCHANGED, Edit
from listcount.engine.engine import Engine


@dataclass(frozen=True)
class Row:
    prompt: str
    edit: Edit = UNCHANGED
    vector: Any = None


Peer = Callable[[list[Row], int, int], list[str]]


def _batched(engine: Engine, generate: Callable[..., torch.Tensor]) -> Peer:
    """Length-sorted and left-padded."""

    def run(rows: list[Row], batch: int, budget: int) -> list[str]:
        ids, texts = engine.chat_format.encode([row.prompt for row in rows]), {}
        order = sorted(range(len(rows)), key=lambda at: -len(ids[at]))
        for start in range(0, len(rows), batch):
            some = order[start : start + batch]
            width = len(ids[some[0]])
            padded = torch.tensor(
                [[-1] * (width - len(ids[at])) + ids[at] for at in some], device=engine.network.device
            )
            inputs = {"input_ids": padded.clamp(min=0), "attention_mask": (padded >= 0).long()}
            out = generate(inputs, [rows[at] for at in some], budget)
            texts |= dict(
                zip(
                    some,
                    engine.chat_format.tokenizer.batch_decode(out[:, width:], skip_special_tokens=True),
                    strict=True,
                )
            )
        return [texts[at] for at in range(len(rows))]

    return run


def generate(engine: Engine) -> Peer:
    return _batched(engine, lambda inputs, rows, budget: engine.network.generate(**inputs, max_new_tokens=budget))


def lm_eval(engine: Engine) -> Peer:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    logging.getLogger("lm_eval").setLevel(logging.ERROR)

    def run(rows: list[Row], batch: int, budget: int) -> list[str]:
        model = HFLM(
            engine.network, tokenizer=copy.copy(engine.chat_format.tokenizer), batch_size=batch, add_bos_token=False
        )
        settings = {"until": [], "max_gen_toks": budget, "do_sample": False}
        texts = engine.chat_format.render([row.prompt for row in rows])
        return model.generate_until([Instance("generate_until", {}, (text, settings), 0) for text in texts], True)

    return run


def _wrapped(engine: Engine) -> Any:
    """Around a copy, since nnsight changes the modules that it wraps."""
    from nnsight import TransformersModel

    warnings.filterwarnings("ignore", module="nnsight")
    network, tokenizer = copy.deepcopy(engine.network), copy.deepcopy(engine.chat_format.tokenizer)
    return TransformersModel(network, task="text-generation", tokenizer=tokenizer)


def nnsight_residuals(engine: Engine) -> Peer:
    model = _wrapped(engine)

    def capture(inputs: dict[str, Any], rows: list[Row], budget: int) -> torch.Tensor:
        with model.generate(**inputs, max_new_tokens=budget, do_sample=False) as tracer:
            torch.stack([layer.output[:, -1] for layer in model.model.layers]).save()
            out = tracer.result.save()
        return out  # noqa: RET504 (nnsight runs the block's source itself, and it cannot return)

    return _batched(engine, capture)


def nnsight_edits(engine: Engine) -> Peer:
    """A batch holds any mix of settings, so that it is always full."""
    model, zero = _wrapped(engine), np.zeros(engine.network.config.hidden_size, dtype=np.float32)

    def edited(inputs: dict[str, Any], rows: list[Row], budget: int) -> torch.Tensor:
        changes = []
        for layer in sorted({row.edit.layer for row in rows if row.edit != UNCHANGED}):
            here = [row if row.edit.layer == layer else Row("") for row in rows]
            parts = [[row.edit.scale] for row in here], [zero if row.vector is None else row.vector for row in here]
            changes.append(
                (
                    layer,
                    *(torch.tensor(np.array(part)).to(engine.network.device, engine.network.dtype) for part in parts),
                )
            )
        with model.generate(max_new_tokens=budget, do_sample=False) as tracer:
            with tracer.invoke(**inputs):
                for _ in tracer.iter[:]:
                    for layer, scale, push in changes:
                        write = model.model.layers[layer].mlp.output
                        write[:, -1] = write[:, -1] * scale + push
            with tracer.invoke():
                out = tracer.result.save()
        return out

    return _batched(engine, edited)
