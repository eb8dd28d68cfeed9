"""Running one model's recipes in a child process, which alone holds the model."""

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

from listcount.errors import Unavailable, one_line
from listcount.model import Model
from listcount.recipes.recipe import Study
from listcount.sources.weights import Weights
from listcount.store.records import Variant


class Job(BaseModel):
    model: Model
    weights: Weights | None = None  # None for a served model
    tokenizer: Path | None = None  # its folder, if not that of the weights
    memory: float = 0  # the bytes that its weights take
    variant: Variant
    store: Path
    shelf: str
    old_shelves: list[str] = []
    study: Study
    recipes: list[str]  # with none, it only tries the tokenizer and reviews the old shelves


class JobFailed(Exception):
    """The child crashed or was killed. What it had saved is kept."""


class JobStopped(JobFailed):
    """The child was asked to stop."""


ENDINGS: dict[str, type[Exception]] = {"unavailable": Unavailable, "failed": JobFailed, "stopped": JobStopped}
STOPPED = "its process was told to stop. Finished answers are kept."


def run(name: str, job: Job, children: set[subprocess.Popen[bytes]], environment: Mapping[str, str] = {}) -> None:
    """While it runs, the child is in `children`, so that another thread can stop it."""
    task = f"loading in {job.variant.precision}" if job.recipes else "trying its tokenizer"
    tqdm.write(f"{name}: {task if job.weights else 'asking its server'}", sys.stderr)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        command, variables = [sys.executable, "-P", "-m", "listcount.recipes.child"], {**os.environ, **environment}
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=variables) as child:
            assert child.stdin
            assert child.stdout
            children.add(child)
            try:
                with suppress(BrokenPipeError):  # it died before reading, and its exit status says how
                    os.write(child.stdin.fileno(), f"{job.model_dump_json()}\n".encode())
                _follow(name, child.stdout)
                child.wait()
            finally:
                child.terminate()
                children.discard(child)
        if child.returncode < 0:
            cause = signal.Signals(-child.returncode).name
            hint = ", most often for lack of memory" if cause == "SIGKILL" else ""
            failure = JobStopped if cause in ("SIGTERM", "SIGINT") else JobFailed
            raise failure(f"its process was ended by {cause}{hint}. Finished answers are kept.")
        if child.returncode:
            log.seek(0)
            lines = log.read().strip().splitlines() or [f"exit status {child.returncode}"]
            if lines[-1] == "KeyboardInterrupt":  # before it could say so
                raise JobStopped(STOPPED)
            print(*lines[-30:], sep="\n", file=sys.stderr)
            raise JobFailed(f"its process failed with {one_line(lines[-1])}")


def _follow(name: str, events: IO[bytes]) -> None:
    bar = None
    try:
        for kind, *details in map(json.loads, events):
            if kind in ENDINGS:
                raise ENDINGS[kind](*details or [STOPPED])
            if kind == "note":
                tqdm.write(f"{name}: {details[0]}", file=sys.stderr)
            elif kind == "start":
                recipe, total = details
                pause = 0.2 if sys.stderr.isatty() else 15  # a CI log keeps every redraw
                bar = tqdm(desc=f"{name}: {recipe}", total=total, unit="prompt", mininterval=pause, smoothing=0)
            elif bar is not None:
                bar.update() if kind == "tick" else bar.close()
    finally:
        if bar is not None:
            bar.close()
