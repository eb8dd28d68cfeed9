"""What a recipe is."""

import time
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from listcount.prompts.lattice import Prompt, lattice, word_lists
from listcount.prompts.protocol import WORDS, Protocol
from listcount.store.files import digest
from listcount.store.store import Shelf

if TYPE_CHECKING:
    from listcount.engine.engine import Engine

T = TypeVar("T")
SAVE_SECONDS = 3  # how long finished work may wait to be saved, past the end of a pass
Tick = Callable[[], None]  # called once for each unit of work done


@dataclass(frozen=True)
class Study:
    """What this run asks of every model."""

    protocol: Protocol
    size: int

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


@dataclass(frozen=True)
class Recipe:
    """How one kind of evidence is made and read. A claim orders it by using the fixture of the same name."""

    read: Callable[[Shelf, Study], Any]
    # The work still to do, once the recipes that it needs are complete; and doing it.
    todo: Callable[[Shelf, Study], list[Any]] = lambda shelf, study: []
    make: Callable[["Engine", Shelf, Study, list[Any], Tick], None] | None = None
    needs: tuple[str, ...] = ()
    insides: bool = True  # whether it needs the fast path
    way: str = ""  # how it puts its prompts, if not in the usual way
    most: Callable[[Study, int], int] | None = None  # a bound on `todo` by layer count, before its needs are done
    gated: bool = True  # false if no verdict reads its answers, so that they need not be readable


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
