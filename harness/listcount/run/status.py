"""What a run has of each model and corpus."""

from pydantic import BaseModel

from listcount.experiments.corpora import Counted
from listcount.store.records import Manifest


class ModelStatus(BaseModel):
    """What there is to judge a model by, and why there is no more."""

    store_name: str = "none"
    manifests: list[Manifest] = []
    done: list[str] = []  # the experiments whose evidence is complete
    no_internals: str | None = None  # why the experiments that need its internals do not apply
    problem: str | None = None
    predates: bool = False  # all that it lacks are experiments which its store's release did not have
    crashed: bool = False
    cautions: list[str] = []  # sentences on how its run departs from the shipped set-up
    stand_in: bool = False  # it has the name of a paper checkpoint, but is not known to be that


class RunStatus(BaseModel):
    models: dict[str, ModelStatus] = {}
    corpora: dict[str, Counted] = {}
