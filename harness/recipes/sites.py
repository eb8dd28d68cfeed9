"""Where jobs run: the interface, and this machine."""

import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from listcount.model import Precision
from listcount.recipes import job
from listcount.recipes.job import Job, JobStopped
from listcount.sources.machine import RESERVE, this_machine


class Site(Protocol):
    """`run` is called from a thread for each model, and waits its turn."""

    @property
    def precision(self) -> Precision: ...

    def check_fit(self, parameters: float, precision: Precision | None) -> None: ...

    def run(self, name: str, order: Job) -> None: ...

    def stop(self) -> None: ...


class Local:
    """Models that fit on one card run side by side, one to a card. Any other has the machine to itself."""

    def __init__(self) -> None:
        self.children: set[subprocess.Popen[bytes]] = set()
        self.turn, self.queue = threading.Condition(), threading.Lock()
        self.busy: set[int] = set()
        self.stopped = False

    @property
    def precision(self) -> Precision:
        return this_machine().precision

    def check_fit(self, parameters: float, precision: Precision | None) -> None:
        this_machine().check_fit(parameters, precision)

    def run(self, name: str, order: Job) -> None:
        cards = this_machine().gpus if order.weights else []
        fitting = [at for at, free in enumerate(cards) if order.memory + RESERVE <= free and not order.model.device_map]
        with self._taken(fitting, len(cards)) as card:
            # torch numbers the visible cards from 0, whatever the variable calls them.
            names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(cards))))).split(",")
            job.run(name, order, self.children, {} if card is None else {"CUDA_VISIBLE_DEVICES": names[card].strip()})

    @contextmanager
    def _taken(self, fitting: list[int], count: int) -> Iterator[int | None]:
        """One of the fitting cards; if there are none, everything."""
        with self.queue, self.turn:  # one waits at a time, so that small models do not starve a large one
            self.turn.wait_for(lambda: self.stopped or ({*fitting} - self.busy if fitting else not self.busy))
            if self.stopped:
                raise JobStopped(job.STOPPED)
            card = min({*fitting} - self.busy, default=None)
            self.busy |= (taken := {*range(max(count, 1))} if card is None else {card})
        try:
            yield card
        finally:
            with self.turn:
                self.busy -= taken
                self.turn.notify_all()

    def stop(self) -> None:
        with self.turn:
            self.stopped = True
            self.turn.notify_all()
        for child in list(self.children):
            child.terminate()  # it saves what it holds
