"""The lists that every model is asked to count."""

import hashlib
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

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
        prompts = []
        for length, index in product(self.lengths, range(size)):
            items = self.separator.join(_draw(list(self.pool), length, seed, self.condition, length, index))
            prompts.append(
                Prompt(self.condition, length, index, items, self.name, self.wording.replace("{list}", items))
            )
        return prompts


def lattice(
    protocol: Protocol,
    size: int,
    pools: dict[str, list[str]] | None = None,
    lengths: Iterable[int] | None = None,
    ask: str = "default",
) -> list[Prompt]:
    """`size` lists for each condition and length. A larger size extends a smaller one."""
    return [
        Prompt.of(
            protocol,
            condition,
            length,
            index,
            " ".join(_draw(pool, length, protocol.seed, condition, length, index)),
            ask,
        )
        for condition, pool in (pools or protocol.pools).items()
        for length in lengths or protocol.lengths
        for index in range(size)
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
            words = _draw(protocol.pools[WORDS], length * settings.words, protocol.seed, "multi_word", length, index)
            items = ", ".join(" ".join(words[at::length]) for at in range(length))
            prompts.append(Prompt.of(protocol, "multi_word", length, index, items))
    return prompts


def _draw(pool: list[str], count: int, *seed: object) -> list[str]:
    """Sample without repeats. A hash gives the same draw on every Python and numpy version."""
    left = list(pool)
    numbers = struct.unpack(f">{count}Q", hashlib.shake_256("/".join(map(str, seed)).encode()).digest(8 * count))
    return [left.pop(number % len(left)) for number in numbers]
