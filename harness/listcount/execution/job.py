"""Running one model's experiments in a worker process, which alone holds the model."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from pydantic import BaseModel
from tqdm import tqdm

from listcount.backends.checkpoints import Weights
from listcount.backends.shape import Shape
from listcount.errors import Unavailable, one_line
from listcount.experiments.experiment import Study
from listcount.judging.needs import Needs
from listcount.model import Model
from listcount.paths import own_environment
from listcount.store.records import Variant


class Job(BaseModel):
    name: str = ""
    model: Model
    weights: Weights | None = None  # None for a served model
    tokenizer: Path | None = None  # its folder, if not that of the weights
    adapter: Weights | None = None  # if it is kept apart from them
    memory: float = 0  # the bytes that its weights take
    shape: Shape | None = None  # None if it cannot be streamed
    limit: int | None = None  # of --memory
    variant: Variant
    store: Path
    store_name: str
    needs: Needs | None = None  # to leave out an experiment whose premise turns out to fail
    old_stores: list[str] = []
    study: Study
    experiments: list[str]  # with none, it only tries the tokenizer and reviews the old stores


class JobFailed(Exception):
    """The worker crashed or was killed. What it had saved is kept."""


class JobStopped(JobFailed):
    """The worker was asked to stop."""


ENDINGS: dict[str, type[Exception]] = {"unavailable": Unavailable, "failed": JobFailed, "stopped": JobStopped}
STOPPED = "its process was told to stop. Finished answers are kept."


def run_job(job: Job, workers: set[subprocess.Popen[bytes]], environment: Mapping[str, str] = {}) -> None:
    """While it runs, the worker is in `workers`, so that another thread can stop it."""
    name, task = job.name, f"loading in {job.variant.precision}" if job.experiments else "trying its tokenizer"
    tqdm.write(f"{name}: {task if job.weights else 'asking its server'}", sys.stderr)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        command = [sys.executable, "-P", "-m", "listcount.execution.worker"]
        variables = {**own_environment(), **environment}
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=variables) as worker:
            assert worker.stdin
            assert worker.stdout
            workers.add(worker)
            try:
                with suppress(BrokenPipeError):  # it died before reading, and its exit status says how
                    os.write(worker.stdin.fileno(), f"{job.model_dump_json()}\n".encode())
                _follow(name, worker.stdout)
                worker.wait()
            finally:
                worker.terminate()
                workers.discard(worker)
        if worker.returncode < 0:
            cause = signal.Signals(-worker.returncode).name
            hint = ", most often for lack of memory" if cause == "SIGKILL" else ""
            failure = JobStopped if cause in ("SIGTERM", "SIGINT") else JobFailed
            raise failure(f"its process was ended by {cause}{hint}. Finished answers are kept.")
        if worker.returncode:
            log.seek(0)
            lines = log.read().strip().splitlines() or [f"exit status {worker.returncode}"]
            if lines[-1] == "KeyboardInterrupt":  # before it could say so
                raise JobStopped(STOPPED)
            print(*lines[-30:], sep="\n", file=sys.stderr)
            raise JobFailed(f"its process failed with {one_line(lines[-1])}")


def _follow(name: str, events: IO[bytes]) -> None:
    """One bar counts the prompts of all the experiments that run together."""
    bar, running = None, []
    try:
        for kind, *details in map(json.loads, events):
            if kind in ENDINGS:
                raise ENDINGS[kind](*details or [STOPPED])
            if kind == "note":
                tqdm.write(f"{name}: {details[0]}", file=sys.stderr)
            elif kind == "start":
                running.append(details[0])
                if bar is None:
                    pause = 0.2 if sys.stderr.isatty() else 15  # a CI log keeps every redraw
                    bar = tqdm(
                        desc=f"{name}: {details[0]}", total=details[1], unit="prompt", mininterval=pause, smoothing=0
                    )
                else:
                    bar.total += details[1]
            elif kind == "end":
                running.remove(details[0])
            if bar is not None and running:
                bar.set_description(
                    f"{name}: {running[0]}" + f" and {len(running) - 1} more" * bool(running[1:]), False
                )
                bar.update(kind == "tick")
            elif bar is not None:
                bar.close()
                bar = None
    finally:
        if bar is not None:
            bar.close()
