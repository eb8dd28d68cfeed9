"""The order in which a loaded model does its experiments. All that are ready run together, and share passes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

from listcount.backends.backend import Backend
from listcount.execution.job import Job
from listcount.experiments.evidence import Evidence
from listcount.experiments.registry import destructive, experiments_of, ruled_out
from listcount.judging.look import Step
from listcount.sharing import Task, advance
from listcount.store.store import ModelStore


@dataclass
class Steps:
    backend: Backend
    store: ModelStore
    job: Job
    send: Callable[..., None]
    tried: set[Hashable] = field(default_factory=set)  # no step is tried twice
    taken: set[Hashable] = field(default_factory=set)  # the work that some step has taken on

    def run(self) -> None:
        """What is left is worked out again whenever new answers may have changed it."""
        running: dict[Task, Step] = {}
        while True:
            left, ready = self._left()
            sound = [step for step in left if not destructive([step.experiment])]
            # If a server withholds a reply, what depends on its experiment never gets ready, but can still be done.
            for step in [step for step in ready if step in sound] or ([] if running else sound[:1]):
                running[Task(partial(self._do, step))] = step
            if not running:
                break
            awaited = {need for name, study in left for need in experiments_of(study)[name].needs}
            awaited.update(self.job.needs.for_premises if self.job.needs else ())
            while running and not awaited & {running.pop(task).experiment for task in advance(running)}:
                pass
        for step in left:  # these leave the weights random, so they come last, and one at a time
            self._do(step)

    def _left(self) -> tuple[list[Step], list[Step]]:
        """The steps that are still to be tried, and those of them that wait for no other."""
        job, lacks, evidence = self.job, self.backend.lacks, Evidence(self.store, self.job.study)
        if job.needs:
            progress = job.needs.progress(self.store, job.study, lacks)
            undone, certain = progress.undone, progress.certain
        else:
            undone = certain = [Step(name, job.study) for name in job.experiments if not ruled_out([name], lacks)]
        left = [step for step in undone if step.key not in self.tried]
        ready = [step for step in left if step in certain and evidence.under(step.study).is_ready(step.experiment)]
        return left, ready

    def _do(self, step: Step) -> None:
        name, study, own = step.experiment, step.study, self.job.study
        self.tried.add(step.key)
        experiment, store, work = experiments_of(study)[name], self.store.under(study.settings, strict=True), []
        for item in experiment.pending(store, study):
            covered = experiment.covers(study, item)
            if not self.taken.intersection(covered[:1]):
                self.taken.update(covered)
                work.append(item)
        if work:
            title = (
                name
                + f" at size {study.size}" * (study.size != own.size)
                + " (varied)" * (study.protocol != own.protocol)
            )
            self.send("start", title, len(work))
            experiment.compute(self.backend, store, study, work, lambda: self.send("tick"))
            self.send("end", title)
