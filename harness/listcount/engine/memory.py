"""How large a pass and the cache may be, given the memory that is free."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from accelerate.utils.memory import should_reduce_batch_size

from listcount.backends.machine import free_ram
from listcount.engine.anatomy import Anatomy
from listcount.errors import Unavailable

# Past these, a device is no faster: tokens in a pass, and full-length rows in the cache.
ENOUGH = {"cpu": (512, 64), "cuda": (8192, 512)}
CPU_CACHE = 400_000_000  # bytes, or a quarter of the weights if that is more; RAM is shared with everything else


@dataclass(frozen=True)
class Limits:
    tokens: int  # fed in one pass
    slots: int  # held in the cache


def out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(should_reduce_batch_size(error))


@contextmanager
def enough_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if out_of_memory(error):
            raise Unavailable("it ran out of memory. Use a larger machine, or choose a smaller --precision.") from None
        raise


def fit_limits(anatomy: Anatomy, longest_row: int) -> Limits:
    """Half of the free memory goes to the cache, and a quarter to the activations of a pass."""
    network = anatomy.network
    vocabulary, width = network.config.get_text_config().vocab_size, network.dtype.itemsize
    gpus = {weight.device.index for weight in network.parameters() if weight.is_cuda}
    torch.cuda.empty_cache()
    free = min(torch.cuda.mem_get_info(gpu)[0] for gpu in gpus) if gpus else free_ram()
    per_slot = anatomy.slot_bytes // max(len(gpus), 1)
    per_token = (40 * anatomy.shape[-1] + 2 * vocabulary) * width
    tokens, rows = ENOUGH["cuda" if gpus else "cpu"]
    cache = free // 2 if gpus else min(free // 2, max(CPU_CACHE, network.get_memory_footprint() // 4))
    return Limits(max(1, min(tokens, free // 4 // per_token)), min(rows * longest_row, cache // per_slot))
