"""Choosing the tokens that enter each forward pass, so that no work is done twice.

Prompts run in sorted order, so each shares its longest possible prefix with the one before it. A sequence leaves when
its answer is certain, and a waiting one takes its place. Batches are filled to one size, for which the kernels are
ready. A drafted continuation is fed along with a sequence, and kept only as far as the model's own argmax agrees.
"""

from collections import deque
from dataclasses import replace

import numpy as np

from listcount.engine.attention import Cache, Feed, Slots
from listcount.engine.drafter import DEPTH, copied
from listcount.engine.memory import Limits
from listcount.engine.sequence import Sequence

NO_SLOTS = np.empty(0, dtype=np.int64)


class Scheduler:
    def __init__(self, limits: Limits, layers: int) -> None:
        self.waiting: deque[Sequence] = deque()
        self.live: dict[Sequence, Slots] = {}
        self.layers, self.longest_prompt, self.longest_reply = layers, 0, 0
        self._restart(limits)

    def add(self, sequences: list[Sequence]) -> None:
        self.waiting.extend(sorted(sequences, key=lambda sequence: (sequence.prompt_edit, sequence.prompt)))
        self.longest_prompt = max(self.longest_prompt, *(len(sequence.prompt) for sequence in sequences))
        self.longest_reply = max(self.longest_reply, sequences[0].chat_format.usual_budget)
        if self.cache.size < self.fewest_slots:
            self._restart(self.limits)

    def drop(self, sequences: set[Sequence]) -> None:
        self.waiting = deque(sequence for sequence in self.waiting if sequence not in sequences)
        for sequence in sequences & self.live.keys():
            self.cache.release(self.live.pop(sequence))

    @property
    def fewest_slots(self) -> int:
        """With this many, one sequence can always go on."""
        return 2 * self.longest_prompt + self.longest_reply + 2 * DEPTH

    def shrink(self) -> bool:
        """Halves the batch and the cache, after running out of memory. False if they are at their smallest."""
        if self.limits.tokens <= 1 and self.cache.size <= self.fewest_slots:
            return False
        self._restart(replace(self.limits, tokens=max(self.limits.tokens // 2, 1), slots=self.cache.size // 2))
        return True

    def _restart(self, limits: Limits) -> None:
        """Begins with an empty cache. Live sequences keep their tokens and queue again."""
        self.waiting.extendleft(reversed(self.live))
        self.live.clear()
        self.limits, self.idle = limits, 0
        self.cache = Cache(max(limits.slots, self.fewest_slots), self.layers, limits.spill)
        self.previous: tuple[Sequence | None, Slots] = None, NO_SLOTS  # the last one let in, and its shareable slots

    def next_batch(self) -> dict[Sequence, Feed]:
        if (longest := max((len(sequence.tokens) for sequence in self.live), default=0)) > self.longest_reply:
            self.longest_reply = 2 * longest  # it has outgrown the usual budget, as when a model counts aloud
            if self.cache.size < self.fewest_slots:
                self._restart(replace(self.limits, slots=2 * self.fewest_slots))
        cache = self.cache
        while cache.free < len(self.live):  # evict the newest sequences when the cache is full
            sequence, slots = self.live.popitem()
            cache.release(slots)
            self.waiting.appendleft(sequence)
        feeds, spare, idle = {}, cache.free - len(self.live), self.idle
        for sequence, slots in self.live.items():
            draft = sequence.drafter.draft(sequence.tokens)
            if not draft and idle > 0:  # a copy is less sure, so it takes only room that the last pass did not need
                draft = copied(sequence.tokens, sequence.expected, sequence.prompt)[:idle]
                idle -= len(draft) * (1 + self.limits.read)
            spare -= len(draft := draft[:spare])
            feeds[sequence] = self._feed(slots, sequence.tokens[-1:], draft)
        room = self.limits.tokens - sum(map(self._cost, feeds.values()))
        while self.waiting and room > 0:
            sequence = self.waiting[0]
            before, slots = self.previous
            shared = min(_shared(before, sequence), len(slots)) if before else 0
            tokens, draft = sequence.prompt[shared:] + sequence.tokens, sequence.drafter.draft(sequence.tokens)
            # A quarter of the cache is left for live sequences to grow into.
            if feeds and cache.free - len(tokens) - len(draft) < cache.size // 4:
                break
            held = cache.share(slots[:shared])
            if shared + room < len(sequence.prompt):  # only a part fits, which the next batch reuses
                feeds[sequence] = feed = self._feed(held, tokens[:room], [])
                self.previous = sequence, feed.slots
            else:
                feeds[self.waiting.popleft()] = feed = self._feed(held, tokens, draft[: max(room - len(tokens), 0)])
                self.live[sequence] = feed.slots
                self.previous = sequence, cache.share(feed.slots[: len(sequence.prompt) - 1])
            cache.release(slots)
            room -= self._cost(feed)
        self.idle = room + self.idle - idle
        return feeds

    def _cost(self, feed: Feed) -> int:
        return len(feed.tokens) + self.limits.read * feed.reads

    def _feed(self, held: Slots, tokens: list[int], draft: list[int]) -> Feed:
        slots = np.concatenate([held, self.cache.take(len(tokens) + len(draft))])
        return Feed(tokens + draft, slots, reads=1 + len(draft))

    def accept(self, sequence: Sequence, feed: Feed, picks: list[int]) -> None:
        """Take the model's picks for as long as the draft that was fed agrees with them."""
        for pick, drafted in zip(picks, [*feed.draft, None], strict=True):
            sequence.push(pick)
            if sequence.done or pick != drafted:
                break
        kept = 0 if sequence.done else len(sequence.prompt) + len(sequence.tokens) - 1
        self.cache.release(feed.slots[kept:])
        self.live[sequence] = feed.slots[:kept]
        if sequence.done:
            del self.live[sequence]
            sequence.drafter.learn(sequence.tokens)


def _shared(first: Sequence, second: Sequence) -> int:
    """How many leading tokens have the same keys and values. The last is each sequence's own: it is read and edited."""
    if first.prompt_edit != second.prompt_edit:
        return 0
    most = min(len(first.prompt), len(second.prompt)) - 1
    if first.prompt == second.prompt:
        return most
    return next((at for at in range(most) if first.prompt[at] != second.prompt[at]), most)
