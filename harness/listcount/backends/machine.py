"""What this machine can hold."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from listcount.backends.shape import Shape
from listcount.errors import Unavailable
from listcount.model import Precision
from listcount.paths import own_environment

GB = 1e9
BYTES_PER_WEIGHT = {"fp32": 4.0, "bf16": 2.0, "fp16": 2.0, "nf4": 2.0}  # as streamed, which rounds to nf4 on the way
HEADROOM = 1.05
RESERVE = 4 * GB  # a model has a GPU to itself if this much is left beside the weights, for the cache and a pass
# nf4 leaves the input and output embeddings in bf16. Up to each size of model, the most weights that those
# two hold in the Qwen, Llama, Gemma, Mistral and OLMo families.
EMBEDDINGS = {1e9: 0.32e9, 5e9: 0.68e9, 10e9: 1.25e9, 40e9: 1.56e9, 100e9: 2.5e9, float("inf"): 4.3e9}
FILL = 0.9  # device_map="auto" takes this share of a GPU for 4-bit weights, and this share again of a lone GPU
STREAM_SHARE = 0.85  # of the free memory, which streaming fills; the rest is for the allocator and the system
CACHE_SHARE = 0.75  # of the memory that streaming leaves
LEAST_TO_STREAM = 1.2  # times the weights that are in flight


@dataclass(frozen=True)
class Machine:
    ram: int  # free bytes
    gpus: list[int]  # free bytes on each
    most_to_stream: int | None = None  # where `within` has set it

    @property
    def precision(self) -> Precision:
        return "bf16" if self.gpus else "fp32"

    def within(self, limit: int | None) -> "Machine":
        """--memory applies to each GPU, or with none to RAM."""
        if not limit:
            return self
        ram, gpus = self.ram if self.gpus else min(self.ram, limit), [min(free, limit) for free in self.gpus]
        return Machine(ram, gpus, min(limit, self.to_stream))

    def holds(self, parameters: float, precision: Precision) -> bool:
        """Whether all the weights can stay on the device that computes."""
        try:
            Machine(0 if self.gpus else self.ram, self.gpus).check_fit(parameters, precision)
        except Unavailable:
            return False
        return True

    @property
    def to_stream(self) -> int:
        """The memory that a streamed model gets: on the GPU with the most, or else in RAM."""
        return self.most_to_stream or int(STREAM_SHARE * max(self.gpus, default=self.ram))

    def check_runs(self, parameters: float, precision: Precision | None, shape: Shape | None) -> None:
        """`shape` is None for a model that cannot be streamed."""
        precision = precision or self.precision
        if not shape:
            self.check_fit(parameters, precision)
        elif not self.holds(parameters, precision):
            check_room_to_stream(shape.in_flight * BYTES_PER_WEIGHT[precision], self.to_stream)

    def check_fit(self, parameters: float, precision: Precision | None) -> None:
        precision = precision or self.precision
        # accelerate offloads to RAM what the GPUs cannot hold, but not 4-bit weights.
        free = sum(self.gpus) + (0 if self.gpus and precision == "nf4" else self.ram)
        if (need := memory_needed(parameters, precision)) > free:
            where = "for it" if self.gpus else "and no GPU"
            smaller = "" if precision == "nf4" else ", or choose a smaller --precision"
            raise Unavailable(
                f"it needs {need / GB:.0f} GB of memory in {precision}, and this machine has "
                f"{free / GB:.0f} GB free {where}. Use a larger machine{smaller}."
            )
        spread = precision == "nf4" and len(self.gpus) > 1 and need + RESERVE > max(self.gpus)
        if spread and not _spreads_over(parameters, self.gpus):
            gpus = " + ".join(f"{gpu / GB:.0f}" for gpu in self.gpus)
            raise Unavailable(
                f"it needs {need / GB:.0f} GB of memory in nf4, and transformers cannot spread it over GPUs with "
                f"{gpus} GB free. Put the largest GPU last in CUDA_VISIBLE_DEVICES, or use a larger machine."
            )


def check_room_to_stream(in_flight: float, room: int) -> None:
    if (least := LEAST_TO_STREAM * in_flight) > room:
        raise Unavailable(
            f"even streamed, it needs {least / GB:.3g} GB of memory, and it has {room / GB:.3g} GB. "
            "Raise --memory, use a larger machine, or choose a smaller --precision."
        )


def memory_needed(parameters: float, precision: Precision) -> float:
    """The free bytes that loading takes. In nf4, the margin that transformers demands also holds the scales."""
    if precision == "nf4":
        return _nf4_sizes(parameters)[0] / FILL**2
    return parameters * BYTES_PER_WEIGHT[precision] * HEADROOM


def _nf4_sizes(parameters: float) -> tuple[float, float]:
    """The bytes of the model as transformers counts them, and of its largest layer: one of the two embeddings."""
    embeddings = min(parameters, next(most for size, most in EMBEDDINGS.items() if parameters <= size))
    return 0.502 * (parameters - embeddings) + 2 * embeddings, embeddings  # a little over 4 bits, for norms and biases


def _spreads_over(parameters: float, gpus: list[int]) -> bool:
    """device_map="auto" gives no GPU but the last much more than an even share, however large it is."""
    size, largest = _nf4_sizes(parameters)
    first, *others = (FILL * min(gpu, size / len(gpus) + 1.25 * largest) for gpu in gpus[:-1])
    # The first GPU keeps room for the largest layer, and stays empty unless it can also take the input embedding.
    room = (first - largest if first >= 2 * largest else 0) + sum(others) + FILL * gpus[-1]
    return size * (1 + 0.02 * (len(gpus) - 1)) <= room  # a block, about 2% of the model, is not split between GPUs


def free_ram() -> int:
    """Free memory, within the limits of a container or a cluster's job."""
    return max(0, min([psutil.virtual_memory().available, *_free_in_cgroups()]))


def _free_in_cgroups() -> Iterator[int]:
    """What is left under each limit on this process's cgroup or on one above it, in version 1 or 2."""
    own, listing = psutil.Process().memory_info().rss, Path("/proc/self/cgroup")
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit, used = ("memory.limit_in_bytes", "total_rss") if controllers else ("memory.max", "anon")
        path = Path(group.lstrip("/"))
        for folder in (Path("/sys/fs/cgroup") / controllers / level for level in (path, *path.parents)):
            held = own
            with suppress(OSError, KeyError):  # what all of its processes hold, less the file cache, which gives way
                held = max(own, int(dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))[used]))
            with suppress(OSError, ValueError):  # this level is not mounted, or its limit is "max"
                yield int((folder / limit).read_text()) - held


@cache
def this_machine() -> Machine:
    """Asks torch in a process of its own, so that pytest holds neither torch nor a CUDA context."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "" or version("torch").endswith("+cpu"):
        return Machine(free_ram(), [])  # that takes seconds, and the answer is known
    return Machine(free_ram(), ask_torch("gpus"))


def ask_torch(module: str, *arguments: str) -> Any:
    """What one of the engine's programs prints."""
    command = [sys.executable, "-P", "-m", f"listcount.engine.{module}", *arguments]
    asked = subprocess.run(command, capture_output=True, text=True, env=own_environment())
    if asked.returncode:
        raise Unavailable(f"torch does not start here: {asked.stderr.strip().rpartition(chr(10))[2]}")
    return json.loads(asked.stdout.splitlines()[-1])
