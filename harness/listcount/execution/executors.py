"""Where jobs run: the interface, and this machine."""

import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from listcount.backends.machine import RESERVE, Machine, this_machine
from listcount.execution.job import STOPPED, Job, JobStopped, run_job
from listcount.model import Precision


class Executor(Protocol):
    """`run` is called from a thread for each model, and waits its turn."""

    @property
    def precision(self) -> Precision: ...

    @property
    def machine(self) -> Machine | None:
        """The one that jobs run on, if that can be known from here."""

    def run(self, job: Job) -> None: ...

    def stop(self) -> None: ...


class LocalExecutor:
    """Models that fit on one GPU run side by side, one to a GPU. Any other has the machine to itself."""

    def __init__(self) -> None:
        self.workers: set[subprocess.Popen[bytes]] = set()
        self.changed, self.queue = threading.Condition(), threading.Lock()
        self.busy: set[int] = set()
        self.stopped = False

    @property
    def precision(self) -> Precision:
        return this_machine().precision

    @property
    def machine(self) -> Machine:
        return this_machine()

    def run(self, job: Job) -> None:
        gpus = this_machine().gpus if job.weights else []
        fitting = [at for at, free in enumerate(gpus) if job.memory + RESERVE <= free and not job.model.device_map]
        with self._taken(fitting, len(gpus)) as gpu:
            # torch numbers the visible GPUs from 0, whatever the variable calls them.
            names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(gpus))))).split(",")
            run_job(job, self.workers, {} if gpu is None else {"CUDA_VISIBLE_DEVICES": names[gpu].strip()})

    @contextmanager
    def _taken(self, fitting: list[int], count: int) -> Iterator[int | None]:
        """One of the fitting GPUs; if there are none, everything."""
        with self.queue, self.changed:  # one waits at a time, so that small models do not starve a large one
            self.changed.wait_for(lambda: self.stopped or ({*fitting} - self.busy if fitting else not self.busy))
            if self.stopped:
                raise JobStopped(STOPPED)
            gpu = min({*fitting} - self.busy, default=None)
            self.busy |= (taken := {*range(max(count, 1))} if gpu is None else {gpu})
        try:
            yield gpu
        finally:
            with self.changed:
                self.busy -= taken
                self.changed.notify_all()

    def stop(self) -> None:
        with self.changed:
            self.stopped = True
            self.changed.notify_all()
        for worker in list(self.workers):
            worker.terminate()  # it saves what it holds
