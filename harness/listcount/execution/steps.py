"""The order in which a loaded model does its experiments."""

from collections.abc import Callable

from listcount.backends.backend import Backend
from listcount.execution.job import Job
from listcount.experiments.registry import experiments_of, ruled_out
from listcount.store.store import ModelStore


def run_steps(backend: Backend, store: ModelStore, job: Job, send: Callable[..., None]) -> None:
    study, experiments = job.study, experiments_of(job.study)
    store.add("protocols", [{"name": study.protocol.name, "protocol": study.protocol.model_dump(mode="json")}])
    wanted = set(job.experiments)
    for name in job.experiments:
        experiment = experiments[name]
        if ruled_out([name], backend.lacks) or name not in wanted:
            continue
        if work := experiment.pending(store, study):
            send("start", name, len(work))
            experiment.compute(backend, store, study, work, lambda: send("tick"))
            send("end")
        if job.needs and name in job.needs.for_premises:
            wanted = job.needs.certain_or_open(store, study)
