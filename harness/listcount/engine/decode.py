"""The packed path: greedy decoding in packed batches, with each sequence's own edit and captured states."""

from collections import deque
from collections.abc import Iterator
from itertools import accumulate

import torch
from accelerate.utils.memory import clear_device_cache
from torch import Tensor
from transformers import RepetitionPenaltyLogitsProcessor

from listcount.engine.anatomy import Anatomy
from listcount.engine.attention import Feed, PackedBatch
from listcount.engine.capture import STREAMS, Capture, Stream
from listcount.engine.drafter import Drafter
from listcount.engine.interventions import editing
from listcount.engine.memory import Limits, fit_limits, out_of_memory
from listcount.engine.runner import forward, greedy, on_gpu
from listcount.engine.scheduler import Scheduler
from listcount.engine.sequence import Sequence
from listcount.sharing import wait_for


class Decoder:
    """Sequences can be handed in at any time, and join the passes of those that are under way."""

    def __init__(self, anatomy: Anatomy, limits: Limits | None = None) -> None:
        self.anatomy, self.limits, self.gpu = anatomy, limits, on_gpu(anatomy.network)
        self.scheduler: Scheduler | None = None  # while there is work, since it holds the cache
        self.arrived: list[list[Sequence]] = []  # since the last pass
        self.outboxes: dict[Sequence, deque[Sequence]] = {}  # where each goes when it is done

    def decode(self, sequences: list[Sequence], capture: tuple[Stream, ...] = ()) -> Iterator[Sequence]:
        """Each sequence, as it finishes."""
        finished: deque[Sequence] = deque()
        drafter = Drafter()
        for sequence in sequences:
            sequence.streams, sequence.drafter, self.outboxes[sequence] = capture, drafter, finished
        self.arrived.append(sequences)
        try:
            for _ in sequences:
                while not finished:
                    wait_for(self.step)
                yield finished.popleft()
        finally:
            abandoned = {sequence for sequence in sequences if self.outboxes.pop(sequence, None) is not None}
            self.arrived = [others for others in self.arrived if others is not sequences]
            if not self.outboxes:
                self.scheduler = None
            elif abandoned and self.scheduler:
                self.scheduler.drop(abandoned)

    def step(self) -> None:
        """One pass, or an attempt at one. If it runs out of memory, the next is smaller."""
        if not self.scheduler:
            longest = max(max(len(one.prompt) for one in its) + its[0].chat_format.usual_budget for its in self.arrived)
            self.scheduler = Scheduler(self.limits or fit_limits(self.anatomy, longest), len(self.anatomy.blocks))
        while self.arrived:
            self.scheduler.add(self.arrived.pop(0))
        try:
            self._pass(self.scheduler)
            return
        except (RuntimeError, MemoryError) as error:
            if not (out_of_memory(error) and self.scheduler.shrink()):
                raise
        clear_device_cache(garbage_collection=True)  # only now has the traceback let go of the pass

    def _pass(self, scheduler: Scheduler) -> None:
        feeds = scheduler.next_batch()
        packed = PackedBatch(list(feeds.values()), scheduler.cache, scheduler.limits.keys, self.gpu)
        ends = accumulate(feed.reads for feed in feeds.values())
        # The last sequence may have only a part of its prompt in this pass, and then nothing of it is read.
        reads = {
            one: range(end - feeds[one].reads, end)
            for one, end in zip(feeds, ends, strict=True)
            if one in scheduler.live
        }
        watched = {read: at for at, read in enumerate(read for one in reads if one.streams for read in reads[one])}
        streams = tuple(stream for stream in STREAMS if any(stream in sequence.streams for sequence in reads))
        capture = Capture(self.anatomy, streams, packed.reads[list(watched)])
        rows = [(sequence, len(feed.tokens), len(feed.slots)) for sequence, feed in feeds.items()]
        with editing(self.anatomy, rows), capture.hooked():
            logits = forward(self.anatomy.network, packed)
        picks, captured = greedy(logits).tolist(), {}
        for sequence, own in reads.items():
            had, feed, span = len(sequence.tokens), feeds[sequence], slice(own.start, own.stop)
            scheduler.accept(
                sequence, feed, picks[span] if sequence.penalty == 1 else _penalised(sequence, feed, logits[span])
            )
            if sequence.streams and sequence.position is not None and sequence.position >= had:
                captured[sequence] = watched[own[sequence.position - had]]
            if sequence.done:
                self.outboxes.pop(sequence).append(sequence)
        for sequence, states in zip(captured, capture.states(list(captured.values())) if captured else (), strict=True):
            sequence.states = states[[streams.index(stream) for stream in sequence.streams]]


def _penalised(sequence: Sequence, feed: Feed, logits: Tensor) -> list[int]:
    """The pick at each of its reads, under its repetition penalty."""
    seen = torch.tensor([sequence.prompt + sequence.tokens + feed.draft], device=logits.device)
    penalise, first = RepetitionPenaltyLogitsProcessor(float(sequence.penalty)), seen.shape[1] - len(feed.draft)
    return [int(penalise(seen[:, : first + at], row[None].float()).argmax()) for at, row in enumerate(logits)]
