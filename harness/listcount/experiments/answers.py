"""The model's answer to each prompt of a set."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from listcount.analysis.generations import Generations
from listcount.backends.backend import Backend, Reply
from listcount.experiments.experiment import Experiment, Result, Study, Tick, batches
from listcount.protocol.prompts import Prompt, word_lists
from listcount.protocol.schema import LONG, PARAPHRASES
from listcount.store.files import digest
from listcount.store.store import ModelStore, Record

if TYPE_CHECKING:
    from listcount.engine.engine import Engine

KIND = "answers"


def absent(store: ModelStore, kind: str, prompts: list[Prompt]) -> list[Prompt]:
    done = store.by_prompt(kind)
    return list({prompt.text: prompt for prompt in prompts if prompt.text not in done}.values())


def stored(store: ModelStore, kind: str, prompts: list[Prompt]) -> list[Record]:
    records = store.by_prompt(kind)
    return [records[prompt.text] for prompt in prompts]


def record_of(prompt: Prompt, reply: Reply) -> Record:
    labels = {"ask": prompt.ask, "condition": prompt.condition, "length": prompt.length}
    return {"prompt": prompt.text, **labels, **reply.reply(), **reply.tokenized(prompt.items)}


def contexts(engine: "Engine", records: list[Record], until: str = "position") -> list[list[int]]:
    """Each prompt's tokens, and the model's own up to the answer position (or to its first digit: "answer_at")."""
    texts = list({record["prompt"]: None for record in records})
    prompts = dict(zip(texts, engine.chat_format.encode(texts), strict=True)) if texts else {}
    return [prompts[record["prompt"]] + record["tokens"][: record[until]] for record in records]


def long_words(*asks: str) -> Callable[[Study], list[Prompt]]:
    """The lattice's common-word lists of lengths 10 to 15, under some asks."""
    return lambda study: [prompt for ask in asks for prompt in word_lists(study.protocol, study.size, LONG, ask)]


@dataclass
class Asking(Experiment[Result]):
    """Puts some prompts to any backend. Each way of asking stores its answers as a kind of its own."""

    whole_set: Callable[[Study], list[Prompt]]
    gated: bool = True
    requires = None

    def prompts(self, study: Study) -> list[Prompt]:
        return study.drawn(self.whole_set(study))

    def kind(self, study: Study) -> str:
        return KIND

    def ask(self, backend: Backend, prompts: list[str]) -> Iterable[Reply]:
        return backend.answer(prompts)

    def given(self, study: Study) -> Record:
        return {}

    def pending(self, store: ModelStore, study: Study) -> list[Prompt]:
        return absent(store, self.kind(study), self.prompts(study))

    def covers(self, study: Study, item: Prompt) -> list[Hashable]:
        return [(self.kind(study), item.text)]

    def compute(self, backend: Backend, store: ModelStore, study: Study, work: list[Prompt], tick: Tick) -> None:
        for replies in batches(self.ask(backend, [prompt.text for prompt in work]), tick):
            store.add(self.kind(study), [record_of(work[reply.index], reply) | self.given(study) for reply in replies])


class Answers(Asking[Generations]):
    def read(self, store: ModelStore, study: Study) -> Generations:
        return Generations.of(prompts := self.prompts(study), stored(store, self.kind(study), prompts))


class Paraphrased(Asking[dict[str, Generations]]):
    def read(self, store: ModelStore, study: Study) -> dict[str, Generations]:
        return {ask: Answers(long_words(ask)).read(store, study) for ask in PARAPHRASES}


class Enumerated(Answers):
    def kind(self, study: Study) -> str:
        return f"enumerated-{digest(study.protocol.enumeration.model_dump_json().encode())[:8]}"

    def ask(self, backend: Backend, prompts: list[str]) -> Iterable[Reply]:
        return backend.answer(prompts, enumerating=True)


class PlainPrompt(Answers):
    """With no chat template, as a base model is asked."""

    label = "plain_prompt"

    def kind(self, study: Study) -> str:
        return "plain-prompt"

    def ask(self, backend: Backend, prompts: list[str]) -> Iterable[Reply]:
        return backend.answer(prompts, plain=True)

    def given(self, study: Study) -> Record:
        return study.given("plain_suffix")


class OwnSettings(Asking[dict[str, Generations]]):
    """By argmax and by the checkpoint's own generation settings; nothing if those are the same, or unknown."""

    needs = ("generations",)
    label = "own_settings"

    def kind(self, study: Study) -> str:
        return "own-settings"

    def ask(self, backend: "Engine", prompts: list[str]) -> Iterable[Reply]:  # type: ignore[override]
        return backend.answer_as_shipped(prompts)

    def pending(self, store: ModelStore, study: Study) -> list[Prompt]:
        return super().pending(store, study) if self._differ(store) else []

    def read(self, store: ModelStore, study: Study) -> dict[str, Generations]:
        prompts, kinds = self.prompts(study), {"argmax": KIND, "own": self.kind(study)} if self._differ(store) else {}
        return {name: Generations.of(prompts, stored(store, kind, prompts)) for name, kind in kinds.items()}

    def max_work(self, study: Study, layers: int) -> int:
        return len(self.prompts(study))

    def _differ(self, store: ModelStore) -> bool:
        return any(manifest.own_settings for manifest in store.manifests())
