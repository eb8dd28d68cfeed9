"""One experiment, as the suite runs it, against a peer on the same rows."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from peers import Peer, Row

from listcount.engine.compat import OneDnnProducts
from listcount.engine.engine import Engine
from listcount.engine.runner import kernels
from listcount.execution.job import Job
from listcount.execution.worker import run_experiments
from listcount.experiments import trials
from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS, with_needs
from listcount.protocol.parsing import Reader
from listcount.store.records import Variant
from listcount.store.store import ModelStore, Store

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


@contextmanager
def fresh_store(engine: Engine, study: Study) -> Iterator[tuple[ModelStore, Callable[..., None]]]:
    """A model's store, and a function that runs experiments into it."""
    with tempfile.TemporaryDirectory() as name:
        variant = Variant.of(engine.model, "benchmark", "benchmark", None, study.protocol.decoding)

        def compute(experiments: list[str], send: Callable[..., None] = lambda *event: None) -> None:
            places = {"store": Path(name), "store_name": variant.key}
            run_experiments(
                engine, Job(model=engine.model, variant=variant, study=study, experiments=experiments, **places), send
            )

        yield Store(Path(name)).model_store(variant.key).under(study.settings), compute


@dataclass
class Race:
    engine: Engine
    batches: list[int]
    same_kernels: bool

    def __call__(self, experiment: str, study: Study, peer: Peer) -> str:
        with fresh_store(self.engine, study) as (model_store, compute):
            compute(with_needs([experiment])[:-1])
            work, rate = EXPERIMENTS[experiment].pending(model_store, study), product_rate(self.engine)
            _, ours = timed(lambda: compute([experiment]))
            rate = max(rate, product_rate(self.engine))
            rows, records = _rows(work, model_store, study, experiment)
        settings = study.protocol.enumeration if experiment == "enumerated" else study.protocol.decoding
        with OneDnnProducts() if self.same_kernels else nullcontext():
            batch = self.best_batch(peer, rows, settings.budget)
            texts, theirs = timed(lambda: peer(rows, batch, settings.budget))
        marker = getattr(settings, "marker", None)
        differ = sum(not _agrees(record, text, marker) for record, text in zip(records, texts, strict=True))
        floor = (
            f", {self.floor(records, rate) / ours:.0%} of the floor's rate at {rate / 1e9:.0f} GFLOP/s"
            if "tokens" in records[0]
            else ""
        )
        times = f"{ours:.1f} s against {theirs:.1f} s at batch {batch}"
        agreement = f"{differ} answers differ ({differ / len(rows):.1%})"
        return f"{len(rows)} rows, {times}: {theirs / ours:.2f}×{floor}; {agreement}"

    def best_batch(self, peer: Peer, rows: list[Row], budget: int) -> int:
        """Tried on as many rows of middling length as the largest batch holds."""
        sizes = sorted({min(size, len(rows)) for size in self.batches})
        start = (len(rows) - sizes[-1]) // 2
        sample = sorted(rows, key=lambda row: len(row.prompt))[start : start + sizes[-1]]
        peer(sample[:2], 2, 2)  # warms it up
        return (
            sizes[0] if len(sizes) == 1 else min(sizes, key=lambda size: timed(lambda: peer(sample, size, budget))[1])
        )

    def floor(self, records: list[dict[str, Any]], rate: float) -> float:
        """Seconds for distinct tokens × 2 × parameters. A token is distinct if no other row has the same before it."""
        prompts = self.engine.chat_format.encode([record["prompt"] for record in records])
        fed = [prompt + record["tokens"][:-1] for prompt, record in zip(prompts, records, strict=True)]
        distinct = len({hash(tuple(row[: end + 1])) for row in fed for end in range(len(row))})
        network = self.engine.network
        looked_up = 0 if network.config.tie_word_embeddings else network.get_input_embeddings().weight.numel()
        return distinct * 2 * (network.num_parameters() - looked_up) / rate


def _rows(
    work: list[Any], model_store: ModelStore, study: Study, experiment: str
) -> tuple[list[Row], list[dict[str, Any]]]:
    """The work for a peer, and our record of each row."""
    if isinstance(work[0], trials.Trial):
        done = {record["key"]: record for record in model_store.read(trials.KIND)}
        rows = [
            Row(trial.record["prompt"], trial.edit, trial.vectors(trial.edit.push) if trial.edit.push else None)
            for trial in work
        ]
        return rows, [done[trial.key] for trial in work]
    done = model_store.by_prompt(EXPERIMENTS[experiment].kind(study) if experiment == "enumerated" else "answers")
    return [Row(prompt.text) for prompt in work], [done[prompt.text] for prompt in work]


def _agrees(record: dict[str, Any], text: str, marker: str | None) -> bool:
    return record["answer"] == Reader(answer_marker=marker).read(text, "cut" if record["cut"] else "ended").answer


@torch.inference_mode()
def product_rate(engine: Engine) -> float:
    """Operations a second of the fastest kernel on hand, at its best over the model's own MLP weights."""
    network, rates = engine.network, []
    weights = [layer.mlp.up_proj.weight for layer in network.model.layers]
    tokens = weights[0].new_ones(8192 if weights[0].is_cuda else 512, weights[0].shape[1])
    with kernels(network):
        for _ in range(4):
            _, seconds = timed(
                lambda: [torch.nn.functional.linear(tokens, weight, None)[0, 0] + 0 for weight in weights][-1].item()
            )
            rates.append(2 * len(tokens) * sum(weight.numel() for weight in weights) / seconds)
    return max(rates)
