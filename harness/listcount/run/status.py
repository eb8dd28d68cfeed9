"""What a run has of each model and corpus."""

from typing import Self

from pydantic import BaseModel

from listcount.architectures import Lacks
from listcount.experiments.corpora import Counted
from listcount.experiments.experiment import Study
from listcount.experiments.registry import experiments_of
from listcount.judging.needs import Needs
from listcount.store.records import Manifest
from listcount.store.store import ModelStore


class ModelStatus(BaseModel):
    """What there is to judge a model by, and why there is no more."""

    store_name: str = "none"
    manifests: list[Manifest] = []
    done: list[str] = []  # the experiments whose evidence is complete
    lacks: Lacks = {}
    problem: str | None = None
    predates: bool = False  # all that it lacks are experiments which its store's release did not have
    crashed: bool = False
    cautions: list[str] = []  # sentences on how its run departs from the shipped set-up
    stand_in: bool = False  # it has the name of a paper checkpoint, but is not known to be that

    def with_progress(self, needs: Needs, store: ModelStore, study: Study, problem: str | None, crashed: bool) -> Self:
        """With what is done, and with the problem if anything is not. A reply that is to be redone serves."""
        done, undone, *_ = needs.progress(store, study, self.lacks)
        missing = [name for name, its_study in undone if its_study.protocol == study.protocol]
        new = not any(experiments_of(study)[name].in_first_release for name in missing)
        found: dict[str, object] = {"done": list(done), "predates": bool(store.old_manifest) and new}
        if missing or (undone and crashed):
            found |= {"problem": problem, "crashed": crashed}
        elif undone:
            found["cautions"] = [*self.cautions, f"Some variations need {needs.model} itself, and were not run."]
        return self.model_copy(update=found)


class RunStatus(BaseModel):
    models: dict[str, ModelStatus] = {}
    corpora: dict[str, Counted] = {}
