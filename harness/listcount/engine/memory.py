"""How large a pass and the cache may be, given the memory that is free."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import torch
from accelerate.utils.memory import should_reduce_batch_size

from listcount.backends.machine import CACHE_SHARE, Machine, free_ram
from listcount.backends.shape import Shape
from listcount.engine.anatomy import Anatomy
from listcount.engine.gpus import free_on_gpus
from listcount.errors import Broken, Unavailable
from listcount.model import Precision

# Past these, a device is no faster: tokens in a pass, and full-length rows in the cache.
ENOUGH = {"cpu": (512, 64), "cuda": (8192, 512)}
CPU_CACHE = 400_000_000  # bytes, or a quarter of the weights if that is more; RAM is shared with everything else
OVERFLOW = (
    "its activations overflow fp16, as Gemma 2's do. Run with --precision=fp32, or with bf16 on a card that has it."
)
KEYS_PER_TOKEN = 32  # bounds the keys that attention gathers at once
LONG_ROW = 2000  # tokens; only with rows like these does the cache of a streamed model limit its passes
ACTIVATIONS = 40  # the most values that a block holds for one token, in units of the residual


@dataclass(frozen=True)
class Limits:
    tokens: int  # fed in one pass
    slots: int  # held in the cache
    read: int = 0  # how many tokens' worth of memory the logits of one take
    most_keys: int = 2**62
    spill: bool = False  # whether the cache is kept in RAM, and not on the GPU

    @property
    def keys(self) -> int:
        """Those that attention gathers at once."""
        return min(KEYS_PER_TOKEN * self.tokens, self.most_keys)


class Room(NamedTuple):
    """The memory that a model may take on the device that computes."""

    bytes: float = math.inf
    streamed: bool = False


def room_for(shape: Shape | None, precision: Precision, limit: int | None) -> Room:
    machine = Machine(free_ram(), free_on_gpus()).within(limit)
    if shape and not machine.holds(shape.parameters, precision):
        return Room(machine.to_stream, streamed=True)
    return Room(limit * max(len(machine.gpus), 1) if limit else math.inf)


def out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(should_reduce_batch_size(error))


@contextmanager
def explained(precision: str) -> Iterator[None]:
    """Turns running out of memory, or of a number's range, into advice."""
    try:
        yield
    except Exception as error:
        if out_of_memory(error):
            raise Unavailable("it ran out of memory. Give a lower --memory, so that it is streamed in less.") from None
        if isinstance(error, FloatingPointError) and precision == "fp16":
            raise Broken(OVERFLOW) from None
        raise


def fit_limits(anatomy: Anatomy, longest_row: int) -> Limits:
    """Half of the free memory goes to the cache, and a quarter to the activations of a pass."""
    network = anatomy.network
    vocabulary, width = network.config.get_text_config().vocab_size, network.dtype.itemsize
    per_token, per_read = ACTIVATIONS * anatomy.shape[-1] * width, 2 * vocabulary * width
    if stream := getattr(network, "stream", None):  # each pass reads all the weights, so it takes all that it can
        keys = stream.spare // 20 // (3 * anatomy.slot_bytes // len(anatomy.blocks))
        tokens, slots = int(0.2 * stream.spare / per_token), int(CACHE_SHARE * stream.spare / anatomy.slot_bytes)
        in_ram = min(free_ram() // 2 // anatomy.slot_bytes, slots * len(anatomy.blocks) // 2)
        spill = network.device.type == "cuda" and longest_row > LONG_ROW and in_ram > 2 * slots
        return Limits(max(tokens, 1), in_ram if spill else slots, math.ceil(per_read / per_token), keys, spill)
    gpus = {weight.device.index for weight in network.parameters() if weight.is_cuda}
    torch.cuda.empty_cache()
    free, cards = min(torch.cuda.mem_get_info(gpu)[0] for gpu in gpus) if gpus else free_ram(), max(len(gpus), 1)
    free = int(min(free, (getattr(network, "room", math.inf) - network.get_memory_footprint()) / cards))
    tokens, rows = ENOUGH["cuda" if gpus else "cpu"]
    cache = free // 2 if gpus else min(free // 2, max(CPU_CACHE, network.get_memory_footprint() // 4))
    tokens = max(1, min(tokens, free // 4 // (per_token + per_read)))
    return Limits(tokens, min(rows * longest_row, cache * cards // anatomy.slot_bytes))
