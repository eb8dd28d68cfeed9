"""What an experiment is, and the study that it is part of."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from listcount.architectures import Capability
from listcount.protocol.prompts import Prompt, PromptSet, lattice, word_lists
from listcount.protocol.schema import WORDS, Protocol
from listcount.store.files import digest
from listcount.store.store import ModelStore

T = TypeVar("T")
Result = TypeVar("Result")
SAVE_SECONDS = 3  # how long finished work may wait to be saved, past the end of a forward pass
Tick = Callable[[], None]  # called once for each unit of work done


@dataclass(frozen=True)
class Study:
    """What this run asks of every model."""

    protocol: Protocol
    size: int
    prompt_sets: tuple[PromptSet, ...] = ()  # those that users' own claims bring
    # At a later look only these cells have `size` lists, each named by its ask, condition and length.
    growing: frozenset[tuple[str, str, int]] | None = None
    first_size: int = 0  # the lists of the other cells

    @cached_property
    def key(self) -> Hashable:
        return self.protocol.name, self.size, self.growing, self.first_size

    def at(self, size: int) -> "Study":
        return self if size == self.size else replace(self, size=size)

    def drawn(self, prompts: list[Prompt]) -> list[Prompt]:
        """Of a set's prompts at this size, those that are asked."""
        if self.growing is None:
            return prompts
        first = (max(prompt.index for prompt in prompts) + 1) * self.first_size // self.size
        return [it for it in prompts if it.index < first or (it.ask, it.condition, it.length) in self.growing]

    @cached_property
    def lattice(self) -> list[Prompt]:
        return lattice(self.protocol, self.size)

    @cached_property
    def probe_set(self) -> list[Prompt]:
        """More lists of common words, which extend the lattice's."""
        return word_lists(self.protocol, self.size * self.protocol.probe.lists_per_size)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those that only some stored records depend on, which then name them."""
        pool = digest("\n".join(self.protocol.pools[WORDS]).encode())
        return self.protocol.budgets | {"plain_suffix": self.protocol.decoding.plain_suffix, "pool": pool}

    def given(self, setting: str) -> dict[str, Any]:
        """The part of a record that ties it to this run's value of a setting."""
        return {"given": {setting: self.settings[setting]}}

    def probed(self, lengths: Container[int]) -> int:
        """How many lists of some lengths the probe set has."""
        return sum(prompt.length in lengths for prompt in self.probe_set)


class Experiment(ABC, Generic[Result]):
    """How one kind of evidence is computed and read. A claim gets it through the fixture of its name."""

    needs: tuple[str, ...] = ()  # the experiments that must be complete first
    requires: Capability | None = "residuals"  # None if any backend will do
    gated = True  # false if no verdict reads its answers, so that they need not be readable
    in_first_release = True  # false if the stores of release 0.1 cannot have it
    label = ""  # in answers.jsonl, if it puts the default ask in another way

    @abstractmethod
    def read(self, store: ModelStore, study: Study) -> Result:
        """The evidence, once nothing is pending."""

    def pending(self, store: ModelStore, study: Study) -> list[Any]:
        """The work that is not yet stored. An analysis of other experiments has none."""
        return []

    def compute(self, backend: Any, store: ModelStore, study: Study, work: list[Any], tick: Tick) -> None:
        """Does pending work and stores it. The backend is an Engine if it `requires` anything, and else any Backend."""
        raise NotImplementedError

    def covers(self, study: Study, item: Any) -> list[Hashable]:
        """Names for one item of work: its own, then any that it does besides. Work of one name is done once."""
        return []

    def max_work(self, study: Study, layers: int) -> int | None:
        """For a plan: a bound on work that depends on the model's answers. None if it does not."""
        return None


def batches(items: Iterable[T], tick: Tick) -> Iterator[list[T]]:
    """Groups items as they arrive, a few seconds' worth at a time. A failure first hands over what is held."""
    held: list[T] = []
    saved = time.monotonic()
    try:
        for item in items:
            held.append(item)
            tick()
            if time.monotonic() - saved > SAVE_SECONDS:
                yield held
                held, saved = [], time.monotonic()
    except (Exception, KeyboardInterrupt):
        yield held
        raise
    yield held
