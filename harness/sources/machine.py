"""What this machine can hold."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil

from listcount.errors import Unavailable
from listcount.model import Precision

GB = 1e9
BYTES_PER_WEIGHT = {"fp32": 4.0, "bf16": 2.0, "nf4": 0.62}  # nf4 keeps scales, and embeddings in bf16
HEADROOM = 1.05


@dataclass(frozen=True)
class Machine:
    ram: int  # free bytes
    gpus: list[int]  # free bytes on each

    @property
    def precision(self) -> Precision:
        return "bf16" if self.gpus else "fp32"

    def check_fit(self, parameters: float, precision: Precision | None) -> None:
        precision = precision or self.precision
        # accelerate offloads to RAM what the cards cannot hold, but not 4-bit weights.
        free = sum(self.gpus) + (0 if self.gpus and precision == "nf4" else self.ram)
        if (need := memory_needed(parameters, precision)) > free:
            where = "for it" if self.gpus else "and no GPU"
            smaller = "" if precision == "nf4" else ", or choose a smaller --precision"
            raise Unavailable(
                f"it needs {need / GB:.0f} GB of memory in {precision}, and this machine has "
                f"{free / GB:.0f} GB free {where}. Use a larger machine{smaller}."
            )


def memory_needed(parameters: float, precision: Precision) -> float:
    return parameters * BYTES_PER_WEIGHT[precision] * HEADROOM


def free_ram() -> int:
    """Free memory, within the limit of the container if there is one."""
    free = psutil.virtual_memory().available
    limit = Path("/sys/fs/cgroup/memory.max")
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        return min(free, int(text) - psutil.Process().memory_info().rss)
    return free


@cache
def this_machine() -> Machine:
    """Asks torch in a process of its own, so that pytest holds neither torch nor a CUDA context."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "" or version("torch").endswith("+cpu"):
        return Machine(free_ram(), [])  # that takes seconds, and the answer is known
    asked = subprocess.run([sys.executable, "-P", "-m", "listcount.engine.cards"], capture_output=True, text=True)
    if asked.returncode:
        raise Unavailable(f"torch does not start here: {asked.stderr.strip().rpartition(chr(10))[2]}")
    return Machine(free_ram(), json.loads(asked.stdout.splitlines()[-1]))
