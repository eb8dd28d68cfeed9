"""Every experiment after loading, as the worker process runs them."""

import time
import warnings
from collections.abc import Iterator

import torch
from races import fresh_store, timed

from listcount.engine.engine import Engine
from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS

ENUMERATION = 80  # tokens: a numbered line for each of 13 items, and the answer


def protocol(engine: Engine, study: Study, synthetic: bool) -> Iterator[str]:
    """It leaves the model with random weights."""
    lines, rows, ends = [], {}, (engine.chat_format.end_ids, engine.chat_format.tokenizer.eos_token)
    if synthetic:  # whose turns would all be three tokens long
        enumeration = study.protocol.enumeration.model_copy(update={"budget": ENUMERATION})
        study = Study(study.protocol.model_copy(update={"enumeration": enumeration}), study.size)

    def follow(kind: str, *details: object) -> None:
        endless = synthetic and (kind, *details[:1]) == ("start", "enumerated")
        engine.chat_format.end_ids, engine.chat_format.tokenizer.eos_token = (set(), None) if endless else ends
        if kind == "start":
            rows[details[0]] = details[1]
        elif kind == "end":
            lines.append(f"  {details[0]}: {rows[details[0]]} rows, done at {time.perf_counter() - start:.1f} s")

    if cuda := torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
        torch.cuda.set_sync_debug_mode("warn")
    passes, start = [], time.perf_counter()
    with (
        fresh_store(engine, study) as (_, compute),
        warnings.catch_warnings(record=True) as waits,
        engine.anatomy.blocks[0].module.register_forward_hook(lambda *_: passes.append(1)),
    ):
        warnings.filterwarnings("always", ".*synchroniz")
        _, seconds = timed(lambda: compute(list(EXPERIMENTS), follow))
    on_gpu = (
        f", {len(waits)} host synchronisations, peak {torch.cuda.max_memory_allocated() / 1e9:.1f} GB" if cuda else ""
    )
    yield f"{seconds:.1f} s, {len(passes)} passes{on_gpu}"
    yield from lines
