"""`pytest claims/` as a user runs it: wall time, and the peak resident memory of all its processes."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil


def pytest(folder: str, *options: str, private: bool = False) -> tuple[float, float]:
    """Seconds and GB. `private` leaves out mapped files, which the system takes back when it needs the memory."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "claims/",
        f"--evidence={folder}/evidence",
        f"--out={folder}/out",
        *options,
    ]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        command, cwd=Path(__file__).parents[1], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            with suppress(psutil.Error):
                used = [process.memory_info() for process in (run, *run.children(recursive=True))]
                peak = max(peak, sum(its.rss - (its.shared if private else 0) for its in used))
            time.sleep(0.1)
    if run.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, peak / 1e9


def workers(model: str) -> Iterator[str]:
    for options in (["-n", "0"], ["-n", "4"]):
        with tempfile.TemporaryDirectory() as folder:
            (cold, peak), (warm, _) = (pytest(folder, f"--models={model}", "--size=1", *options) for _ in range(2))
        yield f"every claim at size 1, {' '.join(options)}: cold {cold:.1f} s and {peak:.2f} GB, warm {warm:.1f} s"


def growth(model: str) -> Iterator[str]:
    for size in (2, 20):
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = pytest(folder, f"--models={model}", f"--size={size}", "-k", "test_parity_drop[")
        yield f"one claim on {65 * size} prompts: {seconds:.1f} s, {peak:.2f} GB"
