"""The fast decoding path: greedy decoding that does no work twice.

Prompts run in sorted order, so each shares its longest possible prefix with the one before it.
A row leaves when its answer is complete and a waiting one takes its place. Passes are filled to one
size, for which the kernels are ready. A likely continuation is fed along with a row, and kept only
as far as the model's own argmax agrees with it.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from accelerate.utils.memory import clear_device_cache

from listcount.engine.attention import Cache, Feed, Pass, Slots
from listcount.engine.editing import editing
from listcount.engine.forward import forward, on_gpu
from listcount.engine.guess import DEPTH, Guesser
from listcount.engine.memory import Limits, fit_limits, out_of_memory
from listcount.engine.sites import Stream, Watch
from listcount.engine.turn import Turn

NO_SLOTS = np.empty(0, dtype=np.int64)
KEYS_PER_TOKEN = 32  # bounds the keys that attention gathers at once


class Decoder:
    def __init__(
        self, network: Any, turns: list[Turn], limits: Limits | None = None, watch: tuple[Stream, ...] = ()
    ) -> None:
        self.network, self.watch = network, watch
        self.waiting = deque(sorted(turns, key=lambda turn: (_prompt_edit(turn), turn.prompt)))
        self.live: dict[Turn, Slots] = {}
        self.guesser = Guesser()
        self.gpu = on_gpu(network)
        self.longest_prompt = max(len(turn.prompt) for turn in turns)
        self.longest_turn = turns[0].codec.usual_budget
        self._start(limits or fit_limits(network, self.longest_prompt + self.longest_turn))

    @property
    def fewest_slots(self) -> int:
        """With this many, one row can always go on."""
        return 2 * self.longest_prompt + self.longest_turn + 2 * DEPTH

    def __iter__(self) -> Iterator[Turn]:
        """Each turn, as it finishes."""
        while self.waiting or self.live:
            feeds = self._plan()
            if self._step(feeds):
                yield from (turn for turn in feeds if turn.done)
                if (longest := max((len(turn.tokens) for turn in self.live), default=0)) > self.longest_turn:
                    self._make_room(2 * longest)
            else:
                self._start(Limits(self.tokens // 2, self.cache.size // 2))
                clear_device_cache(garbage_collection=True)

    def _make_room(self, longest_turn: int) -> None:
        """For replies that have outgrown the usual budget, as when a model counts aloud."""
        self.longest_turn = longest_turn
        if self.cache.size < self.fewest_slots:
            self._start(Limits(self.tokens, 2 * self.fewest_slots))

    def _start(self, limits: Limits) -> None:
        """Begin with an empty cache. Rows under way keep their tokens and queue again."""
        self.waiting.extendleft(reversed(self.live))
        self.live.clear()
        self.tokens = max(limits.tokens, 1)
        self.cache = Cache(max(limits.slots, self.fewest_slots), len(self.network.model.layers))
        self.previous: tuple[Turn | None, Slots] = None, NO_SLOTS  # the last row let in, and its shareable slots

    def _plan(self) -> dict[Turn, Feed]:
        cache = self.cache
        while cache.free < len(self.live):  # the youngest rows make way
            turn, slots = self.live.popitem()
            cache.release(slots)
            self.waiting.appendleft(turn)
        feeds, spare = {}, cache.free - len(self.live)
        for turn, slots in self.live.items():
            guess = self.guesser.guess(turn.tokens)[:spare]
            spare -= len(guess)
            feeds[turn] = self._feed(slots, turn.tokens[-1:], guess)
        room = self.tokens - sum(len(feed.tokens) for feed in feeds.values())
        while self.waiting and room > 0:
            turn = self.waiting[0]
            before, slots = self.previous
            shared = min(_shared(before, turn), len(slots)) if before else 0
            tokens, guess = turn.prompt[shared:] + turn.tokens, self.guesser.guess(turn.tokens)
            # A quarter of the cache is left for live rows to grow into.
            if feeds and cache.free - len(tokens) - len(guess) < cache.size // 4:
                break
            held = cache.share(slots[:shared])
            if shared + room < len(turn.prompt):  # it waits on, and will share this much with itself
                feeds[turn] = feed = self._feed(held, tokens[:room], [])
                self.previous = turn, feed.slots
            else:
                feeds[self.waiting.popleft()] = feed = self._feed(held, tokens, guess[: max(room - len(tokens), 0)])
                self.live[turn] = feed.slots
                self.previous = turn, cache.share(feed.slots[: len(turn.prompt) - 1])
            cache.release(slots)
            room -= len(feed.tokens)
        return feeds

    def _feed(self, held: Slots, tokens: list[int], guess: list[int]) -> Feed:
        slots = np.concatenate([held, self.cache.take(len(tokens) + len(guess))])
        return Feed(tokens + guess, slots, reads=1 + len(guess))

    def _step(self, feeds: dict[Turn, Feed]) -> bool:
        """Run one pass and take its tokens. False if it ran out of memory, and a smaller one is worth trying."""
        packed = Pass(list(feeds.values()), self.cache, KEYS_PER_TOKEN * self.tokens, self.gpu)
        watch = Watch(self.network, self.watch, packed.reads)
        try:
            with editing(self.network, feeds), watch.hooked():
                best, picked = forward(self.network, packed).max(-1)
        except (RuntimeError, MemoryError) as error:
            if out_of_memory(error) and (self.tokens > 1 or self.cache.size > self.fewest_slots):
                return False
            raise
        if not best.isfinite().all():
            raise FloatingPointError("the model's logits are not finite")
        picks, start, watched = picked.tolist(), 0, {}
        for turn, feed in feeds.items():
            if turn not in self.live:  # the last, with only part of its prompt
                break
            had = len(turn.tokens)
            self._accept(turn, feed, picks[start : start + feed.reads])
            if self.watch and turn.position is not None and turn.position >= had:
                watched[turn] = start + turn.position - had
            start += feed.reads
        if watched:
            for turn, states in zip(watched, watch.states(list(watched.values())), strict=True):
                turn.states = states
        return True

    def _accept(self, turn: Turn, feed: Feed, picks: list[int]) -> None:
        """Take the model's picks for as long as the guess that was fed agrees with them."""
        guess = feed.tokens[len(feed.tokens) - feed.reads + 1 :]
        for pick, guessed in zip(picks, [*guess, None], strict=True):
            turn.push(pick)
            if turn.done or pick != guessed:
                break
        kept = 0 if turn.done else len(turn.prompt) + len(turn.tokens) - 1
        self.cache.release(feed.slots[kept:])
        self.live[turn] = feed.slots[:kept]
        if turn.done:
            del self.live[turn]
            self.guesser.learn(turn.tokens)


def _prompt_edit(turn: Turn) -> str:
    """The edit that reaches the prompt before its last token, if any."""
    return turn.edit.key if turn.edit and turn.edit.everywhere else ""


def _shared(first: Turn, second: Turn) -> int:
    """How many leading tokens have the same keys and values. The last is each row's own: it is read and edited."""
    if _prompt_edit(first) != _prompt_edit(second):
        return 0
    most = min(len(first.prompt), len(second.prompt)) - 1
    if first.prompt == second.prompt:
        return most
    return next((at for at in range(most) if first.prompt[at] != second.prompt[at]), most)
