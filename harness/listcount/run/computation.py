"""Computing what several models lack: downloads one at a time, and jobs as their executor allows."""

import getpass
import sys
import tempfile
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from listcount.backends import hub
from listcount.backends.checkpoints import Weights
from listcount.errors import Unavailable
from listcount.execution.job import STOPPED, JobFailed, JobStopped, run_job
from listcount.run.provider import Provider
from listcount.run.status import ModelStatus
from listcount.store.files import digest


class Computation:
    def __init__(self, delete_weights: bool) -> None:
        self.delete_weights = delete_weights
        self.stopped = False
        self.unfinished: list[Provider] = []
        self.spent: list[Weights] = []  # of finished models, and not yet deleted
        self.deleting = threading.Lock()

    def run(self, providers: list[Provider]) -> dict[str, ModelStatus]:
        found = {provider.name: settled for provider in providers if (settled := self._prepare(provider))}
        providers = [provider for provider in providers if provider.name not in found]
        self.unfinished = list(providers)
        jobs: dict[str, Future[ModelStatus]] = {}
        with ThreadPoolExecutor(max(len(providers), 1)) as pool:
            try:
                for provider in providers:
                    # Each job that ends may delete its weights; until then, leave room for its evidence.
                    while 2 * provider.download_bytes > hub.free_disk() and (
                        busy := [j for j in jobs.values() if not j.done()]
                    ):
                        wait(busy, return_when=FIRST_COMPLETED)
                    try:
                        if provider.missing():  # a review may have left no work
                            for weights in provider.checkpoints:
                                hub.download(weights, keep=not self.delete_weights)
                        jobs[provider.name] = pool.submit(self._compute, provider)
                    except Unavailable as failure:
                        found[provider.name] = provider.failed(failure)
                return found | {name: future.result() for name, future in jobs.items()}
            except BaseException:  # Ctrl-C
                self.stopped = True
                while wait(jobs.values(), timeout=0).not_done:
                    for provider in providers:
                        provider.executor.stop()
                    wait(jobs.values(), timeout=5)
                raise

    def _prepare(self, provider: Provider) -> ModelStatus | None:
        """Tries the tokenizer before any weights are fetched, and reviews old evidence. None if work remains."""
        try:
            provider.open_store()
            if provider.old_stores or provider.download_bytes:
                for weights in provider.checkpoints:
                    hub.download_settings(weights)
                run_job(provider.job([]), set())
        except (Unavailable, JobFailed, OSError) as failure:
            return provider.failed(failure)
        return None

    def _compute(self, provider: Provider) -> ModelStatus:
        try:
            with self._lock(provider):
                if missing := provider.missing():
                    provider.executor.run(provider.job(missing))
        except (Unavailable, JobFailed, OSError) as failure:
            return provider.failed(failure)
        status = provider.status("its process ended with work undone.", crashed=True)
        if self.delete_weights and not status.problem:
            self._delete_downloads(provider)
        return status

    def _delete_downloads(self, finished: Provider) -> None:
        """Less those that a model with work undone shares: two fixtures can name one checkpoint, or its tokenizer."""
        with self.deleting:
            self.unfinished.remove(finished)
            self.spent += finished.checkpoints
            needed = {weights.id for provider in self.unfinished for weights in provider.checkpoints}
            for weights in self.spent:
                if weights.id not in needed:
                    hub.delete_download(weights)
            self.spent = [weights for weights in self.spent if weights.id in needed]

    def _lock(self, provider: Provider) -> AbstractContextManager[object]:
        """Keeps two runs on this machine from doing the same work. It ends with its process, so it is never stale."""
        name = digest(f"{getpass.getuser()} {provider.model_store.folder.resolve()}".encode())
        lock, told = FileLock(Path(tempfile.gettempdir(), f"listcount-{name}.lock")), False
        while not self.stopped:
            try:
                return lock.acquire(timeout=0.5)
            except Timeout:
                if not told:
                    tqdm.write(f"{provider.name}: waiting for another run that is computing it", sys.stderr)
                told = True
        raise JobStopped(STOPPED)
