"""The lists that every model is asked to count."""

import hashlib
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, islice

from listcount.protocol.schema import WORDS, Protocol


@dataclass(frozen=True)
class Prompt:
    condition: str
    length: int
    index: int
    items: str
    ask: str
    text: str  # the user turn

    @classmethod
    def of(
        cls, protocol: Protocol, condition: str, length: int, index: int, items: str, ask: str = "default"
    ) -> "Prompt":
        return cls(condition, length, index, items, ask, getattr(protocol.asks, ask).replace("{list}", items))


@dataclass(frozen=True)
class PromptSet:
    """A user's Prompts, with its wording and pool filled in."""

    name: str  # CLAIM.ARGUMENT
    wording: str
    condition: str
    pool: tuple[str, ...]
    separator: str
    lengths: tuple[int, ...]

    @property
    def argument(self) -> str:
        return self.name.rpartition(".")[2]

    def prompts(self, seed: int, size: int) -> list[Prompt]:
        """From a shipped pool, these are the lattice's own lists."""
        return [
            prompt
            for length in self.lengths
            for prompt in _cell(self.pool, seed, self.condition, length, size, self.name, self.wording, self.separator)
        ]


def lattice(
    protocol: Protocol,
    size: int,
    pools: dict[str, list[str]] | None = None,
    lengths: Iterable[int] | None = None,
    ask: str = "default",
) -> list[Prompt]:
    """`size` lists for each condition and length. A larger size extends a smaller one."""
    return [
        prompt
        for condition, pool in (pools or protocol.pools).items()
        for length in lengths or protocol.lengths
        for prompt in _cell(tuple(pool), protocol.seed, condition, length, size, ask, getattr(protocol.asks, ask))
    ]


@lru_cache(1024)  # many prompt sets share their cells
def _cell(
    pool: tuple[str, ...],
    seed: int,
    condition: str,
    length: int,
    size: int,
    ask: str,
    wording: str,
    separator: str = " ",
) -> list[Prompt]:
    lists = (separator.join(_draw(pool, length, seed, condition, length, index)) for index in range(size))
    return [
        Prompt(condition, length, at, items, ask, wording.replace("{list}", items)) for at, items in enumerate(lists)
    ]


def word_lists(
    protocol: Protocol, size: int, lengths: Iterable[int] | None = None, ask: str = "default"
) -> list[Prompt]:
    """The lattice's lists of common words."""
    return lattice(protocol, size, {WORDS: protocol.pools[WORDS]}, lengths, ask)


def multi_word_lists(protocol: Protocol, size: int) -> list[Prompt]:
    settings, prompts = protocol.multi_word, []
    for length in settings.lengths:
        for index in range(size * settings.lists_per_size):
            pool, count = protocol.pools[WORDS], length * settings.words
            drawn = _draw(pool, min(count, len(pool)), protocol.seed, "multi_word", length, index)
            words = list(islice(cycle(drawn), count))  # from a small pool, words come again in other items
            items = ", ".join(" ".join(words[at::length]) for at in range(length))
            prompts.append(Prompt.of(protocol, "multi_word", length, index, items))
    return prompts


def _draw(pool: Sequence[str], count: int, *seed: object) -> list[str]:
    """Sample without repeats. A hash gives the same draw on every Python and numpy version."""
    left = list(pool)
    numbers = struct.unpack(f">{count}Q", hashlib.shake_256("/".join(map(str, seed)).encode()).digest(8 * count))
    return [left.pop(number % len(left)) for number in numbers]
