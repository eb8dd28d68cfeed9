"""The packed path: greedy decoding in packed batches, with each sequence's own edit and captured states."""

from collections.abc import Iterator

from accelerate.utils.memory import clear_device_cache

from listcount.engine.anatomy import Anatomy
from listcount.engine.attention import Feed, PackedBatch
from listcount.engine.capture import Capture, Stream
from listcount.engine.interventions import editing
from listcount.engine.memory import Limits, fit_limits, out_of_memory
from listcount.engine.runner import forward, on_gpu
from listcount.engine.scheduler import Scheduler
from listcount.engine.sequence import Sequence

KEYS_PER_TOKEN = 32  # bounds the keys that attention gathers at once


class Decoder:
    def __init__(
        self,
        anatomy: Anatomy,
        sequences: list[Sequence],
        limits: Limits | None = None,
        capture: tuple[Stream, ...] = (),
    ) -> None:
        self.anatomy, self.streams, self.gpu = anatomy, capture, on_gpu(anatomy.network)
        longest = max(len(sequence.prompt) for sequence in sequences) + sequences[0].chat_format.usual_budget
        self.scheduler = Scheduler(sequences, limits or fit_limits(anatomy, longest), len(anatomy.blocks))

    def __iter__(self) -> Iterator[Sequence]:
        """Each sequence, as it finishes."""
        while self.scheduler.waiting or self.scheduler.live:
            feeds = self.scheduler.next_batch()
            if self._step(feeds):
                yield from (sequence for sequence in feeds if sequence.done)
            else:
                clear_device_cache(garbage_collection=True)

    def _step(self, feeds: dict[Sequence, Feed]) -> bool:
        """Run one pass and take its tokens. False if it ran out of memory, and a smaller one is worth trying."""
        packed = PackedBatch(
            list(feeds.values()), self.scheduler.cache, KEYS_PER_TOKEN * self.scheduler.tokens, self.gpu
        )
        capture = Capture(self.anatomy, self.streams, packed.reads)
        rows = [(sequence, len(feed.tokens), len(feed.slots)) for sequence, feed in feeds.items()]
        try:
            with editing(self.anatomy, rows), capture.hooked():
                best, picked = forward(self.anatomy.network, packed).max(-1)
        except (RuntimeError, MemoryError) as error:
            if out_of_memory(error) and self.scheduler.shrink():
                return False
            raise
        if not best.isfinite().all():
            raise FloatingPointError("the model's logits are not finite")
        picks, start, captured = picked.tolist(), 0, {}
        for sequence, feed in feeds.items():
            if sequence not in self.scheduler.live:  # the last, with only part of its prompt
                break
            had = len(sequence.tokens)
            self.scheduler.accept(sequence, feed, picks[start : start + feed.reads])
            if self.streams and sequence.position is not None and sequence.position >= had:
                captured[sequence] = start + sequence.position - had
            start += feed.reads
        if captured:
            for sequence, states in zip(captured, capture.states(list(captured.values())), strict=True):
                sequence.states = states
        return True
