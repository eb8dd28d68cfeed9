"""How much a model has to do, and about how long that takes on this machine."""

import os
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from listcount.architectures import Lacks, depth
from listcount.backends import hub
from listcount.backends.machine import BYTES_PER_WEIGHT, CACHE_SHARE, Machine, ask_torch
from listcount.backends.shape import Shape
from listcount.experiments.answers import KIND, Enumerated
from listcount.experiments.registry import destructive, experiments_of
from listcount.experiments.trials import Intervention
from listcount.model import Precision
from listcount.protocol.schema import WORDS
from listcount.run.provider import Provider

MOST_LAYERS = 128  # taken when a model's config cannot be read
# Typical counts of tokens. A prompt's are those after the start that it shares with the others.
PROMPT_END, WORD, OTHER_ITEM, LIST_OF_WORDS = 8, 1.2, 3, 20
ANSWER, ENUMERATION, REASONING = 3, 70, 350
FAILING = 0.7  # of the reruns that would be needed if every answer were wrong
CHECKS = 4  # passes, at load
EFFICIENCY = 0.8  # of a pass, against a bare product
DISK_SAMPLE = 2**28


@dataclass
class Workload:
    prompts: int = 0
    reruns: int = 0  # a bound
    tokens: float = 0
    held: float = 0  # the tokens in the cache, summed over passes
    in_series: float = CHECKS  # the passes that it would take if each could hold everything
    reasons: bool = False

    @classmethod
    def of(cls, provider: Provider, lacks: Lacks) -> "Workload":
        asked: set[tuple[str, str]] = set()
        found, store = cls(), provider.model_store.under(provider.study.settings, strict=True)
        undone = provider.needs.progress(store, provider.study, lacks).undone
        reply, tails = _reply_tokens(provider), {0: 0.0}
        reasoned = reply if reply > ENUMERATION else 0  # a rerun goes on from the end of the reasoning
        for name, study in undone:
            experiment, its_store = experiments_of(study)[name], store.under(study.settings, strict=True)
            if (bound := experiment.max_work(study, depth(provider.config) or MOST_LAYERS)) is None:
                work = [item for item in experiment.pending(its_store, study) if hasattr(item, "text")]
                new = [prompt for prompt in work if (experiment.label, prompt.text) not in asked]
                asked.update((experiment.label, prompt.text) for prompt in new)
                length = reply + ENUMERATION * isinstance(experiment, Enumerated)
                for prompt in new:
                    found._add(
                        1, PROMPT_END + prompt.length * (WORD if prompt.condition == WORDS else OTHER_ITEM), length
                    )
                # The longest turn is a few times the typical one. Most of an enumeration or a loop is drafted.
                tails[0] = max(tails[0], bool(new) * (3 * reply + (length - reply) / 3))
                continue
            known = store.manifests() and not {*experiment.needs} & {step.experiment for step in undone}
            found.reruns += (count := len(experiment.pending(its_store, study)) if known else bound)
            if isinstance(experiment, Intervention):
                found._add(count * (1 if known else FAILING), (LIST_OF_WORDS + reasoned) / 10, min(reply, 4 * ANSWER))
                tails[len(experiment.needs)] = 2 * min(reply, 4 * ANSWER)
            elif count:
                found._add(count, LIST_OF_WORDS + reasoned, 0)
                found.in_series += 2 * destructive([name])
        found.prompts, found.reasons = len(asked), bool(reasoned)
        found.in_series += sum(tails.values())
        return found

    def _add(self, count: float, prompt: float, reply: float) -> None:
        self.tokens += count * (prompt + reply)
        self.held += count * max(reply, 1) * (prompt + reply / 2)

    def seconds(self, shape: Shape, precision: Precision, machine: Machine, streamed: bool) -> float:
        """Arithmetic, plus reading the weights once a pass. Streaming overlaps the two in part."""
        operations, from_memory = _speeds(precision)
        size, room = shape.parameters * (width := BYTES_PER_WEIGHT[precision]), machine.to_stream
        computing = self.tokens * 2 * (shape.parameters - shape.embedding) * shape.active / operations / EFFICIENCY
        spare = min(room / 2, room - width * shape.in_flight) if streamed else max(room - size, room / 10)
        cache = max(CACHE_SHARE * spare, machine.ram / 2 if streamed and machine.gpus and self.reasons else 0)
        passes = self.in_series + self.held * shape.cached * width / cache
        if not streamed:
            return float(computing + passes * size / from_memory)
        away = shape.parameters - max(room - spare - width * shape.in_flight, 0) / width
        reading = passes * 2 * away / _disk_speed()
        return float(max(computing, reading) + min(computing, reading) / 2)


def _reply_tokens(provider: Provider) -> float:
    """As its stored replies have; failing that, by whether its fixture or its chat template says that it reasons."""
    if used := [record["used"] for record in provider.model_store.read(KIND) if "used" in record]:
        return fmean(used)
    model, weights = provider.model, provider.tokenizer or provider.weights
    template = hub.chat_template(weights) if weights and model.chat else ""
    switched_off = False in (model.template_args or {}).values()
    return REASONING if model.reasoning or ("<think>" in template and not switched_off) else ANSWER


@cache
def _speeds(precision: Precision) -> tuple[float, float]:
    operations, from_memory = ask_torch("gauge", precision)
    return operations, from_memory


@cache
def _disk_speed() -> float:
    """Bytes a second from the disk of the Hugging Face cache, and on Linux not from memory."""
    with tempfile.TemporaryFile(dir=hub.cache_disk()) as file:
        file.write(os.urandom(2**20) * (DISK_SAMPLE >> 20))
        file.flush()
        os.fsync(file.fileno())
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        file.seek(0)
        start = time.perf_counter()
        while file.read(2**24):
            pass
        return DISK_SAMPLE / (time.perf_counter() - start)
