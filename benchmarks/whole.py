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
    lines, started, ends = [], [], (engine.chat_format.end_ids, engine.chat_format.tokenizer.eos_token)
    if synthetic:  # whose turns would all be three tokens long
        enumeration = study.protocol.enumeration.model_copy(update={"budget": ENUMERATION})
        study = Study(study.protocol.model_copy(update={"enumeration": enumeration}), study.size)

    def follow(kind: str, *details: object) -> None:
        if kind == "start":
            started.append((time.perf_counter(), len(waits), *details))
            endless = synthetic and details[0] == "enumerated"
            engine.chat_format.end_ids, engine.chat_format.tokenizer.eos_token = (set(), None) if endless else ends
        elif kind == "end":
            start, waited, experiment, count = started[-1]
            syncs = f", {len(waits) - waited} host synchronisations" * cuda
            lines.append(f"  {experiment}: {count} rows, {time.perf_counter() - start:.1f} s{syncs}")

    if cuda := torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
        torch.cuda.set_sync_debug_mode("warn")
    with fresh_store(engine, study) as (_, compute), warnings.catch_warnings(record=True) as waits:
        warnings.filterwarnings("always", ".*synchroniz")
        _, seconds = timed(lambda: compute(list(EXPERIMENTS), follow))
    yield f"{seconds:.1f} s" + (f", peak {torch.cuda.max_memory_allocated() / 1e9:.1f} GB" if cuda else "")
    yield from lines
