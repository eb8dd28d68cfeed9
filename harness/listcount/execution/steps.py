"""The order in which a loaded model does its experiments."""

from collections.abc import Callable, Hashable

from listcount.backends.backend import Backend
from listcount.execution.job import Job
from listcount.experiments.experiment import Study
from listcount.experiments.look import Step
from listcount.experiments.registry import destructive, experiments_of, ruled_out
from listcount.store.store import ModelStore


def run_steps(backend: Backend, store: ModelStore, job: Job, send: Callable[..., None]) -> None:
    """What is left is worked out again whenever new answers may have changed it. No step is tried twice."""
    protocol = job.study.protocol
    store.add("protocols", [{"name": protocol.name, "protocol": protocol.model_dump(mode="json")}])
    tried: set[Hashable] = set()
    while steps := [step for step in _undone(backend, store, job) if (step.experiment, step.study.key) not in tried]:
        # Once the weights are random nothing else can be done, so all else must have been.
        sound = [step for step in steps if not destructive([step.experiment])]
        for name, study in sound or steps:
            tried.add((name, study.key))
            experiment, its_store = experiments_of(study)[name], store.under(study.settings, strict=True)
            if work := experiment.pending(its_store, study):
                send("start", _title(name, study, job.study), len(work))
                experiment.compute(backend, its_store, study, work, lambda: send("tick"))
                send("end")
                if sound and job.needs and name in job.needs.for_premises:
                    break
        if not sound:
            break


def _undone(backend: Backend, store: ModelStore, job: Job) -> list[Step]:
    if job.needs:
        return job.needs.progress(store, job.study, backend.lacks).undone
    return [Step(name, job.study) for name in job.experiments if not ruled_out([name], backend.lacks)]


def _title(name: str, study: Study, own: Study) -> str:
    return name + f" at size {study.size}" * (study.size != own.size) + " (varied)" * (study.protocol != own.protocol)
