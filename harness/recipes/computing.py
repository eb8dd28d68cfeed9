"""Computing what several models lack: downloads one at a time, and jobs as their site allows."""

import getpass
import sys
import tempfile
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from listcount.errors import Unavailable
from listcount.recipes import job
from listcount.recipes.job import STOPPED, JobFailed, JobStopped
from listcount.recipes.supply import Supplied, Supplier
from listcount.sources import hub
from listcount.store.files import digest


class Computing:
    def __init__(self, delete_weights: bool) -> None:
        self.delete_weights = delete_weights
        self.stopped = False
        self.needed: list[str] = []  # the weights of each model with work undone; two fixtures can share them

    def run(self, suppliers: list[Supplier]) -> dict[str, Supplied]:
        found = {one.name: settled for one in suppliers if (settled := self._prepare(one))}
        suppliers = [one for one in suppliers if one.name not in found]
        self.needed = [weights.id for one in suppliers for weights in one.checkpoints]
        jobs: dict[str, Future[Supplied]] = {}
        with ThreadPoolExecutor(max(len(suppliers), 1)) as pool:
            try:
                for one in suppliers:
                    # Each job that ends may delete its weights; until then, leave room for its evidence.
                    while 2 * one.download_bytes > hub.free_disk() and (
                        busy := [j for j in jobs.values() if not j.done()]
                    ):
                        wait(busy, return_when=FIRST_COMPLETED)
                    try:
                        for weights in one.checkpoints if one.missing() else ():  # a review may have left no work
                            hub.download(weights, keep=not self.delete_weights)
                        jobs[one.name] = pool.submit(self._compute, one)
                    except Unavailable as failure:
                        found[one.name] = one.failed(failure)
                return found | {name: future.result() for name, future in jobs.items()}
            except BaseException:  # Ctrl-C
                self.stopped = True
                while wait(jobs.values(), timeout=0).not_done:
                    for one in suppliers:
                        one.site.stop()
                    wait(jobs.values(), timeout=5)
                raise

    def _prepare(self, one: Supplier) -> Supplied | None:
        """Tries the tokenizer before any weights are fetched, and reviews old evidence. None if work remains."""
        try:
            one.open_store()
            if one.old_shelves or one.download_bytes:
                for weights in one.checkpoints:
                    hub.download_settings(weights)
                job.run(one.name, one.job([]), set())
        except (Unavailable, JobFailed, OSError) as failure:
            return one.failed(failure)
        return None

    def _compute(self, one: Supplier) -> Supplied:
        try:
            with self._lock(one):
                if missing := one.missing():
                    one.site.run(one.name, one.job(missing))
        except (Unavailable, JobFailed, OSError) as failure:
            return one.failed(failure)
        supplied = one.supplied("its process ended with work undone.", crashed=True)
        for weights in one.checkpoints if self.delete_weights and not supplied.problem else ():
            self.needed.remove(weights.id)
            if weights.id not in self.needed:
                hub.delete_download(weights)
        return supplied

    def _lock(self, one: Supplier) -> AbstractContextManager[object]:
        """Keeps two runs on this machine from doing the same work. It ends with its process, so it is never stale."""
        name = digest(f"{getpass.getuser()} {one.shelf.folder.resolve()}".encode())
        lock, told = FileLock(Path(tempfile.gettempdir(), f"listcount-{name}.lock")), False
        while not self.stopped:
            try:
                return lock.acquire(timeout=0.5)
            except Timeout:
                if not told:
                    tqdm.write(f"{one.name}: waiting for another run that is computing it", sys.stderr)
                told = True
        raise JobStopped(STOPPED)
